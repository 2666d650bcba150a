//! Lets workers forward objects without an atomic instruction for each, which would take half of their time.
//!
//! A worker locks the block of memory that it is copying from, and keeps it until it meets an object elsewhere. That
//! pays while objects are reached roughly in the order in which they lie. Once a worker finds that they are not, all
//! give up locking for good, and race for each header instead.

use crate::sync::{AtomicBool, fence, wait_until};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

const BLOCK: usize = 4 << 10;
const NO_BLOCK: usize = usize::MAX;
/// Taking a lock costs about as much as racing for this many objects.
const LOCK_COST: isize = 6;
/// The most that a worker may lose by locking, in the same unit.
const CREDIT: isize = 1000 * LOCK_COST;

/// On a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
struct Lock(AtomicBool);

pub struct Claims {
    /// Blocks share these. Their number is a power of two.
    locks: Vec<Lock>,
    are_abandoned: AtomicBool,
}

impl Claims {
    pub fn new(locks: usize) -> Self {
        let locks = (0..locks.next_power_of_two()).map(|_| Lock::default()).collect();
        Self { locks, are_abandoned: AtomicBool::new(false) }
    }

    fn lock_of(&self, block: usize) -> &AtomicBool {
        &self.locks[block & (self.locks.len() - 1)].0
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// No other worker has written the header since this one's last call, or will before its next.
    Kept,
    /// The same from now on, so the header must be read again.
    Gained,
    /// Other workers may replace the header at any time, with a compare-and-swap.
    Contested,
}

/// One worker's hold on at most one block. It must leave that before it waits for another worker.
pub struct Claimant<'a> {
    claims: &'a Claims,
    block: usize,
    credit: isize,
    is_racing: bool,
}

impl<'a> Claimant<'a> {
    pub fn new(claims: &'a Claims) -> Self {
        Self { claims, block: NO_BLOCK, credit: CREDIT, is_racing: false }
    }

    #[inline(always)]
    pub fn access(&mut self, address: usize) -> Access {
        if address / BLOCK == self.block {
            self.credit += 1;
            Access::Kept
        } else if self.is_racing {
            Access::Contested
        } else {
            self.enter(address / BLOCK)
        }
    }

    #[inline(never)]
    fn enter(&mut self, block: usize) -> Access {
        self.leave();
        self.credit = self.credit.min(CREDIT) - LOCK_COST;
        if self.credit > 0 {
            let lock = self.claims.lock_of(block);
            while lock.compare_exchange(false, true, Acquire, Relaxed).is_err() {
                wait_until(|| !lock.load(Relaxed));
            }
            self.block = block;
            // Either this worker sees that locks are abandoned, or the one that abandons them sees this lock.
            fence(SeqCst);
            if !self.claims.are_abandoned.load(Relaxed) {
                return Access::Gained;
            }
        }
        self.abandon();
        Access::Contested
    }

    #[cold]
    pub fn abandon(&mut self) {
        self.leave();
        self.claims.are_abandoned.store(true, Relaxed);
        fence(SeqCst);
        self.claims.locks.iter().for_each(|lock| wait_until(|| !lock.0.load(Acquire)));
        self.is_racing = true;
    }

    #[inline]
    pub fn leave(&mut self) {
        if self.block != NO_BLOCK {
            self.claims.lock_of(std::mem::replace(&mut self.block, NO_BLOCK)).store(false, Release);
        }
    }
}

//! The monitor of an inflated lock: a lock word, and queues for the threads that sleep.
//!
//! Releasing wakes one thread, which competes with newcomers. While it is on its way the word has no `WAKE` flag, so
//! the running threads lock and unlock inline.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;
use tubruk_abi::object::mark::{PAYLOAD_SHIFT, THIN as LOCKED};

use super::virtual_thread::Unmounted;
use crate::thread::{Spinner, Status};
use crate::{Handle, Thread, ThreadData};

/// In the word of a locked monitor: whoever releases it must wake a thread.
const WAKE: u32 = 2;

/// Between looks at a contended word. Each look takes the cache line from the holder.
const INTERVALS: RangeInclusive<Duration> = Duration::from_nanos(500)..=Duration::from_micros(4);

#[derive(Default)]
#[repr(C, align(128))]
pub(super) struct Monitor {
    /// First, for generated code.
    word: AtomicU32,
    hash: AtomicU32,
    /// Threads that are blocked on the monitor or waiting in it.
    pub users: AtomicU32,
    spinner: Spinner,
    /// A root.
    pub object: AtomicUsize,
    /// The identity of a holder whose entries are counted here, or zero.
    counted_for: AtomicU64,
    entries: AtomicUsize,
    pub queues: Mutex<Queues>,
}

const _: () = assert!(size_of::<Monitor>() == 1 << PAYLOAD_SHIFT);

#[derive(Default)]
pub(super) struct Queues {
    /// Platform threads come first: they may be all the carriers on which a virtual one could run.
    entering: VecDeque<Waiter>,
    pub waiting: VecDeque<Waiter>,
}

/// Among the threads of one kind.
#[derive(Clone, Copy)]
pub(super) enum Place {
    First,
    Last,
}

pub(super) enum Waiter {
    Platform(&'static ThreadData),
    Virtual(Arc<Unmounted>),
}

#[derive(Default)]
pub(super) struct Signals {
    /// The thread is in one of a monitor's queues.
    pub is_queued: AtomicBool,
    pub is_notified: AtomicBool,
}

impl Waiter {
    pub fn signals(&self) -> &Signals {
        match self {
            Self::Platform(thread) => &thread.locker.signals,
            Self::Virtual(thread) => &thread.signals,
        }
    }
}

impl Queues {
    pub fn add_entering(&mut self, waiter: Waiter, place: Place) {
        let index = match (&waiter, place) {
            (Waiter::Platform(_), Place::First) => 0,
            (Waiter::Virtual(_), Place::Last) => self.entering.len(),
            _ => self.entering.partition_point(|other| matches!(other, Waiter::Platform(_))),
        };
        self.entering.insert(index, waiter);
    }
}

impl Monitor {
    pub fn assign(&self, object: usize, hash: u32, is_locked: bool) {
        self.object.store(object, Relaxed);
        self.hash.store(hash, Relaxed);
        self.word.store(if is_locked { LOCKED } else { 0 }, Relaxed);
        self.spinner.reset();
    }

    pub fn hash(&self) -> u32 {
        self.hash.load(Relaxed)
    }

    pub fn is_idle(&self) -> bool {
        self.word.load(Relaxed) == 0 && self.users.load(Relaxed) == 0
    }

    /// Those that are counted here.
    pub fn entries_of(&self, thread: &ThreadData) -> usize {
        if self.counted_for.load(Relaxed) == thread.locker.identity.get() { self.entries.load(Relaxed) } else { 0 }
    }

    pub fn set_entries(&self, holder: &ThreadData, entries: usize) {
        let counted = &holder.locker.counted;
        counted.set(counted.get() + usize::from(entries != 0) - usize::from(self.entries_of(holder) != 0));
        self.entries.store(entries, Relaxed);
        self.counted_for.store(if entries == 0 { 0 } else { holder.locker.identity.get() }, Relaxed);
    }

    pub fn try_lock(&self) -> bool {
        self.word.load(Relaxed) == 0 && self.word.compare_exchange(0, LOCKED, Acquire, Relaxed).is_ok()
    }

    pub fn spin_to_lock(&self) -> bool {
        self.try_lock() || self.spinner.spin(INTERVALS, || self.try_lock())
    }

    pub fn sleep_to_acquire(&self, thread: &mut Thread, object: Handle) {
        self.users.fetch_add(1, Relaxed);
        thread.blocker.store(object.address(), Relaxed);
        self.sleep_in_queue(thread, Place::Last);
        self.finish_acquiring(thread);
    }

    /// For one of the `users` that has left the queues.
    pub fn finish_acquiring(&self, thread: &mut Thread) {
        while !self.spin_to_lock() {
            self.sleep_in_queue(thread, Place::First);
        }
        thread.blocker.store(0, Relaxed);
        self.end_use();
    }

    /// For one of the `users` that has acquired the monitor. It may have been woken in the place of all who sleep.
    pub fn end_use(&self) {
        if !self.queues.lock().entering.is_empty() {
            self.wake_on_release();
        }
        self.users.fetch_sub(1, Relaxed);
    }

    /// Sleeps until a release, unless the monitor is free.
    fn sleep_in_queue(&self, thread: &mut Thread, place: Place) {
        let data = thread.data();
        if self.join_entering(Waiter::Platform(data), place) {
            thread.blocking_as(Status::Blocked, || {
                while data.locker.signals.is_queued.load(Acquire) {
                    data.wake_up.sleep(None);
                }
            });
        }
    }

    /// Fails if the monitor is free.
    pub fn join_entering(&self, waiter: Waiter, place: Place) -> bool {
        let mut queues = self.queues.lock();
        let is_held = self.word.fetch_update(Relaxed, Relaxed, |word| (word != 0).then_some(word | WAKE)).is_ok();
        if is_held {
            waiter.signals().is_queued.store(true, Relaxed);
            queues.add_entering(waiter, place);
        }
        is_held
    }

    /// For one of the `users` that holds the monitor.
    pub fn begin_waiting(&self, waiter: Waiter) {
        waiter.signals().is_notified.store(false, Relaxed);
        waiter.signals().is_queued.store(true, Relaxed);
        self.queues.lock().waiting.push_back(waiter);
    }

    /// Takes a thread out of whichever queue it is still in.
    pub fn end_waiting(&self, waiter: &Waiter) {
        let signals = waiter.signals();
        if signals.is_queued.load(Acquire) {
            let queues = &mut *self.queues.lock();
            let queue = if signals.is_notified.load(Relaxed) { &mut queues.entering } else { &mut queues.waiting };
            queue.iter().position(|other| std::ptr::eq(other.signals(), signals)).map(|at| queue.remove(at));
            signals.is_queued.store(false, Relaxed);
        }
    }

    /// The caller holds the monitor.
    pub fn wake_on_release(&self) {
        self.word.fetch_or(WAKE, Relaxed);
    }

    /// The caller holds the monitor.
    pub fn release(&self) {
        if self.word.compare_exchange(LOCKED, 0, Release, Relaxed).is_ok() {
            return;
        }
        let mut queues = self.queues.lock();
        self.word.store(0, Release);
        if let Some(next) = queues.entering.pop_front() {
            next.signals().is_queued.store(false, Release);
            drop(queues);
            match next {
                Waiter::Platform(thread) => thread.wake_up.unpark(),
                Waiter::Virtual(thread) => thread.unblock(),
            }
        }
    }
}

//! A permit that one thread waits for and any thread gives.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

const EMPTY: u8 = 0;
const GIVEN: u8 = 1;
const AWAITED: u8 = 2;

#[derive(Default)]
pub struct Parker {
    state: AtomicU8,
    lock: Mutex<()>,
    given: Condvar,
}

impl Parker {
    /// Takes the permit if it is there.
    pub fn try_take(&self) -> bool {
        self.state.swap(EMPTY, SeqCst) == GIVEN
    }

    /// Waits for the permit, or until the deadline. Call it inside [`Thread::blocking`](super::Thread::blocking).
    pub fn park(&self, deadline: Option<Instant>) {
        let mut guard = self.lock.lock();
        if self.state.swap(AWAITED, SeqCst) != GIVEN {
            match deadline {
                Some(deadline) => drop(self.given.wait_until(&mut guard, deadline)),
                None => self.given.wait(&mut guard),
            }
        }
        self.state.swap(EMPTY, SeqCst);
    }

    pub fn unpark(&self) {
        if self.state.swap(GIVEN, SeqCst) == AWAITED {
            drop(self.lock.lock());
            self.given.notify_one();
        }
    }
}

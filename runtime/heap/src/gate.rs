//! The collector's state, which the background thread holds while it works and gives up as soon as a pause wants it.

use crate::sync::{AtomicUsize, Condvar, Mutex, MutexGuard, lock, wait_for};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub struct Gate<T> {
    state: Mutex<T>,
    /// The pauses that wait for the state.
    wanted: AtomicUsize,
    opened: Condvar,
}

impl<T> Gate<T> {
    pub fn new(state: T) -> Self {
        Self { state: Mutex::new(state), wanted: AtomicUsize::new(0), opened: Condvar::new() }
    }

    /// The background thread must let go.
    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.wanted.load(Relaxed) != 0
    }

    /// Runs `action` ahead of the background thread, and wakes that if it `has_work` afterwards.
    pub fn pause<R>(&self, action: impl FnOnce(&mut T) -> R, has_work: impl Fn(&T) -> bool) -> R {
        self.wanted.fetch_add(1, Relaxed);
        let mut state = lock(&self.state);
        self.wanted.fetch_sub(1, Relaxed);
        let result = action(&mut state);
        if has_work(&state) {
            self.opened.notify_one();
        }
        result
    }

    /// Waits until the background thread has work and no pause is waiting. `None` if nothing woke it in time.
    pub fn enter(&self, patience: Duration, has_work: impl Fn(&T) -> bool) -> Option<MutexGuard<'_, T>> {
        let mut state = lock(&self.state);
        while self.is_wanted() || !has_work(&state) {
            let timed_out;
            (state, timed_out) = wait_for(&self.opened, state, patience);
            if timed_out {
                return None;
            }
        }
        Some(state)
    }
}

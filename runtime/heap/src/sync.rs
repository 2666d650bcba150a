//! What threads synchronise with. The tests put a model checker's types in place of these.

use std::sync::PoisonError;
pub use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, fence};
pub use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn wait<'a, T>(condition: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    condition.wait(guard).unwrap_or_else(PoisonError::into_inner)
}

/// Also tells whether the time ran out.
pub fn wait_for<'a, T>(condition: &Condvar, guard: MutexGuard<'a, T>, time: Duration) -> (MutexGuard<'a, T>, bool) {
    let (guard, result) = condition.wait_timeout(guard, time).unwrap_or_else(PoisonError::into_inner);
    (guard, result.timed_out())
}

/// For a wait that is short unless another thread has lost its processor.
pub fn wait_until(done: impl Fn() -> bool) {
    spin_until(&done);
    while !done() {
        std::thread::yield_now();
    }
}

/// Waits for about as long as sleeping and waking would take.
pub fn spin_until(done: impl Fn() -> bool) {
    const SPINS: usize = 2000;
    (0..SPINS).take_while(|_| !done()).for_each(|_| std::hint::spin_loop());
}

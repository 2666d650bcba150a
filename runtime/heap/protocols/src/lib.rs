//! Checks the protocols between threads in every interleaving, and under a weak memory model, with loom.
//!
//! The crate's own `card`, `claims`, `gate` and `pool` are compiled here over loom's types.

#![cfg(test)]

#[path = "../../src/card.rs"]
mod card;
#[path = "../../src/claims.rs"]
mod claims;
mod forwarding;
#[path = "../../src/gate.rs"]
mod gate;
mod marking;
#[path = "../../src/pool.rs"]
mod pool;
mod workers;

mod sync {
    pub use loom::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, fence};
    pub use loom::sync::{Condvar, Mutex, MutexGuard};
    use std::time::Duration;

    pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock().unwrap()
    }

    pub fn wait<'a, T>(condition: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        condition.wait(guard).unwrap()
    }

    /// Time never runs out, so a lost wake-up is a deadlock.
    pub fn wait_for<'a, T>(condition: &Condvar, guard: MutexGuard<'a, T>, _: Duration) -> (MutexGuard<'a, T>, bool) {
        (wait(condition, guard), false)
    }

    pub fn wait_until(done: impl Fn() -> bool) {
        while !done() {
            loom::thread::yield_now();
        }
    }

    pub fn spin_until(done: impl Fn() -> bool) {
        done();
    }
}

fn check(test: impl Fn() + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(test);
}

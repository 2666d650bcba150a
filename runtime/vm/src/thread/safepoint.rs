//! Stopping every thread.
//!
//! A thread is either running or blocking. A blocking one touches no object, so it is stopped already, and it cannot
//! resume during a stop. A running one starts to block at its next poll.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tubruk_abi::thread::POLL_ARMED;

use super::registry::{THREADS, Threads, lock_threads};
use super::{Thread, ThreadData};

static STOPPING: AtomicBool = AtomicBool::new(false);

/// Proof that all other threads are stopped.
pub struct World<'a>(&'a Threads);

impl World<'_> {
    /// What the threads that have ended allocated.
    pub fn retired_bytes(&self) -> u64 {
        self.0.retired_bytes
    }

    /// The current thread included.
    pub fn threads(&self) -> impl Iterator<Item = &'static ThreadData> {
        self.0.iter()
    }
}

/// Runs `action` while all other threads are stopped.
pub fn stop_world<R>(thread: &mut Thread, action: impl FnOnce(&Thread, &World) -> R) -> R {
    let threads = lock_threads(thread);
    STOPPING.store(true, Ordering::SeqCst);
    let others = || threads.iter().filter(|other| other.address() != thread.address());
    others().for_each(|other| other.head.poll.store(POLL_ARMED, Ordering::SeqCst));
    others().for_each(await_blocking);
    let result = action(thread, &World(&threads));
    others().for_each(|other| other.head.poll.store(other.head.stack_limit.get(), Ordering::SeqCst));
    STOPPING.store(false, Ordering::SeqCst);
    result
}

fn await_blocking(thread: &ThreadData) {
    for attempt in (0u32..).take_while(|_| thread.running.load(Ordering::SeqCst)) {
        match attempt {
            0..200 => std::hint::spin_loop(),
            200..220 => std::thread::yield_now(),
            _ => std::thread::sleep(Duration::from_micros(20)),
        }
    }
}

impl Thread {
    /// Runs `action`, which must not touch the heap, without holding up collections.
    #[inline]
    pub fn blocking<R>(&mut self, action: impl FnOnce() -> R) -> R {
        self.suspend();
        let result = action();
        self.resume();
        result
    }

    /// Starts to block. Only [`Thread::resume`] may be called next.
    #[inline]
    pub fn suspend(&mut self) {
        self.running.store(false, Ordering::Release);
    }

    #[inline]
    pub fn resume(&mut self) {
        self.running.swap(true, Ordering::SeqCst);
        if STOPPING.load(Ordering::SeqCst) {
            self.stop();
        }
    }

    /// Stops here if another thread is waiting for that.
    #[inline]
    pub fn poll(&mut self) {
        if STOPPING.load(Ordering::SeqCst) {
            self.stop();
        }
    }

    #[cold]
    fn stop(&mut self) {
        self.suspend();
        let _threads = THREADS.lock();
        self.running.store(true, Ordering::SeqCst);
    }

    /// Makes `poll` follow a change of `stack_limit`, without losing a request to stop.
    pub fn reset_poll(&self) {
        self.head.poll.store(self.head.stack_limit.get(), Ordering::SeqCst);
        if STOPPING.load(Ordering::SeqCst) {
            self.head.poll.store(POLL_ARMED, Ordering::SeqCst);
        }
    }
}

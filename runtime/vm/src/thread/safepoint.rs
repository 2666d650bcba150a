//! Stopping every thread, or one.
//!
//! A thread is either running or blocking. A blocking one touches no object, so it is stopped already, and it cannot
//! resume during a stop. A running one starts to block at its next poll. The request to stop is the thread's
//! armed poll word.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use tubruk_abi::thread::POLL_ARMED;

use super::registry::{LockedThreads, THREADS, Threads, lock_threads};
use super::{Thread, ThreadData, fence, futex};

/// Stopped threads sleep on one of these counts of the stops that have ended, so that they all wake at once: passing a
/// mutex from each to the next would take a time slice for each when processors are short. Those that were returning
/// from a wait wake first. They tend to need little time, and behind busy ones may get none before the next stop.
static RETURNING: AtomicU32 = AtomicU32::new(0);
static INTERRUPTED: AtomicU32 = AtomicU32::new(0);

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
    stop_listed(thread, threads, action)
}

/// As [`stop_world`], for a caller that has locked the list.
pub(crate) fn stop_listed<R>(thread: &Thread, threads: LockedThreads, action: impl FnOnce(&Thread, &World) -> R) -> R {
    while_stopped(threads, |other| other.address() != thread.address(), |world| action(thread, world))
}

/// Runs `action` while one other thread is stopped.
pub fn handshake<R>(threads: LockedThreads, other: &ThreadData, action: impl FnOnce() -> R) -> R {
    while_stopped(threads, |thread| thread.address() == other.address(), |_| action())
}

/// As [`stop_world`], for a thread that is not the VM's.
pub(crate) fn stop_world_from_outside<R>(action: impl FnOnce(&World) -> R) -> R {
    while_stopped(THREADS.lock(), |_| true, action)
}

fn while_stopped<R>(
    threads: LockedThreads,
    is_wanted: impl Fn(&ThreadData) -> bool,
    action: impl FnOnce(&World) -> R,
) -> R {
    let stopped = || threads.iter().filter(|thread| is_wanted(thread));
    stopped().for_each(|thread| thread.head.poll.store(POLL_ARMED, Ordering::Relaxed));
    // Either a thread that resumes sees its poll word, or this one sees it running.
    fence::heavy();
    stopped().for_each(await_blocking);
    let result = action(&World(&threads));
    stopped().for_each(|thread| thread.head.poll.store(thread.resting_poll(), Ordering::Release));
    // The threads that wake may take this one's processor for a long time, so it must hold no lock by then.
    drop(threads);
    for queue in [&RETURNING, &INTERRUPTED] {
        queue.fetch_add(1, Ordering::Release);
        futex::wake_all(queue);
    }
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

/// Leads a thread into the runtime at its next poll, as [`POLL_ARMED`] does, but without stopping it.
const SAMPLE_WANTED: usize = POLL_ARMED - 1;

/// Asks each other running thread for a sample of its stack. Gives their number, and that of all threads.
pub fn request_samples(thread: &mut Thread) -> (usize, usize) {
    let threads = lock_threads(thread);
    let running = threads.iter().filter(|it| it.address() != thread.address() && it.running.load(Ordering::Relaxed));
    // A thread that is resuming may read this word in place of the one that ended the last stop.
    (running.map(|other| other.head.poll.store(SAMPLE_WANTED, Ordering::Release)).count(), threads.iter().count())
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
        if !self.try_resume() {
            self.stop(&RETURNING);
        }
    }

    /// Resumes unless that would mean waiting. If it fails, [`Thread::resume`] must come next.
    #[inline]
    pub fn try_resume(&mut self) -> bool {
        self.running.store(true, Ordering::Relaxed);
        fence::light(self.needs_fence);
        self.head.poll.load(Ordering::Acquire) != POLL_ARMED
    }

    /// Stops here if another thread is waiting for that.
    #[inline]
    pub fn poll(&mut self) {
        if self.head.poll.load(Ordering::Acquire) == POLL_ARMED {
            self.stop(&INTERRUPTED);
        }
    }

    /// Whether a stop or a sample is wanted.
    #[inline]
    pub(crate) fn is_called_aside(&self) -> bool {
        self.head.poll.load(Ordering::Relaxed) >= SAMPLE_WANTED
    }

    pub(crate) fn take_sample_request(&self) -> bool {
        let (poll, limit) = (&self.head.poll, self.resting_poll());
        self.is_called_aside()
            && poll.compare_exchange(SAMPLE_WANTED, limit, Ordering::Relaxed, Ordering::Relaxed).is_ok()
    }

    #[cold]
    fn stop(&mut self, queue: &AtomicU32) {
        loop {
            self.suspend();
            let ended = queue.load(Ordering::Acquire);
            if self.head.poll.load(Ordering::Relaxed) == POLL_ARMED {
                futex::wait(queue, ended, None);
            }
            if self.try_resume() {
                return;
            }
        }
    }
}

impl ThreadData {
    /// For the stubs of downcalls, which take the steps of [`Thread::suspend`] and [`Thread::try_resume`] themselves.
    pub const RUNNING_OFFSET: usize = std::mem::offset_of!(ThreadData, running);

    pub fn needs_fence(&self) -> bool {
        self.needs_fence
    }

    /// Exact for the current thread.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.running.load(Ordering::Relaxed)
    }

    /// The poll word while no stop is wanted. The highest limit that is no request sends each call to the runtime.
    fn resting_poll(&self) -> usize {
        if self.has_access_fault.load(Ordering::Relaxed) { POLL_ARMED >> 1 } else { self.head.stack_limit.get() }
    }

    /// Makes the current thread's poll word follow a change, without losing a request to stop.
    pub(super) fn update_poll(&self) {
        let follow = |poll| (poll != POLL_ARMED).then(|| self.resting_poll());
        let _ = self.head.poll.fetch_update(Ordering::Relaxed, Ordering::Relaxed, follow);
    }
}

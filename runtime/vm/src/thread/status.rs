//! What a thread shows Java code: its state, its interrupt flag, and how often it has waited.

use std::sync::atomic::{Ordering, fence};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::{Thread, ThreadData};
use crate::known::{THREAD_HOLDER, THREAD_INTERRUPTED, THREAD_STATUS};
use crate::{Result, errors};

/// The values of `Thread.holder.threadStatus`, which are JVMTI's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Status {
    New = 0,
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xe1,
    Waiting = 0x191,
    TimedWaiting = 0x1a1,
    Parked = 0x291,
    TimedParked = 0x2a1,
    Blocked = 0x401,
}

/// How often and how long a thread has been held up in one way.
#[derive(Default)]
pub struct Delays(Mutex<DelayTotals>);

#[derive(Default)]
struct DelayTotals {
    count: u64,
    time: Duration,
    since: Option<Instant>,
}

impl Delays {
    pub fn count(&self) -> u64 {
        self.0.lock().count
    }

    /// With the delay that is under way.
    pub fn time(&self) -> Duration {
        let totals = self.0.lock();
        totals.time + totals.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub fn reset_time(&self) {
        let mut totals = self.0.lock();
        (totals.time, totals.since) = (Duration::ZERO, totals.since.map(|_| Instant::now()));
    }

    pub(crate) fn measure<R>(&self, action: impl FnOnce() -> R) -> R {
        let mut totals = self.0.lock();
        totals.count += 1;
        totals.since = Some(Instant::now());
        let result = MutexGuard::unlocked(&mut totals, action);
        let elapsed = totals.since.take().map_or(Duration::ZERO, |since| since.elapsed());
        totals.time += elapsed;
        result
    }
}

#[derive(Default)]
pub struct Waits {
    /// Contended monitor entries.
    pub blocked: Delays,
    /// Calls of `wait`, `sleep` and `park`.
    pub waited: Delays,
}

impl Waits {
    pub(super) fn reset(&self) {
        *self.blocked.0.lock() = DelayTotals::default();
        *self.waited.0.lock() = DelayTotals::default();
    }
}

impl Thread {
    pub fn set_status_of(&self, other: &'static ThreadData, status: Status) {
        if let Some(holder) = other.object().and_then(|object| THREAD_HOLDER.get(self, object)) {
            THREAD_STATUS.set(holder, status as i32);
        }
    }

    /// As [`Thread::blocking`], while Java code sees `status`.
    pub fn blocking_as<R>(&mut self, status: Status, action: impl FnOnce() -> R) -> R {
        let delays = if status == Status::Blocked { &self.data.waits.blocked } else { &self.data.waits.waited };
        self.scope(|thread| {
            thread.set_status_of(thread.data, status);
            let result = delays.measure(|| thread.blocking(action));
            thread.set_status_of(thread.data, Status::Runnable);
            result
        })
    }

    pub fn is_interrupted(&self) -> bool {
        fence(Ordering::SeqCst);
        self.data.object().is_some_and(|object| THREAD_INTERRUPTED.get(object) != 0)
    }

    /// Clears the interrupt flag, and says whether it was set.
    pub(crate) fn take_interrupt(&self) -> bool {
        self.data.object().filter(|_| self.is_interrupted()).map(|object| THREAD_INTERRUPTED.set(object, 0)).is_some()
    }

    pub fn sleep(&mut self, duration: Duration) -> Result<()> {
        let (data, deadline) = (self.data, Instant::now().checked_add(duration));
        while !self.take_interrupt() {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(());
            }
            self.blocking_as(Status::Sleeping, || data.wake_up.sleep(deadline));
        }
        errors::INTERRUPTED.throw(self, "sleep interrupted")
    }

    /// `LockSupport.park`. It may return early.
    pub fn park(&mut self, timeout: Option<Duration>) {
        let data = self.data;
        if !data.permit.try_take() && !self.is_interrupted() && timeout != Some(Duration::ZERO) {
            let status = if timeout.is_some() { Status::TimedParked } else { Status::Parked };
            let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
            self.blocking_as(status, || data.permit.park(deadline));
        }
    }
}

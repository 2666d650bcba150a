//! The system's clocks, and the shortest wait.

use std::time::Duration;

#[inline]
fn read(clock: libc::clockid_t) -> libc::timespec {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills `now`.
    unsafe { libc::clock_gettime(clock, &mut now) };
    now
}

pub fn nano_time() -> i64 {
    let now = read(libc::CLOCK_MONOTONIC);
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

pub fn current_time_millis() -> i64 {
    let now = read(libc::CLOCK_REALTIME);
    now.tv_sec * 1000 + now.tv_nsec / 1_000_000
}

pub fn since_epoch() -> Duration {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Tells the processor that the thread is waiting for another.
pub fn pause() {
    std::hint::spin_loop();
}

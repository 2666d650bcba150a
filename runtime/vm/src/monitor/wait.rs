//! `wait` and `notify`. A notified thread only moves to the queue of those that enter, and sleeps on until its turn.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::{Duration, Instant};

use super::inflated::{Place, Waiter};
use super::{add_entries, holds_lock, inflate, monitor_of, not_owner, take_entries};
use crate::thread::Status;
use crate::{Handle, Result, Thread, errors};

pub fn wait(thread: &mut Thread, object: Handle, timeout: Option<Duration>) -> Result<()> {
    if !holds_lock(thread, object) {
        return not_owner(thread);
    }
    if thread.take_interrupt() {
        return errors::INTERRUPTED.throw_plain(thread);
    }
    let (data, monitor) = (thread.data(), inflate(thread, object));
    let status = if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting };
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let is_queued = || data.locker.signals.is_queued.load(Acquire);

    data.blocker.store(object.address(), Relaxed);
    monitor.users.fetch_add(1, Relaxed);
    monitor.begin_waiting(Waiter::Platform(data));
    let entries = take_entries(thread, monitor, object);
    thread.set_status_of(data, status);
    monitor.release();
    data.waits.waited.measure(|| {
        while is_queued() && !thread.is_interrupted() && deadline.is_none_or(|end| Instant::now() < end) {
            thread.blocking(|| data.wake_up.park(deadline));
        }
    });
    monitor.end_waiting(&Waiter::Platform(data));
    monitor.finish_acquiring(thread);
    add_entries(thread, monitor, object, entries);
    thread.set_status_of(data, Status::Runnable);

    // A thread that was both notified and interrupted returns normally, so that the notification is not lost.
    if !data.locker.signals.is_notified.load(Relaxed) && thread.take_interrupt() {
        return errors::INTERRUPTED.throw_plain(thread);
    }
    Ok(())
}

/// Notifies up to `count` waiting threads.
pub fn notify(thread: &mut Thread, object: Handle, count: usize) -> Result<()> {
    if !holds_lock(thread, object) {
        return not_owner(thread);
    }
    let Some(monitor) = monitor_of(thread, object).filter(|it| it.users.load(Relaxed) != 0) else { return Ok(()) };
    let queues = &mut *monitor.queues.lock();
    let count = count.min(queues.waiting.len());
    for _ in 0..count {
        let waiter = queues.waiting.pop_front().expect("the queue has that many");
        waiter.signals().is_notified.store(true, Relaxed);
        match &waiter {
            Waiter::Platform(other) => thread.set_status_of(other, Status::Blocked),
            Waiter::Virtual(other) => other.notify(),
        }
        queues.add_entering(waiter, Place::Last);
    }
    if count != 0 {
        monitor.wake_on_release();
    }
    Ok(())
}

//! Virtual threads that have unmounted to enter a monitor or to wait in one.
//!
//! Such a thread is in the monitor's queues like any other, and its `state` tells the scheduler why it yielded. A
//! release hands it to the library's *unblocker* thread, which schedules it. It then competes for the monitor before its
//! frames return to a stack. It may be scheduled for no reason.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicI32, fence};

use parking_lot::{Condvar, Mutex};

use super::inflated::{Monitor, Place, Signals, Waiter};
use super::{add_entries, inflate, take_entries};
use crate::gc::{Global, Strength};
use crate::thread::Status;
use crate::{Handle, Result, Thread, errors, known};

known! {
    pub VIRTUAL_THREAD = "java/lang/VirtualThread" {
        field CONTINUATION: Handle = "cont";
        field CARRIER: Handle = "carrierThread";
    }
    VIRTUAL_THREAD {
        field STATE: i32 = "state";
        field NOTIFIED: u8 = "notified";
        field TIMEOUT: i64 = "timeout";
        field IS_LISTED: u8 = "onWaitingList";
        field NEXT: Handle = "next";
    }
}

/// Values of `VirtualThread.state`.
mod state {
    pub const NEW: i32 = 0;
    pub const RUNNING: i32 = 2;
    pub const PARKED: i32 = 4;
    pub const PINNED: i32 = 5;
    pub const TIMED_PARKED: i32 = 7;
    pub const TIMED_PINNED: i32 = 8;
    pub const BLOCKING: i32 = 12;
    pub const BLOCKED: i32 = 13;
    pub const WAITING: i32 = 15;
    pub const WAIT: i32 = 16;
    pub const TIMED_WAITING: i32 = 17;
    pub const TIMED_WAIT: i32 = 18;
    pub const TERMINATED: i32 = 99;
    pub const SUSPENDED: i32 = 1 << 8;
}

/// The threads that the unblocker has yet to take.
static RELEASED: Mutex<Vec<Arc<Unmounted>>> = Mutex::new(Vec::new());
static HAS_RELEASED: Condvar = Condvar::new();

/// For a virtual thread, until the next safepoint.
fn state_of<'a>(thread: Handle) -> &'a AtomicI32 {
    // SAFETY: the field is an aligned `int`.
    unsafe { AtomicI32::from_ptr((thread.address() + STATE.field().offset as usize) as *mut i32) }
}

#[inline]
pub(crate) fn is_running(thread: Handle) -> bool {
    VIRTUAL_THREAD.has_instance(thread) && STATE.get(thread) == state::RUNNING
}

/// `None` for a virtual thread that is running, and so has its carrier's.
pub fn status(thread: Handle) -> Option<Status> {
    Some(match STATE.get(thread) & !state::SUSPENDED {
        state::RUNNING => return None,
        state::NEW => Status::New,
        state::PARKED | state::PINNED => Status::Parked,
        state::TIMED_PARKED | state::TIMED_PINNED => Status::TimedParked,
        state::BLOCKING | state::BLOCKED => Status::Blocked,
        state::WAIT => Status::Waiting,
        state::TIMED_WAIT => Status::TimedWaiting,
        state::TERMINATED => Status::Terminated,
        _ => Status::Runnable,
    })
}

/// A virtual thread in a monitor's queue.
pub(super) struct Unmounted {
    thread: Global,
    pub signals: Signals,
}

impl Unmounted {
    fn object(&self) -> Handle {
        self.thread.handle().expect("the root is strong")
    }

    /// It moves to the queue of those that enter. The scheduler sees either the flag, or the new state.
    pub fn notify(&self) {
        NOTIFIED.set(self.object(), 1);
        fence(SeqCst);
        let block = |state| matches!(state, state::WAIT | state::TIMED_WAIT).then_some(state::BLOCKED);
        let _ = state_of(self.object()).fetch_update(SeqCst, SeqCst, block);
    }

    pub fn unblock(self: Arc<Self>) {
        RELEASED.lock().push(self);
        HAS_RELEASED.notify_one();
    }
}

/// Waits for virtual threads that should try their monitors again, and gives the first of a list of them.
pub fn take_released(thread: &mut Thread) -> Option<Handle> {
    let released = thread.blocking(|| {
        let mut released = RELEASED.lock();
        HAS_RELEASED.wait_while(&mut released, |released| released.is_empty());
        std::mem::take(&mut *released)
    });
    let mut first = None;
    for object in released.iter().rev().map(|it| it.object()).filter(|&object| IS_LISTED.get(object) == 0) {
        IS_LISTED.set(object, 1);
        NEXT.set(object, first.replace(object));
    }
    first.map(|first| thread.local(first))
}

/// What a virtual thread that is one of a monitor's users has to do before it goes on.
pub(crate) struct Blocked {
    monitor: &'static Monitor,
    unmounted: Arc<Unmounted>,
    entries: usize,
    is_in_wait: bool,
    /// It has not been scheduled since it began to wait.
    is_asleep: Cell<bool>,
}

impl Blocked {
    fn new(thread: &mut Thread, object: Handle, current: Handle, is_in_wait: bool) -> Self {
        let monitor = inflate(thread, object);
        monitor.users.fetch_add(1, Relaxed);
        let unmounted =
            Arc::new(Unmounted { thread: Global::new(current, Strength::Strong), signals: Signals::default() });
        let entries = if is_in_wait { take_entries(thread, monitor, object) } else { 1 };
        Self { monitor, unmounted, entries, is_in_wait, is_asleep: Cell::new(is_in_wait) }
    }

    fn waiter(&self) -> Waiter {
        Waiter::Virtual(self.unmounted.clone())
    }

    /// The thread must unmount, unless this is `None`: then it has entered after all.
    pub fn entering(thread: &mut Thread, object: Handle, current: Handle) -> Option<Self> {
        let blocked = Self::new(thread, object, current, false);
        if !blocked.acquire_or_queue(Place::Last, Monitor::try_lock) {
            return Some(blocked);
        }
        add_entries(thread, blocked.monitor, object, 1);
        None
    }

    /// Releases a monitor that the thread holds. The thread must unmount.
    pub fn waiting(thread: &mut Thread, object: Handle, current: Handle, milliseconds: u64) -> Self {
        let blocked = Self::new(thread, object, current, true);
        NOTIFIED.set(current, 0);
        TIMEOUT.set(current, milliseconds as i64);
        state_of(current).store(if milliseconds == 0 { state::WAITING } else { state::TIMED_WAITING }, SeqCst);
        blocked.monitor.begin_waiting(blocked.waiter());
        blocked.monitor.release();
        blocked
    }

    pub fn object(&self) -> Handle {
        Handle::of_root(&self.monitor.object).expect("a monitor with users has its object")
    }

    /// For a thread that has been scheduled. Unless it now has the monitor, it must unmount again.
    pub fn acquire_or_block(&self) -> bool {
        if self.is_asleep.take() {
            self.monitor.end_waiting(&self.waiter());
        }
        self.acquire_or_queue(Place::First, Monitor::spin_to_lock)
    }

    fn acquire_or_queue(&self, place: Place, lock: fn(&Monitor) -> bool) -> bool {
        while !self.unmounted.signals.is_queued.load(Acquire) {
            if lock(self.monitor) {
                self.monitor.end_use();
                return true;
            } else if self.monitor.join_entering(self.waiter(), place) {
                break;
            }
        }
        state_of(self.unmounted.object()).store(state::BLOCKING, SeqCst);
        false
    }

    /// The thread has the monitor, and its frames are back.
    pub fn finish(self, thread: &mut Thread) -> Result<()> {
        add_entries(thread, self.monitor, self.object(), self.entries);
        if self.is_in_wait && !self.unmounted.signals.is_notified.load(Relaxed) && thread.take_interrupt() {
            return errors::INTERRUPTED.throw_plain(thread);
        }
        Ok(())
    }
}

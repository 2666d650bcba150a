//! JNI's critical regions, in which native code holds the address of an array.
//!
//! A thread in one blocks like any other in native code, so it holds up no safepoint. But nothing may move. A collection
//! that finds regions open is put off: it shuts a gate on new ones, and the last thread to leave one carries it out.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tubruk_heap::Request;

use crate::Thread;
use crate::thread::safepoint::World;

/// The gate holds threads back for only so long, as an open region may be waiting for one of them.
pub(super) const PATIENCE: Duration = Duration::from_secs(1);

struct Postponed {
    since: Instant,
    /// The addresses of the threads whose regions were open.
    holders: Vec<usize>,
    request: Request,
    cause: &'static str,
}

static POSTPONED: Mutex<Option<Postponed>> = Mutex::new(None);
static IS_SHUT: AtomicBool = AtomicBool::new(false);
static OPENED: Condvar = Condvar::new();

/// May collect. Nothing moves between its return and the matching [`leave`].
#[inline]
pub fn enter(thread: &mut Thread) {
    if thread.critical_regions.get() == 0 && is_shut() {
        await_collection(thread, PATIENCE);
    }
    thread.critical_regions.update(|count| count + 1);
}

/// May collect.
#[inline]
pub fn leave(thread: &mut Thread) {
    thread.critical_regions.update(|count| count.saturating_sub(1));
    if thread.critical_regions.get() == 0 && is_shut() {
        collect_if_last(thread);
    }
}

/// For a thread that is ending.
pub(crate) fn leave_all(thread: &mut Thread) {
    thread.critical_regions.set(0);
    leave(thread);
}

#[cold]
fn collect_if_last(thread: &mut Thread) {
    let due = POSTPONED.lock().as_mut().and_then(|postponed| {
        postponed.holders.retain(|&holder| holder != thread.address());
        postponed.holders.is_empty().then_some((postponed.request, postponed.cause))
    });
    if let Some((request, cause)) = due {
        super::try_collect(thread, request, cause);
    }
}

pub(super) fn is_shut() -> bool {
    IS_SHUT.load(Relaxed)
}

/// Gives the collection to do now, with any that was put off. `None` puts this one off too.
pub(super) fn admit(world: &World, request: Request, cause: &'static str) -> Option<(Request, &'static str)> {
    let mut postponed = POSTPONED.lock();
    let (since, request, cause) = match postponed.take() {
        Some(Postponed { since, request: earlier, cause: earlier_cause, .. }) => {
            let both = Request {
                full: request.full || earlier.full,
                clear_soft: request.clear_soft || earlier.clear_soft,
                concurrent: request.concurrent || earlier.concurrent,
                background: request.background && earlier.background,
                ..request
            };
            (since, both, if earlier.full { earlier_cause } else { cause })
        }
        None => (Instant::now(), request, cause),
    };
    let holders: Vec<_> = world.threads().filter(|it| it.critical_regions.get() > 0).map(|it| it.address()).collect();
    IS_SHUT.store(!holders.is_empty(), Relaxed);
    if holders.is_empty() {
        OPENED.notify_all();
        return Some((request, cause));
    }
    *postponed = Some(Postponed { since, holders, request, cause });
    None
}

/// Waits for the collection that was put off, but not once that is older than `patience`. Says whether it is done.
pub(super) fn await_collection(thread: &mut Thread, patience: Duration) -> bool {
    if thread.critical_regions.get() > 0 {
        return !is_shut();
    }
    thread.blocking(|| wait(patience))
}

pub(super) fn wait(patience: Duration) -> bool {
    let mut postponed = POSTPONED.lock();
    if let Some(left) = postponed.as_ref().and_then(|it| patience.checked_sub(it.since.elapsed())) {
        OPENED.wait_while_for(&mut postponed, |it| it.is_some(), left);
    }
    postponed.is_none()
}

/// Holds new regions back for another spell.
pub(super) fn insist() {
    if let Some(postponed) = POSTPONED.lock().as_mut() {
        postponed.since = Instant::now();
    }
}

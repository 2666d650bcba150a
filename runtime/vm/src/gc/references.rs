//! The list of cleared references that waits for the class library's handler thread.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use parking_lot::{Condvar, Mutex};
use tubruk_abi::object::reference::discovered;

use crate::{Handle, Thread};

/// The first pending reference. A root.
pub(super) static PENDING: AtomicUsize = AtomicUsize::new(0);
static LOCK: Mutex<()> = Mutex::new(());
static ARRIVED: Condvar = Condvar::new();

/// # Safety
/// `first` and `last` must be the ends of a chain of `Reference` objects.
pub(super) unsafe fn prepend(first: usize, last: usize) {
    let _guard = LOCK.lock();
    // SAFETY: a `Reference` has this field.
    unsafe { tubruk_heap::store_reference(last + discovered(), PENDING.swap(first, SeqCst)) };
    ARRIVED.notify_all();
}

pub fn has_pending() -> bool {
    PENDING.load(SeqCst) != 0
}

pub fn take_pending(thread: &Thread) -> Option<Handle> {
    // SAFETY: the slot is a root.
    unsafe { thread.adopt(PENDING.swap(0, SeqCst)) }
}

pub fn await_pending(thread: &mut Thread) {
    thread.blocking(|| ARRIVED.wait_while(&mut LOCK.lock(), |()| !has_pending()));
}

//! The threads' side of the snapshot barrier: while the collector marks, each logs the references that it overwrites.

use tubruk_abi::thread::OVERWRITTEN_SIZE;

use crate::ThreadData;

/// Hands the thread's log to the collector, and turns its barrier on or off as the collector wants it.
pub(crate) fn flush(thread: &ThreadData) {
    let room = thread.head.overwritten_room.replace(if tubruk_heap::is_marking() { OVERWRITTEN_SIZE } else { 0 });
    if tubruk_heap::is_marking() {
        // SAFETY: the log is the current thread's or a stopped one's, and a `Cell` has the layout of its contents.
        let logged = unsafe { &*(&raw const thread.head.overwritten[room..] as *const [usize]) };
        tubruk_heap::log_overwritten(logged);
    }
}

/// For a thread whose log is empty.
pub(crate) fn arm(thread: &ThreadData) {
    thread.head.overwritten_room.set(if tubruk_heap::is_marking() { OVERWRITTEN_SIZE } else { 0 });
}

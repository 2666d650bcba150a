//! `jdk.internal.vm.Continuation`: frames that leave a thread's stack for the heap, and come back on any thread.
//!
//! A continuation runs on its carrier's stack, below the frame of the switching call that entered it. This module
//! keeps those *entries*. `steps` does the switching, and `chunk` is the form that frames take in the heap.

mod chunk;
mod steps;

use std::cell::{Cell, RefCell};

pub(super) use steps::{first_step, install};

use super::Stack;
use crate::monitor::SetAside;
use crate::{Handle, Method, Result, Thread, ThreadData, errors, known};
use chunk::Chunk;

known! {
    CONTINUATION = "jdk/internal/vm/Continuation" {
        field SCOPE: Handle = "scope";
        field TAIL: Handle = "tail";
        method ENTER = "enter" "(Ljdk/internal/vm/Continuation;Z)V";
    }
}

/// Why frames cannot leave their carrier, by the library's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pinned {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

#[derive(Clone, Copy)]
struct Entry {
    /// That of the switching call.
    frame: usize,
    /// The root is in the frame of `enterSpecial`.
    continuation: Handle,
    /// Only a virtual thread takes its locks along. Any other continuation shares its thread's, which were this many.
    shared_locks: Option<usize>,
    /// Calls of `Continuation.pin` that are yet to be undone.
    pins: u32,
}

/// The continuations that a thread is running.
#[derive(Default)]
pub(super) struct Mounted {
    /// Outermost first. At most one is a virtual thread's.
    entries: RefCell<Vec<Entry>>,
    /// The frame of that one, or zero.
    virtual_entry: Cell<usize>,
    /// What the carrier itself has locked, while it runs that one.
    carrier_locks: RefCell<Option<SetAside>>,
}

impl Mounted {
    #[inline]
    pub fn virtual_entry(&self) -> usize {
        self.virtual_entry.get()
    }

    #[inline]
    fn innermost(&self) -> Option<Entry> {
        self.entries.borrow().last().copied()
    }
}

impl Entry {
    fn stack(self, thread: &ThreadData) -> Stack {
        Stack { anchor: thread.head.anchor.get(), end: self.frame }
    }

    fn has_scope(self, thread: &Thread, scope: Handle) -> bool {
        SCOPE.get(thread, self.continuation).is_some_and(|own| own.is(scope))
    }

    /// What pins the continuation, other than a frame.
    #[inline]
    fn obstacle(self, thread: &Thread) -> Option<Pinned> {
        if self.pins != 0 {
            Some(Pinned::CriticalSection)
        } else if self.shared_locks.is_some_and(|before| before != crate::monitor::count_held(thread))
            || thread.exec.monitors.has_any_below(self.frame)
        {
            Some(Pinned::Monitor)
        } else {
            (thread.has_unfinished_business() || thread.exec.owes_overflow.get()).then_some(Pinned::Native)
        }
    }
}

/// Whether a native method is one of `Continuation`'s, which stack traces leave out.
pub(crate) fn is_own_native(method: &Method) -> bool {
    method.holder().loader.is_boot() && method.holder().name() == "jdk/internal/vm/Continuation"
}

/// Whether the thread is running any continuation.
pub fn is_running(thread: &Thread) -> bool {
    thread.exec.continuations.innermost().is_some()
}

/// Whether the thread is running a virtual thread's frames.
pub fn is_carrying(thread: &ThreadData) -> bool {
    thread.exec.continuations.virtual_entry() != 0
}

/// `Continuation.pin`.
pub fn pin(thread: &mut Thread) -> Result<()> {
    change_pins(thread, 1).map_or_else(|| errors::ILLEGAL_STATE.throw(thread, "pin overflow"), Ok)
}

/// `Continuation.unpin`.
pub fn unpin(thread: &mut Thread) -> Result<()> {
    change_pins(thread, -1).map_or_else(|| errors::ILLEGAL_STATE.throw(thread, "not pinned"), Ok)
}

#[inline]
fn change_pins(thread: &Thread, change: i32) -> Option<()> {
    if let Some(entry) = thread.exec.continuations.entries.borrow_mut().last_mut() {
        entry.pins = entry.pins.checked_add_signed(change)?;
    }
    Some(())
}

/// What would keep the thread from yielding to `scope`.
pub fn pinned(thread: &Thread, scope: Handle) -> Option<Pinned> {
    let entries = thread.exec.continuations.entries.borrow();
    let crossed = &entries[entries.iter().rposition(|entry| entry.has_scope(thread, scope))?..];
    let has_native = || chunk::has_native_frame(crossed[0].stack(thread)).then_some(Pinned::Native);
    crossed.iter().rev().find_map(|entry| entry.obstacle(thread)).or_else(has_native)
}

/// The thread's frames as far as the innermost continuation of `scope`, or else all of the current Java thread's.
pub fn stack_within(thread: &Thread, scope: Option<Handle>) -> Stack {
    let entries = thread.exec.continuations.entries.borrow();
    let entry = scope.and_then(|scope| entries.iter().rfind(|entry| entry.has_scope(thread, scope)));
    entry.map_or_else(|| Stack::current(thread), |entry| entry.stack(thread))
}

/// Shows the frames of a continuation that has yielded, and the object whose monitor it is entering or waiting on.
/// Nobody may resume it meanwhile.
pub fn inspect<R>(thread: &Thread, continuation: Handle, action: impl FnOnce(Stack, Option<Handle>) -> R) -> Option<R> {
    let chunk = Chunk::of(thread, continuation).filter(|chunk| !chunk.is_empty())?;
    let blocker = chunk.blocked().map(|blocked| thread.local(blocked.object()));
    Some(chunk.with_copy(thread, |stack| action(stack, blocker)))
}

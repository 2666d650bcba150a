//! The part of a thread that generated code reads through the pinned register.

use crate::call::{Leaf, MAX_ARGUMENT_SLOTS};
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;

/// The entries on a lock stack, recursive ones included. Beyond this, the runtime inflates.
pub const LOCK_STACK_SIZE: usize = 32;

/// The references that a thread logs for the snapshot barrier before it hands them over.
pub const OVERWRITTEN_SIZE: usize = 128;

/// The value of [`ThreadHead::poll`] that stops a thread at its next check.
pub const POLL_ARMED: usize = usize::MAX;

#[repr(C)]
pub struct ThreadHead {
    /// The free part of the thread's allocation buffer, which is already zeroed. Both are zero if there is none.
    pub allocation_top: Cell<usize>,
    pub allocation_end: Cell<usize>,
    /// The stack limit, or [`POLL_ARMED`]. Method entries and loops call the runtime when the stack pointer is below
    /// it, so one comparison serves as overflow check and safepoint poll.
    pub poll: AtomicUsize,
    /// How many entries of `overwritten` are free, or zero if the collector is not marking.
    pub overwritten_room: Cell<usize>,
    /// The lowest stack address that Java frames may use.
    pub stack_limit: Cell<usize>,
    /// The frame pointer of the stub through which Java code last entered the runtime, or zero.
    pub anchor: Cell<usize>,
    /// The exception that is being thrown. A root.
    pub exception: Cell<usize>,
    /// The current `java.lang.Thread`. A root.
    pub java_thread: Cell<usize>,
    /// The value and the thrown flag of a helper that was called through `preserving_call`.
    pub result: [Cell<u64>; 2],
    /// Stubs. `runtime_call` takes a [`Helper`](crate::Helper) in place of the method and is called like Java code.
    pub runtime_call: usize,
    /// As `runtime_call`, but keeps every register and leaves its outcome in `result`.
    pub preserving_call: usize,
    /// Replaces the calling compiled frame with interpreter frames, and returns to that frame's caller.
    pub deoptimize: usize,
    /// The offsets of `MethodHandle.form` and `LambdaForm.vmentry`.
    pub method_handle_form: Cell<u32>,
    pub lambda_form_entry: Cell<u32>,
    /// The mark of an object that is biased to this thread, less the collector's bits.
    pub bias: Cell<u32>,
    /// How many entries of `locks` are in use.
    pub lock_count: Cell<usize>,
    /// Entry 0 is always null, so that the entry below the top can be read. Then the locked objects, oldest
    /// first: the top is `locks[lock_count]`. A recursive entry repeats the top. Roots.
    pub locks: [Cell<usize>; LOCK_STACK_SIZE + 1],
    pub leaves: [usize; Leaf::COUNT],
    /// The address of the table of the kernels' addresses.
    pub kernels: usize,
    /// The platform thread's own `java.lang.Thread`, which is not the current one while it carries a virtual one. A root.
    pub carrier: AtomicUsize,
    /// A root.
    pub scoped_value_cache: AtomicUsize,
    /// Argument slot `i` of a call, for each `i` from [`REGISTER_ARGUMENTS`](crate::call::REGISTER_ARGUMENTS) on.
    /// Not roots: the callee takes them before it can reach a safepoint.
    pub arguments: [Cell<u64>; MAX_ARGUMENT_SLOTS],
    /// The log of the snapshot barrier. It fills from the end.
    pub overwritten: [Cell<usize>; OVERWRITTEN_SIZE],
}

//! Running methods: the runtime's side of the interpreter and of compiled code, and the frame walker.

pub mod continuation;
mod deoptimize;
mod early;
mod frames;
mod helpers;
mod link;
mod locks;
mod monitors;
mod prepare;
mod reserved_stack;
pub mod scoped_values;
mod tiers;
mod unwind;
mod virtuals;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use tubruk_interpreter::stubs;

pub(crate) use early::{is_planned, prepare_early, unlink};
pub use frames::{Frame, Stack, activations, compiled_code, frames};
pub(crate) use frames::{visit_classes, visit_frames};
pub use helpers::enter;
pub(crate) use helpers::new_thread_head;
pub use locks::frame_locks;
pub use prepare::{MethodState, code, existing_code, has_started, kernel};
pub(crate) use prepare::{forget_classes, initial_entry, linker_entry};
pub use tubruk_kernels::level as kernel_level;

use crate::{MethodRef, Result, Thread, Thrown, errors, known};

/// How far below the limit of Java frames the runtime may recurse. The rest of the stack is for making the error.
const RUNTIME_DEPTH: usize = 96 << 10;

/// The offsets of `MethodHandle.form` and `LambdaForm.vmentry`, for the threads to come.
static METHOD_HANDLE_OFFSETS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];

/// Part of each [`ThreadData`](crate::ThreadData), which is reused for later threads.
#[derive(Default)]
pub struct ThreadState {
    monitors: monitors::Entered,
    continuations: continuation::Mounted,
    /// A method with `@ReservedStackAccess` has gone beyond the limit, and has yet to return.
    owes_overflow: std::cell::Cell<bool>,
}

/// Tells all threads, present and future, the offsets of `known::METHOD_HANDLE_FORM` and `known::LAMBDA_FORM_ENTRY`.
/// Boot calls it once those classes are loaded, before it starts any other thread that runs Java code.
pub fn enable_method_handles(thread: &Thread) {
    let offsets = [known::METHOD_HANDLE_FORM.field().offset, known::LAMBDA_FORM_ENTRY.field().offset];
    METHOD_HANDLE_OFFSETS.iter().zip(offsets).for_each(|(shared, offset)| shared.store(offset, Relaxed));
    tell_method_handle_offsets(thread);
}

pub(crate) fn tell_method_handle_offsets(thread: &crate::ThreadData) {
    thread.head.method_handle_form.set(METHOD_HANDLE_OFFSETS[0].load(Relaxed));
    thread.head.lambda_form_entry.set(METHOD_HANDLE_OFFSETS[1].load(Relaxed));
}

/// Throws `StackOverflowError` if the runtime has recursed far past the thread's limit.
#[inline]
pub fn check_stack(thread: &mut Thread) -> Result<()> {
    if has_stack(thread) { Ok(()) } else { Err(errors::stack_overflow(thread)) }
}

#[inline]
pub(crate) fn has_stack(thread: &Thread) -> bool {
    let marker = 0u8;
    (&raw const marker as usize) + RUNTIME_DEPTH >= thread.head.stack_limit.get()
}

/// # Safety
/// `slots` must be the method's arguments, with references at their present addresses.
#[inline]
pub(crate) unsafe fn call(thread: &mut Thread, method: MethodRef, slots: &[u64]) -> Result<u64> {
    thread.head.arguments.iter().zip(slots).for_each(|(argument, &slot)| argument.set(slot));
    // SAFETY: the caller's promise.
    unsafe { call_in_place(thread, method) }
}

/// # Safety
/// The thread's `arguments` must be the method's, with references at their present addresses.
#[inline]
pub unsafe fn call_in_place(thread: &mut Thread, method: MethodRef) -> Result<u64> {
    // SAFETY: the caller vouches for the arguments, and a `Thread` is current and running.
    let completion = thread.with_own_locals(|thread| unsafe { stubs::call_java(&thread.head, &method.head) });
    if completion.thrown == 0 { Ok(completion.value) } else { Err(Thrown) }
}

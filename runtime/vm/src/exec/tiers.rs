//! Where the interpreter stops for a safepoint, finds the stack full, or tells the compiler that a method is hot.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use tubruk_abi::call::REGISTER_ARGUMENTS;
use tubruk_interpreter::{FINISHED, Frame, stubs};

use super::frames::running;
use super::{prepare, reserved_stack};
use crate::{MethodRef, Result, Thread, compiled, errors, vm};

/// A budget starts empty, so that the compiler hears of the first call where the thread may stop. Yields whether this
/// is that call.
fn start(thread: &mut Thread, method: MethodRef) -> bool {
    let is_first = !method.state().exec.has_started.swap(true, Relaxed);
    if is_first {
        compiled::first_call(thread, method);
    }
    is_first
}

/// Stops for a safepoint or a sample.
pub(super) fn poll(thread: &mut Thread) {
    thread.poll();
    if let Some(compiler) = vm().compiler.get().filter(|_| thread.take_sample_request()) {
        compiler.sample(thread);
    }
}

/// Stops for a safepoint, and throws if an access has faulted or the newest frame has overflowed the stack.
pub(super) fn check_entry(thread: &mut Thread) -> Result<()> {
    poll(thread);
    thread.check_access_fault()?;
    let excess = thread.head.stack_limit.get().saturating_sub(thread.head.anchor.get());
    if excess == 0 || reserved_stack::admit(thread, excess) { Ok(()) } else { Err(errors::stack_overflow(thread)) }
}

/// At a method's entry. Yields what [`Service::Enter`](tubruk_interpreter::Service::Enter) does.
pub(super) fn enter(thread: &mut Thread, frame: Frame) -> Result<usize> {
    let was_called_aside = thread.is_called_aside();
    check_entry(thread)?;
    let method = running(frame.method());
    if method.head.budget.load(Relaxed) >= 0 {
        // Compiled code that passed the call on for want of stack would only do so again.
        if !was_called_aside || !method.has_code() {
            return Ok(0);
        }
    } else if !method.has_code() {
        method.head.budget.store(i32::MAX, Relaxed);
    } else if run_kernel(thread, method, frame) {
        return Ok(FINISHED);
    } else if !start(thread, method) {
        compiled::hot_method(thread, method);
    }
    let entry = method.head.entry.load(Acquire);
    if entry == stubs::interpreter_entry() {
        return Ok(0);
    }
    for index in REGISTER_ARGUMENTS..method.head.argument_slots.into() {
        // SAFETY: the frame's first slots are its arguments.
        thread.head.arguments[index].set(unsafe { *frame.slots().add(index) });
    }
    Ok(entry)
}

/// Yields whether the method's kernel has made the call. If so the budget stays empty, which brings the next one here.
fn run_kernel(thread: &Thread, method: MethodRef, frame: Frame) -> bool {
    // SAFETY: the frame's first slots are its arguments, and the thread is running.
    let Some(result) = prepare::kernel(method).and_then(|kernel| unsafe { kernel.run(frame.slots()) }) else {
        return false;
    };
    thread.head.result[0].set(result);
    method.head.budget.store(0, Relaxed);
    true
}

/// At a loop's header. Yields compiled code that starts there, or zero.
pub(super) fn back_edge(thread: &mut Thread, frame: Frame) -> usize {
    poll(thread);
    let method = running(frame.method());
    if method.head.budget.load(Relaxed) >= 0 || start(thread, method) {
        return 0;
    }
    let header = prepare::code(method).position(frame).expect("a loop is in bytecode");
    compiled::hot_loop(thread, method, header).unwrap_or(0)
}

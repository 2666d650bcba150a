//! Calls of the runtime that may return on another stack, which is all that continuations need from a port.
//!
//! A switching call stores the registers that calls keep in a frame of its own, and then runs *steps*: Rust functions
//! that get the thread, an argument and that frame's pointer. So between steps no Rust frame is on the stack, and the
//! frames from the call outwards hold their whole state. Of the stack's addresses they hold only the frame pointers.
//!
//! A step ends the call with an ordinary [`Completion`], or gives one of those that this module makes.

use std::sync::atomic::Ordering::Relaxed;

use tubruk_abi::{Completion, Helper, MethodHead};

use crate::arch;
pub use crate::arch::SWITCH_AREA;
use crate::stubs::{FUNCTIONS, RuntimeFunction};

/// In place of the thrown flag. Anything higher is the address of the next step.
pub(crate) const CALL_METHOD: u64 = 2;

/// The function of a native method whose data is its first step. That step's argument is the method's slots.
pub fn native_function() -> usize {
    arch::tubruk_switching_call as *const () as usize
}

/// Makes the `MonitorEnter` helper a switching call that starts with [`Service::Lock`](crate::Service::Lock).
pub fn install_lock() {
    FUNCTIONS[Helper::MonitorEnter as usize].store(arch::tubruk_switching_lock as *const () as usize, Relaxed);
}

/// Goes on as the switching call at `frame`, with `step`, which has no argument. A frame that lies beyond the end of
/// the stack is for that step to fill in.
#[inline]
pub fn go_to<Thread>(frame: usize, step: RuntimeFunction<Thread>) -> Completion {
    Completion { value: frame as u64, thrown: step as usize as u64 }
}

/// Calls a method with the first of the thread's `arguments` and a zero, and goes on with
/// [`Service::Finish`](crate::Service::Finish). The method's frame starts [`SWITCH_AREA`] bytes below the call's.
#[inline]
pub fn call(method: &MethodHead) -> Completion {
    Completion { value: std::ptr::from_ref(method) as u64, thrown: CALL_METHOD }
}

//! The stubs that are written in assembly. A port defines the symbols below and these constants:
//!
//! - `INTEGER_ARGUMENTS` and `FLOAT_ARGUMENTS`: how many of each a C function takes in registers;
//! - `REGISTERS`: the words in which `tubruk_deoptimize` stores the kept registers by hardware number, with the
//!   floating-point ones from `FIRST_FLOAT_REGISTER` on;
//! - `SAVED_ANCHOR`: where `tubruk_call_java` keeps the previous anchor, from its frame pointer;
//! - `SWITCH_AREA`: the bytes below its frame pointer in which `tubruk_switching_call` stores the kept registers.
//!
//! Every stub that calls out makes a frame record, so the chain of frame pointers is never broken.

use tubruk_abi::{Completion, MethodHead, ThreadHead};

/// Assembles a port's stubs, which name these values in braces.
macro_rules! assemble {
    ($file:literal) => {
        use std::mem::offset_of;

        use tubruk_abi::call::REGISTER_ARGUMENTS;
        use tubruk_abi::{MethodHead, ThreadHead};

        use crate::format::frame::{Header, RebuiltFrame, Service};

        std::arch::global_asm!(
            include_str!($file),
            functions = sym crate::stubs::FUNCTIONS,
            stack_overflow = const Service::StackOverflow as usize,
            prepare = const Service::Prepare as usize,
            deoptimize = const Service::Deoptimize as usize,
            lock = const Service::Lock as usize,
            finish = const Service::Finish as usize,
            call_method = const crate::switching::CALL_METHOD,
            switch_area = const SWITCH_AREA,
            register_arguments = const REGISTER_ARGUMENTS,
            reserved_stack = const crate::stubs::RESERVED_STACK,
            poll = const offset_of!(ThreadHead, poll),
            stack_limit = const offset_of!(ThreadHead, stack_limit),
            anchor = const offset_of!(ThreadHead, anchor),
            result = const offset_of!(ThreadHead, result),
            arguments = const offset_of!(ThreadHead, arguments),
            entry = const offset_of!(MethodHead, entry),
            operations = const offset_of!(MethodHead, operations),
            frame_size = const offset_of!(MethodHead, frame_size),
            budget = const offset_of!(MethodHead, budget),
            argument_slots = const offset_of!(MethodHead, argument_slots),
            method = const offset_of!(Header, method),
            slots = const size_of::<Header>(),
            rebuilt_method = const offset_of!(RebuiltFrame, header.method),
        );
    };
}

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod host;

pub use host::*;

/// The registers in which a C function may return.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CResult {
    pub integer: u64,
    /// A `float` is in the low half.
    pub float_bits: u64,
}

unsafe extern "C" {
    /// The entry of a prepared method. It makes the frame and calls the first handler.
    pub fn tubruk_interpreter_entry();
    /// Where that call returns. As a return address, it marks an interpreter frame.
    pub fn tubruk_interpreter_return();
    /// The entry of a method that is not prepared.
    pub fn tubruk_prepare_entry();
    pub fn tubruk_runtime_call();
    pub fn tubruk_preserving_call();
    pub fn tubruk_deoptimize();
    /// `(thread, argument, first step)`: see [`switching`](crate::switching).
    pub fn tubruk_switching_call();
    /// The same, with `Service::Lock` as the first step.
    pub fn tubruk_switching_lock();
    /// Calls Java code with the arguments in the thread, from index 0.
    #[allow(improper_ctypes, reason = "the stub reads only plain words")]
    pub fn tubruk_call_java(thread: &ThreadHead, method: &MethodHead) -> Completion;
    /// Where that call returns.
    pub fn tubruk_call_java_return();
    pub fn tubruk_call_c(
        function: usize,
        integers: &[u64; INTEGER_ARGUMENTS],
        floats: &[u64; FLOAT_ARGUMENTS],
        stack: *const u64,
        stack_words: usize,
    ) -> CResult;
    pub fn tubruk_call_with_extra();
}

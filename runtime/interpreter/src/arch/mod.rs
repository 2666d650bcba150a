//! The stubs that are written in assembly. A port defines the symbols below and these constants:
//!
//! - `INTEGER_ARGUMENTS` and `FLOAT_ARGUMENTS`: how many of each a C function takes in registers;
//! - `REGISTERS`: one more than the highest hardware number of an integer register;
//! - `SAVED_ANCHOR`: where `tubruk_call_java` keeps the previous anchor, from its frame pointer.
//!
//! Every stub that calls out makes a frame record, so the chain of frame pointers is never broken.

use tubruk_abi::{Completion, MethodHead, ThreadHead};

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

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
}

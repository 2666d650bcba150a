//! The ways between Rust and generated code, and the chain of frame records that they leave on the stack.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tubruk_abi::{Completion, MethodHead, ThreadHead};

use crate::arch;
pub use crate::arch::{CResult, FIRST_FLOAT_REGISTER, FLOAT_ARGUMENTS, INTEGER_ARGUMENTS, REGISTERS};
use crate::format::frame::{FRAME_RECORD, Header, RUNTIME_FUNCTIONS};
use crate::format::handler::{Handler, Linker};
use crate::frame::Frame;

/// How far below the stack limit a frame is still made. [`Service::Enter`](crate::Service::Enter) decides its fate.
pub const RESERVED_STACK: usize = 32 << 10;

pub(crate) static FUNCTIONS: [AtomicUsize; RUNTIME_FUNCTIONS] = [const { AtomicUsize::new(0) }; RUNTIME_FUNCTIONS];

/// A helper or a service. It gets the thread and up to four arguments.
pub type RuntimeFunction<Thread> = unsafe extern "C" fn(&'static Thread, u64, u64, u64, u64) -> Completion;

/// Sets the function for the number of a `Helper` or a `Service`. All are set before any Java code runs.
///
/// # Safety
/// `Thread` must start with the [`ThreadHead`].
pub unsafe fn install<Thread>(number: usize, function: RuntimeFunction<Thread>) {
    FUNCTIONS[number].store(function as usize, Relaxed);
}

macro_rules! addresses {
    ($($(#[$doc:meta])* $name:ident: $symbol:ident,)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name() -> usize {
            arch::$symbol as *const () as usize
        }
    )*};
}

addresses! {
    /// The entry that every method starts with.
    prepare_entry: tubruk_prepare_entry,
    /// The entry of a prepared method that has no compiled code.
    interpreter_entry: tubruk_interpreter_entry,
    runtime_call: tubruk_runtime_call,
    preserving_call: tubruk_preserving_call,
    deoptimize: tubruk_deoptimize,
    /// Jumps to the C function in the thread's `result[0]`, with `result[1]` in the register that C keeps for a variadic
    /// call's count or for the address of a large result.
    call_with_extra: tubruk_call_with_extra,
}

/// The entry of one of `MethodHandle`'s intrinsic methods. It reads the method's `argument_slots`.
pub fn linker_entry(linker: Linker) -> usize {
    Handler::Link(linker).address()
}

/// Calls a method whose arguments are in `thread.arguments`, from index 0.
///
/// # Safety
/// The thread must be the current one and be running, and the arguments must suit the method.
#[inline]
pub unsafe fn call_java(thread: &ThreadHead, method: &MethodHead) -> Completion {
    // SAFETY: the caller's promise.
    unsafe { arch::tubruk_call_java(thread, method) }
}

/// Calls a C function with these registers and words on the stack.
///
/// # Safety
/// They must be what the function expects.
#[inline]
pub unsafe fn call_c(
    function: usize,
    integers: &[u64; INTEGER_ARGUMENTS],
    floats: &[u64; FLOAT_ARGUMENTS],
    stack: &[u64],
) -> CResult {
    // SAFETY: the caller's promise.
    unsafe { arch::tubruk_call_c(function, integers, floats, stack.as_ptr(), stack.len()) }
}

/// Where the frame record at `anchor` keeps its return address.
pub fn return_address(anchor: usize) -> *mut usize {
    (anchor as *mut usize).wrapping_add(1)
}

/// A frame on a thread's stack.
#[derive(Clone, Copy)]
pub enum StackFrame {
    Interpreted(Frame),
    /// Rust called the frames above this one.
    Entry,
    /// Compiled code, or else a handler or a stub.
    Other {
        frame_pointer: usize,
        return_address: usize,
    },
}

/// The frames from an anchor outwards.
#[derive(Clone)]
pub struct StackFrames {
    record: usize,
    end: usize,
}

impl StackFrames {
    /// # Safety
    /// `anchor` must be zero, or belong to a thread that does not return to Java code while the frames are in use.
    pub unsafe fn new(anchor: usize) -> Self {
        Self { record: anchor, end: 0 }
    }

    /// Leaves out the frames from the record at `end` outwards. Zero leaves out none.
    #[inline]
    pub fn until(self, end: usize) -> Self {
        Self { end, ..self }
    }
}

impl Iterator for StackFrames {
    type Item = StackFrame;

    #[inline]
    fn next(&mut self) -> Option<StackFrame> {
        if self.record == self.end {
            return None;
        }
        // SAFETY: `new`'s caller vouches for the first record, and each leads to the next.
        let &[frame_pointer, return_address] = unsafe { (self.record as *const [usize; 2]).as_ref()? };
        let record = std::mem::replace(&mut self.record, frame_pointer);
        Some(if return_address == arch::tubruk_interpreter_return as *const () as usize {
            // SAFETY: the entry stub made its frame just above the handler's record.
            StackFrame::Interpreted(unsafe { Frame::at(record + FRAME_RECORD + size_of::<Header>()) })
        } else if return_address == arch::tubruk_call_java_return as *const () as usize {
            // SAFETY: that stub saved the anchor there.
            self.record = unsafe { *(frame_pointer.wrapping_add_signed(arch::SAVED_ANCHOR) as *const usize) };
            StackFrame::Entry
        } else {
            StackFrame::Other { frame_pointer, return_address }
        })
    }
}

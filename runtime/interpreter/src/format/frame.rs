//! An interpreter frame, and what handlers ask of the VM.
//!
//! The entry stub reserves the frame and, in effect, calls the first handler. So a frame's [`Header`] lies just above the frame
//! record of whichever handler is running, and its slots follow in ascending order. Handlers store whole slots: a
//! narrow store followed by a wide load would stall the processor.

use tubruk_abi::Helper;

/// A saved frame pointer and a return address.
pub const FRAME_RECORD: usize = 16;

#[repr(C)]
pub struct Header {
    pub method: usize,
    /// The current operation, with the marks below. Valid only while a handler is making a call.
    pub operation: usize,
}

/// The operation has yet to read its operands, so they are roots. Without this mark a callee has taken them.
pub const HOLDS_OPERANDS: usize = 1;
/// The frame is between operations, at the header of a loop.
pub const AT_LOOP: usize = 2;
pub const MARKS: usize = 7;
/// The frame holds nothing but its arguments.
pub const ENTERING: usize = HOLDS_OPERANDS;
/// Compiled code has taken the frame's work over.
pub const HIDDEN: usize = 0;
/// The frame holds nothing but its lock, and an exception is leaving it.
pub const LEAVING: usize = MARKS + 1;

/// Runtime functions that only the interpreter calls. They go through `runtime_call` as helpers do, and unless
/// stated take the frame's slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub enum Service {
    /// The budget is spent, the stack is full or a safepoint is wanted. Yields zero, code to call in the frame's stead,
    /// or [`FINISHED`].
    Enter = Helper::COUNT,
    /// As `Enter`, at a back edge, and never throws. The code is called with the method and the slots.
    Loop,
    /// Rewrites the current operation.
    Resolve,
    /// Yields the operation at which to handle the exception, or throws it on.
    Unwind,
    /// `(slots, array class, address of the lengths, dimensions) -> array`
    NewMultiArray,
    /// `(slots, object)`: does the current monitor instruction, or checks before a return that nothing is held.
    TrackMonitors,
    /// `()`: there is no room for a frame. Always throws.
    StackOverflow,
    /// `(method)`: gives the method its real entry. It is not a safepoint.
    Prepare,
    /// `(object, frame)`: the `MonitorEnter` helper, as the first step of a switching call.
    Lock,
    /// `(thrown, frame)`: the step of a switching call that follows the method that it has called.
    Finish,
    /// `(value, thrown, saved registers) -> RebuiltFrame`, for the compiled frame that called the `deoptimize` stub.
    Deoptimize,
}

/// The runtime has made the call, and its value is in the thread's `result`.
pub const FINISHED: usize = 1;

/// The number of helpers and services.
pub const RUNTIME_FUNCTIONS: usize = Service::Deoptimize as usize + 1;

/// One of the frames that replace a compiled frame.
#[repr(C)]
pub struct RebuiltFrame {
    pub header: Header,
    pub slots: *const u64,
    pub slot_count: usize,
    /// The frame that this one is calling. If null, the call has ended with `value` and `thrown`.
    pub callee: *const RebuiltFrame,
    pub value: u64,
    pub thrown: u64,
    /// The slot for the result, and the operation after it.
    pub destination: usize,
    pub next: usize,
}

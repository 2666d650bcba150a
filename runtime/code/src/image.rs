//! A compiled method as plain data. Classes, methods and objects are indexes into [`Symbols`](crate::Symbols).

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Image {
    /// The entry is the first byte.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub metadata: Metadata,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub target: Target,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RelocationKind {
    /// The 64-bit address. An object is always named this way.
    Absolute,
    /// The distance from here, in 32 bits.
    Relative,
    /// The fields of aarch64's `bl`, `adrp` and `add`.
    Branch26,
    Page21,
    Low12,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    Class(u16),
    Method(u16),
    Object(u16),
    Routine(u16),
    /// The thread's `preserving_call` stub.
    PreservingCall,
    /// The counters of probing code.
    Counters,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Metadata {
    /// The loop header at which on-stack replacement enters this code.
    pub loop_entry: Option<u32>,
    pub tier: u8,
    /// A loop has a call whose receivers may depend on the caller.
    pub loops_over_dispatch: bool,
    /// The offset of home slot 0 from the frame pointer. A home takes 8 bytes, and the rest follow upwards.
    pub homes: i32,
    pub saved_registers: Box<[SavedRegister]>,
    /// In ascending order of return address.
    pub sites: Box<[SiteRecord]>,
    pub frames: Box<[FrameRecord]>,
    pub slots: Box<[SlotRecord]>,
    /// Runs of homes that hold references, each led by its length.
    pub references: Box<[u16]>,
    pub constants: Box<[u64]>,
    pub traps: Box<[Trap]>,
    pub virtuals: Box<[VirtualRecord]>,
}

/// A callee-saved register that the prologue stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedRegister {
    /// The hardware's number for it.
    pub encoding: u8,
    pub is_float: bool,
    /// From the frame pointer.
    pub offset: i32,
}

/// A call or a trap instruction, at which the frame can be walked.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SiteRecord {
    /// For a trap instruction, one byte past its start.
    pub return_offset: u32,
    /// The innermost frame.
    pub frame: u32,
    /// Where this site's run starts in [`Metadata::references`].
    pub references: u32,
    /// An index into [`Metadata::traps`], at a trap instruction.
    pub trap: u16,
    pub kind: SiteKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SiteKind {
    /// A call of Java code or `runtime_call`: the outcome is in the return registers.
    Call,
    /// A call of `preserving_call`: the outcome is in the thread.
    PreservingCall,
    /// A speculation failed. The signal handler makes the trap instruction a call of the `deoptimize` stub.
    Trap,
    /// The same, with an exception pending in the thread.
    TrapWithException,
}

/// One method's part of a frame state.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FrameRecord {
    pub method: u16,
    pub resume: Resume,
    pub bci: u32,
    /// The frame into which this one is inlined, or [`FrameRecord::NO_CALLER`].
    pub caller: u32,
    pub first_slot: u32,
    pub slot_count: u32,
}

impl FrameRecord {
    pub const NO_CALLER: u32 = u32::MAX;
}

/// How a rebuilt frame goes on. In both cases a pending exception is dispatched at its position instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Resume {
    /// Run the instruction, and drop the result of the site's call.
    Reexecute,
    /// The invocation is under way and its arguments are popped: push its result and go on after it.
    AfterCall,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SlotRecord {
    /// The slot of the interpreter's frame.
    pub slot: u16,
    pub source: Source,
}

impl SlotRecord {
    /// Not a slot: the value is an object whose lock the code has not taken, and a deoptimisation must.
    pub const ELIDED_LOCK: u16 = u16::MAX;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Home32(u16),
    Home64(u16),
    HomeReference(u16),
    /// A small integer, or null.
    Immediate(i16),
    /// An index into [`Metadata::constants`].
    Constant(u16),
    Object(u16),
    /// An index into [`Metadata::virtuals`].
    Virtual(u16),
}

/// An object that the code never allocated, and that a deoptimisation must.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VirtualRecord {
    /// The records of one site with the same identity are one object. The first that is met has its fields.
    pub identity: u32,
    /// If this is zero, there is a null in place of the object.
    pub presence: Source,
    /// For a box, the array of the cached ones, which is one of the code's objects, and the number in its first.
    pub cache: Option<(u16, i8)>,
    pub class: u16,
    /// The length of an array.
    pub length: Option<u32>,
    /// Those that may not be zero.
    pub fields: Box<[FieldRecord]>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FieldRecord {
    pub offset: u16,
    /// In bytes.
    pub size: u8,
    pub source: Source,
}

/// A speculation and the instruction that it is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Trap {
    /// The compiler's `Reason`.
    pub reason: u8,
    /// A symbol in the metadata, and the method's address once read through a [`Site`](crate::Site).
    pub method: u32,
    pub bci: u32,
}

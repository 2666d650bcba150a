//! Frame states: how to continue in the interpreter from a point in compiled code.

use crate::{MethodId, Value};
use cranelift_entity::entity_impl;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct State(u32);
entity_impl!(State, "s");

/// How a rebuilt frame goes on. In both cases a pending exception is dispatched at `bci` instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resume {
    /// Run the instruction at `bci`. The result of the node that has this state is dropped.
    Reexecute,
    /// The invocation at `bci` is under way and its arguments are popped: push its result and go on after it.
    AfterCall,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FrameState {
    pub method: MethodId,
    /// An offset in the method's `Body`.
    pub bci: u32,
    pub resume: Resume,
    /// The frame into which this one is inlined. It always resumes with [`Resume::AfterCall`].
    pub parent: Option<State>,
    /// The live slots in ascending order, numbered as in an interpreter frame: the locals, the lock object of a
    /// synchronized method, then the operand stack. A `long` or `double` is in the first of its two slots.
    pub slots: Vec<(u16, Value)>,
}

impl FrameState {
    /// Not a slot: each value with this number is an object that the code has not really locked, and must now.
    pub const ELIDED_LOCK: u16 = u16::MAX;
}

/// Which speculation failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Reason {
    /// The profile had never seen this path.
    Unreached,
    /// The instruction needs a class loaded, a member resolved or a class initialised.
    Unresolved,
    /// The profile had never seen an exception arrive here.
    Exception,
    NullCheck,
    BoundsCheck,
    DivisionByZero,
    ClassCast,
    ArrayStore,
    /// An object's class, or its being null, was not as the profile had it.
    TypeProfile,
    /// The arguments were not those for which an intrinsic is written.
    Intrinsic,
    /// An invariant check that was moved out of a loop failed.
    LoopPredicate,
    /// A loop's counter would not keep its indices in bounds.
    RangePredicate,
    /// A loop that was left without a poll was about to run for long.
    LongLoop,
}

impl Reason {
    pub const ALL: [Reason; 13] = [
        Reason::Unreached,
        Reason::Unresolved,
        Reason::Exception,
        Reason::NullCheck,
        Reason::BoundsCheck,
        Reason::DivisionByZero,
        Reason::ClassCast,
        Reason::ArrayStore,
        Reason::TypeProfile,
        Reason::Intrinsic,
        Reason::LoopPredicate,
        Reason::RangePredicate,
        Reason::LongLoop,
    ];
}

/// A speculation and its site. When it fails, the VM discards the code and adds this to the history that the oracle
/// reports, so that no compilation makes the same bet again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Trap {
    pub reason: Reason,
    pub method: MethodId,
    pub bci: u32,
}

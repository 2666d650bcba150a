//! Instructions: what they are, how they are encoded, and a method's body without subroutines.

mod body;
mod decode;
mod instruction;
mod subroutines;

pub use body::Body;
pub(crate) use decode::{Raw, decode, decode_all};
pub use instruction::{BinaryOp, Condition, Instruction, InvokeKind, Shuffle, StackEffect, Switch};

//! The optimiser's front end: SSA built from bytecode, and the passes over it.
//!
//! [`graph`] and [`op`] define the SSA form, and [`state`] what a deoptimisation needs. The crate knows neither the VM
//! nor Cranelift: classes, methods and objects are [symbols](symbol). `docs/compiler.md` is the manual.

#![forbid(unsafe_code)]

pub mod graph;
pub mod op;
mod print;
pub mod state;
pub mod symbol;

pub use graph::{Block, BlockData, Graph, Node, OnThrow, Value};
pub use op::{Access, Address, Alias, Atomic, Binary, Callee, Constant, Fence, Op, Order, Relation, Storage, Ty, Unary};
pub use state::{FrameState, Reason, Resume, State, Trap};
pub use symbol::{Assumption, ClassId, MethodId, ObjectId};

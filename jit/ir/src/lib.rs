//! The optimiser's front end: SSA built from bytecode, and the passes over it.
//!
//! [`graph`] and [`op`] define the SSA form, and [`state`] what a deoptimisation needs. The crate knows neither the VM
//! nor Cranelift: it asks an [`Oracle`], which names classes, methods and objects by [symbols](symbol).
//! `docs/compiler.md` is the manual.

#![forbid(unsafe_code)]

mod analysis;
mod build;
pub mod graph;
mod observer;
pub mod op;
pub mod oracle;
mod passes;
mod print;
pub mod probe;
pub mod state;
pub mod symbol;
pub mod vector;
mod verify;

pub use graph::{Block, BlockData, Graph, Node, OnThrow, Value};
pub use observer::{CallNote, Observer, Verdict};
pub use op::{
    Access, Address, Alias, Atomic, Binary, Callee, Constant, Fence, Op, Order, Relation, Routine, Storage, Ty, Unary,
};
pub use oracle::Oracle;
pub use passes::OPTIONAL_PASSES;
pub use state::{FrameState, Reason, Resume, State, Trap};
pub use symbol::{Assumption, ClassId, MethodId, ObjectId};
pub use vector::{Lane, Vector};
pub use verify::verify;

/// Why a method stays with the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bailout {
    NotCompilable,
    Unresolvable,
    Malformed,
}

impl std::fmt::Display for Bailout {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(match self {
            Bailout::NotCompilable => "it has no bytecode, unbalanced locks, or operands on the stack at the loop",
            Bailout::Unresolvable => "an instruction keeps failing to resolve",
            Bailout::Malformed => "its bytecode would not verify",
        })
    }
}

/// Builds and optimises a method: from its start, or from the loop header at `loop_entry`.
pub fn compile(oracle: &mut dyn Oracle, method: MethodId, loop_entry: Option<u32>) -> Result<Graph, Bailout> {
    let mut graph = build::build(oracle, method, loop_entry)?;
    oracle.after_stage("build", &graph);
    passes::optimize(&mut graph, oracle);
    Ok(graph)
}

//! How a person watches a compilation and leaves parts of it out.

use crate::{Graph, MethodId};

/// Why a call is inlined, or why it is not.
pub type Verdict = Result<&'static str, &'static str>;

/// What the builder decided about a call.
#[derive(Clone, Copy, Debug)]
pub struct CallNote {
    /// How many inlined frames lie between the root and the call.
    pub depth: usize,
    pub bci: u32,
    pub callee: MethodId,
    /// Runs for each entry to the root.
    pub frequency: f32,
    pub verdict: Verdict,
}

pub trait Observer {
    /// The builder starts, and starts again if a callee turns out not to compile.
    fn start_building(&mut self) {}

    /// Calls come in the order of parsing, so those inside an inlined callee follow it.
    fn note_call(&mut self, _note: CallNote) {}

    /// Asked once before each run of an optional pass.
    fn allows_pass(&mut self, _name: &'static str) -> bool {
        true
    }

    /// Sees the graph after the builder, and after each pass that may have changed it.
    fn after_stage(&mut self, name: &'static str, graph: &Graph);
}

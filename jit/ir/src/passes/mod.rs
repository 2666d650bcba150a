//! The passes over a built graph, and their order.
//!
//! Any run of an optional pass can be skipped to find a fault, so no later pass may rely on one.

mod allocations;
mod barriers;
mod blocks;
mod bytes;
mod carry;
mod dead;
mod escape;
mod forward;
mod guards;
mod indices;
mod locks;
mod loops;
mod phis;
mod redundancy;
mod replace;
mod stores;

use crate::probe::Tier;
use crate::{Graph, Op, Oracle};

/// The names that `--skip-passes` accepts.
pub const OPTIONAL_PASSES: &str = "allocations barriers bytes carry collapse escape flatten forward guards hoist \
    locks merge-checks offsets peel peel-objects redundancy rotate stores unroll unswitch vectorise";

/// How deep a nest of loops is flattened, and on how many tests a loop is unswitched.
const LOOP_ROUNDS: usize = 2;

pub fn optimize(graph: &mut Graph, oracle: &mut dyn Oracle) {
    let mut passes = Passes { graph, oracle };
    passes.required("tidy", tidy);
    let has_loops = passes.graph.nodes.values().any(|node| node.op == Op::Poll);
    let tier = passes.oracle.plan().tier;
    if has_loops && tier == Tier::Peak {
        (0..LOOP_ROUNDS).all(|_| flatten_loops(&mut passes));
    }
    let mut replaced = optimize_objects(&mut passes);
    replaced |= passes.optional("guards", |graph, _| guards::split(graph));
    replaced |= passes.optional("locks", |graph, _| locks::elide(graph));
    if replaced || has_loops {
        passes.remove_redundancy();
    }
    if has_loops {
        optimize_loops(&mut passes, tier);
    } else {
        passes.forward_stores();
    }
    passes.optional("stores", |graph, _| stores::remove_needless(graph));
    passes.optional_untidied("merge-checks", |graph, oracle| {
        indices::merge_checks(graph, &mut |trap| oracle.failures(trap) > 0)
    });
    passes.optional("bytes", |graph, _| bytes::merge(graph));
    passes.optional("offsets", |graph, _| indices::fold_offsets(graph));
    if has_loops && tier == Tier::Peak {
        passes.optional("carry", |graph, _| carry::carry_elements(graph));
    }
    passes.required("stack-check", dead::remove_stack_check);
    passes.optional_untidied("allocations", |graph, _| allocations::merge(graph));
    passes.optional_untidied("barriers", |graph, _| {
        barriers::elide(graph);
        true
    });
}

/// Whether the graph had any allocation.
fn optimize_objects(passes: &mut Passes) -> bool {
    if !passes.graph.nodes.values().any(|node| node.op.is_allocation() || matches!(node.op, Op::Box(_))) {
        return false;
    }
    if passes.oracle.plan().tier == Tier::Peak {
        passes.reshape_loops("peel-objects", |site| site.peel_for_objects());
    }
    if passes.oracle.allows_pass("escape") {
        escape::replace_objects(passes.graph, passes.oracle);
    }
    passes.required("escape", |graph| {
        escape::finish(graph);
        tidy(graph);
    });
    true
}

/// Gives whether any loop was replaced by its iterations.
fn flatten_loops(passes: &mut Passes) -> bool {
    let flattened = passes.reshape_loops("flatten", |site| site.flatten());
    if flattened {
        passes.remove_redundancy();
    }
    flattened
}

fn move_out_of_loops(passes: &mut Passes) {
    passes.optional_untidied("hoist", |graph, oracle| {
        loops::improve(graph, oracle, |site| {
            site.hoist_invariants();
            site.remove_checks();
        });
        true
    });
    passes.remove_redundancy();
}

fn optimize_loops(passes: &mut Passes, tier: Tier) {
    move_out_of_loops(passes);
    if tier == Tier::Peak {
        for _ in 0..LOOP_ROUNDS {
            if !passes.reshape_loops("unswitch", |site| site.unswitch()) {
                break;
            }
            move_out_of_loops(passes);
        }
        if passes.reshape_loops("peel", |site| site.peel()) {
            passes.remove_redundancy();
            move_out_of_loops(passes);
        }
    }
    passes.forward_stores();
    if passes.reshape_loops("collapse", |site| site.collapse()) {
        passes.remove_redundancy();
    }
    let growth = loops::Growth { vectors: passes.oracle.allows_pass("vectorise"), copies: tier == Tier::Peak };
    let unrolled = passes.reshape_loops("unroll", |site| site.unroll(growth));
    for node in passes.graph.nodes.values_mut().filter(|node| node.op == Op::Jump) {
        node.state = None;
    }
    if tier == Tier::Peak && passes.reshape_loops("rotate", |site| site.rotate()) || unrolled {
        passes.remove_redundancy();
    } else {
        passes.required("tidy", tidy);
    }
}

/// Runs passes where the oracle can see and skip them.
struct Passes<'p, 'a> {
    graph: &'p mut Graph,
    oracle: &'p mut dyn Oracle<'a>,
}

impl<'a> Passes<'_, 'a> {
    fn required(&mut self, name: &'static str, pass: impl FnOnce(&mut Graph)) {
        pass(self.graph);
        self.oracle.after_stage(name, self.graph);
    }

    /// `pass` tells whether it changed the graph, and so does this. A changed graph is tidied.
    fn optional(&mut self, name: &'static str, pass: impl FnOnce(&mut Graph, &mut dyn Oracle<'a>) -> bool) -> bool {
        self.optional_untidied(name, |graph, oracle| pass(graph, oracle).then(|| tidy(graph)).is_some())
    }

    /// As `optional`, for a pass that leaves a valid graph.
    fn optional_untidied(
        &mut self,
        name: &'static str,
        pass: impl FnOnce(&mut Graph, &mut dyn Oracle<'a>) -> bool,
    ) -> bool {
        let changed = self.oracle.allows_pass(name) && pass(self.graph, self.oracle);
        if changed {
            self.oracle.after_stage(name, self.graph);
        }
        changed
    }

    fn forward_stores(&mut self) {
        if self.optional("forward", |graph, _| forward::forward_stores(graph)) {
            self.remove_redundancy();
        }
    }

    fn reshape_loops(&mut self, name: &'static str, work: impl Fn(&mut loops::Site) -> bool) -> bool {
        self.optional(name, |graph, oracle| loops::reshape(graph, oracle, work))
    }

    fn remove_redundancy(&mut self) {
        self.optional("redundancy", |graph, oracle| {
            redundancy::remove(graph, oracle);
            true
        });
    }
}

fn tidy(graph: &mut Graph) {
    let order = blocks::remove_unreachable(graph);
    phis::remove_redundant(graph, &order);
    dead::remove_unused(graph, &order);
    blocks::simplify(graph, &order);
}

//! The passes over a built graph, and their order.
//!
//! Any run of an optional pass can be skipped to find a fault, so no later pass may rely on one.

mod allocations;
mod barriers;
mod blocks;
mod counted;
mod dead;
mod escape;
mod forward;
mod guards;
mod hoist;
mod locks;
mod phis;
mod redundancy;
mod replace;
mod stores;
mod unroll;

use crate::analysis::dominators::Dominators;
use crate::analysis::loops;
use crate::{Graph, Op, Oracle};

pub fn optimize(graph: &mut Graph, oracle: &mut dyn Oracle) {
    let mut passes = Passes { graph, oracle };
    passes.required("tidy", tidy);
    let mut replaced = optimize_objects(&mut passes);
    replaced |= passes.optional("guards", |graph, _| guards::split(graph));
    replaced |= passes.optional("locks", |graph, _| locks::elide(graph));
    let has_loops = passes.graph.nodes.values().any(|node| node.op == Op::Poll);
    if replaced || has_loops {
        passes.remove_redundancy();
    }
    if has_loops {
        optimize_loops(&mut passes);
    } else {
        passes.forward_stores();
    }
    passes.optional("stores", |graph, _| stores::remove_needless(graph));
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
    if passes.oracle.allows_pass("escape") {
        escape::replace_objects(passes.graph, passes.oracle);
    }
    passes.required("escape", |graph| {
        escape::finish(graph);
        tidy(graph);
    });
    true
}

fn optimize_loops(passes: &mut Passes) {
    passes.optional_untidied("loops", |graph, oracle| {
        for_each_loop(graph, oracle, |site| {
            site.hoist_invariants();
            site.exploit_counter();
        });
        true
    });
    for node in passes.graph.nodes.values_mut().filter(|node| node.op == Op::Jump) {
        node.state = None;
    }
    passes.remove_redundancy();
    passes.forward_stores();
    let unrolled = passes.optional_untidied("unroll", |graph, oracle| {
        let mut unrolled = false;
        for_each_loop(graph, oracle, |site| unrolled |= site.unroll());
        unrolled
    });
    if unrolled {
        passes.remove_redundancy();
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

    fn remove_redundancy(&mut self) {
        self.optional("redundancy", |graph, oracle| {
            redundancy::remove(graph, oracle);
            true
        });
    }
}

/// Inner loops come first.
fn for_each_loop(graph: &mut Graph, oracle: &mut dyn Oracle, mut work: impl FnMut(&mut hoist::Site)) {
    let has_failed = &mut |trap| oracle.failures(trap) > 0;
    let order = graph.reverse_postorder();
    let dominators = Dominators::compute(graph, &order);
    let mut homes = hoist::Homes::new(graph, &order);
    for found in loops::find(graph, &order, &dominators) {
        work(&mut hoist::Site { graph, found: &found, dominators: &dominators, homes: &mut homes, has_failed });
    }
}

fn tidy(graph: &mut Graph) {
    let order = blocks::remove_unreachable(graph);
    phis::remove_redundant(graph, &order);
    dead::remove_unused(graph, &order);
    blocks::simplify(graph, &order);
}

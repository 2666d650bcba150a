//! The passes over a built graph, and their order.

mod barriers;
mod blocks;
mod counted;
mod dead;
mod escape;
mod hoist;
mod phis;
mod redundancy;
mod replace;
mod unroll;

use crate::analysis::dominators::Dominators;
use crate::analysis::loops;
use crate::{Graph, Op, Trap};

/// Each round of scalar replacement uncovers the objects that only the last round's objects held.
const ESCAPE_ROUNDS: usize = 4;

/// `has_failed` tells which speculations are not to be made. `after` sees the graph after each named pass.
pub fn optimize(graph: &mut Graph, has_failed: &mut dyn FnMut(Trap) -> bool, after: &mut dyn FnMut(&str, &Graph)) {
    tidy(graph);
    after("tidy", graph);
    let mut changed = false;
    for _ in 0..ESCAPE_ROUNDS {
        if !escape::replace_objects(graph) {
            break;
        }
        changed = true;
        tidy(graph);
        after("escape", graph);
    }
    let has_loops = graph.nodes.values().any(|node| node.op == Op::Poll);
    if changed || has_loops {
        redundancy::remove(graph);
        tidy(graph);
        after("redundancy", graph);
    }
    if has_loops {
        for_each_loop(graph, has_failed, |site| {
            site.hoist_invariants();
            site.exploit_counter();
        });
        for node in graph.nodes.values_mut().filter(|node| node.op == Op::Jump) {
            node.state = None;
        }
        after("loops", graph);
        redundancy::remove(graph);
        tidy(graph);
        after("redundancy", graph);
        let mut unrolled = false;
        for_each_loop(graph, has_failed, |site| unrolled |= site.unroll());
        if unrolled {
            after("unroll", graph);
            redundancy::remove(graph);
            tidy(graph);
            after("redundancy", graph);
        }
    }
    dead::remove_stack_check(graph);
    barriers::elide(graph);
    after("barriers", graph);
}

/// Inner loops come first.
fn for_each_loop(graph: &mut Graph, has_failed: &mut dyn FnMut(Trap) -> bool, mut work: impl FnMut(&mut hoist::Site)) {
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

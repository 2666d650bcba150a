//! The passes over loops. Each is a method of [`Site`], and works on one loop.

mod checks;
mod collapse;
mod conditions;
mod copy;
mod counter;
mod emit;
mod hoist;
mod rounds;
mod unroll;
mod vector;
mod versions;

pub use unroll::Growth;

use super::{blocks, phis};
use crate::analysis::dominators::Dominators;
use crate::analysis::fold::Test;
use crate::analysis::loops::{self, Loop};
use crate::{Block, Graph, Op, Oracle, Reason, State, Trap, Ty, Value};
use cranelift_entity::SecondaryMap;

/// A loop is worth more code if it goes round this often for each entry to the method...
const HOT: f32 = 2.0;
/// ...and has this share of the runs of the method's busiest block.
const HOT_SHARE: f32 = 0.002;
/// Bounds the time spent on one method, as the graph is analysed again after each.
const MAX_RESHAPED: usize = 48;

/// One loop that is being worked on.
pub struct Site<'a> {
    graph: &'a mut Graph,
    found: &'a Loop,
    order: &'a [Block],
    dominators: &'a Dominators,
    has_failed: &'a mut dyn FnMut(Trap) -> bool,
    inside: SecondaryMap<Value, bool>,
}

/// Runs `work`, which leaves the blocks as they are, on each loop. Inner loops come first.
pub fn improve(graph: &mut Graph, oracle: &mut dyn Oracle, work: impl Fn(&mut Site)) {
    let mut work = |site: &mut Site| {
        work(site);
        false
    };
    visit(graph, oracle, &mut |_| true, &mut work);
}

/// Runs `work`, which tells whether it changed the blocks, on each innermost loop. Gives whether it ever did.
pub fn reshape(graph: &mut Graph, oracle: &mut dyn Oracle, work: impl Fn(&mut Site) -> bool) -> bool {
    let (mut seen, known) = (Vec::new(), graph.blocks.len());
    let mut is_due = |found: &Loop| {
        let due = found.innermost && (found.header.as_u32() as usize) < known && !seen.contains(&found.header);
        seen.extend(due.then_some(found.header));
        due
    };
    let mut changes = 0;
    while changes < MAX_RESHAPED && visit(graph, oracle, &mut is_due, &mut |site| work(site)) {
        changes += 1;
        let order = blocks::remove_unreachable(graph);
        phis::remove_redundant(graph, &order);
    }
    changes > 0
}

/// Stops at the first loop for which `work` gives true, and tells whether there was one.
fn visit(
    graph: &mut Graph,
    oracle: &mut dyn Oracle,
    is_due: &mut dyn FnMut(&Loop) -> bool,
    work: &mut dyn FnMut(&mut Site) -> bool,
) -> bool {
    let has_failed = &mut |trap| oracle.failures(trap) > 0;
    let order = &graph.reverse_postorder();
    let dominators = &Dominators::compute(graph, order);
    loops::find(graph, order, dominators).iter().filter(|found| is_due(found)).any(|found| {
        let mut inside = SecondaryMap::with_capacity(graph.nodes.len());
        for &block in &found.blocks {
            graph[block].phis.iter().chain(&graph[block].nodes).for_each(|&node| inside[node] = true);
        }
        work(&mut Site { graph, found, order, dominators, has_failed, inside })
    })
}

impl Site<'_> {
    fn is_invariant(&self, value: Value) -> bool {
        !self.inside[value]
    }

    fn nodes(&self) -> impl Iterator<Item = Value> {
        self.found.blocks.iter().flat_map(|&block| &self.graph[block].nodes).copied()
    }

    /// About how many instructions the loop has.
    fn size(&self) -> usize {
        self.nodes().filter(|&node| !matches!(self.graph[node].op, Op::Jump | Op::Poll)).count()
    }

    /// Whether it has a safepoint besides its poll.
    fn calls_runtime(&self) -> bool {
        self.nodes().map(|node| self.graph[node].op).any(|op| op.is_safepoint() && op != Op::Poll)
    }

    /// The expected iterations for each entry.
    fn trips(&self) -> f32 {
        self.graph[self.found.header].frequency / self.graph[self.found.preheader].frequency
    }

    fn is_hot(&self) -> bool {
        let frequency = self.graph[self.found.header].frequency;
        frequency >= HOT && self.order.iter().all(|&block| frequency >= HOT_SHARE * self.graph[block].frequency)
    }

    /// Whether every iteration that goes round runs the block.
    fn is_on_spine(&self, block: Block) -> bool {
        self.dominators.dominates(block, self.found.tail)
    }

    /// Its state is that at the head of an iteration.
    fn poll(&self) -> Option<Value> {
        self.graph[self.found.header].nodes.first().copied().filter(|&node| self.graph[node].op == Op::Poll)
    }

    /// The values with which the header's phis start.
    fn starts(&self) -> Vec<Value> {
        self.graph.phi_arguments(self.found.preheader, self.found.header).collect()
    }

    fn start_of(&self, phi: Value) -> Value {
        self.graph[phi].inputs[self.graph.predecessor_index(self.found.preheader, self.found.header)]
    }

    fn place_before_loop(&mut self, node: Value) {
        blocks::insert_before_end(self.graph, self.found.preheader, node);
        self.inside[node] = false;
    }

    fn entry_state(&self) -> Option<State> {
        self.graph[self.graph.terminator(self.found.preheader)].state
    }

    /// What a guard before the loop needs, unless such a guard has failed before.
    fn speculation(&mut self, reason: Reason) -> Option<(Trap, State)> {
        let state = self.entry_state()?;
        let trap = Trap { reason, method: self.graph[state].method, bci: self.graph[state].bci };
        (!(self.has_failed)(trap)).then_some((trap, state))
    }

    fn guard_before_loop(&mut self, test: Test, (trap, state): (Trap, State)) {
        let guard =
            self.graph.add_node(Op::Guard(test.relation, trap), Ty::Void, &[test.left, test.right], Some(state));
        self.place_before_loop(guard);
    }

    fn scale(&mut self, factor: f32) {
        self.found.blocks.iter().for_each(|&block| self.graph[block].frequency *= factor);
    }
}

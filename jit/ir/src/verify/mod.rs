//! Checks the rules that every graph obeys, between passes.

mod states;
#[cfg(test)]
mod tests;
mod types;

use crate::analysis::dominators::Dominators;
use crate::{Block, Graph, OnThrow, Op, Ty, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

/// Describes the first broken rule.
pub fn verify(graph: &Graph) -> Result<(), String> {
    let order = graph.reverse_postorder();
    let mut verifier = Verifier { graph, dominators: Dominators::compute(graph, &order), places: SecondaryMap::new() };
    for &block in &order {
        for (position, &node) in graph[block].phis.iter().chain(&graph[block].nodes).enumerate() {
            if verifier.places[node].replace((block, position)).is_some() {
                return Err(format!("{node} is in two places"));
            }
        }
    }
    for &block in &order {
        verifier.check_edges(block).map_err(|rule| format!("{block}: {rule}"))?;
        for (position, &node) in graph[block].phis.iter().chain(&graph[block].nodes).enumerate() {
            let checked = verifier.check_node(block, position, node);
            checked.map_err(|rule| format!("{node} ({:?}) in {block}: {rule}", graph[node].op))?;
        }
    }
    Ok(())
}

type Check = Result<(), &'static str>;

fn require(holds: bool, broken: &'static str) -> Check {
    if holds { Ok(()) } else { Err(broken) }
}

struct Verifier<'a> {
    graph: &'a Graph,
    dominators: Dominators,
    places: SecondaryMap<Value, Option<(Block, usize)>>,
}

impl Verifier<'_> {
    fn check_edges(&self, block: Block) -> Check {
        let (graph, data) = (self.graph, &self.graph[block]);
        let (&end, body) = data.nodes.split_last().ok_or("it is empty")?;
        require(graph[end].op.is_terminator(), "it has no terminator")?;
        require(!body.iter().any(|&node| graph[node].op.is_terminator()), "a terminator is not last")?;
        let expected = match graph[end].op {
            Op::Jump => 1,
            Op::Branch(_) | Op::Catch => 2,
            Op::Switch(table) => 1 + graph.tables[table].iter().map(|case| case.1 as usize).max().unwrap_or(0),
            _ => 0,
        };
        require(data.successors.len() == expected, "its successors do not match its terminator")?;
        let catching = body.iter().position(|&node| graph[node].on_throw == OnThrow::Catch);
        require(catching.map(|at| at + 1) == (graph[end].op == Op::Catch).then_some(body.len()), "a catch is astray")?;
        for &next in &data.successors {
            require(graph[next].predecessors.contains(&block), "a successor does not know it")?;
            require(expected == 1 || graph[next].predecessors.len() == 1, "an edge is critical")?;
        }
        if let Op::Switch(table) = graph[end].op {
            require(graph.tables[table].is_sorted_by(|a, b| a.0 < b.0), "its switch's keys are out of order")?;
        }
        require(data.frequency >= 0.0, "its frequency is negative or no number")?;
        require(block != graph.entry || data.predecessors.is_empty(), "the entry has a predecessor")?;
        let mut seen = FxHashSet::default();
        require(data.predecessors.iter().all(|from| seen.insert(from)), "it has a predecessor twice")?;
        require(data.predecessors.iter().all(|&from| graph[from].successors.contains(&block)), "a predecessor is stale")
    }

    fn check_node(&self, block: Block, position: usize, value: Value) -> Check {
        let (graph, node, data) = (self.graph, &self.graph[value], &self.graph[block]);
        require((node.op == Op::Phi) == (position < data.phis.len()), "phis and other nodes are mixed")?;
        require(!matches!(node.op, Op::Parameter(_)) || block == graph.entry, "a parameter is outside the entry")?;
        if node.op == Op::Phi {
            require(node.inputs.len() == data.predecessors.len(), "its inputs do not match the predecessors")?;
            let mut inputs = node.inputs.iter().zip(&data.predecessors);
            inputs.try_for_each(|(&input, &from)| self.check_input(input, from, usize::MAX))?;
        } else {
            node.inputs.iter().try_for_each(|&input| self.check_input(input, block, position))?;
        }
        let mut slots = node.state.into_iter().flat_map(|state| graph.frames(state)).flat_map(|frame| &frame.slots);
        require(slots.all(|slot| self.is_available(slot.1, block, position)), "a value of its state is not available")?;
        states::check(graph, node)?;
        types::check(graph, value)
    }

    fn check_input(&self, input: Value, block: Block, position: usize) -> Check {
        let node = &self.graph[input];
        require(self.is_available(input, block, position), "an input is not available")?;
        require(!matches!(node.op, Op::Virtual(_)), "it uses a virtual object")?;
        // A collection would not update the one, and nothing would save the other.
        let is_fragile = node.op == Op::AddressOf || matches!(node.ty, Ty::Vector(_));
        require(!is_fragile || !self.crosses_safepoint(input, block, position), "an input lives across a safepoint")
    }

    /// Searches backwards from a use.
    fn crosses_safepoint(&self, value: Value, block: Block, position: usize) -> bool {
        let (mut pending, mut seen) = (vec![(block, position)], FxHashSet::default());
        while let Some((block, end)) = pending.pop() {
            let data = &self.graph[block];
            let definition = self.places[value].filter(|place| place.0 == block).map(|place| place.1);
            let mut between = data.phis.iter().chain(&data.nodes).take(end).skip(definition.map_or(0, |at| at + 1));
            if between.any(|&node| self.graph[node].op.is_safepoint()) {
                return true;
            }
            if definition.is_none() {
                let earlier = data.predecessors.iter().filter(|&&from| seen.insert(from));
                pending.extend(earlier.map(|&from| (from, usize::MAX)));
            }
        }
        false
    }

    fn is_available(&self, value: Value, block: Block, position: usize) -> bool {
        match self.places[value] {
            Some((home, place)) if home == block => place < position,
            Some((home, _)) => self.dominators.dominates(home, block),
            None => {
                let node = &self.graph[value];
                node.op.is_floating() && node.inputs.iter().all(|&field| self.is_available(field, block, position))
            }
        }
    }
}

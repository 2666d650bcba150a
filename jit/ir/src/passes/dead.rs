//! Removes the nodes that have no effect and whose values nothing needs.

use crate::{Block, Graph, Op, Order, Value};
use cranelift_entity::EntitySet;

pub fn remove_unused(graph: &mut Graph, order: &[Block]) {
    let nodes = order.iter().flat_map(|&block| &graph[block].nodes).copied();
    let mut pending: Vec<Value> = nodes.filter(|&node| has_effect(graph[node].op)).collect();
    let mut live = EntitySet::with_capacity(graph.nodes.len());
    let mut live_states = EntitySet::with_capacity(graph.states.len());
    while let Some(value) = pending.pop() {
        if !live.insert(value) {
            continue;
        }
        pending.extend(&graph[value].inputs);
        let mut next = graph[value].state;
        while let Some(state) = next.filter(|&state| live_states.insert(state)) {
            pending.extend(graph[state].slots.iter().map(|slot| slot.1));
            next = graph[state].parent;
        }
    }
    for &block in order {
        graph[block].phis.retain(|&phi| live.contains(phi));
        graph[block].nodes.retain(|&node| live.contains(node));
    }
}

fn has_effect(op: Op) -> bool {
    match op {
        Op::Load(access) => access.order != Order::Plain,
        Op::Leaf { writes, .. } => writes.is_some(),
        Op::Parameter(_) | Op::AddressOf => false,
        _ => !op.is_pure(),
    }
}

/// A method that calls no other adds one frame at most, for which the stack's reserve has room.
pub fn remove_stack_check(graph: &mut Graph) {
    let calls = |block: Block| graph[block].nodes.iter().any(|&node| matches!(graph[node].op, Op::Call(_)));
    if !graph.reverse_postorder().into_iter().any(calls) {
        let nodes = &graph.nodes;
        let removable = |node: Value| nodes[node].op == Op::CheckStack && nodes[node].on_throw != crate::OnThrow::Catch;
        graph.blocks[graph.entry].nodes.retain(|&node| !removable(node));
    }
}

//! Removes the stores that nothing can see: of a zero into a new object, and those that another store overwrites first.

use crate::analysis::memory::Location;
use crate::{Block, Constant, Graph, Op, Order, Value};
use cranelift_entity::EntitySet;

/// Bounds the cost of each node.
const MAX_TRACKED: usize = 32;

/// Whether any store was removed.
pub fn remove_needless(graph: &mut Graph) -> bool {
    let mut removed = EntitySet::new();
    for block in graph.reverse_postorder() {
        find_zeros(graph, block, &mut removed);
        find_overwritten(graph, block, &mut removed);
        graph[block].nodes.retain(|&node| !removed.contains(node));
    }
    !removed.is_empty()
}

fn find_zeros(graph: &Graph, block: Block, removed: &mut EntitySet<Value>) {
    // The new objects that only `written` can have changed.
    let (mut fresh, mut written): (Vec<Value>, Vec<Location>) = Default::default();
    for &node in &graph[block].nodes {
        if matches!(graph[node].op, Op::New { .. } | Op::NewArray { .. }) && fresh.len() < MAX_TRACKED {
            fresh.push(node);
        } else if let Some(location) = Location::stored(graph, node).filter(|_| written.len() < MAX_TRACKED) {
            let value = graph[node].inputs[graph[node].inputs.len() - 1];
            if graph.as_constant(value) == Some(Constant::zero(graph[value].ty))
                && fresh.contains(&location.object)
                && !written.iter().any(|other| other.may_overlap(location, graph))
            {
                removed.insert(node);
            } else if !fresh.is_empty() {
                written.push(location);
            }
        } else if graph[node].op.writes().is_some() {
            fresh.clear();
            written.clear();
        }
    }
}

fn find_overwritten(graph: &Graph, block: Block, removed: &mut EntitySet<Value>) {
    let mut overwritten: Vec<Location> = Vec::new();
    for &node in graph[block].nodes.iter().rev() {
        match (graph[node].op, Location::stored(graph, node)) {
            _ if removed.contains(node) => {}
            (_, Some(location)) if overwritten.contains(&location) => _ = removed.insert(node),
            (_, Some(location)) => overwritten.extend((overwritten.len() < MAX_TRACKED).then_some(location)),
            (Op::Load(access), _) if access.order == Order::Plain => {
                overwritten.retain(|location| !location.access.alias.clobbers(access.alias));
            }
            (op, _) if op.is_pure() => {}
            _ => overwritten.clear(),
        }
    }
}

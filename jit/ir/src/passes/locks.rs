//! Removes locking that changes nothing: of an object that the code has locked already, and an unlock that the same
//! lock follows at once.

use crate::analysis::loops::ranks;
use crate::{Block, FrameState, Graph, Op, Order, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

/// The objects that the code has locked, oldest first and once for each time.
type Held = SmallVec<[Value; 4]>;

/// Whether any locking was removed.
pub fn elide(graph: &mut Graph) -> bool {
    if graph.nodes.values().filter(|node| node.op == Op::MonitorEnter).count() < 2 {
        return false;
    }
    let (order, mut removed) = (graph.reverse_postorder(), EntitySet::new());
    if let Some(at_entry) = held_at_entries(graph, &order) {
        order.iter().for_each(|&block| elide_nested(graph, block, at_entry[block].clone(), &mut removed));
    }
    for &block in &order {
        coarsen(graph, block, &mut removed);
        graph[block].nodes.retain(|&node| !removed.contains(node));
    }
    !removed.is_empty()
}

/// Applies a node. Tells whether it is the locking or unlocking of an object that an earlier lock holds.
fn step(graph: &Graph, node: Value, held: &mut Held) -> bool {
    let (op @ (Op::MonitorEnter | Op::MonitorExit), &[object]) = (graph[node].op, &graph[node].inputs[..]) else {
        return false;
    };
    // Code that is entered at a loop unlocks what it never locked.
    if let Some(last) = held.iter().rposition(|&other| other == object).filter(|_| op == Op::MonitorExit) {
        held.remove(last);
    }
    let is_nested = held.contains(&object);
    held.extend((op == Op::MonitorEnter).then_some(object));
    is_nested
}

/// `None` if some unlock names its object by another value than the lock did.
fn held_at_entries(graph: &Graph, order: &[Block]) -> Option<SecondaryMap<Block, Held>> {
    let (rank, mut at_entry) = (ranks(order), SecondaryMap::<Block, Held>::new());
    for &block in order {
        let mut held = at_entry[block].clone();
        graph[block].nodes.iter().for_each(|&node| _ = step(graph, node, &mut held));
        if matches!(graph[graph.terminator(block)].op, Op::Return | Op::Throw) && !held.is_empty() {
            return None;
        }
        for &next in &graph[block].successors {
            if graph[next].predecessors.iter().all(|&from| rank[from] >= rank[block]) {
                at_entry[next] = held.clone();
            } else if at_entry[next] != held {
                return None;
            }
        }
    }
    Some(at_entry)
}

fn elide_nested(graph: &mut Graph, block: Block, mut held: Held, removed: &mut EntitySet<Value>) {
    for node in graph[block].nodes.clone() {
        if step(graph, node, &mut held) {
            removed.insert(node);
        } else if let Some(state) = graph[node].state.filter(|_| graph[node].op != Op::MonitorExit) {
            let repeats = (0..held.len()).filter(|&index| held[..index].contains(&held[index]));
            let elided: Vec<_> = repeats.map(|index| (FrameState::ELIDED_LOCK, held[index])).collect();
            if !elided.is_empty() {
                let slots = [&graph[state].slots[..], &elided].concat();
                graph[node].state = Some(graph.states.push(FrameState { slots, ..graph[state] }));
            }
        }
    }
}

/// The lock is kept over nodes that can neither wait, nor deoptimise, nor synchronise.
fn coarsen(graph: &Graph, block: Block, removed: &mut EntitySet<Value>) {
    let mut unlock: Option<Value> = None;
    for &node in &graph[block].nodes {
        match graph[node].op {
            _ if removed.contains(node) => {}
            Op::MonitorExit => unlock = Some(node),
            Op::MonitorEnter => {
                let pair = unlock.take().filter(|&unlock| graph[unlock].inputs == graph[node].inputs);
                removed.extend(pair.into_iter().flat_map(|unlock| [unlock, node]));
            }
            Op::Load(access) | Op::Store { access, .. } if access.order == Order::Plain => {}
            op if op.is_pure() => {}
            _ => unlock = None,
        }
    }
}

//! Drops the write barrier from stores into the newest object.
//!
//! Until the next safepoint, a small new object is young, or else the runtime has marked its cards.

use crate::{Block, Graph, Op, Value};
use cranelift_entity::SecondaryMap;
use tubruk_abi::object::{MAX_UNMARKED_SIZE, array_size};

pub fn elide(graph: &mut Graph) {
    let mut at_end: SecondaryMap<Block, Option<Value>> = SecondaryMap::new();
    for block in graph.reverse_postorder() {
        let incoming = graph[block].predecessors.iter().map(|&from| at_end[from]);
        let mut newest = incoming.reduce(|a, b| a.filter(|_| a == b)).flatten();
        for index in 0..graph[block].nodes.len() {
            let node = graph[block].nodes[index];
            let object = graph[node].inputs.first().copied();
            if graph[node].op.is_safepoint() {
                newest = Some(node).filter(|&node| is_small_allocation(graph, node));
            } else if let Op::Store { barrier, .. } = &mut graph[node].op {
                *barrier &= object != newest;
            }
        }
        at_end[block] = newest;
    }
}

fn is_small_allocation(graph: &Graph, node: Value) -> bool {
    match graph[node].op {
        Op::New { size } => size as usize <= MAX_UNMARKED_SIZE,
        Op::NewArray { shift } => {
            let length = graph.as_integer(graph[node].inputs[1]).and_then(|length| usize::try_from(length).ok());
            length.is_some_and(|length| array_size(shift, length) <= MAX_UNMARKED_SIZE)
        }
        _ => false,
    }
}

//! Drops the write barrier from stores into the newest objects.
//!
//! Until the next safepoint, a small new object is young, or else the runtime has marked its cards.

use crate::{Block, Graph, Op, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

pub fn elide(graph: &mut Graph) {
    let mut at_end: SecondaryMap<Block, SmallVec<[Value; 4]>> = SecondaryMap::new();
    for block in graph.reverse_postorder() {
        let mut incoming = graph[block].predecessors.iter().map(|&from| &at_end[from]);
        let mut newest =
            incoming.next().filter(|&first| incoming.all(|other| other == first)).cloned().unwrap_or_default();
        for index in 0..graph[block].nodes.len() {
            let node = graph[block].nodes[index];
            if graph[node].op.is_safepoint() {
                newest.clear();
            }
            newest.extend(graph.small_size(node).map(|_| node));
            let is_into_newest = graph[node].inputs.first().is_some_and(|object| newest.contains(object));
            if let Op::Store { barrier, .. } = &mut graph[node].op {
                *barrier &= !is_into_newest;
            }
        }
        at_end[block] = newest;
    }
}

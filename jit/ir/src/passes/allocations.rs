//! Merges neighbouring allocations of known sizes, so that they share one test of the buffer's limit and one slow path.

use crate::{Block, Graph, OnThrow, Op};

/// Each object of a group takes a register until it has been filled.
const MAX_GROUP: usize = 6;

/// Whether any were merged.
pub fn merge(graph: &mut Graph) -> bool {
    graph.reverse_postorder().into_iter().filter(|&block| merge_in(graph, block)).count() > 0
}

fn merge_in(graph: &mut Graph, block: Block) -> bool {
    // The places of the group, which is all allocated by its first.
    let (mut group, mut changed) = (0..0, false);
    for index in 0..graph[block].nodes.len() {
        let node = graph[block].nodes[index];
        let (op, on_throw) = (graph[node].op, graph[node].on_throw);
        let size = graph
            .small_size(node)
            .filter(|_| on_throw != OnThrow::Catch && graph[graph[node].inputs[0]].op.is_floating());
        let members = &graph[block].nodes[group.clone()];
        match size {
            Some(size) if (1..MAX_GROUP).contains(&members.len()) => {
                (graph[node].op, graph[node].state) = (Op::Companion { size: size as u32 }, None);
                let first = graph[block].nodes[group.start];
                if std::mem::replace(&mut graph[node].on_throw, OnThrow::Propagate) == OnThrow::Deoptimize {
                    graph[first].on_throw = OnThrow::Deoptimize;
                }
                graph[block].nodes[group.end..=index].rotate_right(1);
                (group.end, changed) = (group.end + 1, true);
            }
            Some(_) => group = index..index + 1,
            None if matches!(op, Op::Store { .. })
                && graph[node].inputs.first().is_some_and(|it| members.contains(it)) => {}
            // Memory must not run out before an effect that comes first.
            None if op.is_safepoint() || op.cannot_be_repeated() => group = 0..0,
            None => {}
        }
    }
    changed
}

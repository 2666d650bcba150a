//! Decides a guard on a phi of constants in the paths that lead to it. Those that would fail it deoptimise at once, so
//! what the others have tested holds after the merge.

use crate::analysis::range::{Outcomes, Range};
use crate::{Block, FrameState, Graph, Op, State, Ty, Value};

/// Whether any path was cut.
pub fn split(graph: &mut Graph) -> bool {
    let mut changed = false;
    for block in graph.reverse_postorder() {
        let guard = graph[graph[block].nodes[0]].clone();
        let (Op::Guard(relation, trap), Some(state)) = (guard.op, guard.state) else { continue };
        let Some(right) = graph.as_integer(guard.inputs[1]).filter(|_| graph[block].phis.contains(&guard.inputs[0]))
        else {
            continue;
        };
        for from in graph[block].predecessors.clone() {
            let input = graph[guard.inputs[0]].inputs[graph.predecessor_index(from, block)];
            let outcomes = graph
                .as_integer(input)
                .map(|left| Outcomes::of_ranges(Range::new(left, left), Range::new(right, right)));
            if outcomes.and_then(|it| it.decide(relation, graph[input].ty)) == Some(false)
                && graph[block].predecessors.len() > 1
            {
                let state = state_on_edge(graph, state, from, block);
                graph.remove_predecessor(from, block);
                graph[from].successors.clear();
                graph[from].nodes.pop();
                graph.append(from, Op::Deoptimize(trap), Ty::Void, &[], Some(state));
                changed = true;
            }
        }
    }
    changed
}

/// A state at the start of `to`, with its phis replaced by what `from` gives them.
fn state_on_edge(graph: &mut Graph, state: State, from: Block, to: Block) -> State {
    let FrameState { parent, mut slots, .. } = graph[state].clone();
    let parent = parent.map(|parent| state_on_edge(graph, parent, from, to));
    slots.iter_mut().for_each(|slot| slot.1 = value_on_edge(graph, slot.1, from, to));
    if (parent, &slots) == (graph[state].parent, &graph[state].slots) {
        return state;
    }
    graph.states.push(FrameState { parent, slots, ..graph[state] })
}

fn value_on_edge(graph: &mut Graph, value: Value, from: Block, to: Block) -> Value {
    match graph[value].op {
        Op::Phi if graph[to].phis.contains(&value) => graph[value].inputs[graph.predecessor_index(from, to)],
        op @ Op::Virtual(_) => {
            let fields = graph[value].inputs.clone().into_iter().map(|field| value_on_edge(graph, field, from, to));
            let fields: Vec<Value> = fields.collect();
            if fields[..] == graph[value].inputs[..] { value } else { graph.add_node(op, Ty::Ref, &fields, None) }
        }
        _ => value,
    }
}

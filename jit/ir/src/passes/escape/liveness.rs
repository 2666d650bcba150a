//! Where the references that may be virtual objects are live. An object that is dead at a merge need not be merged,
//! which is what lets it escape on one path alone.

use crate::{Block, Graph, Op, Ty, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Default)]
struct Life {
    /// The blocks, other than its own, that use the value and have not been followed back yet.
    uses: SmallVec<[Block; 4]>,
    at_entry: EntitySet<Block>,
}

pub struct Liveness {
    homes: SecondaryMap<Value, Option<Block>>,
    lives: FxHashMap<Value, Life>,
}

impl Liveness {
    pub fn new(graph: &Graph, order: &[Block]) -> Liveness {
        let mut liveness =
            Liveness { homes: SecondaryMap::with_capacity(graph.nodes.len()), lives: FxHashMap::default() };
        for &block in order {
            for &node in graph[block].phis.iter().chain(&graph[block].nodes) {
                if graph[node].ty == Ty::Ref && !matches!(graph[node].op, Op::Parameter(_) | Op::Call(_)) {
                    liveness.homes[node] = Some(block);
                }
            }
        }
        let mut seen_in = SecondaryMap::with_capacity(graph.states.len());
        for &block in order {
            for &phi in &graph[block].phis {
                let inputs = graph[phi].inputs.iter().zip(&graph[block].predecessors);
                inputs.for_each(|(&input, &from)| liveness.note_use(graph, input, from));
            }
            for &node in &graph[block].nodes {
                graph[node].inputs.iter().for_each(|&input| liveness.note_use(graph, input, block));
                let mut next = graph[node].state;
                while let Some(state) = next.filter(|&state| Option::replace(&mut seen_in[state], block) != Some(block))
                {
                    graph[state].slots.iter().for_each(|slot| liveness.note_use(graph, slot.1, block));
                    next = graph[state].parent;
                }
            }
        }
        liveness
    }

    fn note_use(&mut self, graph: &Graph, value: Value, block: Block) {
        if self.homes[value].is_some_and(|home| home != block) {
            let uses = &mut self.lives.entry(value).or_default().uses;
            if uses.last() != Some(&block) {
                uses.push(block);
            }
        } else if let Op::Virtual(_) = graph[value].op {
            graph[value].inputs.iter().for_each(|&field| self.note_use(graph, field, block));
        }
    }

    /// Few values are ever asked about, so each is worked out on demand.
    pub fn is_live(&mut self, graph: &Graph, value: Value, entry_of: Block) -> bool {
        let Some(life) = self.lives.get_mut(&value) else { return false };
        while let Some(block) = life.uses.pop() {
            if self.homes[value] != Some(block) && life.at_entry.insert(block) {
                life.uses.extend_from_slice(&graph[block].predecessors);
            }
        }
        life.at_entry.contains(entry_of)
    }
}

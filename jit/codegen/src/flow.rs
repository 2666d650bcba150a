//! The order in which blocks are lowered, their loops, and which of them are cold.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use tubruk_ir::{Block, Graph, Op};

/// A block that runs less often than this, for each round of its loop or entry to the method, is cold.
const COLD: f32 = 0.02;
/// A loop that makes this many calls in a round gains nothing from keeping values in registers between rounds.
const CALLING: f32 = 0.4;
/// In a loop of at most this many nodes, each further instruction shows.
const SHORT: usize = 80;

#[derive(Clone, Default)]
pub struct Loop {
    /// The header first. Empty for a block that heads no loop.
    pub blocks: Vec<Block>,
    /// It seldom calls, so its values stay in registers.
    pub tight: bool,
    nodes: usize,
}

pub struct Flow {
    /// A reverse postorder, with each exit of the method just after its only predecessor so that few values overlap it.
    pub order: Vec<Block>,
    pub position: SecondaryMap<Block, u32>,
    /// By header.
    pub loops: SecondaryMap<Block, Loop>,
    innermost: SecondaryMap<Block, PackedOption<Block>>,
}

/// Whether the node always makes a call that may overwrite every register.
pub fn is_call(op: &Op) -> bool {
    matches!(op, Op::Call(_) | Op::Helper(_) | Op::NewMultiArray | Op::Raise(_))
}

impl Flow {
    pub fn new(graph: &Graph) -> Flow {
        let is_exit = |block: Block| graph[block].successors.is_empty() && graph[block].predecessors.len() == 1;
        let mut order = Vec::with_capacity(graph.blocks.len());
        for block in graph.reverse_postorder().into_iter().filter(|&block| !is_exit(block)) {
            order.push(block);
            order.extend(graph[block].successors.iter().filter(|&&next| is_exit(next)));
        }
        let mut position = SecondaryMap::with_default(u32::MAX);
        for (index, &block) in order.iter().enumerate() {
            position[block] = index as u32;
        }
        let mut flow = Flow { order, position, loops: SecondaryMap::new(), innermost: SecondaryMap::new() };
        for index in 0..flow.order.len() {
            flow.find_loop(graph, flow.order[index]);
        }
        flow
    }

    /// Walks back from the edges that retreat to `header`. Outer loops come first, so the innermost is noted last.
    fn find_loop(&mut self, graph: &Graph, header: Block) {
        let inside = self.position[header]..u32::MAX;
        let mut pending: Vec<Block> =
            graph[header].predecessors.iter().copied().filter(|&from| inside.contains(&self.position[from])).collect();
        if pending.is_empty() {
            return;
        }
        let mut blocks = vec![header];
        self.innermost[header] = header.into();
        while let Some(block) = pending.pop() {
            if inside.contains(&self.position[block]) && self.innermost[block] != header.into() {
                self.innermost[block] = header.into();
                blocks.push(block);
                pending.extend(&graph[block].predecessors);
            }
        }
        let calls_in = |block: Block| graph[block].nodes.iter().filter(|&&node| is_call(&graph[node].op)).count();
        let calls: f32 = blocks.iter().map(|&block| graph[block].frequency * calls_in(block) as f32).sum();
        let nodes = blocks.iter().map(|&block| graph[block].nodes.len()).sum();
        self.loops[header] = Loop { blocks, nodes, tight: calls <= CALLING * graph[header].frequency };
    }

    pub fn in_tight_loop(&self, block: Block) -> bool {
        self.innermost[block].expand().is_some_and(|header| self.loops[header].tight)
    }

    pub fn in_short_loop(&self, block: Block) -> bool {
        self.innermost[block].expand().is_some_and(|header| self.loops[header].nodes <= SHORT)
    }

    pub fn is_cold(&self, graph: &Graph, block: Block) -> bool {
        let scale = self.innermost[block].expand().map_or(1.0, |header| graph[header].frequency);
        let fails = matches!(graph[graph.terminator(block)].op, Op::Deoptimize(_) | Op::Unreachable);
        block != graph.entry && (fails || graph[block].frequency < COLD * scale)
    }
}

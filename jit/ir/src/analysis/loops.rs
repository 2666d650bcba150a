//! The natural loops of a graph. A cycle with several entries is not one.

use super::dominators::Dominators;
use crate::{Block, Graph};
use cranelift_entity::{EntitySet, SecondaryMap};

pub struct Loop {
    pub header: Block,
    /// The one block outside that jumps to the header.
    pub preheader: Block,
    /// The last block that every iteration runs before it goes round.
    pub tail: Block,
    /// In reverse postorder, the header first.
    pub blocks: Vec<Block>,
    pub members: EntitySet<Block>,
    /// No other cycle lies within.
    pub innermost: bool,
}

/// Inner loops come before the loops around them.
pub fn find(graph: &Graph, order: &[Block], dominators: &Dominators) -> Vec<Loop> {
    let rank = ranks(order);
    let retreats = |to: Block| graph[to].predecessors.iter().any(|&from| rank[from] >= rank[to]);
    let mut loops = Vec::new();
    for &header in order.iter().rev().filter(|&&block| retreats(block)) {
        let (mut pending, entries): (Vec<Block>, Vec<Block>) =
            graph[header].predecessors.iter().partition(|&&from| dominators.dominates(header, from));
        let tail = pending.iter().copied().reduce(|a, b| dominators.common(a, b));
        let (Some(tail), &[preheader]) = (tail, &entries[..]) else { continue };
        let mut members = EntitySet::new();
        members.insert(header);
        let mut blocks = vec![header];
        while let Some(block) = pending.pop() {
            if members.insert(block) {
                blocks.push(block);
                pending.extend(&graph[block].predecessors);
            }
        }
        blocks.sort_unstable_by_key(|&block| rank[block]);
        let innermost = !blocks[1..].iter().any(|&block| retreats(block));
        loops.push(Loop { header, preheader, tail, blocks, members, innermost });
    }
    loops
}

/// Each block's place in `order`.
pub fn ranks(order: &[Block]) -> SecondaryMap<Block, u32> {
    let mut rank = SecondaryMap::with_capacity(order.len());
    for (index, &block) in (0..).zip(order) {
        rank[block] = index;
    }
    rank
}

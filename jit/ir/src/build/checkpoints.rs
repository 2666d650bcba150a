//! Checkpoints: the states from which an allocation that escape analysis has moved can deoptimise.
//!
//! Once the graph has an allocation, the first instruction after each effect or merge gets one.

use super::Builder;
use crate::{Block, Op, Resume, Ty};

#[derive(Default)]
pub struct Checkpoints {
    pub wanted: bool,
    /// A block, and how many of its nodes have been seen to.
    settled: Option<(Block, usize)>,
}

impl Builder<'_, '_> {
    pub(super) fn checkpoint(&mut self) {
        if !self.checkpoints.wanted {
            return;
        }
        let (graph, block) = (&self.graph, self.block());
        let seen = self.checkpoints.settled.filter(|settled| settled.0 == block).map(|settled| settled.1);
        let is_unsettled = |block: Block, first: usize| {
            let mut ops = graph[block].nodes.iter().skip(first).rev().map(|&node| graph[node].op);
            ops.find_map(|op| {
                let settles = op.is_allocation() || matches!(op, Op::Checkpoint | Op::Poll | Op::Box(_));
                (settles || op.cannot_be_repeated()).then_some(!settles)
            })
        };
        let needed = is_unsettled(block, seen.unwrap_or(0)).unwrap_or_else(|| {
            seen.is_none() && !matches!(graph[block].predecessors[..], [from] if is_unsettled(from, 0) != Some(true))
        });
        if needed {
            let state = self.state(Resume::Reexecute);
            self.graph.append(block, Op::Checkpoint, Ty::Void, &[], Some(state));
        }
        self.checkpoints.settled = Some((block, self.graph[block].nodes.len()));
    }
}

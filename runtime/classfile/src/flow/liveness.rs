//! Which locals may still be read. A long or double is live in both of its slots.

use crate::{BitSet, Blocks, Body, Instruction};

/// The instructions between two milestones.
const STRIDE: usize = 32;

#[derive(Clone, Debug)]
pub struct Liveness {
    at_start: Vec<BitSet>,
    /// What is live at some positions within long blocks, in ascending order. No query looks beyond the next.
    milestones: Vec<(u32, BitSet)>,
}

impl Liveness {
    pub fn new(body: &Body, blocks: &Blocks) -> Self {
        let summaries: Vec<_> = blocks.iter().map(|block| Summary::new(body, block.start, block.end)).collect();
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (index, block) in blocks.iter().enumerate() {
            for &successor in block.successors.iter().chain(&block.handlers) {
                predecessors[successor as usize].push(index);
            }
        }
        let mut liveness =
            Self { at_start: vec![BitSet::new(body.max_locals().into()); blocks.len()], milestones: Vec::new() };
        let mut pending: Vec<usize> = (0..blocks.len()).collect();
        let mut is_pending = vec![true; blocks.len()];
        while let Some(index) = pending.pop() {
            is_pending[index] = false;
            let live = liveness.before(blocks, index, &summaries[index], liveness.at_end(body, blocks, index));
            if liveness.at_start[index].union_with(&live) {
                pending.extend(
                    predecessors[index].iter().filter(|&&other| !std::mem::replace(&mut is_pending[other], true)),
                );
            }
        }
        for (index, block) in blocks.iter().enumerate().filter(|(_, block)| block.end - block.start > STRIDE as u32) {
            let positions: Vec<u32> = body.range(block.start, block.end).map(|it| it.0).step_by(STRIDE).collect();
            let (first, mut end, mut live) =
                (liveness.milestones.len(), block.end, liveness.at_end(body, blocks, index));
            for &position in positions[1..].iter().rev() {
                live = liveness.before(blocks, index, &Summary::new(body, position, end), live);
                liveness.milestones.push((position, live.clone()));
                end = position;
            }
            liveness.milestones[first..].reverse();
        }
        liveness
    }

    /// The locals that are live at the start of a block.
    pub fn at_block(&self, index: usize) -> &BitSet {
        &self.at_start[index]
    }

    /// The locals that are live before the instruction at `position`, those that its handlers read included.
    pub fn at(&self, body: &Body, blocks: &Blocks, position: u32) -> BitSet {
        let index = blocks.index_of(position);
        let next = self.milestones.get(self.milestones.partition_point(|milestone| milestone.0 < position));
        let (end, live) = match next.filter(|milestone| milestone.0 < blocks[index].end) {
            Some(milestone) => milestone.clone(),
            None => (blocks[index].end, self.at_end(body, blocks, index)),
        };
        self.before(blocks, index, &Summary::new(body, position, end), live)
    }

    fn at_end(&self, body: &Body, blocks: &Blocks, index: usize) -> BitSet {
        let mut live = BitSet::new(body.max_locals().into());
        for &successor in &blocks[index].successors {
            live.union_with(&self.at_start[successor as usize]);
        }
        live
    }

    /// What is live before `rest`, a part of the block after which `live` is.
    fn before(&self, blocks: &Blocks, index: usize, rest: &Summary, mut live: BitSet) -> BitSet {
        live.subtract(&rest.written);
        live.union_with(&rest.read_first);
        for &handler in &blocks[index].handlers {
            live.union_with(&self.at_start[handler as usize]);
        }
        live
    }
}

/// What straight-line code does to the locals.
struct Summary {
    read_first: BitSet,
    written: BitSet,
}

impl Summary {
    fn new(body: &Body, start: u32, end: u32) -> Self {
        let mut read_first = BitSet::new(body.max_locals().into());
        let mut written = read_first.clone();
        for (_, instruction) in body.range(start, end) {
            let (index, slots, writes) = match instruction {
                Instruction::Load { kind, index } => (index, kind.slots(), false),
                Instruction::Increment { index, .. } => (index, 1, false),
                Instruction::Store { kind, index } => (index, kind.slots(), true),
                _ => continue,
            };
            for slot in (usize::from(index)..).take(slots.into()) {
                if writes {
                    written.set(slot, true);
                } else if !written.contains(slot) {
                    read_first.set(slot, true);
                }
            }
        }
        Self { read_first, written }
    }
}

//! The shape of one method's bytecode: the order in which to parse its blocks, its loops and its live locals.

use crate::oracle::MethodInfo;
use tubruk_classfile::{BitSet, Blocks, Body, Handler, Instruction, Kind, Liveness};

pub struct BytecodeLoop {
    pub members: BitSet,
    /// The locals that the loop stores to.
    pub assigned: BitSet,
}

pub struct Flow<'a> {
    pub body: Body<'a>,
    pub blocks: Blocks,
    pub liveness: Liveness,
    pub handlers: Vec<Handler>,
    /// The blocks that the entry reaches, in reverse postorder.
    pub order: Vec<usize>,
    /// Where parsing begins: the first block of `order`, or the header of a loop within the one that it heads.
    pub entry: usize,
    /// The inner loop that is entered is soon left.
    pub first_run_is_brief: bool,
    /// For each block, the loop that it heads.
    pub loops: Vec<Option<BytecodeLoop>>,
    /// Some loop can be entered other than through its header.
    pub irreducible: bool,
}

impl<'a> Flow<'a> {
    pub fn new(info: &MethodInfo<'a>, loop_entry: Option<u32>) -> Option<Flow<'a>> {
        let body = Body::new(info.declaration.class(), info.declaration.index()).filter(|_| info.compilable)?;
        let blocks = Blocks::new(&body);
        let (liveness, handlers) = (Liveness::new(&body, &blocks), body.handlers().collect());
        let loops = blocks.iter().map(|_| None).collect();
        let (order, entry) = (Vec::new(), blocks.index_of(loop_entry.unwrap_or(0)));
        let mut flow = Flow {
            body,
            blocks,
            liveness,
            handlers,
            order,
            entry,
            first_run_is_brief: false,
            loops,
            irreducible: false,
        };
        flow.blocks
            .get(entry)
            .filter(|block| block.start == loop_entry.unwrap_or(0) && block.stack_depth == Some(0))?;
        let back_edges = flow.sort(entry);
        if !back_edges.is_empty() {
            flow.find_loops(&back_edges);
        }
        Some(flow)
    }

    fn edges(&self, block: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.blocks[block].successors.iter().chain(&self.blocks[block].handlers).map(|&next| next as usize)
    }

    /// Fills `order`, and gives the edges that go against it.
    fn sort(&mut self, entry: usize) -> Vec<(usize, usize)> {
        let (mut seen, mut finished) = (BitSet::new(self.blocks.len()), BitSet::new(self.blocks.len()));
        let mut back_edges = Vec::new();
        let mut stack = vec![(entry, false)];
        while let Some((block, expanded)) = stack.pop() {
            if expanded {
                finished.set(block, true);
                self.order.push(block);
            } else if !seen.contains(block) {
                seen.set(block, true);
                stack.push((block, true));
                for next in self.edges(block) {
                    if !seen.contains(next) {
                        stack.push((next, false));
                    } else if !finished.contains(next) {
                        back_edges.push((block, next));
                    }
                }
            }
        }
        self.order.reverse();
        back_edges
    }

    fn find_loops(&mut self, back_edges: &[(usize, usize)]) {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for &block in &self.order {
            self.edges(block).for_each(|next| predecessors[next].push(block));
        }
        for &(latch, header) in back_edges {
            let found = self.loops[header].get_or_insert_with(|| BytecodeLoop {
                members: BitSet::new(self.blocks.len()),
                assigned: BitSet::new(self.body.max_locals().into()),
            });
            let mut pending = vec![latch, header];
            while let Some(block) = pending.pop() {
                if found.members.contains(block) {
                    continue;
                }
                found.members.set(block, true);
                for (_, instruction) in self.body.range(self.blocks[block].start, self.blocks[block].end) {
                    if let Instruction::Store { index, .. } | Instruction::Increment { index, .. } = instruction {
                        found.assigned.set(index.into(), true);
                    }
                }
                if block != header {
                    self.irreducible |= block == self.order[0];
                    pending.extend(&predecessors[block]);
                }
            }
        }
    }

    /// The kind of a live local at the start of a block, which the first instruction to read it tells.
    pub fn local_kind(&self, block: usize, local: u16) -> Option<Kind> {
        let mut seen = BitSet::new(self.blocks.len());
        let mut pending = vec![block];
        while let Some(block) = pending.pop() {
            if seen.contains(block) || !self.liveness.at_block(block).contains(local.into()) {
                continue;
            }
            seen.set(block, true);
            let mut instructions = self.body.range(self.blocks[block].start, self.blocks[block].end);
            let first_use = instructions.find_map(|(_, instruction)| match instruction {
                Instruction::Load { kind, index } if index == local => Some(Some(kind)),
                Instruction::Increment { index, .. } if index == local => Some(Some(Kind::Int)),
                Instruction::Store { kind, index } if (index..index + kind.slots()).contains(&local) => Some(None),
                _ => None,
            });
            match first_use {
                Some(Some(kind)) => return Some(kind),
                Some(None) => pending.extend(self.blocks[block].handlers.iter().map(|&handler| handler as usize)),
                None => pending.extend(self.edges(block)),
            }
        }
        None
    }

    pub fn assigns(&self, local: u16) -> bool {
        self.body.instructions().any(|step| matches!(step.1, Instruction::Store { index, .. } if index == local))
    }
}

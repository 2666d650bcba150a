//! Basic blocks, their edges and the stack depth at the start of each.

use smallvec::SmallVec;

use crate::{BitSet, Body, Handler};

/// The instructions at `start..end`. The same handlers cover all of them.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub start: u32,
    pub end: u32,
    /// The slots on the stack at `start`; `None` if the block is unreachable.
    pub stack_depth: Option<u16>,
    pub is_handler: bool,
    /// Whether a jump from this block or a later one leads here.
    pub is_backward_target: bool,
    /// Block numbers, without repeats, in increasing order.
    pub successors: SmallVec<[u32; 2]>,
    /// The block numbers of the covering handlers, in the order of matching.
    pub handlers: SmallVec<[u32; 2]>,
}

/// A body's blocks, numbered by position. It dereferences to a slice.
#[derive(Clone, Debug)]
pub struct Blocks(Vec<Block>);

impl std::ops::Deref for Blocks {
    type Target = [Block];

    fn deref(&self) -> &[Block] {
        &self.0
    }
}

impl Blocks {
    pub fn new(body: &Body) -> Self {
        let mut starts = BitSet::new(body.end() as usize);
        let mut mark = |position: u32| starts.set(position as usize, position < body.end());
        mark(0);
        for Handler { start, end, target, .. } in body.handlers() {
            [start, end, target].into_iter().for_each(&mut mark);
        }
        for (position, instruction) in body.instructions() {
            if !instruction.falls_through() || instruction.targets().next().is_some() {
                instruction.targets().for_each(&mut mark);
                mark(body.at(position).1);
            }
        }
        let ends = starts.iter().skip(1).chain([body.end() as usize]);
        let blocks = starts.iter().zip(ends).map(|(start, end)| Block {
            start: start as u32,
            end: end as u32,
            ..Block::default()
        });
        let mut blocks = Self(blocks.collect());
        if !blocks.is_empty() {
            blocks.connect_handlers(body);
            blocks.connect_jumps(body);
        }
        blocks
    }

    /// The number of the block that holds `position`.
    pub fn index_of(&self, position: u32) -> usize {
        self.partition_point(|block| block.start <= position).saturating_sub(1)
    }

    /// The slots on the stack before the instruction at `position`; `None` if it is unreachable.
    pub fn stack_depth_at(&self, body: &Body, position: u32) -> Option<u16> {
        let block = self.get(self.index_of(position))?;
        Some(depth_after(body, block.stack_depth?, block.start, position))
    }

    fn connect_handlers(&mut self, body: &Body) {
        for handler in body.handlers() {
            let (first, target) = (self.index_of(handler.start), self.index_of(handler.target));
            self.0[target].is_handler = true;
            for block in self.0[first..].iter_mut().take_while(|block| block.start < handler.end) {
                block.handlers.push(target as u32);
            }
        }
    }

    /// Follows the edges from the entry, so an unreachable block gets neither successors nor a depth.
    fn connect_jumps(&mut self, body: &Body) {
        let mut pending = vec![(0, 0)];
        while let Some((index, depth)) = pending.pop() {
            let Block { start, end, stack_depth: None, .. } = self[index] else { continue };
            let Some((_, last)) = body.range(start, end).last() else { continue };
            let next = (last.falls_through() && end < body.end()).then_some(end);
            let mut successors: SmallVec<_> =
                last.targets().chain(next).map(|target| self.index_of(target) as u32).collect();
            successors.sort_unstable();
            successors.dedup();
            let depth_at_end = depth_after(body, depth, start, end);
            for successor in successors.iter().map(|&successor| successor as usize) {
                self.0[successor].is_backward_target |= successor <= index;
                pending.push((successor, depth_at_end));
            }
            let block = &mut self.0[index];
            pending.extend(block.handlers.iter().map(|&handler| (handler as usize, 1)));
            (block.stack_depth, block.successors) = (Some(depth), successors);
        }
    }
}

fn depth_after(body: &Body, depth: u16, start: u32, end: u32) -> u16 {
    body.range(start, end).fold(depth, |depth, (_, instruction)| {
        let effect = instruction.stack_effect(body.class());
        depth.saturating_sub(effect.pops).saturating_add(effect.pushes)
    })
}

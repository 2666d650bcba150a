//! Entering a method at an inner loop.
//!
//! Seen from such an entry, the loop around it would be a part of the inner one, which would then have no counter and few
//! invariants. So the rest of the present run of the inner loop is parsed apart, and leads to the outer loop's header.

use super::flow::Flow;
use super::{Builder, Ended};
use crate::oracle::MethodInfo;
use crate::{MethodId, Oracle};
use tubruk_classfile::Instruction;

/// In bytes of bytecode.
const MAX_COPIED: u32 = 500;
/// The share of the runs that is given to the first run of an inner loop that is run again and again.
const NEGLIGIBLE: f32 = 0.0001;

/// A flow that starts at the loop around `entry`, if that is worth a copy of the inner loop.
pub fn around<'a>(
    oracle: &mut dyn Oracle<'a>,
    method: MethodId,
    info: &MethodInfo<'a>,
    entry: u32,
) -> Option<Flow<'a>> {
    let whole = Flow::new(info, None).filter(|flow| !flow.irreducible)?;
    let header = whole.blocks.index_of(entry);
    let inner = whole.loops.get(header)?.as_ref()?;
    let blocks = || inner.members.iter().map(|block| &whole.blocks[block]);
    let is_innermost = inner.members.iter().all(|block| block == header || whole.loops[block].is_none());
    let (mut calls, mut exits) = (false, 0);
    for (bci, instruction) in blocks().flat_map(|block| whole.body.range(block.start, block.end)) {
        match instruction {
            Instruction::Invoke { .. } => calls = true,
            Instruction::If { target, .. } | Instruction::IfCompare { target, .. }
                if !inner.members.contains(whole.blocks.index_of(target)) =>
            {
                exits = exits.max(oracle.branch_counts(method, bci).map_or(0, |counts| counts[0]));
            }
            _ => {}
        }
    }
    // Calls are inlined in only one of the copies, which must be the one that takes the time.
    if !is_innermost || blocks().map(|block| block.end - block.start).sum::<u32>() > MAX_COPIED || calls && exits < 2 {
        return None;
    }
    let encloses =
        |&&block: &&usize| block != header && whole.loops[block].as_ref().is_some_and(|it| it.members.contains(header));
    let outer = *whole.order.iter().rfind(encloses)?;
    let flow = Flow::new(info, Some(whole.blocks[outer].start))?;
    let is_sound =
        !flow.irreducible && flow.blocks[header].start == entry && flow.blocks[header].stack_depth == Some(0);
    is_sound.then_some(Flow { entry: header, first_run_is_brief: exits >= 2, ..flow })
}

impl Builder<'_, '_> {
    /// Parses from the entry as far as the header of the loop around it.
    pub(super) fn parse_first_run(&mut self) {
        let flow = self.frame.flow.clone();
        let Some(outer) = flow.loops[flow.order[0]].as_ref().filter(|_| flow.entry != flow.order[0]) else { return };
        if flow.first_run_is_brief {
            self.graph[self.frame.origin].frequency = NEGLIGIBLE;
        }
        for &block in flow.order[1..].iter().filter(|&&block| outer.members.contains(block)) {
            if self.failure.is_none() && !self.frame.arrivals[block].is_empty() {
                let Err(Ended) = self.parse_block(block);
            }
        }
        self.close_loops();
        self.graph[self.frame.origin].frequency = 1.0;
        let arrivals = &self.frame.arrivals[flow.order[0]];
        arrivals.iter().for_each(|edge| self.graph[edge.block].frequency = 1.0 / arrivals.len() as f32);
    }
}

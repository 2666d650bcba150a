//! Which locals and stack slots hold references, worked out from the instructions alone.
//!
//! A slot is a reference only if it is one on every path. Verified code never reads a slot on which paths disagree.

use std::collections::BTreeSet;

use crate::{BitSet, Blocks, Body, Instruction, Kind, MethodDescriptor};

/// The slots that hold references, or null, before one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct References {
    pub locals: BitSet,
    /// Counted from the bottom.
    pub stack: BitSet,
    pub stack_depth: u16,
}

#[derive(Clone, Debug)]
pub struct ReferenceMap {
    /// Each block's first position, and the state there if it is reachable.
    starts: Box<[(u32, Option<References>)]>,
}

impl ReferenceMap {
    pub fn new(body: &Body) -> Self {
        let blocks = Blocks::new(body);
        let mut map = Self { starts: blocks.iter().map(|block| (block.start, None)).collect() };
        let mut pending = BTreeSet::new();
        if !blocks.is_empty() {
            map.merge(0, &References::at_entry(body), &mut pending);
        }
        while let Some(index) = pending.pop_first() {
            let block = &blocks[index as usize];
            let Some(mut state) = map.starts[index as usize].1.clone() else { continue };
            let mut thrown = References { locals: state.locals.clone(), ..References::empty(body) };
            thrown.push(true);
            for (_, instruction) in body.range(block.start, block.end) {
                if !block.handlers.is_empty() {
                    thrown.locals.intersect_with(&state.locals);
                }
                state.step(body, instruction);
            }
            block.successors.iter().for_each(|&successor| map.merge(successor, &state, &mut pending));
            block.handlers.iter().for_each(|&handler| map.merge(handler, &thrown, &mut pending));
        }
        map
    }

    /// The state before the instruction at `position`; `None` if it is unreachable.
    pub fn at(&self, body: &Body, position: u32) -> Option<References> {
        let (start, state) =
            &self.starts[self.starts.partition_point(|&(start, _)| start <= position).checked_sub(1)?];
        let mut state = state.clone()?;
        body.range(*start, position).for_each(|(_, instruction)| state.step(body, instruction));
        Some(state)
    }

    fn merge(&mut self, block: u32, incoming: &References, pending: &mut BTreeSet<u32>) {
        let changed = match &mut self.starts[block as usize].1 {
            Some(state) => state.locals.intersect_with(&incoming.locals) | state.stack.intersect_with(&incoming.stack),
            unvisited => unvisited.replace(incoming.clone()).is_none(),
        };
        if changed {
            pending.insert(block);
        }
    }
}

impl References {
    fn empty(body: &Body) -> Self {
        Self {
            locals: BitSet::new(body.max_locals().into()),
            stack: BitSet::new(body.max_stack().into()),
            stack_depth: 0,
        }
    }

    fn at_entry(body: &Body) -> Self {
        let mut state = Self::empty(body);
        let receiver = (!body.method().is_static()).then_some(Kind::Reference);
        let parameters = MethodDescriptor::new(body.method().descriptor()).parameters().map(|parameter| parameter.kind);
        let mut slot = 0;
        for kind in receiver.into_iter().chain(parameters) {
            state.locals.set(slot, kind == Kind::Reference);
            slot += usize::from(kind.slots());
        }
        state
    }

    fn push(&mut self, is_reference: bool) {
        self.stack.set(self.stack_depth.into(), is_reference);
        self.stack_depth = self.stack_depth.saturating_add(1);
    }

    fn pop(&mut self) -> bool {
        self.stack_depth = self.stack_depth.saturating_sub(1);
        let was_reference = self.stack.contains(self.stack_depth.into());
        self.stack.set(self.stack_depth.into(), false);
        was_reference
    }

    fn step(&mut self, body: &Body, instruction: Instruction) {
        match instruction {
            Instruction::Store { kind, index } => {
                for slot in (usize::from(index)..).take(kind.slots().into()) {
                    let is_reference = self.pop();
                    self.locals.set(slot, is_reference);
                }
            }
            Instruction::Shuffle(shuffle) => {
                let (popped, pushed) = shuffle.pattern();
                let mut old = [false; 4];
                old[..popped].iter_mut().rev().for_each(|slot| *slot = self.pop());
                pushed.iter().for_each(|&slot| self.push(old[slot]));
            }
            _ => {
                let effect = instruction.stack_effect(body.class());
                for _ in 0..effect.pops {
                    self.pop();
                }
                (0..effect.pushes).for_each(|_| self.push(effect.result == Kind::Reference));
            }
        }
    }
}

//! One activation of a method while it is parsed: its slots, and the states that describe them.

use super::flow::Flow;
use super::merge::Edge;
use super::{Builder, Step};
use crate::oracle::MethodInfo;
use crate::probe::Context;
use crate::{Bailout, Block, FrameState, MethodId, Reason, Resume, State, Trap, Ty, Value};
use std::rc::Rc;
use tubruk_classfile::{Kind, access};

/// A loop header that has been parsed, and the slots of its phis.
pub struct Header {
    pub block: Block,
    pub slots: Vec<usize>,
}

pub struct Frame<'a> {
    pub method: MethodId,
    pub info: MethodInfo<'a>,
    pub flow: Rc<Flow<'a>>,
    /// `None` in the first tier.
    pub context: Option<Context>,
    /// It is inlined for the sake of hot dispatches further in.
    pub specialises: bool,
    /// The positions of the present instruction and of the next.
    pub bci: u32,
    pub next: u32,
    /// Laid out as in an interpreter frame, up to the top of the stack.
    pub slots: Vec<Option<Value>>,
    /// How many slots the instruction has popped. They stay in `slots` until it pushes or ends, so that a guard can
    /// still describe the frame as it was before the instruction.
    pub popped: usize,
    /// The states of the present instruction, by [`Resume`].
    states: [Option<State>; 2],
    /// The block in which the activation began.
    pub origin: Block,
    /// By bytecode block.
    pub arrivals: Vec<Vec<Edge>>,
    pub headers: Vec<Option<Header>>,
    pub returns: Vec<Edge>,
    pub throws: Vec<Edge>,
    pub wrote_final: bool,
}

impl<'a> Frame<'a> {
    pub fn new(method: MethodId, info: MethodInfo<'a>, flow: Rc<Flow<'a>>, origin: Block) -> Frame<'a> {
        Frame {
            method,
            info,
            context: None,
            specialises: false,
            bci: 0,
            next: 0,
            slots: vec![None; usize::from(flow.body.max_locals()) + 1],
            popped: 0,
            states: [None; 2],
            origin,
            arrivals: flow.blocks.iter().map(|_| Vec::new()).collect(),
            headers: flow.blocks.iter().map(|_| None).collect(),
            returns: Vec::new(),
            throws: Vec::new(),
            wrote_final: false,
            flow,
        }
    }

    pub fn lock_slot(&self) -> usize {
        self.flow.body.max_locals().into()
    }

    pub fn is_synchronized(&self) -> bool {
        self.info.declaration.flags() & access::SYNCHRONIZED != 0
    }

    /// Drops what has been popped.
    pub fn settle(&mut self) {
        self.slots.truncate(self.slots.len() - self.popped);
        self.popped = 0;
        self.states = [None; 2];
    }

    pub fn move_to(&mut self, bci: u32) {
        self.settle();
        self.bci = bci;
    }

    /// The state at `bci`, with the first `count` slots.
    fn describe(&self, bci: u32, resume: Resume, count: usize, parent: Option<State>) -> FrameState {
        let live = self.flow.liveness.at(&self.flow.body, &self.flow.blocks, bci);
        let is_live = |slot: usize| slot >= self.lock_slot() || live.contains(slot);
        let slots = self.slots[..count].iter().enumerate().filter(|slot| is_live(slot.0));
        let slots = slots.filter_map(|(slot, value)| Some((slot as u16, (*value)?))).collect();
        FrameState { method: self.method, bci, resume, parent, slots }
    }
}

pub fn type_of(kind: Kind) -> Ty {
    match kind {
        Kind::Void => Ty::Void,
        Kind::Long => Ty::Long,
        Kind::Float => Ty::Float,
        Kind::Double => Ty::Double,
        Kind::Reference => Ty::Ref,
        _ => Ty::Int,
    }
}

impl Builder<'_, '_> {
    pub(super) fn push(&mut self, value: Value) {
        self.frame.settle();
        self.frame.slots.push(Some(value));
        if self.graph[value].ty.slots() == 2 {
            self.frame.slots.push(None);
        }
    }

    pub(super) fn pop(&mut self, kind: Kind) -> Step<Value> {
        let popped = self.frame.popped + usize::from(kind.slots());
        let slot = self.frame.slots.len().checked_sub(popped).filter(|&slot| slot > self.frame.lock_slot());
        let slot = slot.ok_or_else(|| self.abandon(Bailout::Malformed))?;
        self.frame.popped = popped;
        self.slot(slot, kind)
    }

    /// Only code that was not verified can find a value of another type.
    pub(super) fn slot(&mut self, slot: usize, kind: Kind) -> Step<Value> {
        let value = self.frame.slots.get(slot).copied().flatten();
        value.filter(|&value| self.graph[value].ty == type_of(kind)).ok_or_else(|| self.abandon(Bailout::Malformed))
    }

    pub(super) fn set_local(&mut self, slot: usize, value: Value) -> Step {
        let end = slot + self.graph[value].ty.slots();
        if end > self.frame.lock_slot() {
            return Err(self.abandon(Bailout::Malformed));
        }
        self.frame.slots[end - 1] = None;
        self.frame.slots[slot] = Some(value);
        Ok(())
    }

    /// The state that runs the present instruction again, or that completes it.
    pub(super) fn state(&mut self, resume: Resume) -> State {
        self.state_of(self.callers.len(), resume)
    }

    fn state_of(&mut self, depth: usize, resume: Resume) -> State {
        if let Some(state) = self.callers.get(depth).unwrap_or(&self.frame).states[resume as usize] {
            return state;
        }
        let parent = self.parent_state(depth);
        let frame = self.callers.get_mut(depth).unwrap_or(&mut self.frame);
        let count = frame.slots.len() - if resume == Resume::AfterCall { frame.popped } else { 0 };
        let state = self.graph.states.push(frame.describe(frame.bci, resume, count, parent));
        frame.states[resume as usize] = Some(state);
        state
    }

    fn parent_state(&mut self, depth: usize) -> Option<State> {
        depth.checked_sub(1).map(|caller| self.state_of(caller, Resume::AfterCall))
    }

    /// The state in which the present instruction has jumped to `target`.
    pub(super) fn state_at(&mut self, target: u32) -> State {
        let parent = self.parent_state(self.callers.len());
        let count = self.frame.slots.len() - self.frame.popped;
        self.graph.states.push(self.frame.describe(target, Resume::Reexecute, count, parent))
    }

    pub(super) fn trap(&self, reason: Reason) -> Trap {
        Trap { reason, method: self.frame.method, bci: self.frame.bci }
    }

    pub(super) fn has_failed(&mut self, reason: Reason) -> bool {
        self.oracle.failures(self.trap(reason)) > 0
    }
}

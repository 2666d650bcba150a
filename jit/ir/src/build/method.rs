//! Parsing one method, the root or an inlined one: its entry, its blocks in order, its loops and its exits.

use super::flow::BytecodeLoop;
use super::frame::{Header, type_of};
use super::merge::Edge;
use super::profile::Counts;
use super::{Builder, Ended, Step};
use crate::probe::Tier;
use crate::{Alias, Bailout, Fence, FrameState, Op, Resume, Ty, Value};
use std::mem::take;
use tubruk_classfile::{Instruction, Kind, MethodDescriptor};

/// The iterations that a loop is taken to make when it has no profile, and the most that any is taken to make.
const USUAL_TRIPS: f32 = 8.0;
const MAX_TRIPS: f32 = 100.0;
/// The upper tiers count loops that do not end, so they limit only the product.
const MAX_FREQUENCY: f32 = 1e9;

/// How the paths leave a method. Each carries the result or the exception.
pub struct Exits {
    pub returns: Vec<Edge>,
    pub throws: Vec<Edge>,
}

impl Builder<'_, '_> {
    pub(super) fn build_root(&mut self) {
        let entered = match self.graph.loop_entry {
            Some(bci) => self.enter_at_loop(bci),
            None => self.enter_at_start(),
        };
        if entered.is_ok() {
            self.probe_entry();
        }
        let Exits { returns, throws } = self.parse_body(entered);
        if let Ok(result) = self.merge_results(returns) {
            self.append(Op::Return, Ty::Void, result.as_slice(), None);
        }
        if let Ok(exception) = self.merge_results(throws) {
            self.append(Op::Throw, Ty::Void, exception.as_slice(), None);
        }
    }

    fn enter_at_start(&mut self) -> Step {
        let (declaration, holder) = (self.frame.info.declaration, self.frame.info.holder);
        let mut arguments = Vec::new();
        if !declaration.is_static() {
            arguments.push(self.append(Op::Parameter(0), Ty::Ref, &[], None));
            self.describe_receiver(arguments[0]);
        }
        let mut slot = arguments.len() as u16;
        for parameter in MethodDescriptor::new(declaration.descriptor()).parameters() {
            let argument = self.append(Op::Parameter(slot), type_of(parameter.kind), &[], None);
            self.declare(argument, holder, parameter);
            arguments.push(argument);
            slot += parameter.kind.slots();
        }
        self.receive(&arguments)?;
        self.throwing(Op::CheckStack, Ty::Void, &[], Resume::Reexecute);
        Ok(())
    }

    fn enter_at_loop(&mut self, bci: u32) -> Step {
        let flow = self.frame.flow.clone();
        self.frame.move_to(bci);
        for local in flow.liveness.at_block(flow.entry).iter() {
            if let Some(kind) = flow.local_kind(flow.entry, local as u16) {
                self.frame.slots[local] = Some(self.append(Op::Parameter(local as u16), type_of(kind), &[], None));
            }
        }
        if self.frame.is_synchronized() {
            let slot = self.frame.lock_slot();
            self.frame.slots[slot] = Some(self.append(Op::Parameter(slot as u16), Ty::Ref, &[], None));
        }
        if let Some(receiver) =
            self.frame.slots[0].filter(|_| !self.frame.info.declaration.is_static() && !flow.assigns(0))
        {
            self.describe_receiver(receiver);
        }
        // A constructor may have written final fields before it came to the loop.
        self.frame.wrote_final = self.frame.info.declaration.name() == "<init>";
        Ok(())
    }

    fn describe_receiver(&mut self, receiver: Value) {
        self.mark_non_null(receiver);
        self.refine_as_declared(receiver, self.frame.info.holder);
    }

    /// Puts the arguments in their slots, and takes the lock of a synchronized method.
    pub(super) fn receive(&mut self, arguments: &[Value]) -> Step {
        let mut slot = 0;
        for &argument in arguments {
            self.set_local(slot, argument)?;
            slot += self.graph[argument].ty.slots();
        }
        if self.frame.is_synchronized() {
            let is_static = self.frame.info.declaration.is_static();
            let object = if is_static { self.mirror(self.frame.info.holder) } else { arguments[0] };
            let slot = self.frame.lock_slot();
            self.frame.slots[slot] = Some(object);
            self.lock(object, Resume::Reexecute);
        }
        Ok(())
    }

    pub(super) fn lock(&mut self, object: Value, resume: Resume) {
        let state = self.state(resume);
        self.append(Op::MonitorEnter, Ty::Void, &[object], Some(state));
    }

    /// Only methods that lock in a balanced way are compiled, so this cannot throw, and nothing resumes from it.
    pub(super) fn unlock(&mut self, object: Value) {
        let (method, bci) = (self.frame.method, self.frame.bci);
        let state = FrameState { method, bci, resume: Resume::Reexecute, parent: None, slots: Vec::new() };
        let state = self.graph.states.push(state);
        self.append(Op::MonitorExit, Ty::Void, &[object], Some(state));
    }

    /// Parses all that the present path reaches in the present frame.
    pub(super) fn parse_body(&mut self, entered: Step) -> Exits {
        let flow = self.frame.flow.clone();
        let lock = self.frame.slots[self.frame.lock_slot()];
        let constructed = self.frame.slots[0].filter(|_| self.frame.info.declaration.name() == "<init>");
        if entered.is_ok() {
            let slots = take(&mut self.frame.slots);
            self.arrive(flow.blocks[flow.entry].start, slots);
            self.parse_first_run();
        }
        // A loop with several entries may reach its header only from behind. Another round then parses the header, and
        // makes copies of the blocks after it that have been parsed already.
        while self.failure.is_none() && self.frame.arrivals.iter().any(|edges| !edges.is_empty()) {
            for &block in &flow.order {
                if self.failure.is_none() && !self.frame.arrivals[block].is_empty() {
                    let Err(Ended) = self.parse_block(block);
                }
            }
        }
        self.close_loops();
        let mut exits = Exits { returns: take(&mut self.frame.returns), throws: take(&mut self.frame.throws) };
        if self.frame.wrote_final {
            exits.returns = self.funnel(exits.returns, |builder| {
                builder.append(Op::Fence(Fence::StoreStore), Ty::Void, constructed.as_slice(), None);
            });
        }
        if let Some(object) = lock {
            exits.returns = self.funnel(exits.returns, |builder| builder.unlock(object));
            exits.throws = self.funnel(exits.throws, |builder| builder.unlock(object));
        }
        exits
    }

    /// Ends the loops that have been begun. One that never goes round loses its poll.
    pub(super) fn close_loops(&mut self) {
        for header in self.frame.headers.iter_mut().filter_map(Option::take) {
            if self.graph[header.block].predecessors.len() == 1 {
                self.graph[header.block].nodes.remove(0);
            }
        }
    }

    /// Makes the paths one, which then runs `epilogue`.
    fn funnel(&mut self, edges: Vec<Edge>, epilogue: impl FnOnce(&mut Self)) -> Vec<Edge> {
        let Ok(values) = self.merge(edges) else { return Vec::new() };
        epilogue(self);
        vec![self.leave(values)]
    }

    pub(super) fn parse_block(&mut self, block: usize) -> Step<std::convert::Infallible> {
        let flow = self.frame.flow.clone();
        let arrivals = take(&mut self.frame.arrivals[block]);
        self.frame.popped = 0;
        self.frame.slots = self.merge(arrivals)?;
        self.frame.next = flow.blocks[block].start;
        if let Some(found) = &flow.loops[block] {
            self.begin_loop(block, found);
        }
        while self.frame.next < flow.blocks[block].end {
            self.parse_next()?;
        }
        Err(self.go_to(self.frame.next))
    }

    pub(super) fn parse_next(&mut self) -> Step {
        let flow = self.frame.flow.clone();
        let (instruction, next) = flow.body.at(self.frame.next);
        self.frame.move_to(self.frame.next);
        self.frame.next = next;
        self.checkpoint();
        self.parse_instruction(instruction)
    }

    fn begin_loop(&mut self, index: usize, found: &BytecodeLoop) {
        self.frame.move_to(self.frame.next);
        let (preheader, entry_state) = (self.block(), self.state(Resume::Reexecute));
        let frequency = (self.frequency() * self.estimate_trips(found)).min(MAX_FREQUENCY);
        let block = self.graph.add_block(frequency);
        let jump = self.jump(preheader, block);
        self.graph[jump].state = Some(entry_state);
        // Where loops have several entries, only what was known before them all still holds.
        let irreducible = self.frame.flow.irreducible;
        let parent = if irreducible { self.frame.origin } else { preheader };
        self.knowledge.dominators.attach(block, parent);
        self.knowledge.dominators.move_to(block);
        self.memory.forget(Alias::Any);
        if irreducible {
            self.memory = Default::default();
        }
        let (lock_slot, mut slots) = (self.frame.lock_slot(), Vec::new());
        for (slot, value) in self.frame.slots.iter_mut().enumerate() {
            let varies = slot > lock_slot || slot < lock_slot && (irreducible || found.assigned.contains(slot));
            if let Some(value) = value.as_mut().filter(|_| varies) {
                *value = self.graph.add_phi(block, self.graph[*value].ty, &[*value]);
                slots.push(slot);
            }
        }
        self.has_loops = true;
        self.frame.headers[index] = Some(Header { block, slots });
        self.frame.settle();
        let state = self.state(Resume::Reexecute);
        self.append(Op::Poll, Ty::Void, &[], Some(state));
    }

    /// How often the loop's busiest exit test has run, for each time that the loop has been left.
    fn estimate_trips(&mut self, found: &BytecodeLoop) -> f32 {
        let flow = self.frame.flow.clone();
        let (mut tests, mut exits) = (0.0f32, 0.0f32);
        for block in found.members.iter().map(|block| &flow.blocks[block]) {
            if block.successors.iter().any(|&next| !found.members.contains(next as usize))
                && let Some((bci, Instruction::If { target, .. } | Instruction::IfCompare { target, .. })) =
                    flow.body.range(block.start, block.end).last()
                && let Some(Counts { counts, .. }) = self.branch_counts(bci)
            {
                tests = tests.max(counts[0] + counts[1]);
                exits += counts[usize::from(found.members.contains(flow.blocks.index_of(target)))];
            }
        }
        match self.frame.context {
            _ if tests == 0.0 => USUAL_TRIPS,
            None => (tests / exits).clamp(1.0, MAX_TRIPS),
            Some(_) => (tests / exits.max(1.0)).max(1.0),
        }
    }

    /// Ends the present path with a jump. Leaves the frame as it is.
    pub(super) fn go_to(&mut self, target: u32) -> Ended {
        let slots = self.frame.slots[..self.frame.slots.len() - self.frame.popped].to_vec();
        // Returns stay apart, so that the caller can branch on each result without merging them first.
        if let (Instruction::Return(kind), _) = self.frame.flow.body.at(target)
            && !self.polls_before_return()
            && let Some(slot) = slots.len().checked_sub(kind.slots().into())
        {
            let result = (kind != Kind::Void).then(|| self.slot(slot, kind)).transpose();
            return result.map_or(Ended, |result| self.leave_method(result));
        }
        self.arrive(target, slots)
    }

    /// A sample is taken at the next poll. Loops may lose theirs, and their time must not pass for the caller's.
    fn polls_before_return(&self) -> bool {
        self.has_loops && self.callers.is_empty() && self.plan.tier == Tier::First
    }

    pub(super) fn poll_before_return(&mut self) {
        if self.polls_before_return() {
            let state = self.state(Resume::Reexecute);
            self.append(Op::Poll, Ty::Void, &[], Some(state));
        }
    }

    pub(super) fn leave_method(&mut self, result: Option<Value>) -> Ended {
        let kind = MethodDescriptor::new(self.frame.info.declaration.descriptor()).return_type().kind;
        let result = result.map(|result| self.narrow(result, kind));
        let edge = self.leave_with(result);
        self.frame.returns.push(edge);
        Ended
    }

    /// Ends the present path at the start of a block, with these slots.
    pub(super) fn arrive(&mut self, target: u32, mut slots: Vec<Option<Value>>) -> Ended {
        let index = self.frame.flow.blocks.index_of(target);
        if self.frame.flow.blocks[index].start != target {
            return self.abandon(Bailout::Malformed);
        }
        let Some(header) = &self.frame.headers[index] else {
            let live = self.frame.flow.liveness.at_block(index);
            for (slot, value) in slots[..self.frame.lock_slot()].iter_mut().enumerate() {
                *value = value.filter(|_| live.contains(slot));
            }
            let edge = self.leave(slots);
            self.frame.arrivals[index].push(edge);
            return Ended;
        };
        let block = header.block;
        for (phi, &slot) in self.graph[block].phis.clone().into_iter().zip(&header.slots) {
            match slots.get(slot).copied().flatten().filter(|&value| self.graph[value].ty == self.graph[phi].ty) {
                Some(value) => self.graph[phi].inputs.push(value),
                None => return self.abandon(Bailout::Malformed),
            }
        }
        self.jump(self.block(), block);
        Ended
    }
}

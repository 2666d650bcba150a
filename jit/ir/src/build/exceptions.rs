//! Exceptions are ordinary control flow. A node gets an edge to its handlers only where one has been seen to throw.

use super::checks::RARE;
use super::frame::Frame;
use super::{Builder, Ended, Step};
use crate::{ClassId, Constant, OnThrow, Op, Reason, Resume, Ty, Value};
use tubruk_abi::Fault;
use tubruk_classfile::{Handler, Instruction};

impl Builder<'_, '_> {
    /// Adds a node that may throw, and goes on where it has not.
    pub(super) fn throwing(&mut self, op: Op, ty: Ty, inputs: &[Value], resume: Resume) -> Value {
        let state = self.state(resume);
        let node = self.append(op, ty, inputs, Some(state));
        self.graph[node].on_throw = self.exception_plan(op);
        if self.graph[node].on_throw == OnThrow::Catch {
            self.append(Op::Catch, Ty::Void, &[], None);
            let share = if matches!(op, Op::Raise(_)) { 1.0 } else { RARE };
            let (returned, thrown) = (self.successor(1.0 - share), self.successor(share));
            self.enter(thrown);
            let exception = self.append(Op::TakeException, Ty::Ref, &[], None);
            self.mark_non_null(exception);
            self.dispatch_exception(exception);
            self.enter(returned);
        }
        node
    }

    pub(super) fn raise(&mut self, fault: Fault, operands: &[Value]) {
        if let Some(stand_in) = self.oracle.stand_in(fault)
            && let class = self.oracle.class_of(stand_in)
            && self.is_caught_unseen(class)
        {
            let exception = self.graph.constant(Constant::Object(stand_in));
            self.dispatch_exception(exception);
            return;
        }
        self.throwing(Op::Raise(fault), Ty::Void, operands, Resume::Reexecute);
        self.append(Op::Unreachable, Ty::Void, &[], None);
    }

    /// Whether an exception of this class would go to a handler of the compiled methods that drops it at once.
    fn is_caught_unseen(&mut self, class: ClassId) -> bool {
        let frames: Vec<_> = self.frames().map(|frame| (frame.method, frame.flow.clone(), frame.bci)).collect();
        for (method, flow, bci) in frames.into_iter().rev() {
            for handler in flow.handlers.iter().filter(|handler| handler.covers(bci)) {
                match handler.catch_type.map(|index| self.oracle.class_at(method, index)) {
                    Some(None) => return false,
                    Some(Some(caught)) if !self.oracle.is_subtype(class, caught) => continue,
                    _ => {}
                }
                return match flow.body.at(handler.target) {
                    (Instruction::Store { index, .. }, next) => {
                        !flow.liveness.at(&flow.body, &flow.blocks, next).contains(index.into())
                    }
                    _ => false,
                };
            }
        }
        false
    }

    fn exception_plan(&mut self, op: Op) -> OnThrow {
        let covered = |frame: &Frame| frame.flow.handlers.iter().any(|handler| handler.covers(frame.bci));
        let must_act = self.frames().any(|frame| frame.is_synchronized() || covered(frame));
        if !must_act && !matches!(op, Op::Call(_)) {
            return OnThrow::Propagate;
        }
        let expected = match op {
            Op::Raise(_) => true,
            Op::Call(_) if self.cautious => true,
            _ => self.oracle.has_thrown(self.frame.method, self.frame.bci) || self.has_failed(Reason::Exception),
        };
        // Deoptimising also serves where the exception would only pass through: its test is quicker to compile.
        match (expected, must_act) {
            (false, _) => OnThrow::Deoptimize,
            (true, true) => OnThrow::Catch,
            (true, false) => OnThrow::Propagate,
        }
    }

    /// Sends an exception from the present instruction to its handler, or out of the frame. Leaves the slots as they are.
    pub(super) fn dispatch_exception(&mut self, exception: Value) -> Ended {
        let (flow, bci) = (self.frame.flow.clone(), self.frame.bci);
        let mut handlers = flow.handlers.iter().filter(|handler| handler.covers(bci));
        if handlers.try_for_each(|handler| self.try_handler(handler, exception)).is_ok() {
            let edge = self.leave_with(Some(exception));
            self.frame.throws.push(edge);
        }
        Ended
    }

    /// Goes on where the handler does not match.
    fn try_handler(&mut self, handler: &Handler, exception: Value) -> Step {
        let mut unmatched = Vec::new();
        let matched = match handler.catch_type.map(|index| self.oracle.class_at(self.frame.method, index)) {
            None => Ok(()),
            Some(Some(class)) => self.continue_if_instance(exception, class, 0.5, &mut unmatched),
            Some(None) => {
                self.expect_resolution()?;
                let state = self.state(Resume::Reexecute);
                self.append(Op::Deoptimize(self.trap(Reason::Unresolved)), Ty::Void, &[exception], Some(state));
                return Err(Ended);
            }
        };
        if matched.is_ok() {
            let slots = self.frame.slots[..=self.frame.lock_slot()].iter().copied().chain([Some(exception)]).collect();
            self.arrive(handler.target, slots);
        }
        self.merge(unmatched).map(drop)
    }
}

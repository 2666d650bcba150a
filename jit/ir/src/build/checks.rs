//! Speculations, and the checks that bytecodes make.

use super::{Builder, Ended, Step};
use crate::analysis::fold::Test;
use crate::{Access, Address, Bailout, ClassId, Op, Order, Reason, Relation, Resume, State, Storage, Ty, Value};
use std::mem::offset_of;
use tubruk_abi::{ClassHead, Fault, Helper};

/// The share of the runs that is given to a path which is compiled but has hardly ever run.
pub const RARE: f32 = 0.001;

/// An instruction that is unresolved after the interpreter has run it this often always fails to resolve.
const RESOLUTION_ATTEMPTS: u32 = 3;

impl Builder<'_, '_> {
    /// Leaves the present instruction to the interpreter.
    pub(super) fn deoptimize(&mut self, reason: Reason) -> Ended {
        let state = self.state(Resume::Reexecute);
        self.deoptimize_to(reason, state)
    }

    pub(super) fn deoptimize_to(&mut self, reason: Reason, state: State) -> Ended {
        self.append(Op::Deoptimize(self.trap(reason)), Ty::Void, &[], Some(state));
        Ended
    }

    /// Fails if resolution has proved hopeless here, as each run of the code would deoptimise.
    pub(super) fn expect_resolution(&mut self) -> Step {
        if self.oracle.failures(self.trap(Reason::Unresolved)) >= RESOLUTION_ATTEMPTS {
            return Err(self.abandon(Bailout::Unresolvable));
        }
        Ok(())
    }

    /// Goes on with what the oracle has resolved, or else leaves the instruction to the interpreter.
    pub(super) fn resolved<T>(&mut self, answer: Option<T>) -> Step<T> {
        if answer.is_none() {
            self.expect_resolution()?;
        }
        answer.ok_or_else(|| self.deoptimize(Reason::Unresolved))
    }

    pub(super) fn class_at(&mut self, index: u16) -> Step<ClassId> {
        let class = self.oracle.class_at(self.frame.method, index);
        self.resolved(class)
    }

    /// Goes on if the test holds, or else runs the instruction again in the interpreter.
    pub(super) fn guard(&mut self, test: Test, reason: Reason) -> Step {
        self.guard_with(test, reason, |builder| builder.state(Resume::Reexecute))
    }

    pub(super) fn guard_with(&mut self, test: Test, reason: Reason, state: impl FnOnce(&mut Self) -> State) -> Step {
        let test = test.simplified(&self.graph);
        let outcome = self.knowledge.decide(&self.graph, test);
        if outcome == Some(true) {
            return Ok(());
        }
        let state = state(self);
        if outcome.is_some() {
            return Err(self.deoptimize_to(reason, state));
        }
        self.append(Op::Guard(test.relation, self.trap(reason)), Ty::Void, &[test.left, test.right], Some(state));
        self.knowledge.assume(&self.graph, test);
        Ok(())
    }

    /// Goes on if the test holds, or else throws: in the interpreter the first time, and from then on here.
    pub(super) fn check(&mut self, test: Test, reason: Reason, fault: Fault, operands: &[Value]) -> Step {
        if !self.has_failed(reason) && !self.oracle.has_thrown(self.frame.method, self.frame.bci) {
            return self.guard(test, reason);
        }
        let [passed, failed] = self.split(test, 1.0 - RARE);
        if let Some(failed) = failed {
            self.enter(failed);
            self.raise(fault, operands);
        }
        self.enter(passed.ok_or(Ended)?);
        Ok(())
    }

    pub(super) fn check_non_null(&mut self, object: Value) -> Step {
        if self.is_null(object) == Some(false) {
            return Ok(());
        }
        let test = self.zero_test(object, Relation::Ne);
        self.check(test, Reason::NullCheck, Fault::NullPointer, &[])
    }

    pub(super) fn ensure_initialized(&mut self, class: ClassId) -> Step {
        // A static method runs only after its class's initialisation, or as part of it.
        if self.frames().any(|frame| frame.info.holder == class && frame.info.declaration.is_static())
            || self.oracle.is_initialized(class)
        {
            return Ok(());
        }
        let class = self.class_word(class);
        let flag = Access::unaliased(Address::Metadata(offset_of!(ClassHead, initialized) as u32), Storage::U8);
        let flag = self.load(Access { order: Order::AcquireRelease, ..flag }, &[class]);
        let (mut done, test) = (Vec::new(), self.zero_test(flag, Relation::Eq));
        self.continue_if(test, RARE, &mut done)?;
        self.throwing(Op::Helper(Helper::InitializeClass), Ty::Void, &[class], Resume::Reexecute);
        done.push(self.leave_with(None));
        self.merge(done).map(drop)
    }
}

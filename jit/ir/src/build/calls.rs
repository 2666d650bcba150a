//! Invocations: finding the method that a call runs, by the receiver's type, the class hierarchy or the profile.

use super::checks::RARE;
use super::frame::type_of;
use super::merge::Edge;
use super::stamps::Stamp;
use super::{Builder, Step};
use crate::analysis::fold::Test;
use crate::oracle::{ClassKind, Dispatch, TypeProfile};
use crate::{Assumption, Callee, ClassId, Constant, MethodId, Op, Reason, Relation, Resume, Storage, Ty, Value};
use smallvec::SmallVec;
use tubruk_abi::Fault;
use tubruk_abi::class::answer_offset;
use tubruk_classfile::{FieldType, InvokeKind, Kind, MethodDescriptor};

/// A receiver gets a test of its own if it has this share of the calls that would reach the test.
const COMMON_RECEIVER: f32 = 0.3;
const MAX_TESTS: usize = 4;

/// A call that is being parsed. Whatever makes the call adds the paths that return to `returns`.
pub struct Call<'a> {
    pub arguments: SmallVec<[Value; 8]>,
    pub result: FieldType<'a>,
    pub returns: Vec<Edge>,
}

/// The methods that a dispatched call may run.
#[derive(Clone, Copy)]
pub struct Family {
    pub method: MethodId,
    pub dispatch: Dispatch,
    /// An interface that the receiver must be checked for.
    pub required: Option<ClassId>,
}

impl<'a> Builder<'a, '_> {
    pub(super) fn parse_invoke(&mut self, kind: InvokeKind, index: u16) -> Step {
        let link = self.oracle.link_at(self.frame.method, self.frame.bci, kind, index);
        let link = self.resolved(link)?;
        let descriptor = MethodDescriptor::new(self.frame.flow.body.class().member_ref(index).descriptor);
        let receiver = kind.has_receiver().then_some(Kind::Reference);
        let kinds: SmallVec<[Kind; 8]> =
            receiver.into_iter().chain(descriptor.parameters().map(|parameter| parameter.kind)).collect();
        let mut arguments = kinds.iter().rev().map(|&kind| self.pop(kind)).collect::<Step<SmallVec<_>>>()?;
        arguments.reverse();
        arguments.extend(link.appendix.map(|appendix| self.graph.constant(Constant::Object(appendix))));
        if kind.has_receiver() {
            self.check_non_null(arguments[0])?;
            self.refine_as_declared(arguments[0], link.named);
        } else if kind == InvokeKind::Static {
            let holder = self.oracle.method(link.method).holder;
            self.ensure_initialized(holder)?;
        }
        let mut call = Call { arguments, result: descriptor.return_type(), returns: Vec::new() };
        let family = Family { method: link.method, dispatch: link.dispatch, required: link.required };
        // Only the paths in `returns` go on.
        let _ = self.call_family(&mut call, family);
        self.deliver(call.returns)
    }

    pub(super) fn call_family(&mut self, call: &mut Call<'a>, family: Family) -> Step {
        if family.dispatch == Dispatch::Direct {
            self.check_required(call, family)?;
            return self.call_method(call, family.method);
        }
        if let Some(method) = self.bind_by_type(call.arguments[0], family) {
            return self.call_method(call, method);
        }
        if let Some(profile) = self.class_profile(call.arguments[0]) {
            self.call_by_profile(call, family, &profile)?;
        }
        if let Dispatch::Interface { interface, .. } = family.dispatch
            && let interface = family.required.unwrap_or(interface)
            && let Some(method) = self.assume_unique_target(interface, family)
        {
            self.check_required(call, Family { required: Some(interface), ..family })?;
            return self.call_method(call, method);
        }
        // `Object.hashCode` is native, so a call of it costs far more than its expansion.
        if let (Dispatch::Virtual { slot }, None) = (family.dispatch, family.required)
            && super::intrinsics::is_identity_hash(&self.oracle.method(family.method))
        {
            self.call_if_inherited(call, slot, family.method, Some(0.5))?;
        }
        let callee = match family.dispatch {
            Dispatch::Virtual { slot } => Callee::Virtual { slot },
            Dispatch::Interface { slot, .. } => {
                let name = self.oracle.method(family.method).declaration.name().as_bytes();
                Callee::Interface { method: family.method, slot, answer: answer_offset(name, 0) as u16 }
            }
            Dispatch::Direct => Callee::Direct(family.method),
        };
        self.check_required(call, family)?;
        self.note_call(family.method, Err("dispatched"));
        self.emit_call(call, callee);
        Ok(())
    }

    fn check_required(&mut self, call: &Call, family: Family) -> Step {
        let Some(interface) = family.required else { return Ok(()) };
        let receiver = call.arguments[0];
        let test = self.instance_test(receiver, interface);
        let operands = [self.class_of(receiver), self.class_word(interface)];
        self.check(test, Reason::ClassCast, Fault::NotImplemented, &operands)?;
        self.refine(receiver, interface, false);
        Ok(())
    }

    /// What the call runs on an instance of exactly this class.
    fn target(&mut self, class: ClassId, family: Family) -> Option<MethodId> {
        let admitted = family.required.is_none_or(|interface| self.oracle.is_subtype(class, interface));
        self.oracle.select(class, family.method).filter(|_| admitted)
    }

    /// What the call runs on all the present subtypes of a class, if that is worth an assumption.
    fn assume_unique_target(&mut self, class: ClassId, Family { method, .. }: Family) -> Option<MethodId> {
        let target = self.oracle.unique_target(class, method).filter(|&target| self.gains_from_binding(target, 1.0))?;
        self.oracle.assume(Assumption::UniqueTarget { class, method, target });
        Some(target)
    }

    fn bind_by_type(&mut self, receiver: Value, family: Family) -> Option<MethodId> {
        let Stamp { class, exact } = self.stamp(receiver)?;
        if exact || matches!(self.oracle.class(class).kind, ClassKind::Array { .. }) {
            return self.target(class, family);
        }
        let holder = self.oracle.method(family.method).holder;
        let admitted = family.required.into_iter().chain([holder]).all(|wanted| self.oracle.is_subtype(class, wanted));
        admitted.then(|| self.assume_unique_target(class, family))?
    }

    /// Calls the methods of the receivers that the profile names, and goes on with the other receivers.
    fn call_by_profile(&mut self, call: &mut Call<'a>, family: Family, profile: &TypeProfile) -> Step {
        let receiver = call.arguments[0];
        let mut left = profile.total();
        let complete = profile.others == 0.0;
        let mut cases: SmallVec<[(ClassId, MethodId, f32); MAX_TESTS]> = SmallVec::new();
        for &(class, count) in &profile.classes {
            if self.is_instance(receiver, class) != Some(false) {
                cases.extend(self.target(class, family).map(|method| (class, method, count)));
            }
        }
        let mut untested = profile.classes.len();
        for _ in 0..MAX_TESTS {
            let Some(&(class, method, _)) = cases.first() else { break };
            // One test serves all the classes that inherit a virtual method.
            let slot = match family.dispatch {
                Dispatch::Virtual { slot } if family.required.is_none() => Some(slot),
                _ => None,
            };
            let (before, mut count) = (cases.len(), 0.0);
            cases.retain(|case| {
                let is_covered = case.0 == class || slot.is_some() && case.1 == method;
                count += if is_covered { case.2 } else { 0.0 };
                !is_covered
            });
            if count < COMMON_RECEIVER * left || !self.gains_from_binding(method, count / left) {
                continue;
            }
            untested -= before - cases.len();
            let share = (!complete || untested > 0).then_some(count / left);
            if let Some(slot) = slot.filter(|_| before - cases.len() > 1) {
                self.call_if_inherited(call, slot, method, share)?;
            } else {
                let test = self.exact_test(receiver, class);
                self.call_if(call, test, share, method, |builder| builder.refine(receiver, class, true))?;
            }
            left -= count;
        }
        Ok(())
    }

    /// As `call_if`, for all the classes that have `method` in this slot of their tables.
    fn call_if_inherited(&mut self, call: &mut Call<'a>, slot: u32, method: MethodId, share: Option<f32>) -> Step {
        let (receiver, holder) = (call.arguments[0], self.oracle.method(method).holder);
        let class = self.class_of(receiver);
        let entry = self.load_metadata(class, slot as usize, Storage::I32);
        let test = Test::new(entry, Relation::Eq, self.graph.constant(Constant::Method(method)));
        self.call_if(call, test, share, method, |builder| builder.refine_as_declared(receiver, holder))
    }

    /// Calls `method` where the test holds, and goes on where it does not. With no `share`, the test is a guard.
    fn call_if(
        &mut self,
        call: &mut Call<'a>,
        test: Test,
        share: Option<f32>,
        method: MethodId,
        learn: impl FnOnce(&mut Self),
    ) -> Step {
        let mut others = Vec::new();
        let matched = match share {
            Some(share) => self.continue_if(test, share.clamp(RARE, 1.0 - RARE), &mut others),
            None => self.guard(test, Reason::TypeProfile),
        };
        if matched.is_ok() {
            learn(self);
            let arguments = call.arguments.clone();
            let _ = self.call_method(call, method);
            call.arguments = arguments;
        }
        self.merge(others).map(drop)
    }

    /// Calls just this method: as an intrinsic, by inlining it, or for real.
    pub(super) fn call_method(&mut self, call: &mut Call<'a>, method: MethodId) -> Step {
        if self.try_intrinsic(call, method)? {
            self.note_call(method, Ok("intrinsic"));
            return Ok(());
        }
        if !self.try_inlining(call, method) {
            self.emit_call(call, Callee::Direct(method));
        }
        Ok(())
    }

    pub(super) fn emit_call(&mut self, call: &mut Call<'a>, callee: Callee) {
        let ty = type_of(call.result.kind);
        let result = self.throwing(Op::Call(callee), ty, &call.arguments, Resume::AfterCall);
        self.declare(result, self.frame.info.holder, call.result);
        self.limit_to_kind(result, call.result.kind);
        call.returns.push(self.leave_with((ty != Ty::Void).then_some(result)));
    }
}

//! Subtype tests, casts and `instanceof`.

use super::merge::Edge;
use super::{Builder, Ended, Step};
use crate::analysis::fold::Test;
use crate::oracle::{ClassKind, TypeProfile};
use crate::{ClassId, Op, Reason, Relation, Storage, Ty, Value};
use tubruk_abi::Fault;
use tubruk_classfile::Kind;

/// The share of the runs in which a reference is taken to be not null.
const NON_NULL: f32 = 0.9;

impl Builder<'_, '_> {
    /// The cheapest test that one class word is a subtype of another.
    pub(super) fn subtype_test(&mut self, class: Value, target: Value) -> Test {
        let info = self.as_class(target).map(|target| self.oracle.class(target));
        let answer = match (self.as_class(class).zip(self.as_class(target)), info) {
            (Some((class, target)), _) => {
                let answer = self.oracle.is_subtype(class, target);
                self.int(answer.into())
            }
            (_, Some(info)) if info.is_final => return Test::new(class, Relation::Eq, target),
            _ => {
                if let Some(offset) = info.and_then(|info| info.display_offset) {
                    return Test::new(self.load_metadata(class, offset as usize, Storage::I32), Relation::Eq, target);
                }
                let interface = info.is_some_and(|info| info.kind == ClassKind::Interface);
                self.pure(Op::IsSubtype { interface }, Ty::Int, &[class, target])
            }
        };
        self.zero_test(answer, Relation::Ne)
    }

    /// The test that an object, which is not null, is an instance of `target`.
    pub(super) fn instance_test(&mut self, object: Value, target: ClassId) -> Test {
        if let Some(known) = self.is_instance(object, target) {
            let known = self.int(known.into());
            return self.zero_test(known, Relation::Ne);
        }
        let (class, target) = (self.class_of(object), self.class_word(target));
        self.subtype_test(class, target)
    }

    pub(super) fn continue_if_instance(
        &mut self,
        object: Value,
        target: ClassId,
        share: f32,
        others: &mut Vec<Edge>,
    ) -> Step {
        let test = self.instance_test(object, target);
        self.continue_if(test, share, others)?;
        self.refine(object, target, false);
        Ok(())
    }

    pub(super) fn exact_test(&mut self, object: Value, class: ClassId) -> Test {
        Test::new(self.class_of(object), Relation::Eq, self.class_word(class))
    }

    pub(super) fn guard_class(&mut self, object: Value, class: ClassId) -> Step {
        let test = self.exact_test(object, class);
        self.guard(test, Reason::TypeProfile)?;
        self.refine(object, class, true);
        Ok(())
    }

    /// Runs `check` on the path where the value is not null.
    pub(super) fn unless_null(&mut self, value: Value, check: impl FnOnce(&mut Self) -> Step) -> Step {
        let (mut done, test) = (Vec::new(), self.zero_test(value, Relation::Ne));
        if self.continue_if(test, NON_NULL, &mut done).and_then(|()| check(self)).is_ok() {
            done.push(self.leave_with(None));
        }
        self.merge(done).map(drop)
    }

    /// Bets against null if the present type test has never seen it.
    fn expect_non_null(&mut self, object: Value) -> Step {
        let profile = self.oracle.type_profile(self.frame.method, self.frame.bci);
        if profile.is_some_and(|seen| !seen.null_seen && seen.total() > 0.0) && self.may_guess() {
            let test = self.zero_test(object, Relation::Ne);
            self.guard(test, Reason::TypeProfile)?;
        }
        Ok(())
    }

    pub(super) fn may_guess(&mut self) -> bool {
        !self.cautious && !self.has_failed(Reason::TypeProfile)
    }

    /// Where the test for `target` is slow and one class has been seen, bets on that class.
    fn guess_class(&mut self, object: Value, target: ClassId) -> Step {
        let info = self.oracle.class(target);
        if info.display_offset.is_none()
            && !info.is_final
            && self.is_instance(object, target).is_none()
            && let Some(TypeProfile { classes, others: 0.0, .. }) = self.class_profile(object)
            && let [(class, _)] = classes[..]
            && self.is_instance(object, class) != Some(false)
        {
            self.guard_class(object, class)?;
        }
        Ok(())
    }

    /// The class that a type test names. Until that is resolved, only null may pass.
    fn tested_class(&mut self, object: Value, index: u16) -> Step<Option<ClassId>> {
        if self.is_null(object) == Some(true) {
            return Ok(None);
        }
        let class = self.oracle.class_at(self.frame.method, index);
        if class.is_none() {
            self.expect_resolution()?;
            let test = self.zero_test(object, Relation::Eq);
            self.guard(test, Reason::Unresolved)?;
        }
        Ok(class)
    }

    pub(super) fn parse_check_cast(&mut self, index: u16) -> Step<Value> {
        let object = self.pop(Kind::Reference)?;
        let Some(target) = self.tested_class(object, index)? else { return Ok(self.null()) };
        if self.is_instance(object, target) == Some(true) {
            return Ok(object);
        }
        self.expect_non_null(object)?;
        self.unless_null(object, |builder| {
            builder.guess_class(object, target)?;
            let test = builder.instance_test(object, target);
            let operands = [builder.class_of(object), builder.class_word(target)];
            builder.check(test, Reason::ClassCast, Fault::ClassCast, &operands)
        })?;
        self.refine(object, target, false);
        Ok(object)
    }

    pub(super) fn parse_instance_of(&mut self, index: u16) -> Step {
        let object = self.pop(Kind::Reference)?;
        let edges = match self.tested_class(object, index)? {
            Some(target) => {
                self.expect_non_null(object)?;
                self.instance_of(object, target, true)
            }
            None => {
                let no = self.int(0);
                vec![self.leave_with(Some(no))]
            }
        };
        self.deliver(edges)
    }

    /// The paths of an `instanceof`, each with its constant result.
    pub(super) fn instance_of(&mut self, object: Value, target: ClassId, is_profiled: bool) -> Vec<Edge> {
        let (mut edges, non_null) = (Vec::new(), self.zero_test(object, Relation::Ne));
        let mut find_instance = || {
            if self.is_instance(object, target) == Some(false) {
                edges.push(self.leave_with(None));
                return Err(Ended);
            }
            self.continue_if(non_null, NON_NULL, &mut edges)?;
            if is_profiled {
                self.guess_class(object, target)?;
            }
            self.continue_if_instance(object, target, 0.5, &mut edges)
        };
        let found = find_instance();
        let (no, yes) = (self.int(0), self.int(1));
        edges.iter_mut().for_each(|edge| edge.values[0] = Some(no));
        edges.extend(found.ok().map(|()| self.leave_with(Some(yes))));
        edges
    }
}

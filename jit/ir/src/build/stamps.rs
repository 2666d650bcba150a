//! What is known of the class of a reference. A stamp says nothing of whether the reference is null.

use super::Builder;
use crate::analysis::range::Range;
use crate::oracle::ClassKind;
use crate::{Block, ClassId, Constant, Relation, Storage, Ty, Value};
use smallvec::SmallVec;
use tubruk_classfile::{FieldType, Kind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub class: ClassId,
    /// The object's class is this one, and no subtype.
    pub exact: bool,
}

impl<'a> Builder<'a, '_> {
    pub(super) fn refine(&mut self, value: Value, class: ClassId, exact: bool) {
        let stamp = Stamp { class, exact: exact || self.oracle.class(class).is_final };
        if !self.stamps.get(&self.knowledge.dominators, &value).any(|known| known == stamp || known.exact) {
            self.stamps.add(&self.knowledge.dominators, value, stamp);
        }
    }

    /// Records a type that the verifier vouches for. It does not check interfaces, nor arrays of them.
    pub(super) fn refine_as_declared(&mut self, value: Value, class: ClassId) {
        if self.is_verified_type(class) {
            self.refine(value, class, false);
        }
    }

    fn is_verified_type(&mut self, class: ClassId) -> bool {
        match self.oracle.class(class).kind {
            ClassKind::Interface => false,
            ClassKind::Array { element, .. } => self.is_verified_type(element),
            _ => true,
        }
    }

    /// Records the type in a descriptor of the class `context`.
    pub(super) fn declare(&mut self, value: Value, context: ClassId, declared: FieldType<'a>) {
        if let Some(name) = declared.class_name().filter(|&name| name != "java/lang/Object") {
            self.declared.entry(value).or_insert((context, name));
        }
    }

    /// Records the range of a small integer that a call or a load has produced.
    pub(super) fn limit_to_kind(&mut self, value: Value, kind: Kind) {
        let range = match kind {
            Kind::Boolean => Range::new(0, 1),
            Kind::Byte | Kind::Char | Kind::Short => Range::of_storage(Storage::of(kind)),
            _ => return,
        };
        if !self.knowledge.range(&self.graph, value).within(range) {
            self.knowledge.limit(value, range);
        }
    }

    pub(super) fn mark_non_null(&mut self, value: Value) {
        let test = self.zero_test(value, Relation::Ne);
        self.knowledge.assume(&self.graph, test);
    }

    /// `None` if it is not known.
    pub(super) fn is_null(&mut self, value: Value) -> Option<bool> {
        let test = self.zero_test(value, Relation::Eq);
        self.knowledge.decide(&self.graph, test)
    }

    fn all_stamps(&mut self, value: Value) -> SmallVec<[Stamp; 4]> {
        if let Some(object) = self.as_object(value) {
            return [Stamp { class: self.oracle.class_of(object), exact: true }].into_iter().collect();
        }
        let mut stamps: SmallVec<[Stamp; 4]> = self.stamps.get(&self.knowledge.dominators, &value).collect();
        if !stamps.iter().any(|stamp| stamp.exact)
            && let Some(&(context, name)) = self.declared.get(&value)
            && let Some(class) = self.oracle.find_class(context, name)
            && self.is_verified_type(class)
        {
            stamps.push(Stamp { class, exact: self.oracle.class(class).is_final });
        }
        stamps
    }

    /// The most telling stamp that is not an interface.
    pub(super) fn stamp(&mut self, value: Value) -> Option<Stamp> {
        let mut best: Option<Stamp> = None;
        for stamp in self.all_stamps(value) {
            if stamp.exact {
                return Some(stamp);
            }
            if self.oracle.class(stamp.class).kind != ClassKind::Interface
                && best.is_none_or(|best| self.oracle.is_subtype(stamp.class, best.class))
            {
                best = Some(stamp);
            }
        }
        best
    }

    pub(super) fn exact_class(&mut self, value: Value) -> Option<ClassId> {
        self.all_stamps(value).into_iter().find(|stamp| stamp.exact).map(|stamp| stamp.class)
    }

    /// The element class and storage, if the value is known to be an array.
    pub(super) fn array_type(&mut self, value: Value) -> Option<(ClassId, Storage)> {
        let stamp = self.stamp(value)?;
        match self.oracle.class(stamp.class).kind {
            ClassKind::Array { element, storage } => Some((element, storage)),
            _ => None,
        }
    }

    /// Whether the value, if it is not null, is an instance of `target`. `None` if it is not known.
    pub(super) fn is_instance(&mut self, value: Value, target: ClassId) -> Option<bool> {
        let info = self.oracle.class(target);
        let is_class = |kind| matches!(kind, ClassKind::Instance { .. });
        if is_class(info.kind) && info.superclass.is_none() {
            return Some(true);
        }
        for stamp in self.all_stamps(value) {
            if self.oracle.is_subtype(stamp.class, target) {
                return Some(true);
            }
            let both_classes = is_class(info.kind) && is_class(self.oracle.class(stamp.class).kind);
            if stamp.exact || both_classes && !self.oracle.is_subtype(target, stamp.class) {
                return Some(false);
            }
        }
        None
    }

    /// Records what all the inputs of a new phi have in common, each on its own path.
    pub(super) fn describe_phi(&mut self, block: Block, phi: Value) {
        let ty = self.graph[phi].ty;
        let (mut stamps, mut ranges, mut non_null) = (Vec::new(), Vec::new(), ty == Ty::Ref);
        for (from, input) in self.graph[block].predecessors.clone().into_iter().zip(self.graph[phi].inputs.clone()) {
            self.knowledge.dominators.move_to(from);
            if ty == Ty::Int {
                ranges.push(self.knowledge.range(&self.graph, input));
            } else if ty == Ty::Ref {
                non_null = non_null && self.is_null(input) == Some(false);
                if self.graph.as_constant(input) != Some(Constant::Null) && stamps.last() != Some(&None) {
                    stamps.push(self.stamp(input));
                }
            }
        }
        self.knowledge.dominators.move_to(block);
        if let Some(range) = ranges.into_iter().reduce(Range::union).filter(|&range| range != Range::of_type(ty)) {
            self.knowledge.limit(phi, range);
        }
        if non_null {
            self.mark_non_null(phi);
        }
        if let Some(stamp) = stamps.into_iter().reduce(|a, b| self.join_stamps(a?, b?)).flatten() {
            self.refine(phi, stamp.class, stamp.exact);
        }
    }

    fn join_stamps(&mut self, a: Stamp, b: Stamp) -> Option<Stamp> {
        if a == b {
            return Some(a);
        }
        let wider =
            [(a, b), (b, a)].into_iter().find(|(wide, narrow)| self.oracle.is_subtype(narrow.class, wide.class));
        wider.map(|(wide, _)| Stamp { class: wide.class, exact: false })
    }
}

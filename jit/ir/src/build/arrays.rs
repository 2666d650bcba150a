//! Making arrays, and loading and storing their elements.

use super::{Builder, Step};
use crate::analysis::fold::Test;
use crate::analysis::range::Range;
use crate::oracle::{ClassKind, Reading};
use crate::{Access, ClassId, Constant, Op, Reason, Relation, Resume, Storage, Ty, Value};
use std::mem::offset_of;
use tubruk_abi::object::{ARRAY_LENGTH, array_base};
use tubruk_abi::{ClassHead, Fault};
use tubruk_classfile::Kind;

impl Builder<'_, '_> {
    pub(super) fn new_array(&mut self, class: ClassId, storage: Storage, length: Value) -> Value {
        let word = self.class_word(class);
        self.new_array_of(word, storage, length)
    }

    pub(super) fn new_array_of(&mut self, class: Value, storage: Storage, length: Value) -> Value {
        let array =
            self.throwing(Op::NewArray { shift: storage.shift() }, Ty::Ref, &[class, length], Resume::Reexecute);
        self.mark_non_null(array);
        if let Some(class) = self.as_class(class) {
            self.refine(array, class, true);
        }
        let test = self.zero_test(length, Relation::Ge);
        self.knowledge.assume(&self.graph, test);
        array
    }

    pub(super) fn primitive_array(&mut self, element: Kind) -> Step<ClassId> {
        let class = self.oracle.primitive_array(element);
        self.resolved(class)
    }

    pub(super) fn parse_new_reference_array(&mut self, index: u16) -> Step<Value> {
        let element = self.class_at(index)?;
        let class = self.oracle.array_of(element);
        let (class, length) = (self.resolved(class)?, self.pop(Kind::Int)?);
        Ok(self.new_array(class, Storage::Ref, length))
    }

    pub(super) fn parse_new_multi_array(&mut self, index: u16, dimensions: u8) -> Step<Value> {
        let class = self.class_at(index)?;
        let mut inputs = (0..dimensions).map(|_| self.pop(Kind::Int)).collect::<Step<Vec<Value>>>()?;
        inputs.push(self.class_word(class));
        inputs.reverse();
        let array = self.throwing(Op::NewMultiArray, Ty::Ref, &inputs, Resume::Reexecute);
        self.mark_non_null(array);
        self.refine(array, class, true);
        Ok(array)
    }

    /// The length of an array that is not null.
    pub(super) fn length_of(&mut self, array: Value) -> Value {
        let known = self.as_object(array).filter(|_| self.array_type(array).is_some());
        match known.and_then(|object| self.oracle.read(object, ARRAY_LENGTH as u32, Kind::Int, Reading::Final)) {
            Some(length) => self.graph.constant(length),
            None => self.load(Access::LENGTH, &[array]),
        }
    }

    /// Pops an array and an index that is in its bounds.
    fn pop_element(&mut self) -> Step<[Value; 2]> {
        let (index, array) = (self.pop(Kind::Int)?, self.pop_non_null()?);
        let length = self.length_of(array);
        let test = Test::new(index, Relation::ULt, length);
        self.check(test, Reason::BoundsCheck, Fault::IndexOutOfBounds, &[index, length])?;
        Ok([array, index])
    }

    pub(super) fn parse_array_load(&mut self, kind: Kind) -> Step<Value> {
        let [array, index] = self.pop_element()?;
        if let Some(constant) = self.fold_stable_element(array, index, kind) {
            return Ok(self.graph.constant(constant));
        }
        let value = self.load(Access::element(Storage::of(kind)), &[array, index]);
        if kind == Kind::Reference
            && let Some((element, _)) = self.array_type(array)
        {
            self.refine_as_declared(value, element);
        }
        Ok(value)
    }

    fn fold_stable_element(&mut self, array: Value, index: Value, kind: Kind) -> Option<Constant> {
        let storage = Storage::of(kind);
        let (object, index) = (self.as_object(array)?, self.graph.as_integer(index)?);
        let levels = *self.stable_levels.get(&object).filter(|&&levels| levels > 0)?;
        let length = self.length_of(array);
        if self.array_type(array)?.1 != storage || !(0..self.graph.as_integer(length)?).contains(&index) {
            return None;
        }
        let offset = u32::try_from(array_base(storage.shift()) as i64 + (index << storage.shift())).ok()?;
        let value = self.oracle.read(object, offset, kind, Reading::Stable)?;
        if let Constant::Object(inner) = value {
            self.stable_levels.entry(inner).or_insert(levels - 1);
        }
        Some(value)
    }

    pub(super) fn parse_array_store(&mut self, kind: Kind) -> Step {
        let mut value = self.pop(kind)?;
        let element = self.pop_element()?;
        match kind {
            Kind::Reference => self.check_array_store(element[0], value)?,
            Kind::Byte if !self.knowledge.range(&self.graph, value).within(Range::new(0, 1)) => {
                let booleans = self.primitive_array(Kind::Boolean)?;
                let test = Test::new(self.class_of(element[0]), Relation::Eq, self.class_word(booleans));
                let bit = self.narrow(value, Kind::Boolean);
                value = self.select(test, bit, value);
            }
            _ => {}
        }
        self.store(Access::element(Storage::of(kind)), &element, value);
        Ok(())
    }

    fn check_array_store(&mut self, array: Value, value: Value) -> Step {
        let source = &self.graph[value];
        let from_same_array = source.op == Op::Load(Access::element(Storage::Ref)) && source.inputs[0] == array;
        if from_same_array || self.is_null(value) == Some(true) {
            return Ok(());
        }
        // Most arrays are of just the class that they are declared to be.
        if let Some(stamp) = self.stamp(array).filter(|stamp| !stamp.exact)
            && matches!(self.oracle.class(stamp.class).kind, ClassKind::Array { .. })
            && !self.cautious
            && !self.has_failed(Reason::TypeProfile)
        {
            self.guard_class(array, stamp.class)?;
        }
        let element = match (self.exact_class(array), self.array_type(array)) {
            (Some(_), Some((element, _))) if self.is_instance(value, element) == Some(true) => return Ok(()),
            (Some(_), Some((element, _))) => self.class_word(element),
            _ => {
                let class = self.class_of(array);
                self.load_metadata(class, offset_of!(ClassHead, element), Storage::I32)
            }
        };
        self.unless_null(value, |builder| {
            let class = builder.class_of(value);
            let test = builder.subtype_test(class, element);
            builder.check(test, Reason::ArrayStore, Fault::ArrayStore, &[class])
        })
    }
}

//! Adding nodes to the present block, unless what is already known makes them needless.

use super::Builder;
use crate::analysis::fold::Test;
use crate::{Access, Address, Binary, ClassId, Constant, ObjectId, Op, Relation, State, Storage, Ty, Unary, Value};
use smallvec::SmallVec;

impl Builder<'_, '_> {
    pub(super) fn int(&mut self, number: i32) -> Value {
        self.graph.constant(Constant::Int(number))
    }

    pub(super) fn null(&mut self) -> Value {
        self.graph.constant(Constant::Null)
    }

    pub(super) fn class_word(&mut self, class: ClassId) -> Value {
        self.graph.constant(Constant::Class(class))
    }

    pub(super) fn mirror(&mut self, class: ClassId) -> Value {
        let mirror = self.oracle.mirror(class);
        self.graph.constant(Constant::Object(mirror))
    }

    pub(super) fn as_object(&self, value: Value) -> Option<ObjectId> {
        match self.graph.as_constant(value)? {
            Constant::Object(object) => Some(object),
            _ => None,
        }
    }

    pub(super) fn as_class(&self, value: Value) -> Option<ClassId> {
        match self.graph.as_constant(value)? {
            Constant::Class(class) => Some(class),
            _ => None,
        }
    }

    /// Compares a value with zero or null.
    pub(super) fn zero_test(&mut self, value: Value, relation: Relation) -> Test {
        Test::new(value, relation, self.graph.constant(Constant::zero(self.graph[value].ty)))
    }

    pub(super) fn append(&mut self, op: Op, ty: Ty, inputs: &[Value], state: Option<State>) -> Value {
        self.size += 1;
        self.checkpoints.wanted |= op.is_allocation() || matches!(op, Op::Box(_));
        let node = self.graph.append(self.block(), op, ty, inputs, state);
        self.memory.observe(&self.graph, &self.knowledge, node);
        node
    }

    pub(super) fn pure(&mut self, mut op: Op, ty: Ty, inputs: &[Value]) -> Value {
        let mut inputs: SmallVec<[Value; 4]> = inputs.into();
        self.knowledge.find(&mut self.graph, &mut op, ty, &mut inputs).unwrap_or_else(|| {
            self.size += 1;
            let node = self.graph.append(self.block(), op, ty, &inputs, None);
            self.knowledge.record(&self.graph, node);
            node
        })
    }

    pub(super) fn unary(&mut self, op: Unary, ty: Ty, input: Value) -> Value {
        self.pure(Op::Unary(op), ty, &[input])
    }

    pub(super) fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.pure(Op::Binary(op), self.graph[left].ty, &[left, right])
    }

    /// As `binary`, with a constant `Int` on the right.
    pub(super) fn immediate(&mut self, op: Binary, left: Value, right: i32) -> Value {
        let right = self.int(right);
        self.binary(op, left, right)
    }

    pub(super) fn compare(&mut self, test: Test) -> Value {
        self.pure(Op::Compare(test.relation), Ty::Int, &[test.left, test.right])
    }

    pub(super) fn select(&mut self, test: Test, yes: Value, no: Value) -> Value {
        self.pure(Op::Select(test.relation), self.graph[yes].ty, &[test.left, test.right, yes, no])
    }

    pub(super) fn load(&mut self, access: Access, address: &[Value]) -> Value {
        let (op, ty) = (Op::Load(access), access.storage.ty());
        if op.is_pure() {
            return self.pure(op, ty, address);
        }
        self.memory.find(access, address).unwrap_or_else(|| self.append(op, ty, address, None))
    }

    pub(super) fn store(&mut self, access: Access, address: &[Value], value: Value) {
        let barrier = access.storage == Storage::Ref;
        let inputs: SmallVec<[Value; 4]> = address.iter().copied().chain([value]).collect();
        self.append(Op::Store { access, barrier }, Ty::Void, &inputs, None);
    }

    /// A part of a class that never changes.
    pub(super) fn load_metadata(&mut self, class: Value, offset: usize, storage: Storage) -> Value {
        self.load(Access::immutable(Address::Metadata(offset as u32), storage), &[class])
    }

    /// The class word of an object that is not null.
    pub(super) fn class_of(&mut self, object: Value) -> Value {
        match self.exact_class(object) {
            Some(class) => self.class_word(class),
            None => self.load(Access::CLASS, &[object]),
        }
    }
}

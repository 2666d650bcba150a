//! The dispatch on an instruction, and the instructions that need no file of their own.

use super::branches::relation_of;
use super::frame::type_of;
use super::{Builder, Step};
use crate::analysis::fold::Test;
use crate::oracle::{ClassKind, FieldUse};
use crate::{Bailout, Binary, ClassId, Constant, Op, Reason, Relation, Resume, Storage, Ty, Unary, Value};
use tubruk_abi::Fault;
use tubruk_classfile::{BinaryOp, Instruction, Kind};

impl Builder<'_, '_> {
    pub(super) fn parse_instruction(&mut self, instruction: Instruction) -> Step {
        use Instruction as I;
        let result = match instruction {
            I::ConstNull => self.null(),
            I::ConstInt(number) => self.int(number),
            I::ConstLong(number) => self.graph.constant(Constant::Long(number)),
            I::ConstFloat(number) => self.graph.constant(Constant::Float(number.to_bits())),
            I::ConstDouble(number) => self.graph.constant(Constant::Double(number.to_bits())),
            I::LoadConstant { index, .. } => {
                let constant = self.oracle.constant_at(self.frame.method, index);
                let constant = self.resolved(constant)?;
                self.graph.constant(constant)
            }
            I::Load { kind, index } => self.slot(index.into(), kind)?,
            I::Binary { op, kind } => self.parse_binary(op, kind)?,
            I::Negate(kind) => {
                let input = self.pop(kind)?;
                self.unary(Unary::Neg, type_of(kind), input)
            }
            I::Convert { from, to } => {
                let input = self.pop(from)?;
                self.unary(Unary::truncation(Storage::of(to)).unwrap_or(Unary::Convert), type_of(to), input)
            }
            I::Compare { kind, unordered } => {
                let (right, left) = (self.pop(kind)?, self.pop(kind)?);
                self.pure(Op::ThreeWay { unordered }, Ty::Int, &[left, right])
            }
            I::GetStatic(index) => self.parse_get(index, FieldUse { is_static: true, writes: false })?,
            I::GetField(index) => self.parse_get(index, FieldUse { is_static: false, writes: false })?,
            I::ArrayLoad(kind) => self.parse_array_load(kind)?,
            I::ArrayLength => {
                let array = self.pop(Kind::Reference)?;
                self.check_non_null(array)?;
                self.length_of(array)
            }
            I::New(index) => {
                let class = self.class_at(index)?;
                self.new_instance(class)?
            }
            I::NewPrimitiveArray(kind) => {
                let (length, class) = (self.pop(Kind::Int)?, self.primitive_array(kind)?);
                self.new_array(class, Storage::of(kind), length)
            }
            I::NewReferenceArray(index) => self.parse_new_reference_array(index)?,
            I::NewMultiArray { index, dimensions } => self.parse_new_multi_array(index, dimensions)?,
            I::CheckCast(index) => self.parse_check_cast(index)?,
            _ => return self.parse_statement(instruction),
        };
        self.push(result);
        Ok(())
    }

    /// The instructions that push nothing, or push for themselves.
    fn parse_statement(&mut self, instruction: Instruction) -> Step {
        use Instruction as I;
        match instruction {
            I::Nop => Ok(()),
            I::Store { kind, index } => {
                let value = self.pop(kind)?;
                self.set_local(index.into(), value)
            }
            I::Increment { index, amount } => {
                let old = self.slot(index.into(), Kind::Int)?;
                let new = self.immediate(Binary::Add, old, amount.into());
                self.set_local(index.into(), new)
            }
            I::Shuffle(shuffle) if self.frame.slots.len() > self.frame.lock_slot() + shuffle.pattern().0 => {
                shuffle.apply(&mut self.frame.slots);
                Ok(())
            }
            I::If { kind, cond, target } => {
                let value = self.pop(kind)?;
                let test = self.zero_test(value, relation_of(cond));
                Err(self.parse_branch(test, target))
            }
            I::IfCompare { kind, cond, target } => {
                let (right, left) = (self.pop(kind)?, self.pop(kind)?);
                Err(self.parse_branch(Test::new(left, relation_of(cond), right), target))
            }
            I::Goto(target) => Err(self.go_to(target)),
            I::Switch(switch) => self.parse_switch(switch),
            I::Return(kind) => {
                self.poll_before_return();
                let result = (kind != Kind::Void).then(|| self.pop(kind)).transpose()?;
                Err(self.leave_method(result))
            }
            I::Throw => {
                let exception = self.pop_non_null()?;
                Err(self.dispatch_exception(exception))
            }
            I::PutStatic(index) => self.parse_put(index, FieldUse { is_static: true, writes: true }),
            I::PutField(index) => self.parse_put(index, FieldUse { is_static: false, writes: true }),
            I::ArrayStore(kind) => self.parse_array_store(kind),
            I::Invoke { kind, index } => self.parse_invoke(kind, index),
            I::InstanceOf(index) => self.parse_instance_of(index),
            I::MonitorEnter => self.pop_non_null().map(|object| self.lock(object, Resume::AfterCall)),
            I::MonitorExit => self.pop_non_null().map(|object| self.unlock(object)),
            _ => Err(self.abandon(Bailout::Malformed)),
        }
    }

    pub(super) fn pop_non_null(&mut self) -> Step<Value> {
        let object = self.pop(Kind::Reference)?;
        self.check_non_null(object)?;
        Ok(object)
    }

    fn parse_binary(&mut self, op: BinaryOp, kind: Kind) -> Step<Value> {
        let (right, left) = (self.pop(op.right_kind(kind))?, self.pop(kind)?);
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && !type_of(kind).is_float() {
            let test = self.zero_test(right, Relation::Ne);
            self.check(test, Reason::DivisionByZero, Fault::DivisionByZero, &[])?;
        }
        let op = match op {
            BinaryOp::Add => Binary::Add,
            BinaryOp::Sub => Binary::Sub,
            BinaryOp::Mul => Binary::Mul,
            BinaryOp::Div => Binary::Div,
            BinaryOp::Rem => Binary::Rem,
            BinaryOp::Shl => Binary::Shl,
            BinaryOp::Shr => Binary::Shr,
            BinaryOp::Ushr => Binary::UShr,
            BinaryOp::And => Binary::And,
            BinaryOp::Or => Binary::Or,
            BinaryOp::Xor => Binary::Xor,
        };
        Ok(self.binary(op, left, right))
    }

    /// What is left of a value that is returned as this kind.
    pub(super) fn narrow(&mut self, value: Value, kind: Kind) -> Value {
        match (kind, Unary::truncation(Storage::of(kind))) {
            (Kind::Boolean, _) => self.immediate(Binary::And, value, 1),
            (_, Some(truncation)) => self.unary(truncation, Ty::Int, value),
            _ => value,
        }
    }

    pub(super) fn new_instance(&mut self, class: ClassId) -> Step<Value> {
        let size = match self.oracle.class(class).kind {
            ClassKind::Instance { size } => size,
            _ => None,
        };
        let size = self.resolved(size)?;
        self.ensure_initialized(class)?;
        let word = self.class_word(class);

        let object = self.throwing(Op::New { size }, Ty::Ref, &[word], Resume::Reexecute);
        self.mark_non_null(object);
        self.refine(object, class, true);
        Ok(object)
    }
}

//! Handlers for moves, constants and arithmetic.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use tubruk_abi::Fault;
use tubruk_emit::TRUSTED;

use crate::builder::{Builder, kind, value_type};
use crate::format::handler::{Comparison, Number, Operator, Storage};
use crate::format::operands::{Immediate, Slots, Wide};

pub const A: usize = offset_of!(Slots, a);
pub const B: usize = offset_of!(Slots, b);
pub const C: usize = offset_of!(Slots, c);

pub fn compared_type(comparison: Comparison) -> Type {
    match comparison {
        Comparison::Int | Comparison::IntImmediate => I32,
        Comparison::Long | Comparison::LongImmediate => I64,
        Comparison::FloatLess | Comparison::FloatGreater => F32,
        Comparison::DoubleLess | Comparison::DoubleGreater => F64,
    }
}

pub fn nan_is_greater(comparison: Comparison) -> bool {
    matches!(comparison, Comparison::FloatGreater | Comparison::DoubleGreater)
}

impl Builder<'_> {
    pub fn copy(&mut self) {
        let value = self.get(I64, B);
        self.produce::<Slots>(value);
    }

    pub fn immediate(&mut self, ty: Type) -> Value {
        let value = self.operand(I32, offset_of!(Immediate, value));
        if ty == I32 { value } else { self.ins().sextend(ty, value) }
    }

    pub fn constant(&mut self) {
        let value = self.immediate(I64);
        self.produce::<Immediate>(value);
    }

    pub fn wide_constant(&mut self) {
        self.acquire_operands();
        let value = self.operand(I64, offset_of!(Wide, value));
        self.produce::<Wide>(value);
    }

    pub fn root(&mut self) {
        self.acquire_operands();
        let root = self.operand(I64, offset_of!(Wide, value));
        let value = self.ins().load(I64, TRUSTED, root, 0);
        self.produce::<Wide>(value);
    }

    pub fn binary(&mut self, number: Number, operator: Operator) {
        let ty = value_type(number);
        let is_shift = matches!(operator, Operator::ShiftLeft | Operator::ShiftRight | Operator::ShiftRightUnsigned);
        let left = self.get(ty, B);
        let right = self.get(if is_shift { I32 } else { ty }, C);
        let value =
            if ty.is_float() { self.floating(operator, left, right) } else { self.integral(operator, left, right) };
        self.produce::<Slots>(value);
    }

    pub fn binary_immediate(&mut self, number: Number, operator: Operator) {
        let left = self.get(value_type(number), offset_of!(Immediate, source));
        let right = self.immediate(value_type(number));
        let value = self.integral(operator, left, right);
        self.produce::<Immediate>(value);
    }

    fn integral(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        if matches!(operator, Operator::Divide | Operator::Remainder) {
            let zero = self.fault(Fault::DivisionByZero, &[]);
            self.branch_unless(right, zero);
        }
        match operator {
            Operator::Add => self.ins().iadd(left, right),
            Operator::Subtract => self.ins().isub(left, right),
            Operator::Multiply => self.ins().imul(left, right),
            Operator::Divide => self.divide(left, right),
            Operator::Remainder => self.remainder(left, right),
            Operator::And => self.ins().band(left, right),
            Operator::Or => self.ins().bor(left, right),
            Operator::Xor => self.ins().bxor(left, right),
            Operator::ShiftLeft => self.ins().ishl(left, right),
            Operator::ShiftRight => self.ins().sshr(left, right),
            Operator::ShiftRightUnsigned => self.ins().ushr(left, right),
        }
    }

    fn floating(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        match operator {
            Operator::Add => self.ins().fadd(left, right),
            Operator::Subtract => self.ins().fsub(left, right),
            Operator::Multiply => self.ins().fmul(left, right),
            Operator::Divide => self.ins().fdiv(left, right),
            Operator::Remainder => self.float_remainder(left, right),
            _ => unreachable!("{operator:?} takes integers"),
        }
    }

    pub fn negate(&mut self, number: Number) {
        let ty = value_type(number);
        let operand = self.get(ty, B);
        let value = if ty.is_float() { self.ins().fneg(operand) } else { self.ins().ineg(operand) };
        self.produce::<Slots>(value);
    }

    pub fn convert(&mut self, from: Number, to: Number) {
        let (from, to) = (value_type(from), value_type(to));
        let operand = self.get(from, B);
        let value = match (from, to) {
            (I32, I64) => self.ins().sextend(to, operand),
            (I64, I32) => self.ins().ireduce(to, operand),
            (F32, F64) => self.ins().fpromote(to, operand),
            (F64, F32) => self.ins().fdemote(to, operand),
            (I32 | I64, _) => self.ins().fcvt_from_sint(to, operand),
            _ => self.float_to_integer(to, operand),
        };
        self.produce::<Slots>(value);
    }

    pub fn narrow_int(&mut self, storage: Storage) {
        let operand = self.get(I32, B);
        let value = self.narrow(kind(storage), operand);
        self.produce::<Slots>(value);
    }

    pub fn compare(&mut self, comparison: Comparison) {
        let ty = compared_type(comparison);
        let (left, right) = (self.get(ty, B), self.get(ty, C));
        let value = if ty.is_float() {
            self.compare_floats(left, right, nan_is_greater(comparison))
        } else {
            self.compare_integers(left, right)
        };
        self.produce::<Slots>(value);
    }
}

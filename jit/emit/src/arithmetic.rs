//! Arithmetic where Java and Cranelift differ.
//!
//! The rest needs no help: Cranelift's integers wrap, its shifts mask their count as Java's do, and its floating-point
//! operations and conversions to floating point are IEEE 754's.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I32};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use tubruk_abi::Leaf;

use crate::{Emitter, Kind};

impl Emitter<'_> {
    /// `idiv` and `ldiv`. The divisor is not zero.
    pub fn divide(&mut self, dividend: Value, divisor: Value) -> Value {
        if let Some(quotient) = self.divide_by_constant(dividend, divisor) {
            return quotient;
        }
        // Cranelift traps on the least value over -1, where Java wraps.
        let (negate, done) = (self.cold_block(), self.next_block());
        let ty = self.type_of(dividend);
        let result = self.append_block_param(done, ty);
        let minus_one = self.int(ty, -1);
        self.branch_on(IntCC::Equal, divisor, minus_one, negate);
        let quotient = self.ins().sdiv(dividend, divisor);
        self.ins().jump(done, &[quotient.into()]);
        self.switch_to_block(negate);
        let negated = self.ins().ineg(dividend);
        self.ins().jump(done, &[negated.into()]);
        self.switch_to_block(done);
        result
    }

    /// `irem` and `lrem`. The divisor is not zero.
    pub fn remainder(&mut self, dividend: Value, divisor: Value) -> Value {
        match self.divide_by_constant(dividend, divisor) {
            Some(quotient) => {
                let product = self.ins().imul(quotient, divisor);
                self.ins().isub(dividend, product)
            }
            None => self.ins().srem(dividend, divisor),
        }
    }

    /// Divides by a positive constant with a multiplication and shifts (Granlund and Montgomery).
    fn divide_by_constant(&mut self, dividend: Value, divisor: Value) -> Option<Value> {
        let divisor = self.constant_of(divisor).filter(|&divisor| divisor > 1)? as u64;
        let ty = self.type_of(dividend);
        let bits = i64::from(ty.bits());
        let log = i64::from(divisor.next_power_of_two().ilog2());
        let sign = self.ins().sshr_imm_u(dividend, bits - 1);
        if divisor.is_power_of_two() {
            let rounding = self.ins().ushr_imm_u(sign, bits - log);
            let rounded = self.ins().iadd(dividend, rounding);
            return Some(self.ins().sshr_imm_u(rounded, log));
        }
        let multiplier = ((1u128 << (bits - 1 + log)) / u128::from(divisor) + 1) as i64;
        let floor = if ty == I32 {
            let wide = self.ins().sextend(ty.double_width()?, dividend);
            let product = self.ins().imul_imm_s(wide, multiplier);
            let shifted = self.ins().sshr_imm_u(product, bits - 1 + log);
            self.ins().ireduce(ty, shifted)
        } else {
            // The multiplier has its top bit set, so the signed product is short by one dividend.
            let multiplier = self.int(ty, multiplier);
            let high = self.ins().smulhi(dividend, multiplier);
            let corrected = self.ins().iadd(high, dividend);
            self.ins().sshr_imm_u(corrected, log - 1)
        };
        Some(self.ins().isub(floor, sign))
    }

    /// `frem` and `drem`.
    pub fn float_remainder(&mut self, dividend: Value, divisor: Value) -> Value {
        let ty = self.type_of(dividend);
        let leaf = if ty == F32 { Leaf::FloatRemainder } else { Leaf::DoubleRemainder };
        self.call_leaf(leaf, &[dividend, divisor], Some(ty)).expect("the leaf has a result")
    }

    /// `f2i`, `f2l`, `d2i` and `d2l`: they saturate, and NaN gives zero.
    pub fn float_to_integer(&mut self, ty: Type, value: Value) -> Value {
        self.ins().fcvt_to_sint_sat(ty, value)
    }

    /// Narrows an `int` to the range of `kind`, as `i2b`, `i2c`, `i2s` and `ireturn` do. Other kinds are unchanged.
    pub fn narrow(&mut self, kind: Kind, value: Value) -> Value {
        match kind {
            Kind::Boolean => self.ins().band_imm_u(value, 1),
            Kind::Byte | Kind::Short | Kind::Char => {
                let small = self.ins().ireduce(kind.stored_type(), value);
                self.extend(kind, small)
            }
            _ => value,
        }
    }

    /// `lcmp`: -1, 0 or 1.
    pub fn compare_integers(&mut self, left: Value, right: Value) -> Value {
        let greater = self.ins().icmp(IntCC::SignedGreaterThan, left, right);
        let less = self.ins().icmp(IntCC::SignedLessThan, left, right);
        let difference = self.ins().isub(greater, less);
        self.ins().sextend(I32, difference)
    }

    /// `fcmpg` and `dcmpg` if `nan_is_greater`, else `fcmpl` and `dcmpl`.
    pub fn compare_floats(&mut self, left: Value, right: Value, nan_is_greater: bool) -> Value {
        // Both comparisons are false of NaN. Cranelift lacks the unordered ones on aarch64.
        let (high, low) = if nan_is_greater { (right, left) } else { (left, right) };
        let above = self.ins().fcmp(FloatCC::GreaterThan, high, low);
        let not_below = self.ins().fcmp(FloatCC::GreaterThanOrEqual, high, low);
        let count = self.ins().iadd(above, not_below);
        let (count, one) = (self.ins().uextend(I32, count), self.int(I32, 1));
        if nan_is_greater { self.ins().isub(one, count) } else { self.ins().isub(count, one) }
    }
}

//! Arithmetic whose bytecode branches on its operands, done without branches.

use super::Expansion;
use crate::analysis::fold::Test;
use crate::build::calls::Call;
use crate::build::frame::type_of;
use crate::build::{Builder, Step};
use crate::{Binary, Constant, Op, Reason, Relation, Ty, Unary, Value};

#[derive(Clone, Copy)]
pub enum Arithmetic {
    /// `Add`, `Sub` or `Mul`, unless it overflows.
    Exact(Binary),
    /// `Div` or `Rem`, with the quotient rounded down.
    Floored(Binary),
    Round,
    Signum,
    Power,
    Compare,
    CompareUnsigned,
}

pub fn find(class: &[u8], name: &[u8]) -> Option<Arithmetic> {
    Some(match (class, name) {
        (b"java/lang/Math", b"addExact") => Arithmetic::Exact(Binary::Add),
        (b"java/lang/Math", b"subtractExact") => Arithmetic::Exact(Binary::Sub),
        (b"java/lang/Math", b"multiplyExact") => Arithmetic::Exact(Binary::Mul),
        (b"java/lang/Math", b"floorDiv") => Arithmetic::Floored(Binary::Div),
        (b"java/lang/Math", b"floorMod") => Arithmetic::Floored(Binary::Rem),
        (b"java/lang/Math", b"round") => Arithmetic::Round,
        (b"java/lang/Math", b"signum") => Arithmetic::Signum,
        (b"java/lang/Math", b"pow") => Arithmetic::Power,
        (b"java/lang/Integer" | b"java/lang/Long", b"compare") => Arithmetic::Compare,
        (b"java/lang/Integer" | b"java/lang/Long", b"compareUnsigned") => Arithmetic::CompareUnsigned,
        _ => return None,
    })
}

impl Builder<'_, '_> {
    pub(super) fn expand_arithmetic(&mut self, arithmetic: Arithmetic, call: &Call) -> Step<Expansion> {
        let (a, b) = (call.arguments[0], call.arguments[call.arguments.len() - 1]);
        let ty = self.graph[a].ty;
        let b = self.convert(b, ty);
        let result = match arithmetic {
            Arithmetic::Exact(op) => self.exact(op, a, b)?,
            Arithmetic::Floored(op) => self.floored(op, a, b)?,
            Arithmetic::Round => {
                let floor = self.unary(Unary::Floor, ty, a);
                let test = Test::new(self.binary(Binary::Sub, a, floor), Relation::Ge, self.real(ty, 0.5));
                let carry = self.compare(test);
                let [whole, carry] = [floor, carry].map(|part| self.convert(part, type_of(call.result.kind)));
                self.binary(Binary::Add, whole, carry)
            }
            Arithmetic::Signum => {
                let bits = if ty == Ty::Float { Ty::Int } else { Ty::Long };
                let (one, size) = (self.real(ty, 1.0), self.unary(Unary::Abs, ty, a));
                let [raw, one, unsigned] = [a, one, size].map(|real| self.unary(Unary::Reinterpret, bits, real));
                let sign = self.binary(Binary::Xor, raw, unsigned);
                let (unit, test) = (self.binary(Binary::Or, sign, one), self.zero_test(size, Relation::Gt));
                let result = self.select(test, unit, raw);
                self.unary(Unary::Reinterpret, ty, result)
            }
            // The kernel gives the same.
            Arithmetic::Power if b == self.real(ty, 2.0) => self.binary(Binary::Mul, a, a),
            Arithmetic::Power => return Ok(Expansion::Declined),
            Arithmetic::Compare => self.pure(Op::ThreeWay { unordered: 0 }, Ty::Int, &[a, b]),
            Arithmetic::CompareUnsigned => {
                let least = self.graph.integer(ty, if ty == Ty::Int { i32::MIN.into() } else { i64::MIN });
                let signed = [a, b].map(|number| self.binary(Binary::Xor, number, least));
                self.pure(Op::ThreeWay { unordered: 0 }, Ty::Int, &signed)
            }
        };
        Ok(self.convert(result, type_of(call.result.kind)).into())
    }

    fn convert(&mut self, value: Value, ty: Ty) -> Value {
        if self.graph[value].ty == ty { value } else { self.unary(Unary::Convert, ty, value) }
    }

    fn real(&mut self, ty: Ty, number: f32) -> Value {
        let double = Constant::Double(f64::from(number).to_bits());
        self.graph.constant(if ty == Ty::Float { Constant::Float(number.to_bits()) } else { double })
    }

    /// All ones for a negative integer, or else zero.
    fn sign_mask(&mut self, value: Value) -> Value {
        self.immediate(Binary::Shr, value, if self.graph[value].ty == Ty::Int { 31 } else { 63 })
    }

    fn exact(&mut self, op: Binary, a: Value, b: Value) -> Step<Value> {
        let result = self.binary(op, a, b);
        let fits = if self.graph[a].ty == Ty::Int {
            let [a, b, result] = [a, b, result].map(|number| self.convert(number, Ty::Long));
            Test::new(self.binary(op, a, b), Relation::Eq, result)
        } else if op == Binary::Mul {
            Test::new(self.binary(Binary::MulHigh, a, b), Relation::Eq, self.sign_mask(result))
        } else {
            let changed = self.binary(Binary::Xor, a, result);
            let possible = self.binary(Binary::Xor, b, if op == Binary::Add { result } else { a });
            let overflow = self.binary(Binary::And, changed, possible);
            self.zero_test(overflow, Relation::Ge)
        };
        self.guard(fits, Reason::Intrinsic).map(|()| result)
    }

    fn floored(&mut self, op: Binary, a: Value, b: Value) -> Step<Value> {
        let (ty, test) = (self.graph[a].ty, self.zero_test(b, Relation::Ne));
        self.guard(test, Reason::Intrinsic)?;
        let positive = self.graph.as_integer(b).filter(|&divisor| divisor > 0);
        if let Some(divisor) = positive.filter(|divisor| divisor.count_ones() == 1) {
            let mask = self.graph.integer(ty, divisor - 1);
            return Ok(match op {
                Binary::Div => self.immediate(Binary::Shr, a, divisor.ilog2() as i32),
                _ => self.binary(Binary::And, a, mask),
            });
        }
        let quotient = self.binary(Binary::Div, a, b);
        let whole = self.binary(Binary::Mul, quotient, b);
        let remainder = self.binary(Binary::Sub, a, whole);
        // The quotient was rounded up if there is a remainder, and its sign is not the divisor's.
        let mut wrong = remainder;
        if positive.is_none() {
            let (signs, test) = (self.binary(Binary::Xor, remainder, b), self.zero_test(remainder, Relation::Ne));
            wrong = self.select(test, signs, remainder);
        }
        let mask = self.sign_mask(wrong);
        let (rounded, correction) =
            if op == Binary::Div { (quotient, mask) } else { (remainder, self.binary(Binary::And, mask, b)) };
        Ok(self.binary(Binary::Add, rounded, correction))
    }
}

//! Arithmetic that the machine does in an instruction or two, boxing, and index checks.

use super::Expansion;
use crate::analysis::fold::Test;
use crate::build::calls::Call;
use crate::build::frame::type_of;
use crate::build::{Builder, Step};
use crate::{Binary, MethodId, Op, Reason, Relation, Ty, Unary};

#[derive(Clone, Copy)]
pub enum Number {
    Unary(Unary),
    /// Gives an `int` for a `long` too.
    Count(Unary),
    Binary(Binary),
    UnsignedDivision(Binary),
    RotateRight,
    FusedMultiplyAdd,
    Box,
    CheckIndex,
}

pub fn find(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<Number> {
    let Some(class) = class.strip_prefix(b"java/lang/") else {
        return (class == b"jdk/internal/util/Preconditions" && name == b"checkIndex").then_some(Number::CheckIndex);
    };
    Some(match (class, name) {
        (b"Math" | b"StrictMath", _) => match name {
            b"abs" => Number::Unary(Unary::Abs),
            b"sqrt" => Number::Unary(Unary::Sqrt),
            b"floor" => Number::Unary(Unary::Floor),
            b"ceil" => Number::Unary(Unary::Ceil),
            b"rint" => Number::Unary(Unary::Nearest),
            b"min" => Number::Binary(Binary::Min),
            b"max" => Number::Binary(Binary::Max),
            b"multiplyHigh" => Number::Binary(Binary::MulHigh),
            b"unsignedMultiplyHigh" => Number::Binary(Binary::UMulHigh),
            b"fma" => Number::FusedMultiplyAdd,
            _ => return None,
        },
        (b"Integer" | b"Long" | b"Character" | b"Short" | b"Byte", b"valueOf") if descriptor[2] == b')' => Number::Box,
        (b"Integer" | b"Long", _) => match name {
            b"numberOfLeadingZeros" => Number::Count(Unary::LeadingZeros),
            b"numberOfTrailingZeros" => Number::Count(Unary::TrailingZeros),
            b"bitCount" => Number::Count(Unary::BitCount),
            b"reverseBytes" => Number::Unary(Unary::ReverseBytes),
            b"reverse" => Number::Unary(Unary::ReverseBits),
            b"rotateLeft" => Number::Binary(Binary::RotateLeft),
            b"rotateRight" => Number::RotateRight,
            b"divideUnsigned" => Number::UnsignedDivision(Binary::UDiv),
            b"remainderUnsigned" => Number::UnsignedDivision(Binary::URem),
            _ => return None,
        },
        (b"Float", b"floatToRawIntBits" | b"intBitsToFloat")
        | (b"Double", b"doubleToRawLongBits" | b"longBitsToDouble") => Number::Unary(Unary::Reinterpret),
        _ => return None,
    })
}

impl<'a> Builder<'a, '_> {
    pub(super) fn expand_number(&mut self, number: Number, call: &mut Call<'a>, method: MethodId) -> Step<Expansion> {
        let (arguments, ty) = (call.arguments.clone(), type_of(call.result.kind));
        let first = arguments[0];
        Ok(Expansion::from(match number {
            Number::Unary(op) => self.unary(op, ty, first),
            Number::Count(op) => {
                let count = self.unary(op, self.graph[first].ty, first);
                if self.graph[count].ty == Ty::Long { self.unary(Unary::Convert, Ty::Int, count) } else { count }
            }
            Number::Binary(op) => self.binary(op, first, arguments[1]),
            Number::UnsignedDivision(op) => {
                let test = self.zero_test(arguments[1], Relation::Ne);
                self.guard(test, Reason::Intrinsic)?;
                self.binary(op, first, arguments[1])
            }
            Number::RotateRight => {
                let count = self.unary(Unary::Neg, Ty::Int, arguments[1]);
                self.binary(Binary::RotateLeft, first, count)
            }
            Number::FusedMultiplyAdd => self.pure(Op::FusedMultiplyAdd, ty, &arguments),
            Number::CheckIndex => {
                let test = self.zero_test(arguments[1], Relation::Ge);
                self.guard(test, Reason::Intrinsic)?;
                self.guard(Test::new(first, Relation::ULt, arguments[1]), Reason::Intrinsic)?;
                first
            }
            Number::Box => return Ok(self.make_box(method, first)),
        }))
    }
}

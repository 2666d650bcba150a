//! Vector operations, in the forms that Cranelift lowers on every x86-64 and aarch64 processor.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I16X8, I32X4, I64X2};
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, Type};
use tubruk_ir::{Binary, Lane, Node, Unary, Vector};

use super::{Lowering, value_type};

pub fn vector_type(lane: Lane) -> Type {
    match lane {
        Lane::I8 => I8X16,
        Lane::I16 => I16X8,
        Lane::I32 => I32X4,
        Lane::I64 => I64X2,
        Lane::F32 => F32X4,
        Lane::F64 => F64X2,
    }
}

impl Lowering<'_> {
    pub fn vector(&mut self, op: Vector, node: &Node) -> clif::Value {
        let ty = value_type(node.ty);
        match op {
            Vector::Splat => {
                let [mut number] = self.inputs(node);
                if self.emit.type_of(number) != ty.lane_type() {
                    number = self.emit.ins().ireduce(ty.lane_type(), number);
                }
                self.emit.ins().splat(ty, number)
            }
            Vector::Ramp { first, step } => self.lanes_of(ty, |lane| i64::from(first) + lane * i64::from(step)),
            Vector::Extract(lane) => {
                let [vector] = self.inputs(node);
                self.emit.ins().extractlane(vector, lane)
            }
            Vector::Unary(op) => self.vector_unary(op, ty, node),
            Vector::Binary(op @ (Binary::Min | Binary::Max)) if ty.lane_type().is_float() => {
                // Java gives the operand that is NaN, but Cranelift may give any NaN.
                let ([a, b], extreme) = (self.inputs(node), self.binary(op, node));
                [b, a].into_iter().fold(extreme, |other, operand| {
                    let is_nan = self.emit.ins().fcmp(FloatCC::Unordered, operand, operand);
                    let is_nan = self.retyped(ty, is_nan);
                    self.emit.ins().bitselect(is_nan, operand, other)
                })
            }
            Vector::Binary(op) => self.binary(op, node),
            Vector::FusedMultiplyAdd => {
                let [a, b, c] = self.inputs(node);
                self.emit.ins().fma(a, b, c)
            }
            Vector::Compare(relation) => match self.condition(relation, node) {
                (mask, true) => mask,
                (mask, false) => self.emit.ins().bnot(mask),
            },
            Vector::Blend => {
                let [mask, yes, no] = self.inputs(node);
                let mask = self.retyped(ty, mask);
                self.emit.ins().bitselect(mask, yes, no)
            }
            Vector::Widen { high, signed } => {
                let [vector] = self.inputs(node);
                self.widen_lanes(ty, vector, high, signed)
            }
            Vector::Narrow => {
                let halves = self.inputs(node);
                self.narrow_lanes(ty, halves)
            }
        }
    }

    pub fn lanes_of(&mut self, ty: Type, number: impl Fn(i64) -> i64) -> clif::Value {
        let size = ty.lane_type().bytes() as usize;
        let bytes = (0..ty.lane_count()).flat_map(|lane| number(lane.into()).to_le_bytes().into_iter().take(size));
        let constant = self.emit.func.dfg.constants.insert(bytes.collect());
        self.emit.ins().vconst(ty, constant)
    }

    fn retyped(&mut self, ty: Type, vector: clif::Value) -> clif::Value {
        if self.emit.type_of(vector) == ty {
            return vector;
        }
        self.emit.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), vector)
    }

    /// Picks four of the 32-bit words of two vectors.
    fn shuffle_words(&mut self, ty: Type, vectors: [clif::Value; 2], words: [u8; 4]) -> clif::Value {
        let [a, b] = vectors.map(|vector| self.retyped(I8X16, vector));
        let mask =
            self.emit.func.dfg.immediates.push(words.into_iter().flat_map(|word| 4 * word..4 * word + 4).collect());
        let shuffled = self.emit.ins().shuffle(a, b, mask);
        self.retyped(ty, shuffled)
    }

    fn vector_unary(&mut self, op: Unary, ty: Type, node: &Node) -> clif::Value {
        let [x] = self.inputs(node);
        match op {
            Unary::Convert if ty == F32X4 => self.emit.ins().fcvt_from_sint(ty, x),
            Unary::Convert => self.emit.ins().fcvt_to_sint_sat(ty, x),
            Unary::Reinterpret => self.retyped(ty, x),
            _ => self.unary(op, node),
        }
    }

    fn widen_lanes(&mut self, ty: Type, vector: clif::Value, high: bool, signed: bool) -> clif::Value {
        let from = self.emit.type_of(vector);
        if ty == F64X2 {
            let low = if high { self.shuffle_words(from, [vector; 2], [2, 3, 2, 3]) } else { vector };
            if from == F32X4 {
                return self.emit.ins().fvpromote_low(low);
            }
            let wide = self.emit.ins().swiden_low(low);
            return self.emit.ins().fcvt_from_sint(ty, wide);
        }
        match (signed, high) {
            (true, false) => self.emit.ins().swiden_low(vector),
            (true, true) => self.emit.ins().swiden_high(vector),
            (false, false) => self.emit.ins().uwiden_low(vector),
            (false, true) => self.emit.ins().uwiden_high(vector),
        }
    }

    fn narrow_lanes(&mut self, ty: Type, halves: [clif::Value; 2]) -> clif::Value {
        let from = self.emit.type_of(halves[0]);
        if from == I64X2 {
            return self.shuffle_words(ty, halves, [0, 2, 4, 6]);
        }
        if from == F64X2 {
            let halves = halves.map(|half| {
                if ty == F32X4 {
                    return self.emit.ins().fvdemote(half);
                }
                let (whole, zero) = (self.emit.ins().fcvt_to_sint_sat(I64X2, half), self.lanes_of(I64X2, |_| 0));
                self.emit.ins().snarrow(whole, zero)
            });
            return self.shuffle_words(ty, halves, [0, 1, 4, 5]);
        }
        // Cranelift's narrowing saturates, so the upper halves are cleared first.
        let [low, high] = halves.map(|half| {
            let mask = self.lanes_of(from, |_| (1 << ty.lane_bits()) - 1);
            self.emit.ins().band(half, mask)
        });
        self.emit.ins().unarrow(low, high)
    }
}

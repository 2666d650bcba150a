//! Constants, arithmetic, comparisons and subtype tests.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32X4, F64X2, I8, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, ExternalName, GlobalValueData, InstBuilder, MemFlagsData, Opcode};
use tubruk_abi::ClassHead;
use tubruk_code::Target;
use tubruk_emit::Kind;
use tubruk_ir::{Binary, Constant, Node, Relation, Ty, Unary, Value};

use super::{Lowering, value_type};

impl Lowering<'_> {
    pub fn name(&mut self, target: Target) -> ExternalName {
        ExternalName::User(self.emit.func.declare_imported_user_function(self.records.name(target)))
    }

    /// The address of `target`, plus `offset`.
    pub fn symbol(&mut self, target: Target, offset: i64) -> clif::Value {
        let symbol = self.symbols.get(&(target, offset)).copied().unwrap_or_else(|| {
            let colocated = offset == 0 && !matches!(target, Target::Object(_) | Target::Counters);
            let data =
                GlobalValueData::Symbol { name: self.name(target), offset: offset.into(), colocated, tls: false };
            let symbol = self.emit.create_global_value(data);
            self.symbols.insert((target, offset), symbol);
            symbol
        });
        self.emit.ins().symbol_value(I64, symbol)
    }

    /// A constant, with a class or a method in 64 bits.
    pub fn wide_constant(&mut self, constant: Constant) -> clif::Value {
        let target = match constant {
            Constant::Int(value) => return self.emit.int(I32, value.into()),
            Constant::Long(value) => return self.emit.int(I64, value),
            Constant::Float(bits @ 1..) => return self.pooled(F32X4, bits.into()),
            Constant::Double(bits @ 1..) => return self.pooled(F64X2, bits),
            Constant::Float(bits) => return self.emit.ins().f32const(Ieee32::with_bits(bits)),
            Constant::Double(bits) => return self.emit.ins().f64const(Ieee64::with_bits(bits)),
            Constant::Null => return self.emit.int(I64, 0),
            Constant::Object(object) => Target::Object(self.records.objects.index(object)),
            Constant::Class(class) => Target::Class(self.records.classes.index(class)),
            Constant::Method(method) => Target::Method(self.records.methods.index(method)),
        };
        self.symbol(target, 0)
    }

    /// One load, where Cranelift would take a floating-point constant through an integer register.
    fn pooled(&mut self, ty: clif::Type, bits: u64) -> clif::Value {
        let vector = self.lanes_of(ty, |_| bits as i64);
        self.emit.ins().extractlane(vector, 0)
    }

    /// Integer arithmetic with a constant that has a better form than Cranelift finds.
    fn with_constant(&mut self, op: Binary, node: &Node) -> Option<clif::Value> {
        let constant = self.graph.as_integer(node.inputs[1]).filter(|_| matches!(node.ty, Ty::Int | Ty::Long))?;
        let (value, ty) = (self.value(node.inputs[0]), value_type(node.ty));
        let is_power = |number: i64| number > 1 && number.count_ones() == 1;
        Some(match (op, constant) {
            (Binary::Xor, -1) => self.emit.ins().bnot(value),
            (Binary::And, 0xff | 0xffff | 0xffff_ffff) => {
                let small = [I8, I16, I32][(constant.count_ones() / 16) as usize];
                let source =
                    self.emit.operand_of(Opcode::Sextend, value).filter(|&source| self.emit.type_of(source) == small);
                let low = source.unwrap_or_else(|| self.emit.ins().ireduce(small, value));
                self.emit.ins().uextend(ty, low)
            }
            (Binary::Mul, 3..) if is_power(constant - 1) => {
                let shifted = self.emit.ins().ishl_imm_u(value, i64::from(constant.ilog2()));
                self.emit.ins().iadd(value, shifted)
            }
            (Binary::Mul, 3..) if is_power(constant.wrapping_add(1)) => {
                let shifted = self.emit.ins().ishl_imm_u(value, i64::from(constant.count_ones()));
                self.emit.ins().isub(shifted, value)
            }
            _ => return None,
        })
    }

    pub fn constant(&mut self, constant: Constant) -> clif::Value {
        let value = self.wide_constant(constant);
        if matches!(constant, Constant::Class(_) | Constant::Method(_)) { self.emit.word_of(value) } else { value }
    }

    /// A class or a method as an address.
    pub fn metadata(&mut self, value: Value) -> clif::Value {
        let value = match self.graph.as_constant(value) {
            Some(constant) => self.wide_constant(constant),
            None => self.value(value),
        };
        self.emit.widen(value)
    }

    pub fn unary(&mut self, op: Unary, node: &Node) -> clif::Value {
        let [x] = self.inputs(node);
        let (from, ty, emit) = (self.emit.type_of(x), value_type(node.ty), &mut self.emit);
        match op {
            Unary::Neg if node.ty.is_float() => emit.ins().fneg(x),
            Unary::Neg => emit.ins().ineg(x),
            Unary::Abs if node.ty.is_float() => emit.ins().fabs(x),
            Unary::Abs => emit.ins().iabs(x),
            Unary::Sqrt => emit.ins().sqrt(x),
            Unary::Floor => emit.ins().floor(x),
            Unary::Ceil => emit.ins().ceil(x),
            Unary::Nearest => emit.ins().nearest(x),
            Unary::Convert => match (from.is_float(), ty.is_float(), ty.bits() > from.bits()) {
                (false, false, true) => emit.ins().sextend(ty, x),
                (false, false, false) => emit.ins().ireduce(ty, x),
                (false, true, _) => emit.ins().fcvt_from_sint(ty, x),
                (true, false, _) => emit.float_to_integer(ty, x),
                (true, true, true) => emit.ins().fpromote(ty, x),
                (true, true, false) => emit.ins().fdemote(ty, x),
            },
            Unary::ZeroExtend => emit.widen(x),
            Unary::Reinterpret => emit.ins().bitcast(ty, MemFlagsData::new(), x),
            Unary::ToByte => emit.narrow(Kind::Byte, x),
            Unary::ToShort => emit.narrow(Kind::Short, x),
            Unary::ToChar => emit.narrow(Kind::Char, x),
            Unary::LeadingZeros => emit.ins().clz(x),
            Unary::TrailingZeros => emit.ins().ctz(x),
            Unary::BitCount => emit.ins().popcnt(x),
            Unary::ReverseBytes => emit.ins().bswap(x),
            Unary::ReverseBits => emit.ins().bitrev(x),
        }
    }

    pub fn binary(&mut self, op: Binary, node: &Node) -> clif::Value {
        if let Some(result) = self.with_constant(op, node) {
            return result;
        }
        let [a, b] = self.inputs(node);
        let emit = &mut self.emit;
        match (op, node.ty.is_float()) {
            (Binary::Add, true) => emit.ins().fadd(a, b),
            (Binary::Sub, true) => emit.ins().fsub(a, b),
            (Binary::Mul, true) => emit.ins().fmul(a, b),
            (Binary::Div, true) => emit.ins().fdiv(a, b),
            (Binary::Rem, true) => emit.float_remainder(a, b),
            (Binary::Min, true) => emit.ins().fmin(a, b),
            (Binary::Max, true) => emit.ins().fmax(a, b),
            (Binary::Add, _) => emit.ins().iadd(a, b),
            (Binary::Sub, _) => emit.ins().isub(a, b),
            (Binary::Mul, _) => emit.ins().imul(a, b),
            (Binary::Div, _) => emit.divide(a, b),
            (Binary::Rem, _) => emit.remainder(a, b),
            (Binary::Min, _) => emit.ins().smin(a, b),
            (Binary::Max, _) => emit.ins().smax(a, b),
            (Binary::UDiv, _) => emit.ins().udiv(a, b),
            (Binary::URem, _) => emit.ins().urem(a, b),
            (Binary::And, _) => emit.ins().band(a, b),
            (Binary::Or, _) => emit.ins().bor(a, b),
            (Binary::Xor, _) => emit.ins().bxor(a, b),
            (Binary::Shl, _) => emit.ins().ishl(a, b),
            (Binary::Shr, _) => emit.ins().sshr(a, b),
            (Binary::UShr, _) => emit.ins().ushr(a, b),
            (Binary::RotateLeft, _) => emit.ins().rotl(a, b),
            (Binary::MulHigh, _) => emit.ins().smulhi(a, b),
            (Binary::UMulHigh, _) => emit.ins().umulhi(a, b),
        }
    }

    /// A flag about a node's first two inputs, and whether it is set when the relation holds or when it does not.
    pub fn condition(&mut self, relation: Relation, node: &Node) -> (clif::Value, bool) {
        let [a, b] = self.inputs(node);
        if self.emit.type_of(a).lane_type().is_float() {
            // Cranelift lacks the unordered comparisons on aarch64.
            let (code, holds) = match relation {
                Relation::Eq => (FloatCC::Equal, true),
                Relation::Ne => (FloatCC::NotEqual, true),
                Relation::Lt | Relation::UGe => (FloatCC::LessThan, relation == Relation::Lt),
                Relation::Le | Relation::UGt => (FloatCC::LessThanOrEqual, relation == Relation::Le),
                Relation::Gt | Relation::ULe => (FloatCC::GreaterThan, relation == Relation::Gt),
                Relation::Ge | Relation::ULt => (FloatCC::GreaterThanOrEqual, relation == Relation::Ge),
            };
            return (self.emit.ins().fcmp(code, a, b), holds);
        }
        let code = match relation {
            Relation::Eq => IntCC::Equal,
            Relation::Ne => IntCC::NotEqual,
            Relation::Lt => IntCC::SignedLessThan,
            Relation::Le => IntCC::SignedLessThanOrEqual,
            Relation::Gt => IntCC::SignedGreaterThan,
            Relation::Ge => IntCC::SignedGreaterThanOrEqual,
            Relation::ULt => IntCC::UnsignedLessThan,
            Relation::ULe => IntCC::UnsignedLessThanOrEqual,
            Relation::UGt => IntCC::UnsignedGreaterThan,
            Relation::UGe => IntCC::UnsignedGreaterThanOrEqual,
        };
        (self.emit.ins().icmp(code, a, b), true)
    }

    pub fn compare(&mut self, relation: Relation, node: &Node) -> clif::Value {
        let (flag, holds) = self.condition(relation, node);
        let result = self.emit.ins().uextend(I32, flag);
        if holds { result } else { self.emit.ins().bxor_imm_u(result, 1) }
    }

    pub fn three_way(&mut self, unordered: i8, node: &Node) -> clif::Value {
        let [a, b] = self.inputs(node);
        match self.graph[node.inputs[0]].ty {
            Ty::Float | Ty::Double => self.emit.compare_floats(a, b, unordered > 0),
            _ => self.emit.compare_integers(a, b),
        }
    }

    pub fn select(&mut self, relation: Relation, node: &Node) -> clif::Value {
        let (yes, no) = (self.value(node.inputs[2]), self.value(node.inputs[3]));
        let (flag, holds) = self.condition(relation, node);
        if holds { self.emit.ins().select(flag, yes, no) } else { self.emit.ins().select(flag, no, yes) }
    }

    pub fn is_subtype(&mut self, interface: bool, node: &Node) -> clif::Value {
        let (class, target) = (self.metadata(node.inputs[0]), self.metadata(node.inputs[1]));
        let emit = &mut self.emit;
        if interface {
            return emit.implements(class, target);
        }
        let (search, done) = (emit.cold_block(), emit.next_block());
        let result = emit.append_block_param(done, I32);
        let offset = emit.load_word(target, offset_of!(ClassHead, display_offset));
        let (matches, yes) = (emit.display_matches(class, target, offset), emit.int(I32, 1));
        emit.ins().brif(matches, done, &[yes.into()], search, &[]);
        emit.switch_to_block(search);
        let found = emit.search_supertypes(class, target);
        emit.ins().jump(done, &[found.into()]);
        emit.switch_to_block(done);
        result
    }
}

//! Translating the instructions that stay within a block.

use tubruk_abi::call::REGISTER_ARGUMENTS;
use tubruk_classfile::{BinaryOp, Condition, Constant, Instruction, InvokeKind, Kind, MethodDescriptor};

use super::{Location, Previous, Translator};
use crate::code::SiteKind;
use crate::format::handler::{Arity, Comparison, Handler, Number, Operator, Relation, Storage, TypeTest};
use crate::format::operands::{
    CALL_ARGUMENTS, Field, Immediate, Linked, NewArray, NewMultiArray, PROFILED_CALL_ARGUMENTS, Slot, Slots, Static,
    StoreByte, Test, Wide, call_size,
};

pub(crate) fn storage(kind: Kind) -> Storage {
    match kind {
        Kind::Boolean => Storage::Boolean,
        Kind::Byte => Storage::Byte,
        Kind::Char => Storage::Char,
        Kind::Short => Storage::Short,
        Kind::Int | Kind::Float => Storage::Int,
        Kind::Long | Kind::Double | Kind::Void => Storage::Long,
        Kind::Reference => Storage::Reference,
    }
}

pub(crate) fn relation(condition: Condition) -> Relation {
    match condition {
        Condition::Eq => Relation::Equal,
        Condition::Ne => Relation::NotEqual,
        Condition::Lt => Relation::Less,
        Condition::Ge => Relation::GreaterOrEqual,
        Condition::Gt => Relation::Greater,
        Condition::Le => Relation::LessOrEqual,
    }
}

/// Only the small integers need more than a copy of the slot.
pub(super) fn return_handler(kind: Kind) -> Handler {
    Handler::Return(if kind == kind.stack_kind() { Storage::Long } else { storage(kind) })
}

fn number(kind: Kind) -> Number {
    match kind {
        Kind::Long => Number::Long,
        Kind::Float => Number::Float,
        Kind::Double => Number::Double,
        _ => Number::Int,
    }
}

fn operator(op: BinaryOp) -> Operator {
    match op {
        BinaryOp::Add => Operator::Add,
        BinaryOp::Sub => Operator::Subtract,
        BinaryOp::Mul => Operator::Multiply,
        BinaryOp::Div => Operator::Divide,
        BinaryOp::Rem => Operator::Remainder,
        BinaryOp::Shl => Operator::ShiftLeft,
        BinaryOp::Shr => Operator::ShiftRight,
        BinaryOp::Ushr => Operator::ShiftRightUnsigned,
        BinaryOp::And => Operator::And,
        BinaryOp::Or => Operator::Or,
        BinaryOp::Xor => Operator::Xor,
    }
}

fn slots(a: Slot, b: Slot, c: Slot) -> Slots {
    Slots { handler: 0, a, b, c }
}

impl Translator<'_> {
    /// Yields whether control falls through.
    #[inline(always)]
    pub(super) fn instruction(&mut self, instruction: Instruction) -> bool {
        use Instruction as I;
        match instruction {
            I::Nop => {}
            I::ConstNull => self.push(Location::Constant(0), Kind::Reference),
            I::ConstInt(value) => self.push(Location::Constant(value.into()), Kind::Int),
            I::ConstLong(value) => self.constant(Constant::Long(value), 0),
            I::ConstFloat(value) => self.constant(Constant::Float(value), 0),
            I::ConstDouble(value) => self.constant(Constant::Double(value), 0),
            I::LoadConstant { index, .. } => self.constant(self.body.class().constant(index), index),
            I::Load { kind, index } => self.push(Location::Slot(index), kind),
            I::Store { kind, index } => self.store(index, kind),
            I::Increment { index, amount } => self.increment(index, amount),
            I::Shuffle(shuffle) => self.shuffle(shuffle),

            I::Binary { op, kind } => self.binary(op, kind),
            I::Negate(kind) => self.unary(Handler::Negate(number(kind)), kind, kind),
            I::Convert { from, to } if to != to.stack_kind() => self.unary(Handler::Narrow(storage(to)), from, to),
            I::Convert { from, to } => self.unary(Handler::Convert(number(from), number(to)), from, to),
            I::Compare { kind, unordered } => self.compare(kind, unordered > 0),

            I::If { kind, cond, target } => self.branch_on_zero(kind, cond, target),
            I::IfCompare { kind, cond, target } => self.branch_on_pair(kind, cond, target),
            I::Goto(target) => self.goto(target),
            I::Switch(switch) => self.switch(switch),
            I::Return(kind) => self.leave(kind),
            I::Throw => {
                let operands = slots(self.operand(1), 0, 0);
                self.consume(SiteKind::Plain, Handler::Throw, operands, 1, Kind::Void);
            }

            I::ArrayLength => {
                let operands = slots(self.own_slot(1), self.operand(1), 0);
                self.consume(SiteKind::Plain, Handler::ArrayLength, operands, 1, Kind::Int);
            }
            I::ArrayLoad(kind) => {
                let operands = slots(self.own_slot(2), self.operand(2), self.operand(1));
                self.consume(SiteKind::Plain, Handler::LoadElement(storage(kind)), operands, 2, kind);
            }
            I::ArrayStore(kind) => self.store_element(kind),
            I::GetField(index) => {
                let operands = Field { value: self.own_slot(1), object: self.operand(1), ..Default::default() };
                self.consume(SiteKind::GetField(index), Handler::Resolve, operands, 1, self.field_kind(index));
            }
            I::PutField(index) => {
                let width = self.field_kind(index).slots();
                let operands =
                    Field { value: self.operand(width), object: self.operand(width + 1), ..Default::default() };
                self.consume(SiteKind::PutField(index), Handler::Resolve, operands, width + 1, Kind::Void);
            }
            I::GetStatic(index) => {
                let operands = Static { value: self.own_slot(0), ..Default::default() };
                self.consume(SiteKind::GetStatic(index), Handler::Resolve, operands, 0, self.field_kind(index));
            }
            I::PutStatic(index) => {
                let width = self.field_kind(index).slots();
                let operands = Static { value: self.operand(width), ..Default::default() };
                self.consume(SiteKind::PutStatic(index), Handler::Resolve, operands, width, Kind::Void);
            }

            I::Invoke { kind, index } => self.invoke(kind, index),
            I::New(index) => {
                let operands = Linked { value: self.own_slot(0), ..Default::default() };
                self.consume(SiteKind::New(index), Handler::Resolve, operands, 0, Kind::Reference);
            }
            I::NewPrimitiveArray(kind) => self.new_array(SiteKind::NewPrimitiveArray(kind)),
            I::NewReferenceArray(index) => self.new_array(SiteKind::NewReferenceArray(index)),
            I::NewMultiArray { index, dimensions } => self.new_multi_array(index, dimensions.into()),
            I::CheckCast(index) => self.test(index, TypeTest::CheckCast, Kind::Reference),
            I::InstanceOf(index) => self.test(index, TypeTest::InstanceOf, Kind::Int),
            I::MonitorEnter => self.monitor(Handler::MonitorEnter),
            I::MonitorExit => self.monitor(Handler::MonitorExit),
            // Resolving it throws.
            I::Illegal => self.consume(SiteKind::Plain, Handler::Resolve, Slots::default(), 0, Kind::Void),
        }
        instruction.falls_through()
    }

    /// Emits an operation with a site, and applies its effect on the stack.
    #[inline]
    fn consume<T>(&mut self, kind: SiteKind, handler: Handler, operands: T, popped: u16, result: Kind) {
        let offset = self.emit_at_site(kind, handler, operands);
        self.produced(offset, popped, result);
    }

    fn field_kind(&self, index: u16) -> Kind {
        Kind::of(self.body.class().member_ref(index).descriptor)
    }

    /// `index` matters only for a constant that needs resolution.
    fn constant(&mut self, constant: Constant, index: u16) {
        let (bits, kind) = match constant {
            Constant::Integer(value) => (value.into(), Kind::Int),
            Constant::Long(value) => (value, Kind::Long),
            Constant::Float(value) => ((value.to_bits() as i32).into(), Kind::Float),
            Constant::Double(value) => (value.to_bits() as i64, Kind::Double),
            _ => {
                let operands = Wide { destination: self.own_slot(0), ..Default::default() };
                let result = if let Constant::Dynamic { descriptor, .. } = constant {
                    Kind::of(descriptor)
                } else {
                    Kind::Reference
                };
                return self.consume(SiteKind::Constant(index), Handler::Resolve, operands, 0, result);
            }
        };
        self.push(Location::Constant(bits), kind);
    }

    fn increment(&mut self, counter: Slot, increment: i16) {
        self.release_locals(counter, Kind::Int);
        let operands = Immediate { handler: 0, destination: counter, source: counter, value: increment.into() };
        let offset = self.output.emit(Handler::BinaryImmediate(Number::Int, Operator::Add), operands);
        self.leave_for_next(Previous::Increment { offset, counter, increment });
    }

    fn unary(&mut self, handler: Handler, from: Kind, to: Kind) {
        let operands = slots(self.own_slot(from.slots()), self.operand(from.slots()), 0);
        let offset = self.output.emit(handler, operands);
        self.produced(offset, from.slots(), to);
    }

    fn binary(&mut self, op: BinaryOp, kind: Kind) {
        let right = op.right_kind(kind).slots();
        let left = right + kind.slots();
        let is_integral = matches!(kind, Kind::Int | Kind::Long);
        let commutes = matches!(op, BinaryOp::Add | BinaryOp::Mul | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
        let small = |location| match location {
            Location::Constant(value) if is_integral => i32::try_from(value).ok(),
            _ => None,
        };
        let immediate = small(self.peek(right)).map(|value| (left, value));
        let immediate = immediate.or(small(self.peek(left)).filter(|_| commutes).map(|value| (right, value)));

        let destination = self.own_slot(left);
        let (handler, source, other) = match immediate {
            Some((variable, _)) => (Handler::BinaryImmediate(number(kind), operator(op)), self.operand(variable), 0),
            None => (Handler::Binary(number(kind), operator(op)), self.operand(left), self.operand(right)),
        };
        let can_throw = is_integral && matches!(op, BinaryOp::Div | BinaryOp::Rem);
        if can_throw {
            self.output.add_site(self.position, SiteKind::Plain);
        }
        let offset = match immediate {
            Some((_, value)) => self.output.emit(handler, Immediate { handler: 0, destination, source, value }),
            None => self.output.emit(handler, slots(destination, source, other)),
        };
        if can_throw {
            self.observe_site(offset);
        }
        self.produced(offset, left, kind);
    }

    fn compare(&mut self, kind: Kind, nan_is_greater: bool) {
        let comparison = match (kind, nan_is_greater) {
            (Kind::Float, false) => Comparison::FloatLess,
            (Kind::Float, true) => Comparison::FloatGreater,
            (Kind::Double, false) => Comparison::DoubleLess,
            (Kind::Double, true) => Comparison::DoubleGreater,
            _ => Comparison::Long,
        };
        let width = kind.slots();
        let left = self.operand(2 * width);
        let right = if kind == Kind::Long { self.branch_operand(width) } else { Location::Slot(self.operand(width)) };
        // A branch that fuses with this takes back what follows, an immediate's own operation included.
        let start = self.output.offset();
        let operands = slots(self.own_slot(2 * width), left, self.operand(width));
        let offset = self.output.emit(Handler::Compare(comparison), operands);
        self.produced(offset, 2 * width, Kind::Int);
        self.leave_for_next(Previous::Compare { offset: start, comparison, left, right });
    }

    fn store_element(&mut self, kind: Kind) {
        let popped = kind.slots() + 2;
        let (array, index, value) = (self.operand(popped), self.operand(popped - 1), self.operand(popped - 2));
        let handler = Handler::StoreElement(storage(kind));
        match kind {
            Kind::Reference => {
                let operands = Test { destination: array, object: value, class: index.into(), ..Default::default() };
                let test = TypeTest::ArrayStore;
                self.consume(SiteKind::Test(test, 0), Handler::Test(test), operands, popped, Kind::Void);
            }
            Kind::Byte => {
                let operands = StoreByte { handler: 0, value, array, index, boolean_class: self.boolean_class };
                self.consume(SiteKind::Plain, handler, operands, popped, Kind::Void);
            }
            _ => self.consume(SiteKind::Plain, handler, slots(value, array, index), popped, Kind::Void),
        }
    }

    fn invoke(&mut self, kind: InvokeKind, index: u16) {
        let mut parameters = MethodDescriptor::new(self.body.class().member_ref(index).descriptor).parameters();
        let count = parameters
            .by_ref()
            .fold(kind.has_receiver().into(), |count, parameter| parameter.kind.slots().saturating_add(count));
        for argument in (1..=count).rev() {
            self.operand(argument);
        }
        // Within an interface, `invokespecial` checks its receiver, for which only the larger layout has room.
        let is_plain = kind == InvokeKind::Static || kind == InvokeKind::Special && !self.body.class().is_interface();
        let arity = Arity::of(count.into());
        let (site, list) = match is_plain {
            true => (SiteKind::Call(arity, kind, index), CALL_ARGUMENTS),
            false => (SiteKind::ProfiledCall(arity, kind, index), PROFILED_CALL_ARGUMENTS),
        };
        self.output.add_site(self.position, site);
        let offset = self.output.emit(Handler::Resolve, Linked { value: self.own_slot(count), ..Default::default() });
        self.output.extend_to(offset as usize + call_size(list, count.into()));
        let mut entry = offset as usize + list;
        for argument in 0..count {
            if usize::from(argument) == REGISTER_ARGUMENTS {
                self.output.write(entry, count);
                entry += size_of::<Slot>();
            }
            let slot = self.operand(count - argument);
            self.output.write(entry, slot);
            entry += size_of::<Slot>();
        }
        self.observe_site(offset);
        self.produced(offset, count, parameters.return_type().kind);
    }

    fn new_array(&mut self, site: SiteKind) {
        let operands = NewArray { destination: self.own_slot(1), length: self.operand(1), ..Default::default() };
        self.consume(site, Handler::Resolve, operands, 1, Kind::Reference);
    }

    fn new_multi_array(&mut self, index: u16, dimensions: u16) {
        (self.depth(dimensions)..self.stack.len()).for_each(|depth| self.settle(depth));
        let lengths = self.own_slot(dimensions);
        let operands =
            NewMultiArray { destination: lengths, lengths, dimensions: dimensions.into(), ..Default::default() };
        self.consume(SiteKind::NewMultiArray(index), Handler::Resolve, operands, dimensions, Kind::Reference);
    }

    fn test(&mut self, index: u16, test: TypeTest, result: Kind) {
        let operands = Test { destination: self.own_slot(1), object: self.operand(1), ..Default::default() };
        self.consume(SiteKind::Test(test, index), Handler::UnresolvedTest(test), operands, 1, result);
    }

    fn monitor(&mut self, handler: Handler) {
        let operands = slots(self.layout.spare, self.operand(1), 0);
        let handler = if self.tracks_monitors { Handler::TrackMonitors } else { handler };
        self.consume(SiteKind::Plain, handler, operands, 1, Kind::Void);
    }
}

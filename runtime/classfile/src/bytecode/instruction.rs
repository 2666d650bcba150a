//! Decoded instructions, with each family of opcodes folded into one variant, and their effects on the stack.

use crate::reader::u32_at;
use crate::{ClassFile, Constant, Kind, MethodDescriptor};

/// Targets are absolute positions. An `index` is a local's slot or a constant's index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction<'a> {
    Nop,
    ConstNull,
    ConstInt(i32),
    ConstLong(i64),
    ConstFloat(f32),
    ConstDouble(f64),
    /// `ldc` and `ldc_w`, or `ldc2_w` when `wide`: then the constant fills two slots.
    LoadConstant {
        index: u16,
        wide: bool,
    },
    Load {
        kind: Kind,
        index: u16,
    },
    Store {
        kind: Kind,
        index: u16,
    },
    Increment {
        index: u16,
        amount: i16,
    },
    /// `Byte` serves boolean arrays too.
    ArrayLoad(Kind),
    ArrayStore(Kind),
    Shuffle(Shuffle),
    /// A shift's count is an `Int` whatever the kind.
    Binary {
        op: BinaryOp,
        kind: Kind,
    },
    Negate(Kind),
    /// `to` is `Byte`, `Char` or `Short` for the narrowing conversions of an `Int`.
    Convert {
        from: Kind,
        to: Kind,
    },
    /// `lcmp`, `fcmp` and `dcmp`; `unordered` is the result for a NaN, -1 or 1.
    Compare {
        kind: Kind,
        unordered: i8,
    },
    /// Compares an `Int` with zero, or a `Reference` with null.
    If {
        kind: Kind,
        cond: Condition,
        target: u32,
    },
    /// Compares two values of kind `Int` or `Reference`.
    IfCompare {
        kind: Kind,
        cond: Condition,
        target: u32,
    },
    Goto(u32),
    Switch(Switch<'a>),
    Return(Kind),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke {
        kind: InvokeKind,
        index: u16,
    },
    New(u16),
    NewPrimitiveArray(Kind),
    /// The constant names the element class.
    NewReferenceArray(u16),
    /// The constant names the array class.
    NewMultiArray {
        index: u16,
        dimensions: u8,
    },
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
    /// Malformed code, which only an unverified method has. Control does not pass it.
    Illegal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

impl BinaryOp {
    /// The kind of the right operand, given that of the left.
    pub fn right_kind(self, left: Kind) -> Kind {
        if matches!(self, Self::Shl | Self::Shr | Self::Ushr) { Kind::Int } else { left }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

impl Condition {
    pub(super) const ALL: [Self; 6] = [Self::Eq, Self::Ne, Self::Lt, Self::Ge, Self::Gt, Self::Le];

    pub fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

impl InvokeKind {
    pub fn has_receiver(self) -> bool {
        !matches!(self, Self::Static | Self::Dynamic)
    }
}

/// The instructions that move slots about without regard to their types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
}

impl Shuffle {
    /// How many slots are popped, and which of them are then pushed. Slot 0 is the deepest.
    #[inline]
    pub fn pattern(self) -> (usize, &'static [usize]) {
        match self {
            Self::Pop => (1, &[]),
            Self::Pop2 => (2, &[]),
            Self::Dup => (1, &[0, 0]),
            Self::DupX1 => (2, &[1, 0, 1]),
            Self::DupX2 => (3, &[2, 0, 1, 2]),
            Self::Dup2 => (2, &[0, 1, 0, 1]),
            Self::Dup2X1 => (3, &[1, 2, 0, 1, 2]),
            Self::Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
            Self::Swap => (2, &[1, 0]),
        }
    }

    /// Shuffles a stack that has one element for each slot. A stack that is too shallow is left alone.
    pub fn apply<T: Copy>(self, stack: &mut Vec<T>) {
        let (popped, pushed) = self.pattern();
        let Some(base) = stack.len().checked_sub(popped) else { return };
        let old: [T; 4] = std::array::from_fn(|slot| stack[base + slot.min(popped - 1)]);
        stack.truncate(base);
        stack.extend(pushed.iter().map(|&slot| old[slot]));
    }
}

/// A `tableswitch` or `lookupswitch`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Switch<'a> {
    pub default: u32,
    /// The first key of a `tableswitch`, whose keys are consecutive.
    pub low: Option<i32>,
    pub(super) bci: u32,
    pub(super) rows: &'a [u8],
    /// Replaces the encoded targets where subroutines were inlined.
    pub(super) moved: Option<&'a [u32]>,
}

impl<'a> Switch<'a> {
    /// Each key with its target, by increasing key.
    pub fn cases(self) -> impl ExactSizeIterator<Item = (i32, u32)> + DoubleEndedIterator + Clone + 'a {
        let width = if self.low.is_some() { 4 } else { 8 };
        self.rows.chunks_exact(width).enumerate().map(move |(number, row)| {
            let key = self.low.map_or(u32_at(row, 0) as i32, |low| low.wrapping_add(number as i32));
            (key, self.moved.map_or(self.bci.wrapping_add(u32_at(row, width - 4)), |targets| targets[number]))
        })
    }
}

/// Slots popped, then slots pushed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackEffect {
    pub pops: u16,
    pub pushes: u16,
    /// The stack kind of the pushed value; `Void` for none, and for a [`Shuffle`].
    pub result: Kind,
}

impl<'a> Instruction<'a> {
    /// Whether control can go on to the next instruction.
    #[inline]
    pub fn falls_through(&self) -> bool {
        !matches!(self, Self::Goto(_) | Self::Switch(_) | Self::Return(_) | Self::Throw | Self::Illegal)
    }

    /// Where the instruction can jump to: for a switch, the default and then each case.
    #[inline]
    pub fn targets(&self) -> impl Iterator<Item = u32> + use<'a> {
        let (first, cases) = match *self {
            Self::If { target, .. } | Self::IfCompare { target, .. } | Self::Goto(target) => (Some(target), None),
            Self::Switch(switch) => (Some(switch.default), Some(switch.cases())),
            _ => (None, None),
        };
        first.into_iter().chain(cases.into_iter().flatten().map(|(_, target)| target))
    }

    pub fn stack_effect(&self, class: &ClassFile) -> StackEffect {
        use Kind::{Double, Float, Int, Long, Reference, Void};
        let field = |index| Kind::of(class.member_ref(index).descriptor);
        let (pops, result) = match *self {
            Self::Nop | Self::Increment { .. } | Self::Goto(_) | Self::Illegal => (0, Void),
            Self::ConstNull | Self::New(_) => (0, Reference),
            Self::ConstInt(_) => (0, Int),
            Self::ConstLong(_) => (0, Long),
            Self::ConstFloat(_) => (0, Float),
            Self::ConstDouble(_) => (0, Double),
            Self::LoadConstant { index, .. } => match class.constant(index) {
                Constant::Integer(_) => (0, Int),
                Constant::Long(_) => (0, Long),
                Constant::Float(_) => (0, Float),
                Constant::Double(_) => (0, Double),
                Constant::Dynamic { descriptor, .. } => (0, Kind::of(descriptor)),
                _ => (0, Reference),
            },
            Self::Load { kind, .. } => (0, kind),
            Self::Store { kind, .. } | Self::Return(kind) => (kind.slots(), Void),
            Self::ArrayLoad(kind) => (2, kind),
            Self::ArrayStore(kind) => (2 + kind.slots(), Void),
            Self::Shuffle(shuffle) => {
                let (popped, pushed) = shuffle.pattern();
                return StackEffect { pops: popped as u16, pushes: pushed.len() as u16, result: Void };
            }
            Self::Binary { op, kind } => (kind.slots() + op.right_kind(kind).slots(), kind),
            Self::Negate(kind) => (kind.slots(), kind),
            Self::Convert { from, to } => (from.slots(), to),
            Self::Compare { kind, .. } => (2 * kind.slots(), Int),
            Self::If { .. } | Self::Switch(_) | Self::Throw | Self::MonitorEnter | Self::MonitorExit => (1, Void),
            Self::IfCompare { .. } => (2, Void),
            Self::GetStatic(index) => (0, field(index)),
            Self::PutStatic(index) => (field(index).slots(), Void),
            Self::GetField(index) => (1, field(index)),
            Self::PutField(index) => (1 + field(index).slots(), Void),
            Self::Invoke { kind, index } => {
                let descriptor = MethodDescriptor::new(class.member_ref(index).descriptor);
                (descriptor.parameter_slots().saturating_add(kind.has_receiver().into()), descriptor.return_type().kind)
            }
            Self::NewPrimitiveArray(_) | Self::NewReferenceArray(_) | Self::CheckCast(_) => (1, Reference),
            Self::NewMultiArray { dimensions, .. } => (dimensions.into(), Reference),
            Self::ArrayLength | Self::InstanceOf(_) => (1, Int),
        };
        StackEffect { pops, pushes: result.slots(), result: result.stack_kind() }
    }
}

//! The operations. A comment's `[..]` lists the inputs.
//!
//! Nothing here checks for null, bounds or a zero divisor: guards and branches before a node do that. A class or a
//! method is an `Int` that holds its address.

use crate::graph::{Layout, Table};
use crate::{ClassId, Lane, MethodId, ObjectId, Trap, Vector};
use tubruk_abi::{Fault, Helper, Leaf, object};
use tubruk_classfile::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Void,
    Int,
    Long,
    Float,
    Double,
    Ref,
    Vector(Lane),
}

impl Ty {
    /// How many argument or frame slots a value takes.
    pub fn slots(self) -> usize {
        match self {
            Ty::Void | Ty::Vector(_) => 0,
            Ty::Long | Ty::Double => 2,
            Ty::Int | Ty::Float | Ty::Ref => 1,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Ty::Float | Ty::Double | Ty::Vector(Lane::F32 | Lane::F64))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Int(i32),
    Long(i64),
    /// The bits of a `float`.
    Float(u32),
    /// The bits of a `double`.
    Double(u64),
    Null,
    Object(ObjectId),
    /// A class word.
    Class(ClassId),
    /// A method's address.
    Method(MethodId),
}

impl Constant {
    pub fn ty(self) -> Ty {
        match self {
            Constant::Int(_) | Constant::Class(_) | Constant::Method(_) => Ty::Int,
            Constant::Long(_) => Ty::Long,
            Constant::Float(_) => Ty::Float,
            Constant::Double(_) => Ty::Double,
            Constant::Null | Constant::Object(_) => Ty::Ref,
        }
    }

    /// The value of a new field.
    pub fn zero(ty: Ty) -> Constant {
        match ty {
            Ty::Int | Ty::Void | Ty::Vector(_) => Constant::Int(0),
            Ty::Long => Constant::Long(0),
            Ty::Float => Constant::Float(0),
            Ty::Double => Constant::Double(0),
            Ty::Ref => Constant::Null,
        }
    }
}

/// A comparison of two values of one type. `U` means unsigned for integers, and "or unordered" for floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Eq,
    /// True of unordered floats.
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    ULt,
    ULe,
    UGt,
    UGe,
}

impl Relation {
    /// The relation that holds between values of type `ty` exactly when this one does not.
    pub fn negated(self, ty: Ty) -> Relation {
        use Relation::*;
        let (integer, float) = match self {
            Eq => (Ne, Ne),
            Ne => (Eq, Eq),
            Lt => (Ge, UGe),
            Le => (Gt, UGt),
            Gt => (Le, ULe),
            Ge => (Lt, ULt),
            ULt => (UGe, Ge),
            ULe => (UGt, Gt),
            UGt => (ULe, Le),
            UGe => (ULt, Lt),
        };
        if ty.is_float() { float } else { integer }
    }

    /// The same relation with its operands exchanged.
    pub fn swapped(self) -> Relation {
        use Relation::*;
        match self {
            Eq | Ne => self,
            Lt => Gt,
            Le => Ge,
            Gt => Lt,
            Ge => Le,
            ULt => UGt,
            ULe => UGe,
            UGt => ULt,
            UGe => ULe,
        }
    }
}

/// The result's type is the node's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    /// Of any numeric type.
    Abs,
    Sqrt,
    Floor,
    Ceil,
    /// To the nearest whole number, ties to even.
    Nearest,
    /// Java's conversion between two of `Int`, `Long`, `Float` and `Double`.
    Convert,
    /// `Int` to `Long`, with zeros above.
    ZeroExtend,
    /// The same bits, between `Int` and `Float` or `Long` and `Double`.
    Reinterpret,
    ToByte,
    ToShort,
    ToChar,
    /// These three give the input's type.
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
    ReverseBits,
}

impl Unary {
    /// What a store and a load of a field or element do to an `Int`.
    pub fn truncation(storage: Storage) -> Option<Unary> {
        match storage {
            Storage::I8 => Some(Unary::ToByte),
            Storage::I16 => Some(Unary::ToShort),
            Storage::U16 => Some(Unary::ToChar),
            _ => None,
        }
    }
}

/// Java's arithmetic. Both inputs have the node's type, except that a shift's count is an `Int`, taken modulo the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// An integer divisor is not zero. It may be -1.
    Div,
    Rem,
    UDiv,
    URem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    UShr,
    RotateLeft,
    /// As `Math.min`, for any numeric type.
    Min,
    Max,
    /// The upper half of the product.
    MulHigh,
    UMulHigh,
}

/// How a value lies in memory. A load extends small integers to `Int`, and a store truncates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    I8,
    U8,
    I16,
    U16,
    I32,
    I64,
    F32,
    F64,
    /// A compressed reference.
    Ref,
    /// A reference as a full address, outside the heap. Only loaded.
    Root,
}

impl Storage {
    /// How a field or an element of this kind lies in memory.
    pub fn of(kind: Kind) -> Storage {
        match kind {
            Kind::Boolean | Kind::Byte => Storage::I8,
            Kind::Char => Storage::U16,
            Kind::Short => Storage::I16,
            Kind::Int => Storage::I32,
            Kind::Long => Storage::I64,
            Kind::Float => Storage::F32,
            Kind::Double => Storage::F64,
            Kind::Reference | Kind::Void => Storage::Ref,
        }
    }

    pub fn ty(self) -> Ty {
        match self {
            Storage::I8 | Storage::U8 | Storage::I16 | Storage::U16 | Storage::I32 => Ty::Int,
            Storage::I64 => Ty::Long,
            Storage::F32 => Ty::Float,
            Storage::F64 => Ty::Double,
            Storage::Ref | Storage::Root => Ty::Ref,
        }
    }

    /// The base-2 logarithm of the size in bytes.
    pub fn shift(self) -> u8 {
        match self {
            Storage::I8 | Storage::U8 => 0,
            Storage::I16 | Storage::U16 => 1,
            Storage::I32 | Storage::F32 => 2,
            Storage::Ref => object::reference_size().ilog2() as u8,
            Storage::I64 | Storage::F64 | Storage::Root => 3,
        }
    }
}

/// Where an access goes. Its inputs come first among the node's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// `[object]`, at a byte offset. A static field is a field of its class's mirror.
    Field(u32),
    /// `[array, index]`: at `array_base(shift) + (index << shift)`, by the storage's shift. The index is not negative.
    Element,
    /// `[array, index]`: at `offset + (index << shift)`. The index is not negative. Only the last passes make these.
    Indexed { shift: u8, offset: i32 },
    /// `[object or null, Long]`: their sum.
    Offset,
    /// `[class or method]`, at a byte offset.
    Metadata(u32),
    /// `[]`: at a byte offset in the thread.
    Thread(u32),
}

impl Address {
    pub fn inputs(self) -> usize {
        match self {
            Address::Thread(_) => 0,
            Address::Field(_) | Address::Metadata(_) => 1,
            Address::Element | Address::Indexed { .. } | Address::Offset => 2,
        }
    }
}

/// A set of memory locations. Two different sets are disjoint, unless one is `Any`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alias {
    /// Never changes once it can be read: a class word, an array's length, most metadata.
    Immutable,
    /// The field that this class declares at this offset.
    Field(ClassId, u32),
    /// The elements of all arrays with this storage. `boolean[]` counts as `I8`.
    Elements(Storage),
    OffHeap,
    Any,
}

impl Alias {
    /// Whether a write to this set can change something in `read`.
    pub fn clobbers(self, read: Alias) -> bool {
        read != Alias::Immutable && (self == read || self == Alias::Any || read == Alias::Any)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Plain,
    /// Happens exactly once, where it stands.
    Opaque,
    /// Acquire for a load, release for a store.
    AcquireRelease,
    Volatile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub address: Address,
    pub storage: Storage,
    pub alias: Alias,
    pub order: Order,
}

impl Access {
    pub const CLASS: Access = Access::immutable(Address::Field(object::CLASS as u32), Storage::I32);
    pub const LENGTH: Access = Access::immutable(Address::Field(object::ARRAY_LENGTH as u32), Storage::I32);

    pub const fn immutable(address: Address, storage: Storage) -> Access {
        Access { address, storage, alias: Alias::Immutable, order: Order::Plain }
    }

    /// An access that is never merged with another or moved.
    pub const fn unaliased(address: Address, storage: Storage) -> Access {
        Access { address, storage, alias: Alias::Any, order: Order::Plain }
    }

    pub const fn element(storage: Storage) -> Access {
        Access { address: Address::Element, storage, alias: Alias::Elements(storage), order: Order::Plain }
    }
}

/// Sequentially consistent, on `I32`, `I64` or `Ref`. Each gives the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// `[address.., expected, new]`
    CompareExchange,
    /// `[address.., new]`
    Exchange,
    /// `[address.., addend]`
    Add,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    Acquire,
    Release,
    /// Orders a constructor's stores before the object's publication.
    StoreStore,
    Full,
}

/// A C function that neither collects nor throws.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    Runtime(Leaf),
    /// See [`KernelCall`](tubruk_abi::KernelCall).
    Kernel(u16),
}

/// How a wrapper class boxes: the numbers from `low` on have their boxes in the array `cache`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Boxing {
    pub cache: ObjectId,
    pub count: u32,
    pub low: i8,
    /// Of the box's one field.
    pub storage: Storage,
    pub offset: u16,
    /// Of a box, in bytes.
    pub size: u16,
}

impl Boxing {
    pub fn caches(self, number: i64) -> bool {
        (number.wrapping_sub(self.low.into()) as u64) < self.count.into()
    }
}

/// The inputs of a call are its arguments, one for each value: a `Long` or `Double` fills two slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(MethodId),
    /// The method at this byte offset from the class word of input 0.
    Virtual {
        slot: u32,
    },
    /// What implements `method` in input 0's class: the entry at the byte offset `slot` in its table for the method's
    /// interface. Throws [`Fault::NotImplemented`] if it has no such table. `answer` is the offset at which the
    /// class may remember it.
    Interface {
        method: MethodId,
        slot: u32,
        answer: u16,
    },
    /// `[method, arguments..]`
    Indirect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // In no block: made where they are used.
    Constant(Constant),
    /// `[field values..]`: an object that was never allocated. Only frame states and other such objects name it.
    Virtual(Layout),

    /// An argument slot, or a slot of the interpreter's frame in a graph that starts at a loop. These lead the entry
    /// block.
    Parameter(u16),
    /// One input for each of the block's predecessors, in their order.
    Phi,

    Unary(Unary),
    Binary(Binary),
    /// `[a, b, c]`: `a * b + c`, rounded once.
    FusedMultiplyAdd,
    /// `[a, b]`: 1 if the relation holds, or 0.
    Compare(Relation),
    /// `[a, b]`: -1, 0 or 1, as `lcmp`, `fcmpl` and the like.
    ThreeWay {
        unordered: i8,
    },
    /// `[a, b, if it holds, if not]`
    Select(Relation),
    /// `[class, target class]`: 1 or 0. `interface` says that the target is known to be an interface.
    IsSubtype {
        interface: bool,
    },
    /// Not counted as pure: merging two could keep a vector alive across a safepoint.
    Vector(Vector),

    /// `[address..]`
    Load(Access),
    /// `[address.., value]`. `barrier` asks for the collector's write barrier.
    Store {
        access: Access,
        barrier: bool,
    },
    /// On a `Ref`, includes the write barrier.
    Atomic(Atomic, Access),
    /// `[]`, or `[object]` if it is only there to publish that new object.
    Fence(Fence),
    /// `[object or null, Long]`: their sum as a `Long`, for a leaf call that follows with no safepoint between.
    AddressOf,
    /// `[arguments..]`, in the C convention. A `Ref` is passed as its address. It may read any memory.
    Leaf {
        leaf: Routine,
        writes: Option<Alias>,
    },
    /// `[object]`: keeps it reachable up to here, and does nothing.
    KeepAlive,
    /// Adds one to this counter of the code.
    Count(u32),
    /// `[class]`: counts it in the [rows](crate::probe::row) that start at this counter.
    CountClass(u32),
    /// Takes the pending exception out of the thread.
    TakeException,
    /// `[a, b]`: deoptimises with the node's state unless the relation holds.
    Guard(Relation, Trap),
    /// Does nothing, but the interpreter could take over with its state. Escape analysis removes these.
    Checkpoint,
    /// `[class]` or `[array class, constant length]`: an object that the allocation before it has made as well.
    Companion {
        size: u32,
    },

    // Safepoints. Each has a state, and all but `Poll` and `MonitorEnter` may throw: see `OnThrow`.
    Poll,
    CheckStack,
    Call(Callee),
    /// `[class]`: a zeroed instance of `size` bytes. The class is initialised.
    New {
        size: u32,
    },
    /// `[array class, length]`. Throws for a negative length.
    NewArray {
        shift: u8,
    },
    /// `[array class, lengths..]`
    NewMultiArray,
    /// `[class, number]`: `valueOf`. Those that escape analysis leaves are expanded after it.
    Box(Boxing),
    /// `[object]`. Its state resumes with the lock held.
    MonitorEnter,
    /// `[object]`. Its state resumes with the lock released.
    MonitorExit,
    /// `[arguments..]`
    Helper(Helper),
    /// `[the fault's operands..]`: always throws.
    Raise(Fault),

    // The last node of each block is one of these.
    /// Until the loop passes are done, the jump into a loop has the state at the loop's head.
    Jump,
    /// `[a, b]`: to successor 0 if the relation holds, or to successor 1.
    Branch(Relation),
    /// `[Int]`: by [`Graph::tables`](crate::Graph::tables), or else to successor 0.
    Switch(Table),
    /// To successor 1 if the node just before, which has [`OnThrow::Catch`](crate::OnThrow), threw; or to successor 0.
    Catch,
    /// `[value]` or `[]`
    Return,
    /// `[exception]`: leaves the method with it pending.
    Throw,
    /// `[]`, or `[exception]` to make pending first.
    Deoptimize(Trap),
    /// After a `Raise`.
    Unreachable,
}

impl Op {
    pub fn is_floating(&self) -> bool {
        matches!(self, Op::Constant(_) | Op::Virtual(_))
    }

    pub fn is_allocation(&self) -> bool {
        matches!(self, Op::New { .. } | Op::NewArray { .. } | Op::NewMultiArray)
    }

    pub fn is_terminator(&self) -> bool {
        use Op::*;
        matches!(self, Jump | Branch(_) | Switch(_) | Catch | Return | Throw | Deoptimize(_) | Unreachable)
    }

    /// Objects may move here, and the frame may be deoptimised on return.
    pub fn is_safepoint(&self) -> bool {
        self.may_throw() || matches!(self, Op::Poll | Op::MonitorEnter)
    }

    pub fn may_throw(&self) -> bool {
        use Op::*;
        matches!(
            self,
            CheckStack
                | Call(_)
                | Box(_)
                | New { .. }
                | NewArray { .. }
                | NewMultiArray
                | MonitorExit
                | Helper(_)
                | Raise(_)
        )
    }

    /// The result depends on the inputs alone, so equal nodes are interchangeable.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        match self {
            Unary(_) | Binary(_) | FusedMultiplyAdd | Compare(_) | ThreeWay { .. } | Select(_) | IsSubtype { .. } => {
                true
            }
            Load(access) => access.alias == Alias::Immutable,
            _ => false,
        }
    }

    /// The interpreter cannot go back to before this node, or else no safepoint may follow it.
    pub fn cannot_be_repeated(&self) -> bool {
        use Op::*;
        matches!(self, MonitorExit | TakeException | Raise(_) | AddressOf)
            || self.writes().is_some() && !matches!(self, Load(_) | Fence(_))
    }

    /// What the node may change, or make visible from other threads.
    pub fn writes(&self) -> Option<Alias> {
        use Op::*;
        match *self {
            Load(access) => (access.order != Order::Plain).then_some(Alias::Any),
            Store { access, .. } => Some(if access.order == Order::Volatile { Alias::Any } else { access.alias }),
            Leaf { writes, .. } => writes,
            Fence(self::Fence::StoreStore | self::Fence::Release) => None,
            Atomic(..) | Fence(_) | Call(_) | MonitorEnter | Helper(_) => Some(Alias::Any),
            _ => None,
        }
    }
}

//! Java values outside the heap.

use tubruk_classfile::Kind;

use crate::{ClassRef, Handle, Thread};

/// A number that fields and array elements hold. Every bit pattern is valid, so a Java `boolean` is a `u8`.
pub trait Primitive: Copy + 'static {}

/// A value as the operand stack has it: types smaller than `int` are extended.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Reference(Option<Handle>),
}

impl Value {
    pub const NULL: Self = Self::Reference(None);

    /// The bits of an argument or result. A reference's are stale after a collection.
    #[inline]
    pub fn to_slot(self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Int(value) => value as u64,
            Self::Long(value) => value as u64,
            Self::Float(value) => value.to_bits().into(),
            Self::Double(value) => value.to_bits(),
            Self::Reference(object) => Handle::address_of(object) as u64,
        }
    }

    /// Narrows small types, so `bits` may come straight from a C function.
    ///
    /// # Safety
    /// If `kind` is `Reference`, `bits` must be zero or an object's present address.
    #[inline]
    pub unsafe fn from_slot(thread: &Thread, kind: Kind, bits: u64) -> Self {
        match kind {
            Kind::Void => Self::Void,
            Kind::Boolean => (bits as u8 != 0).into(),
            Kind::Byte => (bits as i8).into(),
            Kind::Char => (bits as u16).into(),
            Kind::Short => (bits as i16).into(),
            Kind::Int => (bits as i32).into(),
            Kind::Long => (bits as i64).into(),
            Kind::Float => f32::from_bits(bits as u32).into(),
            Kind::Double => f64::from_bits(bits).into(),
            // SAFETY: the caller vouches for the address.
            Kind::Reference => unsafe { thread.adopt(bits as usize) }.into(),
        }
    }

    /// The object, or `None` for null and for any primitive.
    #[inline]
    pub fn reference(self) -> Option<Handle> {
        if let Self::Reference(object) = self { object } else { None }
    }

    pub fn int(self) -> i32 {
        self.to_slot() as i32
    }

    pub fn long(self) -> i64 {
        self.to_slot() as i64
    }
}

macro_rules! primitives {
    ($($type:ty => $variant:ident as $wide:ty),*) => {$(
        impl Primitive for $type {}

        impl From<$type> for Value {
            #[inline]
            fn from(value: $type) -> Self {
                Self::$variant(value as $wide)
            }
        }
    )*};
}

primitives!(u8 => Int as i32, i8 => Int as i32, u16 => Int as i32, i16 => Int as i32, u32 => Int as i32);
primitives!(i32 => Int as i32, i64 => Long as i64, u64 => Long as i64, usize => Long as i64);
primitives!(f32 => Float as f32, f64 => Double as f64);

impl From<()> for Value {
    fn from((): ()) -> Self {
        Self::Void
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Int(value.into())
    }
}

impl From<Handle> for Value {
    fn from(object: Handle) -> Self {
        Self::Reference(Some(object))
    }
}

impl From<Option<Handle>> for Value {
    fn from(object: Option<Handle>) -> Self {
        Self::Reference(object)
    }
}

impl From<ClassRef> for Value {
    fn from(class: ClassRef) -> Self {
        class.mirror().into()
    }
}

impl From<Option<ClassRef>> for Value {
    fn from(class: Option<ClassRef>) -> Self {
        class.map(|class| class.mirror()).into()
    }
}

/// The arguments of a call, each converted to a [`Value`].
#[macro_export]
macro_rules! values {
    ($($value:expr),* $(,)?) => { &[$($crate::Value::from($value)),*] };
}

//! Field and method descriptors. Reading one never fails: the format checks refuse the malformed ones.

use crate::Mutf8;
use crate::reader::tail;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(u8)]
pub enum Kind {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
    Void,
}

impl Kind {
    pub const PRIMITIVES: [Self; 8] =
        [Self::Boolean, Self::Byte, Self::Char, Self::Short, Self::Int, Self::Long, Self::Float, Self::Double];

    /// The kind of the type whose descriptor starts with `letter`.
    #[inline]
    pub const fn from_letter(letter: u8) -> Option<Self> {
        Some(match letter {
            b'Z' => Self::Boolean,
            b'B' => Self::Byte,
            b'C' => Self::Char,
            b'S' => Self::Short,
            b'I' => Self::Int,
            b'J' => Self::Long,
            b'F' => Self::Float,
            b'D' => Self::Double,
            b'L' | b'[' => Self::Reference,
            b'V' => Self::Void,
            _ => return None,
        })
    }

    /// The kind of a field descriptor.
    #[inline]
    pub fn of(descriptor: &Mutf8) -> Self {
        descriptor.as_bytes().first().and_then(|&letter| Self::from_letter(letter)).unwrap_or(Self::Void)
    }

    pub const fn letter(self) -> u8 {
        b"ZBCSIJFDLV"[self as usize]
    }

    /// The Java keyword, or `object`.
    pub const fn name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "object", "void"][self as usize]
    }

    /// How many local or stack slots a value fills.
    #[inline]
    pub const fn slots(self) -> u16 {
        match self {
            Self::Void => 0,
            Self::Long | Self::Double => 2,
            _ => 1,
        }
    }

    /// The size in a field or array, where a reference is compressed.
    #[inline]
    pub const fn byte_size(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Boolean | Self::Byte => 1,
            Self::Char | Self::Short => 2,
            Self::Int | Self::Float | Self::Reference => 4,
            Self::Long | Self::Double => 8,
        }
    }

    /// The kind on the operand stack, where the small integers are `Int`.
    #[inline]
    pub const fn stack_kind(self) -> Self {
        match self {
            Self::Boolean | Self::Byte | Self::Char | Self::Short => Self::Int,
            other => other,
        }
    }
}

/// The type of a field, a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldType<'a> {
    pub kind: Kind,
    pub descriptor: &'a Mutf8,
}

impl<'a> FieldType<'a> {
    #[inline]
    pub fn new(descriptor: &'a Mutf8) -> Self {
        Self { kind: Kind::of(descriptor), descriptor }
    }

    /// The name as a class constant has it, if this is a reference type.
    #[inline]
    pub fn class_name(self) -> Option<&'a Mutf8> {
        match self.descriptor.as_bytes() {
            [b'L', name @ .., b';'] => Some(Mutf8::new(name)),
            [b'[', ..] => Some(self.descriptor),
            _ => None,
        }
    }

    /// The element type, if this is an array type.
    pub fn component(self) -> Option<Self> {
        self.descriptor.as_bytes().strip_prefix(b"[").map(|rest| Self::new(Mutf8::new(rest)))
    }

    /// The type as source code has it: `java.lang.String[]`.
    pub fn java_name(self) -> String {
        let bytes = self.descriptor.as_bytes();
        let dimensions = bytes.iter().take_while(|&&byte| byte == b'[').count();
        let element = FieldType::new(Mutf8::new(&bytes[dimensions..]));
        element.class_name().map_or_else(|| element.kind.name().into(), Mutf8::dotted) + &"[]".repeat(dimensions)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodDescriptor<'a>(&'a Mutf8);

impl<'a> MethodDescriptor<'a> {
    #[inline]
    pub fn new(descriptor: &'a Mutf8) -> Self {
        Self(descriptor)
    }

    #[inline]
    pub fn parameters(self) -> Parameters<'a> {
        Parameters(tail(self.0.as_bytes(), 1))
    }

    #[inline]
    pub fn return_type(self) -> FieldType<'a> {
        self.parameters().return_type()
    }

    /// The slots that the parameters fill, without a receiver.
    pub fn parameter_slots(self) -> u16 {
        self.parameters().fold(0, |slots, parameter| slots.saturating_add(parameter.kind.slots()))
    }
}

#[derive(Clone)]
pub struct Parameters<'a>(&'a [u8]);

impl<'a> Parameters<'a> {
    /// Skips the remaining parameters. A class name may hold `)`, so searching for that would be wrong.
    #[inline]
    pub fn return_type(mut self) -> FieldType<'a> {
        while self.next().is_some() {}
        FieldType::new(Mutf8::new(tail(self.0, 1)))
    }
}

impl<'a> Iterator for Parameters<'a> {
    type Item = FieldType<'a>;

    #[inline]
    fn next(&mut self) -> Option<FieldType<'a>> {
        let element = self.0.iter().position(|&byte| byte != b'[')?;
        let last = match self.0[element] {
            b')' => return None,
            b'L' => self.0.iter().position(|&byte| byte == b';')?,
            _ => element,
        };
        let (descriptor, rest) = self.0.split_at(last + 1);
        self.0 = rest;
        Some(FieldType::new(Mutf8::new(descriptor)))
    }
}

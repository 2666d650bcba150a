//! The constant pool, decoded on demand.
//!
//! An index of the wrong kind gives [`Constant::Unusable`] or an empty name, so no accessor can fail.

use crate::reader::{tail, u16_at, u32_at};
use crate::{ClassFile, Mutf8};

pub(crate) mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    /// Index zero, the second half of a long or double, or an index out of range.
    Unusable,
    Utf8(&'a Mutf8),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(&'a Mutf8),
    String(&'a Mutf8),
    Field(MemberRef<'a>),
    Method(MemberRef<'a>),
    InterfaceMethod(MemberRef<'a>),
    NameAndType {
        name: &'a Mutf8,
        descriptor: &'a Mutf8,
    },
    /// `member` is the index of a field or method reference.
    MethodHandle {
        kind: HandleKind,
        member: u16,
    },
    MethodType(&'a Mutf8),
    Dynamic {
        bootstrap: u16,
        name: &'a Mutf8,
        descriptor: &'a Mutf8,
    },
    InvokeDynamic {
        bootstrap: u16,
        name: &'a Mutf8,
        descriptor: &'a Mutf8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberRef<'a> {
    /// The index of the class constant.
    pub class: u16,
    pub name: &'a Mutf8,
    pub descriptor: &'a Mutf8,
    /// Whether this is an `InterfaceMethodref`.
    pub is_interface: bool,
}

/// The position of a text constant in its class file.
#[derive(Clone, Copy, Debug)]
pub struct TextPlace(u32);

/// A method handle's reference kind, numbered as in the class file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum HandleKind {
    GetField = 1,
    GetStatic,
    PutField,
    PutStatic,
    InvokeVirtual,
    InvokeStatic,
    InvokeSpecial,
    NewInvokeSpecial,
    InvokeInterface,
}

impl HandleKind {
    pub fn from_number(number: u8) -> Option<Self> {
        use HandleKind::*;
        let all = [
            GetField,
            GetStatic,
            PutField,
            PutStatic,
            InvokeVirtual,
            InvokeStatic,
            InvokeSpecial,
            NewInvokeSpecial,
            InvokeInterface,
        ];
        all.get(usize::from(number).wrapping_sub(1)).copied()
    }

    pub fn is_field(self) -> bool {
        self as u8 <= Self::PutStatic as u8
    }
}

impl ClassFile {
    /// One more than the highest index.
    #[inline]
    pub fn constant_count(&self) -> u16 {
        self.constants.len() as u16
    }

    /// A constant's tag, or zero, and the bytes that follow the tag.
    #[inline]
    pub(crate) fn entry(&self, index: u16) -> (u8, &[u8]) {
        match self.constants.get(usize::from(index)) {
            None | Some(0) => (0, &[]),
            Some(&offset) => (self.bytes[offset as usize], tail(&self.bytes, offset as usize + 1)),
        }
    }

    /// A constant's tag as the class file numbers it, or zero.
    #[inline]
    pub fn tag(&self, index: u16) -> u8 {
        self.entry(index).0
    }

    pub fn constant(&self, index: u16) -> Constant<'_> {
        let (tag, data) = self.entry(index);
        let long = || u64::from(u32_at(data, 0)) << 32 | u64::from(u32_at(data, 4));
        match tag {
            tag::UTF8 => Constant::Utf8(self.utf8(index)),
            tag::INTEGER => Constant::Integer(u32_at(data, 0) as i32),
            tag::FLOAT => Constant::Float(f32::from_bits(u32_at(data, 0))),
            tag::LONG => Constant::Long(long() as i64),
            tag::DOUBLE => Constant::Double(f64::from_bits(long())),
            tag::CLASS => Constant::Class(self.class_name(index)),
            tag::STRING => Constant::String(self.utf8(u16_at(data, 0))),
            tag::METHOD_TYPE => Constant::MethodType(self.utf8(u16_at(data, 0))),
            tag::FIELD => Constant::Field(self.member_ref(index)),
            tag::METHOD => Constant::Method(self.member_ref(index)),
            tag::INTERFACE_METHOD => Constant::InterfaceMethod(self.member_ref(index)),
            tag::NAME_AND_TYPE => {
                let (name, descriptor) = self.name_and_type(index);
                Constant::NameAndType { name, descriptor }
            }
            tag::METHOD_HANDLE => HandleKind::from_number(data[0])
                .map_or(Constant::Unusable, |kind| Constant::MethodHandle { kind, member: u16_at(data, 1) }),
            tag::DYNAMIC | tag::INVOKE_DYNAMIC => {
                let MemberRef { class: bootstrap, name, descriptor, .. } = self.member_ref(index);
                match tag {
                    tag::DYNAMIC => Constant::Dynamic { bootstrap, name, descriptor },
                    _ => Constant::InvokeDynamic { bootstrap, name, descriptor },
                }
            }
            _ => Constant::Unusable,
        }
    }

    #[inline]
    pub fn utf8(&self, index: u16) -> &Mutf8 {
        Mutf8::new(match self.entry(index) {
            (tag::UTF8, data) => &data[2..2 + usize::from(u16_at(data, 0))],
            _ => &[],
        })
    }

    /// Where a text constant is, for [`ClassFile::text_at`].
    #[inline]
    pub(crate) fn text_place(&self, index: u16) -> TextPlace {
        TextPlace(if self.tag(index) == tag::UTF8 { self.constants[usize::from(index)] + 1 } else { u32::MAX })
    }

    /// As [`ClassFile::utf8`], without reading any table.
    #[inline]
    pub fn text_at(&self, place: TextPlace) -> &Mutf8 {
        let data = tail(&self.bytes, place.0 as usize);
        Mutf8::new(data.get(2..2 + usize::from(u16_at(data, 0))).unwrap_or_default())
    }

    /// The name in a class constant: an internal name, or an array's descriptor.
    #[inline]
    pub fn class_name(&self, index: u16) -> &Mutf8 {
        self.utf8(u16_at(self.entry(index).1, 0))
    }

    /// A field or method reference. For a dynamic constant or call site, `class` is the bootstrap method's index.
    #[inline]
    pub fn member_ref(&self, index: u16) -> MemberRef<'_> {
        let (tag, data) = self.entry(index);
        let (name, descriptor) = self.name_and_type(u16_at(data, 2));
        MemberRef { class: u16_at(data, 0), name, descriptor, is_interface: tag == tag::INTERFACE_METHOD }
    }

    /// The class constant of a field or method reference.
    #[inline]
    pub fn member_class(&self, index: u16) -> u16 {
        u16_at(self.entry(index).1, 0)
    }

    /// The name-and-type constant of a reference or of a call site.
    pub fn member_name_and_type(&self, index: u16) -> u16 {
        u16_at(self.entry(index).1, 2)
    }

    #[inline]
    pub fn name_and_type(&self, index: u16) -> (&Mutf8, &Mutf8) {
        let data = self.entry(index).1;
        (self.utf8(u16_at(data, 0)), self.utf8(u16_at(data, 2)))
    }
}

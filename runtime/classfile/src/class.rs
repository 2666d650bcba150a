//! A parsed class file and its class-level attributes.

use std::borrow::Cow;
use std::fmt;

use crate::attribute::{Attribute, Attributes, declaration_attributes};
use crate::reader::{Reader, indices, optional, rows, tail, u16_at};
use crate::{Field, Method, Mutf8, access};

/// The bytes of a class file, with tables of offsets into them.
pub struct ClassFile {
    pub(crate) bytes: Cow<'static, [u8]>,
    pub(crate) version: Version,
    /// Where each constant's tag is; zero for an unusable index.
    pub(crate) constants: Box<[u32]>,
    /// Where the access flags are, just after the constants.
    pub(crate) header: u32,
    /// Where each field starts, then each method.
    pub(crate) members: Box<[u32]>,
    pub(crate) field_count: u16,
    pub(crate) attributes: u32,
    pub(crate) bootstrap_methods: Box<[u32]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u16,
    pub minor: u16,
}

impl Version {
    pub const OLDEST_MAJOR: u16 = 45;
    pub const NEWEST_MAJOR: u16 = 69;
    pub const PREVIEW_MINOR: u16 = 0xffff;
}

#[derive(Clone, Copy, Debug)]
pub struct BootstrapMethod<'a> {
    /// The index of a method handle constant.
    pub handle: u16,
    arguments: &'a [u8],
}

impl<'a> BootstrapMethod<'a> {
    /// The constant indices of the static arguments.
    pub fn arguments(self) -> impl ExactSizeIterator<Item = u16> + Clone + 'a {
        indices(self.arguments)
    }
}

/// A row of `InnerClasses`; `inner` and `outer` index class constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InnerClass<'a> {
    pub inner: u16,
    pub outer: Option<u16>,
    pub name: Option<&'a Mutf8>,
    pub flags: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EnclosingMethod<'a> {
    /// The index of a class constant.
    pub class: u16,
    /// The name and descriptor; absent in an initialiser.
    pub method: Option<(&'a Mutf8, &'a Mutf8)>,
}

#[derive(Clone, Copy)]
pub struct RecordComponent<'a> {
    class: &'a ClassFile,
    bytes: &'a [u8],
}

impl<'a> RecordComponent<'a> {
    pub fn name(&self) -> &'a Mutf8 {
        self.class.utf8(u16_at(self.bytes, 0))
    }

    pub fn descriptor(&self) -> &'a Mutf8 {
        self.class.utf8(u16_at(self.bytes, 2))
    }

    fn attributes(&self) -> Attributes<'a> {
        Attributes { class: self.class, bytes: tail(self.bytes, 4) }
    }

    declaration_attributes!('a);
}

impl ClassFile {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Where `part`, a slice of the file's bytes, starts.
    pub(crate) fn offset_of(&self, part: &[u8]) -> usize {
        part.as_ptr().addr() - self.bytes.as_ptr().addr()
    }

    #[inline]
    pub fn version(&self) -> Version {
        self.version
    }

    /// The class's [`access`] flags.
    #[inline]
    pub fn flags(&self) -> u16 {
        self.complete_flags(u16_at(&self.bytes, self.header as usize) & access::OF_CLASS)
    }

    /// Old compilers left `ABSTRACT` off interfaces.
    pub(crate) fn complete_flags(&self, flags: u16) -> u16 {
        if flags & access::INTERFACE != 0 && self.version.major < 50 { flags | access::ABSTRACT } else { flags }
    }

    #[inline]
    pub fn is_interface(&self) -> bool {
        self.flags() & access::INTERFACE != 0
    }

    #[inline]
    pub fn name(&self) -> &Mutf8 {
        self.class_name(self.this_class())
    }

    #[inline]
    pub fn this_class(&self) -> u16 {
        u16_at(&self.bytes, self.header as usize + 2)
    }

    #[inline]
    pub fn super_class(&self) -> Option<u16> {
        optional(u16_at(&self.bytes, self.header as usize + 4))
    }

    pub fn super_name(&self) -> Option<&Mutf8> {
        self.super_class().map(|index| self.class_name(index))
    }

    /// The class constants of the direct superinterfaces.
    pub fn interfaces(&self) -> impl ExactSizeIterator<Item = u16> + Clone + '_ {
        indices(tail(&self.bytes, self.header as usize + 6))
    }

    #[inline]
    pub fn field_count(&self) -> u16 {
        self.field_count
    }

    #[inline]
    pub fn method_count(&self) -> u16 {
        (self.members.len() - usize::from(self.field_count)) as u16
    }

    /// `index` must be below [`Self::field_count`].
    #[inline]
    pub fn field(&self, index: u16) -> Field<'_> {
        Field { class: self, offset: self.members[..self.field_count.into()][usize::from(index)], index }
    }

    /// `index` must be below [`Self::method_count`].
    #[inline]
    pub fn method(&self, index: u16) -> Method<'_> {
        Method { class: self, offset: self.members[usize::from(self.field_count) + usize::from(index)], index }
    }

    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field<'_>> + DoubleEndedIterator + Clone {
        (0..self.field_count()).map(|index| self.field(index))
    }

    pub fn methods(&self) -> impl ExactSizeIterator<Item = Method<'_>> + DoubleEndedIterator + Clone {
        (0..self.method_count()).map(|index| self.method(index))
    }

    pub fn bootstrap_method(&self, index: u16) -> BootstrapMethod<'_> {
        let bytes =
            self.bootstrap_methods.get(usize::from(index)).map_or(&[][..], |&at| tail(&self.bytes, at as usize));
        BootstrapMethod { handle: u16_at(bytes, 0), arguments: tail(bytes, 2) }
    }

    pub(crate) fn attributes(&self) -> Attributes<'_> {
        Attributes { class: self, bytes: tail(&self.bytes, self.attributes as usize) }
    }

    declaration_attributes!('_);

    pub fn source_file(&self) -> Option<&Mutf8> {
        self.attributes().text(Attribute::SourceFile)
    }

    pub fn source_debug_extension(&self) -> Option<&Mutf8> {
        self.attributes().find(Attribute::SourceDebugExtension).map(Mutf8::new)
    }

    pub fn inner_classes(&self) -> impl ExactSizeIterator<Item = InnerClass<'_>> + Clone {
        rows(self.attributes().find(Attribute::InnerClasses).unwrap_or_default()).map(|[inner, outer, name, flags]| {
            InnerClass {
                inner,
                outer: optional(outer),
                name: optional(name).map(|name| self.utf8(name)),
                flags: self.complete_flags(flags & access::OF_INNER_CLASS),
            }
        })
    }

    pub fn enclosing_method(&self) -> Option<EnclosingMethod<'_>> {
        self.attributes().find(Attribute::EnclosingMethod).map(|bytes| EnclosingMethod {
            class: u16_at(bytes, 0),
            method: optional(u16_at(bytes, 2)).map(|index| self.name_and_type(index)),
        })
    }

    /// The class constant of the nest's host.
    pub fn nest_host(&self) -> Option<u16> {
        self.attributes().index(Attribute::NestHost)
    }

    /// The class constants of the nest's other members.
    pub fn nest_members(&self) -> impl ExactSizeIterator<Item = u16> + Clone + '_ {
        indices(self.attributes().find(Attribute::NestMembers).unwrap_or_default())
    }

    /// The class constants of the permitted subclasses, if the class is sealed.
    pub fn permitted_subclasses(&self) -> Option<impl ExactSizeIterator<Item = u16> + Clone + '_> {
        self.attributes().find(Attribute::PermittedSubclasses).map(indices)
    }

    /// The components, if the class has a `Record` attribute.
    pub fn record_components(&self) -> Option<impl ExactSizeIterator<Item = RecordComponent<'_>>> {
        let table = self.attributes().find(Attribute::Record)?;
        let mut reader = Reader::new(table, 2);
        Some((0..u16_at(table, 0)).map(move |_| {
            let start = reader.position;
            let whole = reader.take(4).and_then(|_| reader.skip_attributes()).is_ok();
            RecordComponent { class: self, bytes: if whole { tail(table, start) } else { &[] } }
        }))
    }
}

impl fmt::Debug for ClassFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ClassFile({})", self.name())
    }
}

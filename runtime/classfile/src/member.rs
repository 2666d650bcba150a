//! Views of a class file's fields and methods.

use std::fmt;

use crate::attribute::{Attribute, Attributes, declaration_attributes};
use crate::reader::{indices, optional, tail, u16_at};
use crate::{ClassFile, Code, Kind, MethodDescriptor, Mutf8, TextPlace, access};

macro_rules! member {
    ($name:ident) => {
        #[derive(Clone, Copy)]
        pub struct $name<'a> {
            pub(crate) class: &'a ClassFile,
            pub(crate) offset: u32,
            pub(crate) index: u16,
        }

        impl<'a> $name<'a> {
            #[inline]
            pub fn class(&self) -> &'a ClassFile {
                self.class
            }

            /// The position among the class file's members of this kind.
            #[inline]
            pub fn index(&self) -> u16 {
                self.index
            }

            #[inline]
            pub fn name(&self) -> &'a Mutf8 {
                self.class.utf8(self.word(1))
            }

            #[inline]
            pub fn descriptor(&self) -> &'a Mutf8 {
                self.class.utf8(self.word(2))
            }

            /// Of the name and the descriptor.
            #[inline]
            pub fn text_places(&self) -> [TextPlace; 2] {
                [self.class.text_place(self.word(1)), self.class.text_place(self.word(2))]
            }

            #[inline]
            pub fn is_static(&self) -> bool {
                self.flags() & access::STATIC != 0
            }

            #[inline]
            fn word(&self, number: usize) -> u16 {
                u16_at(&self.class.bytes, self.offset as usize + 2 * number)
            }

            #[inline]
            fn attributes(&self) -> Attributes<'a> {
                Attributes { class: self.class, bytes: tail(&self.class.bytes, self.offset as usize + 6) }
            }

            declaration_attributes!('a);
        }

        impl fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}.{}:{}", self.class.name(), self.name(), self.descriptor())
            }
        }
    };
}

member!(Field);
member!(Method);

impl Field<'_> {
    #[inline]
    pub fn flags(&self) -> u16 {
        self.word(0) & access::OF_FIELD
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        Kind::of(self.descriptor())
    }

    /// The constant that a static field starts with. The attribute means nothing on an instance field.
    pub fn constant_value(&self) -> Option<u16> {
        self.attributes().index(Attribute::ConstantValue).filter(|_| self.is_static())
    }
}

/// A row of `MethodParameters`. The VM does not check these: reflection does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter<'a> {
    pub name_index: u16,
    pub name: Option<&'a Mutf8>,
    pub flags: u16,
}

impl<'a> Method<'a> {
    /// The [`access`] flags. A class initialiser is static and nothing else, whatever the file says.
    #[inline]
    pub fn flags(&self) -> u16 {
        if self.name().as_bytes() == b"<clinit>" { access::STATIC } else { self.word(0) & access::OF_METHOD }
    }

    /// The slots that the arguments fill, the receiver included.
    pub fn argument_slots(&self) -> u16 {
        MethodDescriptor::new(self.descriptor()).parameter_slots() + u16::from(!self.is_static())
    }

    #[inline]
    pub fn code(&self) -> Option<Code<'a>> {
        Code::read(self.class, self.attributes().find(Attribute::Code)?).ok()
    }

    /// The class constants of the declared exceptions.
    pub fn exceptions(&self) -> impl ExactSizeIterator<Item = u16> + Clone + use<'a> {
        indices(self.attributes().find(Attribute::Exceptions).unwrap_or_default())
    }

    pub fn parameters(&self) -> Option<impl ExactSizeIterator<Item = Parameter<'a>> + Clone + use<'a>> {
        let class = self.class;
        let table = self.attributes().find(Attribute::MethodParameters)?;
        Some(tail(table, 1).chunks_exact(4).map(move |row| {
            let name_index = u16_at(row, 0);
            Parameter { name_index, name: optional(name_index).map(|index| class.utf8(index)), flags: u16_at(row, 2) }
        }))
    }

    /// The contents of `RuntimeVisibleParameterAnnotations`.
    pub fn raw_parameter_annotations(&self) -> Option<&'a [u8]> {
        self.attributes().find(Attribute::RuntimeVisibleParameterAnnotations)
    }

    /// The contents of `AnnotationDefault`.
    pub fn raw_annotation_default(&self) -> Option<&'a [u8]> {
        self.attributes().find(Attribute::AnnotationDefault)
    }
}

//! The attributes that the VM knows, and finding them in an attribute table.

use crate::reader::{Reader, u16_at};
use crate::{ClassFile, Mutf8};

macro_rules! attributes {
    ($($name:ident since $major:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Attribute {
            $($name,)*
        }

        impl Attribute {
            /// The attribute of this name, if class files of this version have it.
            pub fn recognise(name: &Mutf8, major: u16) -> Option<Self> {
                let attribute = [$(Self::$name,)*].into_iter().find(|known| known.name().as_bytes() == name.as_bytes());
                attribute.filter(|attribute| major >= attribute.first_major_version())
            }

            #[inline]
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }

            /// Older class files may use the name for anything.
            #[inline]
            fn first_major_version(self) -> u16 {
                match self {
                    $(Self::$name => $major,)*
                }
            }
        }
    };
}

attributes! {
    Code since 45,
    LineNumberTable since 45,
    LocalVariableTable since 45,
    StackMapTable since 50,
    Signature since 49,
    Exceptions since 45,
    ConstantValue since 45,
    SourceFile since 45,
    SourceDebugExtension since 45,
    InnerClasses since 45,
    MethodParameters since 45,
    EnclosingMethod since 49,
    RuntimeVisibleAnnotations since 49,
    RuntimeVisibleParameterAnnotations since 49,
    RuntimeVisibleTypeAnnotations since 49,
    AnnotationDefault since 49,
    RuntimeInvisibleAnnotations since 49,
    RuntimeInvisibleParameterAnnotations since 49,
    RuntimeInvisibleTypeAnnotations since 49,
    LocalVariableTypeTable since 49,
    Synthetic since 45,
    Deprecated since 45,
    BootstrapMethods since 51,
    NestHost since 55,
    NestMembers since 55,
    Record since 60,
    PermittedSubclasses since 61,
}

/// An attribute table: `bytes` starts at its count.
#[derive(Clone, Copy)]
pub(crate) struct Attributes<'a> {
    pub class: &'a ClassFile,
    pub bytes: &'a [u8],
}

impl<'a> Attributes<'a> {
    /// The contents of each attribute of one kind.
    #[inline]
    pub fn all(self, wanted: Attribute) -> impl Iterator<Item = &'a [u8]> {
        let known = self.class.version.major >= wanted.first_major_version();
        let mut reader = Reader::new(self.bytes, 2);
        (0..if known { u16_at(self.bytes, 0) } else { 0 })
            .map_while(move |_| reader.attribute().ok())
            .filter(move |&(name, _)| self.class.utf8(name).as_bytes() == wanted.name().as_bytes())
            .map(|(_, contents)| contents)
    }

    #[inline]
    pub fn find(self, wanted: Attribute) -> Option<&'a [u8]> {
        self.all(wanted).next()
    }

    /// The constant index that is an attribute's whole contents.
    pub fn index(self, wanted: Attribute) -> Option<u16> {
        self.find(wanted).map(|contents| u16_at(contents, 0))
    }

    pub fn text(self, wanted: Attribute) -> Option<&'a Mutf8> {
        self.index(wanted).map(|index| self.class.utf8(index))
    }
}

/// Defines the accessors that classes, fields, methods and record components share, given their `attributes()`.
macro_rules! declaration_attributes {
    ($life:lifetime) => {
        /// The generic signature.
        pub fn signature(&self) -> Option<&$life $crate::Mutf8> {
            self.attributes().text($crate::attribute::Attribute::Signature)
        }

        /// The contents of `RuntimeVisibleAnnotations`.
        pub fn raw_annotations(&self) -> Option<&$life [u8]> {
            self.attributes().find($crate::attribute::Attribute::RuntimeVisibleAnnotations)
        }

        /// The contents of `RuntimeVisibleTypeAnnotations`.
        pub fn raw_type_annotations(&self) -> Option<&$life [u8]> {
            self.attributes().find($crate::attribute::Attribute::RuntimeVisibleTypeAnnotations)
        }

        /// The visible annotations, up to the first malformed one.
        pub fn annotations(&self) -> impl Iterator<Item = $crate::Annotation<$life>> {
            $crate::annotation::annotations(self.attributes().class, self.raw_annotations().unwrap_or_default())
        }
    };
}
pub(crate) use declaration_attributes;

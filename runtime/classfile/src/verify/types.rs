//! Verification types, and the table that numbers the class names in them.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Hierarchy;
use crate::{ClassFile, FieldType, Kind, MethodDescriptor, Mutf8};

/// The type of one slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Top,
    Int,
    Float,
    Long,
    Double,
    /// The second slot of a long or double.
    High,
    Null,
    UninitializedThis,
    /// Made by the `new` at this bci.
    Uninitialized(u16),
    ReturnAddress,
    /// A class, or an array when there are dimensions.
    Class {
        dimensions: u8,
        name: Name,
    },
    PrimitiveArray {
        dimensions: u8,
        kind: Kind,
    },
}

/// A class name's number in [`Types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Name(u32);

const WELL_KNOWN: [&str; 8] = [
    "java/lang/Object",
    "java/lang/String",
    "java/lang/Class",
    "java/lang/Throwable",
    "java/lang/invoke/MethodHandle",
    "java/lang/invoke/MethodType",
    "java/lang/Cloneable",
    "java/io/Serializable",
];

impl Type {
    pub const OBJECT: Self = Self::class(Name(0));
    pub const STRING: Self = Self::class(Name(1));
    pub const CLASS: Self = Self::class(Name(2));
    pub const THROWABLE: Self = Self::class(Name(3));
    pub const METHOD_HANDLE: Self = Self::class(Name(4));
    pub const METHOD_TYPE: Self = Self::class(Name(5));
    pub const ARRAY_INTERFACES: [Self; 2] = [Self::class(Name(6)), Self::class(Name(7))];

    pub const fn class(name: Name) -> Self {
        Self::Class { dimensions: 0, name }
    }

    /// The type of a value of this kind; for a reference, `Object`.
    pub fn of_kind(kind: Kind) -> Self {
        match kind {
            Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short | Kind::Int => Self::Int,
            Kind::Long => Self::Long,
            Kind::Float => Self::Float,
            Kind::Double => Self::Double,
            Kind::Reference => Self::OBJECT,
            Kind::Void => Self::Top,
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Self::Long | Self::Double)
    }

    /// The slots that a value of this type fills.
    pub fn slots(self) -> impl Iterator<Item = Self> {
        [self, Self::High].into_iter().take(1 + usize::from(self.is_wide()))
    }

    /// Null, or an initialised object.
    pub fn is_object(self) -> bool {
        matches!(self, Self::Null | Self::Class { .. } | Self::PrimitiveArray { .. })
    }

    pub fn is_reference(self) -> bool {
        self.is_object() || matches!(self, Self::UninitializedThis | Self::Uninitialized(_))
    }

    pub fn dimensions(self) -> u8 {
        match self {
            Self::Class { dimensions, .. } | Self::PrimitiveArray { dimensions, .. } => dimensions,
            _ => 0,
        }
    }

    /// The element type, if this is an array of references.
    pub fn component(self) -> Option<Self> {
        match self {
            Self::Class { dimensions: dimensions @ 1.., name } => {
                Some(Self::Class { dimensions: dimensions - 1, name })
            }
            Self::PrimitiveArray { dimensions: dimensions @ 2.., kind } => {
                Some(Self::PrimitiveArray { dimensions: dimensions - 1, kind })
            }
            _ => None,
        }
    }

    /// An array of this class or array type, unless it would have too many dimensions.
    pub fn array(self) -> Option<Self> {
        let dimensions = self.dimensions().checked_add(1)?;
        match self {
            Self::Class { name, .. } => Some(Self::Class { dimensions, name }),
            Self::PrimitiveArray { kind, .. } => Some(Self::PrimitiveArray { dimensions, kind }),
            _ => None,
        }
    }
}

/// The types in a field or method reference.
#[derive(Clone)]
pub(super) struct Signature {
    /// Indexes [`Types::parameters`].
    pub parameters: Range<u32>,
    /// A field's type, or a method's result unless it is void.
    pub value: Option<Type>,
}

/// What is known of the types that one class mentions. Constants are converted on first use.
pub(super) struct Types<'a, H: Hierarchy> {
    pub class: &'a ClassFile,
    pub hierarchy: &'a mut H,
    pub this: Type,
    pub parameters: Vec<Type>,
    names: Vec<(&'a Mutf8, Option<H::Class>)>,
    numbers: FxHashMap<&'a Mutf8, Name>,
    /// By constant index. A class constant's type is kept as a `value`.
    constants: Vec<Option<Signature>>,
}

impl<'a, H: Hierarchy> Types<'a, H> {
    pub fn new(class: &'a ClassFile, hierarchy: &'a mut H) -> Self {
        let constants = vec![None; class.constant_count().into()];
        let expected_names = WELL_KNOWN.len() + constants.len() / 8;
        let numbers = FxHashMap::with_capacity_and_hasher(expected_names, Default::default());
        let mut types = Self {
            class,
            hierarchy,
            this: Type::Top,
            parameters: Vec::new(),
            names: Vec::with_capacity(expected_names),
            numbers,
            constants,
        };
        for name in WELL_KNOWN {
            types.intern(Mutf8::new(name.as_bytes()));
        }
        let this = types.intern(class.name());
        types.this = Type::class(this);
        types.names[this.0 as usize].1 = Some(types.hierarchy.current());
        if types.hierarchy.is_hidden() {
            types.numbers.remove(class.name());
        }
        types
    }

    fn intern(&mut self, name: &'a Mutf8) -> Name {
        *self.numbers.entry(name).or_insert_with(|| {
            self.names.push((name, None));
            Name(self.names.len() as u32 - 1)
        })
    }

    pub fn text(&self, name: Name) -> &'a Mutf8 {
        self.names[name.0 as usize].0
    }

    pub fn load(&mut self, name: Name) -> super::Verified<H::Class, H> {
        let (text, loaded) = &mut self.names[name.0 as usize];
        match *loaded {
            Some(class) => Ok(class),
            None => Ok(*loaded.insert(self.hierarchy.load(text).map_err(super::VerifyFailure::Load)?)),
        }
    }

    /// The type of a loaded class, whose name this class file may not contain.
    pub fn of_loaded(&mut self, class: H::Class) -> Type {
        let text = self.hierarchy.class_file(class).name();
        if let Some(&name) = self.numbers.get(text) {
            return Type::class(name);
        }
        let known = self.names.iter().position(|&(_, loaded)| loaded == Some(class));
        Type::class(Name(known.unwrap_or_else(|| {
            self.names.push((Mutf8::new(b""), Some(class)));
            self.names.len() - 1
        }) as u32))
    }

    /// `None` for void.
    pub fn of(&mut self, field: FieldType<'a>) -> Option<Type> {
        if field.kind != Kind::Reference {
            return (field.kind != Kind::Void).then(|| Type::of_kind(field.kind));
        }
        let bytes = field.descriptor.as_bytes();
        let count = bytes.iter().take_while(|&&byte| byte == b'[').count();
        let (element, dimensions) = (FieldType::new(Mutf8::new(&bytes[count..])), count as u8);
        Some(match element.class_name() {
            Some(name) => Type::Class { dimensions, name: self.intern(name) },
            None => Type::PrimitiveArray { dimensions, kind: element.kind },
        })
    }

    /// The type that a class constant names.
    pub fn class_constant(&mut self, index: u16) -> Type {
        let converted = self.convert(index, |types| {
            let name = types.class.class_name(index);
            if name == types.class.name() {
                return Some(types.this);
            }
            let is_array = name.as_bytes().starts_with(b"[");
            if is_array { types.of(FieldType::new(name)) } else { Some(Type::class(types.intern(name))) }
        });
        converted.value.unwrap_or(Type::Top)
    }

    /// The types in a field, method, call site or dynamic constant.
    pub fn signature(&mut self, index: u16) -> Signature {
        self.convert(index, |types| {
            let descriptor = types.class.member_ref(index).descriptor;
            if !descriptor.as_bytes().starts_with(b"(") {
                return types.of(FieldType::new(descriptor));
            }
            let mut parameters = MethodDescriptor::new(descriptor).parameters();
            for parameter in parameters.by_ref() {
                let parameter = types.of(parameter);
                types.parameters.extend(parameter);
            }
            types.of(parameters.return_type())
        })
    }

    fn convert(&mut self, index: u16, convert: impl FnOnce(&mut Self) -> Option<Type>) -> Signature {
        if let Some(Some(known)) = self.constants.get(usize::from(index)) {
            return known.clone();
        }
        let start = self.parameters.len() as u32;
        let value = convert(self);
        let signature = Signature { parameters: start..self.parameters.len() as u32, value };
        if let Some(slot) = self.constants.get_mut(usize::from(index)) {
            *slot = Some(signature.clone());
        }
        signature
    }

    pub fn describe(&self, described: Type) -> String {
        let brackets = "[".repeat(described.dimensions().into());
        match described {
            Type::Class { dimensions: 0, name } => format!("'{}'", self.text(name)),
            Type::Class { name, .. } => format!("'{brackets}L{};'", self.text(name)),
            Type::PrimitiveArray { kind, .. } => format!("'{brackets}{}'", char::from(kind.letter())),
            Type::Uninitialized(bci) => format!("uninitialized {bci}"),
            Type::UninitializedThis => "uninitializedThis".into(),
            Type::Int => "integer".into(),
            Type::High => "half of a long or double".into(),
            other => format!("{other:?}").to_lowercase(),
        }
    }
}

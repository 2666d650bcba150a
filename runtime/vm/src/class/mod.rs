//! Loaded classes: what they are, and the questions that can be asked of them without running anything.

mod array;
pub(crate) mod build;
mod dispatch;
mod field;
mod fingerprint;
pub mod hierarchy;
mod initialize;
mod layout;
mod link;
mod method;
pub(crate) mod mirror;
mod nest;
mod subtype;

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering};

use hashbrown::HashTable;
use tubruk_abi::{ClassHead, ShapeKind};
use tubruk_classfile::{ClassFile, Kind, Mutf8, access};

pub use dispatch::Selection;
pub use field::{Field, FieldRef};
pub(crate) use layout::stored_size;
pub(crate) use method::Origin;
pub use method::{Annotation, Linker, Method, MethodRef, MethodState, Signature};

use crate::loader::module::{Module, Package};
use crate::loader::{Domain, Loader};
use crate::resolve::cache::ConstantCache;

pub type ClassRef = &'static Class;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
enum State {
    Loaded,
    Linked,
    Initialized,
    Failed,
}

/// A class, an interface, an array class or a primitive type. Its virtual table follows it in memory.
#[repr(C)]
pub struct Class {
    pub head: ClassHead,
    name: &'static Mutf8,
    file: Option<ClassFile>,
    /// `Object` for interfaces and arrays.
    pub superclass: Option<ClassRef>,
    /// The direct superinterfaces.
    pub interfaces: &'static [ClassRef],
    pub methods: &'static [Method],
    pub fields: &'static [Field],
    pub loader: &'static Loader,
    pub domain: &'static Domain,
    pub package: &'static Package,
    /// The class file's access flags.
    pub flags: u16,
    /// `Reference`, unless this is a primitive type.
    pub kind: Kind,
    pub is_hidden: bool,
    /// The class may use the annotations that instruct the VM.
    pub is_privileged: bool,
    state: AtomicU8,
    layout: layout::Allocator,
    statics: layout::Statics,
    vtable_length: AtomicU32,
    method_indexes: HashTable<u16>,
    pub(crate) is_latent: AtomicBool,
    /// The replay has verified the class and filled its tables. These classes were latent when the verifier used them.
    linked_early: OnceLock<&'static [ClassRef]>,
    nest_host: OnceLock<ClassRef>,
    /// The words of this class and its superclasses, for tests beyond the display.
    lineage: OnceLock<Box<[u32]>>,
    digests: fingerprint::Digests,
    pub(crate) constants: ConstantCache,
}

impl Class {
    /// # Safety
    /// `word` must be the class word of a loaded class.
    #[inline]
    pub unsafe fn from_word(word: u32) -> ClassRef {
        // SAFETY: a class word is the class's address.
        unsafe { &*(word as usize as *const Self) }
    }

    /// For a word of this class's head that is zero or names a class that lives as long as this one.
    #[inline]
    fn related(&self, word: u32) -> Option<ClassRef> {
        // SAFETY: such words are only ever written from classes.
        (word != 0).then(|| unsafe { Self::from_word(word) })
    }

    #[inline]
    pub fn word(&self) -> u32 {
        std::ptr::from_ref(self) as usize as u32
    }

    /// The internal name: `java/lang/String`, `[I`, `int`. A hidden class's ends in `+` and an address.
    #[inline]
    pub fn name(&self) -> &Mutf8 {
        self.name
    }

    /// The name as `Class.getName` has it.
    pub fn java_name(&self) -> Box<Mutf8> {
        let mut name: Vec<u8> = self.name.as_bytes().iter().map(|&it| if it == b'/' { b'.' } else { it }).collect();
        if self.innermost_element().is_hidden
            && let Some(plus) = name.iter_mut().rfind(|byte| **byte == b'+')
        {
            *plus = b'/';
        }
        Mutf8::new(&name).to_owned()
    }

    /// The name as source code has it: `java.lang.String[]`.
    pub fn type_name(&self) -> String {
        self.element().map_or_else(|| self.to_string(), |element| element.type_name() + "[]")
    }

    /// The field descriptor of this type.
    pub fn descriptor(&self) -> Vec<u8> {
        match self.kind {
            _ if self.is_array() => self.name.as_bytes().to_vec(),
            Kind::Reference => [b"L", self.name.as_bytes(), b";"].concat(),
            primitive => vec![primitive.letter()],
        }
    }

    /// `None` for arrays and primitive types.
    #[inline]
    pub fn try_file(&self) -> Option<&ClassFile> {
        self.file.as_ref()
    }

    #[inline]
    pub fn file(&self) -> &ClassFile {
        self.try_file().expect("the class is neither an array nor a primitive type")
    }

    pub fn module(&self) -> &'static Module {
        self.package.module
    }

    pub fn shares_package_with(&self, other: &Class) -> bool {
        std::ptr::eq(self.package, other.package)
    }

    #[inline]
    pub fn is_interface(&self) -> bool {
        self.flags & access::INTERFACE != 0
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        matches!(self.head.shape.kind, ShapeKind::PrimitiveArray | ShapeKind::ReferenceArray)
    }

    pub fn is_primitive(&self) -> bool {
        self.kind != Kind::Reference
    }

    pub fn is_public(&self) -> bool {
        self.flags & access::PUBLIC != 0
    }

    pub fn is_final(&self) -> bool {
        self.flags & access::FINAL != 0
    }

    /// Whether `new` can make one.
    pub fn is_instantiable(&self) -> bool {
        self.flags & (access::ABSTRACT | access::INTERFACE) == 0
    }

    pub fn is_record(&self) -> bool {
        self.is_final()
            && self.superclass.is_some_and(|it| it.name() == "java/lang/Record")
            && self.file().record_components().is_some()
    }

    fn state(&self) -> State {
        [State::Loaded, State::Linked, State::Initialized, State::Failed][self.state.load(Ordering::Acquire) as usize]
    }

    /// The replay has made the class, and the program has not asked for it yet.
    #[inline]
    pub fn is_latent(&self) -> bool {
        self.is_latent.load(Ordering::Acquire)
    }

    pub fn is_linked(&self) -> bool {
        self.state() >= State::Linked
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.head.initialized.load(Ordering::Acquire)
    }

    /// This class, then its superclasses.
    pub fn ancestry(&'static self) -> impl Iterator<Item = ClassRef> {
        std::iter::successors(Some(self), |class| class.superclass)
    }

    /// A method that this class itself declares.
    pub fn find_method(&self, signature: Signature) -> Option<MethodRef> {
        let method = |&index: &u16| &self.methods[usize::from(index)];
        self.method_indexes.find(signature.table_hash(), |index| method(index).matches(signature)).map(method)
    }

    /// A field that this class itself declares.
    pub fn find_field(&self, signature: Signature) -> Option<FieldRef> {
        self.fields.iter().find(|field| field.matches(signature))
    }
}

/// The name as `Class.getName` has it.
impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.java_name(), formatter)
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Metadata is compared and hashed by identity.
macro_rules! identity {
    ($($type:ty),*) => {$(
        impl PartialEq for $type {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }

        impl Eq for $type {}

        impl std::hash::Hash for $type {
            fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
                std::ptr::hash(self, hasher);
            }
        }
    )*};
}

identity!(Class, Method, Field, Loader, Domain, Module);

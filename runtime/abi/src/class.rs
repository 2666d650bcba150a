//! The parts of classes and methods that generated code and the collectors read.
//!
//! Both live in [`METADATA`](crate::memory::METADATA), so a `u32` names one.

use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ShapeKind {
    Instance,
    PrimitiveArray,
    ReferenceArray,
    /// A `java.lang.Class`: see [`mirror`](crate::object::mirror). It keeps the class that it stands for loaded.
    Mirror,
    /// A class loader. It keeps the classes that it defined loaded.
    Loader,
    SoftReference,
    WeakReference,
    FinalReference,
    PhantomReference,
}

/// `count` adjacent reference fields from the byte `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct ReferenceRun {
    pub offset: u32,
    pub count: u32,
}

/// All that a collector needs in order to size and scan an object. A class word points to one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Shape {
    /// The aligned size of an instance, or the offset of an array's first element.
    pub instance_size: u32,
    pub kind: ShapeKind,
    pub element_shift: u8,
    /// The class can be unloaded, so a full collection must report its live instances to the VM.
    pub unloadable: bool,
    /// The instance's reference fields, less a `Reference`'s referent.
    pub references: &'static [ReferenceRun],
}

pub const DISPLAY_SIZE: usize = 8;
const ANSWERS: usize = 16;

/// The offset of the entry of [`ClassHead::answers`] for a question with this name and number.
pub fn answer_offset(name: &[u8], number: u32) -> u32 {
    let hash = name.iter().fold(number, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    (std::mem::offset_of!(ClassHead, answers) + hash as usize % ANSWERS * size_of::<u64>()) as u32
}

/// How to test that a class is a subtype of this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum SubtypeTest {
    /// The word at [`ClassHead::display_offset`] in the subclass equals this class, or the answer is no.
    Display,
    /// An interface: probe the subclass's interface table.
    Interface,
    /// A class too deep for the display, or an array of interfaces: call [`Leaf::IsSubtype`](crate::Leaf::IsSubtype).
    Search,
}

/// An entry of a class's interface table: open addressing, linear probing, at least one empty entry.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct InterfaceEntry {
    /// The interface's class word, or zero in an empty entry.
    pub interface: u32,
    /// The address of the `u32` method addresses that implement the interface's methods in this class.
    pub methods: u32,
}

/// The start of every class. The virtual table, of `u32` method addresses, lies further on in the same block: a
/// virtual call site knows its slot as a byte offset from the class word.
#[derive(Debug)]
#[repr(C)]
pub struct ClassHead {
    pub shape: Shape,
    /// The superclasses by depth, this class included, then zeros.
    pub display: [u32; DISPLAY_SIZE],
    /// This class's own class word.
    pub word: u32,
    /// The offset of this class's display entry, or of `word` if it has none. So for any target, a match of the word
    /// at this offset in another class proves a subtype.
    pub display_offset: u32,
    pub subtype_test: SubtypeTest,
    pub initialized: AtomicBool,
    /// Instances must be registered with the finaliser.
    pub has_finalizer: bool,
    /// Instances are biased at their first lock until this is zero. Each revocation that stops a thread takes one.
    pub revocations_left: AtomicU8,
    /// An array's element class word.
    pub element: u32,
    /// The address of the interface table. A class lists all its interfaces there, and an interface also itself.
    pub interfaces: u32,
    /// The table's size in bytes less one entry. A probe starts at the byte `interface_hash & interface_mask`.
    pub interface_mask: u32,
    /// A multiple of the size of an [`InterfaceEntry`].
    pub interface_hash: u32,
    /// The class word of the array of this class, or zero before there is one.
    pub array_class: AtomicU32,
    /// The address of the `java.lang.Class` object. A root: it changes at collections.
    pub mirror: AtomicUsize,
    /// The [`ThreadHead`](crate::ThreadHead) that is running the static initialiser, or zero.
    pub initializer: AtomicUsize,
    /// What compiled code has learnt about this class. Each is zero, or a method's address with the answer in the upper
    /// half: an interface method and its implementation, or a pattern switch and its case. The first keeps its entry.
    pub answers: [AtomicU64; ANSWERS],
}

/// The start of every method.
#[derive(Debug)]
#[repr(C)]
pub struct MethodHead {
    /// Where every call goes: compiled code, the interpreter's entry, or a stub that prepares the method first.
    pub entry: AtomicUsize,
    /// The address of the first interpreter operation, or zero before the method is prepared.
    pub operations: AtomicUsize,
    /// The bytes that an interpreter frame takes. Valid once prepared.
    pub frame_size: AtomicU32,
    /// Invocations and back edges count this down. Below zero, the interpreter tells the VM that the method is hot.
    pub budget: AtomicI32,
    /// The class word of the declaring class.
    pub holder: u32,
    /// Argument slots, the receiver included.
    pub argument_slots: u16,
}

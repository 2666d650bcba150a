//! All that the compiler may ask of the VM.
//!
//! An oracle does nothing that the program could see: it answers `None` for what is not resolved yet. An answer stays
//! true unless its comment names an [`Assumption`], which the compiler records if it relies on the answer.

use crate::probe::Contexts;
use crate::{Assumption, ClassId, Constant, MethodId, ObjectId, Observer, Order, Storage, Trap};
use smallvec::SmallVec;
use tubruk_classfile::{FieldType, InvokeKind, Kind, Method, Mutf8};

/// `'a` is how long class files live.
pub trait Oracle<'a>: Observer + Contexts {
    fn assume(&mut self, assumption: Assumption);

    fn method(&mut self, method: MethodId) -> MethodInfo<'a>;
    fn class(&mut self, class: ClassId) -> ClassInfo;
    fn is_initialized(&mut self, class: ClassId) -> bool;
    fn is_subtype(&mut self, class: ClassId, target: ClassId) -> bool;
    /// The class that this name already has in the loader of `context`.
    fn find_class(&mut self, context: ClassId, name: &'a Mutf8) -> Option<ClassId>;
    /// All the fields of an instance. `None` if the VM keeps more in one, or must know of each.
    fn instance_fields(&mut self, class: ClassId) -> Option<Vec<(FieldInfo, Storage)>>;
    /// The field at an offset in an instance of the class, or in its mirror.
    fn field_at_offset(&mut self, _: ClassId, _is_static: bool, _offset: u32) -> Option<(FieldInfo, FieldType<'a>)> {
        None
    }
    fn array_of(&mut self, element: ClassId) -> Option<ClassId>;
    fn primitive_array(&mut self, element: Kind) -> Option<ClassId>;

    // The constant pool of a method's class.
    fn constant_at(&mut self, method: MethodId, index: u16) -> Option<Constant>;
    fn class_at(&mut self, method: MethodId, index: u16) -> Option<ClassId>;
    /// `None` too if this method may not use the field so.
    fn field_at(&mut self, method: MethodId, index: u16, usage: FieldUse) -> Option<FieldInfo>;
    fn link_at(&mut self, method: MethodId, bci: u32, kind: InvokeKind, index: u16) -> Option<Link>;

    /// What a virtual call of `method` runs on an instance of exactly this class, unless it throws.
    fn select(&mut self, class: ClassId, method: MethodId) -> Option<MethodId>;
    /// The target for which [`Assumption::UniqueTarget`] holds now.
    fn unique_target(&mut self, class: ClassId, method: MethodId) -> Option<MethodId>;

    fn mirror(&mut self, class: ClassId) -> ObjectId;
    /// An object of the class that the fault throws, for a handler that does not look at it.
    fn stand_in(&mut self, _: tubruk_abi::Fault) -> Option<ObjectId> {
        None
    }
    /// The class that a `java.lang.Class` stands for.
    fn mirrored(&mut self, object: ObjectId) -> Option<ClassId>;
    fn class_of(&mut self, object: ObjectId) -> ClassId;
    /// What the object holds now at an offset that lies within it. `None` if the code must load that itself.
    fn read(&mut self, object: ObjectId, offset: u32, kind: Kind, reading: Reading) -> Option<Constant>;
    /// What `invokeBasic` runs on a method handle.
    fn handle_entry(&mut self, handle: ObjectId) -> Option<MethodId>;
    /// The fields that lead from a method handle to the `MemberName` of that method.
    fn handle_entry_fields(&mut self) -> [FieldInfo; 2];
    /// The method that a `MemberName` names, and how a virtual or interface call of it is dispatched.
    fn member_target(&mut self, member: ObjectId) -> Option<(MethodId, Dispatch)>;

    // Profiles. Each is `None` for a method that has never been interpreted.
    /// How often a branch was taken, and not taken.
    fn branch_counts(&mut self, method: MethodId, bci: u32) -> Option<[u32; 2]>;
    /// The default's count comes last.
    fn switch_counts(&mut self, method: MethodId, bci: u32) -> Option<Vec<u32>>;
    /// The receivers of a call, or the objects of a type test.
    fn type_profile(&mut self, method: MethodId, bci: u32) -> Option<TypeProfile>;
    /// Whether the instruction has thrown, or an exception has come out of its callee.
    fn has_thrown(&mut self, method: MethodId, bci: u32) -> bool;
    /// How often this speculation has failed, in any compiled code.
    fn failures(&mut self, trap: Trap) -> u32;
    /// How often a speculation has failed in this method's own code.
    fn deoptimizations(&mut self, method: MethodId) -> u32;
}

#[derive(Clone, Copy)]
pub struct MethodInfo<'a> {
    pub declaration: Method<'a>,
    pub holder: ClassId,
    /// It has bytecode that says all that it does, and that releases exactly the locks that it takes.
    pub compilable: bool,
    pub inlining: Inlining,
    /// The boot loader defined it, so its name can be trusted.
    pub is_system: bool,
    /// `Reflection.getCallerClass` looks past its frames.
    pub is_reflection: bool,
    /// The size in bytes of its first tier's machine code, or zero.
    pub compiled_size: u32,
    /// What the runtime runs in its place.
    pub kernel: Option<tubruk_abi::KernelCall>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    Never,
    Allowed,
    Forced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    /// `size` is `None` if `new` cannot make one, or needs the runtime.
    Instance {
        size: Option<u32>,
    },
    Interface,
    Array {
        element: ClassId,
        storage: Storage,
    },
    Primitive,
}

#[derive(Clone, Copy, Debug)]
pub struct ClassInfo {
    pub kind: ClassKind,
    pub superclass: Option<ClassId>,
    /// It can have no other subtype.
    pub is_final: bool,
    pub is_hidden: bool,
    pub has_finalizer: bool,
    /// The offset of the word that equals this class in exactly its subtypes.
    pub display_offset: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldUse {
    pub is_static: bool,
    pub writes: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct FieldInfo {
    pub holder: ClassId,
    /// In an instance, or in the holder's mirror.
    pub offset: u32,
    pub order: Order,
    pub is_final: bool,
    pub constancy: Constancy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constancy {
    Variable,
    /// Not even reflection changes it once it is initialised.
    Constant,
    /// It is constant once it is not zero, and so are the elements of an array in it.
    Stable,
    /// Both of those.
    ConstantAndStable,
    /// It is constant while [`Assumption::CallSiteTarget`] holds.
    CallSiteTarget,
}

/// What the compiler takes a value in the heap for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Final,
    /// Final unless it is zero, which is not given.
    Stable,
    /// Final, and a setting of the VM rather than the program's data.
    Setting,
    /// It may change, and only steers a speculation.
    Hint,
}

/// A resolved call site.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub method: MethodId,
    pub dispatch: Dispatch,
    /// The class that the site names. The verifier vouches for the receiver being one, unless it is an interface.
    pub named: ClassId,
    /// An interface that the receiver must be checked for.
    pub required: Option<ClassId>,
    /// A further argument, at a dynamic or signature-polymorphic site.
    pub appendix: Option<ObjectId>,
}

/// See [`Callee`](crate::Callee).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    Direct,
    Virtual { slot: u32 },
    Interface { interface: ClassId, slot: u32 },
}

#[derive(Clone, Debug, Default)]
pub struct TypeProfile {
    /// With their counts, the commonest first.
    pub classes: SmallVec<[(ClassId, f32); 2]>,
    /// The count of all other classes.
    pub others: f32,
    pub null_seen: bool,
}

impl TypeProfile {
    pub fn total(&self) -> f32 {
        self.others + self.classes.iter().map(|seen| seen.1).sum::<f32>()
    }
}

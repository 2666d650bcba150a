//! Stored code, and the answers of the oracle that it rests on.
//!
//! What follows from a class's fingerprint needs no fact: its members, layout and bytecode. Everything else that the
//! optimiser was told is one, unless it could only have led to a deoptimisation or to slower code.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use tubruk_classfile::InvokeKind;
use tubruk_code::Image;
use tubruk_vm::MethodRef;

use super::names::ClassName;

/// The compilation's own symbols.
pub type ClassNumber = u32;
pub type MethodNumber = u32;
pub type ObjectNumber = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fact {
    Superclass {
        class: ClassNumber,
        superclass: ClassNumber,
    },
    Element {
        array: ClassNumber,
        element: ClassNumber,
    },
    ArrayOf {
        element: ClassNumber,
        array: ClassNumber,
    },
    Subtype {
        class: ClassNumber,
        target: ClassNumber,
        holds: bool,
    },
    Initialized(ClassNumber),
    /// The loader of `context` knows `class` by its name.
    Named {
        context: ClassNumber,
        class: ClassNumber,
    },

    // What a constant of `user`'s class resolves to.
    Class {
        user: MethodNumber,
        index: u16,
        class: ClassNumber,
    },
    Constant {
        user: MethodNumber,
        index: u16,
        value: Content,
    },
    Field {
        user: MethodNumber,
        index: u16,
        is_static: bool,
        writes: bool,
        holder: ClassNumber,
    },
    Link {
        user: MethodNumber,
        index: u16,
        site: CallKind,
        target: Target,
        named: ClassNumber,
        appendix: Content,
    },

    Select {
        class: ClassNumber,
        method: MethodNumber,
        selected: MethodNumber,
    },
    Mirror {
        class: ClassNumber,
        mirror: ObjectNumber,
    },
    Mirrored {
        mirror: ObjectNumber,
        class: ClassNumber,
    },
    StandIn {
        fault: u8,
        object: ObjectNumber,
    },
    /// `kind` is a descriptor's letter.
    Read {
        object: ObjectNumber,
        offset: u32,
        kind: u8,
        value: Content,
    },
    HandleEntry {
        handle: ObjectNumber,
        method: MethodNumber,
    },
    MemberTarget {
        member: ObjectNumber,
        target: Target,
    },

    // The assumptions, which are also watched once the code is installed.
    UniqueTarget {
        class: ClassNumber,
        method: MethodNumber,
        target: MethodNumber,
    },
    CallSiteTarget {
        site: ObjectNumber,
        target: ObjectNumber,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Content {
    Null,
    Object(ObjectNumber),
    Bits(u64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CallKind {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic { bci: u32 },
}

impl CallKind {
    pub fn new(kind: InvokeKind, bci: u32) -> CallKind {
        match kind {
            InvokeKind::Virtual => CallKind::Virtual,
            InvokeKind::Special => CallKind::Special,
            InvokeKind::Static => CallKind::Static,
            InvokeKind::Interface => CallKind::Interface,
            InvokeKind::Dynamic => CallKind::Dynamic { bci },
        }
    }

    /// Only a dynamic site's position matters.
    pub fn kind_and_position(self) -> (InvokeKind, u32) {
        match self {
            CallKind::Virtual => (InvokeKind::Virtual, 0),
            CallKind::Special => (InvokeKind::Special, 0),
            CallKind::Static => (InvokeKind::Static, 0),
            CallKind::Interface => (InvokeKind::Interface, 0),
            CallKind::Dynamic { bci } => (InvokeKind::Dynamic, bci),
        }
    }
}

/// A method, and how a call of it is dispatched.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub method: MethodNumber,
    pub slot: Slot,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Slot {
    None,
    Virtual(u32),
    Interface(u32),
}

impl From<tubruk_vm::resolve::Dispatch> for Slot {
    fn from(dispatch: tubruk_vm::resolve::Dispatch) -> Slot {
        match dispatch {
            tubruk_vm::resolve::Dispatch::Direct => Slot::None,
            tubruk_vm::resolve::Dispatch::Virtual { slot } => Slot::Virtual(slot),
            tubruk_vm::resolve::Dispatch::Interface { slot } => Slot::Interface(slot),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct MethodName {
    pub holder: ClassNumber,
    pub index: u16,
    /// These tell a method that the VM has derived from the one that it stands for.
    flags: u16,
    argument_slots: u16,
}

impl MethodName {
    pub fn new(holder: ClassNumber, method: MethodRef) -> MethodName {
        MethodName { holder, index: method.index, flags: method.flags, argument_slots: method.head.argument_slots }
    }
}

/// A class or a method.
#[derive(Clone, Copy)]
pub enum Symbol {
    Class(ClassNumber),
    Method(MethodNumber),
}

impl Fact {
    /// The classes and methods that it names. Each object has its entry anyway.
    pub fn symbols(self) -> [Option<Symbol>; 3] {
        let (class, method) = (|it| Some(Symbol::Class(it)), |it| Some(Symbol::Method(it)));
        match self {
            Fact::Superclass { class: one, superclass: other }
            | Fact::Element { array: one, element: other }
            | Fact::ArrayOf { element: one, array: other }
            | Fact::Subtype { class: one, target: other, .. }
            | Fact::Named { context: one, class: other } => [class(one), class(other), None],
            Fact::Initialized(it) | Fact::Mirror { class: it, .. } | Fact::Mirrored { class: it, .. } => {
                [class(it), None, None]
            }
            Fact::Class { user, class: it, .. } | Fact::Field { user, holder: it, .. } => {
                [method(user), class(it), None]
            }
            Fact::Link { user, target, named, .. } => [method(user), method(target.method), class(named)],
            Fact::Select { class: it, method: one, selected: other }
            | Fact::UniqueTarget { class: it, method: one, target: other } => [class(it), method(one), method(other)],
            Fact::Constant { user: it, .. }
            | Fact::HandleEntry { method: it, .. }
            | Fact::MemberTarget { target: Target { method: it, .. }, .. } => [method(it), None, None],
            Fact::StandIn { .. } | Fact::Read { .. } | Fact::CallSiteTarget { .. } => [None; 3],
        }
    }
}

/// The facts of one compilation, each once, in the order in which they were learnt.
#[derive(Default)]
pub struct Transcript {
    pub facts: Vec<Fact>,
    known: FxHashSet<Fact>,
    /// The code holds data of this run.
    pub is_private: bool,
}

impl Transcript {
    pub fn add(&mut self, fact: Fact) {
        if self.known.insert(fact) {
            self.facts.push(fact);
        }
    }
}

/// The first part of a stored record. It is quick to check, and most code that cannot run yet fails here.
#[derive(Serialize, Deserialize)]
pub struct Needs {
    /// By number. `None` for those that nothing rests on.
    pub classes: Vec<Option<ClassName>>,
    /// The classes that only the program can bring, and whether each must be initialised. The likely last comes first.
    pub awaited: Vec<(ClassNumber, bool)>,
}

/// The second part.
#[derive(Serialize, Deserialize)]
pub struct Grounds {
    /// By number. The first is the compiled method.
    pub methods: Vec<Option<MethodName>>,
    /// The class of each object.
    pub objects: Vec<ClassNumber>,
    pub facts: Vec<Fact>,
}

/// The third part: the code, and what its indexes stand for.
#[derive(Serialize, Deserialize)]
pub struct Body {
    pub image: Image,
    pub classes: Vec<ClassNumber>,
    pub methods: Vec<MethodNumber>,
    pub objects: Vec<ObjectNumber>,
}

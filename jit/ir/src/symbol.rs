//! Names for the VM's things. A symbol means something only to the oracle of one compilation, which gives equal things
//! equal symbols. No address enters the graph.

use cranelift_entity::entity_impl;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClassId(u32);
entity_impl!(ClassId, "class");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MethodId(u32);
entity_impl!(MethodId, "method");

impl MethodId {
    pub const FIRST: MethodId = MethodId(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(u32);
entity_impl!(ObjectId, "object");

/// An answer of the oracle that can stop being true. Code that rests on one is discarded when it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// A call of `method` on any instance of `class` runs `target`.
    UniqueTarget {
        class: ClassId,
        method: MethodId,
        target: MethodId,
    },
    CallSiteTarget {
        site: ObjectId,
        target: ObjectId,
    },
}

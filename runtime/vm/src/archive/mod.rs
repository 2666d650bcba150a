//! Objects of the class library that one run saves and later runs restore in bulk.
//!
//! An archive is a graph of objects, laid out as in the heap, with the static fields that lead into it. It suits one
//! JDK, VM build and reference width. In its objects a class word is an index into a table of names, and a reference is
//! a *place*: its object's offset. The first places stand for *borrowed* objects, which each run supplies. What may go
//! into an archive is for the caller to audit, in [`Rules`].

mod capture;
pub mod constants;
mod restore;
pub mod statics;

use serde::{Deserialize, Serialize};
use tubruk_abi::object::ALIGNMENT;

pub use capture::{Refusal, capture};
pub use restore::{Restored, restore};

/// The place of the borrowed object with this index, or with their number that of the first object. Zero is null.
const fn place_after(borrowed: usize) -> usize {
    (borrowed + 1) * ALIGNMENT
}

/// What to save. Classes are those of the boot loader, by their internal names.
#[derive(Default)]
pub struct Rules<'a> {
    /// Whether objects keep their identity hashes.
    pub keeps_hashes: bool,
    /// Static fields that their class's initialiser asks for, and uses if they are set.
    pub fields: &'a [(&'a str, &'a str)],
    /// As `fields`, for objects that the class library hands out to all, so that any static may hold them.
    pub shared: &'a [(&'a str, &'a str)],
    /// Classes whose initialisers do nothing but set their own statics to the same values in every run. The
    /// statics are saved, and the initialisers no longer run. A class that is not initialised is passed over, and the
    /// statics must be final unless the initialiser has only just run.
    pub classes: &'a [&'a str],
    /// The classes whose instances may be saved, besides those above. An array counts as its innermost element.
    pub instances: &'a [&'a str],
    /// Instance fields that belong to one run. They are saved as zero or null.
    pub transient: &'a [(&'a str, &'a str)],
    /// The classes whose other statics may hold saved objects, because a restored run gives them the same ones.
    pub holders: &'a [&'a str],
}

/// What precedes the objects.
#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    /// The names of the objects' classes, with their instance sizes.
    #[serde(borrow)]
    classes: Vec<(&'a str, u32)>,
    /// The places of the interned strings.
    interned: Vec<u32>,
    roots: Vec<u32>,
    statics: Vec<Statics<'a>>,
}

#[derive(Serialize, Deserialize)]
struct Statics<'a> {
    class: &'a str,
    replace_initializer: bool,
    /// By each field's index.
    fields: Vec<(u16, Saved<u32>)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Saved<Object> {
    Bits(u64),
    Object(Object),
}

//! The layouts of operations. Each starts with its handler's address and is a whole number of 8-byte words.
//!
//! An operation that yields a value names the slot for it at [`DESTINATION`], so that a following store can redirect it.

use tubruk_abi::call::REGISTER_ARGUMENTS;

/// An index into a frame's slots.
pub type Slot = u16;

pub const WORD: usize = 8;
pub const DESTINATION: usize = 8;
/// The unit of [`Linked::guarded`].
pub const GUARD_UNIT: isize = 4;
/// [`Linked::guarded`] counts from this far past the guard, since the other formats' handlers come after all the pairs.
pub const GUARD_ORIGIN: isize = 80 << 10;
/// [`Test::seen`] after a second class.
pub const MANY_CLASSES: u32 = 1;

macro_rules! operations {
    ($($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default)]
        #[repr(C)]
        pub struct $name {
            pub handler: usize,
            $($(#[$doc])* pub $field: $type),*
        }
    )*};
}

operations! {
    /// Up to three slots. The first is the destination, if there is one.
    Slots { a: Slot, b: Slot, c: Slot }
    Immediate { destination: Slot, source: Slot, value: i32 }
    /// `value` is a constant, or the address of a root.
    Wide { destination: Slot, value: u64 }
    /// Field accesses, allocation and calls begin alike.
    Linked {
        /// The destination, or the value that a `put` stores.
        value: Slot,
        /// Where the handler that a guard protects is, relative to the guard.
        guarded: i16,
        /// A class word, a method, or an offset into a table of methods.
        target: u32,
    }
    Field { value: Slot, object: Slot, offset: u32 }
    Static { value: Slot, guarded: i16, class: u32, offset: u32 }
    /// `length` is the first of `dimensions` adjacent slots.
    NewArray { destination: Slot, length: Slot, class: u32 }
    NewMultiArray { destination: Slot, lengths: Slot, class: u32, dimensions: u32 }
    StoreByte { value: Slot, array: Slot, index: Slot, boolean_class: u32 }
    /// `aastore` keeps its array in `destination`, and its index in `class`.
    Test { destination: Slot, object: Slot, class: u32, seen: u32, null_seen: u8 }
    /// `right` is a slot or an `i16`. Like every branch, `target` counts bytes from this operation.
    Branch { left: Slot, right: Slot, target: i32, taken: u32, not_taken: u32 }
    Jump { counter: Slot, increment: i16, target: i32 }
    /// `cases + 1` [`Case`]s follow, the default last. Then come a lookup switch's sorted `i32` keys.
    Switch { key: Slot, low: i32, cases: u32 }
    /// The arguments start at [`CALL_ARGUMENTS`].
    Call { destination: Slot, guarded: i16, target: u32, count: u32 }
    /// The arguments start at [`PROFILED_CALL_ARGUMENTS`].
    ProfiledCall {
        destination: Slot,
        guarded: i16,
        target: u32,
        /// The calls that `counts` leaves out.
        count: u32,
        classes: [u32; 2],
        counts: [u32; 2],
        /// The interface that declares the method, then the one that the call names. Or the halves of the address of
        /// the appendix's root.
        extra: [u32; 2],
    }
    Native { destination: Slot, function: usize, data: usize }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Case {
    pub target: i32,
    pub count: u32,
}

pub const CALL_ARGUMENTS: usize = std::mem::offset_of!(Call, count) + size_of::<u32>();
pub const PROFILED_CALL_ARGUMENTS: usize = std::mem::offset_of!(ProfiledCall, extra) + size_of::<[u32; 2]>();

/// The size of a call whose list of argument slots starts at the byte `list`. A list that overflows the registers has
/// its length after the register arguments.
pub const fn call_size(list: usize, arguments: usize) -> usize {
    let entries = if arguments > REGISTER_ARGUMENTS { arguments + 1 } else { arguments };
    (list + entries * size_of::<Slot>()).next_multiple_of(WORD)
}

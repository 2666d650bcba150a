//! The fixed places in the address space. They keep class words and references 32 bits wide with no base to add.

use std::ops::Range;

/// One byte for each card of the heap: the card of `address` is at `CARD_TABLE + (address >> CARD_SHIFT)`.
pub const CARD_TABLE: usize = 0x1000_0000;
pub const CARD_SHIFT: u32 = 9;
/// What the write barrier stores in the card of a written slot. Clean is zero, so untouched pages cost nothing.
pub const CARD_DIRTY: u8 = 1;

/// Classes and methods. Every address here fits a signed 32-bit immediate.
pub const METADATA: Range<usize> = 0x2000_0000..0x8000_0000;

/// Every address that a compressed reference can name.
pub const HEAP: Range<usize> = 0x8000_0000..1 << (32 + crate::object::REFERENCE_SHIFT);

/// The executable view of the code cache. Any call in it is direct, and it reaches metadata by a relative address.
pub const CODE: Range<usize> = 0x1800_0000..0x2000_0000;

/// Every mapping starts and grows at a multiple of this, the largest base page of any supported system.
pub const MAX_PAGE_SIZE: usize = 64 << 10;

const _: () = assert!(
    (CARD_TABLE | CODE.start | CODE.end | METADATA.start | METADATA.end | HEAP.start).is_multiple_of(MAX_PAGE_SIZE)
);

/// Whether a volatile store in generated code stays before later plain loads, and not only before acquiring ones.
pub const VOLATILE_STORES_FENCE: bool = cfg!(target_arch = "x86_64");

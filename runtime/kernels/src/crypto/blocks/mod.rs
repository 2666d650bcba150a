//! Vectors of 128-bit blocks, so that AES and GHASH are written once for every processor and width.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod arch;

use std::cell::Cell;
use std::mem::transmute;

pub use arch::{One, with_width};

pub const BLOCK: usize = 16;

/// Bytes that may overlap others.
pub type Bytes<'a> = &'a [Cell<u8>];

/// Only [`with_width`] makes a first value, so having one proves that the processor has its instructions.
///
/// # Safety
/// The type is `COUNT` blocks long, and any bits are a value.
pub unsafe trait Blocks: Copy {
    const COUNT: usize;
    const BYTES: usize = Self::COUNT * BLOCK;

    /// Ignores `self`, as `load` and `gather` do.
    fn repeat(self, block: One) -> Self;
    fn last(self) -> One;
    /// All the blocks, combined by exclusive or.
    fn sum(self) -> One;
    /// The last block of `previous`, then all but the last of these.
    fn shifted_in(self, previous: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn add_halves(self, other: Self) -> Self;
    fn shuffle(self, order: Self) -> Self;
    /// Without carries. Bit 0 of `HALVES` picks the high half of `self`, and bit 4 that of `other`.
    fn multiply<const HALVES: i32>(self, other: Self) -> Self;

    /// The steps of AES. A processor adds a key either at the end of one step or at the start of the next.
    fn before_rounds(self, key: Self) -> Self;
    fn round<const ENCRYPT: bool>(self, previous_key: Self, key: Self) -> Self;
    fn last_round<const ENCRYPT: bool>(self, previous_key: Self, key: Self) -> Self;

    #[inline(always)]
    fn load(self, bytes: Bytes) -> Self {
        // SAFETY: the slice is long enough, and any bits are a vector.
        unsafe { bytes[..Self::BYTES].as_ptr().cast::<Self>().read_unaligned() }
    }

    #[inline(always)]
    fn gather(self, blocks: &[One]) -> Self {
        // SAFETY: as in `load`.
        unsafe { blocks[..Self::COUNT].as_ptr().cast::<Self>().read_unaligned() }
    }

    #[inline(always)]
    fn store(self, bytes: Bytes) {
        // SAFETY: the slice is long enough, and its cells may be written.
        unsafe { bytes[..Self::BYTES].as_ptr().cast::<Self>().cast_mut().write_unaligned(self) }
    }

    #[inline(always)]
    fn reverse_bytes(self) -> Self {
        self.shuffle(self.repeat(
            self.last().number(u128::from_be_bytes(*b"\0\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f")),
        ))
    }
}

impl One {
    /// Ignores `self`.
    #[inline(always)]
    pub fn number(self, number: u128) -> One {
        // SAFETY: any bits are a vector.
        unsafe { transmute::<u128, One>(number) }
    }

    #[inline(always)]
    pub fn to_number(self) -> u128 {
        // SAFETY: any bits are a number.
        unsafe { transmute::<One, u128>(self) }
    }
}

/// A job for vectors of any width. All that it calls must be inlined.
pub trait Job {
    fn run<B: Blocks>(self, zero: B);
}

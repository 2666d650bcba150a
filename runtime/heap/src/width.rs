//! The two forms of a slot: `u32` holds a compressed reference, and `u64` a full address.
//!
//! Loops over slots are generic over [`Width`], and [`with_width!`] picks one copy on the way in.

use crate::mapping::Zeroable;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use tubruk_abi::Format;
use tubruk_abi::object::{compress, decompress};

/// Where the heap starts if references are wide. Its cards then lie above every other fixed range.
pub const WIDE_HEAP_START: usize = 1 << 44;

#[inline(always)]
pub fn is_wide() -> bool {
    Format::current().wide
}

/// Evaluates an expression with a type name for the heap's width.
macro_rules! with_width {
    ($name:ident => $body:expr) => {
        if $crate::width::is_wide() {
            type $name = u64;
            $body
        } else {
            type $name = u32;
            $body
        }
    };
}
pub(crate) use with_width;

#[inline(always)]
pub fn slot_size() -> usize {
    with_width!(W => W::SIZE)
}

pub trait Width: Copy + Zeroable + Send + Sync + 'static {
    const SIZE: usize = size_of::<Self>();

    fn encode(address: usize) -> Self;

    fn decode(self) -> usize;

    /// Whether this names one of `size` bytes from `start`. It does not decode, so a loop of these uses narrow lanes.
    fn is_within(self, start: Self, size: Self) -> bool;

    /// # Safety
    /// `slot` is the address of a reference field or element of an object in the heap.
    unsafe fn read(slot: usize) -> Self;

    /// # Safety
    /// As [`Width::read`].
    unsafe fn write(self, slot: usize);

    /// # Safety
    /// As [`Width::read`].
    #[inline(always)]
    unsafe fn load(slot: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { Self::read(slot) }.decode()
    }

    /// A store without barriers.
    ///
    /// # Safety
    /// As [`Width::read`], and `address` is an object or zero.
    #[inline(always)]
    unsafe fn store(slot: usize, address: usize) {
        // SAFETY: the caller's promise.
        unsafe { Self::encode(address).write(slot) }
    }
}

macro_rules! width {
    ($slot:ty, $cell:ty, $encode:expr, $decode:expr) => {
        impl Width for $slot {
            #[inline(always)]
            fn encode(address: usize) -> Self {
                $encode(address)
            }

            #[inline(always)]
            fn decode(self) -> usize {
                $decode(self)
            }

            #[inline(always)]
            fn is_within(self, start: Self, size: Self) -> bool {
                self.wrapping_sub(start) < size
            }

            #[inline(always)]
            unsafe fn read(slot: usize) -> Self {
                // SAFETY: slots are mapped and aligned.
                unsafe { <$cell>::from_ptr(slot as *mut Self) }.load(Relaxed)
            }

            #[inline(always)]
            unsafe fn write(self, slot: usize) {
                // SAFETY: as in `read`.
                unsafe { <$cell>::from_ptr(slot as *mut Self) }.store(self, Relaxed)
            }
        }
    };
}
width!(u32, AtomicU32, compress, decompress);
width!(u64, AtomicU64, |address| address as u64, |slot| slot as usize);

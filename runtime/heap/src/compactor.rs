//! Slides the marked objects to the start of the heap, in one pass and in order.
//!
//! An object's new address is that of its block of the bitmap plus the marked bytes before it in the block. So headers
//! are not touched, and an object's slots are updated as it moves.

use crate::barrier::{load_reference, store_unrecorded};
use crate::bitmap::{BLOCK_SIZE, Bitmap, block_of};
use crate::cards::ObjectStarts;
use crate::object::{Object, copy_object, prefetch};
use crate::runtime::RootVisitor;
use std::ops::Range;
use tubruk_abi::object::{compress, decompress};

/// How far ahead of the pass, in bytes, memory is fetched.
const LOOKAHEAD: usize = 512;

pub struct Compactor<'a> {
    bitmap: &'a Bitmap,
    /// For each block, where its first marked word goes.
    destinations: &'a [u32],
    sources: &'a [Range<usize>],
    /// Everything below this is live, and stays where it is.
    dense_end: usize,
}

impl<'a> Compactor<'a> {
    /// Plans to gather the sources at the start of the first one, which is the lowest. No two share a block.
    ///
    /// # Safety
    /// The threads stay stopped, and the bitmap holds a complete marking of the sources and of every root that is
    /// visited. The marked bytes fit below the other sources.
    pub unsafe fn plan(bitmap: &'a Bitmap, destinations: &'a mut [u32], sources: &'a [Range<usize>]) -> Self {
        let mut next = sources[0].start;
        for source in sources.iter().filter(|source| !source.is_empty()) {
            let blocks = block_of(source.start)..block_of(source.end.next_multiple_of(BLOCK_SIZE));
            for (block, destination) in blocks.clone().zip(&mut destinations[blocks]) {
                let live = bitmap.bytes_set_in(block);
                // Most of eden is dead, and its part of the table need not become resident.
                if live != 0 {
                    *destination = compress(next);
                    next += live;
                }
            }
        }
        Self { bitmap, destinations, sources, dense_end: bitmap.find(sources[0].clone(), false) }
    }

    /// The new address of a marked object, or zero for zero.
    #[inline(always)]
    pub fn forward(&self, address: usize) -> usize {
        if address < self.dense_end {
            return address;
        }
        decompress(self.destinations[block_of(address)]) + self.bitmap.bytes_set_before(address)
    }

    /// Moves the objects, and returns the end of the last.
    pub fn slide(self, starts: &ObjectStarts) -> usize {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("popcnt") {
            #[target_feature(enable = "popcnt")]
            fn with_popcnt(compactor: Compactor, starts: &ObjectStarts) -> usize {
                compactor.slide_all(starts)
            }
            // SAFETY: the processor has the instruction.
            return unsafe { with_popcnt(self, starts) };
        }
        self.slide_all(starts)
    }

    #[inline(always)]
    fn slide_all(self, starts: &ObjectStarts) -> usize {
        let mut to = self.sources[0].start;
        for source in self.sources {
            let mut from = self.bitmap.find(source.clone(), true);
            while from < source.end {
                prefetch(from + LOOKAHEAD);
                // SAFETY: the first marked word after an object starts another, which nothing has overwritten yet.
                let object = unsafe { Object::at(from) };
                let size = object.size();
                object.all_slots(
                    #[inline(always)]
                    |slot| self.update(slot),
                );
                if to != from {
                    // SAFETY: the destination is lower, and what was there is dead or has moved.
                    unsafe { copy_object(from, to, size) };
                    starts.record(to, size);
                }
                to += size;
                from = self.bitmap.find(from + size..source.end, true);
            }
        }
        to
    }

    #[inline(always)]
    fn update(&self, slot: usize) {
        // SAFETY: it is a slot of a marked object, so its target is marked.
        unsafe {
            let target = load_reference(slot);
            if target >= self.dense_end {
                store_unrecorded(slot, self.forward(target));
            }
        }
    }
}

impl RootVisitor for Compactor<'_> {
    #[inline]
    fn visit(&mut self, slot: *mut usize) {
        // SAFETY: the promise of `Compactor::plan`.
        unsafe { *slot = self.forward(*slot) };
    }
}

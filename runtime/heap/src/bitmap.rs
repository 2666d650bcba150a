//! One bit for each 8-byte word of the heap. Marking sets the bit of every word of an object.

use crate::mapping::{HUGE_PAGE, Table};
use crate::object::prefetch;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use tubruk_abi::object::ALIGNMENT;

const BITS: usize = u64::BITS as usize;
/// The heap bytes that one word of the bitmap covers.
pub const BLOCK_SIZE: usize = BITS * ALIGNMENT;
/// And those that a huge page of it covers.
pub const HUGE_SPAN: usize = HUGE_PAGE / size_of::<u64>() * BLOCK_SIZE;

#[inline(always)]
fn bit_of(address: usize) -> usize {
    address / ALIGNMENT % BITS
}

pub struct Bitmap {
    start: usize,
    words: Table<AtomicU64>,
}

/// A bitmap's place, in a form that a loop can keep in registers.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    start: usize,
    words: &'a [AtomicU64],
}

impl Bitmap {
    /// The bits of `dense` are on huge pages.
    pub fn new(covered: &Range<usize>, dense: Range<usize>) -> io::Result<Self> {
        let bitmap = Self { start: covered.start, words: Table::new(covered.len().div_ceil(BLOCK_SIZE))? };
        bitmap.words.prefer_huge_pages(bitmap.bits().block_of(dense.start)..bitmap.bits().block_of(dense.end));
        Ok(bitmap)
    }

    /// Makes the page that covers an address resident.
    pub fn populate(&self, address: usize) {
        self.words.populate(self.bits().block_of(address));
    }

    pub fn clear(&self) {
        self.words.clear();
    }

    #[inline(always)]
    pub fn bits(&self) -> Bits<'_> {
        Bits { start: self.start, words: &self.words }
    }
}

impl Bits<'_> {
    pub fn blocks(self) -> usize {
        self.words.len()
    }

    #[inline(always)]
    pub fn block_of(self, address: usize) -> usize {
        (address - self.start) / BLOCK_SIZE
    }

    #[inline(always)]
    fn word(self, address: usize) -> u64 {
        self.words[self.block_of(address)].load(Relaxed)
    }

    #[inline(always)]
    pub fn prefetch(self, address: usize) {
        prefetch(self.words.as_ptr().wrapping_add(self.block_of(address)) as usize);
    }

    #[inline(always)]
    pub fn is_set(self, address: usize) -> bool {
        self.word(address) >> bit_of(address) & 1 != 0
    }

    /// Sets the bits of an object, and tells whether this thread was the first to. With `SHARED`, others may be trying.
    #[inline(always)]
    pub fn claim<const SHARED: bool>(self, address: usize, size: usize) -> bool {
        let set = |block: usize, bits: u64| {
            let word = &self.words[block];
            if SHARED {
                return word.fetch_or(bits, Relaxed) & bits;
            }
            word.store(word.load(Relaxed) | bits, Relaxed);
            0
        };
        let last_word = address + size - ALIGNMENT;
        let (first, last) = (self.block_of(address), self.block_of(last_word));
        let (head, tail) = (u64::MAX << bit_of(address), u64::MAX >> (BITS - 1 - bit_of(last_word)));
        if first == last {
            return set(first, head & tail) == 0;
        }
        let is_first = set(first, head) == 0;
        if is_first {
            self.words[first + 1..last].iter().for_each(|word| word.store(u64::MAX, Relaxed));
            set(last, tail);
        }
        is_first
    }

    #[inline(always)]
    pub fn bytes_set_in(self, block: usize) -> usize {
        self.words[block].load(Relaxed).count_ones() as usize * ALIGNMENT
    }

    /// The bytes that are set in the block of `address`, below it.
    #[inline(always)]
    pub fn bytes_set_before(self, address: usize) -> usize {
        (self.word(address) & !(u64::MAX << bit_of(address))).count_ones() as usize * ALIGNMENT
    }

    /// The first address in the range whose bit is `value`, or else the range's end.
    #[inline(always)]
    pub fn find(self, range: Range<usize>, value: bool) -> usize {
        let invert = if value { 0 } else { u64::MAX };
        let mut address = range.start;
        while address < range.end {
            let matches = (self.word(address) ^ invert) >> bit_of(address);
            if matches != 0 {
                return range.end.min(address + matches.trailing_zeros() as usize * ALIGNMENT);
            }
            address = (address | (BLOCK_SIZE - 1)) + 1;
        }
        range.end
    }
}

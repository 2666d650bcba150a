//! One bit for each 8-byte word of the heap.

use crate::mapping::Table;
use std::io;
use std::ops::Range;
use tubruk_abi::memory::HEAP;
use tubruk_abi::object::ALIGNMENT;

const BITS: usize = u64::BITS as usize;
/// The heap bytes that one word of the bitmap covers.
pub const BLOCK_SIZE: usize = BITS * ALIGNMENT;

#[inline(always)]
pub fn block_of(address: usize) -> usize {
    (address - HEAP.start) / BLOCK_SIZE
}

#[inline(always)]
fn bit_of(address: usize) -> usize {
    address / ALIGNMENT % BITS
}

pub struct Bitmap(Table<u64>);

impl Bitmap {
    /// Covers the first `size` bytes of the heap.
    pub fn new(size: usize) -> io::Result<Self> {
        Table::new(size.div_ceil(BLOCK_SIZE)).map(Self)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline(always)]
    pub fn is_set(&self, address: usize) -> bool {
        self.0[block_of(address)] >> bit_of(address) & 1 != 0
    }

    /// The address, if it is that of a marked object.
    #[inline]
    pub fn survivor(&self, address: usize) -> Option<usize> {
        (address != 0 && self.is_set(address)).then_some(address)
    }

    /// Tells whether the bit was clear.
    #[inline(always)]
    pub fn set(&mut self, address: usize) -> bool {
        let (word, bit) = (&mut self.0[block_of(address)], 1 << bit_of(address));
        let was_clear = *word & bit == 0;
        *word |= bit;
        was_clear
    }

    /// Sets the bit of every word of an object.
    #[inline(always)]
    pub fn set_extent(&mut self, address: usize, size: usize) {
        let last_word = address + size - ALIGNMENT;
        let (first, last) = (block_of(address), block_of(last_word));
        let (head, tail) = (u64::MAX << bit_of(address), u64::MAX >> (BITS - 1 - bit_of(last_word)));
        if first == last {
            self.0[first] |= head & tail;
        } else {
            self.0[first] |= head;
            self.0[first + 1..last].fill(u64::MAX);
            self.0[last] |= tail;
        }
    }

    #[inline]
    pub fn bytes_set_in(&self, block: usize) -> usize {
        self.0[block].count_ones() as usize * ALIGNMENT
    }

    /// The bytes that are set in the block of `address`, below it.
    #[inline(always)]
    pub fn bytes_set_before(&self, address: usize) -> usize {
        (self.0[block_of(address)] & !(u64::MAX << bit_of(address))).count_ones() as usize * ALIGNMENT
    }

    /// The first address in the range whose bit is `value`, or else the range's end.
    #[inline(always)]
    pub fn find(&self, range: Range<usize>, value: bool) -> usize {
        let invert = if value { 0 } else { u64::MAX };
        let mut address = range.start;
        while address < range.end {
            let matches = (self.0[block_of(address)] ^ invert) >> bit_of(address);
            if matches != 0 {
                return range.end.min(address + matches.trailing_zeros() as usize * ALIGNMENT);
            }
            address = (address | (BLOCK_SIZE - 1)) + 1;
        }
        range.end
    }
}

//! The card table, and the table that finds the object in which a card of the old generation starts.

use crate::mapping::{Mapping, Table};
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use tubruk_abi::memory::{CARD_DIRTY, CARD_SHIFT, CARD_TABLE, HEAP};
use tubruk_abi::object::{compress, decompress};

const CARD_SIZE: usize = 1 << CARD_SHIFT;

/// Its methods run while the threads are stopped, and take addresses in [`HEAP`].
pub struct CardTable {
    _memory: Mapping,
}

#[inline]
fn entry(card: usize) -> *mut u8 {
    debug_assert!(card <= HEAP.end >> CARD_SHIFT);
    (CARD_TABLE + card) as *mut u8
}

impl CardTable {
    pub fn new() -> io::Result<Self> {
        Ok(Self { _memory: Mapping::fixed(CARD_TABLE..CARD_TABLE + (HEAP.end >> CARD_SHIFT))? })
    }

    pub fn is_dirty(&self, address: usize) -> bool {
        // SAFETY: the table covers the heap.
        unsafe { entry(address >> CARD_SHIFT).read() == CARD_DIRTY }
    }

    /// Cleans each run of dirty cards in a range that starts at a card, then visits the run's addresses.
    ///
    /// A card that the range ends inside stays dirty, because objects are being promoted into the rest of it.
    #[inline]
    pub fn take_dirty(&self, range: Range<usize>, mut visit: impl FnMut(Range<usize>)) {
        /// Clean cards are skipped this many words at a time.
        type Stride = [u64; 4];
        let (whole, end) = (range.end >> CARD_SHIFT, range.end.div_ceil(CARD_SIZE));
        let mut card = range.start >> CARD_SHIFT;
        // SAFETY: every card that is read or written is below `end`.
        unsafe {
            while card < end {
                if card + size_of::<Stride>() <= end {
                    let words = entry(card).cast::<Stride>().read_unaligned();
                    let Some(word) = words.iter().position(|&word| word != 0) else {
                        card += size_of::<Stride>();
                        continue;
                    };
                    card += word * size_of::<u64>() + u64::from_le(words[word]).trailing_zeros() as usize / 8;
                } else if entry(card).read() == 0 {
                    card += 1;
                    continue;
                }
                let first = card;
                while card < end && entry(card).read() != 0 {
                    entry(card).write(if card < whole { 0 } else { CARD_DIRTY });
                    card += 1;
                }
                visit(first << CARD_SHIFT..range.end.min(card << CARD_SHIFT));
            }
        }
    }

    /// Cleans every card that a range touches. Pages of the table that were never written stay so.
    pub fn clean(&self, range: Range<usize>) {
        self.take_dirty(range.start..range.end.next_multiple_of(CARD_SIZE), |_| {});
    }
}

/// For each card, the object that holds its first byte. It takes one lookup however large that object is.
pub struct ObjectStarts(Table<AtomicU32>);

impl ObjectStarts {
    /// Covers the first `size` bytes of the heap.
    pub fn new(size: usize) -> io::Result<Self> {
        Table::new(size.div_ceil(CARD_SIZE)).map(Self)
    }

    #[inline(always)]
    pub fn record(&self, address: usize, size: usize) {
        let offset = address - HEAP.start;
        let mut card = (offset + CARD_SIZE - 1) >> CARD_SHIFT;
        while card << CARD_SHIFT < offset + size {
            self.0[card].store(compress(address), Relaxed);
            card += 1;
        }
    }

    /// The first object that overlaps the card of an address in use.
    #[inline]
    pub fn first_in_card(&self, address: usize) -> usize {
        decompress(self.0[(address - HEAP.start) >> CARD_SHIFT].load(Relaxed))
    }
}

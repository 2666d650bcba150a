//! The card table, and the table that finds the object in which a card of the old generation starts.

use crate::card::{self, CLEAN, DIRTY};
use crate::mapping::{Mapping, Table};
use crate::object::prefetch;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};
use tubruk_abi::memory::{CARD_SHIFT, CARD_TABLE, MAX_PAGE_SIZE};
use tubruk_abi::object::ALIGNMENT;

pub const CARD_SIZE: usize = 1 << CARD_SHIFT;

/// # Safety
/// `address` is in the heap.
#[inline(always)]
pub unsafe fn card_of<'a>(address: usize) -> &'a AtomicU8 {
    // SAFETY: the card table covers the heap.
    unsafe { AtomicU8::from_ptr((CARD_TABLE + address / CARD_SIZE) as *mut u8) }
}

/// # Safety
/// `address` is in the heap.
#[inline(always)]
pub unsafe fn dirty_card(address: usize) {
    // SAFETY: the caller's promise.
    unsafe { card_of(address) }.store(DIRTY, Relaxed);
}

/// Its methods take ranges that start at a card.
pub struct CardTable {
    covered: Range<usize>,
    _memory: Mapping,
}

impl CardTable {
    pub fn new(covered: Range<usize>) -> io::Result<Self> {
        let [start, end] = [covered.start, covered.end].map(|address| CARD_TABLE + address / CARD_SIZE);
        Ok(Self { _memory: Mapping::fixed(start..end.next_multiple_of(MAX_PAGE_SIZE))?, covered })
    }

    /// The cards that a range touches.
    fn cards(&self, range: &Range<usize>) -> &[AtomicU8] {
        assert!(self.covered.start <= range.start && range.end <= self.covered.end);
        let count = range.end.div_ceil(CARD_SIZE).saturating_sub(range.start / CARD_SIZE);
        // SAFETY: the table covers the range.
        unsafe { std::slice::from_raw_parts((CARD_TABLE + range.start / CARD_SIZE) as *const AtomicU8, count) }
    }

    pub fn value(&self, address: usize) -> u8 {
        self.cards(&(address..address + 1))[0].load(Relaxed)
    }

    /// In a pause, gives the addresses of each run of cards that say [`DIRTY`] to `highest`, and sets those to `leave`.
    ///
    /// A card that the range ends inside is left dirty, because objects are being promoted into the rest of it.
    #[inline]
    pub fn take(&self, range: Range<usize>, highest: u8, leave: u8, mut visit: impl FnMut(Range<usize>)) {
        const STRIDE: usize = 32;
        const LEAP: usize = 256;
        let cards = self.cards(&range);
        let (whole, is_wanted) = (range.len() / CARD_SIZE, |value: u8| value.wrapping_sub(DIRTY) < highest);
        let mut index = 0;
        while index < cards.len() {
            if index % LEAP == 0 && index + LEAP <= whole {
                // SAFETY: as below.
                let values = unsafe { &*cards[index..].as_ptr().cast::<[u8; LEAP]>() };
                if values.iter().fold(u8::MAX, |lowest, value| lowest.min(value.wrapping_sub(DIRTY))) >= highest {
                    index += LEAP;
                    continue;
                }
            }
            if let Some(stride) = cards[index..].first_chunk::<STRIDE>().filter(|_| index + STRIDE <= whole) {
                // SAFETY: in a pause, only the thread that takes a whole card writes it before it has been scanned.
                let values = unsafe { stride.as_ptr().cast::<[u8; STRIDE]>().read() };
                let wanted = bit_mask(&values.map(|value| u8::from(is_wanted(value))));
                if wanted == 0 {
                    index = (index + 1).next_multiple_of(STRIDE);
                    continue;
                }
                index += wanted.trailing_zeros() as usize;
            }
            let first = index;
            while index < cards.len() && is_wanted(cards[index].load(Relaxed)) {
                cards[index].store(if index < whole { leave } else { DIRTY }, Relaxed);
                index += 1;
            }
            if first < index {
                visit(range.start + first * CARD_SIZE..range.end.min(range.start + index * CARD_SIZE));
            }
            index += 1;
        }
    }

    /// While the program runs, cleans each modified card and gives its addresses.
    pub fn take_modified(&self, range: Range<usize>, mut visit: impl FnMut(Range<usize>)) {
        for (start, card) in range.clone().step_by(CARD_SIZE).zip(self.cards(&range)) {
            if card::take_modified(card) {
                visit(start..start + CARD_SIZE);
            }
        }
    }

    /// Cleans every card that a range touches. Pages of the table that were never written stay so.
    pub fn clean(&self, range: Range<usize>) {
        self.take(range.start..range.end.next_multiple_of(CARD_SIZE), u8::MAX, CLEAN, |_| {});
    }
}

/// A bit for each of up to 64 bytes that are zero or one.
#[inline(always)]
pub fn bit_mask(flags: &[u8]) -> u64 {
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let bytes = flags.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word).wrapping_mul(GATHER) >> 56);
    bytes.enumerate().fold(0, |mask, (index, byte)| mask | byte << (8 * index))
}

/// For each card, how many words before it the object or gap that holds its first byte starts.
pub struct ObjectStarts {
    first_card: usize,
    distances: Table<AtomicU32>,
}

impl ObjectStarts {
    pub fn new(covered: &Range<usize>) -> io::Result<Self> {
        Ok(Self { first_card: covered.start / CARD_SIZE, distances: Table::new(covered.len() / CARD_SIZE)? })
    }

    #[inline(always)]
    pub fn record(&self, address: usize, size: usize) {
        let mut card = (address + CARD_SIZE - 1) & !(CARD_SIZE - 1);
        while card < address + size {
            self.distances[card / CARD_SIZE - self.first_card].store(((card - address) / ALIGNMENT) as u32, Relaxed);
            card += CARD_SIZE;
        }
    }

    /// The first object or gap that overlaps the card of an address in use.
    #[inline]
    pub fn first_in_card(&self, address: usize) -> usize {
        let card = address / CARD_SIZE;
        card * CARD_SIZE - self.distances[card - self.first_card].load(Relaxed) as usize * ALIGNMENT
    }

    #[inline]
    pub fn prefetch(&self, address: usize) {
        prefetch(self.distances.as_ptr().wrapping_add(address / CARD_SIZE - self.first_card) as usize);
    }
}

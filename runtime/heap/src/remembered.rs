//! G1's remembered sets, which live in the card table.
//!
//! The regions that a cycle chooses are put in groups, ranked in the order in which they will be collected, and the
//! young generation has the lowest rank. A card holds the lowest rank that it points to, so the remembered set of a
//! collection is the cards up to its highest rank. Scanning a card finds its next rank. The sets thus take no memory,
//! and hold no duplicate or stale entries.

use crate::card::{self, DIRTY, FIRST_GROUP};
use crate::cards::card_of;
use crate::mapping::Table;
use crate::object::{each_slot, filled_pieces, overlap};
use crate::tables::Tables;
use crate::width::Width;
use std::io;
use std::ops::Range;

/// The rank of an address that no collection is going to empty.
pub const UNRANKED: u8 = 0;
pub const LAST_GROUP: u8 = u8::MAX - 1;

/// A rank for each region of the address space up to the heap's end, so that null has one too.
pub struct RankTable {
    shift: u32,
    ranks: Table<u8>,
}

#[derive(Clone, Copy)]
pub struct Ranks<'a> {
    shift: u32,
    ranks: &'a [u8],
}

impl RankTable {
    pub fn new(young: Range<usize>, region_size: usize) -> io::Result<Self> {
        let mut ranks = Table::new(young.end.div_ceil(region_size))?;
        ranks[young.start / region_size..].fill(DIRTY);
        Ok(Self { shift: region_size.ilog2(), ranks })
    }

    pub fn set(&mut self, region: usize, rank: u8) {
        self.ranks[region >> self.shift] = rank;
    }

    pub fn ranks(&self) -> Ranks<'_> {
        Ranks { shift: self.shift, ranks: &self.ranks }
    }
}

impl Ranks<'_> {
    /// # Safety
    /// `address` is zero or in the heap.
    #[inline(always)]
    pub unsafe fn of(self, address: usize) -> u8 {
        // SAFETY: the caller's promise.
        unsafe { *self.ranks.get_unchecked(address >> self.shift) }
    }

    /// Whether a slot must be on record if it points to a group of this rank. It need not if it moves by then.
    ///
    /// # Safety
    /// `slot` is in the heap.
    #[inline(always)]
    pub unsafe fn outlasts(self, slot: usize, rank: u8) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.of(slot) }.wrapping_sub(1) >= rank
    }

    /// # Safety
    /// `slot` is in the heap.
    #[inline(always)]
    pub unsafe fn remember(self, slot: usize, rank: u8) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.outlasts(slot, rank) {
                card::remember(card_of(slot), rank);
            }
        }
    }

    /// Records the slots in some cards. The program may be running: its stores dirty their cards anyway.
    ///
    /// # Safety
    /// The cards are a swept part of the old generation.
    pub unsafe fn rebuild<W: Width>(self, tables: &Tables, cards: Range<usize>) {
        let record = |slots: Range<usize>| {
            let mut lowest = u8::MAX;
            // SAFETY: the slots are those of an object that may be read.
            unsafe {
                each_slot::<W>(slots.clone(), |slot| {
                    lowest = lowest.min(self.of(W::load(slot)).wrapping_sub(FIRST_GROUP))
                });
                if lowest <= LAST_GROUP - FIRST_GROUP {
                    self.remember(slots.start, lowest + FIRST_GROUP);
                }
            }
        };
        // SAFETY: the caller's promise.
        unsafe {
            tables.walk_cards(&cards, &(0..0), |object| {
                object.all_slots::<W>(|run| filled_pieces(overlap(&run, &cards)).for_each(record));
            });
        }
    }
}

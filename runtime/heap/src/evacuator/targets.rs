//! Which references an evacuation follows: those into the young generation, or those up to a rank of G1.

use crate::card::DIRTY;
use crate::cards::bit_mask;
use crate::remembered::{LAST_GROUP, Ranks};
use crate::width::Width;
use std::ops::Range;

/// How many slots are examined at once, without a branch.
pub const LANES: usize = 64;

pub trait Targets<W: Width>: Copy + Sync {
    /// Whether old objects may move.
    const MIXED: bool;

    /// The cards up to this value may point to what moves.
    fn highest_card(self) -> u8;

    /// Whether an address, which is zero or in the heap, is being emptied.
    fn contains(self, address: usize) -> bool;

    /// Whether a slot that holds `target` must be followed. If not, it is remembered for any later collection.
    fn select(self, slot: usize, target: usize) -> bool;

    /// [`Targets::select`] for up to [`LANES`] slots of one card, as bits.
    fn select_all(self, first_slot: usize, slots: &[W]) -> u64;
}

#[inline(always)]
fn lanes<W: Width>(slots: &[W], map: impl Fn(W) -> u8) -> [u8; LANES] {
    let mut lanes = [0; LANES];
    match slots.first_chunk::<LANES>() {
        Some(slots) => lanes.iter_mut().zip(slots).for_each(|(lane, &slot)| *lane = map(slot)),
        None => lanes.iter_mut().zip(slots).for_each(|(lane, &slot)| *lane = map(slot)),
    }
    lanes
}

/// Eden and the survivor space that is in use.
#[derive(Clone, Copy)]
pub struct Young {
    start: usize,
    size: usize,
}

impl Young {
    pub fn new(condemned: Range<usize>) -> Self {
        Self { start: condemned.start, size: condemned.len() }
    }

    #[inline(always)]
    fn covers(self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.size
    }
}

impl<W: Width> Targets<W> for Young {
    const MIXED: bool = false;

    fn highest_card(self) -> u8 {
        DIRTY
    }

    #[inline(always)]
    fn contains(self, address: usize) -> bool {
        self.covers(address)
    }

    #[inline(always)]
    fn select(self, _: usize, target: usize) -> bool {
        self.covers(target)
    }

    #[inline(always)]
    fn select_all(self, _: usize, slots: &[W]) -> u64 {
        let (start, size) = (W::encode(self.start), W::encode(self.size));
        bit_mask(&lanes(slots, |slot| u8::from(slot.is_within(start, size))))
    }
}

/// The young generation, and the groups up to the rank `highest`.
#[derive(Clone, Copy)]
pub struct Ranked<'a> {
    pub young: Young,
    pub ranks: Ranks<'a>,
    pub highest: u8,
}

impl Ranked<'_> {
    #[inline(always)]
    fn rank(self, address: usize) -> u8 {
        // SAFETY: the evacuator passes only what slots and roots hold.
        unsafe { self.ranks.of(address) }
    }

    #[inline(always)]
    fn moves(self, rank: u8) -> bool {
        rank.wrapping_sub(1) < self.highest
    }
}

impl<W: Width> Targets<W> for Ranked<'_> {
    const MIXED: bool = true;

    fn highest_card(self) -> u8 {
        self.highest
    }

    #[inline(always)]
    fn contains(self, address: usize) -> bool {
        self.young.covers(address) || (DIRTY + 1..=self.highest).contains(&self.rank(address))
    }

    #[inline(always)]
    fn select(self, slot: usize, target: usize) -> bool {
        let rank = self.rank(target);
        if rank > self.highest {
            // SAFETY: the evacuator passes only slots of objects.
            unsafe { self.ranks.remember(slot, rank) };
        }
        self.moves(rank)
    }

    #[inline(always)]
    fn select_all(self, first_slot: usize, slots: &[W]) -> u64 {
        let (ranks, later) = (lanes(slots, |slot| self.rank(slot.decode())), self.highest + 1);
        let lowest = ranks.iter().fold(u8::MAX, |lowest, rank| lowest.min(rank.wrapping_sub(later)));
        if let Some(rank) = later.checked_add(lowest).filter(|&rank| rank <= LAST_GROUP) {
            // SAFETY: as in `select`.
            unsafe { self.ranks.remember(first_slot, rank) };
        }
        bit_mask(&ranks.map(|rank| u8::from(self.moves(rank))))
    }
}

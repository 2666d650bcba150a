//! What one card says, and how a collector changes it while the program runs.
//!
//! The program only ever stores [`DIRTY`], with no fence. Only a pause replaces that value, so no store is ever lost.

use crate::sync::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

pub const CLEAN: u8 = 0;
/// The card was written since the last pause, or points to young objects.
pub const DIRTY: u8 = tubruk_abi::memory::CARD_DIRTY;
/// CMS: a pause found the card dirty, and the marker has not scanned it since.
pub const MODIFIED: u8 = 2;
/// G1: this value and those above are the rank of the first group of old regions that the card points into.
pub const FIRST_GROUP: u8 = 2;

/// Makes sure that the card is scanned when the group of this rank is collected, if not before.
#[inline(always)]
pub fn remember(card: &AtomicU8, rank: u8) {
    let _ = card.fetch_update(Relaxed, Relaxed, |value| (value == CLEAN || value > rank).then_some(rank));
}

/// Whether the card was [`MODIFIED`]. If so it is clean now, and the caller must scan it.
#[inline(always)]
pub fn take_modified(card: &AtomicU8) -> bool {
    card.load(Relaxed) == MODIFIED && card.compare_exchange(MODIFIED, CLEAN, Relaxed, Relaxed).is_ok()
}

//! Reading and writing references in the heap, with the barriers: the snapshot's before a store, the card's after.

use crate::cards::{CARD_SIZE, dirty_card};
use crate::slot_copy::move_slots;
use crate::snapshot::{is_marking, keep_alive, log_slots};
use crate::width::{Width, with_width};
use std::ops::Range;

/// The full address in a slot, or zero.
///
/// # Safety
/// `slot` is the address of a reference field or element of an object in the heap.
#[inline(always)]
pub unsafe fn load_reference(slot: usize) -> usize {
    // SAFETY: the caller's promise.
    with_width!(W => unsafe { W::load(slot) })
}

/// # Safety
/// As [`load_reference`], and `value` is an object or zero.
#[inline(always)]
pub unsafe fn store_reference(slot: usize, value: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if is_marking() {
            keep_alive(load_reference(slot));
        }
        store_and_mark_card(slot, value);
    }
}

/// A store by a collector, which does not want the old value kept.
///
/// # Safety
/// As [`store_reference`].
#[inline(always)]
pub(crate) unsafe fn store_and_mark_card(slot: usize, value: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        with_width!(W => W::store(slot, value));
        dirty_card(slot);
    }
}

/// The card barrier for references that were written to these addresses by other means.
///
/// # Safety
/// The range is empty or in the heap.
#[inline]
pub unsafe fn dirty_cards(range: Range<usize>) {
    if range.is_empty() {
        return;
    }
    for card in range.start / CARD_SIZE..(range.end - 1) / CARD_SIZE + 1 {
        // SAFETY: the caller's promise.
        unsafe { dirty_card(card * CARD_SIZE) };
    }
}

/// Copies `count` references between slots that may overlap. No other thread sees part of a reference.
///
/// # Safety
/// Both addresses start `count` reference slots in the heap.
#[inline]
pub unsafe fn copy_references(destination: usize, source: usize, count: usize) {
    // SAFETY: the caller's promise.
    with_width!(W => unsafe { copy_slots::<W>(destination, source, count) })
}

/// # Safety
/// As [`copy_references`].
#[inline(always)]
unsafe fn copy_slots<W: Width>(destination: usize, source: usize, count: usize) {
    let bytes = count * W::SIZE;
    // SAFETY: the caller's promise.
    unsafe {
        if is_marking() {
            log_slots::<W>(destination..destination + bytes);
        }
        move_slots::<W>(destination, source, bytes);
        dirty_cards(destination..destination + bytes);
    }
}

//! Reading and writing references in the heap, with the write barrier.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};
use tubruk_abi::memory::{CARD_DIRTY, CARD_SHIFT, CARD_TABLE};
use tubruk_abi::object::{REFERENCE_SIZE, compress, decompress};

/// # Safety
/// `slot` is the address of a reference field or element of an object in the heap.
#[inline(always)]
unsafe fn cell<'a>(slot: usize) -> &'a AtomicU32 {
    // SAFETY: slots are mapped and aligned.
    unsafe { AtomicU32::from_ptr(slot as *mut u32) }
}

/// The full address in a slot, or zero.
///
/// # Safety
/// `slot` is the address of a reference field or element of an object in the heap.
#[inline(always)]
pub unsafe fn load_reference(slot: usize) -> usize {
    // SAFETY: the caller's promise.
    decompress(unsafe { cell(slot) }.load(Relaxed))
}

/// # Safety
/// As [`load_reference`], and `value` is an object or zero.
#[inline(always)]
pub unsafe fn store_reference(slot: usize, value: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        store_unrecorded(slot, value);
        dirty_card(slot);
    }
}

/// A store without the barrier.
///
/// # Safety
/// As [`store_reference`].
#[inline(always)]
pub(crate) unsafe fn store_unrecorded(slot: usize, value: usize) {
    // SAFETY: the caller's promise.
    unsafe { cell(slot) }.store(compress(value), Relaxed);
}

/// # Safety
/// `address` is in the heap.
#[inline(always)]
pub(crate) unsafe fn dirty_card(address: usize) {
    // SAFETY: the card table covers the heap.
    unsafe { AtomicU8::from_ptr((CARD_TABLE + (address >> CARD_SHIFT)) as *mut u8) }.store(CARD_DIRTY, Relaxed);
}

/// The barrier for references that were written to these addresses by other means.
///
/// # Safety
/// The range is empty or in the heap.
#[inline]
pub unsafe fn dirty_cards(range: Range<usize>) {
    if range.is_empty() {
        return;
    }
    for card in range.start >> CARD_SHIFT..((range.end - 1) >> CARD_SHIFT) + 1 {
        // SAFETY: the caller's promise.
        unsafe { dirty_card(card << CARD_SHIFT) };
    }
}

/// Copies `count` references between slots that may overlap. No other thread sees part of a reference.
///
/// # Safety
/// Both addresses start `count` reference slots in the heap.
#[inline]
pub unsafe fn copy_references(destination: usize, source: usize, count: usize) {
    let bytes = count * REFERENCE_SIZE;
    // SAFETY: the caller's promise.
    unsafe {
        crate::slot_copy::move_slots::<u32>(destination, source, bytes);
        dirty_cards(destination..destination + bytes);
    }
}

/// Where the heap starts if references are wide.
pub const WIDE_HEAP_START: usize = 1 << 44;

/// Whether the snapshot barrier is on. It changes only in [`Heap::collect`](crate::Heap::collect).
#[inline]
pub fn is_marking() -> bool {
    false
}

/// The snapshot barrier, for a reference that was overwritten by other means than this module's, or read from a
/// referent or a weak root. It takes zero too, and must run before the thread's next safepoint.
#[inline]
pub fn keep_alive(address: usize) {
    if is_marking() {
        log_overwritten(&[address]);
    }
}

/// [`keep_alive`] for a thread's whole buffer. Every buffer must be handed over before each collection.
pub fn log_overwritten(_addresses: &[usize]) {}

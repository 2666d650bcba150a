//! A contiguous space that is filled by bumping a pointer.
//!
//! Threads take memory at any time. Everything else that changes a space runs while they cannot.

use crate::mapping::{self, HUGE_PAGE};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Space {
    /// The addresses that the space may grow into.
    pub reserved: Range<usize>,
    /// The start of the used part: that of `reserved`, except after [`Space::skip_to`].
    bottom: AtomicUsize,
    top: AtomicUsize,
    limit: AtomicUsize,
    /// Free memory from here on is still zero.
    fresh: AtomicUsize,
}

impl Space {
    pub fn new(reserved: Range<usize>) -> Self {
        let [bottom, top, limit, fresh] = [reserved.start; 4].map(AtomicUsize::new);
        Self { reserved, bottom, top, limit, fresh }
    }

    pub fn top(&self) -> usize {
        self.top.load(Relaxed)
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    pub fn occupied(&self) -> Range<usize> {
        self.bottom.load(Relaxed)..self.top()
    }

    pub fn used(&self) -> usize {
        self.occupied().len()
    }

    pub fn capacity(&self) -> usize {
        self.limit().max(self.top()) - self.reserved.start
    }

    pub fn set_capacity(&self, capacity: usize) {
        assert!(capacity <= self.reserved.len());
        self.limit.store(self.reserved.start + capacity, Relaxed);
    }

    /// Zeroed memory: `wanted` bytes, or all that is left below `limit` if that is at least `min`. Both are aligned.
    pub fn claim(&self, min: usize, wanted: usize, limit: usize) -> Option<Range<usize>> {
        let range = self.take(min, wanted, limit)?;
        let stale = range.start..range.end.min(self.fresh.load(Relaxed));
        // SAFETY: the range is mapped and now belongs to this thread alone.
        unsafe { (range.start as *mut u8).write_bytes(0, stale.len()) };
        Some(range)
    }

    /// As [`Space::claim`], but not zeroed.
    pub fn take(&self, min: usize, wanted: usize, limit: usize) -> Option<Range<usize>> {
        let mut end = 0;
        let bump = |top: usize| {
            let size = wanted.min(limit.saturating_sub(top));
            end = top + size;
            (size >= min).then_some(end)
        };
        self.top.fetch_update(Relaxed, Relaxed, bump).ok().map(|start| start..end)
    }

    /// Takes back memory that was not written, if it is at the top.
    pub fn take_back(&self, range: &Range<usize>) -> bool {
        self.top.compare_exchange(range.end, range.start, Relaxed, Relaxed).is_ok()
    }

    /// Records what a collector has added or removed.
    pub fn set_top(&self, top: usize) {
        assert!(top <= self.reserved.end);
        self.fresh.fetch_max(self.top.swap(top, Relaxed), Relaxed);
    }

    pub fn empty(&self) {
        self.skip_to(self.reserved.start);
    }

    /// Empties the space and leaves everything below `address` unused.
    pub fn skip_to(&self, address: usize) {
        self.set_top(address);
        self.bottom.store(address, Relaxed);
    }

    /// The pages that the next `bytes` will be the first to use. They count as resident from now on.
    pub fn upcoming(&self, bytes: usize) -> Range<usize> {
        let start = self.top().max(self.fresh.load(Relaxed)).next_multiple_of(HUGE_PAGE);
        let pages = mapping::whole_huge_pages(start..self.limit().min(self.top() + bytes));
        if !pages.is_empty() {
            self.fresh.store(pages.end, Relaxed);
        }
        pages
    }

    /// Gives the system the free memory beyond the first `keep` bytes.
    pub fn release_beyond(&self, keep: usize) {
        let start = self.top().max(self.reserved.start + keep).next_multiple_of(HUGE_PAGE);
        let end = self.fresh.load(Relaxed).next_multiple_of(HUGE_PAGE);
        // SAFETY: the range is above `top`, and inside the reservation, which ends at a huge page.
        if start < end && unsafe { mapping::release(start..end) } {
            self.fresh.store(start, Relaxed);
        }
    }
}

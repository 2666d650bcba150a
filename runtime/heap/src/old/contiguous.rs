//! An old generation that only grows at its top, until it is compacted.

use super::{Buffer, Filled, OldSpace};
use crate::space::Space;
use crate::tables::{Extent, Tables};
use std::ops::Range;
use std::sync::Arc;

pub struct Contiguous {
    pub(super) space: Space,
    pub(super) tables: Arc<Tables>,
}

impl Contiguous {
    pub fn new(tables: Arc<Tables>) -> Self {
        Self { space: Space::new(tables.old.clone()), tables }
    }

    /// Memory whatever the capacity.
    pub(super) fn take(&self, min: usize, wanted: usize) -> Option<Range<usize>> {
        self.space.take(min, wanted, self.space.reserved.end)
    }
}

impl OldSpace for Contiguous {
    fn used(&self) -> usize {
        self.space.used()
    }

    fn footprint(&self) -> usize {
        self.space.used()
    }

    fn capacity(&self) -> usize {
        self.space.capacity()
    }

    fn resize(&self, capacity: usize, keep: usize) {
        self.space.set_capacity(capacity);
        self.space.release_beyond(keep);
    }

    fn allocate(&self, size: usize, capacity: usize) -> Option<usize> {
        self.space.claim(size, size, self.space.reserved.start + capacity).map(|range| range.start)
    }

    fn promote(&self, buffer: &mut Buffer, size: usize, _: bool) -> Option<usize> {
        buffer.refill(size, |buffer| self.retire(buffer), |min, wanted| self.take(min, wanted))
    }

    fn retire(&self, buffer: &mut Buffer) {
        let free = std::mem::take(&mut buffer.free);
        if !self.space.take_back(&free) {
            // SAFETY: nothing was copied there.
            unsafe { self.tables.fill(free) };
        }
    }

    fn upcoming(&self, bytes: usize) -> Vec<Range<usize>> {
        vec![self.space.upcoming(bytes)]
    }

    fn extents(&self) -> Vec<Extent> {
        vec![Extent::swept(self.space.occupied())]
    }

    fn compacted(&self, filled: &[Filled]) {
        let (before, top) = (self.space.top(), filled.last().map_or(self.space.reserved.start, |last| last.range.end));
        self.space.set_top(top);
        // SAFETY: every live object is below the top.
        unsafe { self.tables.vacate(top..before) };
    }
}

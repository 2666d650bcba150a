//! The three ways to keep an old generation: as one block, with free lists, or in regions.
//!
//! Each reserves addresses for the whole heap and more, so the promotion of a young object cannot fail.

mod contiguous;
mod free_lists;
mod regions;

pub use contiguous::Contiguous;
pub use free_lists::FreeLists;
pub use regions::Regions;

use crate::tables::Extent;
use std::ops::Range;

/// What a worker takes at a time when there are others.
pub const BUFFER_SIZE: usize = 32 << 10;

/// Memory that one worker copies objects into.
#[derive(Default)]
pub struct Buffer {
    pub free: Range<usize>,
    /// What to ask for when it is used up.
    pub wanted: usize,
    /// Further small gaps that belong to it.
    gaps: free_lists::SmallGaps,
}

impl Buffer {
    pub fn new(wanted: usize) -> Self {
        Self { wanted, ..Self::default() }
    }

    #[inline(always)]
    pub fn bump(&mut self, size: usize) -> Option<usize> {
        let start = self.free.start;
        (start + size <= self.free.end).then(|| {
            self.free.start = start + size;
            start
        })
    }

    /// Room for an object that does not fit. A large one goes by itself, so that little of a buffer is ever wasted.
    /// `take` gives memory between two sizes.
    pub fn refill(
        &mut self,
        size: usize,
        retire: impl FnOnce(&mut Self),
        take: impl FnOnce(usize, usize) -> Option<Range<usize>>,
    ) -> Option<usize> {
        if size > self.wanted / 8 {
            return take(size, size).map(|range| range.start);
        }
        retire(self);
        self.free = take(size, self.wanted)?;
        self.bump(size)
    }
}

/// What a full collection has filled.
pub struct Filled {
    pub range: Range<usize>,
    pub humongous: bool,
}

pub trait OldSpace: Send + Sync {
    /// The bytes that are not free for new objects.
    fn used(&self) -> usize;

    /// The bytes that count against the maximum.
    fn footprint(&self) -> usize;

    fn capacity(&self) -> usize;

    /// Sets the capacity, and gives back free memory beyond the first `keep` bytes.
    fn resize(&self, capacity: usize, keep: usize);

    /// Zeroed memory for the program, if the footprint need not grow beyond `capacity` for it.
    fn allocate(&self, size: usize, capacity: usize) -> Option<usize>;

    /// Room for an object that does not fit in a worker's buffer. Only one that `may_stay` can be refused.
    fn promote(&self, buffer: &mut Buffer, size: usize, may_stay: bool) -> Option<usize>;

    /// Takes back what is left of a buffer.
    fn retire(&self, buffer: &mut Buffer);

    /// The pages that promoting `bytes` will be the first to use. They count as resident from now on.
    fn upcoming(&self, bytes: usize) -> Vec<Range<usize>>;

    /// In address order.
    fn extents(&self) -> Vec<Extent>;

    /// After a full collection, these ranges are all that is in use.
    fn compacted(&self, filled: &[Filled]);

    /// Whether objects are promoted into the gaps between others, which must not be walked at that time.
    fn reuses_gaps(&self) -> bool {
        false
    }

    /// Whether the addresses that promotion relies on are in use, so that a full collection is due.
    fn has_overflowed(&self) -> bool {
        false
    }

    /// Whether the free memory within the maximum has this many bytes in one piece, given that it has them at all.
    fn has_run(&self, _size: usize) -> bool {
        true
    }

    /// How many regions are ordinary and humongous.
    fn region_counts(&self) -> (usize, usize) {
        (0, 0)
    }
}

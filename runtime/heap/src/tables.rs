//! The side tables of the heap, and the walk over objects that they make possible.

use crate::bitmap::Bitmap;
use crate::cards::{CardTable, ObjectStarts};
use crate::object::{MAX_GAP, Object, gap_at, pieces, write_gap};
use crate::verifier::poison;
use std::io;
use std::ops::Range;

/// The side tables of this much of the old generation stay on small pages.
pub const SMALL_HEAP: usize = 128 << 20;

/// Objects and gaps, side by side.
#[derive(Clone, Debug)]
pub struct Extent {
    pub range: Range<usize>,
    /// Here only marked objects may be read: the others' classes and targets may be gone.
    pub unswept: Range<usize>,
}

impl Extent {
    pub fn swept(range: Range<usize>) -> Self {
        Self { range, unswept: 0..0 }
    }

    /// Shares for workers.
    pub fn stripes(extents: &[Self]) -> Vec<Self> {
        const STRIPE: usize = 1 << 20;
        let stripes = |extent: &Self| {
            let unswept = extent.unswept.clone();
            pieces(extent.range.clone(), STRIPE).map(move |range| Self { range, unswept: unswept.clone() })
        };
        extents.iter().flat_map(stripes).collect()
    }
}

pub struct Tables {
    /// The addresses of the old generation, which is the lowest space.
    pub old: Range<usize>,
    pub cards: CardTable,
    pub starts: ObjectStarts,
    /// Clear between markings.
    pub marks: Bitmap,
    pub stress: bool,
}

impl Tables {
    pub fn new(heap: Range<usize>, old: Range<usize>, stress: bool) -> io::Result<Self> {
        Ok(Self {
            starts: ObjectStarts::new(&old)?,
            marks: Bitmap::new(&heap, old.start + SMALL_HEAP..old.end)?,
            cards: CardTable::new(heap)?,
            old,
            stress,
        })
    }

    /// Gives each object that starts in the range and may be read.
    ///
    /// # Safety
    /// An object or a gap starts the range, and others follow to its end, except for what is unmarked in `unswept`.
    #[inline(always)]
    pub unsafe fn walk(&self, range: Range<usize>, unswept: &Range<usize>, mut visit: impl FnMut(Object)) {
        let (mut address, marks) = (range.start, self.marks.bits());
        while address < range.end {
            if unswept.contains(&address) && !marks.is_set(address) {
                address = marks.find(address..unswept.end.min(range.end), true);
                continue;
            }
            // SAFETY: the caller's promise. A marked word after an unmarked one starts an object.
            address += unsafe {
                gap_at(address).unwrap_or_else(
                    #[inline(always)]
                    || {
                        let object = Object::at(address);
                        visit(object);
                        object.size()
                    },
                )
            };
        }
    }

    /// As [`Tables::walk`], for the objects that overlap cards of the old generation.
    ///
    /// # Safety
    /// The cards are part of an extent with this unswept part.
    #[inline(always)]
    pub unsafe fn walk_cards(&self, cards: &Range<usize>, unswept: &Range<usize>, visit: impl FnMut(Object)) {
        // Going back to the start of a large dead object for each of its cards would take quadratic time.
        let is_dead = unswept.contains(&cards.start) && !self.marks.bits().is_set(cards.start);
        let first = if is_dead { cards.start } else { self.starts.first_in_card(cards.start) };
        // SAFETY: the caller's promise.
        unsafe { self.walk(first..cards.end, unswept, visit) }
    }

    /// Makes memory a gap, or several if it is vast.
    ///
    /// # Safety
    /// The range is empty, or in the heap and holds nothing live.
    #[inline]
    pub unsafe fn fill(&self, range: Range<usize>) {
        for gap in pieces(range, MAX_GAP) {
            // SAFETY: the caller's promise.
            unsafe {
                self.vacate(gap.clone());
                write_gap(gap.clone());
            }
            if gap.start < self.old.end {
                self.starts.record(gap.start, gap.len());
            }
        }
    }

    /// Under stress, poisons memory.
    ///
    /// # Safety
    /// As [`Tables::fill`].
    #[inline]
    pub unsafe fn vacate(&self, range: Range<usize>) {
        if self.stress {
            // SAFETY: the caller's promise.
            unsafe { poison(range) };
        }
    }
}

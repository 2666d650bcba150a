//! The Serial collector: one thread copies the young generation, or marks and compacts the whole heap.

use crate::ages::MAX_TENURING_THRESHOLD;
use crate::bitmap::{BLOCK_SIZE, Bitmap};
use crate::compactor::Compactor;
use crate::evacuator::Evacuator;
use crate::generations::Generations;
use crate::mapping::Table;
use crate::marker::Marker;
use crate::references::{self, Tracer};
use crate::runtime::{Phase, RootVisitor, Runtime};
use crate::verifier::{self, CheckedRoots};
use std::io;
use std::ops::Range;

pub struct Serial {
    stress: bool,
    tenuring_threshold: u32,
    /// Both are clear between collections.
    bitmap: Bitmap,
    destinations: Table<u32>,
}

impl Serial {
    pub fn new(heap: &Generations, stress: bool) -> io::Result<Self> {
        let size = heap.reserved().len();
        let (bitmap, destinations) = (Bitmap::new(size)?, Table::new(size / BLOCK_SIZE)?);
        Ok(Self { stress, tenuring_threshold: MAX_TENURING_THRESHOLD, bitmap, destinations })
    }

    /// # Safety
    /// As [`Heap::collect`](crate::Heap::collect).
    pub unsafe fn collect_young(&mut self, heap: &Generations, runtime: &mut impl Runtime) {
        let [_, survivors, eden] = heap.occupied();
        // SAFETY: the caller's promise.
        let mut evacuator = unsafe { Evacuator::new(heap, self.tenuring_threshold) };
        runtime.roots(Phase::Young, &mut checked(self.stress, heap, &mut evacuator));
        evacuator.scan_cards();
        let pending = references::process(&mut evacuator);
        runtime.weak_roots(false, &mut |address| evacuator.survivor(address));
        self.tenuring_threshold = evacuator.finish().tenuring_threshold(heap.spare().capacity());

        heap.eden.empty();
        heap.survivors().empty();
        heap.flip();
        // SAFETY: every live object has left those spaces.
        unsafe {
            pending.hand_over(runtime);
            self.audit(heap, &[survivors, eden]);
        }
    }

    /// # Safety
    /// As [`Heap::collect`](crate::Heap::collect).
    pub unsafe fn collect_full(&mut self, heap: &Generations, runtime: &mut impl Runtime, clear_soft: bool) {
        // SAFETY: the caller's promise.
        let mut marker = unsafe { Marker::new(&mut self.bitmap, runtime, clear_soft) };
        marker.runtime.roots(Phase::Mark, &mut checked(self.stress, heap, &mut marker.frontier));
        let mut pending = references::process(&mut marker);
        drop(marker);
        runtime.weak_roots(true, &mut |address| self.bitmap.survivor(address));

        let sources = heap.occupied();
        // SAFETY: marking is complete, and the old generation's reservation has room for the whole heap.
        let mut compactor = unsafe { Compactor::plan(&self.bitmap, &mut self.destinations, &sources) };
        runtime.roots(Phase::Update, &mut checked(self.stress, heap, &mut compactor));
        pending.relocate(|reference| compactor.forward(reference));
        let top = compactor.slide(&heap.starts);
        self.bitmap.clear();
        self.destinations.clear();

        let [old, survivors, eden] = sources;
        heap.old.set_top(top);
        heap.eden.empty();
        heap.survivors().empty();
        heap.cards.clean(old.clone());
        // SAFETY: every live object is below `top`.
        unsafe {
            pending.hand_over(runtime);
            self.audit(heap, &[top..old.end, survivors, eden]);
        }
    }

    /// # Safety
    /// A collection has just vacated the ranges.
    unsafe fn audit(&mut self, heap: &Generations, vacated: &[Range<usize>]) {
        if self.stress {
            // SAFETY: the caller's promise.
            unsafe {
                vacated.iter().for_each(|range| verifier::poison(range.clone()));
                verifier::verify(heap, &mut self.bitmap);
            }
        }
    }
}

fn checked<'a, V: RootVisitor>(stress: bool, heap: &Generations, visitor: &'a mut V) -> CheckedRoots<'a, V> {
    CheckedRoots { visitor, occupied: stress.then(|| heap.occupied()) }
}

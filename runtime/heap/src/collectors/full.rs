//! A full collection: marks the whole heap in a pause, and compacts it into the old generation.

use crate::compactor::{Compactor, Crossings};
use crate::config::HeapConfig;
use crate::gang::Gang;
use crate::generations::Generations;
use crate::marker::{Crew, Marker, Scope};
use crate::runtime::{Phase, Vm};
use crate::stopwatch::Stopwatch;
use crate::verifier::RootCheck;
use crate::width::with_width;

/// A worker is worth waking for this much of the heap.
const BYTES_PER_WORKER: usize = 4 << 20;
const NO_ADDRESSES: &str = "no addresses are left for the tables of a full collection";

pub struct FullCollector {
    max_workers: usize,
    /// Use every worker, however little there is to do.
    eager: bool,
    region_size: Option<usize>,
}

impl FullCollector {
    pub fn new(config: &HeapConfig, max_workers: usize) -> Self {
        Self { max_workers, eager: config.parallel_threads.is_some(), region_size: config.region_size() }
    }

    /// Regions are compacted among themselves, so the young objects must have been promoted.
    pub fn needs_empty_young(&self) -> bool {
        self.region_size.is_some()
    }

    /// Returns the number of workers.
    ///
    /// # Safety
    /// As [`Heap::collect`](crate::Heap::collect), and no concurrent cycle is under way.
    pub unsafe fn collect(
        &self,
        heap: &Generations,
        clear_soft: bool,
        (vm, gang, watch): (&mut dyn Vm, &mut Gang, &mut Stopwatch),
    ) -> usize {
        let worthwhile = if self.eager { usize::MAX } else { heap.old.footprint() / BYTES_PER_WORKER };
        let (tables, check, workers) = (&heap.tables, RootCheck::new(heap), worthwhile.clamp(1, self.max_workers));
        let crossings = Some(Crossings::new(&heap.reserved()).expect(NO_ADDRESSES));
        let scope = Scope { tables: tables.clone(), end: heap.reserved().end, snapshot: None, crossings };
        // SAFETY: the caller's promise.
        let mut marker = unsafe { Marker::new(scope, clear_soft) };
        marker.scan_roots(vm, &check);
        let mut pending = marker.complete(&mut Crew { vm, gang, workers });
        let crossings = marker.into_crossings().expect("the scope has them");
        watch.lap("Mark live objects");

        let sources: Vec<_> = heap.extents().into_iter().map(|extent| extent.range).collect();
        let filled = with_width!(W => {
            // SAFETY: marking is complete, and the old generation's reservation has room for the whole heap.
            let planned = unsafe { Compactor::<W>::plan(tables, &crossings, &sources, self.region_size) };
            let (compactor, filled) = planned.expect(NO_ADDRESSES);
            watch.lap("Compute new object addresses");
            vm.list_roots(Phase::Update, &mut |slot| {
                // SAFETY: the VM passes valid slots.
                let root = check.root(unsafe { &mut *slot });
                *root = compactor.forward(*root);
            });
            pending.relocate(|reference| compactor.forward(reference));
            watch.lap("Adjust roots");
            compactor.slide(gang, workers);
            filled
        });
        tables.marks.clear();
        sources
            .into_iter()
            .filter(|source| source.start < tables.old.end)
            .for_each(|source| tables.cards.clean(source));
        heap.old.compacted(&filled);
        // SAFETY: every live object is in what was filled.
        unsafe {
            heap.empty_young();
            pending.hand_over(vm);
        }
        watch.lap("Move objects");
        workers
    }
}

//! The figures that the heap gives about itself at any time.

use crate::generations::Generations;
use crate::report::{Pause, PauseKind, PoolUsage, Totals, Usage};
use crate::sizing::Capacities;
use crate::space::Space;
use crate::sync::{Mutex, lock};

#[derive(Clone, Copy, Default)]
struct History {
    totals: Totals,
    survivors_left: usize,
    old_left: usize,
}

pub struct Figures {
    pub largest: Capacities,
    region_size: usize,
    history: Mutex<History>,
}

impl Figures {
    pub fn new(largest: Capacities, region_size: Option<usize>) -> Self {
        Self { largest, region_size: region_size.unwrap_or(0), history: Mutex::default() }
    }

    pub fn totals(&self) -> Totals {
        lock(&self.history).totals
    }

    pub fn usage(&self, heap: &Generations) -> Usage {
        let (history, (old_regions, humongous_regions)) = (*lock(&self.history), heap.old.region_counts());
        let pool = |space: &Space, max, used_after_collection| PoolUsage {
            start: space.reserved.start,
            used: space.used(),
            committed: space.capacity(),
            max,
            used_after_collection,
        };
        let (used, committed) = (heap.old.used(), heap.old.capacity());
        Usage {
            eden: pool(&heap.eden, self.largest.eden, 0),
            survivor: pool(heap.survivors(), self.largest.survivor, history.survivors_left),
            spare_start: heap.spare().reserved.start,
            old: PoolUsage {
                start: heap.tables.old.start,
                used,
                committed: committed.max(used),
                max: self.largest.old.max(committed),
                used_after_collection: history.old_left,
            },
            region_size: self.region_size,
            old_regions,
            humongous_regions,
        }
    }

    pub fn note_left(&self, heap: &Generations) {
        let history = &mut *lock(&self.history);
        (history.survivors_left, history.old_left) = (heap.survivors().used(), heap.old.used());
    }

    pub fn count(&self, pause: &Pause) {
        let totals = &mut lock(&self.history).totals;
        let total = match pause.kind {
            PauseKind::Young | PauseKind::Mixed => &mut totals.young,
            PauseKind::Full => &mut totals.full,
            PauseKind::InitialMark | PauseKind::Remark | PauseKind::Cleanup => &mut totals.concurrent,
        };
        total.count += 1;
        total.time += pause.duration;
    }
}

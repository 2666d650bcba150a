//! The spaces of the heap, in address order: old, one survivor space, eden, the other survivor space.
//!
//! So one comparison tells young from old, and eden is adjacent to whichever survivor space is in use.

use crate::mapping::{self, HUGE_PAGE, Mapping};
use crate::old::OldSpace;
use crate::sizing::Capacities;
use crate::space::Space;
use crate::tables::{Extent, Tables};
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The heap's addresses, before the old generation has a form.
pub struct Reservation {
    pub tables: Arc<Tables>,
    young: [Space; 3],
    memory: Mapping,
}

impl Reservation {
    pub fn new(start: usize, sizes: Capacities, stress: bool) -> io::Result<Self> {
        let mut end = start;
        let [old, lower, eden, upper] = [sizes.old, sizes.survivor, sizes.eden, sizes.survivor].map(|size| {
            let start = end;
            end += size.max(1).next_multiple_of(HUGE_PAGE);
            start..end
        });
        let memory = Mapping::fixed(start..end)?;
        // A space may hold very little, and a huge page can take milliseconds to get, so each begins with small pages.
        for space in [&old, &lower, &eden, &upper] {
            mapping::prefer_huge_pages(space.start + HUGE_PAGE..space.end);
        }
        let tables = Arc::new(Tables::new(start..end, old, stress)?);
        Ok(Self { tables, young: [lower, eden, upper].map(Space::new), memory })
    }

    pub fn young(&self) -> Range<usize> {
        self.young[0].reserved.start..self.young[2].reserved.end
    }
}

pub struct Generations {
    pub old: Arc<dyn OldSpace>,
    pub eden: Space,
    survivors: [Space; 2],
    flipped: AtomicBool,
    pub tables: Arc<Tables>,
    _memory: Mapping,
}

impl Generations {
    pub fn new(reservation: Reservation, old: Arc<dyn OldSpace>) -> Self {
        let Reservation { tables, young: [lower, eden, upper], memory } = reservation;
        Self { old, eden, survivors: [lower, upper], flipped: AtomicBool::new(false), tables, _memory: memory }
    }

    /// The survivor space that is in use.
    pub fn survivors(&self) -> &Space {
        &self.survivors[usize::from(self.flipped.load(Relaxed))]
    }

    /// The survivor space that the next young collection fills.
    pub fn spare(&self) -> &Space {
        &self.survivors[usize::from(!self.flipped.load(Relaxed))]
    }

    pub fn flip(&self) {
        self.flipped.fetch_not(Relaxed);
    }

    pub fn reserved(&self) -> Range<usize> {
        self.tables.old.start..self.young().end
    }

    #[inline]
    pub fn young(&self) -> Range<usize> {
        self.survivors[0].reserved.start..self.survivors[1].reserved.end
    }

    /// The addresses that a young collection empties.
    pub fn condemned(&self) -> Range<usize> {
        let (eden, survivors) = (&self.eden.reserved, &self.survivors().reserved);
        eden.start.min(survivors.start)..eden.end.max(survivors.end)
    }

    /// The used parts of old, the survivor space and eden: oldest first.
    pub fn extents(&self) -> Vec<Extent> {
        let mut extents = self.old.extents();
        extents.extend([self.survivors(), &self.eden].map(|space| Extent::swept(space.occupied())));
        extents
    }

    pub fn young_used(&self) -> usize {
        self.survivors().used() + self.eden.used()
    }

    /// Empties eden and the survivor space.
    ///
    /// # Safety
    /// Every live object has left them.
    pub unsafe fn empty_young(&self) {
        for space in [self.survivors(), &self.eden] {
            // SAFETY: the caller's promise.
            unsafe { self.tables.vacate(space.occupied()) };
            space.empty();
        }
    }

    /// Sets the limits, and gives back the memory beyond them or, with `trim`, all that is free.
    pub fn resize(&self, capacities: Capacities, trim: bool) {
        let kept = |size| if trim { 0 } else { size };
        self.old.resize(capacities.old, kept(capacities.old));
        let [lower, upper] = &self.survivors;
        for (space, size) in [(&self.eden, capacities.eden), (lower, capacities.survivor), (upper, capacities.survivor)]
        {
            space.set_capacity(size);
            space.release_beyond(kept(size));
        }
    }
}

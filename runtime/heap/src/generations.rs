//! The spaces of a generational heap, in address order: old, one survivor space, eden, the other survivor space.
//!
//! So one comparison tells young from old, and eden is adjacent to whichever survivor space is in use. The old
//! generation reserves addresses for the whole heap, so promotion and compaction cannot run out of room.

use crate::cards::{CardTable, ObjectStarts};
use crate::mapping::{self, HUGE_PAGE, Mapping};
use crate::sizing::Capacities;
use crate::space::Space;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tubruk_abi::memory::HEAP;

pub struct Generations {
    pub old: Space,
    pub eden: Space,
    survivors: [Space; 2],
    flipped: AtomicBool,
    pub cards: CardTable,
    pub starts: ObjectStarts,
    _memory: Mapping,
}

impl Generations {
    pub fn new(largest: Capacities) -> io::Result<Self> {
        let mut end = HEAP.start;
        let [old, lower, eden, upper] = [largest.old, largest.survivor, largest.eden, largest.survivor].map(|size| {
            let start = end;
            end += size.next_multiple_of(HUGE_PAGE);
            Space::new(start..end)
        });
        let memory = Mapping::fixed(HEAP.start..end)?;
        // Eden fills from its start in any program. The other spaces may hold very little, so they begin with small pages.
        mapping::prefer_huge_pages(eden.reserved.clone());
        for space in [&old, &lower, &upper] {
            mapping::prefer_huge_pages(space.reserved.start + HUGE_PAGE..space.reserved.end);
        }
        Ok(Self {
            cards: CardTable::new()?,
            starts: ObjectStarts::new(old.reserved.len())?,
            old,
            eden,
            survivors: [lower, upper],
            flipped: AtomicBool::new(false),
            _memory: memory,
        })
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
        HEAP.start..self.young().end
    }

    #[inline]
    pub fn young(&self) -> Range<usize> {
        self.old.reserved.end..self.survivors[1].reserved.end
    }

    /// The addresses that a young collection empties.
    pub fn condemned(&self) -> Range<usize> {
        let (eden, survivors) = (&self.eden.reserved, &self.survivors().reserved);
        eden.start.min(survivors.start)..eden.end.max(survivors.end)
    }

    /// The used parts of old, the survivor space and eden: oldest first.
    pub fn occupied(&self) -> [Range<usize>; 3] {
        [&self.old, self.survivors(), &self.eden].map(Space::occupied)
    }

    pub fn used(&self) -> usize {
        self.old.used() + self.survivors().used() + self.eden.used()
    }

    /// Sets the limits, and gives back the memory beyond them.
    pub fn resize(&self, capacities: Capacities) {
        let sizes = [capacities.old, capacities.eden, capacities.survivor, capacities.survivor];
        for (space, size) in self.spaces().into_iter().zip(sizes) {
            space.set_capacity(size);
            space.release_beyond(size);
        }
    }

    /// Gives back all free memory.
    pub fn trim(&self) {
        self.spaces().into_iter().for_each(|space| space.release_beyond(0));
    }

    fn spaces(&self) -> [&Space; 4] {
        [&self.old, &self.eden, &self.survivors[0], &self.survivors[1]]
    }
}

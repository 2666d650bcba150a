//! The old generation of G1: regions of one size, each free, filled from its start, or part of a humongous object.
//!
//! The lowest free region is always taken first, and memory goes back to the system from the highest.

use super::{Buffer, Filled, OldSpace};
use crate::mapping::{self, whole_huge_pages};
use crate::sweeper;
use crate::sync::{Mutex, MutexGuard, lock};
use crate::tables::{Extent, Tables};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

/// A region in use, or all those of a humongous object.
#[derive(Clone)]
pub struct Region {
    pub objects: Extent,
    pub humongous: bool,
}

#[derive(Default)]
struct State {
    /// By their addresses.
    in_use: BTreeMap<usize, Region>,
    /// The free regions below `end`. Everything from there on is free.
    free: BTreeSet<usize>,
    end: usize,
    /// The free regions that are resident, and may not be zero.
    stale: BTreeSet<usize>,
    /// The region that promotion is filling.
    current: Option<usize>,
    humongous_bytes: usize,
    capacity: usize,
    /// An object that may stay gets no memory that ends above this.
    evacuation_limit: usize,
}

pub struct Regions {
    pub size: usize,
    /// Only promotion takes regions from here on.
    overflow: usize,
    tables: Arc<Tables>,
    state: Mutex<State>,
}

impl Regions {
    pub fn new(tables: Arc<Tables>, size: usize, max: usize) -> Self {
        let (start, overflow) = (tables.old.start, tables.old.start + max);
        let state = State { end: start, evacuation_limit: overflow, ..State::default() };
        Self { size, overflow, tables, state: state.into() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn footprint_of(&self, state: &State) -> usize {
        state.end - self.tables.old.start - state.free.len() * self.size
    }

    /// The addresses of the regions that hold these objects.
    fn span(&self, objects: &Range<usize>) -> Range<usize> {
        objects.start..objects.end.max(objects.start + 1).next_multiple_of(self.size)
    }

    /// Every region in use, in address order, and the address of the one that promotion is filling.
    pub fn survey(&self) -> (Vec<Region>, Option<usize>) {
        let state = self.state();
        (state.in_use.values().cloned().collect(), state.current)
    }

    /// The bytes of free regions within the maximum.
    pub fn room(&self) -> usize {
        (self.overflow - self.tables.old.start).saturating_sub(self.footprint())
    }

    /// Makes evacuation of old objects fail, or lets it work again.
    pub fn refuse_evacuation(&self, refuse: bool) {
        self.state().evacuation_limit = if refuse { 0 } else { self.overflow };
    }

    /// The lowest run of free regions that holds `size` bytes, if it ends by `limit`.
    fn find(&self, state: &State, size: usize, limit: usize) -> Option<Range<usize>> {
        let (size, mut run) = (size.checked_next_multiple_of(self.size)?, 0..0);
        for &region in &state.free {
            run = if run.end == region { run.start } else { region }..region + self.size;
            if run.len() == size {
                break;
            }
        }
        let start = if run.len() == size || run.end == state.end { run.start } else { state.end };
        Some(start..start.checked_add(size).filter(|&end| end <= limit)?)
    }

    /// Puts regions to use. Gives those of them that are not zero.
    fn occupy(&self, state: &mut State, objects: Range<usize>, humongous: bool) -> Vec<usize> {
        let regions = self.span(&objects);
        state.end = state.end.max(regions.end);
        state.humongous_bytes += if humongous { regions.len() } else { 0 };
        state.in_use.insert(objects.start, Region { objects: Extent::swept(objects), humongous });
        regions.clone().step_by(self.size).for_each(|region| _ = state.free.remove(&region));
        regions.step_by(self.size).filter(|region| state.stale.remove(region)).collect()
    }

    fn take(&self, min: usize, wanted: usize, may_stay: bool) -> Option<Range<usize>> {
        let state = &mut *self.state();
        let limit = if may_stay { state.evacuation_limit } else { self.tables.old.end };
        if min >= self.size / 2 {
            let start = self.find(state, min, limit)?.start;
            self.occupy(state, start..start + min, true);
            return Some(start..start + min);
        }
        let has_room = |&start: &usize| state.in_use[&start].objects.range.len() + min <= self.size && start < limit;
        let start = state.current.filter(has_room).or_else(|| {
            let start = self.find(state, self.size, limit)?.start;
            self.occupy(state, start..start, false);
            Some(*state.current.insert(start))
        })?;
        let top = &mut state.in_use.get_mut(&start)?.objects.range.end;
        let taken = *top..*top + wanted.min(start + self.size - *top);
        *top = taken.end;
        Some(taken)
    }

    /// # Safety
    /// The region at this address holds nothing live.
    pub unsafe fn free(&self, start: usize) {
        let state = &mut *self.state();
        let Some(Region { objects, humongous }) = state.in_use.remove(&start) else { return };
        let regions = self.span(&objects.range);
        state.humongous_bytes -= if humongous { regions.len() } else { 0 };
        state.current = state.current.filter(|&current| current != start);
        state.free.extend(regions.clone().step_by(self.size));
        state.stale.extend(regions.step_by(self.size));
        while state.free.remove(&(state.end - self.size)) {
            state.end -= self.size;
        }
        self.tables.cards.clean(objects.range.clone());
        // SAFETY: the caller's promise.
        unsafe { self.tables.vacate(objects.range) };
    }

    /// # Safety
    /// The range starts an ordinary region, and its live objects are marked.
    pub unsafe fn start_sweeping(&self, unswept: Range<usize>) {
        if let Some(region) = self.state().in_use.get_mut(&unswept.start) {
            region.objects.unswept = unswept;
        }
    }

    /// Takes a step in the region at this address, and tells whether there was one to take.
    pub fn sweep(&self, start: usize) -> bool {
        let mut unswept = self.state().in_use[&start].objects.unswept.clone();
        let has_work = !unswept.is_empty();
        // SAFETY: the promise of `start_sweeping`.
        unsafe { sweeper::sweep(&self.tables, &mut unswept, |_| {}) };
        self.state().in_use.entry(start).and_modify(|region| region.objects.unswept = unswept);
        has_work
    }
}

impl OldSpace for Regions {
    fn used(&self) -> usize {
        let state = self.state();
        let unfilled = state.current.map_or(0, |start| self.size - state.in_use[&start].objects.range.len());
        self.footprint_of(&state) - unfilled
    }

    fn footprint(&self) -> usize {
        self.footprint_of(&self.state())
    }

    fn capacity(&self) -> usize {
        let state = self.state();
        state.capacity.max(self.footprint_of(&state))
    }

    fn resize(&self, capacity: usize, keep: usize) {
        let state = &mut *self.state();
        state.capacity = capacity;
        let kept = keep.saturating_sub(self.footprint_of(state)) / self.size;
        if state.stale.len() <= kept {
            return;
        }
        let spare: Vec<usize> = state.stale.iter().skip(kept).copied().collect();
        for run in spare.chunk_by(|region, next| region + self.size == *next) {
            let pages = whole_huge_pages(run[0]..run[0] + run.len() * self.size);
            // SAFETY: the regions are free.
            if !pages.is_empty() && unsafe { mapping::release(pages.clone()) } {
                pages.step_by(self.size).for_each(|region| _ = state.stale.remove(&region));
            }
        }
    }

    fn allocate(&self, size: usize, capacity: usize) -> Option<usize> {
        if size < self.size / 2 {
            let object = (self.used() + size <= capacity).then(|| self.take(size, size, false))??;
            // SAFETY: the memory now belongs to this thread alone.
            unsafe { (object.start as *mut u8).write_bytes(0, size) };
            return Some(object.start);
        }
        let mut state = self.state();
        let regions = self.find(&state, size, self.overflow)?;
        if self.footprint_of(&state) + regions.len() > capacity {
            return None;
        }
        let object = regions.start..regions.start + size;
        let stale = self.occupy(&mut state, object.clone(), true);
        drop(state);
        for region in stale {
            // SAFETY: the memory now belongs to this thread alone.
            unsafe { (region as *mut u8).write_bytes(0, self.size.min(object.end - region)) };
        }
        Some(object.start)
    }

    fn promote(&self, buffer: &mut Buffer, size: usize, may_stay: bool) -> Option<usize> {
        buffer.wanted = buffer.wanted.min(self.size);
        buffer.refill(size, |buffer| self.retire(buffer), |min, wanted| self.take(min, wanted, may_stay))
    }

    fn retire(&self, buffer: &mut Buffer) {
        let free = std::mem::take(&mut buffer.free);
        if free.is_empty() {
            return;
        }
        match self.state().in_use.get_mut(&(free.start & !(self.size - 1))).map(|region| &mut region.objects.range) {
            Some(objects) if objects.end == free.end => objects.end = free.start,
            // SAFETY: nothing was copied there.
            _ => unsafe { self.tables.fill(free) },
        }
    }

    fn upcoming(&self, bytes: usize) -> Vec<Range<usize>> {
        let state = &mut *self.state();
        let count = bytes.div_ceil(self.size).min(state.capacity.saturating_sub(self.footprint_of(state)) / self.size);
        let next = state.free.iter().copied().chain((state.end..self.overflow).step_by(self.size)).take(count);
        next.filter(|&region| state.stale.insert(region)).map(|region| region..region + self.size).collect()
    }

    fn extents(&self) -> Vec<Extent> {
        self.state().in_use.values().map(|region| region.objects.clone()).collect()
    }

    fn compacted(&self, filled: &[Filled]) {
        let state = &mut *self.state();
        let spans = std::mem::take(&mut state.in_use).into_values().map(|region| self.span(&region.objects.range));
        let regions: Vec<_> = spans.flat_map(|span| span.step_by(self.size)).collect();
        state.stale.extend(&regions);
        (state.end, state.humongous_bytes) = (self.tables.old.start, 0);
        state.free.clear();
        filled.iter().for_each(|filled| _ = self.occupy(state, filled.range.clone(), filled.humongous));
        state.current = filled.iter().rfind(|filled| !filled.humongous).map(|filled| filled.range.start);
        for region in regions.into_iter().filter(|&region| region >= state.end) {
            // SAFETY: every live object is below the end.
            unsafe { self.tables.vacate(region..region + self.size) };
        }
    }

    fn has_overflowed(&self) -> bool {
        self.state().end > self.overflow
    }

    fn has_run(&self, size: usize) -> bool {
        self.find(&self.state(), size, self.overflow).is_some()
    }

    fn region_counts(&self) -> (usize, usize) {
        let state = self.state();
        ((self.footprint_of(&state) - state.humongous_bytes) / self.size, state.humongous_bytes / self.size)
    }
}

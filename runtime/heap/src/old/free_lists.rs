//! The old generation of CMS: a block whose gaps are used again.
//!
//! There is a list for each small size, and a worker takes a batch from one at a time, so most objects cost no lock.
//! It fills the smallest gap that will do for as long as objects fit. Large gaps are sorted by size for a best fit.

use super::{BUFFER_SIZE, Buffer, Contiguous, Filled, OldSpace};
use crate::mapping::{self, whole_huge_pages};
use crate::object::{prefetch, write_gap};
use crate::sweeper;
use crate::sync::{Mutex, lock};
use crate::tables::{Extent, Tables};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tubruk_abi::object::{ALIGNMENT, HEADER_SIZE};

/// A smaller gap waits until its neighbours die.
const MIN_GAP: usize = 16;
const SIZES: usize = u128::BITS as usize;
const LARGE_GAP: usize = SIZES * ALIGNMENT;
/// In bytes.
const BATCH: usize = 16 << 10;
/// How many gaps ahead memory is fetched.
const LOOKAHEAD: usize = 4;
/// How many steps an allocation sweeps in search of a gap, before it grows the space.
const MAX_LAZY_STEPS: usize = 8;

/// The addresses of small gaps, by their size in words.
#[derive(Default)]
pub struct SmallGaps {
    by_size: Vec<Vec<usize>>,
    /// A bit for each list that is not empty.
    stocked: u128,
}

impl SmallGaps {
    fn add(&mut self, size: usize, starts: impl IntoIterator<Item = usize>) {
        if self.by_size.is_empty() {
            self.by_size.resize(SIZES, Vec::new());
        }
        self.by_size[size / ALIGNMENT].extend(starts);
        self.stocked |= 1 << (size / ALIGNMENT);
    }

    /// The size of the smallest gap with room for `size` bytes.
    fn best_fit(&self, size: usize) -> Option<usize> {
        let larger = self.stocked >> (size / ALIGNMENT);
        (larger != 0).then(|| size + larger.trailing_zeros() as usize * ALIGNMENT)
    }

    fn remove(&mut self, size: usize, most: usize) -> impl ExactSizeIterator<Item = usize> {
        let list = &mut self.by_size[size / ALIGNMENT];
        let rest = list.len().saturating_sub(most);
        self.stocked &= !(u128::from(rest == 0) << (size / ALIGNMENT));
        list.get(rest.wrapping_sub(LOOKAHEAD)).inspect(|&&start| prefetch(start));
        list.drain(rest..)
    }

    fn take(&mut self, size: usize) -> Option<Range<usize>> {
        let size = self.best_fit(size)?;
        self.remove(size, 1).next().map(|start| start..start + size)
    }
}

#[derive(Default)]
struct Lists {
    small: SmallGaps,
    /// Size, then address.
    large: BTreeSet<(usize, usize)>,
    unswept: Range<usize>,
}

impl Lists {
    fn add(&mut self, gap: Range<usize>) {
        match gap.len() {
            ..MIN_GAP => {}
            size @ MIN_GAP..LARGE_GAP => self.small.add(size, [gap.start]),
            size => _ = self.large.insert((size, gap.start)),
        }
    }

    /// From the end of the smallest large gap that will do, so that the start of the rest stays on record.
    fn take_large(&mut self, min: usize, wanted: usize) -> Option<Range<usize>> {
        let &(size, start) = self.large.range((min, 0)..).next()?;
        self.large.remove(&(size, start));
        let rest = start..start + size.saturating_sub(wanted);
        if !rest.is_empty() {
            // SAFETY: it is the start of a gap.
            unsafe { write_gap(rest.clone()) };
        }
        self.add(rest.clone());
        Some(rest.end..start + size)
    }
}

pub struct FreeLists {
    block: Contiguous,
    lists: Mutex<Lists>,
    used: AtomicUsize,
}

impl FreeLists {
    pub fn new(tables: Arc<Tables>) -> Self {
        Self { block: Contiguous::new(tables), lists: Mutex::default(), used: AtomicUsize::new(0) }
    }

    /// Forgets the gaps, which sweeping will find again together with their dead neighbours.
    ///
    /// # Safety
    /// Every live object of the space is marked, and they take `live` bytes.
    pub unsafe fn start_sweeping(&self, live: usize) {
        *lock(&self.lists) = Lists { unswept: self.block.space.occupied(), ..Lists::default() };
        self.used.store(live, Relaxed);
    }

    /// Takes a step, and tells whether there was one to take.
    pub fn sweep(&self) -> bool {
        self.sweep_step(&mut lock(&self.lists))
    }

    fn sweep_step(&self, lists: &mut Lists) -> bool {
        if lists.unswept.is_empty() {
            return false;
        }
        let (space, mut unswept) = (&self.block.space, lists.unswept.clone());
        let found = |gap: Range<usize>| if gap.end == space.top() { space.set_top(gap.start) } else { lists.add(gap) };
        // SAFETY: the promise of `start_sweeping`.
        unsafe { sweeper::sweep(&self.block.tables, &mut unswept, found) };
        lists.unswept = unswept;
        true
    }

    /// Looks in the lists, and sweeps for a while if that finds nothing.
    fn search<T>(&self, steps: usize, mut find: impl FnMut(&mut Lists) -> Option<T>) -> Option<T> {
        let lists = &mut *lock(&self.lists);
        find(lists).or_else(|| (0..steps).map_while(|_| self.sweep_step(lists).then(|| find(lists))).flatten().next())
    }

    /// The sweeper may lower the top, so raising it takes the lock too.
    fn grow<T>(&self, take: impl FnOnce(&Contiguous) -> T) -> T {
        let _lists = lock(&self.lists);
        take(&self.block)
    }

    /// Memory from a large gap or from the top.
    fn take(&self, min: usize, wanted: usize) -> Option<Range<usize>> {
        let gap = self.search(1, |lists| lists.take_large(min, wanted));
        gap.or_else(|| self.grow(|block| block.take(min, wanted)))
            .inspect(|it| _ = self.used.fetch_add(it.len(), Relaxed))
    }

    /// Gives a worker a batch of the smallest gaps with room for `size` bytes, if there are any.
    fn stock(&self, own: &mut SmallGaps, size: usize) {
        self.search(MAX_LAZY_STEPS, |lists| {
            let Some(size) = lists.small.best_fit(size) else { return lists.large.first().map(|_| ()) };
            let batch = lists.small.remove(size, BATCH / size);
            self.used.fetch_add(batch.len() * size, Relaxed);
            own.add(size, batch);
            Some(())
        });
    }
}

impl OldSpace for FreeLists {
    fn used(&self) -> usize {
        self.used.load(Relaxed).min(self.footprint())
    }

    fn footprint(&self) -> usize {
        self.block.footprint()
    }

    fn capacity(&self) -> usize {
        self.block.capacity()
    }

    fn resize(&self, capacity: usize, keep: usize) {
        self.block.resize(capacity, keep);
        if keep == 0 {
            for &(size, start) in lock(&self.lists).large.range((mapping::HUGE_PAGE, 0)..) {
                // SAFETY: only the first word of a large gap matters.
                unsafe { mapping::release(whole_huge_pages(start + HEADER_SIZE..start + size)) };
            }
        }
    }

    fn allocate(&self, size: usize, capacity: usize) -> Option<usize> {
        let reuse = |steps| {
            let gap = self.search(steps, |lists| lists.take_large(size, size))?;
            // SAFETY: the memory now belongs to this thread alone.
            unsafe { (gap.start as *mut u8).write_bytes(0, size) };
            Some(gap.start)
        };
        let grow = || self.grow(|block| block.allocate(size, capacity));
        let address = reuse(MAX_LAZY_STEPS).or_else(grow).or_else(|| reuse(usize::MAX))?;
        self.used.fetch_add(size, Relaxed);
        Some(address)
    }

    fn promote(&self, buffer: &mut Buffer, size: usize, _: bool) -> Option<usize> {
        if size >= LARGE_GAP {
            return self.take(size, size).map(|range| range.start);
        }
        let rest = std::mem::take(&mut buffer.free);
        if rest.len() >= MIN_GAP {
            buffer.gaps.add(rest.len(), [rest.start]);
        }
        // SAFETY: nothing was copied there.
        unsafe { self.block.tables.fill(rest) };
        if buffer.gaps.best_fit(size).is_none() {
            self.stock(&mut buffer.gaps, size);
        }
        buffer.free = buffer.gaps.take(size).or_else(|| self.take(size, BUFFER_SIZE))?;
        buffer.bump(size)
    }

    fn retire(&self, buffer: &mut Buffer) {
        let (free, gaps) = (std::mem::take(&mut buffer.free), std::mem::take(&mut buffer.gaps));
        let lists = &mut *lock(&self.lists);
        for (words, starts) in gaps.by_size.into_iter().enumerate().filter(|(_, starts)| !starts.is_empty()) {
            self.used.fetch_sub(starts.len() * words * ALIGNMENT, Relaxed);
            lists.small.add(words * ALIGNMENT, starts);
        }
        self.used.fetch_sub(free.len(), Relaxed);
        // SAFETY: nothing was copied there.
        unsafe { self.block.tables.fill(free.clone()) };
        lists.add(free);
    }

    /// Gaps may be of the wrong sizes, so only some of them are counted on.
    fn upcoming(&self, bytes: usize) -> Vec<Range<usize>> {
        self.block.upcoming(bytes.saturating_sub((self.footprint() - self.used()) / 4))
    }

    fn extents(&self) -> Vec<Extent> {
        let lists = lock(&self.lists);
        vec![Extent { range: self.block.space.occupied(), unswept: lists.unswept.clone() }]
    }

    fn compacted(&self, filled: &[Filled]) {
        *lock(&self.lists) = Lists::default();
        self.block.compacted(filled);
        self.used.store(self.footprint(), Relaxed);
    }

    fn reuses_gaps(&self) -> bool {
        true
    }
}

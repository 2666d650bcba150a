//! Slides the marked objects to the start of the heap, in order, with any number of workers.
//!
//! An object's new address is that of its block of the bitmap plus the marked bytes before it in the block. So headers
//! are not touched, and an object's slots are updated as it moves. The heap is cut into tasks. One whose destination
//! still holds the objects of another updates its slots first, and moves them when that one is done.

use crate::bitmap::{BLOCK_SIZE, Bits};
use crate::gang::Gang;
use crate::mapping::Table;
use crate::object::{CACHE_LINE, Object, copy_object, each_slot, filled_pieces, prefetch};
use crate::old::Filled;
use crate::sync::wait_until;
use crate::tables::{SMALL_HEAP, Tables};
use crate::width::Width;
use crate::worklist::SLICE;
use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// The objects that start in one chunk stay together.
const CHUNK: usize = 8 << 10;
/// The bytes that a task spans, which a processor's cache holds between its two passes.
const TASK: usize = 256 << 10;
/// How far ahead of the pass, in bytes, memory is fetched.
const LOOKAHEAD: usize = 2048;

/// For each chunk, the end of the marked object that starts in it and ends beyond, if there is one.
pub struct Crossings {
    start: usize,
    ends: Table<AtomicUsize>,
}

impl Crossings {
    pub fn new(heap: &Range<usize>) -> io::Result<Self> {
        Ok(Self { start: heap.start, ends: Table::new(heap.len() / CHUNK)? })
    }

    #[inline(always)]
    pub fn record(&self, address: usize, size: usize) {
        if address % CHUNK + size > CHUNK {
            self.ends[(address - self.start) / CHUNK].store(address + size, Relaxed);
        }
    }

    fn end(&self, address: usize) -> usize {
        self.ends[(address - self.start) / CHUNK].load(Relaxed)
    }
}

/// Hands out destinations: one after the other, or so that only humongous objects cross the end of a region.
struct Placer {
    region_size: Option<usize>,
    filled: Vec<Filled>,
    /// The index in `filled` of the range that is growing.
    current: Option<usize>,
    unused: usize,
}

impl Placer {
    fn place(&mut self, bytes: usize, humongous: bool) -> usize {
        let fits = |&index: &usize| self.region_size.is_none_or(|size| self.filled[index].range.len() + bytes <= size);
        let index = self.current.filter(fits).filter(|_| !humongous).unwrap_or_else(|| {
            self.filled.push(Filled { range: self.unused..self.unused, humongous });
            self.unused += bytes.next_multiple_of(self.region_size.unwrap_or(1));
            self.filled.len() - 1
        });
        self.current = if humongous { self.current } else { Some(index) };
        self.filled[index].range.end += bytes;
        self.filled[index].range.end - bytes
    }
}

struct Task {
    source: Range<usize>,
    destination: Range<usize>,
    done: AtomicBool,
}

pub struct Compactor<'a, W> {
    tables: &'a Tables,
    marks: Bits<'a>,
    /// For each block, where its first marked word goes.
    destinations: Table<W>,
    /// Every live object below this stays where it is.
    dense_end: usize,
    tasks: Vec<Task>,
}

/// Runs a loop that counts bits with the processor's instruction for that, which not every x86-64 has.
#[inline(always)]
fn with_popcnt<R>(action: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("popcnt") {
        #[target_feature(enable = "popcnt")]
        fn enabled<R>(action: impl FnOnce() -> R) -> R {
            action()
        }
        // SAFETY: the processor has the instruction.
        return unsafe { enabled(action) };
    }
    action()
}

impl<'a, W: Width> Compactor<'a, W> {
    /// Plans to gather the sources, and gives the ranges that they will fill. No two sources share a block.
    ///
    /// # Safety
    /// The threads stay stopped, and the bitmap and `crossings` hold a complete marking of the sources. Those in the
    /// old generation come first, in address order. With regions they are all there, and each starts a region.
    pub unsafe fn plan(
        tables: &'a Tables,
        crossings: &Crossings,
        sources: &[Range<usize>],
        region_size: Option<usize>,
    ) -> io::Result<(Self, Vec<Filled>)> {
        let marks = tables.marks.bits();
        let destinations = Table::new(marks.blocks())?;
        destinations.prefer_huge_pages(2 * SMALL_HEAP / BLOCK_SIZE..tables.old.len() / BLOCK_SIZE);
        let mut compactor = Self { tables, marks, destinations, dense_end: tables.old.end, tasks: Vec::new() };
        let mut placer = Placer { region_size, filled: Vec::new(), current: None, unused: tables.old.start };
        with_popcnt(
            #[inline(always)]
            || {
                for source in sources {
                    compactor.plan_source(source.clone(), crossings, &mut placer);
                }
            },
        );
        Ok((compactor, placer.filled))
    }

    #[inline(always)]
    fn plan_source(&mut self, source: Range<usize>, crossings: &Crossings, placer: &mut Placer) {
        let (marks, first_task) = (self.marks, self.tasks.len());
        // Most of eden is dead, and its part of the table need not become resident.
        let mut from = marks.find(source.clone(), true);
        while from < source.end {
            let chunk_end = (from | (CHUNK - 1)) + 1;
            let (end, before) = (crossings.end(from).max(chunk_end), marks.bytes_set_before(from));
            let (blocks, mut bytes) = (marks.block_of(from)..marks.block_of(chunk_end), end - chunk_end);
            for block in blocks.clone() {
                bytes += marks.bytes_set_in(block);
            }
            bytes -= before;
            // SAFETY: the first marked word after an object starts another.
            let is_humongous = |size: usize| bytes >= size / 2 && unsafe { Object::at(from) }.size() >= size / 2;
            let to = placer.place(bytes, placer.region_size.is_some_and(is_humongous));
            let mut next = to - before;
            for block in blocks {
                self.destinations[block] = W::encode(next);
                next += marks.bytes_set_in(block);
            }
            if from < self.dense_end && (to != from || bytes != end - from) {
                self.dense_end = if to == from { marks.find(from..end, false) } else { from };
            }
            let end = end.min(source.end);
            match self.tasks[first_task..].last_mut() {
                Some(task) if task.destination.end == to && end - task.source.start <= TASK => {
                    (task.source.end, task.destination.end) = (end, to + bytes);
                }
                _ => self.tasks.push(Task { source: from..end, destination: to..to + bytes, done: false.into() }),
            }
            from = marks.find(end..source.end, true);
        }
    }

    /// The new address of a marked object, or zero for zero.
    #[inline(always)]
    pub fn forward(&self, address: usize) -> usize {
        if address < self.dense_end {
            return address;
        }
        self.destinations[self.marks.block_of(address)].decode() + self.marks.bytes_set_before(address)
    }

    pub fn slide(&self, gang: &mut Gang, workers: usize) {
        gang.for_each(workers, self.tasks.len(), |index| {
            let (earlier, task) = (&self.tasks[..index], &self.tasks[index]);
            let first = earlier.partition_point(|other| other.source.end <= task.destination.start);
            let in_the_way = || earlier[first..].iter().take_while(|other| other.source.start < task.destination.end);
            let is_clear = || in_the_way().all(|other| other.done.load(Acquire));
            if is_clear() {
                self.pass::<true, true>(task);
            } else {
                self.pass::<true, false>(task);
                wait_until(is_clear);
                self.pass::<false, true>(task);
            }
            task.done.store(true, Release);
        });
    }

    fn pass<const UPDATE: bool, const MOVE: bool>(&self, task: &Task) {
        with_popcnt(
            #[inline(always)]
            || {
                let (marks, end) = (self.marks, task.source.end);
                let (mut from, mut to) = (task.source.start, task.destination.start);
                while from < end {
                    (0..3).for_each(|line| prefetch(from + LOOKAHEAD + line * CACHE_LINE));
                    // SAFETY: the first marked word after an object starts another, which nothing has overwritten yet.
                    let object = unsafe { Object::at(from) };
                    let size = object.size();
                    if UPDATE {
                        object.all_slots::<W>(
                            #[inline(always)]
                            |run| self.update(run),
                        );
                    }
                    if MOVE && to != from {
                        // SAFETY: the destination is lower, and what was there is dead or has moved.
                        unsafe { copy_object(from, to, size) };
                        self.tables.starts.record(to, size);
                    }
                    to += size;
                    from = marks.find(from + size..end, true);
                }
            },
        );
    }

    #[inline(always)]
    fn update(&self, run: Range<usize>) {
        if run.end > run.start + SLICE { self.update_long(run) } else { self.update_each(run) }
    }

    #[inline(never)]
    fn update_long(&self, run: Range<usize>) {
        with_popcnt(
            #[inline(always)]
            || {
                // SAFETY: they are slots of a marked object.
                for piece in unsafe { filled_pieces(run) } {
                    self.update_each(piece);
                }
            },
        );
    }

    #[inline(always)]
    fn update_each(&self, run: Range<usize>) {
        each_slot::<W>(
            run,
            #[inline(always)]
            // SAFETY: it is a slot of a marked object, so its target is marked.
            |slot| unsafe {
                let target = W::load(slot);
                if target >= self.dense_end {
                    W::store(slot, self.forward(target));
                }
            },
        );
    }
}

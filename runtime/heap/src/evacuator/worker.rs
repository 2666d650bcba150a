//! One thread's share of an evacuation. It copies depth first, to the spare survivor space or to the old generation.
//!
//! The header that an object leaves behind is its new address with the bit `FORWARDED`. With `SHARED`, only a worker that
//! has claimed the object's block, or has won a race to write that, copies.

use super::targets::{LANES, Targets};
use super::{Findings, Job, Stayed};
use crate::cards::{CARD_SIZE, dirty_card};
use crate::claims::{Access, Claimant, Claims};
use crate::object::{
    CACHE_LINE, NEIGHBOURHOOD, Object, REFERENT, copy_object, each_slot, overlap, pieces, prefetch, prefetch_to_write,
};
use crate::old::{BUFFER_SIZE, Buffer};
use crate::pool::Pool;
use crate::references::{Discovered, Discovery};
use crate::sizing::BULKY;
use crate::tables::{Extent, Tables};
use crate::width::Width;
use crate::worklist::{ITEMS_PER_GLANCE, SLICE, Worklist};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use tubruk_abi::object::{ALIGNMENT, CLASS, HEADER_SIZE, MARK, mark};

const _: () = assert!(MARK == 0 && CLASS == 4 && cfg!(target_endian = "little"));
const FORWARDED: u64 = mark::FORWARDED as u64;
const _: () = assert!(FORWARDED < ALIGNMENT as u64);

/// While cards are scanned, this many slots wait for their prefetches before they are followed.
const CARD_BATCH: usize = 32;
/// How many runs of cards ahead memory is fetched.
const CARD_LOOKAHEAD: usize = 3;
/// A run of this many bytes of slots is examined in lanes.
const DENSE_RUN: usize = 96;

/// The top of a worker's stack, kept in registers: a slot or zero, and what it holds.
#[derive(Default)]
struct Top {
    slot: usize,
    target: usize,
}

#[inline(always)]
fn header<'a>(address: usize) -> &'a AtomicU64 {
    // SAFETY: the evacuator passes only objects.
    unsafe { AtomicU64::from_ptr(address as *mut u64) }
}

#[inline(always)]
fn forwardee(header: u64) -> Option<usize> {
    (header & FORWARDED != 0).then(|| (header - FORWARDED) as usize)
}

pub struct Worker<'a, W, T, const SHARED: bool> {
    job: &'a Job<'a>,
    tables: &'a Tables,
    targets: T,
    claimant: Claimant<'a>,
    young_start: usize,
    tenuring_threshold: u64,
    survivors: Buffer,
    old: Buffer,
    /// Slots that point to what moves.
    pub work: Worklist,
    pub findings: Findings,
    width: PhantomData<W>,
}

impl<'a, W: Width, T: Targets<W>, const SHARED: bool> Worker<'a, W, T, SHARED> {
    pub fn new(job: &'a Job, targets: T, claims: &'a Claims, discovery: Discovery) -> Self {
        let share = (job.heap.spare().capacity() / (8 * job.workers)).next_multiple_of(ALIGNMENT);
        let everything = isize::MAX as usize;
        Self {
            job,
            tables: &job.heap.tables,
            targets,
            claimant: Claimant::new(claims),
            young_start: job.heap.young().start,
            tenuring_threshold: job.tenuring_threshold.into(),
            survivors: Buffer::new(if SHARED { share.min(BUFFER_SIZE) } else { everything }),
            old: Buffer::new(if SHARED { BUFFER_SIZE } else { everything }),
            work: Worklist::default(),
            findings: Findings { discovered: Discovered::new(discovery), ..Findings::default() },
            width: PhantomData,
        }
    }

    /// Gives back what is left of its buffers.
    pub fn finish(mut self) -> Findings {
        self.job.heap.old.retire(&mut self.old);
        self.job.retire_survivors(&mut self.survivors);
        self.findings
    }

    /// The current address of an object, if it has been reached or does not move.
    #[inline]
    pub fn survivor(&self, address: usize) -> Option<usize> {
        if self.targets.contains(address) {
            forwardee(header(address).load(Relaxed))
        } else {
            (address != 0).then_some(address)
        }
    }

    /// No other worker runs meanwhile.
    #[inline]
    pub fn visit_root(&mut self, root: &mut usize) {
        if self.targets.contains(*root) {
            *root = self.evacuate_root(*root);
        }
    }

    #[inline(never)]
    fn evacuate_root(&mut self, address: usize) -> usize {
        let mut top = Top::default();
        let copy = self.evacuate::<false>(address, &mut top);
        self.spill(&top);
        copy
    }

    /// Finds the slots in a stripe's cards that point to what moves. It follows them if `drain` says so.
    #[inline(never)]
    pub fn scan_cards(&mut self, stripe: &Extent, runs: &mut Vec<Range<usize>>, drain: Option<&Pool<Worklist>>) {
        let tables = self.tables;
        runs.clear();
        tables.cards.take(stripe.range.clone(), self.targets.highest_card(), self.job.scanned_card, |run| {
            tables.starts.prefetch(run.start);
            runs.push(run);
        });
        for (index, cards) in runs.iter().enumerate() {
            if let Some(ahead) = runs.get(index + CARD_LOOKAHEAD) {
                prefetch(tables.starts.first_in_card(ahead.start));
                (0..CARD_SIZE / CACHE_LINE).for_each(|line| prefetch(ahead.start + line * CACHE_LINE));
            }
            let scan = |object: Object| {
                let mut top = Top::default();
                object.strong_slots::<W>(
                    #[inline(always)]
                    |run| self.scan(overlap(&run, cards), 0, &mut top),
                );
                self.spill(&top);
                if object.has_referent() && cards.contains(&(object.address + REFERENT)) {
                    self.scan_referent(object);
                }
                if let Some(pool) = drain.filter(|_| self.work.stack.len() >= CARD_BATCH) {
                    self.drain(pool);
                }
            };
            // SAFETY: the stripe was part of an extent as the pause began, and nothing is copied into it meanwhile.
            unsafe { tables.walk_cards(cards, &stripe.unswept, scan) };
        }
    }

    #[inline(always)]
    fn spill(&mut self, top: &Top) {
        if top.slot != 0 {
            self.work.stack.push(top.slot);
        }
    }

    /// The slots are read `to_original` bytes further on, where that need not wait for their copying.
    #[inline(always)]
    fn scan(&mut self, run: Range<usize>, to_original: usize, top: &mut Top) {
        if run.end >= run.start + DENSE_RUN {
            return self.scan_dense(run);
        }
        let targets = self.targets;
        each_slot::<W>(run, |slot| {
            // SAFETY: it is a slot of an object.
            let target = unsafe { W::load(slot.wrapping_add(to_original)) };
            if targets.select(slot, target) {
                prefetch_to_write(target);
                self.spill(top);
                *top = Top { slot, target };
            }
        });
    }

    #[inline(never)]
    fn scan_dense(&mut self, run: Range<usize>) {
        if run.len() > SLICE {
            return self.work.long_runs.push(run);
        }
        let first = self.work.stack.len();
        for piece in pieces(run, LANES * W::SIZE) {
            // SAFETY: they are slots of an object, and nothing writes one before it has been pushed.
            let slots = unsafe { std::slice::from_raw_parts(piece.start as *const W, piece.len() / W::SIZE) };
            let mut selected = self.targets.select_all(piece.start, slots);
            while selected != 0 {
                let index = selected.trailing_zeros() as usize;
                prefetch_to_write(slots[index].decode());
                self.work.stack.push(piece.start + index * W::SIZE);
                selected &= selected - 1;
            }
        }
        self.work.stack[first..].reverse();
    }

    #[inline(never)]
    fn scan_referent(&mut self, reference: Object) {
        let slot = reference.address + REFERENT;
        // SAFETY: every reference has the field.
        let referent = unsafe { W::load(slot) };
        if self.targets.select(slot, referent) && !self.findings.discovered.offer(reference) {
            self.work.stack.push(slot);
        }
    }

    /// Follows this worker's slots, and shares them with any worker that has none.
    #[inline(never)]
    pub fn drain(&mut self, pool: &Pool<Worklist>) {
        let (young_start, mut until_glance, mut top) = (self.young_start, ITEMS_PER_GLANCE, Top::default());
        loop {
            while let Some(Top { slot, target }) = self.pop(&mut top) {
                let copy = self.evacuate::<SHARED>(target, &mut top);
                // SAFETY: it is a slot of a live object.
                unsafe {
                    W::store(slot, copy);
                    if (slot < young_start) & (copy >= young_start) {
                        dirty_card(slot);
                    }
                }
                until_glance -= 1;
                if SHARED && until_glance == 0 {
                    until_glance = ITEMS_PER_GLANCE;
                    self.share(pool);
                }
            }
            // Slices are taken until there are enough slots for their prefetches to overlap.
            while self.work.stack.len() < CARD_BATCH
                && let Some(slice) = self.work.next_slice()
            {
                self.scan_dense(slice);
            }
            if self.work.stack.is_empty() {
                return self.claimant.leave();
            }
        }
    }

    #[inline(always)]
    fn pop(&mut self, top: &mut Top) -> Option<Top> {
        if top.slot != 0 {
            return Some(std::mem::take(top));
        }
        // SAFETY: a slot is queued once, and points to an object that moves until it is taken.
        self.work.stack.pop().map(|slot| Top { slot, target: unsafe { W::load(slot) } })
    }

    #[inline]
    fn share(&mut self, pool: &Pool<Worklist>) {
        if pool.is_hungry()
            && let Some(half) = self.work.split()
        {
            pool.offer(half);
        }
    }

    /// The new address of an object that moves.
    #[inline(always)]
    fn evacuate<const IN_COMPANY: bool>(&mut self, address: usize, top: &mut Top) -> usize {
        let mut original = header(address).load(Relaxed);
        if let Some(copy) = forwardee(original) {
            return copy;
        }
        let access = if IN_COMPANY { self.claimant.access(address) } else { Access::Kept };
        if access == Access::Gained {
            original = header(address).load(Relaxed);
            if let Some(copy) = forwardee(original) {
                return copy;
            }
        }
        // SAFETY: it is not forwarded, so that is its header.
        let object = unsafe { Object::of_class(address, (original >> u32::BITS) as u32) };
        let (size, age) = (object.size(), original >> mark::AGE_SHIFT & u64::from(mark::MAX_AGE));
        let is_old = T::MIXED && address < self.young_start;
        let survives = age < self.tenuring_threshold && !is_old;
        let survivor = if survives { self.survivors.bump(size).or_else(|| self.refill_survivors(size)) } else { None };
        let copy = survivor.or_else(|| self.old.bump(size)).unwrap_or_else(|| self.promote(address, size, is_old));
        if access != Access::Contested {
            header(address).store(copy as u64 + FORWARDED, Relaxed);
        } else if let Err(winner) =
            header(address).compare_exchange(original, copy as u64 + FORWARDED, Relaxed, Relaxed)
        {
            return self.abandon(address, copy..copy + size, winner);
        }
        if T::MIXED && copy == address {
            self.findings.stayed.push(Stayed { range: address..address + size, header: original });
        } else {
            [address - NEIGHBOURHOOD, address + NEIGHBOURHOOD, copy + 2 * NEIGHBOURHOOD]
                .into_iter()
                .for_each(prefetch_to_write);
            // A wider load of the header would have to wait for the store that has just replaced it.
            // SAFETY: the copy's memory is this worker's alone.
            unsafe { copy_object(address + HEADER_SIZE, copy + HEADER_SIZE, size - HEADER_SIZE) };
            self.findings.recopied += if age != 0 && !is_old { size } else { 0 };
            if size >= BULKY {
                self.findings.bulky += size;
            }
            if survivor.is_some() {
                header(copy).store(original + (1 << mark::AGE_SHIFT), Relaxed);
                self.findings.ages.add(age as u32 + 1, size);
            } else {
                header(copy).store(original, Relaxed);
                self.tables.starts.record(copy, size);
            }
        }
        let object = Object { address: copy, ..object };
        object.strong_slots::<W>(
            #[inline(always)]
            |run| self.scan(run, address.wrapping_sub(copy), top),
        );
        if object.has_referent() {
            self.scan_referent(object);
        }
        copy
    }

    #[inline(never)]
    fn refill_survivors(&mut self, size: usize) -> Option<usize> {
        let (job, spare) = (self.job, self.job.heap.spare());
        let take = |min, wanted| spare.take(min, wanted, spare.limit());
        let copy = self.survivors.refill(size, |buffer| job.retire_survivors(buffer), take);
        if copy.is_none() && size <= CACHE_LINE {
            // The space is full, so there is no point in asking again.
            self.tenuring_threshold = 0;
        }
        copy
    }

    /// Room in the old generation, or else the object's own address.
    #[inline(never)]
    fn promote(&mut self, address: usize, size: usize, may_stay: bool) -> usize {
        let copy = self.job.heap.old.promote(&mut self.old, size, may_stay);
        assert!(may_stay || copy.is_some(), "the old generation has run out of addresses");
        copy.unwrap_or(address)
    }

    /// Gives up the room for a copy that another worker has made.
    #[cold]
    fn abandon(&mut self, address: usize, room: Range<usize>, winner: u64) -> usize {
        if room.start != address {
            // SAFETY: nothing was copied there.
            unsafe { self.tables.fill(room) };
        }
        (winner - FORWARDED) as usize
    }
}

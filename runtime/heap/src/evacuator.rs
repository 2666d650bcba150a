//! Copies the live young objects, depth first, to the spare survivor space or to the old generation.
//!
//! The header that an object leaves behind holds `FORWARDED` and, in the class word, its new address.

use crate::ages::AgeTable;
use crate::barrier::{dirty_card, load_reference, store_unrecorded};
use crate::generations::Generations;
use crate::object::{Object, copy_object, prefetch};
use crate::references::{Discovered, Tracer};
use crate::runtime::RootVisitor;
use crate::worklist::Worklist;
use std::ops::Range;
use tubruk_abi::object::{CLASS, MARK, compress, decompress, mark, reference::REFERENT};

/// While cards are scanned, this many slots wait for their prefetches before they are followed.
const CARD_BATCH: usize = 32;

/// The addresses that are being emptied.
#[derive(Clone, Copy)]
struct Condemned {
    start: usize,
    size: usize,
}

impl Condemned {
    #[inline(always)]
    fn contains(self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.size
    }

    /// The slot, if it points here.
    #[inline(always)]
    fn select(self, slot: usize) -> Option<usize> {
        // SAFETY: the evacuator passes only slots of objects.
        let target = unsafe { load_reference(slot) };
        self.contains(target).then(|| {
            prefetch(target);
            slot
        })
    }
}

pub struct Evacuator<'a> {
    heap: &'a Generations,
    condemned: Condemned,
    young_start: usize,
    /// The free part of the spare survivor space.
    spare: Range<usize>,
    old_top: usize,
    tenuring_threshold: u32,
    ages: AgeTable,
    /// Slots that point to condemned objects.
    work: Worklist<usize>,
    discovered: Discovered,
}

impl<'a> Evacuator<'a> {
    /// # Safety
    /// The threads stay stopped, and the heap and every root that is visited are well formed.
    pub unsafe fn new(heap: &'a Generations, tenuring_threshold: u32) -> Self {
        let condemned = heap.condemned();
        Self {
            heap,
            condemned: Condemned { start: condemned.start, size: condemned.len() },
            young_start: heap.young().start,
            spare: heap.spare().top()..heap.spare().limit(),
            old_top: heap.old.top(),
            tenuring_threshold,
            ages: AgeTable::default(),
            work: Worklist::default(),
            discovered: Discovered::new(false),
        }
    }

    /// Follows the slots in the old generation's dirty cards. Those that still point to young objects dirty them again.
    pub fn scan_cards(&mut self) {
        let heap = self.heap;
        heap.cards.take_dirty(heap.old.occupied(), |dirty| {
            let condemned = self.condemned;
            let mut address = heap.starts.first_in_card(dirty.start);
            while address < dirty.end {
                // SAFETY: the old generation has no gaps between objects.
                let object = unsafe { Object::at(address) };
                object.strong_slots(|run| {
                    self.work.scan(run.start.max(dirty.start)..run.end.min(dirty.end), |slot| condemned.select(slot));
                });
                if object.has_referent() && dirty.contains(&(address + REFERENT)) {
                    self.scan_referent(object);
                }
                address += object.size();
                if self.work.stack.len() >= CARD_BATCH {
                    self.drain();
                }
            }
        });
    }

    /// Records how far the spare survivor space and the old generation are now filled.
    pub fn finish(self) -> AgeTable {
        self.heap.spare().set_top(self.spare.start);
        self.heap.old.set_top(self.old_top);
        self.ages
    }

    /// The new address of a condemned object.
    #[inline(always)]
    fn evacuate(&mut self, address: usize) -> usize {
        if let Some(copy) = forwardee(address) {
            return copy;
        }
        // SAFETY: it is not forwarded, so its header is whole.
        let object = unsafe { Object::at(address) };
        let (size, mut mark) = (object.size(), object.mark());
        let age = mark >> mark::AGE_SHIFT & mark::MAX_AGE;
        let copy;
        if age < self.tenuring_threshold && self.spare.start + size <= self.spare.end {
            copy = self.spare.start;
            self.spare.start += size;
            mark += 1 << mark::AGE_SHIFT;
            self.ages.add(age + 1, size);
        } else {
            copy = self.old_top;
            self.old_top += size;
            self.heap.starts.record(copy, size);
        }
        // SAFETY: the copy's memory is free: the old generation's reservation has room for the whole heap.
        unsafe {
            copy_object(address, copy, size);
            ((copy + MARK) as *mut u32).write(mark);
            ((address + MARK) as *mut u32).write(mark::FORWARDED);
            ((address + CLASS) as *mut u32).write(compress(copy));
        }
        let (object, condemned) = (Object { address: copy, ..object }, self.condemned);
        object.strong_slots(|run| self.work.scan(run, |slot| condemned.select(slot)));
        if object.has_referent() {
            self.scan_referent(object);
        }
        copy
    }

    #[inline(never)]
    fn scan_referent(&mut self, reference: Object) {
        if let Some(slot) = self.condemned.select(reference.address + REFERENT)
            && !self.discovered.offer(reference)
        {
            self.keep_alive(slot);
        }
    }
}

/// Where a condemned object has been copied to.
#[inline(always)]
fn forwardee(address: usize) -> Option<usize> {
    // SAFETY: the evacuator passes only objects.
    let read = |offset| unsafe { ((address + offset) as *const u32).read() };
    (read(MARK) & mark::LOCK_MASK == mark::FORWARDED).then(|| decompress(read(CLASS)))
}

impl Tracer for Evacuator<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn survivor(&self, address: usize) -> Option<usize> {
        if self.condemned.contains(address) { forwardee(address) } else { (address != 0).then_some(address) }
    }

    fn keep_alive(&mut self, slot: usize) {
        self.work.stack.push(slot);
    }

    #[inline(never)]
    fn drain(&mut self) {
        let (condemned, young_start) = (self.condemned, self.young_start);
        loop {
            while let Some(slot) = self.work.stack.pop() {
                // SAFETY: a slot is queued once, and points to a condemned object until now.
                unsafe {
                    let copy = self.evacuate(load_reference(slot));
                    store_unrecorded(slot, copy);
                    if (slot < young_start) & (copy >= young_start) {
                        dirty_card(slot);
                    }
                }
            }
            if !self.work.refill(|slot| condemned.select(slot)) {
                return;
            }
        }
    }
}

impl RootVisitor for Evacuator<'_> {
    #[inline]
    fn visit(&mut self, slot: *mut usize) {
        #[inline(never)]
        fn evacuate_root(evacuator: &mut Evacuator, address: usize) -> usize {
            evacuator.evacuate(address)
        }
        // SAFETY: the promise of `Evacuator::new`.
        unsafe {
            if self.condemned.contains(*slot) {
                *slot = evacuate_root(self, *slot);
            }
        }
    }
}

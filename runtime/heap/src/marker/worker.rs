//! One thread's share of a marking.
//!
//! Its stack holds targets that may be marked already. Each waits in a short queue while its header and its bit are
//! fetched, and is tested only then.

use super::{Findings, Interrupt, Scope};
use crate::bitmap::Bits;
use crate::object::{NEIGHBOURHOOD, Object, REFERENT, each_slot, filled_pieces, prefetch};
use crate::pool::Pool;
use crate::references::{Discovered, Discovery};
use crate::width::Width;
use crate::worklist::{ITEMS_PER_GLANCE, SLICE, Worklist};
use std::marker::PhantomData;
use std::ops::Range;

const QUEUE: usize = 32;
const RECENT_CLASSES: usize = 64;

pub struct Worker<'a, W, const SHARED: bool> {
    scope: &'a Scope,
    marks: Bits<'a>,
    /// The last address that is covered. Null wraps round to above it.
    last: usize,
    pub work: Worklist,
    pub findings: Findings,
    /// A cache of the classes in `findings`.
    noted: [u32; RECENT_CLASSES],
    width: PhantomData<W>,
}

impl<'a, W: Width, const SHARED: bool> Worker<'a, W, SHARED> {
    pub fn new(scope: &'a Scope, discovery: Discovery) -> Self {
        Self {
            scope,
            marks: scope.tables.marks.bits(),
            last: scope.end - 1,
            work: Worklist::default(),
            findings: Findings { discovered: Discovered::new(discovery), ..Findings::default() },
            noted: [0; RECENT_CLASSES],
            width: PhantomData,
        }
    }

    /// Works until all workers are done, or it is interrupted.
    pub fn run(&mut self, pool: &Pool<Worklist>, interrupt: Interrupt) {
        while self.drain(pool, interrupt) {
            let Some(work) = pool.next() else { return };
            self.work = work;
        }
        pool.interrupt(std::mem::take(&mut self.work));
    }

    /// Tells whether it got to the end of its work.
    #[inline(never)]
    fn drain(&mut self, pool: &Pool<Worklist>, interrupt: Interrupt) -> bool {
        let (marks, snapshot) = (self.marks, self.scope.snapshot.as_deref());
        let (mut queue, mut head, mut tail) = ([0; QUEUE], 0, 0);
        loop {
            for _ in 0..ITEMS_PER_GLANCE {
                while tail - head < QUEUE
                    && let Some(address) = self.work.stack.pop()
                {
                    prefetch(address);
                    marks.prefetch(address);
                    queue[tail % QUEUE] = address;
                    tail += 1;
                }
                if head < tail {
                    let address = queue[head % QUEUE];
                    head += 1;
                    if !marks.is_set(address) && snapshot.is_none_or(|snapshot| snapshot.contains(address)) {
                        self.mark(address);
                    }
                } else if let Some(slice) = self.work.next_slice() {
                    self.scan_slice(slice);
                } else {
                    return true;
                }
            }
            if interrupt() {
                self.work.stack.extend((head..tail).map(|index| queue[index % QUEUE]));
                return false;
            }
            if SHARED
                && pool.is_hungry()
                && let Some(half) = self.work.split()
            {
                pool.offer(half);
            }
        }
    }

    #[inline(always)]
    fn mark(&mut self, address: usize) {
        // SAFETY: only objects are pushed.
        let object = unsafe { Object::at(address) };
        let size = object.size();
        if !self.marks.claim::<SHARED>(address, size) {
            return;
        }
        self.findings.bytes += size;
        [address - NEIGHBOURHOOD, address + NEIGHBOURHOOD].into_iter().for_each(prefetch);
        if let Some(snapshot) = &self.scope.snapshot {
            snapshot.count::<SHARED>(address, size);
        } else if let Some(crossings) = &self.scope.crossings {
            crossings.record(address, size);
        }
        object.strong_slots::<W>(
            #[inline(always)]
            |run| self.scan(run),
        );
        if object.shape.unloadable {
            self.note_class(object.class_word());
        }
        if object.is_special() {
            self.scan_special(object);
        }
    }

    #[inline(always)]
    fn scan(&mut self, run: Range<usize>) {
        if run.end > run.start + SLICE {
            return self.work.long_runs.push(run);
        }
        let (last, stack) = (self.last, &mut self.work.stack);
        stack.reserve(SLICE / W::SIZE);
        let (items, mut length) = (stack.as_mut_ptr(), stack.len());
        // Which slots are null is hard to predict, so each target is written, and kept only if it counts.
        each_slot::<W>(run, |slot| {
            // SAFETY: it is a slot of a live object, and the stack has room for the whole run.
            unsafe {
                let target = W::load(slot);
                items.add(length).write(target);
                length += usize::from(target.wrapping_sub(1) < last);
            }
        });
        // SAFETY: the items up to there have been written.
        unsafe { stack.set_len(length) };
    }

    #[inline(never)]
    fn scan_slice(&mut self, slice: Range<usize>) {
        // SAFETY: they are slots of a live object.
        unsafe { filled_pieces(slice) }.for_each(|piece| self.scan(piece));
    }

    #[inline(always)]
    fn note_class(&mut self, class: u32) {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let index = class.wrapping_mul(GOLDEN_RATIO) >> (u32::BITS - RECENT_CLASSES.ilog2());
        if std::mem::replace(&mut self.noted[index as usize], class) != class {
            self.findings.classes.insert(class);
        }
    }

    #[inline(never)]
    fn scan_special(&mut self, object: Object) {
        if !object.has_referent() {
            return self.findings.holders.push(object.address);
        }
        // SAFETY: every reference has the field.
        let referent = unsafe { W::load(object.address + REFERENT) };
        if self.scope.is_unmarked(referent) && !self.findings.discovered.offer(object) {
            self.work.stack.push(referent);
        }
    }
}

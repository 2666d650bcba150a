//! Marks every word of every reachable object, and tells the VM which classes and loaders it meets.

use crate::barrier::load_reference;
use crate::bitmap::Bitmap;
use crate::object::{Object, prefetch};
use crate::references::{Discovered, Tracer};
use crate::runtime::{RootVisitor, Runtime};
use crate::worklist::Worklist;
use tubruk_abi::ShapeKind;
use tubruk_abi::object::{compress, decompress, reference::REFERENT};

/// How many objects wait between their prefetch and their scan.
const PREFETCH_DISTANCE: usize = 8;
const RECENT_CLASSES: usize = 64;

/// The objects whose first bit is set, but which have not been scanned.
pub struct Frontier<'a> {
    bitmap: &'a mut Bitmap,
    work: Worklist<u32>,
}

/// The object, if this is the first time that it is reached.
#[inline(always)]
fn claim(bitmap: &mut Bitmap, address: usize) -> Option<u32> {
    (address != 0 && bitmap.set(address)).then(|| compress(address))
}

#[inline(always)]
fn claim_target(bitmap: &mut Bitmap, slot: usize) -> Option<u32> {
    // SAFETY: the marker passes only slots of objects.
    claim(bitmap, unsafe { load_reference(slot) })
}

impl RootVisitor for Frontier<'_> {
    #[inline]
    fn visit(&mut self, slot: *mut usize) {
        // SAFETY: the promise of `Marker::new`.
        self.work.stack.extend(claim(self.bitmap, unsafe { *slot }));
    }
}

pub struct Marker<'a, R> {
    pub frontier: Frontier<'a>,
    pub runtime: &'a mut R,
    discovered: Discovered,
    /// A cache of the classes that the VM has been told of.
    reported: [u32; RECENT_CLASSES],
}

impl<'a, R: Runtime> Marker<'a, R> {
    /// # Safety
    /// The threads stay stopped, and the heap and every root that is visited are well formed.
    pub unsafe fn new(bitmap: &'a mut Bitmap, runtime: &'a mut R, clear_soft: bool) -> Self {
        let frontier = Frontier { bitmap, work: Worklist::default() };
        Self { frontier, runtime, discovered: Discovered::new(clear_soft), reported: [0; RECENT_CLASSES] }
    }

    #[inline(always)]
    fn scan(&mut self, address: usize) {
        // SAFETY: only objects are claimed.
        let object = unsafe { Object::at(address) };
        let Frontier { bitmap, work } = &mut self.frontier;
        bitmap.set_extent(address, object.size());
        object.strong_slots(|run| work.scan(run, |slot| claim_target(bitmap, slot)));
        if object.shape.unloadable {
            self.report_class(object.class_word());
        }
        if !matches!(object.shape.kind, ShapeKind::Instance | ShapeKind::PrimitiveArray | ShapeKind::ReferenceArray) {
            self.scan_special(object);
        }
    }

    #[inline(always)]
    fn report_class(&mut self, class: u32) {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let index = class.wrapping_mul(GOLDEN_RATIO) >> (u32::BITS - RECENT_CLASSES.ilog2());
        if self.reported[index as usize] != class {
            self.reported[index as usize] = class;
            self.runtime.reached_class(class, &mut self.frontier);
        }
    }

    #[inline(never)]
    fn scan_special(&mut self, object: Object) {
        if let Some(class) = object.mirrored_class() {
            self.report_class(class);
        } else if object.shape.kind == ShapeKind::Loader {
            self.runtime.reached_loader(object.address, &mut self.frontier);
        } else if object.has_referent() {
            let slot = object.address + REFERENT;
            // SAFETY: every reference has the field.
            let referent = unsafe { load_reference(slot) };
            if referent != 0 && self.survivor(referent).is_none() && !self.discovered.offer(object) {
                self.keep_alive(slot);
            }
        }
    }
}

impl<R: Runtime> Tracer for Marker<'_, R> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn survivor(&self, address: usize) -> Option<usize> {
        self.frontier.bitmap.survivor(address)
    }

    fn keep_alive(&mut self, slot: usize) {
        self.frontier.work.stack.extend(claim_target(self.frontier.bitmap, slot));
    }

    #[inline(never)]
    fn drain(&mut self) {
        let mut queue = [0; PREFETCH_DISTANCE];
        let (mut head, mut tail) = (0, 0);
        loop {
            while tail - head < PREFETCH_DISTANCE
                && let Some(object) = self.frontier.work.stack.pop()
            {
                prefetch(decompress(object));
                queue[tail % PREFETCH_DISTANCE] = object;
                tail += 1;
            }
            if head < tail {
                self.scan(decompress(queue[head % PREFETCH_DISTANCE]));
                head += 1;
            } else if !self.frontier.work.refill(|slot| claim_target(self.frontier.bitmap, slot)) {
                return;
            }
        }
    }
}

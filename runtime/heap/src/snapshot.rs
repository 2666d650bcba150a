//! G1 marks the heap as it was at the start of the cycle. So what lies above each region's top at that time is live,
//! and every reference that the program overwrites meanwhile is logged for the marker.

use crate::mapping::Table;
use crate::object::{each_slot, pieces};
use crate::sync::{Mutex, lock};
use crate::width::Width;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A log of this many entries loses its duplicates, so a marker that lags cannot make it outgrow the heap.
const CROWDED: usize = 1 << 18;

/// The end of the addresses that are being marked, or zero.
static MARKED_END: AtomicUsize = AtomicUsize::new(0);
static LOG: Mutex<Log> = Mutex::new(Log::EMPTY);

struct Log {
    entries: Vec<usize>,
    crowded: usize,
}

impl Log {
    const EMPTY: Self = Self { entries: Vec::new(), crowded: CROWDED };
}

/// Whether the snapshot barrier is on. It changes only in [`Heap::collect`](crate::Heap::collect).
#[inline(always)]
pub fn is_marking() -> bool {
    MARKED_END.load(Relaxed) != 0
}

#[inline(always)]
fn is_wanted(address: usize) -> bool {
    address != 0 && address < MARKED_END.load(Relaxed)
}

/// The snapshot barrier, for a reference that was overwritten by other means than this crate's, or read from a
/// referent or a weak root. It takes zero too, and must run before the thread's next safepoint.
#[inline]
pub fn keep_alive(address: usize) {
    if is_wanted(address) {
        log_overwritten(&[address]);
    }
}

/// [`keep_alive`] for a thread's whole buffer. Every buffer must be handed over before each collection.
#[inline(never)]
pub fn log_overwritten(addresses: &[usize]) {
    let mut wanted = addresses.iter().filter(|&&address| is_wanted(address)).peekable();
    if wanted.peek().is_some() {
        let log = &mut *lock(&LOG);
        log.entries.extend(wanted);
        if log.entries.len() >= log.crowded {
            log.entries.sort_unstable();
            log.entries.dedup();
            log.crowded = CROWDED.max(2 * log.entries.len());
        }
    }
}

/// # Safety
/// The range is slots of an object.
#[cold]
pub(crate) unsafe fn log_slots<W: Width>(slots: Range<usize>) {
    const BATCH: usize = 64;
    for piece in pieces(slots, BATCH * W::SIZE) {
        let (mut batch, mut count) = ([0; BATCH], 0);
        each_slot::<W>(piece, |slot| {
            // SAFETY: the caller's promise.
            batch[count] = unsafe { W::load(slot) };
            count += 1;
        });
        log_overwritten(&batch[..count]);
    }
}

pub(crate) fn start_logging(marked_end: usize) {
    MARKED_END.store(marked_end, Relaxed);
}

pub(crate) fn take_log() -> Vec<usize> {
    std::mem::replace(&mut *lock(&LOG), Log::EMPTY).entries
}

pub(crate) fn stop_logging() {
    MARKED_END.store(0, Relaxed);
    take_log();
}

/// For each region, its top at the start of marking and the bytes that have been marked below that.
pub(crate) struct Snapshot {
    start: usize,
    shift: u32,
    tops: Table<AtomicUsize>,
    marked: Table<AtomicUsize>,
}

impl Snapshot {
    pub fn new(old: &Range<usize>, region_size: usize) -> io::Result<Self> {
        let count = old.len() / region_size;
        Ok(Self { start: old.start, shift: region_size.ilog2(), tops: Table::new(count)?, marked: Table::new(count)? })
    }

    #[inline(always)]
    fn index(&self, address: usize) -> usize {
        (address - self.start) >> self.shift
    }

    /// Records the objects of a region, or a humongous one.
    pub fn record(&self, objects: &Range<usize>) {
        self.tops[self.index(objects.start)].store(objects.end, Relaxed);
    }

    /// Whether an old object was there at the start.
    #[inline(always)]
    pub fn contains(&self, address: usize) -> bool {
        address < self.tops[self.index(address)].load(Relaxed)
    }

    #[inline(always)]
    pub fn count<const SHARED: bool>(&self, address: usize, size: usize) {
        let marked = &self.marked[self.index(address)];
        if SHARED {
            marked.fetch_add(size, Relaxed);
        } else {
            marked.store(marked.load(Relaxed) + size, Relaxed);
        }
    }

    /// Gives and forgets a region's top at the start, and its marked bytes.
    pub fn take(&self, region: usize) -> (usize, usize) {
        let index = self.index(region);
        (self.tops[index].swap(0, Relaxed).max(region), self.marked[index].swap(0, Relaxed))
    }
}

//! The heap as the VM uses it: allocation, figures, and the escalation from a young collection to giving up.

use crate::config::{HeapConfig, HeapError};
use crate::generations::Generations;
use crate::report::{Exhaustion, Pause, PauseKind, PoolUsage, Report, Request, Totals, Usage};
use crate::runtime::{Host, Runtime};
use crate::serial::Serial;
use crate::sizing::{self, Capacities, Sample, Sizing};
use crate::space::Space;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use tubruk_abi::object::ALIGNMENT;

/// No thread takes more than this fraction of eden for a buffer, so a few idle threads cannot use it up.
const MIN_BUFFERS_IN_EDEN: usize = 16;

/// It lies at fixed addresses, so a process has one at a time.
pub struct Heap {
    spaces: Generations,
    largest: Capacities,
    stress: bool,
    collector: Mutex<Collector>,
    history: Mutex<History>,
}

struct Collector {
    serial: Serial,
    sizing: Sizing,
    last_ended: Instant,
}

#[derive(Clone, Copy, Default)]
struct History {
    totals: Totals,
    survivors_left: usize,
    old_left: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    Young,
    Full,
    FullClearingSoft,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A size too large to round up is too large for any heap either way.
fn aligned(size: usize) -> usize {
    size.checked_next_multiple_of(ALIGNMENT).unwrap_or(size)
}

impl Heap {
    pub fn new(config: HeapConfig) -> Result<Heap, HeapError> {
        let sizing = Sizing::new(config)?;
        let largest = sizing.largest();
        let spaces = Generations::new(largest)?;
        spaces.resize(sizing.plan(0, 0, 0).ok_or(HeapError::TooSmall)?);
        let collector = Collector { serial: Serial::new(&spaces, config.stress)?, sizing, last_ended: Instant::now() };
        Ok(Heap { spaces, largest, stress: config.stress, collector: collector.into(), history: Mutex::default() })
    }

    /// Lets the heap start a background thread when it first needs one.
    pub fn set_host(&self, _host: Box<dyn Host>) {}

    /// A zeroed part of eden, of `min` bytes or more and `wanted` if convenient. `None` asks for a collection.
    /// What the thread does not use of it is simply abandoned.
    pub fn allocate_buffer(&self, min: usize, wanted: usize) -> Option<Range<usize>> {
        let eden = &self.spaces.eden;
        let min = aligned(min.max(1));
        eden.claim(min, aligned(wanted.min(eden.capacity() / MIN_BUFFERS_IN_EDEN)).max(min))
    }

    /// Whether an object of this size needs [`Heap::allocate_old`]. The answer can change at a collection.
    #[inline]
    pub fn is_large(&self, size: usize) -> bool {
        aligned(size) >= sizing::large_size(self.spaces.eden.capacity())
    }

    /// Zeroed memory for one object of exactly this size, whose header must be written before the next collection.
    /// `None` asks for a collection.
    pub fn allocate_old(&self, size: usize) -> Option<usize> {
        let size = aligned(size);
        let address = self.spaces.old.claim(size, size)?.start;
        self.spaces.starts.record(address, size);
        Some(address)
    }

    #[inline]
    pub fn is_young(&self, address: usize) -> bool {
        self.spaces.young().contains(&address)
    }

    /// Gives the address and class word of each object, reachable or not.
    ///
    /// # Safety
    /// Every other thread is stopped, and every object has a complete header.
    pub unsafe fn for_each_object(&self, mut visit: impl FnMut(usize, u32)) {
        for Range { start: mut address, end } in self.spaces.occupied() {
            while address < end {
                // SAFETY: an object starts here, or the zeroes that were left of a buffer.
                let class = unsafe { ((address + tubruk_abi::object::CLASS) as *const u32).read() };
                if class == 0 {
                    address += ALIGNMENT;
                } else {
                    visit(address, class);
                    // SAFETY: it is an object.
                    address += unsafe { crate::object_size(address) };
                }
            }
        }
    }

    pub fn usage(&self) -> Usage {
        let history = *lock(&self.history);
        let pool = |space: &Space, max, used_after_collection| PoolUsage {
            start: space.reserved.start,
            used: space.used(),
            committed: space.capacity(),
            max,
            used_after_collection,
        };
        Usage {
            eden: pool(&self.spaces.eden, self.largest.eden, 0),
            survivor: pool(self.spaces.survivors(), self.largest.survivor, history.survivors_left),
            old: pool(&self.spaces.old, self.largest.old, history.old_left),
            spare_start: self.spaces.spare().reserved.start,
            ..Usage::default()
        }
    }

    pub fn max_capacity(&self) -> usize {
        self.largest.old
    }

    pub fn totals(&self) -> Totals {
        lock(&self.history).totals
    }

    /// Collects as deeply as it takes to make room for `request.needed`, so `runtime` may see up to three collections.
    ///
    /// # Safety
    /// Every other thread is stopped, and no buffer from before is used afterwards. Every object has a complete header,
    /// every store to one has had its barrier, and `runtime` lists all the roots.
    pub unsafe fn collect(&self, runtime: &mut impl Runtime, request: Request) -> Report {
        let spaces = &self.spaces;
        let collector = &mut *lock(&self.collector);
        let (started, before, eden_top) = (Instant::now(), self.usage(), spaces.eden.top());
        let needed = aligned(request.needed);
        let mut depth = self.first_depth(&collector.sizing, request);
        let (capacities, exhausted) = loop {
            // SAFETY: the caller's promise.
            unsafe { self.collect_once(collector, runtime, depth, needed) };
            let plan = |needed| collector.sizing.plan(spaces.old.used(), spaces.survivors().used(), needed);
            match (plan(needed).filter(|_| needed == 0 || !collector.sizing.is_thrashing()), depth) {
                (Some(capacities), _) => break (capacities, false),
                (None, Depth::Young) => depth = Depth::Full,
                (None, Depth::Full) => depth = Depth::FullClearingSoft,
                (None, Depth::FullClearingSoft) => break (plan(0).expect("nothing always fits"), true),
            }
        };
        if exhausted {
            collector.sizing.forgive();
        }
        spaces.resize(capacities);
        if self.stress {
            // Allocating further on leaves the poison in place for stale references to run into.
            if (eden_top - spaces.eden.reserved.start).max(needed) <= capacities.eden / 2 {
                spaces.eden.skip_to(eden_top);
            }
        } else if request.full && needed == 0 {
            spaces.trim();
        }
        let pause = Pause {
            kind: if depth == Depth::Young { PauseKind::Young } else { PauseKind::Full },
            cause: None,
            failed: false,
            started,
            duration: started.elapsed(),
            phases: Vec::new(),
            workers: 1,
            tenuring_threshold: crate::ages::MAX_TENURING_THRESHOLD,
            before,
            after: self.usage(),
        };
        Report { pauses: vec![pause], exhausted: exhausted.then_some(Exhaustion::HeapSpace) }
    }

    fn first_depth(&self, sizing: &Sizing, request: Request) -> Depth {
        let incoming = if self.is_large(request.needed) { request.needed } else { 0 };
        let old_free = self.spaces.old.free().saturating_sub(incoming);
        let full = request.full || request.concurrent || sizing.wants_full(old_free, self.spaces.eden.capacity());
        if request.clear_soft || full && request.needed != 0 && sizing.is_under_pressure() {
            Depth::FullClearingSoft
        } else if full {
            Depth::Full
        } else {
            Depth::Young
        }
    }

    /// # Safety
    /// As [`Heap::collect`].
    unsafe fn collect_once(&self, collector: &mut Collector, runtime: &mut impl Runtime, depth: Depth, needed: usize) {
        let spaces = &self.spaces;
        let used = || (spaces.used() - spaces.old.used(), spaces.old.used());
        let (started, (young_before, old_before)) = (Instant::now(), used());
        // SAFETY: the caller's promise.
        unsafe {
            match depth {
                Depth::Young => collector.serial.collect_young(spaces, runtime),
                _ => collector.serial.collect_full(spaces, runtime, depth == Depth::FullClearingSoft),
            }
        }
        let (ended, (young_after, old_after)) = (Instant::now(), used());
        let (running, pause) = (started - collector.last_ended, ended - started);
        collector.last_ended = ended;

        let sample = Sample { running, pause, needed, young_before, young_after, old_before, old_after };
        let history = &mut *lock(&self.history);
        (history.survivors_left, history.old_left) = (young_after, old_after);
        let total = if depth == Depth::Young {
            collector.sizing.after_young(sample);
            &mut history.totals.young
        } else {
            collector.sizing.after_full(sample);
            &mut history.totals.full
        };
        total.count += 1;
        total.time += pause;
    }
}

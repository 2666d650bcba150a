//! The heap as the VM uses it: allocation, figures and collection.

use crate::bitmap::Bitmap;
use crate::collectors::{self, HostSlot};
use crate::config::{HeapConfig, HeapError};
use crate::figures::Figures;
use crate::gate::Gate;
use crate::generations::{Generations, Reservation};
use crate::policy::Policy;
use crate::report::{Report, Request, Totals, Usage};
use crate::runtime::{Host, Runtime, Vm};
use crate::sizing::Sizing;
use crate::sync::{Mutex, lock};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use tubruk_abi::Format;
use tubruk_abi::object::ALIGNMENT;

/// No thread takes more than this fraction of eden for a buffer, so a few idle threads cannot use it up.
const MIN_BUFFERS_IN_EDEN: usize = 16;

/// How far past its maximum the heap may go. The old generation has addresses for far more.
const MARGIN: usize = 4 << 20;

/// It lies at fixed addresses, so a process has one at a time.
pub struct Heap {
    core: Arc<Core>,
    young: Range<usize>,
    background: Mutex<Option<JoinHandle<()>>>,
}

/// What the heap shares with its background thread.
pub(crate) struct Core {
    pub config: HeapConfig,
    pub gate: Gate<Policy>,
    pub spaces: Spaces,
    pub host: HostSlot,
    pub closing: AtomicBool,
}

/// What any thread may use at any time.
pub(crate) struct Spaces {
    pub heap: Generations,
    pub figures: Figures,
    large_size: AtomicUsize,
    /// A large object that takes the old generation past this asks for a collection, which starts a cycle.
    trigger: AtomicUsize,
}

impl Spaces {
    #[inline]
    pub fn is_large(&self, size: usize) -> bool {
        size >= self.large_size.load(Relaxed)
    }

    pub fn set_large_size(&self, size: usize) {
        self.large_size.store(size, Relaxed);
    }

    pub fn set_trigger(&self, used: usize) {
        self.trigger.store(used, Relaxed);
    }

    pub fn usage(&self) -> Usage {
        self.figures.usage(&self.heap)
    }
}

impl Core {
    /// Runs `action` while the background thread is held off.
    pub fn pause<R>(&self, action: impl FnOnce(&mut Policy) -> R) -> R {
        self.gate.pause(action, |policy| self.closing.load(Relaxed) || policy.has_background_work())
    }
}

/// A size too large to round up is too large for any heap either way.
fn aligned(size: usize) -> usize {
    size.checked_next_multiple_of(ALIGNMENT).unwrap_or(size)
}

impl Heap {
    pub fn new(config: HeapConfig) -> Result<Heap, HeapError> {
        config.check()?;
        let (sizing, host) = (Sizing::new(&config), HostSlot::default());
        let (largest, first) = (sizing.largest(), sizing.plan(0, 0, 0).ok_or(HeapError::TooSmall)?);
        let reservation = Reservation::new(config.addresses().start, sizing.reservations(), config.stress)?;
        Format { wide: config.wide, ..Format::current() }.select();
        let (heap, parts) = collectors::compose(&config, largest.old, reservation, host.clone())?;
        let (reserved, young) = (heap.reserved(), heap.young());
        let scratch = config.stress.then(|| Bitmap::new(&reserved, reserved.end..reserved.end)).transpose()?;
        let figures = Figures::new(largest, config.region_size());
        let spaces = Spaces { heap, figures, large_size: 0.into(), trigger: 0.into() };
        let policy = Policy::new(config, sizing, parts, scratch);
        policy.resize(&spaces, first, 0, false);
        let core = Core { config, gate: Gate::new(policy), spaces, host, closing: false.into() };
        Ok(Heap { core: Arc::new(core), young, background: Mutex::default() })
    }

    pub fn config(&self) -> &HeapConfig {
        &self.core.config
    }

    /// Lets the heap start a background thread when it first needs one. Only the first host counts.
    pub fn set_host(&self, host: Box<dyn Host>) {
        let core = &self.core;
        if core.host.set(host).is_ok() && core.pause(|policy| policy.look_ahead_at_start(&core.spaces)) {
            self.start_background();
        }
    }

    /// Without the thread, the pauses do a cycle's work as it falls behind.
    fn start_background(&self) {
        let (mut background, core) = (lock(&self.background), self.core.clone());
        if background.is_none() {
            *background =
                thread::Builder::new().name("GC Background".into()).spawn(move || core.run_in_background()).ok();
        }
    }

    /// A zeroed part of eden, of `min` bytes or more and `wanted` if convenient. `None` asks for a collection.
    /// What the thread does not use of it is simply abandoned.
    pub fn allocate_buffer(&self, min: usize, wanted: usize) -> Option<Range<usize>> {
        let eden = &self.core.spaces.heap.eden;
        let min = aligned(min.max(1));
        eden.claim(min, aligned(wanted.min(eden.capacity() / MIN_BUFFERS_IN_EDEN)).max(min), eden.limit())
    }

    /// Whether an object of this size needs [`Heap::allocate_old`]. The answer can change at a collection.
    #[inline]
    pub fn is_large(&self, size: usize) -> bool {
        self.core.spaces.is_large(aligned(size))
    }

    /// Zeroed memory for one large object of exactly this size, whose header must be written before the next
    /// collection. `None` asks for a collection.
    pub fn allocate_old(&self, size: usize) -> Option<usize> {
        let Spaces { heap, trigger, .. } = &self.core.spaces;
        let is_due = heap.old.used().saturating_add(size) > trigger.load(Relaxed);
        if is_due { None } else { self.allocate_within(size, heap.old.capacity()) }
    }

    /// As [`Heap::allocate_old`], for a time when the VM cannot collect: any size, as long as the maximum has room.
    pub fn allocate_beyond(&self, size: usize) -> Option<usize> {
        let heap = &self.core.spaces.heap;
        self.allocate_within(size, self.max_capacity().saturating_sub(heap.eden.capacity() + heap.survivors().used()))
    }

    /// As [`Heap::allocate_beyond`], for a few small objects that must not fail although the heap is full.
    pub fn allocate_in_margin(&self, size: usize) -> Option<usize> {
        // Promotion itself may have passed the maximum by this much.
        let largest = &self.core.spaces.figures.largest;
        self.allocate_within(size, largest.old + largest.eden + MARGIN)
    }

    fn allocate_within(&self, size: usize, capacity: usize) -> Option<usize> {
        let (heap, size) = (&self.core.spaces.heap, aligned(size));
        heap.old.allocate(size, capacity).inspect(|&address| heap.tables.starts.record(address, size))
    }

    #[inline]
    pub fn is_young(&self, address: usize) -> bool {
        self.young.contains(&address)
    }

    /// Gives the address and class word of each object, reachable or not. While G1 marks, an object that the program
    /// is to see needs [`keep_alive`](crate::keep_alive).
    ///
    /// # Safety
    /// Every other thread is stopped, and every object has a complete header.
    pub unsafe fn for_each_object(&self, mut visit: impl FnMut(usize, u32)) {
        let heap = &self.core.spaces.heap;
        self.core.pause(|_| {
            for extent in heap.extents() {
                // SAFETY: what is left of a buffer is zeros, which are gaps.
                unsafe { heap.tables.walk(extent.range, &extent.unswept, |it| visit(it.address, it.class_word())) };
            }
        });
    }

    pub fn usage(&self) -> Usage {
        self.core.spaces.usage()
    }

    pub fn max_capacity(&self) -> usize {
        self.core.spaces.figures.largest.old
    }

    pub fn totals(&self) -> Totals {
        self.core.spaces.figures.totals()
    }

    /// Collects as deeply as it takes to make room for `request.needed`, so `runtime` may see several collections.
    ///
    /// # Safety
    /// Every other thread is stopped, and no buffer from before is used afterwards. Every object has a complete header,
    /// every store to one has had its barriers, and `runtime` lists all the roots.
    pub unsafe fn collect(&self, runtime: &mut impl Runtime, request: Request) -> Report {
        // SAFETY: the caller's promise.
        unsafe { self.collect_for(runtime, Request { needed: aligned(request.needed), ..request }) }
    }

    /// # Safety
    /// As [`Heap::collect`].
    unsafe fn collect_for(&self, vm: &mut dyn Vm, request: Request) -> Report {
        let core = &self.core;
        // SAFETY: the caller's promise.
        let collect =
            |policy: &mut Policy| (unsafe { policy.collect(&core.spaces, vm, request) }, policy.has_background_work());
        let (report, has_work) = core.pause(collect);
        if core.host.get().is_some() && (has_work || core.has_grown()) {
            self.start_background();
        }
        report
    }

    /// For a VM with no [`Host`]: does one step of the background thread's work, and tells whether there was any.
    /// If not, a collection with [`Request::background`] may lead to more.
    pub fn step(&self) -> bool {
        self.core.pause(|policy| policy.step(&self.core.spaces, &|| true))
    }

    /// Tells the heap that the program is idle, which the background thread also finds out for itself.
    pub fn rest(&self) {
        self.core.rest();
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.core.closing.store(true, Relaxed);
        self.core.pause(|_| {});
        if let Some(thread) = lock(&self.background).take() {
            let _ = thread.join();
        }
    }
}

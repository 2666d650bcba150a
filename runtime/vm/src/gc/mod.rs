//! When collections happen, and what the VM does around them.

mod config;
pub mod critical;
mod globals;
pub mod history;
mod journal;
pub mod names;
pub mod references;
mod roots;
pub(crate) mod snapshot;
mod unload;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tubruk_heap::{ConcurrentEvent, Exhaustion, Host, Report, Request};

pub(crate) use config::heap_config;
pub use globals::{Global, Strength};
pub use journal::Journal;
pub(crate) use roots::{is_marking, note_domain_root};

use crate::thread::lock_threads;
use crate::thread::safepoint::{World, stop_listed, stop_world, stop_world_from_outside};
use crate::{Class, ClassRef, Handle, Result, Thread, errors, monitor, vm};

/// Under stress, one collection in this many is full or starts a concurrent cycle.
const STRESS_FULL_PERIOD: u64 = 8;

/// For this long an allocation waits for critical regions to end. Then it goes to the old generation.
const ALLOCATION_PATIENCE: Duration = Duration::from_millis(2);

static STRESS_OPPORTUNITIES: AtomicU64 = AtomicU64::new(0);

/// If a critical region stays open for long, this returns first and the collection follows the region's end.
pub fn collect(thread: &mut Thread, request: Request, cause: &'static str) {
    if !try_collect(thread, request, cause) {
        critical::await_collection(thread, critical::PATIENCE);
    }
}

fn try_collect(thread: &mut Thread, request: Request, cause: &'static str) -> bool {
    stop_world(thread, |_, world| collect_stopped(world, request, cause)).is_some()
}

/// What `System.gc` does.
pub fn collect_explicitly(thread: &mut Thread) {
    if !vm().options.disable_explicit_gc {
        let concurrent = vm().options.memory.explicit_gc_is_concurrent && vm().heap_config.collector().is_concurrent();
        collect(thread, Request { full: !concurrent, concurrent, ..Request::default() }, "System.gc()");
    }
}

/// The objects of a class and its subclasses, with some that are no longer reachable.
pub fn instances_of(thread: &Thread, world: &World, class: ClassRef) -> Vec<Handle> {
    // What a concurrent cycle has found dead may refer to memory that it has freed.
    let (mut found, request) = (Vec::new(), Request { full: true, ..Request::default() });
    if vm().heap_config.collector().is_concurrent()
        && collect_stopped(world, request, "Heap Inspection Initiated GC").is_none()
    {
        return found;
    }
    // SAFETY: all threads are stopped, so each object has its header, and a class outlives its objects.
    unsafe {
        vm().heap.for_each_object(|address, word| {
            if Class::from_word(word).is_subtype_of(class) {
                found.push(thread.adopt_object(address));
            }
        });
    }
    found
}

/// Where `allocate_or_collect` wants an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Usual,
    /// In the old generation, whatever its capacity.
    Overflow,
    /// The same, even past the heap's limit.
    Margin,
}

/// Calls `allocate`, again after a collection if it fails.
pub(crate) fn allocate_or_collect(
    thread: &mut Thread,
    size: usize,
    allocate: impl Fn(&Thread, Place) -> Option<usize>,
) -> Result<usize> {
    if let Some(period) = vm().options.gc_stress.map(u64::from) {
        let opportunity = STRESS_OPPORTUNITIES.fetch_add(1, Relaxed) + 1;
        if opportunity.is_multiple_of(period) {
            try_collect(thread, stress_request(opportunity / period), "Stress");
        }
    }
    let outcome = loop {
        if let Some(address) = allocate(thread, Place::Usual) {
            return Ok(address);
        } else if let Some(place) = thread.shortage.get() {
            break allocate(thread, place).ok_or(Exhaustion::HeapSpace);
        } else if !critical::is_shut() {
            let threads = lock_threads(thread);
            // Another thread may have collected while this one waited for its turn.
            if let Some(address) = allocate(thread, Place::Usual) {
                return Ok(address);
            }
            match stop_listed(thread, threads, |_, world| collect_for(world, size, || allocate(thread, Place::Usual))) {
                Some(outcome) => break outcome,
                None => continue,
            }
        } else if critical::await_collection(thread, ALLOCATION_PATIENCE) {
            continue;
        } else if let Some(address) = allocate(thread, Place::Overflow) {
            return Ok(address);
        } else if thread.critical_regions.get() > 0 {
            break Err(Exhaustion::HeapSpace);
        }
        critical::insist();
        critical::await_collection(thread, critical::PATIENCE);
    };
    outcome.map_err(|exhaustion| match exhaustion {
        Exhaustion::HeapSpace => errors::out_of_memory(thread, errors::HEAP_SPACE),
        Exhaustion::OverheadLimit => errors::out_of_memory(thread, "GC overhead limit exceeded"),
    })
}

fn stress_request(number: u64) -> Request {
    let is_deep = number.is_multiple_of(STRESS_FULL_PERIOD);
    // Most cycles get the time to finish.
    let full =
        is_deep && (number.is_multiple_of(STRESS_FULL_PERIOD * 4) || !vm().heap_config.collector().is_concurrent());
    Request { full, concurrent: is_deep && !full, ..Request::default() }
}

/// `None` if the collection was put off.
fn collect_for(world: &World, size: usize, allocate: impl Fn() -> Option<usize>) -> Option<Result<usize, Exhaustion>> {
    let request = Request { needed: size, ..Request::default() };
    Some(match collect_stopped(world, request, names::ALLOCATION_FAILURE)?.exhausted {
        Some(exhaustion) => Err(exhaustion),
        None => allocate().ok_or(Exhaustion::HeapSpace),
    })
}

/// `None` if the collection was put off.
fn collect_stopped(world: &World, request: Request, cause: &'static str) -> Option<Report> {
    let (request, cause) = critical::admit(world, request, cause)?;
    for thread in world.threads() {
        thread.retire_buffer();
        snapshot::flush(thread);
    }
    monitor::deflate_idle(world);
    let (before, start) = (history::snapshot(), vm().journal.begin());
    let mut roots = roots::Roots::new(world, request);
    // SAFETY: all threads are stopped and have given up their buffers.
    let report = unsafe { vm().heap.collect(&mut roots, request) };
    roots.finish(&report.pauses);
    world.threads().for_each(snapshot::arm);
    history::record(before, &report.pauses, cause);
    vm().journal.end(start, &report.pauses, cause);
    Some(report)
}

/// Serves the heap's own thread.
pub(crate) struct Background;

impl Host for Background {
    fn pause(&self) {
        let request = Request { background: true, ..Request::default() };
        while stop_world_from_outside(|world| collect_stopped(world, request, names::ALLOCATION_FAILURE)).is_none() {
            critical::wait(Duration::MAX);
        }
    }

    fn concurrent(&self, event: ConcurrentEvent) {
        if event == ConcurrentEvent::Aborted {
            roots::end_marking();
        }
        vm().journal.concurrent(event);
    }
}

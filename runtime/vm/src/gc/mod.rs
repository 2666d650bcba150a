//! When collections happen, and what the VM does around them.

mod globals;
pub mod history;
pub mod references;
mod roots;
mod unload;

use std::io::Write;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tubruk_heap::{PauseKind, Report, Request};

pub use globals::{Global, Strength};
pub(crate) use roots::note_domain_root;

use crate::thread::safepoint::{World, stop_world};
use crate::{Class, ClassRef, Handle, Result, Thread, errors, monitor, vm};

/// Under stress, one collection in this many is full.
const STRESS_FULL_PERIOD: u64 = 8;

static COLLECTIONS: AtomicU64 = AtomicU64::new(0);
static STRESS_OPPORTUNITIES: AtomicU64 = AtomicU64::new(0);

pub fn collect(thread: &mut Thread, request: Request, cause: &'static str) {
    stop_world(thread, |_, world| collect_stopped(world, request, cause));
}

/// What `System.gc` does.
pub fn collect_explicitly(thread: &mut Thread) {
    if !vm().options.disable_explicit_gc {
        collect(thread, Request { full: true, ..Request::default() }, "System.gc()");
    }
}

/// The objects of a class and its subclasses, with some that are no longer reachable.
pub fn instances_of(thread: &Thread, _: &World, class: ClassRef) -> Vec<Handle> {
    let mut found = Vec::new();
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

/// Calls `allocate`, again after a collection if it fails.
pub(crate) fn allocate_or_collect(
    thread: &mut Thread,
    size: usize,
    allocate: impl Fn(&Thread) -> Option<usize>,
) -> Result<usize> {
    if let Some(period) = vm().options.gc_stress.map(u64::from) {
        let opportunity = STRESS_OPPORTUNITIES.fetch_add(1, Relaxed) + 1;
        if opportunity.is_multiple_of(period) {
            let full = opportunity.is_multiple_of(period * STRESS_FULL_PERIOD);
            collect(thread, Request { full, ..Request::default() }, "Stress");
        }
    }
    let allocated = allocate(thread).or_else(|| {
        if thread.short_of_memory.get() {
            return None;
        }
        stop_world(thread, |thread, world| {
            // Another thread may have collected while this one waited for its turn.
            allocate(thread).or_else(|| {
                let report =
                    collect_stopped(world, Request { needed: size, ..Request::default() }, "Allocation Failure");
                if report.exhausted.is_some() { None } else { allocate(thread) }
            })
        })
    });
    allocated.ok_or_else(|| errors::out_of_memory(thread, errors::HEAP_SPACE))
}

fn collect_stopped(world: &World, request: Request, cause: &'static str) -> Report {
    world.threads().for_each(|thread| thread.retire_buffer());
    monitor::deflate_idle(world);
    let before = history::snapshot();
    let mut roots = roots::Roots::new(world);
    // SAFETY: all threads are stopped and have given up their buffers.
    let report = unsafe { vm().heap.collect(&mut roots, request) };
    roots.finish();
    let pause = &report.pauses[0];
    history::record(before, pause, cause);
    let number = COLLECTIONS.fetch_add(1, Relaxed);
    if vm().verbose_gc.load(Relaxed) {
        let (seconds, kind) =
            (vm().started.elapsed().as_secs_f64(), if pause.kind == PauseKind::Full { "Full" } else { "Young" });
        let [before, after, capacity] =
            [pause.before.used(), pause.after.used(), pause.after.committed()].map(|bytes| bytes >> 20);
        let _ = writeln!(
            std::io::stdout(),
            "[{seconds:.3}s][info][gc] GC({number}) Pause {kind} ({cause}) {before}M->{after}M({capacity}M) {:.3}ms",
            pause.duration.as_secs_f64() * 1e3,
        );
    }
    report
}

//! What HotSpot calls each collector's parts. Log analysers and monitoring libraries go by these names.

use tubruk_heap::{Cause, Collector, Pause, PauseKind};

use crate::vm;

pub const ALLOCATION_FAILURE: &str = "Allocation Failure";

pub struct Names {
    /// After `Using` in the log.
    pub title: &'static str,
    /// The `-XX:+` flag that chooses it.
    pub flag: &'static str,
    /// The young and the old generation in a collection's lines, and in the summary of the heap.
    pub generations: [&'static str; 2],
    pub summaries: [&'static str; 2],
    /// The beans of young collections, of full ones and, if they have their own, of a concurrent cycle's pauses.
    pub collectors: &'static [&'static str],
    /// The beans of eden, the survivor space and the old generation.
    pub pools: [&'static str; 3],
}

pub fn names() -> &'static Names {
    of(vm().heap_config.collector())
}

pub fn of(collector: Collector) -> &'static Names {
    match collector {
        Collector::Serial => &Names {
            title: "Serial",
            flag: "UseSerialGC",
            generations: ["DefNew", "Tenured"],
            summaries: ["def new generation  ", "tenured generation  "],
            collectors: &["Copy", "MarkSweepCompact"],
            pools: ["Eden Space", "Survivor Space", "Tenured Gen"],
        },
        Collector::Parallel => &Names {
            title: "Parallel",
            flag: "UseParallelGC",
            generations: ["PSYoungGen", "ParOldGen"],
            summaries: ["PSYoungGen     ", "ParOldGen      "],
            collectors: &["PS Scavenge", "PS MarkSweep"],
            pools: ["PS Eden Space", "PS Survivor Space", "PS Old Gen"],
        },
        Collector::ParNew => &Names {
            title: "ParNew",
            flag: "UseParNewGC",
            generations: ["ParNew", "Tenured"],
            summaries: ["par new generation  ", "tenured generation  "],
            collectors: &["ParNew", "MarkSweepCompact"],
            pools: ["Par Eden Space", "Par Survivor Space", "Tenured Gen"],
        },
        Collector::ConcMarkSweep => &Names {
            title: "Concurrent Mark Sweep",
            flag: "UseConcMarkSweepGC",
            generations: ["ParNew", "CMS"],
            summaries: ["par new generation  ", "concurrent mark-sweep generation"],
            collectors: &["ParNew", "ConcurrentMarkSweep"],
            pools: ["Par Eden Space", "Par Survivor Space", "CMS Old Gen"],
        },
        Collector::G1 => &Names {
            title: "G1",
            flag: "UseG1GC",
            generations: ["Eden", "Old"],
            summaries: ["garbage-first heap  "; 2],
            collectors: &["G1 Young Generation", "G1 Old Generation", "G1 Concurrent GC"],
            pools: ["G1 Eden Space", "G1 Survivor Space", "G1 Old Gen"],
        },
    }
}

/// Why a pause happened, given why the collection was requested.
pub(super) fn cause(pause: &Pause, requested: &'static str) -> &'static str {
    let (collector, is_full) = (vm().heap_config.collector(), pause.kind == PauseKind::Full);
    match (collector, pause.kind, pause.cause) {
        (Collector::G1, PauseKind::Remark | PauseKind::Cleanup, _) => "No GC",
        (_, PauseKind::Remark, _) => "CMS Final Remark",
        (Collector::ConcMarkSweep, PauseKind::InitialMark, _) => "CMS Initial Mark",
        (Collector::G1, _, Some(Cause::Idle)) => "G1 Periodic Collection",
        (_, _, Some(Cause::Idle)) => "Ergonomics",
        _ if requested != ALLOCATION_FAILURE => requested,
        (Collector::G1, _, _) if is_full => "G1 Compaction Pause",
        (Collector::G1, _, Some(Cause::LargeAllocation)) => "G1 Humongous Allocation",
        (Collector::G1, _, _) => "G1 Evacuation Pause",
        (Collector::Parallel, _, Some(Cause::Ergonomics)) => "Ergonomics",
        _ => requested,
    }
}

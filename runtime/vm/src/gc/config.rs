//! Turns the options into the heap's settings.

use std::time::Duration;

use tubruk_boot::machine;
use tubruk_heap::{Collector, HeapConfig, MAX_HEAP_SIZE, MAX_WIDE_HEAP_SIZE};
use tubruk_options::{self as options, Options};

const INITIAL_FRACTION: usize = 64;

pub(crate) fn heap_config(options: &Options, processors: usize) -> HeapConfig {
    let (memory, physical) = (&options.memory, machine::physical_memory());
    let collector = memory.collector.map(|collector| match collector {
        options::Collector::Serial => Collector::Serial,
        options::Collector::Parallel => Collector::Parallel,
        options::Collector::ParNew => Collector::ParNew,
        options::Collector::ConcMarkSweep => Collector::ConcMarkSweep,
        options::Collector::G1 => Collector::G1,
    });
    // A limit that nobody asked for gives way to the smaller references.
    let limit = if memory.compressed_references == Some(false) { MAX_WIDE_HEAP_SIZE } else { MAX_HEAP_SIZE };
    let max = memory
        .max_heap
        .unwrap_or_else(|| memory.max_heap_for(physical).min(limit.max(memory.initial_heap.unwrap_or(0))));
    let is_g1 = collector == Some(Collector::G1);
    // Full collections while the heap grows into a limit that the user chose would only be needless long pauses.
    let is_sized_for_speed = collector.is_some_and(|it| !it.is_concurrent()) && memory.max_heap.is_some();
    let generous = (physical / INITIAL_FRACTION).min(max / 4 * 3);
    let share = memory.initial_share(physical).or(is_sized_for_speed.then_some(generous));
    HeapConfig {
        collector,
        initial: memory.initial_heap.or(share.map(|share| share.min(max))),
        young: memory.young_size.or(memory.new_size.filter(|_| memory.new_size == memory.max_new_size)),
        max_young: memory.max_new_size,
        new_ratio: memory.new_ratio,
        survivor_ratio: memory.survivor_ratio,
        max_tenuring_threshold: memory.max_tenuring_threshold,
        target_survivor_percent: memory.target_survivor_percent,
        pretenure_size: memory.pretenure_size,
        handle_promotion_failure: memory.handle_promotion_failure.unwrap_or(true),
        overhead_limit: memory.overhead_limit.unwrap_or(true),
        processors,
        parallel_threads: memory.parallel_threads,
        concurrent_threads: memory.concurrent_threads,
        max_pause: memory.max_pause_millis.map(Duration::from_millis),
        time_ratio: memory.time_ratio,
        initiating_occupancy_percent: if is_g1 { memory.g1_occupancy } else { memory.cms_occupancy },
        region_size: memory.region_size,
        wide: max > MAX_HEAP_SIZE || memory.compressed_references == Some(false),
        stress: options.gc_stress.is_some(),
        ..HeapConfig::new(max)
    }
}

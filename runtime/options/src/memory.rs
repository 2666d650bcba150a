//! The choice of collector, the sizes and policy of the heap, and the flags among them that cannot hold together.

use std::collections::HashMap;

use crate::UsageError;
use crate::error::Outcome;
use crate::flag::Found;

const MIN_HEAP: usize = 2 << 20;
const MIN_INITIAL_HEAP: usize = 1 << 20;
const MIN_YOUNG: usize = 192 << 10;
const MIN_CODE_CACHE: usize = 64 << 10;
/// Without `-Xmx` the heap may be this large, unless that is more than `MinRAMPercentage` of the memory.
const SMALL_HEAP: usize = 126 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collector {
    Serial,
    Parallel,
    ParNew,
    ConcMarkSweep,
    G1,
}

/// Sizes are in bytes. `None` leaves the choice to the VM.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub collector: Option<Collector>,
    pub max_heap: Option<usize>,
    pub initial_heap: Option<usize>,
    pub young_size: Option<usize>,
    pub new_size: Option<usize>,
    pub max_new_size: Option<usize>,
    /// The memory to size the heap by, in place of the machine's.
    pub max_ram: Option<usize>,
    pub max_ram_percentage: Option<f64>,
    pub min_ram_percentage: Option<f64>,
    pub initial_ram_percentage: Option<f64>,

    pub compressed_references: Option<bool>,
    pub new_ratio: Option<usize>,
    pub survivor_ratio: Option<usize>,
    pub max_tenuring_threshold: Option<u32>,
    pub pretenure_size: Option<usize>,
    pub handle_promotion_failure: Option<bool>,
    pub target_survivor_percent: Option<u32>,
    pub overhead_limit: Option<bool>,
    pub parallel_threads: Option<usize>,
    pub concurrent_threads: Option<usize>,
    pub explicit_gc_is_concurrent: bool,
    pub time_ratio: Option<u32>,
    pub max_pause_millis: Option<u64>,
    pub cms_occupancy: Option<u32>,
    pub g1_occupancy: Option<u32>,
    pub region_size: Option<usize>,

    pub metaspace_size: Option<usize>,
    pub max_metaspace: Option<usize>,
    pub code_cache_size: Option<usize>,
}

impl Memory {
    pub fn max_ram_percentage(&self) -> f64 {
        self.max_ram_percentage.unwrap_or(25.0)
    }

    fn share(&self, physical_memory: usize, percentage: f64) -> usize {
        (self.max_ram.unwrap_or(physical_memory) as f64 * percentage / 100.0) as usize
    }

    /// The heap's limit on a machine, or in a container, with this much memory.
    pub fn max_heap_for(&self, physical_memory: usize) -> usize {
        self.max_heap.unwrap_or_else(|| {
            let of_small_machine = self.share(physical_memory, self.min_ram_percentage.unwrap_or(50.0));
            let limit = match of_small_machine {
                ..SMALL_HEAP => of_small_machine,
                _ => self.share(physical_memory, self.max_ram_percentage()).max(SMALL_HEAP),
            };
            let needed = self.initial_heap.max(self.young_size.map(|young| young.saturating_mul(2)));
            limit.max(needed.unwrap_or(0)).max(MIN_HEAP)
        })
    }

    pub fn initial_share(&self, physical_memory: usize) -> Option<usize> {
        self.initial_ram_percentage.map(|percentage| self.share(physical_memory, percentage))
    }
}

/// The last word that gave each flag, by the first of the flag's names.
#[derive(Default)]
pub(crate) struct Given(HashMap<&'static str, String>);

const COLLECTORS: [(&str, Collector); 5] = [
    ("-XX:+UseSerialGC", Collector::Serial),
    ("-XX:+UseParallelGC", Collector::Parallel),
    ("-XX:+UseConcMarkSweepGC", Collector::ConcMarkSweep),
    ("-XX:+UseParNewGC", Collector::ParNew),
    ("-XX:+UseG1GC", Collector::G1),
];

impl Given {
    pub fn note(&mut self, found: Found) {
        if found.word.starts_with("-X") {
            self.0.insert(found.flag.names[0], found.word.to_owned());
        }
    }

    fn word(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn collector(&self) -> Outcome<Option<Collector>> {
        let mut chosen: Vec<_> = COLLECTORS.iter().filter(|(name, _)| self.word(name).starts_with("-XX:+")).collect();
        if chosen.iter().any(|it| it.1 == Collector::ConcMarkSweep) {
            chosen.retain(|it| it.1 != Collector::ParNew);
        }
        if chosen.len() > 1 {
            let words: Vec<_> = chosen.iter().map(|it| self.word(it.0)).collect();
            let fault = format!("{} choose different collectors: keep one", words.join(" and "));
            return Err(UsageError::conflict(Some("Multiple garbage collectors selected"), fault));
        }
        Ok(chosen.first().map(|it| it.1))
    }

    pub fn check(&self, memory: &Memory) -> Outcome {
        let exceeds = |part: Option<usize>, whole: Option<usize>| part.zip(whole).is_some_and(|(a, b)| a > b);
        let is_below = |size, least| exceeds(Some(least), size);
        let too_small =
            |name, least: usize| format!("{} is too small: give at least {}k", self.word(name), least >> 10);
        let (of_java, fault) = if exceeds(memory.initial_heap, memory.max_heap) {
            let fault = format!("{} is larger than {}", self.word("-Xms"), self.word("-Xmx"));
            (Some("Initial heap size set to a larger value than the maximum heap size"), fault)
        } else if is_below(memory.max_heap, MIN_HEAP) {
            (Some("Too small maximum heap"), too_small("-Xmx", MIN_HEAP))
        } else if is_below(memory.initial_heap, MIN_INITIAL_HEAP) {
            (Some("Too small initial heap"), too_small("-Xms", MIN_INITIAL_HEAP))
        } else if is_below(memory.young_size, MIN_YOUNG) {
            (None, too_small("-Xmn", MIN_YOUNG))
        } else if exceeds(memory.young_size, memory.max_heap.map(|max| max - 1)) {
            (None, format!("{} leaves no old generation in {}", self.word("-Xmn"), self.word("-Xmx")))
        } else if is_below(memory.code_cache_size, MIN_CODE_CACHE) {
            (None, too_small("-XX:ReservedCodeCacheSize=", MIN_CODE_CACHE))
        } else if exceeds(memory.new_size, memory.max_new_size) {
            (None, format!("{} is larger than {}", self.word("-XX:NewSize="), self.word("-XX:MaxNewSize=")))
        } else {
            return Ok(());
        };
        Err(UsageError::conflict(of_java, fault))
    }
}

//! The choice of collector and its policy flags, and the combinations that are refused.

use crate::width::WIDE_HEAP_START;
use std::ops::Range;
use std::time::Duration;
use tubruk_abi::memory::HEAP;
use tubruk_abi::object::mark::MAX_AGE;

const MIN_HEAP_SIZE: usize = 2 << 20;
/// The addresses that compressed references reach, less those of the young generation.
pub const MAX_HEAP_SIZE: usize = HEAP.end - HEAP.start - (2 << 30);
/// The limit with wide references.
pub const MAX_WIDE_HEAP_SIZE: usize = 1 << 40;
const MIN_REGION_SIZE: usize = 64 << 10;
const MAX_REGION_SIZE: usize = 32 << 20;
const MAX_THREADS: usize = 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Collector {
    Serial,
    Parallel,
    ParNew,
    /// The default, as it is concurrent and yet needs no barrier of its own.
    #[default]
    ConcMarkSweep,
    G1,
}

impl Collector {
    pub const ALL: [Self; 5] = [Self::Serial, Self::Parallel, Self::ParNew, Self::ConcMarkSweep, Self::G1];

    /// Whether stores need the snapshot barrier while [`is_marking`](crate::is_marking).
    pub fn needs_snapshot_barrier(self) -> bool {
        self == Self::G1
    }

    pub fn is_concurrent(self) -> bool {
        matches!(self, Self::ConcMarkSweep | Self::G1)
    }
}

/// Sizes are in bytes. `None` stands for a flag that was not given.
#[derive(Clone, Copy, Debug)]
pub struct HeapConfig {
    /// Without one, the default collector runs with policies that favour a small footprint, and compacts a small heap.
    pub collector: Option<Collector>,
    /// `-Xmx`
    pub max: usize,
    /// `-Xms`: the capacity never falls below this.
    pub initial: Option<usize>,
    /// `-Xmn`: eden and both survivor spaces. Without it, their size adapts to the program.
    pub young: Option<usize>,
    /// `MaxNewSize`
    pub max_young: Option<usize>,
    /// `NewRatio`: the old generation's size over the young one's. `-Xmn` overrides it.
    pub new_ratio: Option<usize>,
    /// `SurvivorRatio`: eden's size over that of one survivor space.
    pub survivor_ratio: Option<usize>,
    /// `MaxTenuringThreshold`
    pub max_tenuring_threshold: Option<u32>,
    /// `TargetSurvivorRatio`: the percentage of a survivor space above which the tenuring age drops.
    pub target_survivor_percent: Option<u32>,
    /// `PretenureSizeThreshold`: larger objects start in the old generation. Zero is no limit. G1 ignores it.
    pub pretenure_size: Option<usize>,
    /// `HandlePromotionFailure`: risk a young collection when the old generation has room for an average promotion.
    pub handle_promotion_failure: bool,
    /// `UseGCOverheadLimit`: fail an allocation when the heap is thrashing.
    pub overhead_limit: bool,
    /// `UseAdaptiveSizePolicy`: without it, the young generation has its largest size from the start.
    pub adaptive: bool,
    /// The processors that the VM may use.
    pub processors: usize,
    /// `ParallelGCThreads`
    pub parallel_threads: Option<usize>,
    /// `ConcGCThreads`
    pub concurrent_threads: Option<usize>,
    /// `MaxGCPauseMillis`
    pub max_pause: Option<Duration>,
    /// `GCTimeRatio`: collections should take 1 / (1 + this) of the time.
    pub time_ratio: Option<u32>,
    /// `CMSInitiatingOccupancyFraction` or `InitiatingHeapOccupancyPercent`
    pub initiating_occupancy_percent: Option<u32>,
    /// `G1HeapRegionSize`, which is rounded up to a power of two.
    pub region_size: Option<usize>,
    /// `-XX:-UseCompressedOops`: a slot is a full 8-byte address, and the heap starts at
    /// [`WIDE_HEAP_START`](crate::WIDE_HEAP_START). The card of an address is found as ever. A `Reference` has its
    /// referent, queue, next and discovered fields at 8, 16, 24 and 32, and an array its first slot at 16.
    pub wide: bool,
    /// Poison what each collection leaves behind, and verify the heap.
    pub stress: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum HeapError {
    #[error("Too small maximum heap")]
    TooSmall,
    #[error("The maximum heap size is over the limit of {} MB", .limit >> 20)]
    TooLarge { limit: usize },
    #[error("Initial heap size set to a larger value than the maximum heap size")]
    InitialOverMax,
    #[error("{flag} must be from {min} to {max}, but is {value}")]
    OutOfRange { flag: &'static str, value: usize, min: usize, max: usize },
    #[error("{0} is larger than {1}")]
    Exceeds(&'static str, &'static str),
    #[error("Could not reserve enough space for object heap: {0}")]
    Reserve(#[from] std::io::Error),
}

impl HeapConfig {
    /// A heap of at most `max` bytes on one processor, with no other flag.
    pub fn new(max: usize) -> Self {
        Self {
            collector: None,
            max,
            initial: None,
            young: None,
            max_young: None,
            new_ratio: None,
            survivor_ratio: None,
            max_tenuring_threshold: None,
            target_survivor_percent: None,
            pretenure_size: None,
            handle_promotion_failure: true,
            overhead_limit: true,
            adaptive: true,
            processors: 1,
            parallel_threads: None,
            concurrent_threads: None,
            max_pause: None,
            time_ratio: None,
            initiating_occupancy_percent: None,
            region_size: None,
            wide: false,
            stress: false,
        }
    }

    pub fn collector(&self) -> Collector {
        self.collector.unwrap_or_default()
    }

    /// The most threads that work in a pause: one for each of eight processors, and five for each further eight.
    pub fn workers(&self) -> usize {
        let by_processors = self.processors.min(8 + self.processors.saturating_sub(8) * 5 / 8).max(1);
        if self.collector() == Collector::Serial { 1 } else { self.parallel_threads.unwrap_or(by_processors) }
    }

    /// The most threads that mark while the program runs.
    pub fn concurrent_workers(&self) -> usize {
        self.concurrent_threads.unwrap_or(self.workers().div_ceil(4))
    }

    /// G1's: about two thousand make the heap, but none is under 1 MB unless the heap is tiny.
    pub fn region_size(&self) -> Option<usize> {
        let by_heap = (self.max / 2048).clamp((self.max / 64).clamp(MIN_REGION_SIZE, 1 << 20), 32 << 20);
        let size = self.region_size.map_or(1 << by_heap.ilog2(), usize::next_power_of_two);
        (self.collector() == Collector::G1).then_some(size)
    }

    /// The addresses that the heap may use.
    pub(crate) fn addresses(&self) -> Range<usize> {
        if self.wide { WIDE_HEAP_START..WIDE_HEAP_START + 8 * MAX_WIDE_HEAP_SIZE } else { HEAP }
    }

    pub(crate) fn check(&self) -> Result<(), HeapError> {
        let limit = if self.wide { MAX_WIDE_HEAP_SIZE } else { MAX_HEAP_SIZE };
        match self.max {
            ..MIN_HEAP_SIZE => return Err(HeapError::TooSmall),
            max if max > limit => return Err(HeapError::TooLarge { limit }),
            max if self.initial > Some(max) => return Err(HeapError::InitialOverMax),
            _ => {}
        }
        let collector = self.collector();
        let occupancy = match collector {
            Collector::ConcMarkSweep => "CMSInitiatingOccupancyFraction",
            _ => "InitiatingHeapOccupancyPercent",
        };
        let (wide, any) = (|value: Option<u32>| value.map(|value| value as usize), u32::MAX as usize);
        let threads = self.parallel_threads.filter(|_| collector != Collector::Serial);
        let ranges = [
            ("NewRatio", self.new_ratio, 1, any),
            ("SurvivorRatio", self.survivor_ratio, 1, any),
            ("MaxTenuringThreshold", wide(self.max_tenuring_threshold), 0, MAX_AGE as usize + 1),
            ("TargetSurvivorRatio", wide(self.target_survivor_percent), 0, 100),
            ("ParallelGCThreads", threads, 1, MAX_THREADS),
            ("ConcGCThreads", self.concurrent_threads.filter(|_| collector.is_concurrent()), 1, MAX_THREADS),
            ("MaxGCPauseMillis", self.max_pause.map(|pause| pause.as_millis() as usize), 1, any),
            (occupancy, wide(self.initiating_occupancy_percent), 0, 100),
            ("G1HeapRegionSize", self.region_size, MIN_REGION_SIZE, MAX_REGION_SIZE),
        ];
        for (flag, value, min, max) in ranges {
            if let Some(value) = value.filter(|value| !(min..=max).contains(value)) {
                return Err(HeapError::OutOfRange { flag, value, min, max });
            }
        }
        if self.max_young.is_some() && self.young > self.max_young {
            Err(HeapError::Exceeds("-Xmn", "MaxNewSize"))
        } else if collector.is_concurrent() && self.concurrent_workers() > self.workers() {
            Err(HeapError::Exceeds("ConcGCThreads", "ParallelGCThreads"))
        } else if collector == Collector::G1 && self.region_size > Some(self.max / 4) {
            Err(HeapError::Exceeds("G1HeapRegionSize", "a quarter of -Xmx"))
        } else {
            Ok(())
        }
    }
}

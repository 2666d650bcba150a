//! What the VM asks of the heap, and what it is told. Sizes are in bytes.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub full: bool,
    /// Clear every soft reference to an object that is not strongly reachable. Implies `full`.
    pub clear_soft: bool,
    /// Start a concurrent cycle unless one is running. A collector that has none collects fully.
    pub concurrent: bool,
    /// The pause that [`Host::pause`](crate::Host::pause) asked for. It may turn out to have nothing to do.
    pub background: bool,
    /// The size of the allocation that failed, or zero.
    pub needed: usize,
}

/// Why an allocation must fail with `OutOfMemoryError`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exhaustion {
    /// It does not fit, even with soft references cleared.
    HeapSpace,
    /// It would fit, but the heap is thrashing.
    OverheadLimit,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// What was done while the threads were stopped, in order.
    pub pauses: Vec<Pause>,
    /// Without it there is room for the allocation, unless another thread takes that first.
    pub exhausted: Option<Exhaustion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PauseKind {
    Young,
    /// G1: young, and some old regions.
    Mixed,
    /// Starts a concurrent cycle. It follows a `Young` in the same report, and G1's log shows the two as one.
    InitialMark,
    /// Ends the marking: clears references and unloads classes. It follows a `Young` in the same report.
    Remark,
    /// G1: frees empty regions and chooses those for mixed collections. It follows `Remark`.
    Cleanup,
    Full,
}

/// Why the heap did more than, or other than, what was requested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The old generation was too full for a young collection to be worth the risk.
    Ergonomics,
    /// An object for the old generation did not fit.
    LargeAllocation,
    /// A full collection cut a concurrent cycle short.
    ConcurrentModeFailure,
    /// A concurrent cycle needed the pause.
    ConcurrentCycle,
    /// The program is idle, so memory goes back to the system.
    Idle,
}

#[derive(Clone, Debug)]
pub struct Pause {
    pub kind: PauseKind,
    /// Without one, the cause is that of the request.
    pub cause: Option<Cause>,
    /// Promotion overran the old generation, or G1 had to leave objects where they were.
    pub failed: bool,
    pub started: Instant,
    pub duration: Duration,
    /// The parts of the pause, in order.
    pub phases: Vec<(&'static str, Duration)>,
    pub workers: usize,
    /// The age at which the next young collection promotes.
    pub tenuring_threshold: u32,
    pub before: Usage,
    pub after: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConcurrentPhase {
    /// All of the others, from after `InitialMark` until the last has ended.
    Cycle,
    Mark,
    /// CMS: scans again what the program has changed.
    Preclean,
    /// CMS sweeps. G1 rebuilds its remembered sets and scrubs regions.
    Sweep,
    /// Clears the marks for the next cycle.
    Reset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConcurrentEvent {
    Started(ConcurrentPhase),
    Ended(ConcurrentPhase, Duration),
    /// A full collection has ended the cycle.
    Aborted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PoolUsage {
    /// The address of the space.
    pub start: usize,
    pub used: usize,
    pub committed: usize,
    pub max: usize,
    /// `used` at the end of the last collection.
    pub used_after_collection: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub eden: PoolUsage,
    /// The survivor space that is in use. The other has the same capacity.
    pub survivor: PoolUsage,
    /// The address of the other survivor space.
    pub spare_start: usize,
    pub old: PoolUsage,
    /// G1: the size of a region, and how many of the old generation's are ordinary and humongous. Otherwise zeros.
    pub region_size: usize,
    pub old_regions: usize,
    pub humongous_regions: usize,
}

impl Usage {
    pub fn used(&self) -> usize {
        self.eden.used + self.survivor.used + self.old.used
    }

    pub fn committed(&self) -> usize {
        self.eden.committed + self.survivor.committed + self.old.committed
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Total {
    pub count: u64,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    /// `Young` and `Mixed` pauses.
    pub young: Total,
    pub full: Total,
    /// `InitialMark`, `Remark` and `Cleanup` pauses.
    pub concurrent: Total,
}

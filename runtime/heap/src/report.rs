//! What the VM asks of the heap, and what it is told.

use std::time::Duration;

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug)]
pub struct HeapConfig {
    /// `-Xmx`
    pub max: usize,
    /// `-Xms`: the capacity never falls below this.
    pub initial: Option<usize>,
    /// `-Xmn`: eden and both survivor spaces. Without it, their size adapts to the program.
    pub young: Option<usize>,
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
    #[error("Could not reserve enough space for object heap: {0}")]
    Reserve(#[from] std::io::Error),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub full: bool,
    /// Clear every soft reference to an object that is not strongly reachable. Implies `full`.
    pub clear_soft: bool,
    /// The size of the allocation that failed, or zero.
    pub needed: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Report {
    pub full: bool,
    /// Bytes in use.
    pub before: usize,
    pub after: usize,
    pub capacity: usize,
    pub duration: Duration,
    /// The allocation must fail with `OutOfMemoryError`: even with soft references cleared it does not fit, or the
    /// heap is thrashing. Otherwise there is room for it, unless another thread takes that first.
    pub exhausted: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PoolUsage {
    pub used: usize,
    pub committed: usize,
    pub max: usize,
    /// `used` at the end of the last collection.
    pub used_after_collection: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub eden: PoolUsage,
    pub survivor: PoolUsage,
    pub old: PoolUsage,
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
    pub young: Total,
    pub full: Total,
}

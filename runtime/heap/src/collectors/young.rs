//! A young collection, which G1 may extend to some old regions.

use super::Cycle;
use crate::card::CLEAN;
use crate::config::HeapConfig;
use crate::evacuator::Job;
use crate::gang::Gang;
use crate::generations::Generations;
use crate::report::PauseKind;
use crate::runtime::Vm;
use crate::stopwatch::Stopwatch;
use std::time::{Duration, Instant};
use tubruk_abi::object::mark::MAX_AGE;

/// What outlives this many collections nearly always outlives fifteen, so the default collector copies no further.
const LEAN_TENURING_THRESHOLD: u32 = 6;
const TARGET_SURVIVOR_PERCENT: u32 = 50;
/// A survivor space that holds this much takes a pause a millisecond or more.
const MANY_SURVIVORS: usize = 4 << 20;
/// A worker is worth waking for this much work.
const WORK_PER_WORKER: Duration = Duration::from_micros(600);

pub struct YoungCollector {
    max_workers: usize,
    /// Use every worker, however little there is to do.
    eager: bool,
    /// The time that one thread would need for recent collections.
    recent_work: Duration,
    max_threshold: u32,
    /// Objects are promoted early while copying them again frees little.
    is_impatient: bool,
    target_percent: usize,
    pub tenuring_threshold: u32,
}

pub struct Outcome {
    pub kind: PauseKind,
    pub workers: usize,
    /// Some old objects had to stay where they were.
    pub failed: bool,
    /// The bytes of bulky objects that were copied.
    pub bulky: usize,
}

impl YoungCollector {
    pub fn new(config: &HeapConfig) -> Self {
        let default = if config.collector.is_some() { MAX_AGE } else { LEAN_TENURING_THRESHOLD };
        let max_threshold = config.max_tenuring_threshold.unwrap_or(default).min(MAX_AGE);
        Self {
            max_workers: config.workers(),
            eager: config.parallel_threads.is_some(),
            recent_work: Duration::ZERO,
            max_threshold,
            is_impatient: config.collector.is_some() && config.adaptive && config.max_tenuring_threshold.is_none(),
            target_percent: config.target_survivor_percent.unwrap_or(TARGET_SURVIVOR_PERCENT) as usize,
            tenuring_threshold: max_threshold,
        }
    }

    fn workers(&self) -> usize {
        let worthwhile = self.recent_work.div_duration_f64(WORK_PER_WORKER) as usize;
        if self.eager { self.max_workers } else { worthwhile.clamp(1, self.max_workers) }
    }

    /// # Safety
    /// As [`Heap::collect`](crate::Heap::collect).
    pub unsafe fn collect(
        &mut self,
        heap: &Generations,
        cycle: Option<&mut Cycle>,
        tenure_all: bool,
        (vm, gang, watch): (&mut dyn Vm, &mut Gang, &mut Stopwatch),
    ) -> Outcome {
        let (workers, started) = (self.workers(), Instant::now());
        let tenuring_threshold = if tenure_all { 0 } else { self.tenuring_threshold };
        let mut job = Job { heap, workers, tenuring_threshold, scanned_card: CLEAN, groups: None };
        if let Some(cycle) = &cycle {
            cycle.adjust(&mut job);
        }
        let kind = if job.is_mixed() { PauseKind::Mixed } else { PauseKind::Young };
        // SAFETY: the caller's promise.
        let (mut findings, pending) = unsafe { job.run(vm, gang, watch) };
        let work = started.elapsed() * workers as u32;
        self.recent_work = work.max(self.recent_work / 4 * 3);
        if !tenure_all {
            let target = heap.spare().capacity() / 100 * self.target_percent;
            let survivors = heap.survivors().used();
            let is_futile = self.is_impatient && survivors >= MANY_SURVIVORS && findings.recopied > survivors / 4 * 3;
            let most = if is_futile { 1 } else { self.max_threshold };
            self.tenuring_threshold = findings.ages.tenuring_threshold(target, most);
        }
        // SAFETY: every live object has left what was evacuated, except for those that stayed.
        unsafe {
            heap.empty_young();
            heap.flip();
            if let Some(mixed) = cycle.and_then(Cycle::mixed) {
                mixed.evacuated(&mut findings, started.elapsed());
            }
            pending.hand_over(vm);
        }
        watch.lap("Other");
        Outcome { kind, workers, failed: !findings.stayed.is_empty(), bulky: findings.bulky }
    }
}

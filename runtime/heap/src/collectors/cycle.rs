//! A concurrent cycle: initial mark, marking, remark, sweeping, and clearing the marks. A [`Style`] fills in the rest.
//!
//! Both pauses follow a young collection that promotes everything. So marking has only the old generation to think of,
//! and the cards hold all that has changed.

use crate::bitmap::HUGE_SPAN;
use crate::config::HeapConfig;
use crate::evacuator::{Findings, Job};
use crate::gang::Gang;
use crate::generations::Generations;
use crate::marker::{Crew, Interrupt, Marker, Scope};
use crate::remembered::Ranks;
use crate::report::{ConcurrentEvent, ConcurrentPhase};
use crate::runtime::{Host, Vm};
use crate::snapshot::Snapshot;
use crate::stopwatch::Stopwatch;
use crate::tables::{SMALL_HEAP, Tables};
use crate::verifier::RootCheck;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// Marking returns this often for what the program has changed.
const MARKING_STEP: Duration = Duration::from_millis(2);
/// A remark that outlasts its share of the pause goal leaves the rest to concurrent marking, at most this many times.
const MAX_RETREATS: u32 = 3;
const REMARK_SHARE_OF_GOAL: f64 = 0.3;

pub type HostSlot = Arc<OnceLock<Box<dyn Host>>>;

/// How a collector keeps up with the program while it marks, and what it does with the result.
pub trait Style: Send {
    fn start_marking(&mut self) -> Option<Arc<Snapshot>>;

    /// Gives the marker some of what the program has changed, and tells whether it is time for the remark.
    fn catch_up(&mut self, marker: &mut Marker, is_drained: bool) -> bool;

    /// The phase once marking has first run dry.
    fn catching_up_phase(&self) -> ConcurrentPhase;

    /// In the remark, gives the marker all of the rest.
    fn rescan(&mut self, marker: &mut Marker, crew: &mut Crew);

    /// Gives the bytes that are live.
    ///
    /// # Safety
    /// Every live object is marked, or is not in the snapshot.
    unsafe fn end_marking(&mut self, marked: usize) -> usize;

    /// Takes a step, and tells whether there was one to take.
    fn sweep(&mut self) -> bool;

    /// Adds what it needs to the coming young collection.
    fn adjust<'a>(&'a self, job: &mut Job<'a>, is_marking: bool);

    /// A full collection is about to take over.
    fn abort(&mut self);

    /// The part that frees regions by copying, for a collector that has one.
    fn mixed(&mut self) -> Option<&mut dyn Mixed> {
        None
    }
}

pub trait Mixed {
    /// Frees the empty regions, and chooses enough others to bring the old generation down to `target` bytes.
    fn clean_up(&mut self, target: usize);

    /// Whether chosen regions remain.
    fn has_groups(&self) -> bool;

    fn ranks(&self) -> Option<Ranks<'_>>;

    /// Picks the groups for the coming collection: as many as the pause goal allows, or else enough to free `least`.
    fn choose(&mut self, least: usize);

    /// # Safety
    /// An evacuation with these findings has just ended.
    unsafe fn evacuated(&mut self, findings: &mut Findings, time: Duration);
}

enum Stage {
    Idle,
    Marking { marker: Box<Marker>, has_run_dry: bool, wants_remark: bool },
    Sweeping,
    Resetting,
}

pub struct Cycle {
    style: Box<dyn Style>,
    stage: Stage,
    /// The addresses whose marks may not be resident yet. Marking would meet all their faults between two glances.
    untouched: Range<usize>,
    retreats: u32,
    remark_budget: Duration,
    pub concurrent_workers: usize,
    /// The time that this cycle's marking has taken.
    pub marking_time: Duration,
    log: PhaseLog,
}

/// Tells the host when phases start and end.
struct PhaseLog {
    host: HostSlot,
    /// The cycle and the phase within it, if they have been announced.
    open: [Option<(ConcurrentPhase, Instant)>; 2],
}

impl PhaseLog {
    fn tell(&self, event: ConcurrentEvent) {
        self.host.get().inspect(|host| host.concurrent(event));
    }

    fn switch(&mut self, level: usize, phase: Option<ConcurrentPhase>) {
        if self.open[level].map(|(open, _)| open) != phase {
            let ended = std::mem::replace(&mut self.open[level], phase.map(|phase| (phase, Instant::now())));
            ended.inspect(|(phase, started)| self.tell(ConcurrentEvent::Ended(*phase, started.elapsed())));
            phase.inspect(|&phase| self.tell(ConcurrentEvent::Started(phase)));
        }
    }

    fn enter(&mut self, phase: ConcurrentPhase) {
        self.switch(0, Some(ConcurrentPhase::Cycle));
        self.switch(1, Some(phase));
    }
}

impl Cycle {
    pub fn new(config: &HeapConfig, style: Box<dyn Style>, host: HostSlot) -> Self {
        Self {
            style,
            stage: Stage::Idle,
            untouched: 0..0,
            retreats: 0,
            remark_budget: config.pause_goal().unwrap_or_default().mul_f64(REMARK_SHARE_OF_GOAL),
            concurrent_workers: config.concurrent_workers(),
            marking_time: Duration::ZERO,
            log: PhaseLog { host, open: [None; 2] },
        }
    }

    pub fn is_running(&self) -> bool {
        !matches!(self.stage, Stage::Idle)
    }

    pub fn has_marked(&self) -> bool {
        matches!(self.stage, Stage::Sweeping | Stage::Resetting)
    }

    pub fn wants_remark(&self) -> bool {
        matches!(self.stage, Stage::Marking { wants_remark: true, .. })
    }

    pub fn mixed(&mut self) -> Option<&mut dyn Mixed> {
        self.style.mixed()
    }

    /// Whether the cycle has ended, but left regions to collect.
    pub fn is_mixing(&mut self) -> bool {
        !self.is_running() && self.mixed().is_some_and(|mixed| mixed.has_groups())
    }

    pub fn adjust<'a>(&'a self, job: &mut Job<'a>) {
        self.style.adjust(job, matches!(self.stage, Stage::Marking { .. }));
    }

    /// # Safety
    /// As [`Heap::collect`](crate::Heap::collect), and the young generation is empty.
    pub unsafe fn initial_mark(&mut self, heap: &Generations, vm: &mut dyn Vm, clear_soft: bool) {
        let (tables, snapshot) = (heap.tables.clone(), self.style.start_marking());
        let scope = Scope { end: tables.old.end, tables, snapshot, crossings: None };
        // SAFETY: old objects move only in mixed and full collections, which wait for the cycle or abort it.
        let mut marker = Box::new(unsafe { Marker::new(scope, clear_soft) });
        marker.scan_roots(vm, &RootCheck::new(heap));
        self.stage = Stage::Marking { marker, has_run_dry: false, wants_remark: false };
        self.untouched = heap.tables.old.start + SMALL_HEAP..heap.old.extents().last().map_or(0, |it| it.range.end);
        (self.retreats, self.marking_time) = (0, Duration::ZERO);
    }

    /// Does a little of what needs no pause, and tells whether there was any.
    pub fn step(&mut self, tables: &Tables, gang: &mut Gang, workers: usize, interrupt: Interrupt) -> bool {
        match &mut self.stage {
            Stage::Idle | Stage::Marking { wants_remark: true, .. } => return false,
            Stage::Marking { .. } if !self.untouched.is_empty() => {
                self.log.enter(ConcurrentPhase::Mark);
                tables.marks.populate(self.untouched.end - 1);
                self.untouched.end -= HUGE_SPAN;
            }
            Stage::Marking { marker, has_run_dry, wants_remark } => {
                self.log.enter(if *has_run_dry { self.style.catching_up_phase() } else { ConcurrentPhase::Mark });
                let started = Instant::now();
                let is_drained = marker.trace(gang, workers, &|| interrupt() || started.elapsed() > MARKING_STEP);
                *has_run_dry |= is_drained;
                *wants_remark = self.style.catch_up(marker, is_drained);
                self.marking_time += started.elapsed();
                if *wants_remark {
                    self.log.switch(1, None);
                }
            }
            Stage::Sweeping => {
                self.log.enter(ConcurrentPhase::Sweep);
                if !self.style.sweep() {
                    self.stage = Stage::Resetting;
                }
            }
            Stage::Resetting => {
                self.log.enter(ConcurrentPhase::Reset);
                tables.marks.clear();
                self.stage = Stage::Idle;
                self.log.switch(1, None);
                self.log.switch(0, None);
            }
        }
        true
    }

    /// Gives the live bytes, unless it ran out of time and marking goes on.
    ///
    /// # Safety
    /// As [`Cycle::initial_mark`].
    pub unsafe fn remark(&mut self, heap: &Generations, crew: &mut Crew, watch: &mut Stopwatch) -> Option<usize> {
        let Stage::Marking { marker, wants_remark, .. } = &mut self.stage else { return None };
        marker.scan_roots(crew.vm, &RootCheck::new(heap));
        self.style.rescan(marker, crew);
        watch.lap("Rescan");
        let deadline = (self.retreats < MAX_RETREATS).then(|| Instant::now() + self.remark_budget);
        let is_complete = marker.trace_with_classes(crew, &|| deadline.is_some_and(|at| Instant::now() > at));
        watch.lap("Finalize Marking");
        if !is_complete {
            (*wants_remark, self.retreats) = (false, self.retreats + 1);
            return None;
        }
        let pending = marker.complete(crew);
        watch.lap("Reference Processing");
        // SAFETY: marking is complete, and nothing has moved.
        let live = unsafe {
            pending.hand_over(crew.vm);
            self.style.end_marking(marker.marked_bytes())
        };
        self.stage = Stage::Sweeping;
        Some(live)
    }

    pub fn abort(&mut self, tables: &Tables) {
        self.style.abort();
        if self.is_running() {
            self.stage = Stage::Idle;
            tables.marks.clear();
            if std::mem::take(&mut self.log.open)[0].is_some() {
                self.log.tell(ConcurrentEvent::Aborted);
            }
        }
    }
}

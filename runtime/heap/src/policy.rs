//! What each pause does: the escalation from a young collection to giving up, and when a concurrent cycle moves on.

use crate::bitmap::Bitmap;
use crate::collectors::{Composition, Cycle};
use crate::config::{Collector, HeapConfig};
use crate::gang::Gang;
use crate::heap::Spaces;
use crate::mapping::HUGE_PAGE;
use crate::marker::{Crew, Interrupt};
use crate::object::pieces;
use crate::report::{Cause, Exhaustion, Pause, PauseKind, Report, Request};
use crate::runtime::Vm;
use crate::sizing::{Capacities, Sample, Sizing};
use crate::stopwatch::Stopwatch;
use crate::verifier;
use std::ops::Range;
use std::time::{Duration, Instant};

/// The share of the pause goal that a pause gives to a cycle that is falling behind.
const ASSIST_SHARE_OF_GOAL: f64 = 0.3;

/// A larger allocation that fails leaves its handler this much, even where what regions waste has filled the heap.
const HANDLER_ROOM: usize = 256 << 10;

/// The default collector starts no thread for a smaller old generation.
const WORTH_A_THREAD: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    Young,
    Full,
    FullClearingSoft,
}

/// How far giving memory back has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Awake,
    Starting,
    Collecting,
    Done,
}

/// The old generation's use since a cycle started, until it has freed all that it will.
#[derive(Clone, Copy)]
struct Race {
    at_start: usize,
    /// Its rise until the remark, and the peak after.
    growth: usize,
}

pub struct Policy {
    config: HeapConfig,
    sizing: Sizing,
    parts: Composition,
    gang: Gang,
    /// For the verifier.
    scratch: Option<Bitmap>,
    last_ended: Instant,
    race: Option<Race>,
    pub rest: Rest,
    /// Pages for the background thread to make resident, last first, so that no pause waits for their faults.
    pub upcoming: Vec<Range<usize>>,
}

/// One call of [`Policy::collect`].
struct Stop<'a> {
    spaces: &'a Spaces,
    vm: &'a mut dyn Vm,
    request: Request,
    /// The part of `request.needed` that goes to the old generation.
    incoming: usize,
    pauses: Vec<Pause>,
}

impl Policy {
    pub fn new(config: HeapConfig, sizing: Sizing, parts: Composition, scratch: Option<Bitmap>) -> Self {
        let (gang, last_ended) = (Gang::default(), Instant::now());
        Self { config, sizing, parts, gang, scratch, last_ended, race: None, rest: Rest::Awake, upcoming: Vec::new() }
    }

    fn cycle_is(&self, test: impl Fn(&Cycle) -> bool) -> bool {
        self.parts.cycle.as_ref().is_some_and(test)
    }

    fn runs_cycles(&self) -> bool {
        self.sizing.wants_cycles() || self.race.is_some()
    }

    /// Whether the background thread should ask for a pause.
    pub fn wants_pause(&self) -> bool {
        let is_resting = matches!(self.rest, Rest::Starting | Rest::Collecting);
        self.cycle_is(Cycle::wants_remark) || is_resting && !self.cycle_is(Cycle::is_running)
    }

    pub fn has_background_work(&self) -> bool {
        self.cycle_is(Cycle::is_running) || self.wants_pause() || !self.upcoming.is_empty()
    }

    /// Does a little of the concurrent cycle, and tells whether there was any to do.
    pub fn step(&mut self, spaces: &Spaces, interrupt: Interrupt) -> bool {
        let Some(cycle) = &mut self.parts.cycle else { return false };
        let has_worked = cycle.step(&spaces.heap.tables, &mut self.gang, cycle.concurrent_workers, interrupt);
        if has_worked && !cycle.is_running() {
            self.settle(spaces);
            spaces.set_trigger(self.trigger());
        }
        has_worked
    }

    /// Notices that a cycle has freed all that it will.
    fn settle(&mut self, spaces: &Spaces) {
        let is_over = self.parts.cycle.as_mut().is_some_and(|cycle| !cycle.is_running() && !cycle.is_mixing());
        if let Some(race) = self.race.take_if(|_| is_over) {
            self.sizing.after_cycle(spaces.heap.old.used(), race.growth);
        }
    }

    /// The old generation's use at which a cycle is to start.
    fn trigger(&self) -> usize {
        if self.runs_cycles() && self.race.is_none() { self.sizing.trigger() } else { usize::MAX }
    }

    /// Sets every limit, with room for `needed` bytes.
    pub fn resize(&self, spaces: &Spaces, capacities: Capacities, needed: usize, trim: bool) {
        spaces.heap.resize(capacities, trim);
        spaces.set_large_size(self.sizing.large_size(capacities.eden));
        spaces.set_trigger(self.trigger().max(spaces.heap.old.used().saturating_add(needed)));
    }

    /// # Safety
    /// As [`Heap::collect`](crate::Heap::collect).
    pub unsafe fn collect(&mut self, spaces: &Spaces, vm: &mut dyn Vm, request: Request) -> Report {
        if request.background && !self.wants_pause() {
            return Report::default();
        }
        let (heap, needed, eden_top) = (&spaces.heap, request.needed, spaces.heap.eden.top());
        if !request.background {
            self.rest = Rest::Awake;
        } else if self.rest == Rest::Starting {
            self.sizing.rest();
        }
        let incoming = if spaces.is_large(needed) { needed } else { 0 };
        let stop = &mut Stop { spaces, vm, request, incoming, pauses: Vec::with_capacity(1) };
        let (mut depth, mut cause) = self.first_depth(stop);
        let (capacities, exhausted) = loop {
            // SAFETY: the caller's promise.
            unsafe {
                match depth {
                    Depth::Young => self.collect_young(stop, cause),
                    _ => self.collect_fully(stop, cause, depth == Depth::FullClearingSoft),
                }
            }
            let plan = |needed| self.sizing.plan(heap.old.footprint(), heap.survivors().used(), needed);
            let fitting = plan(needed).filter(|_| depth != Depth::Young || !heap.old.has_overflowed());
            match (fitting.filter(|_| needed == 0 || !self.sizing.is_thrashing()), depth) {
                (Some(capacities), _) if self.has_room(stop, capacities, depth) => break (capacities, None),
                (_, Depth::Young) => (depth, cause) = (Depth::Full, None),
                (_, Depth::Full) => depth = Depth::FullClearingSoft,
                (_, Depth::FullClearingSoft) => {
                    let why = if fitting.is_some() { Exhaustion::OverheadLimit } else { Exhaustion::HeapSpace };
                    let nothing = Capacities { old: heap.old.footprint(), eden: 0, survivor: 0 };
                    let mut left = plan(0).unwrap_or(nothing);
                    let largest = spaces.figures.largest;
                    if needed > HANDLER_ROOM && left.old < largest.old + largest.eden {
                        left.eden = left.eden.max(HANDLER_ROOM.min(largest.eden));
                    }
                    break (left, (needed != 0).then_some(why));
                }
            }
        };
        if exhausted.is_some() {
            self.sizing.forgive();
        }
        let has_rested = self.rest == Rest::Collecting && self.race.is_none();
        self.rest = if has_rested { Rest::Done } else { self.rest };
        self.resize(spaces, capacities, needed, !self.config.stress && (has_rested || request.full && needed == 0));
        // Allocating further on leaves the poison in place for stale references to run into.
        if self.config.stress && (eden_top - heap.eden.reserved.start).max(needed) <= capacities.eden / 2 {
            heap.eden.skip_to(eden_top);
        }
        self.upcoming.clear();
        if needed != 0 && exhausted.is_none() {
            self.look_ahead(spaces, stop.pauses[0].before.old.used);
        }
        if let Some(last) = stop.pauses.last_mut() {
            (last.after, last.duration) = (spaces.usage(), last.started.elapsed());
        }
        stop.pauses.iter().for_each(|pause| spaces.figures.count(pause));
        Report { pauses: std::mem::take(&mut stop.pauses), exhausted }
    }

    /// Lists the pages for the first two collections, which are small ones and would double their time. Tells whether
    /// it has: the default collector saves the memory.
    pub fn look_ahead_at_start(&mut self, spaces: &Spaces) -> bool {
        let heap = &spaces.heap;
        if self.config.processors > 1 && self.config.collector.is_some() {
            let starts = [heap.tables.old.start, heap.survivors().reserved.start, heap.spare().reserved.start];
            self.upcoming.extend(starts.map(|start| start..start + HUGE_PAGE));
        }
        !self.upcoming.is_empty()
    }

    /// Lists the pages that eden and the next young collection will be the first to use, if a processor may be spare.
    fn look_ahead(&mut self, spaces: &Spaces, old_before: usize) {
        let heap = &spaces.heap;
        if self.config.processors > 1 && (self.config.collector.is_some() || heap.old.footprint() > WORTH_A_THREAD) {
            let promotion = self.sizing.expected_promotion().max(heap.old.used().saturating_sub(old_before));
            let mut ranges = heap.old.upcoming(2 * promotion);
            ranges.push(heap.spare().upcoming(2 * heap.survivors().used()));
            // The faults of a pause add up, so its pages come first. In eden the program is met halfway.
            self.upcoming.extend(ranges.into_iter().flat_map(|range| pieces(range, HUGE_PAGE)));
            self.upcoming.reverse();
            self.upcoming.splice(..0, pieces(heap.eden.upcoming(heap.eden.capacity()), HUGE_PAGE));
        }
    }

    /// Free regions may be too scattered for a humongous object, until they are compacted.
    fn has_room(&self, stop: &Stop, capacities: Capacities, depth: Depth) -> bool {
        let needed = stop.request.needed;
        depth != Depth::Young
            || needed < self.sizing.large_size(capacities.eden)
            || stop.spaces.heap.old.has_run(needed)
    }

    fn first_depth(&self, stop: &Stop) -> (Depth, Option<Cause>) {
        let (heap, request, is_concurrent) = (&stop.spaces.heap, stop.request, self.runs_cycles());
        let limit = if is_concurrent { stop.spaces.figures.largest.old } else { heap.old.capacity() };
        let old_free = limit.saturating_sub(heap.old.used()).saturating_sub(stop.incoming);
        // What a concurrent cycle is about to free may make room for a large object.
        let is_risky = old_free <= self.sizing.promotion(heap.young_used()) && !(is_concurrent && stop.incoming != 0);
        let is_requested = request.full || request.clear_soft || request.concurrent && !is_concurrent;
        let is_forced = is_risky || self.sizing.is_stifled(heap.eden.capacity());
        let cause = match self.rest {
            Rest::Starting | Rest::Collecting => Some(Cause::Idle),
            _ if is_requested => None,
            _ if stop.incoming != 0 => Some(Cause::LargeAllocation),
            _ if is_forced => Some(Cause::Ergonomics),
            _ => request.background.then_some(Cause::ConcurrentCycle),
        };
        let is_full = is_requested || is_forced || self.rest == Rest::Starting && !is_concurrent;
        if request.clear_soft || is_full && request.needed != 0 && self.sizing.is_under_pressure() {
            (Depth::FullClearingSoft, cause)
        } else {
            (if is_full { Depth::Full } else { Depth::Young }, cause)
        }
    }

    /// Runs and records one pause. `work` may amend the record.
    fn pause(
        &mut self,
        stop: &mut Stop,
        (kind, cause): (PauseKind, Option<Cause>),
        work: impl FnOnce(&mut Self, &mut dyn Vm, &mut Stopwatch, &mut Pause),
    ) -> Sample {
        let (spaces, mut watch, before) = (stop.spaces, Stopwatch::start(), stop.spaces.usage());
        let mut pause = Pause {
            kind,
            cause,
            failed: false,
            started: watch.started,
            duration: Duration::ZERO,
            phases: Vec::new(),
            workers: 1,
            tenuring_threshold: 0,
            before,
            after: before,
        };
        work(self, stop.vm, &mut watch, &mut pause);
        spaces.figures.note_left(&spaces.heap);
        let (duration, after, tenuring_threshold) =
            (watch.started.elapsed(), spaces.usage(), self.parts.young.tenuring_threshold);
        stop.pauses.push(Pause { duration, phases: watch.laps, after, tenuring_threshold, ..pause });
        Sample {
            running: watch.started - std::mem::replace(&mut self.last_ended, watch.started + duration),
            pause: duration,
            needed: stop.request.needed,
            young_before: before.used() - before.old.used,
            young_after: after.used() - after.old.used,
            old_before: before.old.used,
            old_after: after.old.used,
        }
    }

    /// # Safety
    /// A collection has just ended.
    unsafe fn audit(&mut self, spaces: &Spaces) {
        if let Some(scratch) = &self.scratch {
            let mixed = self.parts.cycle.as_mut().filter(|cycle| !cycle.is_running()).and_then(Cycle::mixed);
            // SAFETY: the caller's promise.
            unsafe { verifier::verify(&spaces.heap, scratch, mixed.as_ref().and_then(|mixed| mixed.ranks())) };
        }
    }

    /// # Safety
    /// As [`Heap::collect`](crate::Heap::collect).
    unsafe fn collect_fully(&mut self, stop: &mut Stop, cause: Option<Cause>, clear_soft: bool) {
        let (heap, request) = (&stop.spaces.heap, stop.request);
        let is_failure = self.cycle_is(Cycle::is_running) && !request.full && !request.clear_soft;
        let cause = if is_failure { Some(Cause::ConcurrentModeFailure) } else { cause };
        // SAFETY: the caller's promise.
        let sample = self.pause(stop, (PauseKind::Full, cause), |policy, vm, watch, pause| unsafe {
            let Composition { young, full, cycle } = &mut policy.parts;
            if full.needs_empty_young() && heap.young_used() != 0 {
                young.collect(heap, cycle.as_mut(), true, (vm, &mut policy.gang, &mut Stopwatch::start()));
                watch.lap("Promote young objects");
            }
            cycle.iter_mut().for_each(|cycle| cycle.abort(&heap.tables));
            pause.workers = full.collect(heap, clear_soft, (vm, &mut policy.gang, watch));
        });
        self.sizing.after_full(sample);
        if let Some(race) = self.race.take().filter(|_| is_failure) {
            self.sizing.after_cycle(sample.old_after, 2 * race.growth);
        }
        self.rest = if self.rest == Rest::Starting { Rest::Collecting } else { self.rest };
        // SAFETY: the collection has ended.
        unsafe { self.audit(stop.spaces) };
    }

    /// Whether the program has used two thirds of the room that it had when the cycle started.
    fn is_behind(&self, stop: &Stop) -> bool {
        let room = |used: usize| self.sizing.old_limit().saturating_sub(used);
        let used = stop.spaces.heap.old.used().saturating_add(stop.incoming);
        // CMS counts its garbage as free from the remark on, so the next cycle can be due before the sweep has ended.
        let is_overtaken = self.config.collector() == Collector::ConcMarkSweep
            && self.cycle_is(Cycle::has_marked)
            && used >= self.sizing.trigger();
        is_overtaken || self.race.is_some_and(|race| room(used) <= room(race.at_start) / 3)
    }

    /// Gives part of a pause to the cycle. Under stress it gets all that it can use, so that every stage is met often.
    fn assist(&mut self, spaces: &Spaces) {
        let budget = self.config.pause_goal().unwrap_or_default().mul_f64(ASSIST_SHARE_OF_GOAL);
        let (started, workers, stress) = (Instant::now(), self.config.workers(), self.config.stress);
        let is_late = || !stress && started.elapsed() > budget;
        if let Some(cycle) = &mut self.parts.cycle {
            while !is_late() && cycle.step(&spaces.heap.tables, &mut self.gang, workers, &is_late) {}
        }
    }

    /// # Safety
    /// As [`Heap::collect`](crate::Heap::collect).
    unsafe fn collect_young(&mut self, stop: &mut Stop, cause: Option<Cause>) {
        let (spaces, heap, request) = (stop.spaces, &stop.spaces.heap, stop.request);
        let (is_behind, promotion, eden) =
            (self.is_behind(stop), self.sizing.promotion(heap.young_used()), heap.eden.capacity());
        let limit = spaces.figures.largest.old.saturating_sub(eden + heap.spare().capacity());
        let is_due = heap.old.used().saturating_add(stop.incoming).saturating_add(promotion) >= self.trigger();
        let is_wanted = is_due || request.concurrent || self.config.stress || self.rest == Rest::Starting;
        let starts = self.runs_cycles()
            && is_wanted
            && (self.race.is_none() || request.concurrent && !self.cycle_is(Cycle::is_running));
        let (mut remarks, mut assisted, least) =
            (false, Duration::ZERO, if is_behind { 2 * promotion + stop.incoming } else { 0 });
        let mut bulky = 0;
        let sample = self.pause(stop, (PauseKind::Young, cause), |policy, vm, watch, pause| {
            if policy.cycle_is(Cycle::is_running) && (is_behind || policy.config.stress && request.needed == 0) {
                policy.assist(spaces);
                watch.lap("Assist Background Work");
                assisted = watch.started.elapsed();
            }
            remarks = policy.cycle_is(Cycle::wants_remark);
            let Composition { young, cycle, .. } = &mut policy.parts;
            if let Some(cycle) = cycle.as_mut().filter(|cycle| !cycle.is_running()) {
                if starts {
                    cycle.abort(&heap.tables);
                } else if let Some(mixed) = cycle.mixed().filter(|mixed| mixed.has_groups()) {
                    mixed.choose(least);
                }
            }
            // SAFETY: the caller's promise.
            let outcome =
                unsafe { young.collect(heap, cycle.as_mut(), starts || remarks, (vm, &mut policy.gang, watch)) };
            (pause.kind, pause.workers, bulky) = (outcome.kind, outcome.workers, outcome.bulky);
            pause.failed = outcome.failed || heap.old.footprint() > limit;
        });
        self.sizing.count_pause(sample, eden);
        if stop.pauses.last().is_some_and(|pause| pause.kind == PauseKind::Young) {
            let sample = Sample { pause: sample.pause - assisted, ..sample };
            self.sizing.after_young(sample);
            self.sizing.weigh_pretenuring(sample, bulky);
        }
        if let Some(race) = &mut self.race {
            race.growth = race.growth.max(sample.old_after.saturating_sub(race.at_start));
        }
        // SAFETY: the caller's promise, and everything young was promoted for these.
        unsafe {
            if starts {
                self.start_cycle(stop, cause);
            } else if remarks {
                self.remark(stop);
            }
            self.settle(spaces);
            self.audit(spaces);
        }
    }

    /// # Safety
    /// As [`Cycle::initial_mark`].
    unsafe fn start_cycle(&mut self, stop: &mut Stop, cause: Option<Cause>) {
        let (heap, clear_soft) = (&stop.spaces.heap, self.sizing.is_under_pressure());
        self.pause(stop, (PauseKind::InitialMark, cause), |policy, vm, _, _| {
            // SAFETY: the caller's promise.
            policy.parts.cycle.iter_mut().for_each(|cycle| unsafe { cycle.initial_mark(heap, vm, clear_soft) });
        });
        self.race = Some(Race { at_start: heap.old.used(), growth: 0 });
        self.rest = if self.rest == Rest::Starting { Rest::Collecting } else { self.rest };
    }

    /// # Safety
    /// As [`Cycle::remark`].
    unsafe fn remark(&mut self, stop: &mut Stop) {
        let (heap, cause, mut result) = (&stop.spaces.heap, Some(Cause::ConcurrentCycle), None);
        let sample = self.pause(stop, (PauseKind::Remark, cause), |policy, vm, watch, pause| {
            pause.workers = policy.config.workers();
            let crew = &mut Crew { vm, gang: &mut policy.gang, workers: pause.workers };
            let Some(cycle) = &mut policy.parts.cycle else { return };
            // SAFETY: the caller's promise.
            result = unsafe { cycle.remark(heap, crew, watch) }.map(|live| (live, cycle.marking_time));
        });
        let Some((live, marking_time)) = result else { return };
        self.sizing.after_marking(Sample { pause: sample.pause + marking_time, old_after: live, ..sample });
        // Regions that are left for the next cycle will be emptier then, so only half of the headroom is won now.
        let headroom = if self.rest == Rest::Collecting { 0 } else { self.sizing.trigger().saturating_sub(live) };
        if self.parts.cycle.as_mut().and_then(Cycle::mixed).is_some() {
            self.pause(stop, (PauseKind::Cleanup, cause), |policy, _, _, _| {
                let mixed = policy.parts.cycle.as_mut().and_then(Cycle::mixed);
                mixed.into_iter().for_each(|mixed| mixed.clean_up(live + headroom / 2));
            });
        }
    }
}

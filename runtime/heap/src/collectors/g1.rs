//! Garbage first. Marking follows a snapshot and counts each region's live bytes. The emptiest regions are then put in
//! groups, their remembered sets are built beside the program, and mixed collections take as many groups at a time as
//! the pause goal allows.

use super::cycle::{Mixed, Style};
use crate::barrier::dirty_cards;
use crate::card::{DIRTY, FIRST_GROUP};
use crate::config::HeapConfig;
use crate::evacuator::{Findings, Job};
use crate::marker::{Crew, Marker};
use crate::object::pieces;
use crate::old::{OldSpace, Regions};
use crate::remembered::{LAST_GROUP, RankTable, Ranks, UNRANKED};
use crate::report::ConcurrentPhase;
use crate::snapshot::{self, Snapshot};
use crate::tables::Tables;
use crate::width::with_width;
use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// A log this short can be left to the remark. So can any, after so many rounds.
const SHORT_LOG: usize = 4096;
const MAX_ROUNDS: u32 = 16;
/// A region is always worth collecting up to the first percentage of live bytes, and never above the second.
const SPARSE_PERCENT: usize = 30;
const DENSE_PERCENT: usize = 85;
const MIXED_SHARE_OF_GOAL: f64 = 0.7;
/// The live bytes of old regions that a worker is taken to copy in a second, until that has been measured.
const FIRST_RATE: f64 = 100e6;
const MIN_BUDGET: usize = 64 << 10;
const REBUILD_STEP: usize = 128 << 10;
/// Under stress, one mixed collection in this many finds no room for old objects.
const STRESS_FAILURE_PERIOD: u64 = 3;

struct Candidate {
    objects: Range<usize>,
    live: usize,
}

struct Group {
    rank: u8,
    regions: Vec<Range<usize>>,
    live: usize,
}

pub struct G1 {
    tables: Arc<Tables>,
    regions: Arc<Regions>,
    snapshot: Arc<Snapshot>,
    ranks: RankTable,
    rounds: u32,
    /// From the remark to the cleanup: each region's live bytes.
    empty: Vec<usize>,
    candidates: Vec<Candidate>,
    /// The regions that remain to be swept, and then to be scanned for the remembered sets.
    unswept: Vec<usize>,
    unscanned: Vec<Range<usize>>,
    groups: VecDeque<Group>,
    /// How many groups the coming collection takes.
    chosen: usize,
    /// The live bytes of old regions that fit in a pause.
    budget: usize,
    target: Duration,
    young_time: Duration,
    mixed_collections: u64,
}

impl G1 {
    pub fn new(
        config: &HeapConfig,
        tables: Arc<Tables>,
        regions: Arc<Regions>,
        young: Range<usize>,
    ) -> io::Result<Self> {
        let target = config.pause_goal().unwrap_or_default().mul_f64(MIXED_SHARE_OF_GOAL);
        let rate = FIRST_RATE * config.workers().min(config.processors) as f64;
        Ok(Self {
            snapshot: Arc::new(Snapshot::new(&tables.old, regions.size)?),
            ranks: RankTable::new(young, regions.size)?,
            tables,
            regions,
            rounds: 0,
            empty: Vec::new(),
            candidates: Vec::new(),
            unswept: Vec::new(),
            unscanned: Vec::new(),
            groups: VecDeque::new(),
            chosen: 0,
            budget: if config.stress {
                MIN_BUDGET
            } else {
                MIN_BUDGET.max((target.as_secs_f64() / 3.0 * rate) as usize)
            },
            target,
            young_time: Duration::ZERO,
            mixed_collections: 0,
        })
    }

    /// Several groups make a pause, so that its length can be tuned. But there are only so many ranks, and leaving
    /// candidates out when the heap is nearly full would end in a full collection. Groups are then as large as it takes.
    fn form_groups(&mut self, candidates: Vec<Candidate>) {
        let live: usize = candidates.iter().map(|candidate| candidate.live).sum();
        let is_tight = self.regions.room() < self.regions.footprint() / 4;
        let most = if is_tight { usize::MAX } else { self.budget / 2 };
        let size = (live / usize::from(LAST_GROUP - FIRST_GROUP)).clamp(self.budget / 8, most);
        let mut candidates = candidates.into_iter().peekable();
        for rank in FIRST_GROUP..=LAST_GROUP {
            let mut group = Group { rank, regions: Vec::new(), live: 0 };
            while let Some(Candidate { objects, live }) = candidates.next_if(|_| group.live < size) {
                self.ranks.set(objects.start, rank);
                group.regions.push(objects);
                group.live += live;
            }
            self.groups.extend((group.live != 0).then_some(group));
        }
    }

    /// Frees an evacuated region. If objects stayed in it, it is kept with gaps around them.
    ///
    /// # Safety
    /// `stayed` is all that is live in it, in order.
    unsafe fn reclaim(&mut self, region: Range<usize>, stayed: impl Iterator<Item = Range<usize>>) {
        self.ranks.set(region.start, UNRANKED);
        let mut end = region.start;
        // SAFETY: the caller's promise.
        unsafe {
            for object in stayed {
                self.tables.fill(end..object.start);
                end = object.end;
                // Its slots were not remembered, since it was expected to move.
                dirty_cards(object);
            }
            if end == region.start { self.regions.free(region.start) } else { self.tables.fill(end..region.end) }
        }
    }

    /// Scales the budget so that a pause like the last would have met the target.
    fn learn(&mut self, copied: usize, time: Duration) {
        let young = self.young_time.min(self.target.mul_f64(0.75)).min(time.mul_f64(0.75));
        let fitting = copied as f64 * (self.target - young).div_duration_f64(time - young);
        if !self.tables.stress {
            self.budget = (fitting as usize).min(self.budget + self.budget / 4).max(MIN_BUDGET);
        }
    }
}

impl Style for G1 {
    fn start_marking(&mut self) -> Option<Arc<Snapshot>> {
        self.regions.extents().iter().for_each(|extent| self.snapshot.record(&extent.range));
        snapshot::start_logging(self.tables.old.end);
        self.rounds = 0;
        Some(self.snapshot.clone())
    }

    fn catch_up(&mut self, marker: &mut Marker, is_drained: bool) -> bool {
        let log = snapshot::take_log();
        self.rounds += u32::from(is_drained);
        let is_done = is_drained && (log.len() < SHORT_LOG || self.rounds > MAX_ROUNDS);
        marker.push_all(log);
        is_done
    }

    fn catching_up_phase(&self) -> ConcurrentPhase {
        ConcurrentPhase::Mark
    }

    fn rescan(&mut self, marker: &mut Marker, _: &mut Crew) {
        marker.push_all(snapshot::take_log());
    }

    unsafe fn end_marking(&mut self, _: usize) -> usize {
        snapshot::stop_logging();
        let ((regions, current), mut total) = (self.regions.survey(), 0);
        for region in regions {
            let objects = region.objects.range;
            let (start, (top_at_start, marked)) = (objects.start, self.snapshot.take(objects.start));
            let live = marked + (objects.end - top_at_start);
            total += if region.humongous { live.next_multiple_of(self.regions.size) } else { live };
            if live == 0 {
                self.empty.push(start);
            } else if !region.humongous {
                if live < objects.len() {
                    // SAFETY: the caller's promise.
                    unsafe { self.regions.start_sweeping(start..top_at_start) };
                    self.unswept.push(start);
                }
                self.candidates.extend((Some(start) != current).then_some(Candidate { objects, live }));
            }
        }
        total
    }

    fn sweep(&mut self) -> bool {
        if let Some(&region) = self.unswept.last() {
            if !self.regions.sweep(region) {
                self.unswept.pop();
            }
        } else if let Some(mut objects) = self.unscanned.pop() {
            if let Some(step) = pieces(objects.clone(), REBUILD_STEP).next() {
                objects.start = step.end;
                self.unscanned.push(objects);
                // SAFETY: these objects were there at the cleanup, and every region has been swept.
                with_width!(W => unsafe { self.ranks.ranks().rebuild::<W>(&self.tables, step) });
            }
        } else {
            return false;
        }
        true
    }

    fn adjust<'a>(&'a self, job: &mut Job<'a>, _: bool) {
        let highest = self.groups.iter().take(self.chosen).next_back().map_or(DIRTY, |group| group.rank);
        job.groups = self.ranks().map(|ranks| (ranks, highest));
    }

    fn abort(&mut self) {
        snapshot::stop_logging();
        self.regions.extents().iter().for_each(|extent| _ = self.snapshot.take(extent.range.start));
        let regions = self.groups.drain(..).flat_map(|group| group.regions);
        regions.for_each(|region| self.ranks.set(region.start, UNRANKED));
        self.unswept.clear();
        self.unscanned.clear();
    }

    fn mixed(&mut self) -> Option<&mut dyn Mixed> {
        Some(self)
    }
}

impl Mixed for G1 {
    fn clean_up(&mut self, target: usize) {
        // SAFETY: marking found nothing live in them.
        self.empty.drain(..).for_each(|region| unsafe { self.regions.free(region) });
        let (mut candidates, size) = (std::mem::take(&mut self.candidates), self.regions.size);
        candidates.sort_by_key(|candidate| candidate.live);
        let mut excess = self.regions.footprint().saturating_sub(target);
        candidates.retain(|candidate| {
            let percent = if excess > 0 { DENSE_PERCENT } else { SPARSE_PERCENT };
            excess = excess.saturating_sub(size - candidate.live);
            self.tables.stress || candidate.live <= size / 100 * percent
        });
        // Their remembered sets take a pass over the whole old generation, which a few regions do not repay.
        let gain: usize = candidates.iter().map(|candidate| size - candidate.live).sum();
        if self.tables.stress || gain > self.regions.footprint() / 32 {
            self.form_groups(candidates);
        }
        if self.has_groups() {
            self.unscanned = self.regions.extents().into_iter().rev().map(|extent| extent.range).collect();
        }
    }

    fn has_groups(&self) -> bool {
        !self.groups.is_empty()
    }

    fn ranks(&self) -> Option<Ranks<'_>> {
        self.has_groups().then(|| self.ranks.ranks())
    }

    fn choose(&mut self, least: usize) {
        let (room, mut live, mut freed) = (self.regions.room(), 0, 0);
        let fits = |group: &&Group| {
            let is_needed = freed < least;
            live += group.live;
            freed += group.regions.len() * self.regions.size - group.live;
            live <= room && (live <= self.budget || is_needed)
        };
        self.chosen = self.groups.iter().take_while(fits).count().max(1).min(self.groups.len());
        self.mixed_collections += 1;
        self.regions
            .refuse_evacuation(self.tables.stress && self.mixed_collections.is_multiple_of(STRESS_FAILURE_PERIOD));
    }

    unsafe fn evacuated(&mut self, findings: &mut Findings, time: Duration) {
        let groups: Vec<_> = self.groups.drain(..std::mem::take(&mut self.chosen)).collect();
        if groups.is_empty() {
            return self.young_time = time;
        }
        self.learn(groups.iter().map(|group| group.live).sum(), time);
        findings.stayed.sort_unstable_by_key(|stayed| stayed.range.start);
        for region in groups.into_iter().flat_map(|group| group.regions) {
            let index = |address| findings.stayed.partition_point(|stayed| stayed.range.start < address);
            let stayed = findings.stayed[index(region.start)..index(region.end)].iter();
            // SAFETY: the caller's promise.
            unsafe { self.reclaim(region, stayed.map(|stayed| stayed.range.clone())) };
        }
    }
}

impl Drop for G1 {
    fn drop(&mut self) {
        snapshot::stop_logging();
    }
}

//! Copies the live objects of the young generation, and of some old regions for G1, with any number of workers.

mod targets;
mod worker;

use crate::ages::AgeTable;
use crate::card::DIRTY;
use crate::claims::Claims;
use crate::gang::Gang;
use crate::generations::Generations;
use crate::old::Buffer;
use crate::pool::Pool;
use crate::references::{self, Discovered, Discovery, Pending, Tracer};
use crate::remembered::Ranks;
use crate::runtime::{Phase, Vm};
use crate::stopwatch::Stopwatch;
use crate::sync::{Mutex, lock};
use crate::tables::Extent;
use crate::verifier::RootCheck;
use crate::width::{Width, with_width};
use crate::worklist::Worklist;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use targets::{Ranked, Targets, Young};
use worker::Worker;

/// With this many locks for each worker, two seldom want the same one for different blocks.
const LOCKS_PER_WORKER: usize = 128;

pub struct Job<'a> {
    pub heap: &'a Generations,
    pub workers: usize,
    pub tenuring_threshold: u32,
    /// What a card says once it has been scanned.
    pub scanned_card: u8,
    /// G1's ranks while it has groups, and the highest rank that is to be emptied.
    pub groups: Option<(Ranks<'a>, u8)>,
}

/// An old object for which there was no room.
pub struct Stayed {
    pub range: Range<usize>,
    header: u64,
}

#[derive(Default)]
pub struct Findings {
    pub ages: AgeTable,
    pub stayed: Vec<Stayed>,
    /// The bytes of the copied objects that are [`BULKY`](crate::sizing::BULKY).
    pub bulky: usize,
    /// The bytes that were copied from the survivor space.
    pub recopied: usize,
    discovered: Discovered,
}

impl Findings {
    fn merge(&mut self, mut other: Self) {
        self.ages.merge(&other.ages);
        self.bulky += other.bulky;
        self.recopied += other.recopied;
        self.stayed.append(&mut other.stayed);
        self.discovered.merge(other.discovered);
    }
}

impl Job<'_> {
    /// Whether old objects move.
    pub fn is_mixed(&self) -> bool {
        self.groups.is_some_and(|(_, highest)| highest > DIRTY)
    }

    /// Moves every live object out, and updates the VM's roots.
    ///
    /// # Safety
    /// As [`Heap::collect`](crate::Heap::collect).
    pub unsafe fn run(&self, vm: &mut dyn Vm, gang: &mut Gang, watch: &mut Stopwatch) -> (Findings, Pending) {
        let young = Young::new(self.heap.condemned());
        let ranked = self.groups.map(|(ranks, highest)| Ranked { young, ranks, highest });
        with_width!(W => match (ranked, self.workers > 1) {
            (None, false) => self.run_as::<W, _, false>(young, vm, gang, watch),
            (None, true) => self.run_as::<W, _, true>(young, vm, gang, watch),
            (Some(ranked), false) => self.run_as::<W, _, false>(ranked, vm, gang, watch),
            (Some(ranked), true) => self.run_as::<W, _, true>(ranked, vm, gang, watch),
        })
    }

    fn run_as<W: Width, T: Targets<W>, const SHARED: bool>(
        &self,
        targets: T,
        vm: &mut dyn Vm,
        gang: &mut Gang,
        watch: &mut Stopwatch,
    ) -> (Findings, Pending) {
        let (mut extents, check) = (self.heap.old.extents(), RootCheck::new(self.heap));
        extents.retain(|extent| !targets.contains(extent.range.start));
        let claims = &Claims::new(if SHARED { LOCKS_PER_WORKER * self.workers } else { 1 });
        let lead = Worker::<W, T, SHARED>::new(self, targets, claims, Discovery::SparingSoft);
        let mut team = Team { job: self, targets, claims, gang, lead, offered: Vec::new() };
        let mut stripes = Extent::stripes(&extents);
        if self.heap.old.reuses_gaps() {
            team.scan_cards(&std::mem::take(&mut stripes));
            watch.lap("Scan Cards");
        }
        vm.list_roots(if self.is_mixed() { Phase::Mixed } else { Phase::Young }, &mut |slot| {
            // SAFETY: the VM passes valid slots.
            team.lead.visit_root(check.root(unsafe { &mut *slot }));
        });
        watch.lap("Scan Roots");
        team.trace(&stripes);
        watch.lap("Object Copy");
        let pending = references::process(&mut team);
        watch.lap("Reference Processing");
        vm.sweep_weak_roots(false, &mut |address| team.lead.survivor(address));
        watch.lap("Weak Processing");
        let findings = team.lead.finish();
        for stayed in &findings.stayed {
            // SAFETY: it is the object's own header, which has pointed to itself until now.
            unsafe { (stayed.range.start as *mut u64).write(stayed.header) };
        }
        (findings, pending)
    }

    fn retire_survivors(&self, buffer: &mut Buffer) {
        let free = std::mem::take(&mut buffer.free);
        if !self.heap.spare().take_back(&free) {
            // SAFETY: nothing was copied there.
            unsafe { self.heap.tables.fill(free) };
        }
    }
}

/// The thread that asked for the pause leads, and calls the gang for the long parts.
struct Team<'a, W, T, const SHARED: bool> {
    job: &'a Job<'a>,
    targets: T,
    claims: &'a Claims,
    gang: &'a mut Gang,
    lead: Worker<'a, W, T, SHARED>,
    /// Slots that the helpers have found but not followed.
    offered: Vec<Worklist>,
}

impl<'a, W: Width, T: Targets<W>, const SHARED: bool> Team<'a, W, T, SHARED> {
    /// Runs `work` on every worker. It gets the stripes that no other worker has taken.
    fn together(
        &mut self,
        stripes: &[Extent],
        join: impl Fn() + Sync,
        work: impl Fn(&mut Worker<'a, W, T, SHARED>, &mut dyn Iterator<Item = &Extent>) + Sync,
    ) {
        let (job, targets, discovery) = (self.job, self.targets, self.lead.findings.discovered.mode);
        let (claims, next, results) = (self.claims, AtomicUsize::new(0), Mutex::new(Vec::new()));
        let share = || std::iter::from_fn(|| stripes.get(next.fetch_add(1, Relaxed)));
        let help = || {
            let mut helper = Worker::new(job, targets, claims, discovery);
            join();
            work(&mut helper, &mut share());
            let result = (std::mem::take(&mut helper.work), helper.finish());
            lock(&results).push(result);
        };
        self.gang.run(if SHARED { job.workers } else { 1 }, &help, || work(&mut self.lead, &mut share()));
        for (work, findings) in lock(&results).drain(..) {
            self.offered.extend((!work.is_empty()).then_some(work));
            self.lead.findings.merge(findings);
        }
    }

    /// Finds slots, but copies nothing yet.
    fn scan_cards(&mut self, stripes: &[Extent]) {
        self.together(
            stripes,
            || {},
            |worker, stripes| {
                let mut runs = Vec::new();
                stripes.for_each(|stripe| worker.scan_cards(stripe, &mut runs, None));
            },
        );
    }

    /// Follows everything that is pending, and the cards of these stripes.
    fn trace(&mut self, stripes: &[Extent]) {
        let pool = Pool::new(std::mem::take(&mut self.offered));
        self.together(
            stripes,
            || pool.join(),
            |worker, stripes| {
                let mut runs = Vec::new();
                stripes.for_each(|stripe| worker.scan_cards(stripe, &mut runs, Some(&pool)));
                worker.drain(&pool);
                while let Some(work) = pool.next() {
                    worker.work = work;
                    worker.drain(&pool);
                }
            },
        );
    }
}

impl<W: Width, T: Targets<W>, const SHARED: bool> Tracer for Team<'_, W, T, SHARED> {
    fn close_discovery(&mut self) -> Discovered {
        std::mem::take(&mut self.lead.findings.discovered)
    }

    fn survivor(&self, address: usize) -> Option<usize> {
        self.lead.survivor(address)
    }

    fn keep_alive(&mut self, slot: usize) {
        self.lead.work.stack.push(slot);
    }

    fn drain(&mut self) {
        if !self.lead.work.is_empty() {
            self.trace(&[]);
        }
    }
}

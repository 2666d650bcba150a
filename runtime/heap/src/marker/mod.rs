//! Marks every word of every reachable object, with any number of workers, in a pause or beside the program.
//!
//! Workers never call the VM. They note the classes, mirrors and loaders that they meet, and the VM hears of those in a
//! pause, where it answers with more roots.

mod worker;

use crate::barrier::load_reference;
use crate::compactor::Crossings;
use crate::gang::Gang;
use crate::object::{Object, REFERENT, each_slot, overlap};
use crate::pool::Pool;
use crate::references::{self, Discovered, Discovery, Pending, Tracer};
use crate::runtime::{Phase, Vm};
use crate::snapshot::Snapshot;
use crate::sync::{Mutex, lock};
use crate::tables::Tables;
use crate::verifier::RootCheck;
use crate::width::{Width, with_width};
use crate::worklist::Worklist;
use rustc_hash::FxHashSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tubruk_abi::ShapeKind;
use worker::Worker;

/// Tells a worker to leave the rest for later.
pub type Interrupt<'a> = &'a (dyn Fn() -> bool + Sync);

/// What a marking covers and records.
pub struct Scope {
    pub tables: Arc<Tables>,
    /// Objects from here on count as live, and are not scanned.
    pub end: usize,
    /// So do those that are not in this.
    pub snapshot: Option<Arc<Snapshot>>,
    /// For a marking that ends in compaction.
    pub crossings: Option<Crossings>,
}

impl Scope {
    /// Whether this is an object that would be dead if marking ended now.
    #[inline]
    pub fn is_unmarked(&self, address: usize) -> bool {
        (1..self.end).contains(&address)
            && !self.tables.marks.bits().is_set(address)
            && self.snapshot.as_ref().is_none_or(|snapshot| snapshot.contains(address))
    }

    fn survivor(&self, address: usize) -> Option<usize> {
        (address != 0 && !self.is_unmarked(address)).then_some(address)
    }

    /// Finds what the marked objects in some cards point to that is not marked.
    ///
    /// # Safety
    /// The cards have been in use in the old generation, and no thread is marking.
    pub unsafe fn rescan(&self, cards: &Range<usize>, found: &mut Rescanned) {
        let mut scan = |object: Object| {
            with_width!(W => object.strong_slots::<W>(|run| each_slot::<W>(overlap(&run, cards), |slot| {
                // SAFETY: it is a slot of a marked object.
                let target = unsafe { W::load(slot) };
                found.targets.extend(self.is_unmarked(target).then_some(target));
            })));
            let has_referent = object.has_referent() && cards.contains(&(object.address + REFERENT));
            found.references.extend(has_referent.then_some(object.address));
        };
        // SAFETY: the caller's promise. Only marked objects are read.
        unsafe { self.tables.walk_cards(cards, &self.tables.old, &mut scan) };
    }
}

#[derive(Default)]
pub struct Rescanned {
    targets: Vec<usize>,
    references: Vec<usize>,
}

#[derive(Default)]
struct Findings {
    bytes: usize,
    discovered: Discovered,
    /// The unloadable classes of marked objects.
    classes: FxHashSet<u32>,
    /// Mirrors and loaders.
    holders: Vec<usize>,
}

pub struct Marker {
    pub scope: Scope,
    /// What has not been followed: this, and `postponed`.
    roots: Worklist,
    postponed: Vec<Worklist>,
    bytes: usize,
    discovered: Discovered,
    /// The classes and holders, in the order in which they were met, and how many of each the VM has heard of.
    known_classes: FxHashSet<u32>,
    classes: Vec<u32>,
    holders: Vec<usize>,
    reported: (usize, usize),
}

/// The means to mark in a pause.
pub struct Crew<'a> {
    pub vm: &'a mut dyn Vm,
    pub gang: &'a mut Gang,
    pub workers: usize,
}

impl Marker {
    /// # Safety
    /// The bitmap is clear. Whatever the marker is given is zero or an object, and no covered object moves meanwhile.
    pub unsafe fn new(scope: Scope, clear_soft: bool) -> Self {
        Self {
            scope,
            roots: Worklist::default(),
            postponed: Vec::new(),
            bytes: 0,
            discovered: Discovered::new(if clear_soft { Discovery::All } else { Discovery::SparingSoft }),
            known_classes: FxHashSet::default(),
            classes: Vec::new(),
            holders: Vec::new(),
            reported: (0, 0),
        }
    }

    pub fn marked_bytes(&self) -> usize {
        self.bytes
    }

    pub fn into_crossings(self) -> Option<Crossings> {
        self.scope.crossings
    }

    pub fn push_all(&mut self, mut addresses: Vec<usize>) {
        addresses.retain(|address| (1..self.scope.end).contains(address));
        self.postponed.extend((!addresses.is_empty()).then(|| Worklist { stack: addresses, ..Worklist::default() }));
    }

    fn push(&mut self, address: usize) {
        self.roots.stack.extend(self.scope.is_unmarked(address).then_some(address));
    }

    pub fn push_rescanned(&mut self, found: Rescanned) {
        self.push_all(found.targets);
        for reference in found.references {
            // SAFETY: it is a marked reference.
            let (object, referent) = unsafe { (Object::at(reference), load_reference(reference + REFERENT)) };
            if self.scope.is_unmarked(referent) && !self.discovered.offer(object) {
                self.push(referent);
            }
        }
    }

    fn note_class(&mut self, class: u32) {
        self.classes.extend(self.known_classes.insert(class).then_some(class));
    }

    /// Takes the VM's roots. The VM forgets which classes were reached, so it will hear of all of them again.
    pub fn scan_roots(&mut self, vm: &mut dyn Vm, check: &RootCheck) {
        self.reported = (0, 0);
        // SAFETY: the VM passes valid slots.
        vm.list_roots(Phase::Mark, &mut |slot| self.push(*check.root(unsafe { &mut *slot })));
    }

    /// Follows everything that is pending, and tells whether it got to the end.
    pub fn trace(&mut self, gang: &mut Gang, workers: usize, interrupt: Interrupt) -> bool {
        /// A trace gets helpers once it has lasted for this many glances.
        const ALONE: usize = 4;
        let glances = AtomicUsize::new(0);
        let outgrown = || workers > 1 && glances.fetch_add(1, Relaxed) >= ALONE || interrupt();
        with_width!(W => {
            self.trace_as::<W, false>(gang, 1, &outgrown)
                || workers > 1 && !interrupt() && self.trace_as::<W, true>(gang, workers, interrupt)
        })
    }

    fn trace_as<W: Width, const SHARED: bool>(
        &mut self,
        gang: &mut Gang,
        workers: usize,
        interrupt: Interrupt,
    ) -> bool {
        self.postponed.extend((!self.roots.is_empty()).then(|| std::mem::take(&mut self.roots)));
        if self.postponed.is_empty() {
            return true;
        }
        let (pool, results) = (Pool::new(std::mem::take(&mut self.postponed)), Mutex::new(Vec::new()));
        let work = || {
            let mut worker = Worker::<W, SHARED>::new(&self.scope, self.discovered.mode);
            worker.run(&pool, interrupt);
            lock(&results).push(worker.findings);
        };
        let help = || {
            pool.join();
            work();
        };
        gang.run(workers, &help, work);
        for mut findings in lock(&results).drain(..) {
            self.bytes += findings.bytes;
            self.discovered.merge(findings.discovered);
            self.holders.append(&mut findings.holders);
            findings.classes.into_iter().for_each(|class| self.note_class(class));
        }
        self.postponed = pool.remaining();
        self.postponed.is_empty()
    }

    /// In a pause: as [`Marker::trace`], and with the roots of the classes that are reached.
    pub fn trace_with_classes(&mut self, crew: &mut Crew, interrupt: Interrupt) -> bool {
        while self.trace(crew.gang, crew.workers, interrupt) {
            let (classes, holders) = std::mem::replace(&mut self.reported, (self.classes.len(), self.holders.len()));
            let mut roots = Vec::new();
            // SAFETY: the VM passes valid slots.
            let visit = &mut |slot: *mut usize| roots.push(unsafe { *slot });
            self.classes[classes..].iter().for_each(|&class| crew.vm.keep_class(class, visit));
            for &holder in &self.holders[holders..] {
                // SAFETY: it is live.
                let object = unsafe { Object::at(holder) };
                match object.mirrored_class() {
                    Some(class) => crew.vm.keep_class(class, visit),
                    None if object.shape.kind == ShapeKind::Loader => crew.vm.keep_loader(holder, visit),
                    None => {}
                }
            }
            if roots.is_empty() {
                return true;
            }
            self.push_all(roots);
        }
        false
    }

    /// In a pause: ends the marking, and decides the fate of references and of the VM's weak roots.
    pub fn complete(&mut self, crew: &mut Crew) -> Pending {
        let pending = references::process(&mut Completion { marker: self, crew });
        crew.vm.sweep_weak_roots(true, &mut |address| self.scope.survivor(address));
        pending
    }
}

struct Completion<'a, 'b> {
    marker: &'a mut Marker,
    crew: &'a mut Crew<'b>,
}

impl Tracer for Completion<'_, '_> {
    fn close_discovery(&mut self) -> Discovered {
        self.marker.discovered.remove_duplicates();
        std::mem::take(&mut self.marker.discovered)
    }

    fn survivor(&self, address: usize) -> Option<usize> {
        self.marker.scope.survivor(address)
    }

    fn keep_alive(&mut self, slot: usize) {
        // SAFETY: it is the slot of a marked reference.
        self.marker.push(unsafe { load_reference(slot) });
    }

    fn drain(&mut self) {
        self.marker.trace_with_classes(self.crew, &|| false);
    }
}

//! Concurrent mark and sweep. Marking follows the program by incremental update: a young collection leaves each dirty
//! card modified, and the marked objects in those are scanned again, first beside the program and then in the remark.

use super::cycle::Style;
use crate::card::{CLEAN, MODIFIED};
use crate::evacuator::Job;
use crate::marker::{Crew, Marker, Rescanned};
use crate::old::{FreeLists, OldSpace};
use crate::report::ConcurrentPhase;
use crate::snapshot::Snapshot;
use crate::sync::{Mutex, lock};
use crate::tables::{Extent, Tables};
use std::sync::Arc;

/// Precleaning stops after a pass that found fewer cards than this, or not a third fewer than the one before.
const FEW_CARDS: usize = 1000;

pub struct Cms {
    tables: Arc<Tables>,
    space: Arc<FreeLists>,
    /// What is left of this pass of precleaning.
    stripes: Vec<Extent>,
    cards_in_pass: usize,
    cards_in_last_pass: Option<usize>,
}

impl Cms {
    pub fn new(tables: Arc<Tables>, space: Arc<FreeLists>) -> Self {
        Self { tables, space, stripes: Vec::new(), cards_in_pass: 0, cards_in_last_pass: None }
    }

    fn restart_precleaning(&mut self) {
        (self.stripes, self.cards_in_last_pass) = (Vec::new(), None);
        self.cards_in_pass = usize::MAX;
    }
}

impl Style for Cms {
    fn start_marking(&mut self) -> Option<Arc<Snapshot>> {
        self.restart_precleaning();
        None
    }

    fn catch_up(&mut self, marker: &mut Marker, is_drained: bool) -> bool {
        if !is_drained {
            return false;
        }
        let Some(stripe) = self.stripes.pop() else {
            let cards = std::mem::take(&mut self.cards_in_pass);
            self.stripes = Extent::stripes(&self.space.extents());
            return self
                .cards_in_last_pass
                .replace(cards)
                .is_some_and(|last| cards < FEW_CARDS || cards > last / 3 * 2);
        };
        let mut found = Rescanned::default();
        self.tables.cards.take_modified(stripe.range, |card| {
            self.cards_in_pass += 1;
            // SAFETY: a pause found the card in use, and this thread is the only marker.
            unsafe { marker.scope.rescan(&card, &mut found) };
        });
        marker.push_rescanned(found);
        false
    }

    fn catching_up_phase(&self) -> ConcurrentPhase {
        ConcurrentPhase::Preclean
    }

    fn rescan(&mut self, marker: &mut Marker, crew: &mut Crew) {
        let (cards, stripes) = (&self.tables.cards, Extent::stripes(&self.space.extents()));
        let (scope, results) = (&marker.scope, Mutex::new(Vec::new()));
        crew.gang.for_each(crew.workers, stripes.len(), |index| {
            let mut found = Rescanned::default();
            // There are no young objects, so no card has to stay dirty.
            // SAFETY: the cards are in use, and marking has paused.
            cards.take(stripes[index].range.clone(), MODIFIED, CLEAN, |run| unsafe { scope.rescan(&run, &mut found) });
            lock(&results).push(found);
        });
        lock(&results).drain(..).for_each(|found| marker.push_rescanned(found));
        self.restart_precleaning();
    }

    unsafe fn end_marking(&mut self, marked: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.space.start_sweeping(marked) };
        marked
    }

    fn sweep(&mut self) -> bool {
        self.space.sweep()
    }

    fn adjust(&self, job: &mut Job, is_marking: bool) {
        if is_marking {
            job.scanned_card = MODIFIED;
        }
    }

    fn abort(&mut self) {}
}

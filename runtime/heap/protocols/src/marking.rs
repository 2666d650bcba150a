//! Concurrent marking against a program that uses its barriers with no fence. Joining a thread stands for a safepoint.

use crate::card::{self, CLEAN, DIRTY, FIRST_GROUP, MODIFIED};
use crate::check;
use crate::sync::{AtomicU8, AtomicUsize};
use loom::thread::{self, JoinHandle};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

const ROOT: usize = 1;
const HOLDER: usize = 2;
const HIDDEN: usize = 3;

/// Objects with a card each and two slots. At first the root points to the holder, and that to the hidden object.
struct Graph {
    slots: [[AtomicUsize; 2]; 4],
    cards: [AtomicU8; 4],
}

impl Graph {
    fn new(cards: u8) -> Arc<Self> {
        let slots = [0, HOLDER, HIDDEN, 0].map(|target| [target, 0].map(AtomicUsize::new));
        Arc::new(Self { slots, cards: [cards; 4].map(AtomicU8::new) })
    }

    /// Gives what the snapshot barrier logs. A relaxed swap orders no more than the program's plain accesses do, but loom
    /// misses the races of a store that follows its own load, and may order a plain store inside another thread's swap.
    fn store(&self, object: usize, index: usize, target: usize) -> usize {
        let overwritten = self.slots[object][index].swap(target, Relaxed);
        self.cards[object].swap(DIRTY, Relaxed);
        overwritten
    }

    /// A thread that moves the hidden object to the root, which may have been scanned, and gives its log.
    fn hide(self: &Arc<Self>) -> JoinHandle<[usize; 2]> {
        let graph = self.clone();
        thread::spawn(move || [graph.store(ROOT, 1, HIDDEN), graph.store(HOLDER, 0, 0)])
    }

    fn scan(&self, object: usize, marked: &mut BTreeSet<usize>) {
        let targets = self.slots[object].each_ref().map(|slot| slot.load(Relaxed));
        targets.into_iter().for_each(|target| self.mark(target, marked));
    }

    fn mark(&self, object: usize, marked: &mut BTreeSet<usize>) {
        if object != 0 && marked.insert(object) {
            self.scan(object, marked);
        }
    }
}

fn snapshot_marking(uses_log: bool) {
    check(move || {
        let (graph, mut marked) = (Graph::new(CLEAN), BTreeSet::new());
        let program = graph.hide();
        graph.mark(ROOT, &mut marked);
        program.join().unwrap().into_iter().filter(|_| uses_log).for_each(|logged| graph.mark(logged, &mut marked));
        assert!(marked.contains(&HIDDEN), "an object was lost");
    });
}

#[test]
fn the_snapshot_barrier_loses_nothing() {
    snapshot_marking(true);
}

#[test]
#[should_panic(expected = "an object was lost")]
fn the_check_finds_the_loss_without_a_barrier() {
    snapshot_marking(false);
}

#[test]
fn incremental_update_with_precleaning_loses_nothing() {
    check(|| {
        let (graph, mut marked) = (Graph::new(MODIFIED), BTreeSet::new());
        let program = graph.hide();
        graph.mark(ROOT, &mut marked);
        if card::take_modified(&graph.cards[ROOT]) {
            graph.scan(ROOT, &mut marked);
        }
        program.join().unwrap();
        if graph.cards[ROOT].load(Relaxed) != CLEAN {
            graph.scan(ROOT, &mut marked);
        }
        assert!(marked.contains(&HIDDEN));
    });
}

#[test]
fn rebuilding_a_remembered_set_never_hides_a_store_or_a_lower_rank() {
    for stores in [false, true] {
        check(move || {
            let graph = Graph::new(CLEAN);
            let shared = graph.clone();
            let other = thread::spawn(move || match stores {
                true => _ = shared.store(ROOT, 1, HIDDEN),
                false => card::remember(&shared.cards[ROOT], FIRST_GROUP),
            });
            card::remember(&graph.cards[ROOT], FIRST_GROUP + 1);
            other.join().unwrap();
            assert_eq!(graph.cards[ROOT].load(Relaxed), if stores { DIRTY } else { FIRST_GROUP });
        });
    }
}

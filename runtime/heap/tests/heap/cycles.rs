//! When concurrent cycles start, what they achieve, and how they fail.

use crate::MB;
use crate::classes::{Class, element};
use crate::limits::{list_length, push, with_list};
use crate::mutator::{BACKGROUND, CONCURRENT, FULL, Mutator, YOUNG, config, kinds, load, read, store, write};
use std::time::Duration;
use tubruk_heap::{Cause, Collector, HeapConfig, PauseKind};

const COLLECTORS: [Collector; 2] = [Collector::ConcMarkSweep, Collector::G1];

/// Replaces the entries of a table at random, and checks them all at the end.
fn churn(vm: &mut Mutator, entries: usize, steps_per_entry: f64) {
    let (mut rng, mut expected, mut credit) = (fastrand::Rng::with_seed(1), vec![0; entries], 0.0);
    vm.roots.0[0] = vm.allocate(Class::Objects, entries).unwrap();
    for turn in 0..8 * entries {
        let (index, length) = (if turn < entries { turn } else { rng.usize(..entries) }, 4 << rng.usize(..8));
        let entry = vm.allocate(Class::Bytes, length).unwrap();
        expected[index] = turn as u32;
        write(entry + 12, turn as u32);
        store(vm.roots.0[0] + element(index), entry);
        credit += steps_per_entry;
        while credit >= 1.0 {
            credit -= 1.0;
            if !vm.heap.step() {
                vm.collect(BACKGROUND);
            }
        }
    }
    assert!((0..entries).map(|index| read(load(vm.roots.0[0] + element(index)) + 12)).eq(expected));
}

#[test]
fn steady_replacement_needs_no_full_collection_even_if_the_background_thread_starves() {
    for (collector, steps) in COLLECTORS.into_iter().flat_map(|collector| [(collector, 0.05), (collector, 0.0)]) {
        let patient = HeapConfig { max_pause: Some(Duration::from_secs(5)), ..config(collector, 48 * MB) };
        let mut vm = with_list(HeapConfig { young: Some(2 * MB), initiating_occupancy_percent: Some(50), ..patient });
        churn(&mut vm, 100_000, steps);
        let log: Vec<_> = vm.pauses.iter().map(|pause| (pause.kind, pause.after.old.used / MB)).collect();
        let count = |kind| vm.count(|pause| pause.kind == kind);
        assert!(count(PauseKind::Full) == 0 && count(PauseKind::Remark) >= 2, "{collector:?} {steps}: {log:?}");
        assert_eq!(count(PauseKind::Mixed) > 0, collector == Collector::G1);
    }
}

#[test]
fn the_default_collector_compacts_only_a_small_heap() {
    let mut vm = with_list(HeapConfig::new(4096 * MB));
    while vm.count(|pause| pause.kind == PauseKind::InitialMark) == 0 {
        push(&mut vm, MB).unwrap();
    }
    let (last_full, first_mark) = [PauseKind::Full, PauseKind::InitialMark]
        .map(|kind| vm.pauses.iter().rfind(|pause| pause.kind == kind).unwrap().before.old.used / MB)
        .into();
    assert!((64..=170).contains(&last_full) && (140..=320).contains(&first_mark), "{last_full} {first_mark}");
}

#[test]
fn a_cycle_starts_at_the_occupancy_that_was_asked_for() {
    for collector in COLLECTORS {
        let mut vm = with_list(HeapConfig { initiating_occupancy_percent: Some(50), ..config(collector, 200 * MB) });
        while vm.count(|pause| pause.kind == PauseKind::InitialMark) == 0 {
            push(&mut vm, 4 * MB).unwrap();
        }
        assert!((88 * MB..=104 * MB).contains(&vm.heap.usage().old.used), "{:?}", vm.heap.usage());
    }
}

#[test]
fn a_cycle_that_cannot_free_enough_in_time_ends_in_compaction() {
    for collector in COLLECTORS {
        let mut vm = with_list(config(collector, 64 * MB));
        push(&mut vm, 40 * MB).unwrap();
        vm.finish_cycle();
        assert_eq!(kinds(&vm.collect(CONCURRENT)), [PauseKind::Young, PauseKind::InitialMark]);
        // The marker holds the old array now.
        vm.roots.0[0] = 0;
        push(&mut vm, 60 * MB).unwrap();
        let last = vm.pauses.last().unwrap();
        assert_eq!((last.kind, last.cause), (PauseKind::Full, Some(Cause::ConcurrentModeFailure)));
        assert!(!vm.heap.step() && !tubruk_heap::is_marking());
    }
}

#[test]
fn scattered_free_memory_is_compacted_for_a_large_object() {
    for collector in COLLECTORS {
        let mut vm = with_list(config(collector, 64 * MB));
        for _ in 0..7 {
            push(&mut vm, 4 * MB).unwrap();
            let doomed = vm.allocate(Class::Bytes, 4 * MB - 12).unwrap();
            vm.roots.0.push(doomed);
        }
        vm.collect(FULL);
        vm.roots.0.truncate(1);
        vm.collect(CONCURRENT);
        vm.finish_cycle();
        let fulls = vm.heap.totals().full.count;
        push(&mut vm, 4 * MB).unwrap();
        assert_eq!((vm.heap.usage().old.used, vm.heap.totals().full.count), (32 * MB, fulls));
        push(&mut vm, 20 * MB).unwrap();
        assert_eq!((list_length(&vm), vm.heap.totals().full.count), (9, fulls + 1));
    }
}

#[test]
fn a_remark_with_too_much_to_do_goes_back_to_concurrent_marking() {
    let config = config(Collector::ConcMarkSweep, 256 * MB);
    let mut vm = with_list(HeapConfig { young: Some(40 * MB), max_pause: Some(Duration::from_millis(1)), ..config });
    vm.collect(CONCURRENT);
    while vm.heap.step() {}
    (0..MB).for_each(|_| push(&mut vm, 16).unwrap());
    assert_eq!(kinds(&vm.collect(YOUNG)), [PauseKind::Young, PauseKind::Remark]);
    vm.finish_cycle();
    assert_eq!((vm.count(|pause| pause.kind == PauseKind::Remark), list_length(&vm)), (2, MB));
}

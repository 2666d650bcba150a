//! Heaps at and near their limits.

use crate::classes::{Class, element, slot_size};
use crate::mutator::{FULL, Mutator, Roots, YOUNG, config, configs, kinds, load, store};
use crate::{KB, MB};
use std::time::Duration;
use tubruk_heap::{Cause, Collector, Exhaustion, Heap, HeapConfig, MAX_HEAP_SIZE, PauseKind, Request};

/// Adds an array to the list in the first root.
pub fn push(vm: &mut Mutator, size: usize) -> Option<()> {
    let array = vm.allocate(Class::Objects, (size - element(0)) / slot_size())?;
    store(array + element(0), vm.roots.0[0]);
    vm.roots.0[0] = array;
    Some(())
}

pub fn list_length(vm: &Mutator) -> usize {
    std::iter::successors(Some(vm.roots.0[0]), |&array| (array != 0).then(|| load(array + element(0)))).count() - 1
}

pub fn with_list(config: HeapConfig) -> Mutator {
    let mut vm = Mutator::new(config);
    vm.roots = Roots(vec![0]);
    vm
}

#[test]
fn nearly_all_of_the_maximum_is_usable_and_comes_back() {
    for (max, young) in [(2 * MB, None), (12 * MB, Some(4 * MB)), (6 * MB, Some(64 * MB))] {
        for (config, size) in configs(max).flat_map(|config| [64, 4 * KB, 100 * KB].map(|size| (config, size))) {
            // An object never crosses the end of a region, unless it has regions to itself.
            let percent = config.region_size().map_or(98, |_| if size > 4 * KB { 70 } else { 90 });
            let mut vm = with_list(HeapConfig { young, ..config });
            for _ in 0..2 {
                let count = std::iter::from_fn(|| push(&mut vm, size)).count();
                assert!((max / 100 * percent - size..=max).contains(&(count * size)), "{count} of {size}: {config:?}");
                assert_eq!(list_length(&vm), count);
                vm.roots.0[0] = 0;
            }
            assert!(vm.heap.totals().full.count < 50, "{:?}", vm.heap.totals());
        }
    }
}

#[test]
fn one_object_can_take_the_whole_heap_but_no_more() {
    for mut vm in configs(64 * MB).map(with_list) {
        vm.allocate(Class::Bytes, 5 * MB).unwrap();
        assert!(push(&mut vm, 64 * MB + 8).is_none());
        assert_eq!(vm.collect(Request { needed: usize::MAX, ..YOUNG }).exhausted, Some(Exhaustion::HeapSpace));
        assert!(
            vm.heap.allocate_old(usize::MAX).is_none() && vm.heap.allocate_buffer(usize::MAX, usize::MAX).is_none()
        );
        assert!(push(&mut vm, 64 * MB).is_some());
        assert!(push(&mut vm, 16).is_none());
        vm.roots.0[0] = 0;
        assert!(push(&mut vm, 16).is_some());
    }
}

#[test]
fn promotion_beyond_the_old_limit_loses_nothing() {
    for collector in [Collector::Serial, Collector::Parallel] {
        let mut vm = with_list(HeapConfig { young: Some(40 * MB), stress: true, ..config(collector, 128 * MB) });
        let old_limit = vm.heap.usage().old.committed;
        (0..30 * KB).for_each(|_| push(&mut vm, KB).unwrap());
        assert!(kinds(&vm.collect(YOUNG)) == [PauseKind::Young] && vm.heap.usage().old.used > old_limit);
        let pause = &vm.collect(YOUNG).pauses[0];
        assert_eq!((pause.kind, pause.cause, pause.after.used()), (PauseKind::Full, Some(Cause::Ergonomics), 30 * MB));
    }
}

#[test]
fn a_promotion_that_overruns_the_old_generation_is_reported() {
    for config in configs(30 * MB) {
        let mut vm = with_list(HeapConfig { young: Some(10 * MB), max_tenuring_threshold: Some(0), ..config });
        push(&mut vm, 17 * MB).unwrap();
        vm.collect(FULL);
        let count = vm.heap.usage().eden.committed / KB - 64;
        (0..count).for_each(|_| push(&mut vm, KB).unwrap());
        assert!(vm.collect(YOUNG).pauses[0].failed && list_length(&vm) == 1 + count, "{:?}", vm.pauses.last());
    }
}

#[test]
fn without_the_gamble_on_promotion_a_tight_old_generation_is_collected_first() {
    for (handle_promotion_failure, kind) in [(true, PauseKind::Young), (false, PauseKind::Full)] {
        let mut vm = with_list(HeapConfig { handle_promotion_failure, ..config(Collector::ParNew, 30 * MB) });
        push(&mut vm, 15 * MB).unwrap();
        (0..6 * KB).for_each(|_| _ = vm.allocate(Class::Bytes, KB));
        assert_eq!(kinds(&vm.collect(YOUNG)), [kind]);
    }
}

#[test]
fn soft_references_are_cleared_rather_than_failing() {
    for mut vm in configs(16 * MB).map(Mutator::<Roots>::new) {
        for size in [200 * KB; 200].into_iter().chain([15 * MB]) {
            let reference = vm.allocate(Class::Soft, 0).unwrap();
            vm.roots.0.push(reference);
            let array = vm.allocate(Class::Bytes, size).unwrap();
            store(vm.roots.0.last().unwrap() + 8, array);
        }
        assert_eq!(vm.roots.0.iter().filter(|&reference| load(reference + 8) != 0).count(), 1);
    }
}

#[test]
fn thrashing_ends_in_failure() {
    for config in configs(16 * MB) {
        let mut vm = with_list(HeapConfig { region_size: Some(64 * KB), ..config });
        (0..16 * KB - 140).for_each(|_| push(&mut vm, KB).unwrap());
        let before = vm.heap.totals().full.count;
        // Each array lives long enough to be promoted, in what is left of the heap.
        vm.roots.0.resize(60, 0);
        let failed = (0..100_000)
            .any(|turn| vm.allocate(Class::Bytes, KB - 12).map(|array| vm.roots.0[1 + turn % 59] = array).is_none());
        assert!(failed && vm.heap.totals().full.count - before <= 8, "{:?} {config:?}", vm.heap.totals());
        vm.roots.0.truncate(1);
        assert!(vm.allocate(Class::Bytes, KB).is_some(), "the handler gets what is left");
    }
}

#[test]
fn a_nearly_full_heap_still_serves_short_lived_objects() {
    for mut vm in configs(16 * MB).map(with_list) {
        (0..15 * KB).for_each(|_| push(&mut vm, KB).unwrap());
        assert!((0..100_000).all(|_| vm.allocate(Class::Bytes, KB).is_some()));
    }
}

#[test]
fn memory_is_given_back_down_to_the_initial_size() {
    let resident = || {
        let mut pages = vec![0u8; 128 * MB / 4096];
        // SAFETY: the range is mapped, and the vector has a byte for each page.
        let result = unsafe { libc::mincore(tubruk_abi::memory::HEAP.start as *mut _, 128 * MB, pages.as_mut_ptr()) };
        assert_eq!(result, 0);
        pages.iter().any(|page| page & 1 != 0)
    };
    for (initial, capacity) in [(None, 0..128 * MB), (Some(200 * MB), 200 * MB..201 * MB)] {
        for (config, when_idle) in configs(256 * MB).flat_map(|config| [(config, false), (config, true)]) {
            let mut vm = with_list(HeapConfig { initial, young: Some(10 * MB), ..config });
            (0..80).for_each(|_| push(&mut vm, MB).unwrap());
            vm.finish_cycle();
            assert!(resident());
            vm.roots.0[0] = 0;
            if when_idle {
                vm.heap.rest();
                vm.finish_cycle();
                assert_eq!(vm.pauses.last().unwrap().cause, Some(Cause::Idle));
            } else {
                vm.collect(FULL);
            }
            assert!(capacity.contains(&vm.heap.usage().committed()) && !resident(), "{config:?} {when_idle}");
        }
    }
}

#[test]
fn wide_references_reach_beyond_32_gigabytes() {
    let mut vm = with_list(HeapConfig { wide: true, ..config(Collector::Parallel, 40 << 30) });
    let size = Class::Longs.size(i32::MAX as usize);
    for array in [(); 2].map(|()| vm.heap.allocate_beyond(size).unwrap()) {
        crate::mutator::write(array + 4, Class::Longs.word());
        crate::mutator::write(array + 8, i32::MAX as u32);
    }
    (0..KB).for_each(|_| push(&mut vm, KB).unwrap());
    assert!(vm.roots.0[0] - tubruk_heap::WIDE_HEAP_START > 32 << 30);
    assert_eq!((vm.collect(FULL).pauses[0].after.used(), list_length(&vm)), (MB, KB));
}

#[test]
fn impossible_flags_are_refused_by_name() {
    let _occupant = Mutator::<Roots>::new(HeapConfig { young: Some(usize::MAX), ..HeapConfig::new(MAX_HEAP_SIZE) });
    let g1 = config(Collector::G1, 8 * MB);
    for (config, words) in [
        (HeapConfig::new(MB), "Too small"),
        (HeapConfig::new(usize::MAX), "over the limit"),
        (HeapConfig { initial: Some(9 * MB), ..g1 }, "Initial heap size"),
        (HeapConfig { survivor_ratio: Some(0), ..g1 }, "SurvivorRatio"),
        (HeapConfig { max_tenuring_threshold: Some(17), ..g1 }, "MaxTenuringThreshold"),
        (HeapConfig { parallel_threads: Some(0), ..g1 }, "ParallelGCThreads"),
        (HeapConfig { concurrent_threads: Some(3), ..g1 }, "ConcGCThreads is larger than ParallelGCThreads"),
        (HeapConfig { max_pause: Some(Duration::ZERO), ..g1 }, "MaxGCPauseMillis"),
        (HeapConfig { region_size: Some(4 * MB), ..g1 }, "G1HeapRegionSize"),
        (g1, "Could not reserve"),
    ] {
        let message = Heap::new(config).err().unwrap().to_string();
        assert!(message.contains(words), "{message}");
    }
}

//! Heaps at and near their limits.

use crate::classes::Class;
use crate::mutator::{Mutator, Roots, config, load, store};
use crate::{KB, MB};
use tubruk_heap::{Heap, HeapConfig, HeapError, MAX_HEAP_SIZE, Request};

const FULL: Request = Request { full: true, clear_soft: false, concurrent: false, background: false, needed: 0 };

/// Adds an array to the list in the first root.
fn push(vm: &mut Mutator, size: usize) -> Option<()> {
    let array = vm.allocate(Class::Objects, size / 4 - 3)?;
    store(array + 12, vm.roots.0[0]);
    vm.roots.0[0] = array;
    Some(())
}

fn with_list(config: HeapConfig) -> Mutator {
    let mut vm = Mutator::new(config);
    vm.roots = Roots(vec![0]);
    vm
}

#[test]
fn nearly_all_of_the_maximum_is_usable_and_comes_back() {
    for (max, young) in [(2 * MB, None), (30 * MB, None), (30 * MB, Some(10 * MB)), (16 * MB, Some(64 * MB))] {
        for size in [32, 4 * KB, 100 * KB] {
            let mut vm = with_list(HeapConfig { young, ..config(max) });
            for _ in 0..2 {
                let count = std::iter::from_fn(|| push(&mut vm, size)).count();
                assert!((max / 100 * 98 - size..=max).contains(&(count * size)), "{count} of {size} in {max}");
                let links = std::iter::successors(Some(vm.roots.0[0]), |&array| (array != 0).then(|| load(array + 12)));
                assert_eq!(links.count(), count + 1);
                vm.roots.0[0] = 0;
            }
            assert!(vm.heap.totals().full.count < 50, "{:?}", vm.heap.totals());
        }
    }
}

#[test]
fn one_object_can_take_the_whole_heap_but_no_more() {
    let mut vm = with_list(config(64 * MB));
    vm.allocate(Class::Bytes, 5 * MB).unwrap();
    assert!(push(&mut vm, 64 * MB + 8).is_none());
    assert!(vm.collect(Request { needed: usize::MAX, ..Request::default() }).exhausted);
    assert!(vm.heap.allocate_old(usize::MAX).is_none() && vm.heap.allocate_buffer(usize::MAX, usize::MAX).is_none());
    assert!(push(&mut vm, 64 * MB).is_some());
    assert!(push(&mut vm, 16).is_none());
    vm.roots.0[0] = 0;
    assert!(push(&mut vm, 16).is_some());
}

#[test]
fn promotion_beyond_the_old_limit_loses_nothing() {
    let mut vm = with_list(HeapConfig { young: Some(40 * MB), stress: true, ..config(128 * MB) });
    let old_limit = vm.heap.usage().old.committed;
    (0..30 * KB).for_each(|_| push(&mut vm, KB).unwrap());
    let report = vm.collect(Request::default());
    assert!(!report.full && report.after == 30 * MB && vm.heap.usage().old.used > old_limit);
    let report = vm.collect(Request::default());
    assert!(report.full && report.after == 30 * MB);
}

#[test]
fn soft_references_are_cleared_rather_than_failing() {
    let mut vm = Mutator::<Roots>::new(config(16 * MB));
    for size in [200 * KB; 200].into_iter().chain([15 * MB]) {
        let reference = vm.allocate(Class::Soft, 0).unwrap();
        vm.roots.0.push(reference);
        let array = vm.allocate(Class::Bytes, size).unwrap();
        store(vm.roots.0.last().unwrap() + 8, array);
    }
    assert_eq!(vm.roots.0.iter().filter(|&reference| load(reference + 8) != 0).count(), 1);
}

#[test]
fn thrashing_ends_in_failure() {
    let mut vm = with_list(config(16 * MB));
    (0..16 * KB - 100).for_each(|_| push(&mut vm, KB).unwrap());
    let before = vm.heap.totals().full.count;
    // Each array lives long enough to be promoted, in the last 100 KB of the heap.
    vm.roots.0.resize(60, 0);
    let failed = (0..100_000)
        .any(|turn| vm.allocate(Class::Bytes, KB - 12).map(|array| vm.roots.0[1 + turn % 59] = array).is_none());
    assert!(failed && vm.heap.totals().full.count - before <= 8, "{:?}", vm.heap.totals());
    assert!(vm.allocate(Class::Bytes, KB).is_some(), "the handler gets what is left");
}

#[test]
fn a_nearly_full_heap_still_serves_short_lived_objects() {
    let mut vm = with_list(config(16 * MB));
    (0..15 * KB).for_each(|_| push(&mut vm, KB).unwrap());
    assert!((0..100_000).all(|_| vm.allocate(Class::Bytes, KB).is_some()));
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
    for (initial, capacity) in [(None, 0..64 * MB), (Some(200 * MB), 200 * MB..201 * MB)] {
        let mut vm = with_list(HeapConfig { initial, young: Some(10 * MB), ..config(256 * MB) });
        (0..80).for_each(|_| push(&mut vm, MB).unwrap());
        assert!(resident());
        vm.roots.0[0] = 0;
        assert!(capacity.contains(&vm.collect(FULL).capacity));
        assert!(!resident());
    }
}

#[test]
fn impossible_sizes_are_refused() {
    let _occupant = Mutator::<Roots>::new(HeapConfig { young: Some(usize::MAX), ..config(MAX_HEAP_SIZE) });
    assert!(matches!(Heap::new(config(MB)), Err(HeapError::TooSmall)));
    assert!(matches!(Heap::new(config(usize::MAX)), Err(HeapError::TooLarge { .. })));
    let contradiction = HeapConfig { initial: Some(9 * MB), ..config(8 * MB) };
    assert!(matches!(Heap::new(contradiction), Err(HeapError::InitialOverMax)));
    assert!(matches!(Heap::new(config(8 * MB)), Err(HeapError::Reserve(_))));
}

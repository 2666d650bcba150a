//! Buffers, barriers, and what stress mode catches.

use crate::classes::Class;
use crate::mutator::{Mutator, Roots, configs, load, read, store, write};
use crate::{KB, MB};
use tubruk_abi::object::{CLASS, compress};
use tubruk_heap::{HeapConfig, POISON, Request, copy_references};

fn stressed() -> Mutator {
    Mutator::new(HeapConfig { stress: true, ..HeapConfig::new(32 * MB) })
}

#[test]
fn threads_get_disjoint_zeroed_buffers() {
    let mut vm = Mutator::<Roots>::new(HeapConfig::new(16 * MB));
    for request in [Request::default(), Request { full: true, ..Request::default() }, Request::default()] {
        let heap = &vm.heap;
        let fill = || {
            let buffers: Vec<_> = std::iter::from_fn(|| heap.allocate_buffer(8, 5001)).collect();
            for address in buffers.iter().flat_map(|buffer| buffer.clone().step_by(4)) {
                assert_eq!(read(address), 0);
                write(address, u32::MAX);
            }
            buffers
        };
        let mut buffers =
            std::thread::scope(|scope| [(); 3].map(|_| scope.spawn(fill)).map(|thread| thread.join().unwrap()))
                .concat();
        buffers.sort_by_key(|buffer| buffer.start);
        assert!(buffers.windows(2).all(|pair| pair[0].end == pair[1].start && pair[0].end % 8 == 0));
        assert_eq!(heap.usage().eden.used, heap.usage().eden.committed);
        assert_eq!(vm.collect(request).pauses[0].after.used(), 0);
    }
}

#[test]
fn large_arrays_start_old_and_zeroed() {
    for mut vm in configs(32 * MB).map(Mutator::<Roots>::new) {
        for length in (5 * MB..).step_by(100_004).take(12) {
            let array = vm.allocate(Class::Bytes, length).unwrap();
            assert!(!vm.heap.is_young(array));
            for address in (array + 12..array + 12 + length).step_by(4) {
                assert_eq!(read(address), 0);
                write(address, u32::MAX);
            }
        }
    }
}

#[test]
fn objects_over_the_pretenuring_size_start_old_except_in_g1() {
    for config in configs(32 * MB) {
        let mut vm = Mutator::<Roots>::new(HeapConfig { pretenure_size: Some(KB), ..config });
        let [small, large] = [KB - 12, KB].map(|length| vm.allocate(Class::Bytes, length).unwrap());
        assert!(vm.heap.is_young(small));
        assert_eq!(vm.heap.is_young(large), config.region_size().is_some());
    }
}

#[test]
fn allocation_beyond_the_capacity_stops_at_the_maximum() {
    for config in configs(64 * MB) {
        let mut vm = Mutator::<Roots>::new(HeapConfig { stress: true, ..config });
        let size = Class::Bytes.size(20 * KB);
        let arrays: Vec<_> = std::iter::from_fn(|| vm.heap.allocate_beyond(size)).collect();
        assert!((50 * MB..64 * MB).contains(&(arrays.len() * size)));
        for array in arrays {
            write(array + CLASS, Class::Bytes.word());
            write(array + 8, 20 * KB as u32);
        }
        assert_eq!(vm.collect(Request { full: true, ..Request::default() }).pauses[0].after.used(), 0);
    }
}

#[test]
fn copied_references_may_overlap_and_are_recorded() {
    let mut vm = stressed();
    let array = vm.allocate(Class::Objects, 400).unwrap();
    vm.roots.0 = vec![array];
    vm.collect(Request { full: true, ..Request::default() });
    let slot = |index: usize| vm.roots.0[0] + 12 + 4 * index;
    let slots: Vec<_> = (0..400).map(slot).collect();
    for (to, from, count) in [(0, 0, 0), (1, 0, 7), (0, 1, 7), (3, 0, 30), (2, 5, 29), (100, 0, 40), (39, 0, 300)] {
        let mut expected = vec![0; slots.len()];
        expected[..40].fill_with(|| vm.allocate(Class::Empty, 0).unwrap());
        slots.iter().zip(&expected).for_each(|(&slot, &value)| write(slot, compress(value)));
        slots[..40].iter().for_each(|&slot| store(slot, load(slot)));
        expected.copy_within(from..from + count, to);
        // SAFETY: both ranges are in the array.
        unsafe { copy_references(slots[to], slots[from], count) };
        assert!(slots.iter().map(|&slot| load(slot)).eq(expected));
        // The verifier finds any slot whose card stayed clean.
        vm.collect(Request::default());
    }
}

#[test]
fn stress_mode_poisons_what_moved_and_does_not_reuse_it_at_once() {
    let mut vm = stressed();
    let stale = vm.allocate(Class::Pair, 0).unwrap();
    vm.roots.0 = vec![stale];
    vm.collect(Request::default());
    vm.allocate(Class::Pair, 0).unwrap();
    assert_eq!((read(stale + CLASS), read(vm.roots.0[0] + CLASS)), (POISON, Class::Pair.word()));
}

#[test]
#[should_panic(expected = "a barrier is missing")]
fn stress_mode_catches_a_missing_barrier() {
    let mut vm = stressed();
    let old = vm.allocate(Class::Objects, MB).unwrap();
    let young = vm.allocate(Class::Bytes, KB).unwrap();
    write(old + 12, compress(young));
    vm.collect(Request::default());
}

#[test]
#[should_panic(expected = "it is stale")]
fn stress_mode_catches_a_stale_root() {
    let mut vm = stressed();
    let stale = vm.allocate(Class::Pair, 0).unwrap();
    vm.collect(Request::default());
    vm.roots.0.push(stale);
    vm.collect(Request::default());
}

//! Object graphs, random and hand-picked, checked against the model at every collection.

use crate::classes::{CLASSES, Class};
use crate::model::{CLASS_ROOT, Id, LOADER_ROOT, Model, STRONG_ROOTS};
use crate::mutator::{BACKGROUND, CONCURRENT, FULL, Mutator, YOUNG, config, configs};
use crate::{KB, MB};
use fastrand::Rng;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use tubruk_heap::{
    Collector, ConcurrentEvent, ConcurrentPhase, HeapConfig, Host, Pause, PauseKind, Request, keep_alive,
};

type Vm = Mutator<Model>;

const ROOT: usize = STRONG_ROOTS.start;

fn stressed() -> impl Iterator<Item = Vm> {
    configs(64 * MB).map(|config| Vm::new(HeapConfig { stress: true, ..config }))
}

/// What reading a referent or a weak root does.
fn revive(vm: &Vm, id: Id) -> Id {
    keep_alive(vm.address(id));
    id
}

/// A random walk from a root.
fn reachable(vm: &Vm, rng: &mut Rng) -> Id {
    let mut id = vm.roots.roots[rng.usize(STRONG_ROOTS)].id;
    for _ in 0..rng.usize(..12) {
        let Some(node) = vm.roots.nodes.get(&id).filter(|node| !node.targets.is_empty()) else { break };
        match (rng.usize(..node.targets.len()), &node.targets) {
            (index, targets) if targets[index] == 0 => {}
            (0, targets) if node.class.is_reference() => id = revive(vm, targets[0]),
            (index, targets) => id = targets[index],
        }
    }
    id
}

fn store_somewhere(vm: &mut Vm, rng: &mut Rng, target: Id) {
    let holder = reachable(vm, rng);
    match vm.roots.nodes.get(&holder).map(|node| (usize::from(node.class.is_reference()), node.targets.len())) {
        Some((first, end)) if first < end && rng.u8(..) > 1 => vm.link(holder, rng.usize(first..end), target),
        Some(_) if rng.u8(..) > 16 => {}
        _ => vm.set_root(rng.usize(..STRONG_ROOTS.end), target),
    }
}

fn create_random(vm: &mut Vm, rng: &mut Rng) {
    let class = rng.choice(CLASSES).unwrap();
    let length = match rng.u16(..400) {
        0 => rng.usize(..30 * KB),
        1..20 => rng.usize(..600),
        _ => rng.usize(..12),
    };
    let id = vm.create(class, length);
    let slots = vm.roots.nodes[&id].targets.len();
    for index in (0..slots).step_by(slots / 40 + 1) {
        // Half of the targets are recent objects, which may have no other referrer.
        let recent = id - rng.u32(..id.min(8));
        let target =
            if rng.bool() && vm.roots.nodes.contains_key(&recent) { revive(vm, recent) } else { reachable(vm, rng) };
        vm.link(id, index, target);
    }
    if rng.u8(..4) != 0 {
        store_somewhere(vm, rng, id);
    }
}

/// Asks the test's thread for pauses, and keeps the events.
#[derive(Clone, Default)]
struct MockHost(Arc<(AtomicBool, Mutex<Vec<ConcurrentEvent>>)>);

impl Host for MockHost {
    fn pause(&self) {
        self.0.0.store(true, Relaxed);
        std::thread::sleep(std::time::Duration::from_micros(200));
    }

    fn concurrent(&self, event: ConcurrentEvent) {
        self.0.1.lock().unwrap().push(event);
    }
}

/// Gives every pause, and how many old objects died in mixed collections.
fn run_random_graphs(collector: Collector) -> (Vec<Pause>, usize) {
    let (mut pauses, mut enqueued, mut freed_by_mixed) = (vec![], 0, 0);
    for seed in 0..6 {
        let mut rng = Rng::with_seed(seed);
        let mut vm = Vm::new(HeapConfig {
            young: [Some(256 * KB), Some(MB), None][seed as usize % 3],
            stress: seed % 2 == 0,
            wide: seed % 4 == 1 || seed == 4,
            parallel_threads: Some([3, 1, 2][seed as usize / 2]),
            concurrent_threads: Some([1, 1, 2][seed as usize / 2]),
            region_size: Some(64 * KB),
            max_tenuring_threshold: Some(3),
            processors: 2,
            ..config(collector, 64 * MB)
        });
        // The last seeds race with a real background thread. The others do its steps at random.
        let (host, has_host) = (MockHost::default(), seed >= 4);
        if has_host {
            vm.heap.set_host(Box::new(host.clone()));
        }
        for _ in 0..20_000 {
            let request = match rng.u16(..6000) {
                _ if host.0.0.swap(false, Relaxed) => Some(BACKGROUND),
                0 => Some(Request { clear_soft: rng.bool(), ..FULL }),
                1..8 => Some(YOUNG),
                8..11 if collector.is_concurrent() => Some(CONCURRENT),
                11..500 if !has_host && collector.is_concurrent() => {
                    (!vm.heap.step() && rng.u8(..40) == 0).then_some(BACKGROUND)
                }
                500..1500 => {
                    let target = reachable(&vm, &mut rng);
                    store_somewhere(&mut vm, &mut rng, target);
                    None
                }
                _ => {
                    create_random(&mut vm, &mut rng);
                    None
                }
            };
            enqueued += request.map_or(0, |request| vm.checked_collect(request).1.len());
        }
        pauses.append(&mut vm.pauses);
        freed_by_mixed += vm.roots.freed_by_mixed;
    }
    let count = |kind| pauses.iter().filter(|pause| pause.kind == kind).count();
    assert!(count(PauseKind::Young) > 150 && count(PauseKind::Full) > 10 && enqueued > 500);
    assert!(!collector.is_concurrent() || count(PauseKind::Remark) > 20);
    (pauses, freed_by_mixed)
}

#[test]
fn serial_matches_the_model() {
    assert!(run_random_graphs(Collector::Serial).0.iter().all(|pause| pause.workers == 1));
}

#[test]
fn parallel_matches_the_model() {
    let (pauses, _) = run_random_graphs(Collector::Parallel);
    assert!(pauses.iter().any(|pause| pause.kind == PauseKind::Full && pause.workers == 3));
}

#[test]
fn parnew_matches_the_model() {
    let (pauses, _) = run_random_graphs(Collector::ParNew);
    assert!(pauses.iter().any(|pause| pause.workers == 3));
    assert!(pauses.iter().all(|pause| pause.kind == PauseKind::Young || pause.workers == 1));
}

#[test]
fn cms_matches_the_model() {
    let (pauses, _) = run_random_graphs(Collector::ConcMarkSweep);
    assert!(pauses.iter().any(|pause| pause.kind == PauseKind::Remark && pause.after.used() < pause.before.used()));
}

#[test]
fn g1_matches_the_model_and_recovers_from_failed_evacuations() {
    let (pauses, freed_by_mixed) = run_random_graphs(Collector::G1);
    let mixed = |failed| pauses.iter().filter(|pause| pause.kind == PauseKind::Mixed && pause.failed == failed).count();
    assert!(mixed(false) > 10 && mixed(true) > 0 && freed_by_mixed > 100, "{} {}", mixed(false), mixed(true));
    assert!(pauses.iter().any(|pause| pause.after.humongous_regions > 0));
}

#[test]
fn an_undisturbed_cycle_frees_exactly_the_garbage_and_tells_its_phases() {
    use ConcurrentPhase::*;
    for (collector, phases) in [
        (Collector::ConcMarkSweep, &[Cycle, Mark, Preclean, Sweep, Reset][..]),
        (Collector::G1, &[Cycle, Mark, Sweep, Reset]),
    ] {
        let (mut vm, mut rng, host) = (Vm::new(config(collector, 64 * MB)), Rng::with_seed(7), MockHost::default());
        vm.heap.set_host(Box::new(host.clone()));
        (0..5000).for_each(|_| create_random(&mut vm, &mut rng));
        vm.checked_collect(CONCURRENT);
        let before = vm.roots.nodes.len();
        while !matches!(host.0.1.lock().unwrap().last(), Some(ConcurrentEvent::Ended(Cycle, _))) {
            std::thread::yield_now();
            if host.0.0.swap(false, Relaxed) {
                vm.checked_collect(BACKGROUND);
            }
        }
        assert!(vm.roots.nodes.len() < before);
        let events = host.0.1.lock().unwrap();
        let started = events.iter().filter(|event| matches!(event, ConcurrentEvent::Started(_)));
        assert!(started.copied().eq(phases.iter().map(|&phase| ConcurrentEvent::Started(phase))), "{events:?}");
        assert_eq!(events.len(), 2 * phases.len());
    }
}

/// The one interleaving that defeats a marker without barriers: an object moves from a place that has not been scanned
/// to one that has, at each step of the cycle in turn.
#[test]
fn an_object_cannot_hide_from_concurrent_marking() {
    for collector in [Collector::ConcMarkSweep, Collector::G1] {
        for (steps, with_young_pause) in (0..12).flat_map(|steps| [(steps, false), (steps, true)]) {
            let mut vm = Vm::new(config(collector, 64 * MB));
            let [hidden, last] = [(); 2].map(|()| vm.create(Class::Pair, 0));
            vm.link(last, 0, hidden);
            let first = (0..2000).fold(last, |next, _| {
                let link = vm.create(Class::Pair, 0);
                vm.link(link, 0, next);
                link
            });
            vm.set_root(ROOT, first);
            vm.checked_collect(CONCURRENT);
            (0..steps).for_each(|_| _ = vm.heap.step());
            vm.link(first, 1, hidden);
            vm.link(last, 0, 0);
            if with_young_pause {
                vm.checked_collect(YOUNG);
            }
            while vm.heap.step() || !vm.checked_collect(BACKGROUND).0.pauses.is_empty() {}
            assert!(vm.count(|pause| pause.kind == PauseKind::Remark) == 1 && vm.roots.nodes.contains_key(&hidden));
        }
    }
}

fn rooted_reference(vm: &mut Vm, class: Class, referent: Id) -> Id {
    let id = vm.create(class, 0);
    vm.link(id, 0, referent);
    vm.set_root(ROOT + class as usize, id);
    id
}

#[test]
fn weak_references_go_before_finalisation_and_phantoms_after() {
    for (mut vm, request) in stressed().map(|vm| (vm, YOUNG)).chain(stressed().map(|vm| (vm, FULL))) {
        let object = vm.create(Class::Pair, 0);
        let [weak, last_rites, phantom] =
            [Class::Weak, Class::Final, Class::Phantom].map(|class| rooted_reference(&mut vm, class, object));
        assert_eq!(vm.checked_collect(request).1, BTreeSet::from([weak, last_rites]));
        assert_eq!(vm.checked_collect(request).1, BTreeSet::new());
        vm.link(last_rites, 0, 0);
        let request = if vm.heap.is_young(vm.address(object)) { request } else { FULL };
        assert_eq!(vm.checked_collect(request).1, BTreeSet::from([phantom]));
        assert!(!vm.roots.nodes.contains_key(&object));
    }
}

#[test]
fn soft_references_stay_while_memory_is_plentiful() {
    for mut vm in stressed() {
        let object = vm.create(Class::Pair, 0);
        let references = [Class::Soft, Class::Weak].map(|class| rooted_reference(&mut vm, class, object));
        assert_eq!(vm.checked_collect(YOUNG).1, BTreeSet::new());
        assert_eq!(vm.checked_collect(FULL).1, BTreeSet::new());
        assert_eq!(vm.checked_collect(Request { clear_soft: true, ..FULL }).1, BTreeSet::from(references));
    }
}

#[test]
fn instances_mirrors_and_loaders_keep_the_roots_of_their_classes() {
    for (class, root) in [(Class::Unloadable, CLASS_ROOT), (Class::Mirror, CLASS_ROOT), (Class::Loader, LOADER_ROOT)] {
        for mut vm in configs(64 * MB).map(Vm::new) {
            let (holder, held) = (vm.create(class, 0), vm.create(Class::Empty, 0));
            vm.set_root(root, held);
            for (rooted, survivors) in [(holder, 2), (0, 0)] {
                vm.set_root(ROOT, rooted);
                vm.checked_collect(CONCURRENT);
                while vm.heap.step() || !vm.checked_collect(BACKGROUND).0.pauses.is_empty() {}
                assert_eq!(vm.roots.nodes.len(), survivors);
            }
        }
    }
}

#[test]
fn survivors_age_and_are_then_promoted() {
    let limited = |age| HeapConfig { max_tenuring_threshold: Some(age), ..config(Collector::Parallel, 64 * MB) };
    let cases = [(HeapConfig::new(64 * MB), 6), (config(Collector::G1, 64 * MB), 15), (limited(1), 1), (limited(0), 0)];
    for (config, threshold) in cases {
        let mut vm = Vm::new(config);
        let id = vm.create(Class::Record, 0);
        vm.set_root(ROOT, id);
        for age in 0..=threshold {
            vm.checked_collect(YOUNG);
            assert_eq!(vm.heap.is_young(vm.address(id)), age < threshold);
        }
    }
}

#[test]
fn overflowing_survivors_are_promoted_and_lower_the_threshold() {
    for mut vm in configs(64 * MB).map(|config| Vm::new(HeapConfig { young: Some(MB), ..config })) {
        let array = vm.create(Class::Objects, 4000);
        vm.set_root(ROOT, array);
        for index in 0..4000 {
            let element = vm.create(Class::Record, 0);
            vm.link(array, index, element);
        }
        let Pause { after, tenuring_threshold, .. } = vm.checked_collect(YOUNG).0.pauses[0];
        assert!(after.old.used > 0 && after.survivor.used > after.survivor.committed / 10 * 9, "{after:?}");
        assert_eq!((tenuring_threshold, vm.checked_collect(YOUNG).0.pauses[0].after.survivor.used), (1, 0));
    }
}

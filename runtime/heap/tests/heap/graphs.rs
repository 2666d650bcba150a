//! Object graphs, random and hand-picked, checked against the model at every collection.

use crate::classes::{CLASSES, Class};
use crate::model::{CLASS_ROOT, Id, LOADER_ROOT, Model, STRONG_ROOTS};
use crate::mutator::{Mutator, config};
use crate::{KB, MB};
use fastrand::Rng;
use std::collections::BTreeSet;
use tubruk_heap::{HeapConfig, Request};

type Vm = Mutator<Model>;

const YOUNG: Request = Request { full: false, clear_soft: false, concurrent: false, background: false, needed: 0 };
const FULL: Request = Request { full: true, ..YOUNG };
const ROOT: usize = STRONG_ROOTS.start;

fn stressed() -> Vm {
    Vm::new(HeapConfig { stress: true, ..config(64 * MB) })
}

/// A random walk from a root.
fn reachable(vm: &Vm, rng: &mut Rng) -> Id {
    let mut id = vm.roots.roots[rng.usize(STRONG_ROOTS)].id;
    for _ in 0..rng.usize(..12) {
        let next = vm.roots.nodes.get(&id).and_then(|node| rng.choice(&node.targets));
        id = next.copied().filter(|&next| next != 0).unwrap_or(id);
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
        let target = if rng.bool() && vm.roots.nodes.contains_key(&recent) { recent } else { reachable(vm, rng) };
        vm.link(id, index, target);
    }
    if rng.u8(..4) != 0 {
        store_somewhere(vm, rng, id);
    }
}

#[test]
fn random_graphs_match_the_model() {
    let (mut young, mut full, mut enqueued) = (0, 0, 0);
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let young_size = [Some(256 * KB), Some(MB), None][seed as usize % 3];
        let mut vm = Vm::new(HeapConfig { young: young_size, stress: seed % 2 == 0, ..config(64 * MB) });
        for _ in 0..30_000 {
            match rng.u16(..6000) {
                0 => enqueued += vm.checked_collect(Request { clear_soft: rng.bool(), ..FULL }).1.len(),
                1..8 => enqueued += vm.checked_collect(YOUNG).1.len(),
                8..1000 => {
                    let target = reachable(&vm, &mut rng);
                    store_somewhere(&mut vm, &mut rng, target);
                }
                _ => create_random(&mut vm, &mut rng),
            }
        }
        young += vm.heap.totals().young.count;
        full += vm.heap.totals().full.count;
    }
    assert!(young > 300 && full > 30 && enqueued > 1000, "{young} {full} {enqueued}");
}

fn rooted_reference(vm: &mut Vm, class: Class, referent: Id) -> Id {
    let id = vm.create(class, 0);
    vm.link(id, 0, referent);
    vm.set_root(ROOT + class as usize, id);
    id
}

#[test]
fn weak_references_go_before_finalisation_and_phantoms_after() {
    for request in [YOUNG, FULL] {
        let mut vm = stressed();
        let object = vm.create(Class::Pair, 0);
        let [weak, last_rites, phantom] =
            [Class::Weak, Class::Final, Class::Phantom].map(|class| rooted_reference(&mut vm, class, object));
        assert_eq!(vm.checked_collect(request).1, BTreeSet::from([weak, last_rites]));
        assert_eq!(vm.checked_collect(request).1, BTreeSet::new());
        vm.link(last_rites, 0, 0);
        assert_eq!(vm.checked_collect(request).1, BTreeSet::from([phantom]));
        assert!(!vm.roots.nodes.contains_key(&object));
    }
}

#[test]
fn soft_references_stay_while_memory_is_plentiful() {
    let mut vm = stressed();
    let object = vm.create(Class::Pair, 0);
    let references = [Class::Soft, Class::Weak].map(|class| rooted_reference(&mut vm, class, object));
    assert_eq!(vm.checked_collect(YOUNG).1, BTreeSet::new());
    assert_eq!(vm.checked_collect(FULL).1, BTreeSet::new());
    assert_eq!(vm.checked_collect(Request { clear_soft: true, ..YOUNG }).1, BTreeSet::from(references));
}

#[test]
fn instances_mirrors_and_loaders_keep_the_roots_of_their_classes() {
    for (class, root) in [(Class::Unloadable, CLASS_ROOT), (Class::Mirror, CLASS_ROOT), (Class::Loader, LOADER_ROOT)] {
        let mut vm = stressed();
        let (holder, held) = (vm.create(class, 0), vm.create(Class::Empty, 0));
        vm.set_root(ROOT, holder);
        vm.set_root(root, held);
        assert_eq!(vm.checked_collect(FULL).0.after, class.size(0) + Class::Empty.size(0));
        vm.set_root(ROOT, 0);
        assert_eq!(vm.checked_collect(FULL).0.after, 0);
    }
}

#[test]
fn survivors_age_and_are_then_promoted() {
    let mut vm = stressed();
    let id = vm.create(Class::Wide, 0);
    vm.set_root(ROOT, id);
    for collection in 1..=7 {
        vm.checked_collect(YOUNG);
        assert_eq!(vm.heap.is_young(vm.address(id)), collection < 7);
    }
}

#[test]
fn overflowing_survivors_are_promoted_and_lower_the_threshold() {
    let mut vm = Vm::new(HeapConfig { young: Some(MB), stress: true, ..config(64 * MB) });
    let array = vm.create(Class::Objects, 4000);
    vm.set_root(ROOT, array);
    for index in 0..4000 {
        let element = vm.create(Class::Wide, 0);
        vm.link(array, index, element);
    }
    vm.checked_collect(YOUNG);
    let usage = vm.heap.usage();
    assert!(usage.old.used > 0 && usage.survivor.committed - usage.survivor.used < 80, "{usage:?}");
    vm.checked_collect(YOUNG);
    assert_eq!(vm.heap.usage().survivor.used, 0);
}

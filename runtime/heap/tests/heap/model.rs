//! A VM that keeps a model of every object, and checks what each collection keeps, clears and enqueues.
//!
//! It predicts young and full collections exactly, and a concurrent cycle too if nothing changes meanwhile. Otherwise
//! garbage may survive, but nothing that is reachable may die and no survivor may point to the dead.

use crate::classes::{Class, element, reference_field};
use crate::mutator::{Mutator, load, read, store, write};
use std::collections::{BTreeMap, BTreeSet};
use tubruk_abi::object::{CLASS, mark};
use tubruk_heap::{Phase, Report, Request, RootVisitor, Runtime, object_size};

/// Zero is null.
pub type Id = u32;

#[derive(Clone)]
pub struct Node {
    /// A weak root.
    pub address: usize,
    pub class: Class,
    length: usize,
    /// A reference's first slot is its referent.
    pub targets: Vec<Id>,
    finalised: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Root {
    pub id: Id,
    address: usize,
}

/// The first two roots belong to the unloadable class and to the loaders, and count only if those are reached.
pub const CLASS_ROOT: usize = 0;
pub const LOADER_ROOT: usize = 1;
pub const STRONG_ROOTS: std::ops::Range<usize> = 2..24;

#[derive(Default)]
pub struct Model {
    pub nodes: BTreeMap<Id, Node>,
    pub roots: [Root; STRONG_ROOTS.end],
    reached: [bool; STRONG_ROOTS.start],
    /// The program has used the class or a loader since marking began.
    held: [bool; STRONG_ROOTS.start],
    last_id: Id,
    request: Request,
    young_start: usize,
    is_mixed: bool,
    /// While marking is under way, whether the program has changed anything since it began.
    changed: Option<bool>,
    /// The references that this request must enqueue, those that it may, and those that it has.
    due: BTreeSet<Id>,
    allowed: BTreeSet<Id>,
    enqueued: BTreeSet<Id>,
    pub freed_by_mixed: usize,
}

impl Model {
    fn reach(&mut self, root: usize, visitor: &mut impl RootVisitor) {
        if !std::mem::replace(&mut self.reached[root], true) {
            visitor.visit(&mut self.roots[root].address);
        }
    }
}

impl Model {
    fn predict(&self, clear_soft: bool) -> Prediction {
        let (live, enqueued) = Default::default();
        Prediction { nodes: self.nodes.clone(), roots: self.roots, clear_soft, live, enqueued }
    }

    fn check_exactly(&mut self, full: bool, start: Vec<Id>, survivors: &BTreeMap<Id, usize>) {
        let mut expected = self.predict(full && self.request.clear_soft);
        expected.run(start);
        assert!(survivors.keys().eq(&expected.live), "the wrong objects survived, with full {full}");
        self.due.append(&mut expected.enqueued);
        self.nodes = expected.nodes;
    }

    fn check_safety(&mut self, start: Vec<Id>, survivors: &BTreeMap<Id, usize>) {
        let mut strong = self.predict(false);
        strong.trace(start, true);
        assert!(strong.live.iter().all(|id| survivors.contains_key(id)), "a reachable object died");
        for (id, &address) in survivors {
            let node = self.nodes.get_mut(id).unwrap();
            let is_loose = node.class.is_reference() && node.targets[0] != 0 && !strong.live.contains(&node.targets[0]);
            if is_loose && node.class == Class::Final {
                self.allowed.insert(*id);
            } else if is_loose && node.class != Class::Soft && load(address + reference_field(0)) == 0 {
                node.targets[0] = 0;
                self.due.insert(*id);
            }
            assert!(node.targets.iter().all(|id| *id == 0 || survivors.contains_key(id)), "a survivor's target died");
        }
    }

    fn change(&mut self) {
        self.changed = self.changed.map(|_| true);
    }
}

impl Runtime for Model {
    fn roots(&mut self, phase: Phase, visitor: &mut impl RootVisitor) {
        let first = if phase == Phase::Mark { STRONG_ROOTS.start } else { 0 };
        self.roots[first..].iter_mut().for_each(|root| visitor.visit(&mut root.address));
        self.is_mixed = phase == Phase::Mixed;
        if phase == Phase::Update {
            self.nodes.values_mut().for_each(|node| visitor.visit(&mut node.address));
        } else if phase == Phase::Mark {
            if self.changed.is_none() || self.request.full {
                (self.changed, self.held) = (Some(false), Default::default());
            }
            self.reached = Default::default();
            (0..STRONG_ROOTS.start).zip(self.held).filter(|it| it.1).for_each(|(root, _)| self.reach(root, visitor));
        }
    }

    fn reached_class(&mut self, class_word: u32, visitor: &mut impl RootVisitor) {
        assert_eq!(class_word, Class::Unloadable.word());
        self.reach(CLASS_ROOT, visitor);
    }

    fn reached_loader(&mut self, loader: usize, visitor: &mut impl RootVisitor) {
        assert_eq!(read(loader + CLASS), Class::Loader.word());
        self.reach(LOADER_ROOT, visitor);
    }

    fn weak_roots(&mut self, full: bool, is_live: &mut impl FnMut(usize) -> Option<usize>) {
        assert_eq!(is_live(0), None);
        let survivors = self.nodes.iter().filter_map(|(&id, node)| Some((id, is_live(node.address)?))).collect();
        let mut start: Vec<Id> =
            self.roots[if full { STRONG_ROOTS.start } else { 0 }..].iter().map(|it| it.id).collect();
        let old: Vec<Id> = self.nodes.iter().filter(|it| it.1.address < self.young_start).map(|it| *it.0).collect();
        if self.is_mixed || full && self.changed.take() == Some(true) {
            self.check_safety(start, &survivors);
        } else {
            start.extend(old.iter().filter(|_| !full));
            self.check_exactly(full, start, &survivors);
        }
        self.freed_by_mixed += old.iter().filter(|id| self.is_mixed && !survivors.contains_key(id)).count();
        self.nodes.retain(|id, node| survivors.get(id).map(|&address| node.address = address).is_some());
        for (root, reached) in self.roots.iter_mut().zip(self.reached) {
            if full && !reached {
                *root = Root::default();
            }
        }
    }

    fn pending_references(&mut self, first: usize, last: usize) {
        let mut next = first;
        while next != 0 {
            let (id, link) = (read(next) >> mark::PAYLOAD_SHIFT, next + reference_field(3));
            assert!(self.enqueued.insert(id));
            assert_eq!(load(link) == 0, next == last);
            self.nodes.entry(id).and_modify(|node| node.finalised = node.class == Class::Final);
            next = load(link);
            store(link, 0);
        }
    }
}

fn mark_of(id: Id) -> u32 {
    (id << mark::PAYLOAD_SHIFT) | (id % 4)
}

fn datum(id: Id, offset: usize) -> u32 {
    id.wrapping_mul(0x9e37_79b9) ^ offset as u32
}

/// What the specification says of one collection.
struct Prediction {
    nodes: BTreeMap<Id, Node>,
    roots: [Root; STRONG_ROOTS.end],
    clear_soft: bool,
    live: BTreeSet<Id>,
    enqueued: BTreeSet<Id>,
}

impl Prediction {
    /// Returns the references whose referents were left out.
    fn trace(&mut self, mut stack: Vec<Id>, discover: bool) -> Vec<Id> {
        let mut discovered = vec![];
        while let Some(id) = stack.pop() {
            if id == 0 || !self.live.insert(id) {
                continue;
            }
            let node = &self.nodes[&id];
            let is_weak = discover
                && match node.class {
                    Class::Soft => self.clear_soft,
                    class => class.is_reference() && !node.finalised,
                };
            discovered.extend((is_weak && node.targets[0] != 0).then_some(id));
            stack.extend(&node.targets[usize::from(is_weak)..]);
            match node.class {
                Class::Unloadable | Class::Mirror => stack.push(self.roots[CLASS_ROOT].id),
                Class::Loader => stack.push(self.roots[LOADER_ROOT].id),
                _ => {}
            }
        }
        discovered
    }

    fn run(&mut self, roots: Vec<Id>) {
        let discovered = self.trace(roots, true);
        for classes in [&[Class::Soft, Class::Weak][..], &[Class::Final], &[Class::Phantom]] {
            let mut resurrected = vec![];
            for id in &discovered {
                let node = self.nodes.get_mut(id).unwrap();
                if classes.contains(&node.class) && !self.live.contains(&node.targets[0]) {
                    self.enqueued.insert(*id);
                    node.finalised = node.class == Class::Final;
                    if node.finalised { resurrected.push(node.targets[0]) } else { node.targets[0] = 0 }
                }
            }
            self.trace(resurrected, false);
        }
    }
}

impl Mutator<Model> {
    pub fn address(&self, id: Id) -> usize {
        if id == 0 { 0 } else { self.roots.nodes[&id].address }
    }

    pub fn create(&mut self, class: Class, length: usize) -> Id {
        let size = class.size(length);
        let address = self.allocate_without_collecting(class, length).unwrap_or_else(|| {
            self.checked_collect(Request { needed: size, ..Request::default() });
            self.allocate_without_collecting(class, length).unwrap()
        });
        self.roots.change();
        self.roots.held[CLASS_ROOT] |= matches!(class, Class::Unloadable | Class::Mirror);
        self.roots.held[LOADER_ROOT] |= class == Class::Loader;
        self.roots.last_id += 1;
        let id = self.roots.last_id;
        write(address, mark_of(id));
        for offset in class.data(length) {
            assert_eq!(read(address + offset), 0);
            write(address + offset, datum(id, offset));
        }
        let targets = vec![0; class.slots(length).len()];
        self.roots.nodes.insert(id, Node { address, class, length, targets, finalised: false });
        id
    }

    pub fn set_root(&mut self, index: usize, id: Id) {
        self.roots.change();
        self.roots.roots[index] = Root { id, address: self.address(id) };
    }

    pub fn link(&mut self, id: Id, index: usize, target: Id) {
        self.roots.change();
        let value = self.address(target);
        let node = self.roots.nodes.get_mut(&id).unwrap();
        node.targets[index] = target;
        let offset = if node.class == Class::Objects { element(index) } else { node.class.slots(node.length)[index] };
        store(node.address + offset, value);
    }

    /// Also gives the references that were enqueued.
    pub fn checked_collect(&mut self, request: Request) -> (Report, BTreeSet<Id>) {
        let usage = self.heap.usage();
        (self.roots.request, self.roots.young_start) = (request, usage.survivor.start.min(usage.spare_start));
        let report = self.collect(request);
        let Model { due, allowed, enqueued, .. } = &mut self.roots;
        let [due, allowed, enqueued] = [due, allowed, enqueued].map(std::mem::take);
        assert!(due.is_subset(&enqueued) && enqueued.difference(&due).all(|id| allowed.contains(id)));
        self.roots.nodes.iter().for_each(|(&id, node)| self.compare(id, node));
        self.roots.roots.iter().for_each(|root| assert_eq!(root.address, self.address(root.id)));
        let mut listed = BTreeSet::new();
        // SAFETY: there is one thread.
        unsafe { self.heap.for_each_object(|address, _| assert!(listed.insert(address))) };
        assert!(listed == self.roots.nodes.values().map(|node| node.address).collect(), "the walk is wrong");
        (report, enqueued)
    }

    fn compare(&self, id: Id, node: &Node) {
        let Node { address, class, length, .. } = *node;
        assert_eq!(read(address) & !(mark::MAX_AGE << mark::AGE_SHIFT), mark_of(id));
        assert_eq!(read(address + CLASS), class.word());
        // SAFETY: the header has just been checked.
        assert_eq!(unsafe { object_size(address) }, class.size(length));
        for (offset, &target) in class.slots(length).into_iter().zip(&node.targets) {
            assert_eq!(load(address + offset), self.address(target), "offset {offset} of {class:?} {id}");
        }
        assert!(class.data(length).into_iter().all(|offset| read(address + offset) == datum(id, offset)));
        if class.is_reference() {
            assert_eq!(load(address + reference_field(2)), if node.finalised { address } else { 0 });
        }
    }
}

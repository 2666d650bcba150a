//! A VM that keeps a model of every object, and predicts exactly what each collection keeps, clears and enqueues.

use crate::classes::Class;
use crate::mutator::{Mutator, Report, load, read, store, write};
use std::collections::{BTreeMap, BTreeSet};
use tubruk_abi::object::{CLASS, mark, reference};
use tubruk_heap::{Phase, Request, RootVisitor, Runtime, object_size};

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
    pending: Option<(usize, usize)>,
    last_id: Id,
}

impl Model {
    fn reach(&mut self, root: usize, visitor: &mut impl RootVisitor) {
        if !std::mem::replace(&mut self.reached[root], true) {
            visitor.visit(&mut self.roots[root].address);
        }
    }
}

impl Runtime for Model {
    fn roots(&mut self, phase: Phase, visitor: &mut impl RootVisitor) {
        let first = if phase == Phase::Mark { STRONG_ROOTS.start } else { 0 };
        self.roots[first..].iter_mut().for_each(|root| visitor.visit(&mut root.address));
        if phase == Phase::Update {
            self.nodes.values_mut().for_each(|node| visitor.visit(&mut node.address));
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
        self.nodes.retain(|_, node| is_live(node.address).map(|address| node.address = address).is_some());
        for (root, reached) in self.roots.iter_mut().zip(std::mem::take(&mut self.reached)) {
            if full && !reached {
                *root = Root::default();
            }
        }
    }

    fn pending_references(&mut self, first: usize, last: usize) {
        assert_eq!(self.pending.replace((first, last)), None);
    }
}

fn mark_of(id: Id) -> u32 {
    (id << mark::PAYLOAD_SHIFT) | (id % 3)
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
        self.roots.roots[index] = Root { id, address: self.address(id) };
    }

    pub fn link(&mut self, id: Id, index: usize, target: Id) {
        let value = self.address(target);
        let node = self.roots.nodes.get_mut(&id).unwrap();
        node.targets[index] = target;
        let offset = if node.class == Class::Objects { 12 + 4 * index } else { node.class.slots(node.length)[index] };
        store(node.address + offset, value);
    }

    /// Also gives the references that were enqueued.
    pub fn checked_collect(&mut self, request: Request) -> (Report, BTreeSet<Id>) {
        let (nodes, roots) = (self.roots.nodes.clone(), self.roots.roots);
        let report = self.collect(request);
        let first_root = if report.full { STRONG_ROOTS.start } else { 0 };
        let mut start: Vec<Id> = roots[first_root..].iter().map(|root| root.id).collect();
        start.extend(nodes.iter().filter(|(_, node)| !report.full && !self.heap.is_young(node.address)).map(|e| *e.0));
        let (live, enqueued) = Default::default();
        let mut expected = Prediction { nodes, roots, clear_soft: request.clear_soft, live, enqueued };
        expected.run(start);

        assert!(self.roots.nodes.keys().eq(&expected.live), "the wrong objects survived {report:?}");
        assert_eq!(self.take_pending(), expected.enqueued);
        for (id, node) in &mut self.roots.nodes {
            *node = Node { address: node.address, ..expected.nodes.remove(id).unwrap() };
        }
        self.roots.nodes.iter().for_each(|(&id, node)| self.compare(id, node));
        self.roots.roots.iter().for_each(|root| assert_eq!(root.address, self.address(root.id)));
        assert_eq!(report.after, self.roots.nodes.values().map(|node| node.class.size(node.length)).sum());
        (report, expected.enqueued)
    }

    fn take_pending(&mut self) -> BTreeSet<Id> {
        let (mut next, last) = self.roots.pending.take().unwrap_or_default();
        let mut ids = BTreeSet::new();
        while next != 0 {
            assert!(ids.insert(read(next) >> mark::PAYLOAD_SHIFT));
            let link = next + reference::DISCOVERED;
            assert_eq!(load(link) == 0, next == last);
            next = load(link);
            store(link, 0);
        }
        ids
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
            assert_eq!(load(address + reference::NEXT), if node.finalised { address } else { 0 });
        }
    }
}

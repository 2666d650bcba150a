//! What a collector asks of the VM.

use crate::report::ConcurrentEvent;

/// What the heap's background thread asks of the VM. That thread is no Java thread and polls no safepoint:
/// [`Heap::collect`](crate::Heap::collect) itself holds it off.
pub trait Host: Send + Sync {
    /// Stops every thread, and collects with [`Request::background`](crate::Request::background).
    fn pause(&self);

    /// For the log. It may be called during a pause, and must not wait for one.
    fn concurrent(&self, event: ConcurrentEvent);
}

/// Why the roots are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Every strong root, those of unloadable classes included. A visit moves the object and overwrites the header
    /// that it leaves behind: read an object only through a slot that has been visited.
    Young,
    /// As `Young`, but old objects move too, so the roots that hold them must be listed as well.
    Mixed,
    /// The roots that keep objects and classes alive. Nothing moves. Each call starts afresh, with no class reached.
    /// A concurrent cycle calls it in several pauses, and only in the last does [`Runtime::weak_roots`] follow.
    /// Objects that are newer than the first call may not be reported, so the VM must hold the classes that are too.
    Mark,
    /// Every slot that outlives this full collection, weak ones included. A visit stores the object's future address,
    /// but objects move only after the phase: read an object only through a slot that has not been visited.
    Update,
}

pub trait RootVisitor {
    /// Takes a slot that holds a full address or zero. The slot must be valid during the call, and the VM lists it at
    /// most once in a phase.
    fn visit(&mut self, slot: *mut usize);
}

pub trait Runtime {
    fn roots(&mut self, phase: Phase, visitor: &mut impl RootVisitor);

    /// Marking found this class's mirror, or an instance of it if it is unloadable. A class may be reported again.
    fn reached_class(&mut self, class_word: u32, visitor: &mut impl RootVisitor);

    /// Marking found this class loader.
    fn reached_loader(&mut self, loader: usize, visitor: &mut impl RootVisitor);

    /// Called once in each collection, after final references have resurrected their referents. `is_live` gives
    /// `None` for zero or a dead object. Otherwise it gives the new address in a young collection, and the same
    /// address after a marking (`full`), which [`Phase::Update`] follows if objects are to move. The shapes of dead objects are not read after this.
    fn weak_roots(&mut self, full: bool, is_live: &mut impl FnMut(usize) -> Option<usize>);

    /// Hands over a chain of `Reference` objects, linked through `DISCOVERED` and at their final addresses. The link
    /// of `last` is null. Not called if there are none.
    fn pending_references(&mut self, first: usize, last: usize);
}

pub(crate) type Visit<'a> = &'a mut dyn FnMut(*mut usize);

/// [`Runtime`] as an object, so that the collectors are compiled once and not for each VM.
pub(crate) trait Vm {
    fn list_roots(&mut self, phase: Phase, visit: Visit);
    fn keep_class(&mut self, class_word: u32, visit: Visit);
    fn keep_loader(&mut self, loader: usize, visit: Visit);
    fn sweep_weak_roots(&mut self, full: bool, is_live: &mut dyn FnMut(usize) -> Option<usize>);
    fn enqueue(&mut self, first: usize, last: usize);
}

struct Visitor<'a>(Visit<'a>);

impl RootVisitor for Visitor<'_> {
    #[inline]
    fn visit(&mut self, slot: *mut usize) {
        self.0(slot);
    }
}

impl<R: Runtime> Vm for R {
    fn list_roots(&mut self, phase: Phase, visit: Visit) {
        self.roots(phase, &mut Visitor(visit));
    }

    fn keep_class(&mut self, class_word: u32, visit: Visit) {
        self.reached_class(class_word, &mut Visitor(visit));
    }

    fn keep_loader(&mut self, loader: usize, visit: Visit) {
        self.reached_loader(loader, &mut Visitor(visit));
    }

    fn sweep_weak_roots(&mut self, full: bool, mut is_live: &mut dyn FnMut(usize) -> Option<usize>) {
        self.weak_roots(full, &mut is_live);
    }

    fn enqueue(&mut self, first: usize, last: usize) {
        self.pending_references(first, last);
    }
}

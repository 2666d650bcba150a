//! Soft, weak, final and phantom references: finding them during a trace, and deciding their fate after it.

use crate::barrier::{load_reference, store_reference};
use crate::object::Object;
use crate::runtime::Runtime;
use tubruk_abi::ShapeKind;
use tubruk_abi::object::reference::{DISCOVERED, NEXT, REFERENT};

/// A trace of the heap, copying or marking.
pub trait Tracer {
    fn discovered(&mut self) -> &mut Discovered;

    /// The current address of an object, if the trace has reached it or does not cover it.
    fn survivor(&self, address: usize) -> Option<usize>;

    /// Treats a slot as strong, at the next [`Tracer::drain`].
    fn keep_alive(&mut self, slot: usize);

    /// Follows everything that is pending.
    fn drain(&mut self);
}

/// The references whose referents a trace has not followed.
#[derive(Default)]
pub struct Discovered {
    clear_soft: bool,
    /// From the start of processing, referents are followed like any other field.
    closed: bool,
    soft_and_weak: Vec<usize>,
    finals: Vec<usize>,
    phantoms: Vec<usize>,
}

impl Discovered {
    pub fn new(clear_soft: bool) -> Self {
        Self { clear_soft, ..Self::default() }
    }

    /// Takes a reference whose referent is not known to be live. If it is refused, the referent counts as strong.
    pub fn offer(&mut self, reference: Object) -> bool {
        let list = match reference.shape.kind {
            _ if self.closed => return false,
            ShapeKind::SoftReference if self.clear_soft => &mut self.soft_and_weak,
            ShapeKind::WeakReference => &mut self.soft_and_weak,
            // SAFETY: every reference has the field.
            ShapeKind::FinalReference if unsafe { load_reference(reference.address + NEXT) } == 0 => &mut self.finals,
            ShapeKind::PhantomReference => &mut self.phantoms,
            _ => return false,
        };
        list.push(reference.address);
        true
    }
}

/// References that the VM must enqueue.
pub struct Pending(Vec<usize>);

/// Completes a trace. Soft and weak references are cleared before finalisable objects are resurrected, and phantom
/// references after.
pub fn process(tracer: &mut impl Tracer) -> Pending {
    tracer.drain();
    let closed = Discovered { closed: true, ..Discovered::default() };
    let Discovered { soft_and_weak, finals, phantoms, .. } = std::mem::replace(tracer.discovered(), closed);

    let mut pending = clear_dead(tracer, soft_and_weak);
    let finalisable = with_dead_referents(tracer, finals);
    finalisable.iter().for_each(|reference| tracer.keep_alive(reference + REFERENT));
    tracer.drain();
    pending.extend(finalisable);
    pending.extend(clear_dead(tracer, phantoms));
    Pending(pending)
}

/// The other references are pointed at their referents' current addresses.
fn with_dead_referents(tracer: &impl Tracer, mut references: Vec<usize>) -> Vec<usize> {
    references.retain(|reference| {
        let slot = reference + REFERENT;
        // SAFETY: a discovered reference stays where it is until the trace ends.
        unsafe { tracer.survivor(load_reference(slot)).map(|referent| store_reference(slot, referent)).is_none() }
    });
    references
}

fn clear_dead(tracer: &impl Tracer, references: Vec<usize>) -> Vec<usize> {
    let dead = with_dead_referents(tracer, references);
    // SAFETY: as in `with_dead_referents`.
    dead.iter().for_each(|reference| unsafe { store_reference(reference + REFERENT, 0) });
    dead
}

impl Pending {
    pub fn relocate(&mut self, forward: impl Fn(usize) -> usize) {
        self.0.iter_mut().for_each(|reference| *reference = forward(*reference));
    }

    /// # Safety
    /// The references are at the recorded addresses, and the collection has finished with the card table.
    pub unsafe fn hand_over(self, runtime: &mut impl Runtime) {
        let mut first = 0;
        for &reference in self.0.iter().rev() {
            // SAFETY: the caller's promise.
            unsafe {
                if Object::at(reference).shape.kind == ShapeKind::FinalReference {
                    // Its referent stays, so this is what stops it from being discovered again.
                    store_reference(reference + NEXT, reference);
                }
                store_reference(reference + DISCOVERED, first);
            }
            first = reference;
        }
        if let Some(&last) = self.0.last() {
            runtime.pending_references(first, last);
        }
    }
}

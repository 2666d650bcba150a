//! Soft, weak, final and phantom references: finding them during a trace, and deciding their fate after it.

use crate::barrier::{load_reference, store_and_mark_card};
use crate::object::{Object, REFERENT, prefetch};
use crate::runtime::Vm;
use crate::width::slot_size;
use tubruk_abi::ShapeKind;

/// How many references ahead memory is fetched.
const LOOKAHEAD: usize = 8;

/// The fields after the referent are the queue, this and [`discovered_slot`].
fn next_slot(reference: usize) -> usize {
    reference + REFERENT + 2 * slot_size()
}

fn discovered_slot(reference: usize) -> usize {
    next_slot(reference) + slot_size()
}

/// A trace of the heap, copying or marking.
pub trait Tracer {
    /// Takes what has been discovered. From then on, referents are followed like any other field.
    fn close_discovery(&mut self) -> Discovered;

    /// The current address of an object, if the trace has reached it or does not cover it.
    fn survivor(&self, address: usize) -> Option<usize>;

    /// Treats a slot as strong, at the next [`Tracer::drain`].
    fn keep_alive(&mut self, slot: usize);

    /// Follows everything that is pending.
    fn drain(&mut self);
}

/// The kinds of reference that a trace discovers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Discovery {
    #[default]
    Closed,
    SparingSoft,
    All,
}

/// The references whose referents a trace has not followed.
#[derive(Default)]
pub struct Discovered {
    pub mode: Discovery,
    soft_and_weak: Vec<usize>,
    finals: Vec<usize>,
    phantoms: Vec<usize>,
}

impl Discovered {
    pub fn new(mode: Discovery) -> Self {
        Self { mode, ..Self::default() }
    }

    /// Takes a reference whose referent is not known to be live. If it is refused, the referent counts as strong.
    pub fn offer(&mut self, reference: Object) -> bool {
        let list = match reference.shape.kind {
            _ if self.mode == Discovery::Closed => return false,
            ShapeKind::SoftReference if self.mode == Discovery::All => &mut self.soft_and_weak,
            ShapeKind::WeakReference => &mut self.soft_and_weak,
            // SAFETY: every reference has the field.
            ShapeKind::FinalReference if unsafe { load_reference(next_slot(reference.address)) } == 0 => {
                &mut self.finals
            }
            ShapeKind::PhantomReference => &mut self.phantoms,
            _ => return false,
        };
        list.push(reference.address);
        true
    }

    pub fn merge(&mut self, mut other: Self) {
        self.soft_and_weak.append(&mut other.soft_and_weak);
        self.finals.append(&mut other.finals);
        self.phantoms.append(&mut other.phantoms);
    }

    /// For a trace that may have scanned a reference twice. The other kinds have no referent by their second turn.
    pub fn remove_duplicates(&mut self) {
        self.finals.sort_unstable();
        self.finals.dedup();
    }
}

/// References that the VM must enqueue.
pub struct Pending(Vec<usize>);

/// Completes a trace. Soft and weak references are cleared before finalisable objects are resurrected, and phantom
/// references after.
pub fn process(tracer: &mut impl Tracer) -> Pending {
    tracer.drain();
    let Discovered { soft_and_weak, finals, phantoms, .. } = tracer.close_discovery();
    let mut pending = with_dead_referents(tracer, soft_and_weak, true);
    let finalisable = with_dead_referents(tracer, finals, false);
    finalisable.iter().for_each(|reference| tracer.keep_alive(reference + REFERENT));
    tracer.drain();
    pending.extend(finalisable);
    pending.extend(with_dead_referents(tracer, phantoms, true));
    Pending(pending)
}

/// The other references are pointed at their referents' current addresses.
fn with_dead_referents(tracer: &impl Tracer, mut references: Vec<usize>, clear: bool) -> Vec<usize> {
    let mut dead = 0;
    for index in 0..references.len() {
        let slot = references[index] + REFERENT;
        // SAFETY: a discovered reference stays where it is until the trace ends.
        unsafe {
            references.get(index + 2 * LOOKAHEAD).inspect(|&&reference| prefetch(reference + REFERENT));
            references.get(index + LOOKAHEAD).inspect(|&&reference| prefetch(load_reference(reference + REFERENT)));
            let referent = load_reference(slot);
            match tracer.survivor(referent) {
                Some(moved) if moved != referent => store_and_mark_card(slot, moved),
                // The program may have cleared it during a concurrent marking.
                None if referent != 0 => {
                    if clear {
                        store_and_mark_card(slot, 0);
                    }
                    references[dead] = references[index];
                    dead += 1;
                }
                _ => {}
            }
        }
    }
    references.truncate(dead);
    references
}

impl Pending {
    pub fn relocate(&mut self, forward: impl Fn(usize) -> usize) {
        self.0.iter_mut().for_each(|reference| *reference = forward(*reference));
    }

    /// # Safety
    /// The references are at the recorded addresses, and the collection has finished with the card table.
    pub unsafe fn hand_over(self, vm: &mut dyn Vm) {
        let mut first = 0;
        for &reference in self.0.iter().rev() {
            // SAFETY: the caller's promise.
            unsafe {
                if Object::at(reference).shape.kind == ShapeKind::FinalReference {
                    // Its referent stays, so this is what stops it from being discovered again.
                    store_and_mark_card(next_slot(reference), reference);
                }
                store_and_mark_card(discovered_slot(reference), first);
            }
            first = reference;
        }
        if let Some(&last) = self.0.last() {
            vm.enqueue(first, last);
        }
    }
}

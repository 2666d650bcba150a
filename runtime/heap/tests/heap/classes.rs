//! A class of every shape, in the metadata range.

use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tubruk_abi::class::ReferenceRun;
use tubruk_abi::memory::METADATA;
use tubruk_abi::object::{array_base, array_size};
use tubruk_abi::{Shape, ShapeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Empty,
    Pair,
    Record,
    Unloadable,
    Bytes,
    Longs,
    Objects,
    /// Stands for `Unloadable`. Its length is the number of its static references.
    Mirror,
    Loader,
    Soft,
    Weak,
    Final,
    Phantom,
}
use Class::*;

pub const CLASSES: [Class; 13] =
    [Empty, Pair, Record, Unloadable, Bytes, Longs, Objects, Mirror, Loader, Soft, Weak, Final, Phantom];

static SLOT_SIZE: AtomicUsize = AtomicUsize::new(4);

pub fn slot_size() -> usize {
    SLOT_SIZE.load(Relaxed)
}

/// The offset of an element of `Objects`.
pub fn element(index: usize) -> usize {
    array_base(slot_size().ilog2() as u8) + index * slot_size()
}

/// The offset of a reference's referent, queue, next or discovered field.
pub fn reference_field(index: usize) -> usize {
    8 + index * slot_size()
}

impl Class {
    pub fn shape(self) -> Shape {
        const fn run(offset: u32, count: u32) -> ReferenceRun {
            ReferenceRun { offset, count }
        }
        const PAIR: &[ReferenceRun] = &[run(8, 2)];
        const RECORD: &[ReferenceRun] = &[run(16, 3), run(48, 1), run(64, 2)];
        const MIRROR: &[ReferenceRun] = &[run(24, 1)];
        const REFERENCE: [&[ReferenceRun]; 2] = [&[run(12, 3)], &[run(16, 3)]];
        let (slot, reference) = (slot_size() as u32, REFERENCE[slot_size() / 8]);
        let array = |kind, shift| (kind, array_base(shift) as u32, shift, &[][..]);
        let (kind, instance_size, element_shift, references) = match self {
            Empty => (ShapeKind::Instance, 8, 0, &[][..]),
            Pair | Unloadable => (ShapeKind::Instance, 8 + 2 * slot, 0, PAIR),
            Record => (ShapeKind::Instance, 88, 0, RECORD),
            Bytes => array(ShapeKind::PrimitiveArray, 0),
            Longs => array(ShapeKind::PrimitiveArray, 3),
            Objects => array(ShapeKind::ReferenceArray, slot.ilog2() as u8),
            Mirror => (ShapeKind::Mirror, 32, 0, MIRROR),
            Loader => (ShapeKind::Loader, 32, 0, PAIR),
            Soft => (ShapeKind::SoftReference, 16 + 4 * slot, 0, reference),
            Weak => (ShapeKind::WeakReference, 8 + 4 * slot, 0, reference),
            Final => (ShapeKind::FinalReference, 8 + 4 * slot, 0, reference),
            Phantom => (ShapeKind::PhantomReference, 8 + 4 * slot, 0, reference),
        };
        Shape { instance_size, kind, element_shift, unloadable: self == Unloadable, references }
    }

    pub fn word(self) -> u32 {
        (METADATA.start + self as usize * size_of::<Shape>()) as u32
    }

    pub fn is_reference(self) -> bool {
        matches!(self, Soft | Weak | Final | Phantom)
    }

    pub fn size(self, length: usize) -> usize {
        let shape = self.shape();
        match self {
            Bytes | Longs | Objects => array_size(shape.element_shift, length),
            Mirror => (shape.instance_size as usize + slot_size() * length + 8).next_multiple_of(8),
            _ => shape.instance_size as usize,
        }
    }

    /// The offsets of the slots that a program writes. A reference has its referent and its queue.
    pub fn slots(self, length: usize) -> Vec<usize> {
        let run = |offset: usize, count: usize| (0..count).map(move |index| offset + slot_size() * index);
        let fields = self.shape().references.iter().flat_map(|each| run(each.offset as usize, each.count as usize));
        match self {
            Soft | Weak | Final | Phantom => vec![reference_field(0), reference_field(1)],
            Objects | Mirror => fields.chain(run(self.shape().instance_size as usize, length)).collect(),
            _ => fields.collect(),
        }
    }

    /// The offsets of the 32-bit words that hold plain data.
    pub fn data(self, length: usize) -> Vec<usize> {
        match self {
            Record => vec![8, 44, 60, 84],
            Bytes | Longs => (12..self.size(length)).step_by(4).collect(),
            Mirror | Loader | Soft => vec![self.size(length) - 4],
            _ => vec![],
        }
    }
}

pub fn define(wide: bool) {
    SLOT_SIZE.store(if wide { 8 } else { 4 }, Relaxed);
    static ONCE: Once = Once::new();
    // SAFETY: the page is new, and the shapes fit in it.
    ONCE.call_once(|| unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        let page = libc::mmap(METADATA.start as *mut _, 4096, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
        assert_eq!(page as usize, METADATA.start);
    });
    // SAFETY: no heap exists, so nothing reads the shapes.
    CLASSES.iter().for_each(|class| unsafe { (class.word() as usize as *mut Shape).write(class.shape()) });
}

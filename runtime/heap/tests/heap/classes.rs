//! A class of every shape, in the metadata range.

use std::sync::Once;
use tubruk_abi::class::ReferenceRun;
use tubruk_abi::memory::METADATA;
use tubruk_abi::object::{array_base, array_size};
use tubruk_abi::{Shape, ShapeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Empty,
    Pair,
    Wide,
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
    [Empty, Pair, Wide, Unloadable, Bytes, Longs, Objects, Mirror, Loader, Soft, Weak, Final, Phantom];

impl Class {
    pub fn shape(self) -> Shape {
        const fn run(offset: u32, count: u32) -> ReferenceRun {
            ReferenceRun { offset, count }
        }
        const PAIR: &[ReferenceRun] = &[run(8, 2)];
        const WIDE: &[ReferenceRun] = &[run(12, 3), run(40, 1), run(64, 2)];
        const MIRROR: &[ReferenceRun] = &[run(20, 1)];
        const REFERENCE: &[ReferenceRun] = &[run(12, 3)];
        let array = |kind, shift| (kind, array_base(shift) as u32, shift, &[][..]);
        let (kind, instance_size, element_shift, references) = match self {
            Empty => (ShapeKind::Instance, 8, 0, &[][..]),
            Pair | Unloadable => (ShapeKind::Instance, 16, 0, PAIR),
            Wide => (ShapeKind::Instance, 80, 0, WIDE),
            Bytes => array(ShapeKind::PrimitiveArray, 0),
            Longs => array(ShapeKind::PrimitiveArray, 3),
            Objects => array(ShapeKind::ReferenceArray, 2),
            Mirror => (ShapeKind::Mirror, 24, 0, MIRROR),
            Loader => (ShapeKind::Loader, 24, 0, PAIR),
            Soft => (ShapeKind::SoftReference, 32, 0, REFERENCE),
            Weak => (ShapeKind::WeakReference, 24, 0, REFERENCE),
            Final => (ShapeKind::FinalReference, 24, 0, REFERENCE),
            Phantom => (ShapeKind::PhantomReference, 24, 0, REFERENCE),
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
            Mirror => (shape.instance_size as usize + 4 * length + 8).next_multiple_of(8),
            _ => shape.instance_size as usize,
        }
    }

    /// The offsets of the slots that a program writes. A reference has its referent and its queue.
    pub fn slots(self, length: usize) -> Vec<usize> {
        let run = |offset: usize, count: usize| (0..count).map(move |index| offset + 4 * index);
        let fields = self.shape().references.iter().flat_map(|each| run(each.offset as usize, each.count as usize));
        match self {
            Soft | Weak | Final | Phantom => vec![8, 12],
            Objects | Mirror => fields.chain(run(self.shape().instance_size as usize, length)).collect(),
            _ => fields.collect(),
        }
    }

    /// The offsets of the 32-bit words that hold plain data.
    pub fn data(self, length: usize) -> Vec<usize> {
        match self {
            Wide => vec![8, 24, 36, 44, 76],
            Bytes | Longs => (12..self.size(length)).step_by(4).collect(),
            Mirror | Loader | Soft => vec![self.size(length) - 4],
            _ => vec![],
        }
    }
}

pub fn define() {
    static ONCE: Once = Once::new();
    // SAFETY: the page is new, and the shapes fit in it.
    ONCE.call_once(|| unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        let page = libc::mmap(METADATA.start as *mut _, 4096, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
        assert_eq!(page as usize, METADATA.start);
        CLASSES.iter().for_each(|class| (class.word() as usize as *mut Shape).write(class.shape()));
    });
}

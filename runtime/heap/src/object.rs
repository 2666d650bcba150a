//! An object as the collectors see it: its header, its size and where its references are.

use crate::width::Width;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use tubruk_abi::object::{ALIGNMENT, ARRAY_LENGTH, CLASS, MARK, array_base, array_size, mirror};
use tubruk_abi::{Shape, ShapeKind};

/// The offset of a `Reference`'s referent, whatever the width.
pub(crate) const REFERENT: usize = 8;

pub(crate) const CACHE_LINE: usize = 64;
/// Objects that were made together tend to be reached together, so memory this far to each side of one is fetched.
pub(crate) const NEIGHBOURHOOD: usize = 8 * CACHE_LINE;

/// The size in bytes, aligned.
///
/// # Safety
/// `address` is an object with a complete header.
#[inline]
pub unsafe fn object_size(address: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { Object::at(address) }.size()
}

/// Replaces each strong reference that is not null, without barriers.
///
/// # Safety
/// `address` is an object with a complete header, or a copy of one, that no other thread uses.
#[inline]
pub unsafe fn map_references(address: usize, mut map: impl FnMut(usize) -> usize) {
    // SAFETY: the caller's promise.
    crate::width::with_width!(W => unsafe {
        Object::at(address).strong_slots::<W>(|run| {
            for slot in run.step_by(W::SIZE).filter(|&slot| W::load(slot) != 0) {
                W::store(slot, map(W::load(slot)));
            }
        })
    })
}

#[derive(Clone, Copy)]
pub(crate) struct Object {
    pub address: usize,
    pub shape: &'static Shape,
}

impl Object {
    /// # Safety
    /// `address` is an object with a complete header, and stays one while the result is used.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::of_class(address, ((address + CLASS) as *const u32).read()) }
    }

    /// # Safety
    /// The object at `address` has this class, though its header may say otherwise.
    #[inline(always)]
    pub unsafe fn of_class(address: usize, class_word: u32) -> Self {
        // SAFETY: a class word is the address of a shape.
        Self { address, shape: unsafe { &*(class_word as usize as *const Shape) } }
    }

    #[inline(always)]
    fn word(self, offset: usize) -> u32 {
        // SAFETY: the callers name only fields that this kind of object has.
        unsafe { ((self.address + offset) as *const u32).read() }
    }

    #[inline(always)]
    pub fn class_word(self) -> u32 {
        std::ptr::from_ref(self.shape) as usize as u32
    }

    /// The class that a mirror stands for, once it has one.
    pub fn mirrored_class(self) -> Option<u32> {
        (self.shape.kind == ShapeKind::Mirror).then(|| self.word(mirror::CLASS)).filter(|&class| class != 0)
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        match self.shape.kind {
            ShapeKind::PrimitiveArray | ShapeKind::ReferenceArray => {
                array_size(self.shape.element_shift, self.word(ARRAY_LENGTH) as usize)
            }
            ShapeKind::Mirror => self.word(mirror::SIZE) as usize,
            _ => self.shape.instance_size as usize,
        }
    }

    /// Whether this is a `java.lang.ref.Reference`, whose referent is not among its strong slots.
    #[inline(always)]
    pub fn has_referent(self) -> bool {
        use ShapeKind::*;
        matches!(self.shape.kind, SoftReference | WeakReference | FinalReference | PhantomReference)
    }

    /// Whether this is a reference, a mirror or a loader.
    #[inline(always)]
    pub fn is_special(self) -> bool {
        !matches!(self.shape.kind, ShapeKind::Instance | ShapeKind::PrimitiveArray | ShapeKind::ReferenceArray)
    }

    /// Gives the addresses of each run of adjacent strong slots.
    #[inline(always)]
    pub fn strong_slots<W: Width>(self, mut visit: impl FnMut(Range<usize>)) {
        let run = |offset: usize, count: u32| self.address + offset..self.address + offset + count as usize * W::SIZE;
        for fields in self.shape.references {
            visit(run(fields.offset as usize, fields.count));
        }
        match self.shape.kind {
            ShapeKind::ReferenceArray => visit(run(array_base(W::SIZE.ilog2() as u8), self.word(ARRAY_LENGTH))),
            ShapeKind::Mirror => visit(run(self.shape.instance_size as usize, self.word(mirror::STATIC_REFERENCES))),
            _ => {}
        }
    }

    /// As [`Object::strong_slots`], with a referent too.
    #[inline(always)]
    pub fn all_slots<W: Width>(self, mut visit: impl FnMut(Range<usize>)) {
        self.strong_slots::<W>(&mut visit);
        if self.has_referent() {
            visit(self.address + REFERENT..self.address + REFERENT + W::SIZE);
        }
    }
}

/// Goes backwards, so that what is pushed on a stack comes off in the order of the fields.
#[inline(always)]
pub(crate) fn each_slot<W: Width>(run: Range<usize>, mut visit: impl FnMut(usize)) {
    let mut slot = run.end;
    while slot > run.start {
        slot -= W::SIZE;
        visit(slot);
    }
}

/// The pieces of a long run of slots, less most of those that hold only nulls.
///
/// # Safety
/// The run is in the heap.
#[inline(always)]
pub(crate) unsafe fn filled_pieces(run: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    const PIECE: usize = 128;
    // SAFETY: the caller's promise, and a whole piece is aligned.
    let word = |address: usize| unsafe { AtomicU64::from_ptr(address as *mut u64) }.load(Relaxed);
    let bits = move |start: usize| (0..PIECE / ALIGNMENT).fold(0, |bits, index| bits | word(start + index * ALIGNMENT));
    pieces(run, PIECE).filter(move |piece| piece.len() < PIECE || bits(piece.start) != 0)
}

#[inline(always)]
pub(crate) fn overlap(one: &Range<usize>, other: &Range<usize>) -> Range<usize> {
    one.start.max(other.start)..one.end.min(other.end)
}

/// Cuts a range at each multiple of `size`, which is a power of two.
#[inline(always)]
pub(crate) fn pieces(mut range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let piece = range.start..range.end.min((range.start | (size - 1)) + 1);
        range.start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

/// The most that one gap spans.
pub(crate) const MAX_GAP: usize = 1 << 34;

/// Makes memory a gap between objects. Its class word is zero, and its mark counts its words after the first, so
/// zeroed memory is gaps too.
///
/// # Safety
/// The range is in the heap, holds nothing live, and is neither empty nor over [`MAX_GAP`].
#[inline]
pub(crate) unsafe fn write_gap(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe {
        ((range.start + MARK) as *mut u32).write((range.len() / ALIGNMENT - 1) as u32);
        ((range.start + CLASS) as *mut u32).write(0);
    }
}

/// The size of the gap at this address, if there is one.
///
/// # Safety
/// An object or a gap starts there.
#[inline(always)]
pub(crate) unsafe fn gap_at(address: usize) -> Option<usize> {
    // SAFETY: the caller's promise.
    let read = |offset| unsafe { ((address + offset) as *const u32).read() };
    (read(CLASS) == 0).then(|| (read(MARK) as usize + 1) * ALIGNMENT)
}

/// Copies an object. The destination is apart from the source or below it.
///
/// # Safety
/// Both ranges are mapped and aligned.
#[inline(always)]
pub(crate) unsafe fn copy_object(from: usize, to: usize, size: usize) {
    /// Up to here, a call to `memmove` costs more than it saves.
    const SMALL: usize = 64;
    let (from, to) = (from as *const u64, to as *mut u64);
    // SAFETY: the caller's promise. Each arm reads everything before it writes, and the two halves may overlap.
    unsafe {
        #[inline(always)]
        unsafe fn halves<Half>(from: *const u64, to: *mut u64, size: usize) {
            let last = size - size_of::<Half>();
            // SAFETY: neither half is larger than the object.
            unsafe {
                let (head, tail) =
                    (from.cast::<Half>().read_unaligned(), from.byte_add(last).cast::<Half>().read_unaligned());
                to.cast::<Half>().write_unaligned(head);
                to.byte_add(last).cast::<Half>().write_unaligned(tail);
            }
        }
        match size {
            16..=32 => halves::<u128>(from, to, size),
            33..=SMALL => halves::<(u128, u128)>(from, to, size),
            8 => to.write(from.read()),
            0 => {}
            _ => std::ptr::copy(from, to, size / 8),
        }
    }
}

/// As [`prefetch`], for a line that will be written: no other processor keeps a copy of it.
#[inline(always)]
pub(crate) fn prefetch_to_write(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

/// Asks for the cache line at any address.
#[inline(always)]
pub(crate) fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

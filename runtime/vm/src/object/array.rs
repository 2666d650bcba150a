//! Checked access to arrays. A wrong type or index here is a fault of the VM, and panics.

use tubruk_abi::ShapeKind;
use tubruk_abi::object::{ARRAY_LENGTH, array_base, reference_size};

use super::Primitive;
use crate::{Handle, Thread};

impl Handle {
    #[inline]
    pub fn length(self) -> usize {
        assert!(self.class().is_array());
        // SAFETY: an array has a length.
        unsafe { self.read::<u32>(ARRAY_LENGTH) as usize }
    }

    /// Where element 0 is until the next collection.
    #[inline]
    pub fn elements_address(self) -> usize {
        self.address() + self.class().head.shape.instance_size as usize
    }

    #[inline]
    fn raw_elements<T: Primitive>(self) -> *mut [T] {
        let shape = &self.class().head.shape;
        assert!(shape.kind == ShapeKind::PrimitiveArray && size_of::<T>() == 1 << shape.element_shift);
        std::ptr::slice_from_raw_parts_mut(self.elements_address() as *mut T, self.length())
    }

    /// The elements of a primitive array.
    #[inline]
    pub fn elements<T: Primitive>(self, _: &Thread) -> &[T] {
        // SAFETY: the type is checked, and the array stays put while the thread is borrowed. A racing Java thread can
        // only change numbers, for which every bit pattern is valid.
        unsafe { &*self.raw_elements() }
    }

    #[inline]
    pub fn elements_mut<T: Primitive>(self, _: &mut Thread) -> &mut [T] {
        // SAFETY: as for `elements`; the exclusive borrow rules out a second slice on this thread.
        unsafe { &mut *self.raw_elements() }
    }

    #[inline]
    fn reference_offset(self, index: usize) -> usize {
        assert!(self.class().head.shape.kind == ShapeKind::ReferenceArray && index < self.length());
        array_base(reference_size().ilog2() as u8) + index * reference_size()
    }

    #[inline]
    pub fn element(self, thread: &Thread, index: usize) -> Option<Handle> {
        // SAFETY: `reference_offset` checks the type and the index.
        unsafe { self.read_reference(thread, self.reference_offset(index)) }
    }

    /// The caller has checked that the array can hold the value.
    #[inline]
    pub fn set_element(self, index: usize, value: impl Into<Option<Handle>>) {
        // SAFETY: `reference_offset` checks the type and the index.
        unsafe { self.write_reference(self.reference_offset(index), value.into()) }
    }

    pub fn references(self, thread: &Thread) -> Vec<Option<Handle>> {
        (0..self.length()).map(|index| self.element(thread, index)).collect()
    }
}

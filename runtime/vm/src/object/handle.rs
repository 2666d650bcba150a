//! A reference that survives collections, and access to the object's fields through it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use tubruk_abi::object;
use tubruk_classfile::Kind;

use super::{Primitive, Value};
use crate::{Class, ClassRef, Thread};

/// A root slot that holds a non-null reference. `Option<Handle>` has the layout of JNI's `jobject`.
///
/// A local handle lasts until its [`Thread::scope`] or native call ends. Use one only on a thread that is not blocking.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(&'static AtomicUsize);

impl Handle {
    /// The handle for a slot that collections update, unless the slot holds null.
    #[inline]
    pub fn of_root(slot: &'static AtomicUsize) -> Option<Self> {
        (slot.load(Relaxed) != 0).then_some(Self(slot))
    }

    #[inline]
    pub(crate) fn of_filled(slot: &'static AtomicUsize) -> Self {
        Self(slot)
    }

    #[inline]
    pub fn slot(self) -> &'static AtomicUsize {
        self.0
    }

    /// Where the object is until the next collection.
    #[inline]
    pub fn address(self) -> usize {
        self.0.load(Relaxed)
    }

    #[inline]
    pub fn address_of(object: Option<Self>) -> usize {
        object.map_or(0, Self::address)
    }

    #[inline]
    pub fn is(self, other: Self) -> bool {
        self.address() == other.address()
    }

    #[inline]
    pub fn class(self) -> ClassRef {
        // SAFETY: every object starts with a header, whose class word names a loaded class.
        unsafe { Class::from_word(self.read(object::CLASS)) }
    }

    #[inline]
    pub fn is_instance_of(self, class: &Class) -> bool {
        self.class().is_subtype_of(class)
    }

    #[inline]
    pub(crate) fn mark(self, _: &Thread) -> &AtomicU32 {
        // SAFETY: the mark is an aligned word of the header, and the object stays put while the thread is borrowed.
        unsafe { AtomicU32::from_ptr((self.address() + object::MARK) as *mut u32) }
    }

    /// # Safety
    /// The object must have a `T` at this offset.
    #[inline]
    pub unsafe fn read<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: the caller vouches for the place. The read is volatile because other threads may write there.
        unsafe { ((self.address() + offset) as *const T).read_volatile() }
    }

    /// # Safety
    /// As for [`Handle::read`].
    #[inline]
    pub unsafe fn write<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: the caller vouches for the place.
        unsafe { ((self.address() + offset) as *mut T).write_volatile(value) }
    }

    /// # Safety
    /// The object must have a reference at this offset.
    #[inline]
    pub unsafe fn read_reference(self, thread: &Thread, offset: usize) -> Option<Handle> {
        // SAFETY: the caller vouches for the place, so it holds null or an object.
        unsafe { thread.adopt(tubruk_heap::load_reference(self.address() + offset)) }
    }

    /// # Safety
    /// As for [`Handle::read_reference`].
    #[inline]
    pub unsafe fn write_reference(self, offset: usize, value: Option<Handle>) {
        // SAFETY: the caller vouches for the place.
        unsafe { tubruk_heap::store_reference(self.address() + offset, Self::address_of(value)) }
    }

    /// # Safety
    /// The object must have a field or element of this kind at this offset.
    #[inline]
    pub unsafe fn read_value(self, thread: &Thread, offset: usize, kind: Kind) -> Value {
        // SAFETY: each arm reads the type that the caller vouches for.
        unsafe {
            match kind {
                Kind::Boolean => self.read::<u8>(offset).into(),
                Kind::Byte => self.read::<i8>(offset).into(),
                Kind::Char => self.read::<u16>(offset).into(),
                Kind::Short => self.read::<i16>(offset).into(),
                Kind::Int => self.read::<i32>(offset).into(),
                Kind::Long => self.read::<i64>(offset).into(),
                Kind::Float => self.read::<f32>(offset).into(),
                Kind::Double => self.read::<f64>(offset).into(),
                Kind::Reference => {
                    // The field may be a referent.
                    self.read_reference(thread, offset).inspect(|it| tubruk_heap::keep_alive(it.address())).into()
                }
                Kind::Void => Value::Void,
            }
        }
    }

    /// # Safety
    /// As for [`Handle::read_value`].
    #[inline]
    pub unsafe fn write_value(self, offset: usize, kind: Kind, value: Value) {
        let bits = value.to_slot();
        // SAFETY: each arm writes the width that the caller vouches for.
        unsafe {
            match kind {
                Kind::Boolean => self.write(offset, bits as u8 & 1),
                Kind::Byte => self.write(offset, bits as u8),
                Kind::Char | Kind::Short => self.write(offset, bits as u16),
                Kind::Int | Kind::Float => self.write(offset, bits as u32),
                Kind::Long | Kind::Double => self.write(offset, bits),
                Kind::Reference => self.write_reference(offset, value.reference()),
                Kind::Void => {}
            }
        }
    }
}

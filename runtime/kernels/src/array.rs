//! A view of an argument that may be an array.

use tubruk_abi::object::{ARRAY_LENGTH, CLASS, array_base};
use tubruk_abi::{ClassHead, ShapeKind};

/// Null, or the address of an object that does not move while the kernel runs. Only compiled code makes one.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Reference(usize);

#[derive(Clone, Copy)]
pub struct Array {
    pub class: &'static ClassHead,
    pub length: usize,
    start: usize,
}

impl Reference {
    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    /// `None` for null and for an instance.
    #[inline(always)]
    pub fn array(self) -> Option<Array> {
        if self.0 == 0 {
            return None;
        }
        // SAFETY: this is an object, so its class word names a class, and if that is an array's it has a length.
        unsafe {
            let class = &*(class_word(self.0) as usize as *const ClassHead);
            matches!(class.shape.kind, ShapeKind::PrimitiveArray | ShapeKind::ReferenceArray).then(|| Array {
                class,
                length: *((self.0 + ARRAY_LENGTH) as *const u32) as usize,
                start: self.0 + array_base(class.shape.element_shift),
            })
        }
    }

    /// All of a primitive array's memory, as `T`s.
    #[inline(always)]
    fn memory<T: Element>(self) -> Option<*mut [T]> {
        let array = self.array().filter(|array| array.class.shape.kind == ShapeKind::PrimitiveArray)?;
        let count = (array.length << array.class.shape.element_shift) / size_of::<T>();
        Some(std::ptr::slice_from_raw_parts_mut(array.start as *mut T, count))
    }

    #[inline(always)]
    pub fn elements<T: Element>(&self) -> Option<&[T]> {
        // SAFETY: the elements are aligned to four bytes and any bits are a `T`. Another thread's writes are a race of
        // the Java program's, which can only change values.
        self.memory().map(|memory| unsafe { &*memory })
    }

    #[inline(always)]
    pub fn range<T: Element>(&self, start: i32, count: i32) -> Option<&[T]> {
        self.elements()?.get(indices(start, count)?)
    }

    /// `None` too if this is the kernel's other array, `input`.
    #[inline(always)]
    pub fn output<T: Element>(&mut self, start: i32, count: i32, input: Option<Reference>) -> Option<&mut [T]> {
        // SAFETY: as in `elements`, and no other view is of this array.
        let elements = unsafe { &mut *self.memory().filter(|_| Some(*self) != input)? };
        elements.get_mut(indices(start, count)?)
    }
}

#[inline(always)]
fn indices(start: i32, count: i32) -> Option<std::ops::Range<usize>> {
    let start = usize::try_from(start).ok()?;
    Some(start..start + usize::try_from(count).ok()?)
}

impl Array {
    /// The address of the first of `count` elements, if they are all in bounds.
    #[inline(always)]
    pub fn span(self, first: i32, count: i32) -> Option<usize> {
        let indices = indices(first, count)?;
        (indices.end <= self.length).then(|| self.start + (indices.start << self.class.shape.element_shift))
    }
}

/// # Safety
/// `object` is the address of an object.
#[inline(always)]
pub unsafe fn class_word(object: usize) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { *((object + CLASS) as *const u32) }
}

/// An integer of at most four bytes.
pub trait Element: Copy {}

impl Element for u8 {}
impl Element for i8 {}
impl Element for u16 {}
impl Element for i16 {}
impl Element for i32 {}
impl Element for u32 {}

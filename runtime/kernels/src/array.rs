//! The references that kernels take. Each is null, or the address of an object that stays put while the kernel runs.
//!
//! Other threads may write to an array meanwhile. That is a race of the Java program's and may only change values, so no
//! kernel's bounds rest on reading an element twice.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, Range};

use tubruk_abi::object::{ARRAY_LENGTH, CLASS, array_base};
use tubruk_abi::{ClassHead, ShapeKind};

use crate::function::{Changes, Type};

/// An object of any class, to be read.
#[derive(Clone, Copy, PartialEq)]
pub struct Object(usize);

/// An object of any class. If it is an array, the kernel writes its elements.
#[derive(Clone, Copy)]
pub struct Target(pub Object);

/// An object through which the kernel may write anything.
#[derive(Clone, Copy)]
pub struct Mutable(pub Object);

/// A primitive array, to be read.
#[derive(Clone, Copy)]
pub struct Array<T>(Object, PhantomData<T>);

/// A primitive array that the kernel writes.
#[derive(Clone, Copy)]
pub struct Output<T>(Array<T>);

macro_rules! references {
    ($($type:ty $(where $element:ident)?, $descriptor:expr, $changes:ident, |$object:ident| $wrap:expr, $($path:tt).*;)*) => {$(
        impl$(<$element: Element>)? Type for $type {
            type Raw = usize;
            const DESCRIPTOR: &str = $descriptor;
            const CHANGES: Changes = Changes::$changes;

            #[inline(always)]
            unsafe fn from_raw(address: usize) -> Self {
                let $object = Object(address);
                $wrap
            }

            #[inline(always)]
            fn raw(self) -> usize {
                self$(.$path)*
            }
        }
    )*};
}

references! {
    Object, "L", Nothing, |object| object, 0;
    Target, "L", Elements, |object| Target(object), 0 . 0;
    Mutable, "L", Anything, |object| Mutable(object), 0 . 0;
    Array<T> where T, T::ARRAY, Nothing, |object| Array(object, PhantomData), 0 . 0;
    Output<T> where T, T::ARRAY, Elements, |object| Output(Array(object, PhantomData)), 0 . 0 . 0;
}

/// A primitive type for which any bits are a value.
pub trait Element: Type + Default {
    const ARRAY: &str;
}

macro_rules! elements {
    ($($type:ty = $descriptor:literal),*) => {$(
        impl Element for $type {
            const ARRAY: &str = $descriptor;
        }
    )*};
}

elements!(u8 = "[B", u16 = "[C", i16 = "[S", i32 = "[I", u32 = "[I", i64 = "[J", u64 = "[J", f32 = "[F", f64 = "[D");

/// The layout of an array of any type.
#[derive(Clone, Copy)]
pub struct AnyArray {
    pub class: &'static ClassHead,
    length: usize,
    start: usize,
}

impl Object {
    /// `None` for null.
    #[inline(always)]
    pub fn class(self) -> Option<&'static ClassHead> {
        // SAFETY: an object's class word is the address of its class.
        (self.0 != 0).then(|| unsafe { &*(*((self.0 + CLASS) as *const u32) as usize as *const ClassHead) })
    }

    /// `None` for null and for an instance.
    #[inline(always)]
    pub fn array(self) -> Option<AnyArray> {
        let class = self.class()?;
        matches!(class.shape.kind, ShapeKind::PrimitiveArray | ShapeKind::ReferenceArray).then(|| AnyArray {
            class,
            // SAFETY: it is an array.
            length: unsafe { *((self.0 + ARRAY_LENGTH) as *const u32) } as usize,
            start: self.0 + array_base(class.shape.element_shift),
        })
    }

    /// `count` units from unit `start` of a primitive array's memory.
    #[inline(always)]
    pub fn units<U: Element>(&self, start: i32, count: i32) -> Option<&[U]> {
        const { assert!(size_of::<U>() <= 4) };
        let array = self.array().filter(|array| array.class.shape.kind == ShapeKind::PrimitiveArray)?;
        let units = (array.length << array.class.shape.element_shift) / size_of::<U>();
        // SAFETY: the elements are aligned to four bytes, and any bits are a `U`.
        unsafe { std::slice::from_raw_parts(array.start as *const U, units) }.get(indices(start, count)?)
    }
}

impl AnyArray {
    /// The address of the first of `count` elements, if they are all in bounds.
    #[inline(always)]
    pub fn span(self, first: i32, count: i32) -> Option<usize> {
        let indices = indices(first, count)?;
        (indices.end <= self.length).then(|| self.start + (indices.start << self.class.shape.element_shift))
    }
}

impl<T: Element> Array<T> {
    /// The array's memory as `U`s, which lets a string's bytes be UTF-16. `None` for null.
    #[inline(always)]
    fn memory<U: Element>(self) -> Option<*mut [U]> {
        const { assert!(size_of::<U>() <= 4 || size_of::<T>() == 8) };
        let address = Some(self.raw()).filter(|&address| address != 0)?;
        // SAFETY: it is an array.
        let length = unsafe { *((address + ARRAY_LENGTH) as *const u32) } as usize;
        let start = address + array_base(size_of::<T>().ilog2() as u8);
        Some(std::ptr::slice_from_raw_parts_mut(start as *mut U, length * size_of::<T>() / size_of::<U>()))
    }

    #[inline(always)]
    pub fn all<U: Element>(&self) -> Option<&[U]> {
        // SAFETY: the memory is aligned and any bits are a `U`. A kernel uses no view across a write through another.
        self.memory().map(|memory| unsafe { &*memory })
    }

    #[inline(always)]
    pub fn units<U: Element>(&self, start: i32, count: i32) -> Option<&[U]> {
        self.all()?.get(indices(start, count)?)
    }

    #[inline(always)]
    pub fn range(&self, start: i32, count: i32) -> Option<&[T]> {
        self.units(start, count)
    }

    /// A view that may overlap another of its kind.
    #[inline(always)]
    pub fn cells(&self, start: i32, count: i32) -> Option<&[Cell<T>]> {
        // SAFETY: as in `all`, and a cell has the layout of its value.
        unsafe { &*(self.memory::<T>()? as *const [Cell<T>]) }.get(indices(start, count)?)
    }

    /// A copy of the first `N` elements.
    #[inline(always)]
    pub fn first<const N: usize>(&self) -> Option<[T; N]> {
        self.all()?.first_chunk().copied()
    }
}

impl<T: Element> Output<T> {
    /// `None` if this is also the array that the kernel reads.
    #[inline(always)]
    pub fn apart_from<U: Element>(&mut self, input: Array<U>) -> Option<&mut Self> {
        (self.raw() != input.raw()).then_some(self)
    }

    #[inline(always)]
    pub fn all_mut<U: Element>(&mut self) -> Option<&mut [U]> {
        // SAFETY: as in `all`.
        self.memory().map(|memory| unsafe { &mut *memory })
    }

    #[inline(always)]
    pub fn units_mut<U: Element>(&mut self, start: i32, count: i32) -> Option<&mut [U]> {
        self.all_mut()?.get_mut(indices(start, count)?)
    }

    #[inline(always)]
    pub fn range_mut(&mut self, start: i32, count: i32) -> Option<&mut [T]> {
        self.units_mut(start, count)
    }

    #[inline(always)]
    pub fn first_mut<const N: usize>(&mut self) -> Option<&mut [T; N]> {
        self.all_mut()?.first_chunk_mut()
    }
}

impl<T> Deref for Output<T> {
    type Target = Array<T>;

    #[inline(always)]
    fn deref(&self) -> &Array<T> {
        &self.0
    }
}

#[inline(always)]
fn indices(start: i32, count: i32) -> Option<Range<usize>> {
    let start = usize::try_from(start).ok()?;
    Some(start..start + usize::try_from(count).ok()?)
}

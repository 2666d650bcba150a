//! Copying, filling and comparing arrays and raw memory.

use tubruk_abi::object::reference_size;
use tubruk_abi::{ClassHead, ShapeKind};
use tubruk_heap::{copy_references, load_reference, store_reference};

use crate::IS_SUBTYPE;
use crate::array::{Array, Element, Mutable, Object, Output, Target};
use crate::cpu::Cpu;
use crate::field::displays;
use crate::function::Type;
use crate::scan::{self, Unit};

#[inline(always)]
pub fn array_copy(source: Object, from: i32, target: Target, to: i32, count: i32) -> Option<()> {
    let (source, target) = (source.array()?, target.0.array()?);
    let (from, to, count) = (source.span(from, count)?, target.span(to, count)?, count as usize);
    let same_class = source.class.word == target.class.word;
    // SAFETY: both spans are in bounds, and hold elements of the same size and kind.
    unsafe {
        match (source.class.shape.kind, target.class.shape.kind) {
            (ShapeKind::PrimitiveArray, _) if same_class => {
                std::ptr::copy(from as *const u8, to as *mut u8, count << source.class.shape.element_shift);
            }
            (ShapeKind::ReferenceArray, ShapeKind::ReferenceArray) => {
                if same_class || is_subtype(element_of(source.class), element_of(target.class)) {
                    copy_references(to, from, count);
                } else {
                    copy_checked(to, from, count, element_of(target.class))?;
                }
            }
            _ => return None,
        }
    }
    Some(())
}

/// # Safety
/// The class is an array's.
unsafe fn element_of(class: &ClassHead) -> &ClassHead {
    // SAFETY: the caller's promise.
    unsafe { &*(class.element as usize as *const ClassHead) }
}

#[inline(always)]
fn is_subtype(class: &ClassHead, target: &ClassHead) -> bool {
    displays(class, target.word, target.display_offset)
        || IS_SUBTYPE.get().is_some_and(|test| test(class.word, target.word) != 0)
}

/// Stops at an element of the wrong class. The method then stores the same elements again before it throws.
///
/// # Safety
/// Both addresses start `count` reference slots, in different arrays.
#[inline(never)]
unsafe fn copy_checked(to: usize, from: usize, count: usize, element: &ClassHead) -> Option<()> {
    let mut accepted = element.word;
    for offset in (0..count * reference_size()).step_by(reference_size()) {
        // SAFETY: the caller's promise.
        unsafe {
            let value = load_reference(from + offset);
            if let Some(class) = Object::from_raw(value).class().filter(|&class| class as *const _ as u32 != accepted) {
                accepted = is_subtype(class, element).then_some(class.word)?;
            }
            store_reference(to + offset, value);
        }
    }
    Some(())
}

#[inline(always)]
fn place(base: Object, offset: u64) -> *mut u8 {
    base.raw().wrapping_add(offset as usize) as *mut u8
}

pub fn copy_memory(_: Object, source: Object, from: u64, target: Mutable, to: u64, bytes: u64) {
    // SAFETY: the Java caller vouches for both ranges.
    unsafe { place(source, from).copy_to(place(target.0, to), bytes as usize) }
}

pub fn set_memory(_: Object, target: Mutable, offset: u64, bytes: u64, value: u8) {
    // SAFETY: the Java caller vouches for the range.
    unsafe { place(target.0, offset).write_bytes(value, bytes as usize) }
}

/// The index of the first element that differs, or -1: the complement of how many were left unchecked.
pub fn mismatch(a: Object, a_offset: u64, b: Object, b_offset: u64, count: i32, shift: u32) -> i32 {
    let bytes = (count.max(0) as usize) << shift;
    if bytes == 0 {
        return -1;
    }
    // SAFETY: the method is as unchecked as `Unsafe`, and its callers keep both ranges in bounds.
    let view = |object, offset| unsafe { std::slice::from_raw_parts(place(object, offset), bytes) };
    let same = scan::common_prefix(Cpu::current(), view(a, a_offset), view(b, b_offset));
    if same == bytes { -1 } else { (same >> shift) as i32 }
}

pub fn mismatch_of<U: Unit>(a: Array<U>, b: Array<U>, count: i32) -> Option<i32> {
    mismatch_from(a, 0, b, 0, count)
}

#[inline(always)]
pub fn mismatch_from<U: Unit>(a: Array<U>, a_start: i32, b: Array<U>, b_start: i32, count: i32) -> Option<i32> {
    let same = scan::common_prefix(Cpu::current(), a.range(a_start, count)?, b.range(b_start, count)?) as i32;
    Some(if same == count { -1 } else { same })
}

pub fn fill<T: Element>(mut array: Output<T>, value: T) -> Option<()> {
    array.all_mut().map(|elements| scan::fill(Cpu::current(), elements, value))
}

pub fn fill_range<T: Element>(mut array: Output<T>, start: i32, end: i32, value: T) -> Option<()> {
    array.range_mut(start, end.checked_sub(start)?).map(|elements| scan::fill(Cpu::current(), elements, value))
}

//! Copying and comparing arrays of any type.

use crate::array::{Reference, class_word};
use crate::{Subtyping, or_declined};
use tubruk_abi::ShapeKind;
use tubruk_abi::object::REFERENCE_SIZE;
use tubruk_heap::{copy_references, load_reference, store_reference};

pub extern "C" fn array_copy<S: Subtyping>(
    source: Reference,
    from: i32,
    target: Reference,
    to: i32,
    count: i32,
) -> i64 {
    or_declined(|| {
        let (source, target) = (source.array()?, target.array()?);
        let (from, to, count) = (source.span(from, count)?, target.span(to, count)?, count as usize);
        let same_class = source.class.word == target.class.word;
        // SAFETY: both spans are in bounds, and hold elements of the same size and kind.
        unsafe {
            match (source.class.shape.kind, target.class.shape.kind) {
                (ShapeKind::PrimitiveArray, _) if same_class => {
                    std::ptr::copy(from as *const u8, to as *mut u8, count << source.class.shape.element_shift);
                }
                (ShapeKind::ReferenceArray, ShapeKind::ReferenceArray) => {
                    if same_class || S::is_subtype(source.class.element, target.class.element) {
                        copy_references(to, from, count);
                    } else {
                        copy_checked::<S>(to, from, count, target.class.element)?;
                    }
                }
                _ => return None,
            }
        }
        Some(0)
    })
}

/// Stops at an element of the wrong class. The interpreter then stores the same elements again before it throws.
///
/// # Safety
/// Both addresses start `count` reference slots, in different arrays.
unsafe fn copy_checked<S: Subtyping>(to: usize, from: usize, count: usize, element: u32) -> Option<()> {
    let mut accepted = element;
    for offset in (0..count).map(|index| index * REFERENCE_SIZE) {
        // SAFETY: the caller's promise.
        unsafe {
            let value = load_reference(from + offset);
            if value != 0 && class_word(value) != accepted {
                accepted = Some(class_word(value)).filter(|&class| S::is_subtype(class, element))?;
            }
            store_reference(to + offset, value);
        }
    }
    Some(())
}

/// The index of the first element that differs, or -1: the complement of how many were left unchecked.
pub extern "C" fn mismatch(
    a: Reference,
    a_offset: usize,
    b: Reference,
    b_offset: usize,
    count: i32,
    shift: i32,
) -> i64 {
    let bytes = (count.max(0) as usize) << shift;
    if bytes == 0 {
        return -1;
    }
    // SAFETY: the method is as unchecked as `Unsafe`, and its callers keep both ranges in bounds.
    let view = |object: Reference, offset| unsafe {
        std::slice::from_raw_parts((object.address() + offset) as *const u8, bytes)
    };
    first_difference(view(a, a_offset), view(b, b_offset)).map_or(-1, |index| (index >> shift) as i64)
}

/// Within the shorter slice.
#[inline(always)]
pub fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    let length = a.len().min(b.len());
    let ((a_words, a_rest), (b_words, b_rest)) = (a[..length].as_chunks::<8>(), b[..length].as_chunks::<8>());
    for (index, (a, b)) in a_words.iter().zip(b_words).enumerate() {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return Some(index * 8 + difference.trailing_zeros() as usize / 8);
        }
    }
    if let (Some(a), Some(b)) = (a[..length].last_chunk::<8>(), b[..length].last_chunk::<8>()) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        return (difference != 0).then(|| length - 8 + difference.trailing_zeros() as usize / 8);
    }
    a_rest.iter().zip(b_rest).position(|(a, b)| a != b)
}

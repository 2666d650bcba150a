//! The variants for AVX-512. A mask trims the last vector, so a short input takes one step and no branch on its length.

use std::arch::x86_64::*;

use super::Unit;
use crate::array::Element;
use crate::cpu::first_lanes;

/// A vector's lanes are 16 bits wide if either type is.
const fn lanes<U, V>() -> usize {
    if size_of::<U>() + size_of::<V>() > 2 { 32 } else { 64 }
}

/// `count` units from `at`, or as many as fit, then zeros.
///
/// # Safety
/// There are `count` units from `at` on.
#[inline]
#[target_feature(enable = "avx512bw,avx512vl,bmi2")]
unsafe fn load<U>(units: &[U], at: usize, count: usize, lanes: usize) -> __m512i {
    let mask = first_lanes(count);
    // SAFETY: the caller's promise.
    unsafe {
        let start = units.as_ptr().add(at);
        match (size_of::<U>(), lanes) {
            (1, 64) => _mm512_maskz_loadu_epi8(mask, start.cast()),
            (1, _) => _mm512_cvtepu8_epi16(_mm256_maskz_loadu_epi8(mask as u32, start.cast())),
            _ => _mm512_maskz_loadu_epi16(mask as u32, start.cast()),
        }
    }
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn splat(unit: u16, lanes: usize) -> __m512i {
    if lanes == 64 { _mm512_set1_epi8(unit as i8) } else { _mm512_set1_epi16(unit as i16) }
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn equal(a: __m512i, b: __m512i, lanes: usize) -> u64 {
    if lanes == 64 { _mm512_cmpeq_epi8_mask(a, b) } else { _mm512_cmpeq_epi16_mask(a, b).into() }
}

/// The first of `length` places that `hits` reports, or `length`. It is asked about a place and a count of places that
/// lie within the length, and its answer for further lanes is ignored.
#[inline]
#[target_feature(enable = "avx512bw,avx512vl,bmi1,bmi2")]
fn first_hit(length: usize, lanes: usize, mut hits: impl FnMut(usize, usize) -> u64) -> usize {
    let mut at = 0;
    while length - at > lanes {
        match hits(at, lanes) & (u64::MAX >> (64 - lanes)) {
            0 => at += lanes,
            found => return at + found.trailing_zeros() as usize,
        }
    }
    length.min(at + hits(at, length - at).trailing_zeros() as usize)
}

#[target_feature(enable = "avx512bw,avx512vl,bmi1,bmi2")]
pub fn common_prefix<U: Unit, V: Unit>(a: &[U], b: &[V]) -> usize {
    let lanes = lanes::<U, V>();
    // SAFETY: the places are in both.
    first_hit(a.len().min(b.len()), lanes, |at, count| unsafe {
        !equal(load(a, at, count, lanes), load(b, at, count, lanes), lanes)
    })
}

#[target_feature(enable = "avx512bw,avx512vl,bmi1,bmi2")]
pub fn ascii_prefix(bytes: &[u8]) -> usize {
    // SAFETY: the places are in the slice.
    first_hit(bytes.len(), 64, |at, count| _mm512_movepi8_mask(unsafe { load(bytes, at, count, 64) }))
}

#[target_feature(enable = "avx512bw,avx512vl,bmi1,bmi2")]
pub fn find_unit<U: Unit>(text: &[U], unit: U) -> Option<usize> {
    let lanes = lanes::<U, U>();
    let wanted = splat(unit.wide(), lanes);
    // SAFETY: the places are in the slice.
    let at = first_hit(text.len(), lanes, |at, count| equal(unsafe { load(text, at, count, lanes) }, wanted, lanes));
    (at < text.len()).then_some(at)
}

/// Compares all of the pattern only where both its ends match.
#[target_feature(enable = "avx512bw,avx512vl,bmi1,bmi2")]
pub fn find<U: Unit, V: Unit>(text: &[U], pattern: &[V]) -> Option<usize> {
    let (lanes, last) = (lanes::<U, V>(), pattern.len() - 1);
    let starts = text.len().checked_sub(last)?;
    let (head, tail) = (splat(pattern[0].wide(), lanes), splat(pattern[last].wide(), lanes));
    let at = first_hit(starts, lanes, |at, count| {
        // SAFETY: the whole pattern fits at each of the places.
        let (heads, tails) = unsafe { (load(text, at, count, lanes), load(text, at + last, count, lanes)) };
        let mut hits = equal(heads, head, lanes) & equal(tails, tail, lanes) & first_lanes(count);
        while hits != 0 && last > 1 && common_prefix(&text[at + hits.trailing_zeros() as usize..], pattern) <= last {
            hits &= hits - 1;
        }
        hits
    });
    (at < starts).then_some(at)
}

#[target_feature(enable = "avx512bw,avx512vl,bmi1,bmi2")]
pub fn narrow(source: &[u16], target: &mut [u8], max: u16) -> usize {
    let excess = splat(!max, 32);
    // SAFETY: the places are in both.
    first_hit(source.len().min(target.len()), 32, |at, count| unsafe {
        let units = load(source, at, count, 32);
        let (wide, bytes) = (_mm512_test_epi16_mask(units, excess), _mm512_cvtepi16_epi8(units));
        let kept = if wide == 0 { count } else { wide.trailing_zeros() as usize };
        _mm256_mask_storeu_epi8(target.as_mut_ptr().add(at).cast(), first_lanes(kept) as u32, bytes);
        wide.into()
    })
}

#[target_feature(enable = "avx512bw,avx512vl,bmi1,bmi2")]
pub fn widen(source: &[u8], target: &mut [u16]) {
    // SAFETY: the places are in both.
    first_hit(source.len().min(target.len()), 32, |at, count| unsafe {
        let units = load(source, at, count, 32);
        _mm512_mask_storeu_epi16(target.as_mut_ptr().add(at).cast(), first_lanes(count) as u32, units);
        0
    });
}

#[target_feature(enable = "avx512bw,avx512vl,bmi1,bmi2")]
pub fn fill<T: Element>(target: &mut [T], value: T) {
    let (start, bytes) = (target.as_mut_ptr().cast::<i8>(), size_of_val(target));
    // SAFETY: the array is at least a vector long, and each store is of whole elements in the slice.
    unsafe {
        let values = _mm512_loadu_si512([value; 64].as_ptr().cast());
        _mm512_mask_storeu_epi8(start, first_lanes(bytes), values);
        if bytes > 64 {
            // Stores within one cache line are twice as fast.
            let mut at = 64 - start as usize % 64;
            while at + 64 < bytes {
                _mm512_storeu_si512(start.add(at).cast(), values);
                at += 64;
            }
            _mm512_storeu_si512(start.add(bytes - 64).cast(), values);
        }
    }
}

//! The polynomial hash of strings and arrays.

use crate::array::{Array, Element, Object};
use crate::cpu::{Cpu, apart, prefer};

/// The element types as `newarray` numbers them. `Boolean` stands for unsigned bytes.
const BOOLEAN: i32 = 4;
const CHAR: i32 = 5;
const BYTE: i32 = 8;
const SHORT: i32 = 9;
const INT: i32 = 10;

/// How many sums a long input has in progress.
const LANES: usize = 128;

/// The powers of 31, from the `LANES`th down to 1.
const POWERS: [i32; LANES + 1] = {
    let (mut powers, mut index) = ([1i32; LANES + 1], LANES);
    while index > 0 {
        powers[index - 1] = powers[index].wrapping_mul(31);
        index -= 1;
    }
    powers
};

#[inline(always)]
pub fn hash_elements(array: Object, start: i32, count: i32, initial: i32, element: i32) -> Option<i32> {
    let cpu = Cpu::current();
    Some(match element {
        BOOLEAN => hash::<u8, false>(cpu, array.units(start, count)?, initial),
        CHAR => hash::<u16, false>(cpu, array.units(start, count)?, initial),
        BYTE => hash::<u8, true>(cpu, array.units(start, count)?, initial),
        SHORT => hash::<i16, true>(cpu, array.units(start, count)?, initial),
        INT => hash::<i32, true>(cpu, array.units(start, count)?, initial),
        _ => return None,
    })
}

pub fn hash_string<U: Element + Into<i32>>(text: Array<u8>) -> Option<i32> {
    Some(hash::<U, false>(Cpu::current(), text.all()?, 0))
}

#[inline(always)]
fn number<T: Into<i32>, const SIGNED: bool>(element: T) -> i32 {
    if SIGNED && size_of::<T>() == 1 { (element.into() as i8).into() } else { element.into() }
}

#[inline(always)]
fn weighed(numbers: impl Iterator<Item = i32>, weights: &[i32]) -> i32 {
    numbers.zip(weights).fold(0, |sum, (number, &weight)| number.wrapping_mul(weight).wrapping_add(sum))
}

#[inline(always)]
fn hash<T: Element + Into<i32>, const SIGNED: bool>(cpu: Cpu, elements: &[T], initial: i32) -> i32 {
    if elements.len() < LANES {
        return short::<T, SIGNED>(cpu, elements, initial);
    }
    cpu.vectorised(
        #[inline(always)]
        move || {
            let (rows, rest) = elements.as_chunks::<LANES>();
            let (mut sums, mut initial) = ([0i32; LANES], initial);
            for row in rows {
                initial = initial.wrapping_mul(POWERS[0]);
                for (sum, &element) in sums.iter_mut().zip(row) {
                    *sum = sum.wrapping_mul(POWERS[0]).wrapping_add(number::<T, SIGNED>(element));
                }
            }
            short::<T, SIGNED>(cpu, rest, initial.wrapping_add(weighed(sums.into_iter(), &POWERS[1..])))
        },
    )
}

/// For fewer than `LANES` elements.
#[inline(always)]
fn short<T: Element + Into<i32>, const SIGNED: bool>(cpu: Cpu, elements: &[T], initial: i32) -> i32 {
    let weights = &POWERS[LANES - elements.len()..];
    prefer!(cpu, Avx512, masked::<T, SIGNED>(elements, weights, initial));
    apart(move || {
        let sum = weighed(elements.iter().map(|&it| number::<T, SIGNED>(it)), &weights[1..]);
        initial.wrapping_mul(weights[0]).wrapping_add(sum)
    })
}

/// The first weight is that of `initial`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512vl,bmi2")]
fn masked<T, const SIGNED: bool>(elements: &[T], weights: &[i32], initial: i32) -> i32 {
    use std::arch::x86_64::*;
    assert!(weights.len() > elements.len());
    let products = |at: usize, mask: u16| {
        // SAFETY: the mask keeps each load within its slice.
        let (numbers, weights) = unsafe {
            let start = elements.as_ptr().add(at);
            let numbers = match (size_of::<T>(), SIGNED) {
                (1, false) => _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(mask, start.cast())),
                (1, true) => _mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(mask, start.cast())),
                (2, false) => _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(mask, start.cast())),
                (2, true) => _mm512_cvtepi16_epi32(_mm256_maskz_loadu_epi16(mask, start.cast())),
                _ => _mm512_maskz_loadu_epi32(mask, start.cast()),
            };
            (numbers, _mm512_maskz_loadu_epi32(mask, weights.as_ptr().add(at + 1)))
        };
        _mm512_mullo_epi32(numbers, weights)
    };
    let mut at = elements.len().saturating_sub(1) & !15;
    let mut sums = products(at, crate::cpu::first_lanes(elements.len() - at) as u16);
    while at > 0 {
        at -= 16;
        sums = _mm512_add_epi32(sums, products(at, u16::MAX));
    }
    initial.wrapping_mul(weights[0]).wrapping_add(_mm512_reduce_add_epi32(sums))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Level;

    fn check<T: Element + Into<i32>, const SIGNED: bool>(
        cpu: Cpu,
        numbers: &[i32],
        cut: fn(i32) -> T,
        widen: fn(T) -> i32,
    ) {
        let elements: Vec<T> = numbers.iter().map(|&number| cut(number)).collect();
        let expected = elements.iter().fold(-77i32, |hash, &it| hash.wrapping_mul(31).wrapping_add(widen(it)));
        assert_eq!(hash::<T, SIGNED>(cpu, &elements, -77), expected);
    }

    #[test]
    fn each_variant_agrees_with_the_definition() {
        let mut random = fastrand::Rng::with_seed(2);
        for (cpu, length) in Cpu::each(Level::Baseline).flat_map(|cpu| (0..400).map(move |length| (cpu, length))) {
            let numbers: Vec<i32> = (0..length).map(|_| random.i32(..)).collect();
            check::<u8, false>(cpu, &numbers, |it| it as u8, i32::from);
            check::<u8, true>(cpu, &numbers, |it| it as u8, |it| (it as i8).into());
            check::<u16, false>(cpu, &numbers, |it| it as u16, i32::from);
            check::<i16, true>(cpu, &numbers, |it| it as i16, i32::from);
            check::<i32, true>(cpu, &numbers, |it| it, |it| it);
        }
    }
}

//! Quicksort that partitions a vector at a time, and finishes short ranges with a bitonic network in registers.

use std::arch::x86_64::*;

use super::Number;
use crate::cpu::first_lanes;

/// The vectors that one step of a partition reads, and that the largest network sorts.
const STEP: usize = 4;
const NETWORK: usize = 8;

const fn lanes<T>() -> usize {
    64 / size_of::<T>()
}

/// Chooses among the intrinsics for `i32`, `i64`, `f32` and `f64`.
macro_rules! by_type {
    ($int:expr, $long:expr, $float:expr, $double:expr) => {
        match (T::IS_FLOAT, size_of::<T>()) {
            (false, 4) => $int,
            (false, _) => $long,
            (true, 4) => $float,
            (true, _) => $double,
        }
    };
}

/// The lanes in which `a` is below `b`.
#[inline]
#[target_feature(enable = "avx512f")]
fn below<T: Number>(a: __m512i, b: __m512i) -> u16 {
    by_type!(
        _mm512_cmplt_epi32_mask(a, b),
        _mm512_cmplt_epi64_mask(a, b).into(),
        _mm512_cmplt_ps_mask(_mm512_castsi512_ps(a), _mm512_castsi512_ps(b)),
        _mm512_cmplt_pd_mask(_mm512_castsi512_pd(a), _mm512_castsi512_pd(b)).into()
    )
}

#[inline]
#[target_feature(enable = "avx512f")]
fn min_max<T: Number>(a: __m512i, b: __m512i) -> (__m512i, __m512i) {
    let (floats, doubles) =
        ((_mm512_castsi512_ps(a), _mm512_castsi512_ps(b)), (_mm512_castsi512_pd(a), _mm512_castsi512_pd(b)));
    by_type!(
        (_mm512_min_epi32(a, b), _mm512_max_epi32(a, b)),
        (_mm512_min_epi64(a, b), _mm512_max_epi64(a, b)),
        (
            _mm512_castps_si512(_mm512_min_ps(floats.0, floats.1)),
            _mm512_castps_si512(_mm512_max_ps(floats.0, floats.1))
        ),
        (
            _mm512_castpd_si512(_mm512_min_pd(doubles.0, doubles.1)),
            _mm512_castpd_si512(_mm512_max_pd(doubles.0, doubles.1))
        )
    )
}

#[inline]
#[target_feature(enable = "avx512f")]
fn splat<T: Number>(number: T) -> __m512i {
    // SAFETY: the array is at least a vector long.
    unsafe { _mm512_loadu_si512([number; 16].as_ptr().cast()) }
}

/// The first `count` numbers, or as many as fit, then the greatest number.
///
/// # Safety
/// Those numbers can be read.
#[inline]
#[target_feature(enable = "avx512f,bmi2")]
unsafe fn load<T: Number>(start: *const T, count: usize) -> __m512i {
    let mask = first_lanes(count * size_of::<T>() / 4) as u16;
    // SAFETY: the caller's promise.
    unsafe { _mm512_mask_loadu_epi32(splat(T::GREATEST), mask, start.cast()) }
}

/// # Safety
/// `count` numbers, or as many as a vector has, can be written.
#[inline]
#[target_feature(enable = "avx512f,bmi2")]
unsafe fn store<T>(start: *mut T, count: usize, vector: __m512i) {
    // SAFETY: the caller's promise.
    unsafe { _mm512_mask_storeu_epi32(start.cast(), first_lanes(count * size_of::<T>() / 4) as u16, vector) }
}

/// Gives each lane the number of the lane whose index differs in the bits of `flip`.
#[inline]
#[target_feature(enable = "avx512f")]
fn exchange<T>(vector: __m512i, flip: usize) -> __m512i {
    let words = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    _mm512_permutexvar_epi32(_mm512_xor_si512(words, _mm512_set1_epi32((flip * size_of::<T>() / 4) as i32)), vector)
}

/// One layer of the network: orders each two numbers whose indices differ in the bits of `FLIP`.
#[inline]
#[target_feature(enable = "avx512f")]
fn layer<T: Number, const N: usize, const FLIP: usize>(vectors: &mut [__m512i; N]) {
    let (across, within) = (FLIP / lanes::<T>(), FLIP % lanes::<T>());
    for index in 0..N {
        if across == 0 {
            let upper = [0xaaaa, 0xcccc, 0xf0f0, 0xff00][(within * size_of::<T>() / 4).ilog2() as usize];
            let (low, high) = min_max::<T>(vectors[index], exchange::<T>(vectors[index], within));
            vectors[index] = _mm512_mask_blend_epi32(upper, low, high);
        } else if index < index ^ across && across < N {
            let (low, high) = min_max::<T>(vectors[index], exchange::<T>(vectors[index ^ across], within));
            (vectors[index], vectors[index ^ across]) = (low, exchange::<T>(high, within));
        }
    }
}

#[inline]
#[target_feature(enable = "avx512f,bmi2")]
fn network<T: Number, const N: usize>(numbers: &mut [T]) {
    let (start, length, mut vectors) = (numbers.as_mut_ptr(), numbers.len(), [_mm512_setzero_si512(); N]);
    let part = |index: usize| (start.wrapping_add(index * lanes::<T>()), length.saturating_sub(index * lanes::<T>()));
    for (index, vector) in vectors.iter_mut().enumerate() {
        // SAFETY: a part lies within the slice.
        *vector = unsafe { load(part(index).0, part(index).1) };
    }
    // A merge mirrors two sorted runs onto each other, then halves the distance.
    macro_rules! merges {
        ($($mirror:literal $($distance:literal)*;)*) => {$(
            if $mirror < N * lanes::<T>() {
                layer::<T, N, $mirror>(&mut vectors);
                $(layer::<T, N, $distance>(&mut vectors);)*
            }
        )*};
    }
    merges!(1; 3 1; 7 2 1; 15 4 2 1; 31 8 4 2 1; 63 16 8 4 2 1; 127 32 16 8 4 2 1;);
    for (index, vector) in vectors.into_iter().enumerate() {
        // SAFETY: as above.
        unsafe { store(part(index).0, part(index).1, vector) };
    }
}

#[inline(never)]
#[target_feature(enable = "avx512f,bmi2")]
fn sort_short<T: Number>(numbers: &mut [T]) {
    match numbers.len().div_ceil(lanes::<T>()) {
        0 | 1 => network::<T, 1>(numbers),
        2 => network::<T, 2>(numbers),
        3 | 4 => network::<T, 4>(numbers),
        _ => network::<T, NETWORK>(numbers),
    }
}

/// Moves the numbers below the pivot, and with `EQUAL` those equal to it, to the front, and gives how many.
///
/// The numbers at both ends wait in registers. That leaves a gap at each end, and reading on at the smaller gap keeps
/// both large enough for all that a step reads.
#[target_feature(enable = "avx512f,bmi2,popcnt")]
fn partition<T: Number, const EQUAL: bool>(numbers: &mut [T], pivot: T) -> usize {
    let (lanes, pivot) = (lanes::<T>(), splat(pivot));
    let (start, length, step) = (numbers.as_mut_ptr(), numbers.len(), STEP * lanes);
    assert!(length >= 2 * step);
    let compress = |mask: u16, vector| match size_of::<T>() {
        4 => _mm512_maskz_compress_epi32(mask, vector),
        _ => _mm512_maskz_compress_epi64(mask as u8, vector),
    };
    // SAFETY: `low` and `high` bound the places still to be written, and only as many are written as were read.
    let place = |[low, high]: &mut [usize; 2], vector, count: usize| unsafe {
        let (all, front) =
            (first_lanes(count) as u16, if EQUAL { !below::<T>(pivot, vector) } else { below::<T>(vector, pivot) });
        let lower = (front & all).count_ones() as usize;
        store(start.add(*low), lower, compress(front & all, vector));
        (*low, *high) = (*low + lower, *high - (count - lower));
        store(start.add(*high), count - lower, compress(!front & all, vector));
    };
    // SAFETY: each read is of numbers between `left` and `right`.
    unsafe {
        let read = |at: usize| {
            let mut vectors = [pivot; STEP];
            for (index, vector) in vectors.iter_mut().enumerate() {
                *vector = _mm512_loadu_si512(start.add(at + index * lanes).cast());
            }
            vectors
        };
        let (ends, mut free, mut left, mut right) = ([read(0), read(length - step)], [0, length], step, length - step);
        let mut take = |free: [usize; 2], count: usize| {
            let from_left = left - free[0] <= free[1] - right;
            let at = if from_left { left } else { right - count };
            (left, right) = if from_left { (left + count, right) } else { (left, at) };
            at
        };
        for _ in 2..length / step {
            for vector in read(take(free, step)) {
                place(&mut free, vector, lanes);
            }
        }
        for done in (0..length % step).step_by(lanes) {
            let count = lanes.min(length % step - done);
            let vector = load(start.add(take(free, count)), count);
            place(&mut free, vector, count);
        }
        for &vector in ends.as_flattened() {
            place(&mut free, vector, lanes);
        }
        free[0]
    }
}

#[target_feature(enable = "avx512f,bmi2,popcnt")]
fn quicksort<T: Number>(mut numbers: &mut [T], mut depth: u32) {
    while numbers.len() > NETWORK * lanes::<T>() {
        if depth == 0 {
            return super::sort_copy(numbers);
        }
        depth -= 1;
        let stride = numbers.len() / 16;
        let mut samples: [T; 16] = std::array::from_fn(|index| numbers[index * stride + stride / 2]);
        sort_short(&mut samples);
        numbers = match partition::<T, false>(numbers, samples[8]) {
            // The pivot is the least number, so those equal to it are done with.
            0 => {
                let equal = partition::<T, true>(numbers, samples[8]);
                &mut numbers[equal..]
            }
            lower => {
                let (front, back) = numbers.split_at_mut(lower);
                quicksort(front, depth);
                back
            }
        };
    }
    sort_short(numbers);
}

#[target_feature(enable = "avx512f,bmi2,popcnt")]
pub fn sort<T: Number>(numbers: &mut [T]) {
    let is_ordered = |numbers: &[T], wrong: fn(&T, &T) -> bool| {
        let mut pairs = numbers.chunks(64).zip(numbers[1..].chunks(64));
        pairs.all(|(a, b)| !a.iter().zip(b).fold(false, |any, (a, b)| any | wrong(a, b)))
    };
    if numbers.len() <= NETWORK * lanes::<T>() {
        sort_short(numbers);
    } else if is_ordered(numbers, T::lt) {
        numbers.reverse();
    } else if !is_ordered(numbers, T::gt) {
        quicksort(numbers, 2 * numbers.len().ilog2());
    }
}

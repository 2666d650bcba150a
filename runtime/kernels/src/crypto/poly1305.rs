//! Poly1305: sums of blocks times powers of a key, modulo 2^130 - 5.

use crate::MAX_WORK;
use crate::array::{Array, Object, Output};
use crate::cpu::{Cpu, prefer};

/// Limbs of 44, 44 and 42 bits, lowest first, each of which may be a few bits over.
type Number = [u64; 3];

const MASK: u64 = (1 << 44) - 1;
const TOP_MASK: u64 = MASK >> 2;
/// The bit above a block, in the top limb.
const PAD: u64 = 1 << 40;

pub fn process_blocks(
    _: Object,
    input: Array<u8>,
    start: i32,
    count: i32,
    mut sum: Output<i64>,
    key: Array<i64>,
) -> Option<()> {
    let blocks = input.range(start, count).filter(|input| input.len() <= MAX_WORK)?.as_chunks().0;
    *sum.first_mut()? =
        to_library(absorb(Cpu::current(), from_library(sum.first()?), from_library(key.first()?), blocks));
    Some(())
}

/// The library's limbs are of 26 bits, may be a few bits over, and may be negative.
fn from_library(limbs: [i64; 5]) -> Number {
    // A multiple of the modulus makes them all positive.
    let modulus = [(1 << 26) - 5, (1 << 26) - 1, (1 << 26) - 1, (1 << 26) - 1, (1 << 26) - 1];
    let [a, b, c, d, e] =
        std::array::from_fn(|index| u128::from(limbs[index].wrapping_add(modulus[index] << 8) as u64));
    carried([a + (b << 26), (c << 8) + (d << 34), e << 16])
}

fn to_library([a, b, c]: Number) -> [i64; 5] {
    let low = u128::from(a) + (u128::from(b) << 44);
    let high = (low >> 78) as u64 + (c << 10);
    let limb = |bits: u64| bits as i64 & ((1 << 26) - 1);
    [limb(low as u64), limb((low >> 26) as u64), limb((low >> 52) as u64), limb(high), (high >> 26) as i64]
}

#[inline(always)]
fn carried([a, b, c]: [u128; 3]) -> Number {
    let b = b + (a >> 44);
    let c = c + (b >> 44);
    let a = (a as u64 & MASK) + ((c >> 42) as u64).wrapping_mul(5);
    [a & MASK, (b as u64 & MASK) + (a >> 44), c as u64 & TOP_MASK]
}

/// 2^132 is 20.
#[inline(always)]
fn times([a, b, c]: Number, [x, y, z]: Number) -> Number {
    let sum = |x: u64, y: u64, z: u64| {
        u128::from(a) * u128::from(x) + u128::from(b) * u128::from(y) + u128::from(c) * u128::from(z)
    };
    carried([sum(x, 20 * z, 20 * y), sum(y, x, 20 * z), sum(z, y, x)])
}

fn absorb(cpu: Cpu, sum: Number, key: Number, blocks: &[[u8; 16]]) -> Number {
    prefer!(cpu, Avx512, avx512::absorb(sum, key, blocks));
    one_by_one(sum, key, blocks)
}

#[inline(always)]
fn one_by_one(sum: Number, key: Number, blocks: &[[u8; 16]]) -> Number {
    blocks.iter().map(|&block| u128::from_le_bytes(block)).fold(sum, |[a, b, c], block| {
        times([a + (block as u64 & MASK), b + ((block >> 44) as u64 & MASK), c + ((block >> 88) as u64 | PAD)], key)
    })
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use super::{MASK, Number, PAD, TOP_MASK, carried, one_by_one, times};

    /// Eight numbers.
    type Numbers = [__m512i; 3];

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn plus(a: Numbers, b: Numbers) -> Numbers {
        [_mm512_add_epi64(a[0], b[0]), _mm512_add_epi64(a[1], b[1]), _mm512_add_epi64(a[2], b[2])]
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn masked(limbs: __m512i, mask: u64) -> __m512i {
        _mm512_and_si512(limbs, _mm512_set1_epi64(mask as i64))
    }

    #[inline]
    #[target_feature(enable = "avx512ifma")]
    fn times_each([a, b, c]: Numbers, [x, y, z]: Numbers) -> Numbers {
        let (zero, add) = (_mm512_setzero_si512(), |a, b| _mm512_add_epi64(a, b));
        let times_five = |limbs| add(limbs, _mm512_slli_epi64::<2>(limbs));
        // The low 52 bits of the products, and the rest.
        let sum = |x, y, z| {
            let low = _mm512_madd52lo_epu64(_mm512_madd52lo_epu64(_mm512_madd52lo_epu64(zero, a, x), b, y), c, z);
            (low, _mm512_madd52hi_epu64(_mm512_madd52hi_epu64(_mm512_madd52hi_epu64(zero, a, x), b, y), c, z))
        };
        let (y20, z20) = (_mm512_slli_epi64::<2>(times_five(y)), _mm512_slli_epi64::<2>(times_five(z)));
        let (first, second, third) = (sum(x, z20, y20), sum(y, x, z20), sum(z, y, x));
        let carry = |(low, high)| add(_mm512_srli_epi64::<44>(low), _mm512_slli_epi64::<8>(high));
        let wrapped = times_five(add(_mm512_srli_epi64::<42>(third.0), _mm512_slli_epi64::<10>(third.1)));
        // Each carry is of at most 49 bits, which the next multiplication could not take.
        let a = add(masked(first.0, MASK), wrapped);
        let b = add(masked(second.0, MASK), carry(first));
        let c = add(masked(third.0, TOP_MASK), carry(second));
        [
            add(masked(a, MASK), times_five(_mm512_srli_epi64::<42>(c))),
            add(masked(b, MASK), _mm512_srli_epi64::<44>(a)),
            add(masked(c, TOP_MASK), _mm512_srli_epi64::<44>(b)),
        ]
    }

    /// The lanes hold the blocks 0, 4, 1, 5 and so on.
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn load(blocks: &[[u8; 16]]) -> Numbers {
        // SAFETY: each slice is a vector long.
        let (front, back) = unsafe {
            (_mm512_loadu_si512(blocks[..4].as_ptr().cast()), _mm512_loadu_si512(blocks[4..8].as_ptr().cast()))
        };
        let (low, high) = (_mm512_unpacklo_epi64(front, back), _mm512_unpackhi_epi64(front, back));
        let middle = _mm512_or_si512(_mm512_srli_epi64::<44>(low), _mm512_slli_epi64::<20>(high));
        let top = _mm512_or_si512(_mm512_srli_epi64::<24>(high), _mm512_set1_epi64(PAD as i64));
        [masked(low, MASK), masked(middle, MASK), top]
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn spread(numbers: [Number; 8]) -> Numbers {
        // SAFETY: the sizes agree.
        unsafe { std::mem::transmute([0, 1, 2].map(|limb| numbers.map(|number| number[limb]))) }
    }

    /// Keeps sixteen sums, each of every sixteenth block.
    #[target_feature(enable = "avx512ifma,bmi2")]
    pub fn absorb(sum: Number, key: Number, blocks: &[[u8; 16]]) -> Number {
        let ([first, rows @ ..], rest) = blocks.as_chunks::<16>() else { return one_by_one(sum, key, blocks) };
        let mut powers = [key; 9];
        for exponent in 2..=8 {
            powers[exponent] = times(powers[exponent / 2], powers[exponent.div_ceil(2)]);
        }
        let (eighth, mut start) = (spread([powers[8]; 8]), [[0; 3]; 8]);
        start[0] = sum;
        let (sixteenth, mut front, mut back) =
            (times_each(eighth, eighth), plus(load(first), spread(start)), load(&first[8..]));
        for row in rows {
            front = plus(times_each(front, sixteenth), load(row));
            back = plus(times_each(back, sixteenth), load(&row[8..]));
        }
        let weights = spread([8, 4, 7, 3, 6, 2, 5, 1].map(|exponent| powers[exponent]));
        let [a, b, c] = times_each(plus(times_each(front, eighth), back), weights);
        let total = |limbs| _mm512_reduce_add_epi64(limbs) as u128;
        one_by_one(carried([total(a), total(b), total(c)]), key, rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Level;

    /// The low 128 bits of the least number that the limbs stand for.
    fn least(limbs: [i64; 5]) -> u128 {
        let [a, b, c] = (0..3).fold(from_library(limbs), |number, _| carried(number.map(u128::from)));
        let low = u128::from(a) + (u128::from(b) << 44) + (u128::from(c) << 88);
        if c == TOP_MASK && b == MASK && a >= MASK - 4 { low.wrapping_add(5) } else { low }
    }

    #[test]
    fn the_library_s_limbs_keep_their_value() {
        assert_eq!(least([-3, 1, 0, 0, 0]), (1 << 26) - 3);
        assert_eq!(least([-1, 0, 0, 0, 0]), 6u128.wrapping_neg());
        assert_eq!(least(to_library([MASK + 9, MASK + 1, 1 << 42])), 5 + 8 + (1 << 44) + (1 << 88));
    }

    /// `Ciphers.java` checks the single steps.
    #[test]
    fn each_variant_agrees_with_single_steps() {
        let random = &mut fastrand::Rng::with_seed(9);
        for (cpu, round) in Cpu::each(Level::Baseline).flat_map(|cpu| (0..400).map(move |round| (cpu, round))) {
            let [sum, key] = [(); 2].map(|()| from_library([(); 5].map(|()| random.i64(-1 << 26..1 << 27))));
            let bytes =
                if round < 100 { vec![0xff; round * 16] } else { crate::random_bytes(random, round % 100 * 16) };
            let blocks = bytes.as_chunks().0;
            let expected =
                blocks.iter().fold(sum, |sum, &block| from_library(to_library(one_by_one(sum, key, &[block]))));
            assert_eq!(least(to_library(absorb(cpu, sum, key, blocks))), least(to_library(expected)));
        }
    }
}

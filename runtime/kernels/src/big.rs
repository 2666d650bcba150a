//! The multiplications of `BigInteger`. Its digits are big-endian `int`s; the work is done on 64-bit limbs, lowest first.

use crate::array::Reference;
use crate::or_declined;
use smallvec::{SmallVec, smallvec};

type Limbs = SmallVec<[u64; 72]>;

#[inline(always)]
fn limbs(array: Reference, digits: i32) -> Option<Limbs> {
    let pairs = array.range::<u32>(0, digits)?.rchunks(2);
    Some(pairs.map(|pair| pair.iter().fold(0, |limb, &digit| limb << 32 | u64::from(digit))).collect())
}

#[inline(always)]
fn store(limbs: &[u64], mut array: Reference, digits: i32) -> Option<i64> {
    for (index, digit) in array.output::<u32>(0, digits, None)?.iter_mut().rev().enumerate() {
        *digit = (limbs[index / 2] >> (index % 2 * 32)) as u32;
    }
    Some(0)
}

/// Adds `factor` times `row` to the start of `sum`, and gives the carry.
#[inline(always)]
fn add_row(sum: &mut [u64], row: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(row).fold(0, |carry, (sum, &limb)| {
        let (low, high) = limb.carrying_mul_add(factor, *sum, carry);
        *sum = low;
        high
    })
}

fn product(a: &[u64], b: &[u64]) -> Limbs {
    let mut product: Limbs = smallvec![0; a.len() + b.len()];
    for (index, &factor) in a.iter().enumerate() {
        product[index + b.len()] = add_row(&mut product[index..], b, factor);
    }
    product
}

/// Each product of two different limbs is made once, and doubled.
fn square(a: &[u64]) -> Limbs {
    let mut square: Limbs = smallvec![0; 2 * a.len()];
    for (index, &factor) in a.iter().enumerate() {
        square[index + a.len()] = add_row(&mut square[2 * index + 1..], &a[index + 1..], factor);
    }
    let (mut top_bit, mut carry) = (0, false);
    for (pair, &limb) in square.as_chunks_mut::<2>().0.iter_mut().zip(a) {
        let cross = u128::from(pair[1]) << 64 | u128::from(pair[0]);
        let sum;
        (sum, carry) = (cross << 1 | top_bit).carrying_add(u128::from(limb) * u128::from(limb), carry);
        top_bit = cross >> 127;
        *pair = [sum as u64, (sum >> 64) as u64];
    }
    square
}

pub extern "C" fn multiply(x: Reference, x_digits: i32, y: Reference, y_digits: i32, result: Reference) -> i64 {
    or_declined(|| store(&product(&limbs(x, x_digits)?, &limbs(y, y_digits)?), result, x_digits.checked_add(y_digits)?))
}

pub extern "C" fn square_digits(x: Reference, digits: i32, result: Reference, result_digits: i32) -> i64 {
    or_declined(|| store(&square(&limbs(x, digits)?), result, digits.checked_mul(2).filter(|&it| it == result_digits)?))
}

/// Montgomery's reduction: divides `wide` by the radix to the modulus's length, modulo the modulus. `inverse` is the
/// negated inverse of its lowest limb.
fn reduce(mut wide: Limbs, modulus: Reference, digits: i32, inverse: u64, result: Reference) -> Option<i64> {
    let modulus = limbs(modulus, digits).filter(|limbs| digits % 2 == 0 && limbs.iter().any(|&limb| limb != 0))?;
    let (length, mut overflow) = (modulus.len(), false);
    for index in 0..length {
        let factor = wide[index].wrapping_mul(inverse);
        let carry = add_row(&mut wide[index..], &modulus, factor);
        (wide[index + length], overflow) = wide[index + length].carrying_add(carry, overflow);
    }
    let reduced = &mut wide[length..];
    while overflow || reduced.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        for (limb, &subtrahend) in reduced.iter_mut().zip(&modulus) {
            (*limb, borrow) = limb.borrowing_sub(subtrahend, borrow);
        }
        overflow &= !borrow;
    }
    store(reduced, result, digits)
}

pub extern "C" fn montgomery_multiply(
    a: Reference,
    b: Reference,
    modulus: Reference,
    digits: i32,
    inverse: u64,
    result: Reference,
) -> i64 {
    or_declined(|| reduce(product(&limbs(a, digits)?, &limbs(b, digits)?), modulus, digits, inverse, result))
}

pub extern "C" fn montgomery_square(
    a: Reference,
    modulus: Reference,
    digits: i32,
    inverse: u64,
    result: Reference,
) -> i64 {
    or_declined(|| reduce(square(&limbs(a, digits)?), modulus, digits, inverse, result))
}

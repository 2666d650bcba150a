//! The multiplications and shifts of `BigInteger`. Its digits are big-endian `int`s; products are made on 64-bit limbs,
//! lowest first.

use std::cell::Cell;

use smallvec::SmallVec;

use crate::array::{Array, Output};
use crate::cpu::Cpu;
use crate::function::Type;

/// The most limbs, of inputs and product together, for which wider instructions do not repay their preparation.
const FEW_LIMBS: usize = 24;

/// A product of more digits by digits than this is left to the library.
const MAX_PRODUCTS: usize = 1 << 24;

/// Fills the start of `room`, and gives that and the rest.
#[inline(always)]
fn load<'a>(room: &'a mut [u64], digits: &[u32]) -> (&'a [u64], &'a mut [u64]) {
    let ((odd, pairs), (limbs, rest)) = (digits.as_rchunks::<2>(), room.split_at_mut(digits.len().div_ceil(2)));
    for (limb, &[high, low]) in limbs.iter_mut().zip(pairs.iter().rev()) {
        *limb = u64::from(high) << 32 | u64::from(low);
    }
    odd.iter().for_each(|&digit| limbs[pairs.len()] = digit.into());
    (limbs, rest)
}

#[inline(always)]
fn store(limbs: &[u64], digits: &mut [u32]) {
    let (odd, pairs) = digits.as_rchunks_mut::<2>();
    pairs.iter_mut().rev().zip(limbs).for_each(|(pair, &limb)| *pair = [(limb >> 32) as u32, limb as u32]);
    odd.iter_mut().for_each(|digit| *digit = limbs[pairs.len()] as u32);
}

/// Adds `factor` times `row` to the start of `sum`, and gives the carry.
#[inline(always)]
fn add_row(sum: &mut [u64], row: &[u64], factor: u64) -> u64 {
    let ((sums, last_sums), (rows, last)) = (sum[..row.len()].as_chunks_mut::<4>(), row.as_chunks::<4>());
    let mut carry = 0;
    for (sum, row) in sums.iter_mut().zip(rows) {
        // Two chains of additions, each of which can keep its carry in the flag.
        let products = row.map(|limb| limb.carrying_mul(factor, 0));
        let (mut lows, mut high, mut bit) = ([0; 4], carry, false);
        for (low, product) in lows.iter_mut().zip(products) {
            (*low, bit) = product.0.carrying_add(high, bit);
            high = product.1;
        }
        (high, bit) = (high + u64::from(bit), false);
        for (sum, low) in sum.iter_mut().zip(lows) {
            (*sum, bit) = sum.carrying_add(low, bit);
        }
        carry = high + u64::from(bit);
    }
    for (sum, &limb) in last_sums.iter_mut().zip(last) {
        (*sum, carry) = limb.carrying_mul_add(factor, *sum, carry);
    }
    carry
}

/// `product` starts as zeros.
#[inline(always)]
fn multiply_limbs(product: &mut [u64], a: &[u64], b: &[u64]) {
    let (a, b) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    for (index, &factor) in a.iter().enumerate() {
        product[index + b.len()] = add_row(&mut product[index..], b, factor);
    }
}

/// Each product of two different limbs is made once, and doubled.
#[inline(always)]
fn square_limbs(square: &mut [u64], a: &[u64]) {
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
}

/// Montgomery's reduction: divides `wide` by the radix to the modulus's length, modulo the modulus. `inverse` is the
/// negated inverse of its lowest limb.
#[inline(always)]
fn reduce<'a>(wide: &'a mut [u64], modulus: &[u64], inverse: u64) -> &'a [u64] {
    let (length, mut overflow) = (modulus.len(), false);
    for index in 0..length {
        let factor = wide[index].wrapping_mul(inverse);
        let carry = add_row(&mut wide[index..], modulus, factor);
        (wide[index + length], overflow) = wide[index + length].carrying_add(carry, overflow);
    }
    let reduced = &mut wide[length..];
    while overflow || reduced.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        for (limb, &subtrahend) in reduced.iter_mut().zip(modulus) {
            (*limb, borrow) = limb.borrowing_sub(subtrahend, borrow);
        }
        overflow &= !borrow;
    }
    reduced
}

/// `a` times `b`, or else squared, and reduced if there is a modulus. The result may be one of the inputs.
#[inline(always)]
fn product(cpu: Cpu, a: &[u32], b: Option<&[u32]>, modulus: Option<(&[u32], u64)>, result: impl FnOnce(&[u64])) {
    let length = a.len().div_ceil(2) + b.unwrap_or(a).len().div_ceil(2);
    let needed = 2 * length + modulus.map_or(0, |modulus| modulus.0.len().div_ceil(2));
    if needed <= FEW_LIMBS {
        return result(product_in(&mut [0; FEW_LIMBS], length, a, b, modulus));
    }
    cpu.vectorised(
        #[inline(always)]
        || {
            // Up to a modulus of 4096 bits, this is on the stack.
            let mut room = SmallVec::<[u64; 320]>::new();
            room.extend(std::iter::repeat_n(0, needed));
            result(product_in(&mut room, length, a, b, modulus));
        },
    );
}

#[inline(always)]
fn product_in<'a>(
    room: &'a mut [u64],
    length: usize,
    a: &[u32],
    b: Option<&[u32]>,
    modulus: Option<(&[u32], u64)>,
) -> &'a [u64] {
    let (wide, room) = room.split_at_mut(length);
    let (a, room) = load(room, a);
    match b {
        Some(b) => multiply_limbs(wide, a, load(room, b).0),
        None => square_limbs(wide, a),
    }
    match modulus {
        Some((modulus, inverse)) => reduce(wide, load(room, modulus).0, inverse),
        None => wide,
    }
}

/// Stores a product in the first digits of `result`.
#[inline(always)]
fn multiply_into(
    mut result: Output<u32>,
    digits: i32,
    a: &[u32],
    b: Option<&[u32]>,
    modulus: Option<(&[u32], u64)>,
) -> Option<Output<u32>> {
    result.range(0, digits).filter(|_| a.len() * b.unwrap_or(a).len() <= MAX_PRODUCTS)?;
    product(
        Cpu::current(),
        a,
        b,
        modulus,
        #[inline(always)]
        |limbs| store(limbs, result.range_mut(0, digits).unwrap_or_default()),
    );
    Some(result)
}

pub fn multiply(
    x: Array<u32>,
    x_digits: i32,
    y: Array<u32>,
    y_digits: i32,
    result: Output<u32>,
) -> Option<Output<u32>> {
    multiply_into(result, x_digits.checked_add(y_digits)?, x.range(0, x_digits)?, Some(y.range(0, y_digits)?), None)
}

pub fn square_digits(x: Array<u32>, digits: i32, result: Output<u32>, result_digits: i32) -> Option<Output<u32>> {
    multiply_into(result, digits.checked_mul(2).filter(|&it| it == result_digits)?, x.range(0, digits)?, None, None)
}

/// A modulus of whole limbs. Its highest is not zero, or else the reduction might subtract it for ever.
#[inline(always)]
fn modulus_of(array: &Array<u32>, digits: i32) -> Option<&[u32]> {
    array.range(0, digits).filter(|all| digits % 2 == 0 && all.iter().take(2).any(|&digit| digit != 0))
}

pub fn montgomery_multiply(
    a: Array<u32>,
    b: Array<u32>,
    modulus: Array<u32>,
    digits: i32,
    inverse: u64,
    result: Output<u32>,
) -> Option<Output<u32>> {
    let modulus = (modulus_of(&modulus, digits)?, inverse);
    multiply_into(result, digits, a.range(0, digits)?, Some(b.range(0, digits)?), Some(modulus))
}

pub fn montgomery_square(
    a: Array<u32>,
    modulus: Array<u32>,
    digits: i32,
    inverse: u64,
    result: Output<u32>,
) -> Option<Output<u32>> {
    multiply_into(result, digits, a.range(0, digits)?, None, Some((modulus_of(&modulus, digits)?, inverse)))
}

/// Adds `factor` times the first `count` digits of `input` to those of `output` that end `offset` digits from its end,
/// and gives the carry.
pub fn multiply_add(mut output: Output<u32>, input: Array<u32>, offset: i32, count: i32, factor: u32) -> Option<u32> {
    let first = (output.all::<u32>()?.len() as i32).checked_sub(offset)?.checked_sub(count)?;
    let digits = output.apart_from(input)?.range_mut(first, count)?.iter_mut().zip(input.range(0, count)?);
    Some(digits.rev().fold(0, |carry, (sum, &digit)| {
        let high;
        (*sum, high) = digit.carrying_mul_add(factor, *sum, carry);
        high
    }))
}

pub fn shift_left(target: Output<u32>, source: Array<u32>, to: i32, shift: u32, count: i32) -> Option<()> {
    (to == 0 || target.raw() != source.raw()).then(|| funnel(target, source, to, shift, count))?
}

pub fn shift_right(target: Output<u32>, source: Array<u32>, to: i32, shift: u32, count: i32) -> Option<()> {
    let is_usual = to == 1 || to == 0 && target.raw() != source.raw();
    is_usual.then(|| funnel(target, source, to, 32u32.wrapping_sub(shift), count))?
}

/// Makes each digit from two neighbours, shifted left. In one array, no digit is overwritten before it is read.
#[inline(always)]
fn funnel(target: Output<u32>, source: Array<u32>, to: i32, shift: u32, count: i32) -> Option<()> {
    const STEP: usize = 16;
    let (target, source) = (target.cells(to, count)?, source.cells(0, count.checked_add(1)?)?);
    (1..32).contains(&shift).then(|| {
        Cpu::current().vectorised(
            #[inline(always)]
            move || {
                let join = |high: &Cell<u32>, low: &Cell<u32>| high.get() << shift | low.get() >> (32 - shift);
                let (steps, rest) = (target.len() / STEP, target.len() % STEP);
                for step in 0..steps {
                    let at = if to == 0 { step * STEP } else { target.len() - (step + 1) * STEP };
                    let (source, mut digits) = (&source[at..][..STEP + 1], [0; STEP]);
                    for (index, digit) in digits.iter_mut().enumerate() {
                        *digit = join(&source[index], &source[index + 1]);
                    }
                    target[at..][..STEP].iter().zip(digits).for_each(|(cell, digit)| cell.set(digit));
                }
                for step in 0..rest {
                    let at = if to == 0 { steps * STEP + step } else { rest - 1 - step };
                    target[at].set(join(&source[at], &source[at + 1]));
                }
            },
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Level;

    fn schoolbook(a: &[u32], b: &[u32]) -> Vec<u32> {
        let mut digits = vec![0u32; a.len() + b.len()];
        for (i, &x) in a.iter().enumerate().rev() {
            for (j, &y) in b.iter().enumerate().rev() {
                (digits[i + j + 1], digits[i]) = x.carrying_mul_add(y, digits[i + j + 1], digits[i]);
            }
        }
        digits
    }

    #[test]
    fn each_variant_multiplies_and_squares() {
        let mut random = fastrand::Rng::with_seed(5);
        for (cpu, round) in Cpu::each(Level::Baseline).flat_map(|cpu| (0..600).map(move |round| (cpu, round))) {
            // Digits of all ones make the longest carries.
            let mut digits =
                |count| (0..count).map(|_| random.u32(..) | 0u32.wrapping_sub(random.u32(..2) | (round % 2))).collect();
            let (a, b): (Vec<u32>, Vec<u32>) = (digits(1 + round % 41), digits(1 + round % 200));
            for other in [Some(&b[..]), None] {
                let expected = schoolbook(&a, other.unwrap_or(&a));
                let mut found = vec![0; expected.len()];
                product(cpu, &a, other, None, |limbs| store(limbs, &mut found));
                assert_eq!(found, expected);
            }
        }
    }
}

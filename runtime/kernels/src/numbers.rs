//! Polynomial hashes, and the inner loop of big multiplications.

use crate::array::{Element, Reference};
use crate::or_declined;

/// The element types as `newarray` numbers them. `Boolean` stands for unsigned bytes.
const BOOLEAN: i32 = 4;
const CHAR: i32 = 5;
const BYTE: i32 = 8;
const SHORT: i32 = 9;
const INT: i32 = 10;

pub extern "C" fn hash_elements(array: Reference, start: i32, count: i32, initial: i32, element: i32) -> i64 {
    or_declined(|| match element {
        BOOLEAN => hash::<u8>(array, start, count, initial),
        CHAR => hash::<u16>(array, start, count, initial),
        BYTE => hash::<i8>(array, start, count, initial),
        SHORT => hash::<i16>(array, start, count, initial),
        INT => hash::<i32>(array, start, count, initial),
        _ => None,
    })
}

#[inline(always)]
fn hash<T: Element + Into<i32>>(array: Reference, start: i32, count: i32, initial: i32) -> Option<i64> {
    let step = |hash: i32, &element: &T| hash.wrapping_mul(31).wrapping_add(element.into());
    let (groups, rest) = array.range::<T>(start, count)?.as_chunks::<4>();
    // The groups are hashed apart, so that only one multiplication of each waits for the one before.
    let hash = groups
        .iter()
        .fold(initial, |hash, group| hash.wrapping_mul(31i32.pow(4)).wrapping_add(group.iter().fold(0, step)));
    Some(rest.iter().fold(hash, step).into())
}

/// Adds `factor` times the first `count` big-endian digits of `input` to those of `output` that end `offset` digits
/// from its end, and gives the carry.
pub extern "C" fn multiply_add(mut output: Reference, input: Reference, offset: i32, count: i32, factor: u32) -> i64 {
    or_declined(|| {
        let first = (output.array()?.length as i32).checked_sub(offset)?.checked_sub(count)?;
        let digits = output.output::<u32>(first, count, Some(input))?.iter_mut().zip(input.range::<u32>(0, count)?);
        let carry = digits.rev().fold(0, |carry, (sum, &digit)| {
            let product = u64::from(digit) * u64::from(factor) + u64::from(*sum) + carry;
            *sum = product as u32;
            product >> 32
        });
        Some((carry as i32).into())
    })
}

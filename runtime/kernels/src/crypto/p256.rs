//! Montgomery multiplication in the field of the curve P-256, on the library's five limbs of 52 bits.

use crate::array::{Array, Object, Output};
use crate::cpu::Cpu;

const BITS: u32 = 52;
const MASK: u64 = (1 << BITS) - 1;
const MODULUS: [u64; 5] = [MASK, (1 << 44) - 1, 0, 1 << 36, 0xffff_ffff_0000];

pub fn multiply(_: Object, a: Array<u64>, b: Array<u64>, mut result: Output<u64>) -> Option<()> {
    let (a, b) = (a.first()?, b.first()?);
    let result = result.first_mut()?;
    Cpu::current().vectorised(
        #[inline(always)]
        || *result = product(&a, &b),
    );
    Some(())
}

/// `a * b / 2^260`. The modulus is -1 in its lowest limb, so each column is its own factor.
#[inline(always)]
fn product(a: &[u64; 5], b: &[u64; 5]) -> [u64; 5] {
    let (mut digits, mut sum) = ([0; 10], 0u128);
    macro_rules! columns {
        ($($column:literal)*) => {$(
            let column: usize = $column;
            for index in column.saturating_sub(4)..column.min(4) + 1 {
                sum = sum.wrapping_add(u128::from(a[index]) * u128::from(b[column - index]));
                if index < column {
                    sum = sum.wrapping_add(u128::from(digits[index]) * u128::from(MODULUS[column - index]));
                }
            }
            digits[column] = sum as u64 & MASK;
            sum = (sum >> BITS) + u128::from(if column < 5 { digits[column] } else { 0 });
        )*};
    }
    columns!(0 1 2 3 4 5 6 7 8);
    digits[9] = sum as u64;
    let limbs = &digits[5..];

    let (mut reduced, mut difference) = ([0; 5], 0i64);
    for index in 0..5 {
        difference = (limbs[index].wrapping_sub(MODULUS[index]) as i64).wrapping_add(difference >> BITS);
        reduced[index] = if index < 4 { difference as u64 & MASK } else { difference as u64 };
    }
    // Hidden from the compiler, which might branch on it.
    let keep = std::hint::black_box(difference >> 63) as u64;
    std::array::from_fn(|index| limbs[index] & keep | reduced[index] & !keep)
}

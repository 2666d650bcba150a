//! GHASH by carry-less multiplication, in the bit order of POLYVAL (RFC 8452, appendix A).

use super::blocks::{BLOCK, Blocks, Bytes, Job, One, with_width};
use crate::MAX_WORK;
use crate::array::{Array, Output};
use crate::cpu::Cpu;

const POLYNOMIAL: u128 = 0xc2 << 120 | 1;
/// The vectors whose products are reduced together.
const BATCH: usize = 4;

pub fn process_blocks(
    input: Array<u8>,
    start: i32,
    blocks: i32,
    mut state: Output<u64>,
    key: Array<u64>,
) -> Option<()> {
    let join = |[high, low]: [u64; 2]| u128::from(high) << 64 | u128::from(low);
    let input = input.cells(start, blocks.checked_mul(BLOCK as i32)?).filter(|input| input.len() <= MAX_WORK)?;
    let (key, mut sum) = (join(key.first()?), join(state.first()?));
    with_width(Cpu::current(), Hash { key, sum: &mut sum, input })?;
    *state.first_mut()? = [(sum >> 64) as u64, sum as u64];
    Some(())
}

/// A sum of products, yet to be reduced.
#[derive(Clone, Copy)]
struct Wide<B> {
    low: B,
    middle: B,
    high: B,
}

impl<B: Blocks> Wide<B> {
    #[inline(always)]
    fn product(a: B, b: B) -> Self {
        let middle = a.multiply::<0x01>(b).xor(a.multiply::<0x10>(b));
        Wide { low: a.multiply::<0x00>(b), middle, high: a.multiply::<0x11>(b) }
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Wide { low: self.low.xor(other.low), middle: self.middle.xor(other.middle), high: self.high.xor(other.high) }
    }

    /// Divides by x to the 128th, modulo the polynomial, 64 bits at a time.
    #[inline(always)]
    fn reduced(self) -> B {
        let one = self.low.last();
        let polynomial = self.low.repeat(one.number(POLYNOMIAL));
        let swap = self.low.repeat(one.number(0x07060504_03020100_0f0e0d0c_0b0a0908));
        let middle = self.middle.xor(self.low.shuffle(swap)).xor(self.low.multiply::<0x10>(polynomial));
        self.high.xor(middle.shuffle(swap)).xor(middle.multiply::<0x10>(polynomial))
    }
}

struct Hash<'a> {
    key: u128,
    sum: &'a mut u128,
    input: Bytes<'a>,
}

impl Hash<'_> {
    /// Takes `N` vectors at a time, if there are enough to repay the powers of the key.
    #[inline(always)]
    fn steps<B: Blocks, const N: usize>(&mut self, zero: B, key: One) {
        let count = N * B::COUNT;
        if self.input.len() < count * BLOCK {
            return;
        }
        // The highest power comes first. Each is the product of two that are half as high.
        let mut powers = [key; 4 * BATCH];
        for exponent in 2..=count {
            let (a, b) = (powers[count - exponent / 2], powers[count - exponent.div_ceil(2)]);
            powers[count - exponent] = Wide::product(a, b).reduced();
        }
        let (mut sum, nothing) = (key.number(*self.sum), zero.last());
        while let Some((input, rest)) = self.input.split_at_checked(count * BLOCK) {
            let mut wide = Wide { low: zero, middle: zero, high: zero };
            for index in (0..N).rev() {
                let carried = if index == 0 { zero.gather(&[sum, nothing, nothing, nothing]) } else { zero };
                let blocks = zero.load(&input[index * B::BYTES..]).reverse_bytes().xor(carried);
                wide = wide.plus(Wide::product(blocks, zero.gather(&powers[index * B::COUNT..])));
            }
            (sum, self.input) = (wide.reduced().sum(), rest);
        }
        *self.sum = sum.to_number();
    }
}

impl Job for Hash<'_> {
    #[inline(always)]
    fn run<B: Blocks>(mut self, zero: B) {
        let one = zero.last();
        let key = one.number(self.key << 1 ^ (self.key as i128 >> 127) as u128 & POLYNOMIAL);
        self.steps::<B, BATCH>(zero, key);
        self.steps::<B, 1>(zero, key);
        self.steps::<One, 1>(one, key);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::cpu::Level;

    /// NIST SP 800-38D, algorithm 1.
    fn times(x: u128, mut y: u128) -> u128 {
        (0..128).rev().fold(0, |product, bit| {
            let term = (x >> bit & 1) * y;
            y = (y >> 1) ^ ((y & 1) * (0xe1 << 120));
            product ^ term
        })
    }

    #[test]
    fn each_width_agrees_with_the_standard() {
        let random = &mut fastrand::Rng::with_seed(8);
        for (cpu, blocks) in Cpu::each(Level::CRYPTO).flat_map(|cpu| (0..70).map(move |blocks| (cpu, blocks))) {
            let (mut bytes, key, mut sum) =
                (crate::random_bytes(random, blocks * BLOCK), random.u128(..), random.u128(..));
            let expected = bytes.as_chunks().0.iter().fold(sum, |sum, &it| times(sum ^ u128::from_be_bytes(it), key));
            with_width(cpu, Hash { key, sum: &mut sum, input: Cell::from_mut(&mut bytes[..]).as_slice_of_cells() });
            assert_eq!(sum, expected);
        }
    }
}

//! CRC-32, CRC-32C and Adler-32.

use crate::array::Array;
use crate::cpu::{Cpu, Level, prefer};

pub trait Checksum {
    fn update(cpu: Cpu, sum: u32, bytes: &[u8]) -> u32;
}

pub struct Crc32;
pub struct Adler32;
/// Its sum is the bare register, which the library inverts. It needs [`Level::CRYPTO`].
struct Crc32c;

impl Checksum for Crc32 {
    fn update(cpu: Cpu, sum: u32, bytes: &[u8]) -> u32 {
        prefer!(cpu, Avx512, !arch::fold::<0xedb8_8320>(!sum, bytes, |it, bytes| arch::crc32_by_words(it, bytes)));
        zlib_rs::crc32::crc32(sum, bytes)
    }
}

impl Checksum for Crc32c {
    fn update(cpu: Cpu, register: u32, bytes: &[u8]) -> u32 {
        prefer!(cpu, Avx512, arch::fold::<0x82f6_3b78>(register, bytes, |it, bytes| arch::crc32c_by_words(it, bytes)));
        assert!(cpu.has(Level::CRYPTO), "the table asks for the level");
        // SAFETY: the level has the instructions.
        unsafe { arch::crc32c_by_words(register, bytes) }
    }
}

impl Checksum for Adler32 {
    fn update(_: Cpu, sum: u32, bytes: &[u8]) -> u32 {
        zlib_rs::adler32::adler32(sum, bytes)
    }
}

pub fn crc32_byte(sum: u32, byte: u32) -> u32 {
    !(zlib_rs::crc32::get_crc_table()[usize::from((!sum ^ byte) as u8)] ^ !sum >> 8)
}

pub fn of_array<C: Checksum>(sum: u32, array: Array<u8>, start: i32, count: i32) -> Option<u32> {
    Some(C::update(Cpu::current(), sum, array.range(start, count)?))
}

pub fn of_memory<C: Checksum>(sum: u32, address: u64, start: i32, count: i32) -> Option<u32> {
    let (start, count) = (address as usize + usize::try_from(start).ok()?, usize::try_from(count).ok()?);
    // SAFETY: the library passes part of a direct buffer, which it keeps alive.
    (start != 0)
        .then(|| C::update(Cpu::current(), sum, unsafe { std::slice::from_raw_parts(start as *const u8, count) }))
}

pub fn crc32c_of_array(register: u32, array: Array<u8>, start: i32, end: i32) -> Option<u32> {
    of_array::<Crc32c>(register, array, start, end.checked_sub(start)?)
}

pub fn crc32c_of_memory(register: u32, address: u64, start: i32, end: i32) -> Option<u32> {
    of_memory::<Crc32c>(register, address, start, end.checked_sub(start)?)
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use std::arch::aarch64::{__crc32cb, __crc32cd};

    #[target_feature(enable = "crc")]
    pub(super) fn crc32c_by_words(register: u32, bytes: &[u8]) -> u32 {
        let (words, rest) = bytes.as_chunks();
        let register = words.iter().fold(register, |it, &word| __crc32cd(it, u64::from_le_bytes(word)));
        rest.iter().fold(register, |it, &byte| __crc32cb(it, byte))
    }
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use std::arch::x86_64::*;

    #[target_feature(enable = "sse4.2")]
    pub(super) fn crc32c_by_words(register: u32, bytes: &[u8]) -> u32 {
        let (words, rest) = bytes.as_chunks();
        let register = words.iter().fold(register.into(), |it, &word| _mm_crc32_u64(it, u64::from_le_bytes(word)));
        rest.iter().fold(register as u32, |it, &byte| _mm_crc32_u8(it, byte))
    }

    /// Barrett's reduction of each word: the quotient from the polynomial's reciprocal, then the remainder.
    #[target_feature(enable = "pclmulqdq,sse4.1")]
    pub(super) fn crc32_by_words(register: u32, bytes: &[u8]) -> u32 {
        let factors = _mm_set_epi64x(0x1_db71_0641, 0xb4e5_b025_f701_1641_u64 as i64);
        let (words, rest) = bytes.as_chunks();
        let register = words.iter().fold(_mm_cvtsi32_si128(register as i32), |register, &word| {
            let dividend = _mm_xor_si128(register, _mm_cvtsi64_si128(i64::from_le_bytes(word)));
            let quotient = _mm_clmulepi64_si128::<0x00>(dividend, factors);
            _mm_srli_si128::<8>(_mm_clmulepi64_si128::<0x10>(quotient, factors))
        });
        !rest.iter().fold(!_mm_cvtsi128_si32(register) as u32, |sum, &byte| super::crc32_byte(sum, byte.into()))
    }

    /// The factors that move the two halves of a 128-bit lane on by `bytes`: powers of x modulo the polynomial, with
    /// their bits reversed as the register's are.
    const fn factors(polynomial: u32, bytes: usize) -> [i64; 2] {
        let (mut power, mut exponent, mut factors) = (1u32 << 31, 0, [0; 2]);
        while exponent < 8 * bytes + 31 {
            if exponent == 8 * bytes - 33 {
                factors[1] = power as i64;
            }
            power = power >> 1 ^ if power & 1 == 1 { polynomial } else { 0 };
            exponent += 1;
        }
        factors[0] = power as i64;
        factors
    }

    /// Shortens a long input to 64 bytes with the same remainder, and leaves the rest to `narrow`.
    #[target_feature(enable = "avx512f,vpclmulqdq")]
    pub(super) fn fold<const POLYNOMIAL: u32>(register: u32, bytes: &[u8], narrow: impl Fn(u32, &[u8]) -> u32) -> u32 {
        let (vectors, rest) = bytes.as_chunks::<64>();
        let [first, vectors @ ..] = vectors else { return narrow(register, bytes) };
        // SAFETY: the sizes agree.
        let load = |bytes: &[u8; 64]| unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) };
        let step = |sum, [low, high]: [i64; 2], next| {
            let factors = _mm512_set4_epi64(high, low, high, low);
            let products =
                (_mm512_clmulepi64_epi128::<0x00>(sum, factors), _mm512_clmulepi64_epi128::<0x11>(sum, factors));
            _mm512_ternarylogic_epi64::<0x96>(products.0, products.1, next)
        };
        let (mut sum, mut singles) =
            (_mm512_xor_si512(load(first), _mm512_maskz_set1_epi32(1, register as i32)), vectors);
        if let [second, third, fourth, more @ ..] = vectors {
            let (mut sums, rows);
            (sums, (rows, singles)) = ([sum, load(second), load(third), load(fourth)], more.as_chunks::<4>());
            for row in rows {
                for (sum, next) in sums.iter_mut().zip(row) {
                    *sum = step(*sum, const { factors(POLYNOMIAL, 256) }, load(next));
                }
            }
            sum = sums[0];
            for &next in &sums[1..] {
                sum = step(sum, const { factors(POLYNOMIAL, 64) }, next);
            }
        }
        for next in singles {
            sum = step(sum, const { factors(POLYNOMIAL, 64) }, load(next));
        }
        // SAFETY: any bits are bytes.
        narrow(narrow(0, &unsafe { std::mem::transmute::<__m512i, [u8; 64]>(sum) }), rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bit_by_bit(polynomial: u32, register: u32, bytes: &[u8]) -> u32 {
        let shift = |register: u32, _| (register >> 1) ^ ((register & 1) * polynomial);
        bytes.iter().fold(register, |register, &byte| (0..8).fold(register ^ u32::from(byte), shift))
    }

    #[test]
    fn each_variant_divides_by_its_polynomial() {
        let random = &mut fastrand::Rng::with_seed(4);
        for (cpu, length) in Cpu::each(Level::Baseline).flat_map(|cpu| (0..1100).map(move |length| (cpu, length))) {
            let (bytes, sum) = (crate::random_bytes(random, length), random.u32(..));
            assert_eq!(Crc32::update(cpu, sum, &bytes), !bit_by_bit(0xedb8_8320, !sum, &bytes));
            assert_eq!(crc32_byte(sum, length as u32), Crc32::update(cpu, sum, &[length as u8]));
            if cpu.has(Level::CRYPTO) {
                assert_eq!(Crc32c::update(cpu, sum, &bytes), bit_by_bit(0x82f6_3b78, sum, &bytes));
            }
        }
    }
}

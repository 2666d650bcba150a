//! Whole groups of Base64: three bytes to four letters, and back.

use crate::MAX_WORK;
use crate::array::{Array, Object, Output};
use crate::cpu::{Cpu, prefer};

struct Alphabet {
    letters: [u8; 64],
    /// The value of each byte, or `INVALID`.
    values: [u8; 256],
}

const INVALID: u8 = 0x80;

/// The basic alphabet, and the one for URLs.
static ALPHABETS: [Alphabet; 2] = [Alphabet::ending_in(b'+', b'/'), Alphabet::ending_in(b'-', b'_')];

impl Alphabet {
    const fn ending_in(second_last: u8, last: u8) -> Alphabet {
        let mut letters = *b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789..";
        (letters[62], letters[63]) = (second_last, last);
        let (mut values, mut value) = ([INVALID; 256], 0);
        while value < letters.len() {
            values[letters[value] as usize] = value as u8;
            value += 1;
        }
        Alphabet { letters, values }
    }
}

pub fn encode_block(
    _: Object,
    source: Array<u8>,
    start: i32,
    end: i32,
    mut target: Output<u8>,
    to: i32,
    is_url: bool,
) -> Option<()> {
    let count = end.checked_sub(start).filter(|count| count % 3 == 0)?;
    let letters = target.apart_from(source)?.range_mut(to, (count / 3).checked_mul(4)?)?;
    encode(Cpu::current(), source.range(start, count)?, letters, &ALPHABETS[usize::from(is_url)]);
    Some(())
}

/// Gives how many bytes it wrote. The library goes on from there.
#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
pub fn decode_block(
    _: Object,
    source: Array<u8>,
    start: i32,
    end: i32,
    mut target: Output<u8>,
    to: i32,
    is_url: bool,
    _: bool,
) -> Option<i32> {
    let letters = source.range(start, end.checked_sub(start)?)?;
    let bytes = target.apart_from(source)?.all_mut()?.get_mut(usize::try_from(to).ok()?..)?;
    let groups = (letters.len().min(MAX_WORK) / 4).min(bytes.len() / 3);
    let alphabet = &ALPHABETS[usize::from(is_url)];
    Some(3 * decode(Cpu::current(), &letters[..4 * groups], &mut bytes[..3 * groups], alphabet) as i32)
}

fn encode(cpu: Cpu, bytes: &[u8], letters: &mut [u8], alphabet: &Alphabet) {
    prefer!(cpu, Avx512, avx512::encode(bytes, letters, alphabet));
    for (&[a, b, c], group) in bytes.as_chunks().0.iter().zip(letters.as_chunks_mut().0) {
        let bits = u32::from_be_bytes([0, a, b, c]) as usize;
        *group = [18, 12, 6, 0].map(|shift| alphabet.letters[bits >> shift & 63]);
    }
}

/// Gives how many groups came before the first with an invalid letter.
fn decode(cpu: Cpu, letters: &[u8], bytes: &mut [u8], alphabet: &Alphabet) -> usize {
    prefer!(cpu, Avx512, avx512::decode(letters, bytes, alphabet));
    for (index, (group, bytes)) in letters.as_chunks::<4>().0.iter().zip(bytes.as_chunks_mut().0).enumerate() {
        let values = group.map(|letter| alphabet.values[usize::from(letter)]);
        if values.iter().fold(0, |all, value| all | value) >= INVALID {
            return index;
        }
        let [_, rest @ ..] = values.iter().fold(0, |bits, &value| bits << 6 | u32::from(value)).to_be_bytes();
        *bytes = rest;
    }
    letters.len() / 4
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use super::Alphabet;
    use crate::cpu::first_lanes;

    /// A permutation that fills each `N` bytes of its result from the next `stride` of its input.
    const fn gather<const N: usize>(order: [u8; N], stride: usize) -> [u8; 64] {
        let (mut indices, mut lane) = ([0; 64], 0);
        while lane < 64 {
            indices[lane] = (lane / N * stride) as u8 + order[lane % N];
            lane += 1;
        }
        indices
    }

    #[inline]
    #[target_feature(enable = "avx512bw,bmi2")]
    fn load(bytes: &[u8]) -> __m512i {
        // SAFETY: the mask keeps it within the slice.
        unsafe { _mm512_maskz_loadu_epi8(first_lanes(bytes.len()), bytes.as_ptr().cast()) }
    }

    #[inline]
    #[target_feature(enable = "avx512bw,bmi2")]
    fn store(bytes: &mut [u8], vector: __m512i) {
        // SAFETY: the mask keeps it within the slice.
        unsafe { _mm512_mask_storeu_epi8(bytes.as_mut_ptr().cast(), first_lanes(bytes.len()), vector) }
    }

    #[target_feature(enable = "avx512vbmi,bmi2")]
    pub fn encode(bytes: &[u8], letters: &mut [u8], alphabet: &Alphabet) {
        let (spread, table) = (load(&const { gather([2, 1, 0, 0], 3) }), load(&alphabet.letters));
        let shifts = _mm512_set1_epi64(i64::from_le_bytes([18, 12, 6, 0, 50, 44, 38, 32]));
        let step = |bytes: &[u8], letters: &mut [u8]| {
            let values = _mm512_multishift_epi64_epi8(shifts, _mm512_permutexvar_epi8(spread, load(bytes)));
            store(letters, _mm512_permutexvar_epi8(values, table));
        };
        let (mut bytes, mut letters) = (bytes, letters);
        while bytes.len() >= 64 && letters.len() >= 64 {
            step(&bytes[..64], &mut letters[..64]);
            (bytes, letters) = (&bytes[48..], &mut letters[64..]);
        }
        bytes.chunks(48).zip(letters.chunks_mut(64)).for_each(|(bytes, letters)| step(bytes, letters));
    }

    #[target_feature(enable = "avx512vbmi,bmi1,bmi2")]
    pub fn decode(letters: &[u8], bytes: &mut [u8], alphabet: &Alphabet) -> usize {
        let (low, high) = (load(&alphabet.values), load(&alphabet.values[64..]));
        let pack = load(&const { gather([2, 1, 0], 4) });
        // Gives how many groups are valid.
        let step = |letters: &[u8], bytes: &mut [u8]| {
            // The zeros past the end are invalid too.
            let letters = load(letters);
            let values = _mm512_permutex2var_epi8(low, letters, high);
            let invalid = _mm512_movepi8_mask(_mm512_or_si512(values, letters));
            let pairs = _mm512_maddubs_epi16(values, _mm512_set1_epi16(1 << 8 | 1 << 6));
            let packed = _mm512_permutexvar_epi8(pack, _mm512_madd_epi16(pairs, _mm512_set1_epi32(1 << 16 | 1 << 12)));
            let valid = invalid.trailing_zeros() as usize / 4;
            if invalid == 0 {
                store(bytes, packed)
            } else {
                store(&mut bytes[..3 * valid], packed)
            }
            valid
        };
        let whole = letters.len() / 64;
        for (index, (letters, bytes)) in
            letters.as_chunks::<64>().0.iter().zip(bytes.as_chunks_mut::<48>().0).enumerate()
        {
            if let valid @ ..16 = step(letters, bytes) {
                return 16 * index + valid;
            }
        }
        16 * whole + step(&letters[64 * whole..], &mut bytes[48 * whole..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Level;

    #[test]
    fn each_variant_encodes_by_the_definition_and_decodes_up_to_a_bad_letter() {
        let random = &mut fastrand::Rng::with_seed(3);
        for (cpu, groups) in Cpu::each(Level::Baseline).flat_map(|cpu| (0..700).map(move |round| (cpu, round % 70))) {
            let (bytes, alphabet) = (crate::random_bytes(random, 3 * groups), &ALPHABETS[random.usize(..2)]);
            let bit = |index: usize| usize::from(bytes[index / 8] >> (7 - index % 8) & 1);
            let letter =
                |index: usize| alphabet.letters[(0..6).fold(0, |value, next| value * 2 + bit(6 * index + next))];
            let mut letters = vec![0; 4 * groups];
            encode(cpu, &bytes, &mut letters, alphabet);
            assert_eq!(letters, (0..4 * groups).map(letter).collect::<Vec<_>>());

            let bad = random.usize(..=8 * groups);
            letters.iter_mut().skip(bad).take(1).for_each(|it| *it = [b'=', b'\n', 0, b'A' + 128][random.usize(..4)]);
            let (valid, mut decoded) = (groups.min(bad / 4), vec![0; 3 * groups]);
            assert_eq!(decode(cpu, &letters, &mut decoded, alphabet), valid);
            assert_eq!(decoded, [&bytes[..3 * valid], &vec![0; 3 * (groups - valid)]].concat());
        }
    }
}

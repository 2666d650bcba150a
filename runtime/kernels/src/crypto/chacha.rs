//! The key stream of ChaCha20.

use crate::array::{Array, Output};
use crate::cpu::Cpu;
use crate::function::Type;

/// The blocks that the library's buffer holds. Each has a lane of its own.
const BLOCKS: usize = 16;
const CONSTANTS: [u32; 4] = [0x6170_7865, 0x3320_646e, 0x7962_2d32, 0x6b20_6574];
const COUNTER: usize = 12;

/// Fills the buffer, and gives its length.
pub fn key_stream(state: Array<u32>, mut stream: Output<u8>) -> Option<i32> {
    let mut state = state.first()?;
    state[..4].copy_from_slice(&CONSTANTS);
    blocks(Cpu::current(), &state, stream.first_mut()?);
    Some(64 * BLOCKS as i32)
}

#[inline(always)]
fn quarter_round(words: &mut [u32; 16], [a, b, c, d]: [usize; 4]) {
    for (sum, addend, mixed, distance) in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)] {
        words[sum] = words[sum].wrapping_add(words[addend]);
        words[mixed] = (words[mixed] ^ words[sum]).rotate_left(distance);
    }
}

#[inline(always)]
fn double_round(words: &mut [u32; 16]) {
    quarter_round(words, [0, 4, 8, 12]);
    quarter_round(words, [1, 5, 9, 13]);
    quarter_round(words, [2, 6, 10, 14]);
    quarter_round(words, [3, 7, 11, 15]);
    quarter_round(words, [0, 5, 10, 15]);
    quarter_round(words, [1, 6, 11, 12]);
    quarter_round(words, [2, 7, 8, 13]);
    quarter_round(words, [3, 4, 9, 14]);
}

#[expect(clippy::needless_range_loop, reason = "the compiler makes one vector step of each loop over the lanes")]
fn blocks(cpu: Cpu, state: &[u32; 16], stream: &mut [u8; 64 * BLOCKS]) {
    cpu.vectorised(
        #[inline(always)]
        || {
            let mut start = state.map(|word| [word; BLOCKS]);
            start[COUNTER] = std::array::from_fn(|lane| state[COUNTER].wrapping_add(lane as u32));
            let mut rows = start;
            for _ in 0..10 {
                for lane in 0..BLOCKS {
                    let mut words = [0; 16];
                    for index in 0..16 {
                        words[index] = rows[index][lane];
                    }
                    double_round(&mut words);
                    for index in 0..16 {
                        rows[index][lane] = words[index];
                    }
                }
            }
            for (row, start) in rows.as_flattened_mut().iter_mut().zip(start.as_flattened()) {
                *row = row.wrapping_add(*start);
            }
            let words = stream.as_chunks_mut().0;
            for lane in 0..BLOCKS {
                for index in 0..16 {
                    words[16 * lane + index] = rows[index][lane].to_le_bytes();
                }
            }
        },
    );
}

/// The output may be the input itself.
pub fn xor(
    stream: Array<u8>,
    at: i32,
    input: Array<u8>,
    from: i32,
    mut output: Output<u8>,
    to: i32,
    count: i32,
) -> Option<()> {
    let input = match input.raw() == output.raw() {
        true => (from == to).then_some(None)?,
        false => Some(input.range(from, count)?),
    };
    let (keys, output) = (stream.range(at, count)?, output.apart_from(stream)?.range_mut(to, count)?);
    Cpu::current().vectorised(
        #[inline(always)]
        move || match input {
            Some(input) => output.iter_mut().zip(keys).zip(input).for_each(|((byte, key), from)| *byte = key ^ from),
            None => output.iter_mut().zip(keys).for_each(|(byte, key)| *byte ^= key),
        },
    );
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Level;

    /// RFC 8439, section 2.3.2, as the fourth block after the counter has wrapped round.
    #[test]
    fn each_variant_gives_the_standard_s_block() {
        let key = (0..8).map(|word| 0x0302_0100 + word * 0x0404_0404);
        let state: Vec<u32> =
            CONSTANTS.into_iter().chain(key).chain([u32::MAX - 1, 0x0900_0000, 0x4a00_0000, 0]).collect();
        for cpu in Cpu::each(Level::Baseline) {
            let mut stream = [0; 64 * BLOCKS];
            blocks(cpu, state.first_chunk().unwrap(), &mut stream);
            assert_eq!(stream[192..][..8], 0x10f1_e7e4_d13b_5915u64.to_be_bytes());
            assert_eq!(stream[248..][..8], 0xcbd0_83e8_a250_3c4eu64.to_be_bytes());
        }
    }
}

//! AES with the processor's instructions: single blocks, and the code book, chaining and counter modes.

use std::cell::Cell;

use super::blocks::{BLOCK, Blocks, Bytes, Job, One, with_width};
use crate::MAX_WORK;
use crate::array::{Array, Mutable, Output};
use crate::cpu::Cpu;
use crate::field::{CHAIN, CIPHER, COUNTER, KEY_STREAM, KEY_STREAM_USED, ROUND_KEYS};

/// The vectors that go through the rounds together, so that none waits for its last round.
const BATCH: usize = 8;

/// The library's round keys, of big-endian words. Those for decryption start with the last.
#[derive(Clone, Copy)]
struct Keys<'a, const ENCRYPT: bool>(&'a [[u32; 4]]);

impl<'a, const ENCRYPT: bool> Keys<'a, ENCRYPT> {
    #[inline(always)]
    fn new(words: &'a Array<u32>) -> Option<Self> {
        Some(Keys(words.all()?.as_chunks().0)).filter(|keys| matches!(keys.0.len(), 11 | 13 | 15))
    }

    #[inline(always)]
    fn key<B: Blocks>(zero: B, words: &[u32; 4]) -> B {
        // SAFETY: the sizes agree, and any bits are a number.
        let block = zero.last().number(unsafe { std::mem::transmute::<[u32; 4], u128>(*words) });
        zero.repeat(block).shuffle(zero.repeat(block.number(0x0c0d0e0f_08090a0b_04050607_00010203)))
    }

    #[inline(always)]
    fn apply<B: Blocks, const N: usize>(self, mut blocks: [B; N]) -> [B; N] {
        let (zero, count) = (blocks[0], self.0.len());
        let (rounds, last) =
            if ENCRYPT { (&self.0[..count - 1], &self.0[count - 1]) } else { (&self.0[1..], &self.0[0]) };
        let mut previous = Self::key(zero, &rounds[0]);
        for block in &mut blocks {
            *block = block.before_rounds(previous);
        }
        for words in &rounds[1..] {
            let key = Self::key(zero, words);
            for block in &mut blocks {
                *block = block.round::<ENCRYPT>(previous, key);
            }
            previous = key;
        }
        let key = Self::key(zero, last);
        for block in &mut blocks {
            *block = block.last_round::<ENCRYPT>(previous, key);
        }
        blocks
    }
}

/// A way to turn input blocks into output blocks.
trait Mode {
    /// Each block waits for the one before.
    const IS_SERIAL: bool = false;

    fn step<B: Blocks, const N: usize>(&mut self, input: [B; N]) -> [B; N];
}

impl<const ENCRYPT: bool> Mode for Keys<'_, ENCRYPT> {
    #[inline(always)]
    fn step<B: Blocks, const N: usize>(&mut self, input: [B; N]) -> [B; N] {
        self.apply(input)
    }
}

struct Chained<'a, const ENCRYPT: bool> {
    keys: Keys<'a, ENCRYPT>,
    /// The last block of cipher text, and a copy that can stay in a register.
    chain: Bytes<'a>,
    last: Option<One>,
}

impl<const ENCRYPT: bool> Mode for Chained<'_, ENCRYPT> {
    const IS_SERIAL: bool = ENCRYPT;

    #[inline(always)]
    fn step<B: Blocks, const N: usize>(&mut self, input: [B; N]) -> [B; N] {
        let mut previous = input[0].repeat(*self.last.get_or_insert_with(
            #[inline(always)]
            || input[0].last().load(self.chain),
        ));
        let mut output = self.keys.apply(if ENCRYPT { [input[0].xor(previous); N] } else { input });
        if !ENCRYPT {
            for (block, input) in output.iter_mut().zip(input) {
                *block = block.xor(input.shifted_in(previous));
                previous = input;
            }
        }
        self.last.insert((if ENCRYPT { output } else { input })[N - 1].last()).store(self.chain);
        output
    }
}

struct Counted<'a> {
    keys: Keys<'a, true>,
    /// Its low half does not overflow.
    counter: u128,
}

impl Mode for Counted<'_> {
    #[inline(always)]
    fn step<B: Blocks, const N: usize>(&mut self, input: [B; N]) -> [B; N] {
        let (any, one) = (input[0], input[0].last());
        let offsets = any.gather(&[one.number(0), one.number(1), one.number(2), one.number(3)]);
        let (mut next, mut blocks) = (any.repeat(one.number(self.counter)).add_halves(offsets), input);
        for block in &mut blocks {
            *block = next.reverse_bytes();
            next = next.add_halves(any.repeat(one.number(B::COUNT as u128)));
        }
        self.counter = self.counter.wrapping_add((N * B::COUNT) as u128);
        blocks = self.keys.apply(blocks);
        for (block, input) in blocks.iter_mut().zip(input) {
            *block = block.xor(input);
        }
        blocks
    }
}

/// Runs a mode over the whole blocks of the input.
struct Pass<'a, M> {
    mode: M,
    input: Bytes<'a>,
    output: Bytes<'a>,
}

impl<M: Mode> Pass<'_, M> {
    #[inline(always)]
    fn steps<B: Blocks, const N: usize>(&mut self, zero: B) {
        while self.input.len().min(self.output.len()) >= N * B::BYTES {
            let (input, output) = (&self.input[..N * B::BYTES], &self.output[..N * B::BYTES]);
            let mut blocks = [zero; N];
            for (index, block) in blocks.iter_mut().enumerate() {
                *block = zero.load(&input[index * B::BYTES..]);
            }
            for (index, block) in self.mode.step(blocks).into_iter().enumerate() {
                block.store(&output[index * B::BYTES..]);
            }
            (self.input, self.output) = (&self.input[input.len()..], &self.output[output.len()..]);
        }
    }
}

impl<M: Mode> Job for Pass<'_, M> {
    #[inline(always)]
    fn run<B: Blocks>(mut self, zero: B) {
        if !M::IS_SERIAL {
            self.steps::<B, BATCH>(zero);
            self.steps::<B, 1>(zero);
        }
        self.steps::<One, 1>(zero.last());
    }
}

pub fn block<const ENCRYPT: bool>(
    aes: Mutable,
    input: Array<u8>,
    from: i32,
    output: Output<u8>,
    to: i32,
) -> Option<()> {
    let (words, size) = (ROUND_KEYS.of(aes)?, BLOCK as i32);
    let mode = Keys::<ENCRYPT>::new(&words)?;
    with_width(Cpu::current(), Pass { mode, input: input.cells(from, size)?, output: output.cells(to, size)? })
}

/// The ranges of a mode's method. In one array, the output must not start within the input, as blocks are read ahead.
#[inline(always)]
fn ranges<'a>(input: &'a Array<u8>, from: i32, count: i32, output: &'a Array<u8>, to: i32) -> Option<[Bytes<'a>; 2]> {
    let (input, output) = (input.cells(from, count)?, output.cells(to, count)?);
    let lead = (output.as_ptr() as usize).wrapping_sub(input.as_ptr() as usize);
    (input.len() <= MAX_WORK && (lead == 0 || lead >= input.len())).then_some([input, output])
}

pub fn code_book<const ENCRYPT: bool>(
    this: Mutable,
    input: Array<u8>,
    from: i32,
    count: i32,
    output: Output<u8>,
    to: i32,
) -> Option<i32> {
    let (words, [input, output]) = (ROUND_KEYS.of(CIPHER.of(this)?)?, ranges(&input, from, count, &output, to)?);
    with_width(Cpu::current(), Pass { mode: Keys::<ENCRYPT>::new(&words)?, input, output }).map(|()| count)
}

pub fn chained<const ENCRYPT: bool>(
    this: Mutable,
    input: Array<u8>,
    from: i32,
    count: i32,
    output: Output<u8>,
    to: i32,
) -> Option<i32> {
    let (words, [input, output]) = (ROUND_KEYS.of(CIPHER.of(this)?)?, ranges(&input, from, count, &output, to)?);
    let chain = CHAIN.of(this).filter(|_| input.len() % BLOCK == 0)?;
    let mode = Chained::<ENCRYPT> { keys: Keys::new(&words)?, chain: chain.cells(0, BLOCK as i32)?, last: None };
    with_width(Cpu::current(), Pass { mode, input, output }).map(|()| count)
}

pub fn counted(this: Mutable, input: Array<u8>, from: i32, count: i32, output: Output<u8>, to: i32) -> Option<i32> {
    let (words, [input, output]) = (ROUND_KEYS.of(CIPHER.of(this)?)?, ranges(&input, from, count, &output, to)?);
    let (mut counter, stream, used) = (COUNTER.of(this)?, KEY_STREAM.of(this)?, KEY_STREAM_USED.cell(&this)?);
    let (counter, stream) = (counter.first_mut()?, stream.cells(0, BLOCK as i32)?);
    let mut state =
        Stream { counter: u128::from_be_bytes(*counter), block: stream, used: usize::try_from(used.get()).ok()? };
    state.apply(Cpu::current(), Keys::new(&words)?, input, output)?;
    *counter = state.counter.to_be_bytes();
    used.set(state.used as i32);
    Some(count)
}

/// The counter mode between calls: the next counter, and the last one's key stream.
struct Stream<'a> {
    counter: u128,
    block: Bytes<'a>,
    used: usize,
}

impl Stream<'_> {
    fn apply(&mut self, cpu: Cpu, keys: Keys<true>, input: Bytes, output: Bytes) -> Option<()> {
        let mut done = self.use_up(input, output);
        while input.len() - done >= BLOCK {
            let blocks = ((input.len() - done) / BLOCK - 1).min(!self.counter as usize) + 1;
            self.pass(cpu, keys, &input[done..][..blocks * BLOCK], &output[done..])?;
            done += blocks * BLOCK;
        }
        if done < input.len() {
            self.pass(cpu, keys, &[const { Cell::new(0) }; BLOCK], self.block)?;
            self.used = 0;
            self.use_up(&input[done..], &output[done..]);
        }
        Some(())
    }

    fn pass(&mut self, cpu: Cpu, keys: Keys<true>, input: Bytes, output: Bytes) -> Option<()> {
        with_width(cpu, Pass { mode: Counted { keys, counter: self.counter }, input, output })?;
        self.counter = self.counter.wrapping_add((input.len() / BLOCK) as u128);
        Some(())
    }

    fn use_up(&mut self, input: Bytes, output: Bytes) -> usize {
        let bytes = self.block.iter().skip(self.used).zip(input).zip(output);
        let count = bytes.map(|((key, from), to)| to.set(from.get() ^ key.get())).count();
        self.used += count;
        count
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Level;

    fn cells(bytes: &[u8]) -> Vec<Cell<u8>> {
        bytes.iter().copied().map(Cell::new).collect()
    }

    fn run<M: Mode>(cpu: Cpu, mode: M, bytes: &[u8]) -> Vec<u8> {
        let cells = cells(bytes);
        with_width(cpu, Pass { mode, input: &cells, output: &cells }).unwrap();
        cells.iter().map(Cell::get).collect()
    }

    /// `Ciphers.java` checks the cipher itself.
    #[test]
    fn each_mode_at_each_width_agrees_with_single_blocks() {
        let random = &mut fastrand::Rng::with_seed(7);
        let xor = |a: &[u8], b: &[u8]| a.iter().zip(b).map(|(a, b)| a ^ b).collect::<Vec<u8>>();
        for (cpu, blocks) in Cpu::each(Level::CRYPTO).flat_map(|cpu| (0..80).map(move |blocks| (cpu, blocks))) {
            let words: Vec<[u32; 4]> = (0..11 + blocks % 3 * 2).map(|_| [(); 4].map(|()| random.u32(..))).collect();
            let (forward, backward) = (Keys::<true>(&words), Keys::<false>(&words));
            let (text, start) = (crate::random_bytes(random, blocks * BLOCK), crate::random_bytes(random, BLOCK));
            let decrypted: Vec<u8> = text.chunks(BLOCK).flat_map(|block| run(cpu, backward, block)).collect();
            assert_eq!(run(cpu, backward, &text), decrypted);
            let unchained = run(cpu, Chained { keys: backward, chain: &cells(&start), last: None }, &text);
            assert_eq!(unchained, xor(&decrypted, &[&start[..], &text].concat()));
            let chained = run(cpu, Chained { keys: forward, chain: &cells(&start), last: None }, &text);
            assert_eq!(chained, run(cpu, forward, &xor(&text, &[&start[..], &chained].concat())));

            let counter = (random.u128(..) | u128::from(u64::MAX)) - random.u128(..100);
            let key_stream = (0..blocks as u128).flat_map(|index| run(cpu, forward, &(counter + index).to_be_bytes()));
            let (cells, block, cut) = (cells(&text), cells(&start), random.usize(..=text.len()));
            let mut stream = Stream { counter, block: &block, used: BLOCK };
            [&cells[..cut], &cells[cut..]].into_iter().for_each(|part| stream.apply(cpu, forward, part, part).unwrap());
            assert!(cells.iter().map(Cell::get).eq(xor(&text, &key_stream.collect::<Vec<_>>())));
        }
    }
}

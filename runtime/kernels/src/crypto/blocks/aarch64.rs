//! One block in a Neon register.

use std::arch::aarch64::*;

use super::{Blocks, Job};
use crate::cpu::{Cpu, Level};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct One(uint8x16_t);

// SAFETY: the type is a vector of one block.
unsafe impl Blocks for One {
    const COUNT: usize = 1;

    #[inline(always)]
    fn repeat(self, block: One) -> One {
        block
    }

    #[inline(always)]
    fn last(self) -> One {
        self
    }

    #[inline(always)]
    fn sum(self) -> One {
        self
    }

    #[inline(always)]
    fn shifted_in(self, previous: One) -> One {
        previous
    }

    #[inline(always)]
    fn xor(self, other: One) -> One {
        // SAFETY: there is a value of the type.
        One(unsafe { veorq_u8(self.0, other.0) })
    }

    #[inline(always)]
    fn add_halves(self, other: One) -> One {
        // SAFETY: there is a value of the type.
        One(unsafe { vreinterpretq_u8_u64(vaddq_u64(vreinterpretq_u64_u8(self.0), vreinterpretq_u64_u8(other.0))) })
    }

    #[inline(always)]
    fn shuffle(self, order: One) -> One {
        // SAFETY: there is a value of the type.
        One(unsafe { vqtbl1q_u8(self.0, order.0) })
    }

    #[inline(always)]
    fn multiply<const HALVES: i32>(self, other: One) -> One {
        // SAFETY: there is a value of the type.
        One(unsafe { product::<HALVES>(self.0, other.0) })
    }

    #[inline(always)]
    fn before_rounds(self, _: One) -> One {
        self
    }

    #[inline(always)]
    fn round<const ENCRYPT: bool>(self, One(key): One, _: One) -> One {
        // SAFETY: there is a value of the type.
        One(unsafe { mix::<ENCRYPT>(substitute::<ENCRYPT>(self.0, key)) })
    }

    #[inline(always)]
    fn last_round<const ENCRYPT: bool>(self, One(key): One, last_key: One) -> One {
        // SAFETY: there is a value of the type.
        One(unsafe { substitute::<ENCRYPT>(self.0, key) }).xor(last_key)
    }
}

#[inline]
#[target_feature(enable = "aes")]
fn product<const HALVES: i32>(a: uint8x16_t, b: uint8x16_t) -> uint8x16_t {
    let (a, b) = (vreinterpretq_p64_u8(a), vreinterpretq_p64_u8(b));
    let a = if HALVES & 0x01 == 0 { vgetq_lane_p64::<0>(a) } else { vgetq_lane_p64::<1>(a) };
    let b = if HALVES & 0x10 == 0 { vgetq_lane_p64::<0>(b) } else { vgetq_lane_p64::<1>(b) };
    vreinterpretq_u8_p128(vmull_p64(a, b))
}

/// Adds the key, shifts the rows and substitutes the bytes.
#[inline]
#[target_feature(enable = "aes")]
fn substitute<const ENCRYPT: bool>(state: uint8x16_t, key: uint8x16_t) -> uint8x16_t {
    if ENCRYPT { vaeseq_u8(state, key) } else { vaesdq_u8(state, key) }
}

#[inline]
#[target_feature(enable = "aes")]
fn mix<const ENCRYPT: bool>(state: uint8x16_t) -> uint8x16_t {
    if ENCRYPT { vaesmcq_u8(state) } else { vaesimcq_u8(state) }
}

/// Runs a job, unless the processor lacks the instructions.
#[inline(always)]
pub fn with_width(cpu: Cpu, job: impl Job) -> Option<()> {
    #[target_feature(enable = "neon,aes")]
    fn run(job: impl Job) {
        job.run(One(vdupq_n_u8(0)));
    }
    // SAFETY: the level has those features.
    cpu.has(Level::CRYPTO).then(|| unsafe { run(job) })
}

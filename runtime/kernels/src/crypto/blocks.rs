//! Vectors of one or four 128-bit blocks, so that AES and GHASH are written once for both widths.

use std::arch::x86_64::*;
use std::cell::Cell;
use std::mem::transmute;

use crate::cpu::{Cpu, Level};

pub const BLOCK: usize = 16;

/// Bytes that may overlap others.
pub type Bytes<'a> = &'a [Cell<u8>];

/// Only [`with_width`] makes a first value, so having one proves that the processor has its instructions.
pub trait Blocks: Copy {
    const COUNT: usize;
    const BYTES: usize = Self::COUNT * BLOCK;

    /// These three ignore `self`.
    fn load(self, bytes: Bytes) -> Self;
    fn repeat(self, block: One) -> Self;
    fn gather(self, blocks: &[One]) -> Self;
    fn store(self, bytes: Bytes);
    fn last(self) -> One;
    /// All the blocks, combined by exclusive or.
    fn sum(self) -> One;
    /// The last block of `previous`, then all but the last of these.
    fn shifted_in(self, previous: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn add_halves(self, other: Self) -> Self;
    fn shuffle(self, order: Self) -> Self;
    fn multiply<const HALVES: i32>(self, other: Self) -> Self;
    fn encrypt(self, key: Self) -> Self;
    fn encrypt_last(self, key: Self) -> Self;
    fn decrypt(self, key: Self) -> Self;
    fn decrypt_last(self, key: Self) -> Self;

    #[inline(always)]
    fn reverse_bytes(self) -> Self {
        self.shuffle(self.repeat(
            self.last().number(u128::from_be_bytes(*b"\0\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f")),
        ))
    }
}

#[derive(Clone, Copy)]
pub struct One(__m128i);

#[derive(Clone, Copy)]
pub struct Four(__m512i);

impl One {
    /// Ignores `self`.
    #[inline(always)]
    pub fn number(self, number: u128) -> One {
        // SAFETY: any bits are a vector.
        One(unsafe { transmute::<u128, __m128i>(number) })
    }

    #[inline(always)]
    pub fn to_number(self) -> u128 {
        // SAFETY: any bits are a number.
        unsafe { transmute::<__m128i, u128>(self.0) }
    }
}

macro_rules! blocks {
    ($type:ident, $count:literal, { $($name:ident = $intrinsic:ident,)* }, $multiply:ident, $($rest:item)*) => {
        impl Blocks for $type {
            const COUNT: usize = $count;

            #[inline(always)]
            fn load(self, bytes: Bytes) -> Self {
                // SAFETY: the slice is long enough, and any bits are a vector.
                unsafe { bytes[..Self::BYTES].as_ptr().cast::<Self>().read_unaligned() }
            }

            #[inline(always)]
            fn gather(self, blocks: &[One]) -> Self {
                // SAFETY: as in `load`.
                unsafe { blocks[..Self::COUNT].as_ptr().cast::<Self>().read_unaligned() }
            }

            #[inline(always)]
            fn store(self, bytes: Bytes) {
                // SAFETY: the slice is long enough, and its cells may be written.
                unsafe { bytes[..Self::BYTES].as_ptr().cast::<Self>().cast_mut().write_unaligned(self) }
            }

            #[inline(always)]
            fn multiply<const HALVES: i32>(self, other: Self) -> Self {
                // SAFETY: there is a value of the type.
                Self(unsafe { $multiply::<HALVES>(self.0, other.0) })
            }

            $(#[inline(always)]
            fn $name(self, other: Self) -> Self {
                // SAFETY: there is a value of the type.
                Self(unsafe { $intrinsic(self.0, other.0) })
            })*

            $(#[inline(always)] $rest)*
        }
    };
}

blocks! {
    One, 1, {
        xor = _mm_xor_si128,
        add_halves = _mm_add_epi64,
        shuffle = _mm_shuffle_epi8,
        encrypt = _mm_aesenc_si128,
        encrypt_last = _mm_aesenclast_si128,
        decrypt = _mm_aesdec_si128,
        decrypt_last = _mm_aesdeclast_si128,
    }, _mm_clmulepi64_si128,

    fn repeat(self, block: One) -> One {
        block
    }

    fn last(self) -> One {
        self
    }

    fn sum(self) -> One {
        self
    }

    fn shifted_in(self, previous: One) -> One {
        previous
    }
}

blocks! {
    Four, 4, {
        xor = _mm512_xor_si512,
        add_halves = _mm512_add_epi64,
        shuffle = _mm512_shuffle_epi8,
        encrypt = _mm512_aesenc_epi128,
        encrypt_last = _mm512_aesenclast_epi128,
        decrypt = _mm512_aesdec_epi128,
        decrypt_last = _mm512_aesdeclast_epi128,
    }, _mm512_clmulepi64_epi128,

    fn repeat(self, block: One) -> Four {
        // SAFETY: there is a value of the type.
        Four(unsafe { _mm512_broadcast_i32x4(block.0) })
    }

    fn last(self) -> One {
        // SAFETY: there is a value of the type.
        One(unsafe { _mm512_extracti32x4_epi32::<3>(self.0) })
    }

    fn sum(self) -> One {
        // SAFETY: the sizes agree.
        let [a, b, c, d] = unsafe { transmute::<Four, [One; 4]>(self) };
        a.xor(b).xor(c.xor(d))
    }

    fn shifted_in(self, previous: Four) -> Four {
        // SAFETY: there is a value of the type.
        Four(unsafe { _mm512_alignr_epi64::<6>(self.0, previous.0) })
    }
}

/// A job for vectors of any width. All that it calls must be inlined.
pub trait Job {
    fn run<B: Blocks>(self, zero: B);
}

/// Runs a job with the widest vectors. `None` if the processor has none.
#[inline(always)]
pub fn with_width(cpu: Cpu, job: impl Job) -> Option<()> {
    #[target_feature(enable = "avx2,aes,pclmulqdq")]
    fn narrow(job: impl Job) {
        job.run(One(_mm_setzero_si128()));
    }
    #[target_feature(enable = "avx512bw,avx512vl,vaes,vpclmulqdq")]
    fn wide(job: impl Job) {
        job.run(Four(_mm512_setzero_si512()));
    }
    // SAFETY: the levels have those features.
    cpu.has(Level::Avx2).then(|| unsafe { if cpu.has(Level::Avx512) { wide(job) } else { narrow(job) } })
}

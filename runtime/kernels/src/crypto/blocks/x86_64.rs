//! One block in an SSE register, or four in an AVX-512 register.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Blocks, Job};
use crate::cpu::{Cpu, Level};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct One(__m128i);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Four(__m512i);

macro_rules! blocks {
    (
        $type:ident, $count:literal, { $($name:ident = $intrinsic:ident,)* },
        { $($round:ident = $encrypt:ident or $decrypt:ident,)* }, $multiply:ident, $($rest:item)*
    ) => {
        // SAFETY: the type is a vector of so many blocks.
        unsafe impl Blocks for $type {
            const COUNT: usize = $count;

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

            #[inline(always)]
            fn before_rounds(self, key: Self) -> Self {
                self.xor(key)
            }

            $(#[inline(always)]
            fn $round<const ENCRYPT: bool>(self, _: Self, key: Self) -> Self {
                // SAFETY: there is a value of the type.
                Self(unsafe { if ENCRYPT { $encrypt(self.0, key.0) } else { $decrypt(self.0, key.0) } })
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
    }, {
        round = _mm_aesenc_si128 or _mm_aesdec_si128,
        last_round = _mm_aesenclast_si128 or _mm_aesdeclast_si128,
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
    }, {
        round = _mm512_aesenc_epi128 or _mm512_aesdec_epi128,
        last_round = _mm512_aesenclast_epi128 or _mm512_aesdeclast_epi128,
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

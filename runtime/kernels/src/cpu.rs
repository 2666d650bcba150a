//! What the processor can do, and running code that is compiled for it.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Baseline,
    /// With BMI2, FMA, AES and carry-less multiplication.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// With byte permutations, 52-bit multiplication, and wide AES and carry-less multiplication.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    /// With AES, carry-less multiplication and CRCs, which ARMv8 leaves optional.
    #[cfg(target_arch = "aarch64")]
    Extended,
}

impl Level {
    /// The first level with instructions for AES, GHASH and CRC-32C.
    pub const CRYPTO: Level = cfg_select! {
        target_arch = "x86_64" => Level::Avx2,
        target_arch = "aarch64" => Level::Extended,
    };
}

/// A proof that the processor has a level.
#[derive(Clone, Copy, Debug)]
pub struct Cpu(u8);

static DETECTED: AtomicU8 = AtomicU8::new(Level::Baseline as u8);

#[cfg(target_arch = "x86_64")]
macro_rules! level {
    ($module:ident: $($feature:tt)*) => {
        mod $module {
            pub fn is_present() -> bool {
                $(std::arch::is_x86_feature_detected!($feature))&&*
            }

            $(#[target_feature(enable = $feature)])*
            pub fn run<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
level!(avx2: "avx2" "bmi1" "bmi2" "popcnt" "f16c" "fma" "aes" "pclmulqdq");
#[cfg(target_arch = "x86_64")]
level!(avx512: "avx512bw" "avx512vl" "avx512dq" "avx512vbmi" "avx512ifma" "vaes" "vpclmulqdq" "bmi1" "bmi2" "popcnt");

impl Cpu {
    pub fn detect() {
        #[cfg(target_arch = "x86_64")]
        if avx2::is_present() {
            DETECTED.store(if avx512::is_present() { Level::Avx512 } else { Level::Avx2 } as u8, Relaxed);
        }
        #[cfg(target_arch = "aarch64")]
        if std::arch::is_aarch64_feature_detected!("aes") && std::arch::is_aarch64_feature_detected!("crc") {
            DETECTED.store(Level::Extended as u8, Relaxed);
        }
    }

    #[inline(always)]
    pub fn current() -> Cpu {
        Cpu(DETECTED.load(Relaxed))
    }

    #[inline(always)]
    pub fn has(self, level: Level) -> bool {
        self.0 >= level as u8
    }

    /// Runs a copy of `work` that is compiled for this level. It must be inlined, with all that it calls.
    #[inline(always)]
    pub fn vectorised<R>(self, work: impl FnOnce() -> R) -> R {
        prefer!(self, Avx512, avx512::run(work));
        prefer!(self, Avx2, avx2::run(work));
        apart(work)
    }

    /// The levels from `lowest` on that this machine has.
    #[cfg(test)]
    pub fn each(lowest: Level) -> impl Iterator<Item = Cpu> {
        Cpu::detect();
        (lowest as u8..=Cpu::current().0).map(Cpu)
    }
}

/// Keeps a fallback out of its caller, whose other paths then need no frame.
#[inline(never)]
pub fn apart<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Returns the result of a call, of a function that needs a level's features, if the processor has that level.
macro_rules! prefer {
    ($cpu:expr, $level:ident, $call:expr) => {
        let _: $crate::cpu::Cpu = $cpu;
        #[cfg(target_arch = "x86_64")]
        if $cpu.has($crate::cpu::Level::$level) {
            // SAFETY: the processor has the features.
            return unsafe { $call };
        }
    };
}

pub(crate) use prefer;

/// A mask of the first `count` lanes of a vector, or of all if it has fewer.
#[cfg(target_arch = "x86_64")]
#[inline]
#[target_feature(enable = "bmi2")]
pub fn first_lanes(count: usize) -> u64 {
    std::arch::x86_64::_bzhi_u64(u64::MAX, count.min(64) as u32)
}

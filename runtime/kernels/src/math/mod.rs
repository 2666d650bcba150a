//! The functions of `Math` for which the C library's will not do as they are, and bit operations.
//!
//! The C library's `sin`, `cos`, `tan`, `exp`, `log` and `pow` are within little more than half an ulp.

#[cfg(target_arch = "x86_64")]
mod sine;

use crate::cpu::{Cpu, prefer};

pub fn sin(x: f64) -> f64 {
    prefer!(Cpu::current(), Avx2, sine::turned_sine(x, 0).unwrap_or_else(|| x.sin()));
    x.sin()
}

pub fn cos(x: f64) -> f64 {
    prefer!(Cpu::current(), Avx2, sine::turned_sine(x, 1).unwrap_or_else(|| x.cos()));
    x.cos()
}

pub fn pow(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 {
        base * base
    } else if exponent == 0.5 && base > 0.0 {
        base.sqrt()
    } else if base.abs() == 1.0 && !exponent.is_finite() {
        // C says 1.
        f64::NAN
    } else if exponent == 0.0 {
        // Even for a signalling NaN.
        1.0
    } else {
        base.powf(exponent)
    }
}

pub fn tanh(x: f64) -> f64 {
    // From here on the quotient is at most a half, so the subtraction loses nothing.
    if x.abs() >= 0.55 { (1.0 - 2.0 / ((2.0 * x.abs()).exp() + 1.0)).copysign(x) } else { x.tanh() }
}

#[cfg(target_arch = "x86_64")]
pub mod bits {
    use std::arch::x86_64::*;

    // The table has these for processors with the features only.

    pub fn compress(bits: u64, mask: u64) -> u64 {
        // SAFETY: see above.
        unsafe { _pext_u64(bits, mask) }
    }

    pub fn expand(bits: u64, mask: u64) -> u64 {
        // SAFETY: see above.
        unsafe { _pdep_u64(bits, mask) }
    }

    pub fn compress_int(bits: u32, mask: u32) -> u32 {
        compress(bits.into(), mask.into()) as u32
    }

    pub fn expand_int(bits: u32, mask: u32) -> u32 {
        expand(bits.into(), mask.into()) as u32
    }

    pub fn to_float16(value: f32) -> i16 {
        #[target_feature(enable = "f16c")]
        fn convert(value: f32) -> i16 {
            _mm_cvtsi128_si32(_mm_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm_set_ss(value))) as i16
        }
        // SAFETY: see above.
        unsafe { convert(value) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ulps(a: f64, b: f64) -> u64 {
        a.to_bits().abs_diff(b.to_bits())
    }

    /// Two results that are each nearly always the nearest number seldom differ, and then only by one step.
    #[test]
    fn sines_and_cosines_are_as_good_as_the_c_library_s() {
        const ROUNDS: u64 = 200_000;
        Cpu::detect();
        let mut random = fastrand::Rng::with_seed(10);
        let errors = (0..ROUNDS).flat_map(|round| {
            let x = (random.f64() - 0.5) * 2f64.powi(random.i32(-32..34));
            // Near a multiple of a right angle, the reduction cancels most.
            let x = if round % 4 == 0 { x.round() * std::f64::consts::FRAC_PI_2 } else { x };
            [ulps(sin(x), x.sin()), ulps(cos(x), x.cos())]
        });
        assert!(errors.inspect(|&error| assert!(error <= 1)).sum::<u64>() < ROUNDS / 200);
    }

    #[test]
    fn the_hyperbolic_tangent_is_odd_and_near_the_c_library_s() {
        for x in (0..30_000).map(|step| f64::from(step) / 1000.0) {
            assert!(ulps(tanh(x), x.tanh()) <= 2 && tanh(-x) == -tanh(x) && tanh(x) <= 1.0, "{x}");
        }
    }
}

//! Sines and cosines from a table and a short series, within 0.51 ulp. They need fused multiplication to be fast.

use std::f64::consts::PI;

/// The table's steps in a right angle.
const QUARTER: usize = 32;
/// One step, as a sum of three parts.
const STEP: [f64; 3] = [PI / 64.0, 1.224_646_799_147_353_2e-16 / 64.0, -2.994_769_809_718_339_7e-33 / 64.0];

/// A sum whose second part is below the first's last bit.
#[derive(Clone, Copy)]
struct Pair(f64, f64);

impl Pair {
    const fn of(large: f64, small: f64) -> Pair {
        Pair(large + small, large - (large + small) + small)
    }

    const fn times(self, other: Pair) -> Pair {
        let product = self.0 * other.0;
        Pair::of(product, self.0.mul_add(other.0, -product) + self.0 * other.1 + self.1 * other.0)
    }

    const fn over(self, divisor: f64) -> Pair {
        let quotient = self.0 / divisor;
        Pair::of(quotient, (quotient.mul_add(-divisor, self.0) + self.1) / divisor)
    }

    /// Taylor's series, in Horner's form.
    const fn sine(self) -> Pair {
        let (mut sum, mut power) = (Pair(1.0, 0.0), 35.0);
        while power > 1.0 {
            let term = sum.times(self).times(self).over(power * (power - 1.0));
            let difference = Pair::of(1.0, -term.0);
            (sum, power) = (Pair::of(difference.0, difference.1 - term.1), power - 2.0);
        }
        sum.times(self)
    }
}

/// The sine of each step round the circle.
static SINES: [Pair; 4 * QUARTER] = {
    let (mut sines, mut step) = ([Pair(0.0, 0.0); 4 * QUARTER], 1);
    while step <= QUARTER {
        let sine = Pair(STEP[0], STEP[1]).times(Pair(step as f64, 0.0)).sine();
        (sines[step], sines[2 * QUARTER - step]) = (sine, sine);
        (sines[2 * QUARTER + step], sines[4 * QUARTER - step]) = (Pair(-sine.0, -sine.1), Pair(-sine.0, -sine.1));
        step += 1;
    }
    sines
};

/// The sine of `x` and some right angles. `None` if `x` is too small or too large for this way.
#[inline]
#[target_feature(enable = "fma")]
pub fn turned_sine(x: f64, right_angles: usize) -> Option<f64> {
    // Adding this leaves a whole number in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    if !(1e-9..1e9).contains(&x.abs()) {
        return None;
    }
    let rounded = x.mul_add(1.0 / STEP[0], ROUNDER);
    let (steps, index) = (rounded - ROUNDER, rounded.to_bits() as usize + right_angles * QUARTER);
    let (Pair(sine, sine_low), Pair(cosine, cosine_low)) =
        (SINES[index % SINES.len()], SINES[(index + QUARTER) % SINES.len()]);

    // The first subtraction is exact, and the errors of the second are kept.
    let excess = steps * STEP[1];
    let Pair(r, r_low) = Pair::of(steps.mul_add(-STEP[0], x), -excess);
    let r_low = r_low - steps.mul_add(STEP[2], steps.mul_add(STEP[1], -excess));

    let square = r * r;
    let series = |[a, b, c, d]: [f64; 4]| (square * square).mul_add(square.mul_add(d, c), square.mul_add(b, a));
    let odd = series([-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]);
    let even = series([-1.0 / 2.0, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0]);
    let line = cosine.mul_add(r, sine);
    let errors =
        cosine.mul_add(r, sine - line) + r_low.mul_add(sine.mul_add(-r, cosine), cosine_low.mul_add(r, sine_low));
    Some(line + square.mul_add((cosine * r).mul_add(odd, sine * even), errors))
}

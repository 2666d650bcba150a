//! Sorting arrays of numbers. The library has already set NaNs and negative zeros aside.

use crate::array::{Element, Object, Output};
use crate::cpu::{Cpu, prefer};

/// The library splits a longer range, and asks again for its parts.
const MAX_COPIED: usize = 1 << 16;
#[cfg(target_arch = "x86_64")]
const MAX_IN_PLACE: usize = 1 << 21;

#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub trait Number: Element + PartialOrd {
    const IS_FLOAT: bool;
    const GREATEST: Self;
    type Key: Ord + Copy;

    /// An integer in the same order.
    fn key(self) -> Self::Key;
}

macro_rules! numbers {
    ($($type:ty, $is_float:literal, $greatest:expr, |$number:ident| -> $key:ty $body:block)*) => {$(
        impl Number for $type {
            const IS_FLOAT: bool = $is_float;
            const GREATEST: Self = $greatest;
            type Key = $key;

            #[inline(always)]
            fn key(self) -> $key {
                let $number = self;
                $body
            }
        }
    )*};
}

numbers! {
    i32, false, i32::MAX, |it| -> i32 { it }
    i64, false, i64::MAX, |it| -> i64 { it }
    f32, true, f32::INFINITY, |it| -> i32 { it.to_bits() as i32 ^ (it.to_bits() as i32 >> 31 & i32::MAX) }
    f64, true, f64::INFINITY, |it| -> i64 { it.to_bits() as i64 ^ (it.to_bits() as i64 >> 63 & i64::MAX) }
}

pub fn sort<T: Number>(sorter: Object, mut array: Output<T>, _: i32, start: i32, end: i32) -> Option<()> {
    // A parallel sort shares out a long range itself.
    let numbers = array.range_mut(start, end.checked_sub(start)?)?;
    (sorter.class().is_none() || numbers.len() <= MAX_COPIED).then(|| sort_numbers(Cpu::current(), numbers))?
}

fn sort_numbers<T: Number>(cpu: Cpu, numbers: &mut [T]) -> Option<()> {
    prefer!(cpu, Avx512, (numbers.len() <= MAX_IN_PLACE).then(|| avx512::sort(numbers)));
    (numbers.len() <= MAX_COPIED).then(|| sort_copy(numbers))
}

/// Rust's sort may panic if another thread changes the numbers.
fn sort_copy<T: Number>(numbers: &mut [T]) {
    let mut copy = smallvec::SmallVec::<[T; 64]>::from_slice(numbers);
    copy.sort_unstable_by_key(|number| number.key());
    numbers.copy_from_slice(&copy);
}

#[cfg(target_arch = "x86_64")]
mod avx512;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Level;

    fn check<T: Number + std::fmt::Debug>(cpu: Cpu, numbers: &[i64], convert: fn(i64) -> T) {
        let mut found: Vec<T> = numbers.iter().map(|&number| convert(number)).collect();
        let mut expected = found.clone();
        expected.sort_by(|a, b| a.partial_cmp(b).unwrap());
        assert_eq!((sort_numbers(cpu, &mut found), found), (Some(()), expected));
    }

    #[test]
    fn each_variant_sorts_any_pattern() {
        let mut random = fastrand::Rng::with_seed(6);
        let lengths = (0..700).chain([1500, 5000, 20_000].into_iter().flat_map(|length| length..length + 6));
        for (cpu, length) in Cpu::each(Level::Baseline).flat_map(|cpu| lengths.clone().map(move |length| (cpu, length)))
        {
            let number = |index: i64| match length % 6 {
                0 => random.i64(-2..3),
                1 => index.min(length - index),
                2 => -index,
                3 => [i64::MIN, i64::MAX, i32::MAX.into(), i32::MIN.into()][random.usize(..4)],
                _ => random.i64(..),
            };
            let numbers: Vec<i64> = (0..length).map(number).collect();
            check(cpu, &numbers, |it| it);
            check(cpu, &numbers, |it| it as i32);
            check(cpu, &numbers, |it| it as f32 * 1e20);
            check(cpu, &numbers, |it| it as f64);
        }
    }
}

//! Searching, comparing and converting runs of bytes and UTF-16 units.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;

use crate::array::Element;
use crate::cpu::{Cpu, prefer};

/// `u8` or `u16`.
pub trait Unit: Element + PartialEq {
    fn wide(self) -> u16;
    fn truncate(number: i32) -> Self;
}

macro_rules! units {
    ($($type:ty)*) => {$(
        impl Unit for $type {
            #[inline(always)]
            fn wide(self) -> u16 {
                self.into()
            }

            #[inline(always)]
            fn truncate(number: i32) -> Self {
                number as Self
            }
        }
    )*};
}

units!(u8 u16);

macro_rules! variants {
    ($($(#[$doc:meta])* fn $name:ident $(<$($type:ident: $bound:ident),*>)? ($($argument:ident: $of:ty),*) $(-> $result:ty)?;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name $(<$($type: $bound),*>)? (cpu: Cpu, $($argument: $of),*) $(-> $result)? {
            prefer!(cpu, Avx512, avx512::$name($($argument),*));
            portable::$name($($argument),*)
        }
    )*};
}

variants! {
    /// How many units at the start are equal.
    fn common_prefix<U: Unit, V: Unit>(a: &[U], b: &[V]) -> usize;
    fn ascii_prefix(bytes: &[u8]) -> usize;
    fn find_unit<U: Unit>(text: &[U], unit: U) -> Option<usize>;
    /// The pattern is not empty, and no wider than the text.
    fn find<U: Unit, V: Unit>(text: &[U], pattern: &[V]) -> Option<usize>;
    /// Copies units up to the first above `max`, which is one less than a power of two, and gives how many.
    fn narrow(source: &[u16], target: &mut [u8], max: u16) -> usize;
    fn widen(source: &[u8], target: &mut [u16]);
    fn fill<T: Element>(target: &mut [T], value: T);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Level;

    /// Mostly of two letters, so that near matches are common.
    fn text<U: Unit>(random: &mut fastrand::Rng, length: usize) -> Vec<U> {
        let unit = |random: &mut fastrand::Rng| match random.u8(..100) {
            0 => random.i32(..0x10000),
            1 => 0,
            other => i32::from(b'a' + other % 2),
        };
        (0..length).map(|_| U::truncate(unit(random))).collect()
    }

    fn searches_agree<U: Unit, V: Unit>(cpu: Cpu, random: &mut fastrand::Rng, length: usize) {
        let whole = text::<U>(random, length);
        let (start, same) = (random.usize(..=length), |(a, b): (&U, &V)| a.wide() == b.wide());
        let copy = |units: &[U]| units.iter().map(|unit| V::truncate(unit.wide().into())).collect::<Vec<_>>();
        let other = [copy(&whole[..start]), text(random, length % 70)].concat();
        assert_eq!(common_prefix(cpu, &whole, &other), whole.iter().zip(&other).take_while(|&it| same(it)).count());
        let unit = whole.get(start).copied().unwrap_or_default();
        assert_eq!(find_unit(cpu, &whole, unit), whole.iter().position(|&it| it == unit));
        for pattern in [copy(&whole[start..random.usize(start..=length)]), text(random, 1 + length % 9)] {
            if !pattern.is_empty() {
                let expected = whole.windows(pattern.len()).position(|window| window.iter().zip(&pattern).all(same));
                assert_eq!(find(cpu, &whole, &pattern), expected);
            }
        }
    }

    #[test]
    fn each_variant_agrees_with_plain_loops() {
        let random = &mut fastrand::Rng::with_seed(1);
        for (cpu, length) in Cpu::each(Level::Baseline).flat_map(|cpu| (0..3000).map(move |round| (cpu, round % 300))) {
            searches_agree::<u8, u8>(cpu, random, length);
            searches_agree::<u16, u8>(cpu, random, length);
            searches_agree::<u16, u16>(cpu, random, length);

            let (bytes, units) = (text::<u8>(random, length), text::<u16>(random, length));
            assert_eq!(ascii_prefix(cpu, &bytes), bytes.iter().take_while(|byte| byte.is_ascii()).count());
            let (mut wide, mut narrowed) = (vec![7; length + 1], vec![7; length + 1]);
            widen(cpu, &bytes, &mut wide[..length]);
            assert!(wide.iter().copied().eq(bytes.iter().map(|byte| byte.wide()).chain([7])));
            fill(cpu, &mut wide[..length], 0x1234);
            assert!(wide[..length].iter().all(|&unit| unit == 0x1234) && wide[length] == 7);
            let max = if random.bool() { 0x7f } else { 0xff };
            let mut expected: Vec<u8> = units.iter().take_while(|&&unit| unit <= max).map(|&it| it as u8).collect();
            assert_eq!(narrow(cpu, &units, &mut narrowed[..length], max), expected.len());
            expected.resize(length + 1, 7);
            assert_eq!(narrowed, expected);
        }
    }
}

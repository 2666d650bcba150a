//! The variants for any processor: whole words, and chunks that the compiler turns into vectors.

use super::Unit;
use crate::array::Element;

const CHUNK: usize = 16;

fn bytes_of<U: Unit>(units: &[U]) -> &[u8] {
    // SAFETY: a unit has no padding.
    unsafe { std::slice::from_raw_parts(units.as_ptr().cast(), size_of_val(units)) }
}

/// How many items at the start pass a test.
#[inline(always)]
fn prefix<T: Copy>(items: &[T], test: impl Fn(T) -> bool) -> usize {
    let passes = |chunk: &&[T; CHUNK]| chunk.iter().fold(true, |all, &item| all & test(item));
    let done = items.as_chunks().0.iter().take_while(passes).count() * CHUNK;
    done + items[done..].iter().take_while(|&&item| test(item)).count()
}

#[inline(never)]
pub fn common_prefix<U: Unit, V: Unit>(a: &[U], b: &[V]) -> usize {
    let length = a.len().min(b.len());
    if size_of::<U>() == size_of::<V>() {
        return common_bytes(bytes_of(&a[..length]), bytes_of(&b[..length])) / size_of::<U>();
    }
    a.iter().zip(b).take_while(|(a, b)| a.wide() == b.wide()).count()
}

#[inline(always)]
fn common_bytes(a: &[u8], b: &[u8]) -> usize {
    let chunks = a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0);
    let mut done = chunks.take_while(|(a, b)| a == b).count() * 32;
    let difference =
        |a: &[u8; 8], b: &[u8; 8]| (u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b)).trailing_zeros() as usize / 8;
    for (a, b) in a[done..].as_chunks().0.iter().zip(b[done..].as_chunks().0) {
        match difference(a, b) {
            8 => done += 8,
            same => return done + same,
        }
    }
    match a.last_chunk().zip(b.last_chunk()) {
        Some((a_last, b_last)) => a.len() - 8 + difference(a_last, b_last),
        None => a.iter().zip(b).take_while(|(a, b)| a == b).count(),
    }
}

#[inline(never)]
pub fn ascii_prefix(bytes: &[u8]) -> usize {
    if bytes.is_ascii() { bytes.len() } else { prefix(bytes, |byte| byte.is_ascii()) }
}

#[inline(never)]
pub fn find_unit<U: Unit>(text: &[U], unit: U) -> Option<usize> {
    if size_of::<U>() == 1 {
        return memchr::memchr(unit.wide() as u8, bytes_of(text));
    }
    Some(prefix(text, |other| other != unit)).filter(|&at| at < text.len())
}

#[inline(never)]
pub fn find<U: Unit, V: Unit>(text: &[U], pattern: &[V]) -> Option<usize> {
    // A shorter text does not repay the searcher's preparation.
    if size_of::<U>() == 1 && text.len() > 256 {
        return memchr::memmem::find(bytes_of(text), bytes_of(pattern));
    }
    let (starts, first) = (&text[..=text.len().checked_sub(pattern.len())?], U::truncate(pattern[0].wide().into()));
    let mut at = 0;
    loop {
        at += find_unit(&starts[at..], first)?;
        if common_prefix(&text[at..], pattern) == pattern.len() {
            return Some(at);
        }
        at += 1;
    }
}

#[inline(never)]
pub fn narrow(source: &[u16], target: &mut [u8], max: u16) -> usize {
    let count = prefix(source, |unit| unit <= max);
    target.iter_mut().zip(&source[..count]).for_each(|(byte, &unit)| *byte = (unit & max) as u8);
    count
}

#[inline(never)]
pub fn widen(source: &[u8], target: &mut [u16]) {
    target.iter_mut().zip(source).for_each(|(unit, &byte)| *unit = byte.into());
}

#[inline(never)]
pub fn fill<T: Element>(target: &mut [T], value: T) {
    target.fill(value);
}

//! The contents of strings: Latin-1 bytes, and UTF-16 in the machine's byte order.
//!
//! A type parameter `T` is that of an array's elements, and `U` or `V` that of the text in a `byte[]`.

use crate::array::{Array, Element, Output};
use crate::cpu::Cpu;
use crate::function::Type;
use crate::scan::{self, Unit};

pub fn count_positives(array: Array<u8>, start: i32, count: i32) -> Option<i32> {
    Some(scan::ascii_prefix(Cpu::current(), array.range(start, count)?) as i32)
}

pub fn count_non_zero_ascii(array: Array<u8>, start: i32, count: i32) -> Option<i32> {
    let (cpu, bytes) = (Cpu::current(), array.range(start, count)?);
    let ascii = scan::ascii_prefix(cpu, bytes);
    Some(scan::find_unit(cpu, &bytes[..ascii], 0).unwrap_or(ascii) as i32)
}

/// Copies characters up to the first above `MAX`, and gives how many.
pub fn compress<T: Element, const MAX: u16>(
    source: Array<T>,
    from: i32,
    mut target: Output<u8>,
    to: i32,
    count: i32,
) -> Option<i32> {
    let target = target.apart_from(source)?.range_mut(to, count)?;
    Some(scan::narrow(Cpu::current(), source.units(from, count)?, target, MAX) as i32)
}

pub fn inflate<T: Element>(source: Array<u8>, from: i32, mut target: Output<T>, to: i32, count: i32) -> Option<()> {
    scan::widen(Cpu::current(), source.range(from, count)?, target.apart_from(source)?.units_mut(to, count)?);
    Some(())
}

pub fn get_chars(source: Array<u8>, start: i32, end: i32, mut target: Output<u16>, to: i32) -> Option<()> {
    let count = end.checked_sub(start)?;
    target.range_mut(to, count)?.copy_from_slice(source.units(start, count)?);
    Some(())
}

pub fn put_chars(mut target: Output<u8>, to: i32, source: Array<u16>, start: i32, end: i32) -> Option<()> {
    let count = end.checked_sub(start)?;
    target.units_mut(to, count)?.copy_from_slice(source.range(start, count)?);
    Some(())
}

pub fn equal<T: Element>(a: Array<T>, b: Array<T>) -> bool {
    let Some((a, b)) = a.all::<u8>().zip(b.all::<u8>()) else { return a.raw() == b.raw() };
    a.len() == b.len() && scan::common_prefix(Cpu::current(), a, b) == a.len()
}

pub fn compare<U: Unit, V: Unit>(a: Array<u8>, b: Array<u8>) -> Option<i32> {
    let (a, b) = (a.all::<U>()?, b.all::<V>()?);
    let same = scan::common_prefix(Cpu::current(), a, b);
    let units = a.get(same).zip(b.get(same));
    Some(units.map_or(a.len() as i32 - b.len() as i32, |(a, b)| i32::from(a.wide()) - i32::from(b.wide())))
}

#[inline(always)]
fn search<U: Unit>(text: Array<u8>, start: i32, end: i32, find: impl FnOnce(&[U]) -> Option<usize>) -> Option<i32> {
    let found = if start < end { find(text.units(start, end.wrapping_sub(start))?) } else { None };
    Some(found.map_or(-1, |at| start + at as i32))
}

pub fn index_of_char<U: Unit>(text: Array<u8>, unit: i32, start: i32, end: i32) -> Option<i32> {
    // A Latin-1 string's method looks at the low byte. The other's finds no other number than a `char`.
    let is_possible = size_of::<U>() == 1 || u16::try_from(unit).is_ok();
    search(text, start, end, |text| scan::find_unit(Cpu::current(), text, U::truncate(unit)).filter(|_| is_possible))
}

pub fn last_index_of_char(text: Array<u8>, unit: i32, last: i32) -> Option<i32> {
    let text = text.all()?;
    let text = &text[..usize::try_from(last).map_or(0, |last| text.len().min(last + 1))];
    Some(u8::try_from(unit).ok().and_then(|byte| memchr::memrchr(byte, text)).map_or(-1, |at| at as i32))
}

pub fn index_of<U: Unit, V: Unit>(text: Array<u8>, pattern: Array<u8>) -> Option<i32> {
    match pattern.all::<V>()?.len() {
        0 => Some(0),
        length => index_of_from::<U, V>(text, text.all::<U>()?.len() as i32, pattern, length as i32, 0),
    }
}

pub fn index_of_from<U: Unit, V: Unit>(
    text: Array<u8>,
    end: i32,
    pattern: Array<u8>,
    length: i32,
    start: i32,
) -> Option<i32> {
    let pattern = pattern.units::<V>(0, length).filter(|pattern| !pattern.is_empty())?;
    search::<U>(text, start, end, |text| scan::find(Cpu::current(), text, pattern))
}

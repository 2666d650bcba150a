//! The contents of strings: Latin-1 bytes, and UTF-16 in the machine's byte order.

use crate::array::Reference;
use crate::copy::first_difference;
use crate::or_declined;

/// Elements that are tested together, so that the compiler uses vectors.
const CHUNK: usize = 16;
const SHORT: usize = 32;

pub extern "C" fn count_positives(array: Reference, start: i32, count: i32) -> i64 {
    or_declined(|| {
        let bytes = array.range::<u8>(start, count)?;
        let first_negative = || bytes.iter().take_while(|byte| byte.is_ascii()).count();
        Some(if bytes.is_ascii() { bytes.len() } else { first_negative() } as i64)
    })
}

/// Copies characters up to the first above `MAX`, and gives how many.
pub extern "C" fn compress<const MAX: u16>(
    source: Reference,
    from: i32,
    mut target: Reference,
    to: i32,
    count: i32,
) -> i64 {
    or_declined(|| {
        let (source, target) = (source.range::<u16>(from, count)?, target.output::<u8>(to, count, Some(source))?);
        let mut done = 0;
        for (wide, narrow) in source.as_chunks::<CHUNK>().0.iter().zip(target.as_chunks_mut::<CHUNK>().0) {
            if wide.iter().fold(0, |all, unit| all | unit) > MAX {
                break;
            }
            *narrow = wide.map(|unit| unit as u8);
            done += CHUNK;
        }
        for (&unit, byte) in source[done..].iter().take_while(|&&unit| unit <= MAX).zip(&mut target[done..]) {
            *byte = unit as u8;
            done += 1;
        }
        Some(done as i64)
    })
}

pub extern "C" fn inflate(source: Reference, from: i32, mut target: Reference, to: i32, count: i32) -> i64 {
    or_declined(|| {
        let (source, target) = (source.range::<u8>(from, count)?, target.output::<u16>(to, count, Some(source))?);
        target.iter_mut().zip(source).for_each(|(unit, &byte)| *unit = byte.into());
        Some(0)
    })
}

pub extern "C" fn equal_bytes(a: Reference, b: Reference) -> i64 {
    or_declined(|| {
        let (a, b) = (a.elements::<u8>()?, b.elements::<u8>()?);
        // Most strings are too short to repay a call of `memcmp`.
        Some((a.len() == b.len() && if a.len() > SHORT { a == b } else { first_difference(a, b).is_none() }).into())
    })
}

pub extern "C" fn compare_bytes(a: Reference, b: Reference) -> i64 {
    or_declined(|| {
        let (a, b) = (a.elements::<u8>()?, b.elements::<u8>()?);
        Some(first_difference(a, b).map_or(a.len() as i64 - b.len() as i64, |at| i64::from(a[at]) - i64::from(b[at])))
    })
}

pub extern "C" fn index_of_byte(array: Reference, byte: i32, start: i32, end: i32) -> i64 {
    or_declined(|| {
        let found =
            if start < end { memchr::memchr(byte as u8, array.range(start, end.wrapping_sub(start))?) } else { None };
        Some(found.map_or(-1, |at| i64::from(start) + at as i64))
    })
}

pub extern "C" fn index_of_bytes(text: Reference, end: i32, pattern: Reference, length: i32, start: i32) -> i64 {
    or_declined(|| {
        let pattern = Some(pattern.range::<u8>(0, length)?).filter(|pattern| !pattern.is_empty())?;
        let found =
            if start < end { memchr::memmem::find(text.range(start, end.wrapping_sub(start))?, pattern) } else { None };
        Some(found.map_or(-1, |at| i64::from(start) + at as i64))
    })
}

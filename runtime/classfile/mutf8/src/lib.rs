//! Modified UTF-8, the encoding of every name and string in a class file.
//!
//! An unsized wrapper needs two pointer casts. They live in this crate so that the parser can forbid `unsafe`.

use std::fmt::{self, Write};

/// Bytes in modified UTF-8. Any bytes are allowed: a malformed sequence decodes byte by byte.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Mutf8([u8]);

impl Mutf8 {
    #[inline]
    pub const fn new(bytes: &[u8]) -> &Self {
        // SAFETY: `Mutf8` is a transparent wrapper of `[u8]`.
        unsafe { &*(std::ptr::from_ref(bytes) as *const Self) }
    }

    pub fn boxed(bytes: impl Into<Box<[u8]>>) -> Box<Self> {
        // SAFETY: `Mutf8` is a transparent wrapper of `[u8]`, so the allocation keeps its layout.
        unsafe { Box::from_raw(Box::into_raw(bytes.into()) as *mut Self) }
    }

    pub fn from_utf16(units: impl IntoIterator<Item = u16>) -> Box<Self> {
        let units = units.into_iter();
        let mut bytes = Vec::with_capacity(units.size_hint().0);
        for unit in units {
            let tail = |shift: u16| 0x80 | (unit >> shift & 0x3f) as u8;
            match unit {
                1..0x80 => bytes.push(unit as u8),
                0 | 0x80..0x800 => bytes.extend([0xc0 | (unit >> 6) as u8, tail(0)]),
                _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
            }
        }
        Self::boxed(bytes)
    }

    pub fn encode(text: &str) -> Box<Self> {
        Self::from_utf16(text.encode_utf16())
    }

    #[inline]
    pub const fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline]
    pub const fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn utf16(&self) -> Utf16<'_> {
        Utf16(&self.0)
    }

    /// A class name as Java prints it: `java.lang.String` for `java/lang/String`.
    pub fn dotted(&self) -> String {
        self.to_string().replace('/', ".")
    }

    /// The part of a class name before its last slash; empty for the unnamed package.
    pub fn package(&self) -> &Self {
        Self::new(&self.0[..self.0.iter().rposition(|&byte| byte == b'/').unwrap_or(0)])
    }
}

/// The UTF-16 code units of a [`Mutf8`], lone surrogates included.
#[derive(Clone)]
pub struct Utf16<'a>(&'a [u8]);

impl Iterator for Utf16<'_> {
    type Item = u16;

    #[inline]
    fn next(&mut self) -> Option<u16> {
        let low = |byte: u8| u16::from(byte & 0x3f);
        let (unit, length) = match *self.0 {
            [] => return None,
            [a @ 0xc0..0xe0, b @ 0x80..0xc0, ..] => (low(a) << 6 | low(b), 2),
            [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ..] => (low(a & 0xf) << 12 | low(b) << 6 | low(c), 3),
            [a, ..] => (a.into(), 1),
        };
        self.0 = &self.0[length..];
        Some(unit)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len().div_ceil(3), Some(self.0.len()))
    }
}

impl fmt::Display for Mutf8 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Ok(text) = str::from_utf8(&self.0)
            && text.is_ascii()
        {
            return f.write_str(text);
        }
        char::decode_utf16(self.utf16()).try_for_each(|c| f.write_char(c.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}

impl fmt::Debug for Mutf8 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}

impl PartialEq<str> for Mutf8 {
    #[inline]
    fn eq(&self, text: &str) -> bool {
        // The encodings differ only in NUL and supplementary characters, which are longer here.
        if self.len() == text.len() {
            return self.0 == *text.as_bytes();
        }
        self.len() > text.len()
            && text.bytes().any(|byte| byte == 0 || byte >= 0xf0)
            && self.utf16().eq(text.encode_utf16())
    }
}

impl ToOwned for Mutf8 {
    type Owned = Box<Self>;

    fn to_owned(&self) -> Box<Self> {
        Self::boxed(&self.0)
    }
}

impl From<&Mutf8> for Box<Mutf8> {
    fn from(text: &Mutf8) -> Self {
        text.to_owned()
    }
}

impl Clone for Box<Mutf8> {
    fn clone(&self) -> Self {
        Mutf8::boxed(&self.0)
    }
}

impl AsRef<[u8]> for Mutf8 {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_unit_survives() {
        assert!(Mutf8::from_utf16(0..=u16::MAX).utf16().eq(0..=u16::MAX));
    }

    #[test]
    fn nul_and_supplementary_characters_have_their_own_encodings() {
        let encoded = Mutf8::encode("a\0é😀");
        assert_eq!(encoded.as_bytes(), b"a\xc0\x80\xc3\xa9\xed\xa0\xbd\xed\xb8\x80");
        assert!(*encoded == *"a\0é😀");
        assert_eq!(encoded.to_string(), "a\0é😀");
    }
}

//! The layout of a segment file.
//!
//! A header comes first. Records and indexes follow in the order in which they were written, and never change. Only
//! the header is overwritten, after all that it points to, so a writer may die at any moment.
//!
//! An index is an array of [`Entry`]s, sorted by hash. It has no checksum, since a record repeats its key and has one.

use serde::{Deserialize, Serialize};
use zlib_rs::crc32::crc32;

use crate::{Digest, decode, encode};

pub(crate) const HEADER_SIZE: usize = 256;
/// The key, the checksum and the day of the last known use come before a record's bytes.
pub(crate) const PREFIX_SIZE: usize = 24;
pub(crate) const ALIGNMENT: u64 = 8;
/// A record of this size or more starts at a page boundary.
pub(crate) const LARGE_RECORD: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub identity: Digest,
    /// The offset and the number of entries of each index, oldest first.
    pub indexes: Vec<(u32, u32)>,
}

impl Header {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = encode(self);
        bytes.resize(HEADER_SIZE - 4, 0);
        bytes.extend(crc32(0, &bytes).to_le_bytes());
        bytes
    }

    pub fn parse(bytes: &[u8; HEADER_SIZE]) -> Option<Header> {
        let (body, checksum) = bytes.split_last_chunk()?;
        decode(body).filter(|_| crc32(0, body).to_le_bytes() == *checksum)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key {
    digest: u128,
    pub kind: u8,
}

impl Key {
    pub fn new(kind: crate::Kind, digest: Digest) -> Key {
        Key { digest: u128::from_le_bytes(digest.0), kind: kind as u8 }
    }

    /// Evenly spread, even if the digests are not. The lowest byte is the kind.
    pub fn hash(self) -> u64 {
        let folded = self.digest as u64 ^ ((self.digest >> 64) as u64).rotate_left(29);
        folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) & !0xff | u64::from(self.kind)
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Entry {
    pub hash: u64,
    /// Of the record's bytes, or zero if the entry says that the record has been removed.
    pub offset: u32,
    pub length: u32,
}

impl Entry {
    pub fn kind(&self) -> u8 {
        self.hash as u8
    }

    pub fn is_removal(&self) -> bool {
        self.offset == 0
    }

    /// Where the record lies in the file, prefix included.
    pub fn range(&self) -> Option<std::ops::Range<usize>> {
        Some((self.offset as usize).checked_sub(PREFIX_SIZE)?..self.offset as usize + self.length as usize)
    }

    pub fn as_bytes(entries: &[Entry]) -> &[u8] {
        // SAFETY: an entry is integers with no padding.
        unsafe { std::slice::from_raw_parts(entries.as_ptr().cast(), size_of_val(entries)) }
    }

    pub fn from_array(bytes: &[u8; size_of::<Entry>()]) -> Entry {
        // SAFETY: any bytes make an entry.
        unsafe { std::mem::transmute(*bytes) }
    }

    /// `bytes` are aligned.
    pub fn from_bytes(bytes: &[u8]) -> &[Entry] {
        // SAFETY: any bytes make an entry.
        unsafe { bytes.align_to().1 }
    }

    /// Hashes are evenly spread, so the search starts where this one should be, and touches one page or two.
    pub fn position(index: &[Entry], hash: u64) -> Option<usize> {
        let guess = ((u128::from(hash) * index.len() as u128) >> 64) as usize;
        let (mut low, mut high, mut step) = (guess, guess, 4);
        while low > 0 && index[low].hash > hash {
            (high, low, step) = (low, low.saturating_sub(step), step * 2);
        }
        while index.get(high).is_some_and(|entry| entry.hash < hash) {
            (low, high, step) = (high, high + step, step * 2);
        }
        let found = index[low..index.len().min(high + 1)].binary_search_by_key(&hash, |entry| entry.hash);
        found.ok().map(|position| low + position)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Prefix {
    pub key: Key,
    checksum: u32,
    /// Since 1970.
    pub day: u16,
}

impl Prefix {
    pub fn new(key: Key, bytes: &[u8]) -> Prefix {
        Prefix { key, checksum: checksum(key, bytes), day: today() }
    }

    pub fn to_bytes(self) -> [u8; PREFIX_SIZE] {
        let mut bytes = [0; PREFIX_SIZE];
        bytes[..16].copy_from_slice(&self.key.digest.to_le_bytes());
        bytes[16..20].copy_from_slice(&self.checksum.to_le_bytes());
        bytes[20..22].copy_from_slice(&self.day.to_le_bytes());
        bytes[22] = self.key.kind;
        bytes
    }

    /// The prefix and the bytes of a record that is intact.
    pub fn split(record: &[u8]) -> Option<(Prefix, &[u8])> {
        let (key, rest) = record.split_first_chunk()?;
        let (sum, rest) = rest.split_first_chunk()?;
        let (&[early, late, kind, _], bytes) = rest.split_first_chunk()?;
        let key = Key { digest: u128::from_le_bytes(*key), kind };
        let prefix = Prefix { key, checksum: u32::from_le_bytes(*sum), day: u16::from_le_bytes([early, late]) };
        (prefix.checksum == checksum(key, bytes)).then_some((prefix, bytes))
    }
}

fn checksum(key: Key, bytes: &[u8]) -> u32 {
    crc32((key.hash() >> 32) as u32 ^ bytes.len() as u32, bytes)
}

pub(crate) fn now() -> std::time::Duration {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub(crate) fn today() -> u16 {
    (now().as_secs() / (24 * 60 * 60)) as u16
}

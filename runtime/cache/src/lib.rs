//! What one run keeps on disk for the next. This crate knows no VM: it stores bytes under [`Digest`]s.
//!
//! A [`Store`] has two [`Shelf`]s. A shelf is a folder of segments, files that one process each has appended records
//! to. A record is checked when it is read, and nothing here reports an error to a running program: what is missing,
//! damaged or not to be trusted is simply not found.

mod digest;
pub mod folder;
mod format;
mod identity;
mod kind;
mod lease;
mod merge;
mod report;
mod segment;
mod shelf;
mod store;
mod trust;
mod writer;

pub use digest::Digest;
pub use identity::{seal, this_build};
pub use kind::Kind;
pub use report::{Outcome, Report};
pub use shelf::{Record, Shelf, Source};
pub use store::{Config, Store};

pub fn encode<T: serde::Serialize + ?Sized>(value: &T) -> Vec<u8> {
    postcard::to_stdvec(value).expect("a record's sequences know their lengths")
}

pub fn decode<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}

/// Also gives the bytes that follow the value.
pub fn decode_first<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Option<(T, &'a [u8])> {
    postcard::take_from_bytes(bytes).ok()
}

//! What one run keeps on disk for the next. This crate knows no VM: it stores bytes under [`Digest`]s.

mod digest;

pub use digest::Digest;

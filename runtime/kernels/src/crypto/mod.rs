//! The inner loops of the library's digests, ciphers and signatures. None branches on, or indexes by, a secret.

pub mod aes;
mod blocks;
pub mod chacha;
pub mod digest;
pub mod ghash;
pub mod p256;
pub mod poly1305;

//! The inner loops of the library's digests, ciphers and signatures. None branches on, or indexes by, a secret.

#[cfg(target_arch = "x86_64")]
pub mod aes;
#[cfg(target_arch = "x86_64")]
mod blocks;
pub mod chacha;
pub mod digest;
#[cfg(target_arch = "x86_64")]
pub mod ghash;
pub mod p256;
pub mod poly1305;

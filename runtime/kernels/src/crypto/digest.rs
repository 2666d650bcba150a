//! The compression functions of MD5, SHA-1, SHA-2 and SHA-3.

use crate::MAX_WORK;
use crate::array::{Array, Mutable, Output};
use crate::field::{BLOCK_SIZE, MD5_STATE, SHA1_STATE, SHA3_STATE, SHA256_STATE, SHA512_STATE};

pub fn compress_block(digest: Mutable, input: Array<u8>, start: i32) -> Option<()> {
    compress_blocks(digest, input, start, start).map(drop)
}

/// Takes each block that starts up to `last`, and gives where they end.
pub fn compress_blocks(digest: Mutable, input: Array<u8>, start: i32, last: i32) -> Option<i32> {
    let size = Some(BLOCK_SIZE.cell(&digest)?.get()).filter(|&size| size > 0)?;
    let span = last.checked_sub(start).filter(|&span| (span as usize) < MAX_WORK)?;
    let bytes = input.range(start, (span - span % size).checked_add(size)?)?;
    if let Some(mut state) = SHA256_STATE.of(digest) {
        sha2::block_api::compress256(state.first_mut()?, bytes.as_chunks().0);
    } else if let Some(mut state) = SHA1_STATE.of(digest) {
        sha1::block_api::compress(state.first_mut()?, bytes.as_chunks().0);
    } else if let Some(mut state) = MD5_STATE.of(digest) {
        md5::block_api::compress(state.first_mut()?, bytes.as_chunks().0);
    } else if let Some(mut state) = SHA512_STATE.of(digest) {
        sha2::block_api::compress512(state.first_mut()?, bytes.as_chunks().0);
    } else {
        absorb(SHA3_STATE.of(digest)?.first_mut()?, bytes, size as usize);
    }
    Some(start + bytes.len() as i32)
}

#[inline(never)]
fn absorb(state: &mut [u64; 25], bytes: &[u8], rate: usize) {
    keccak::Keccak::new().with_f1600(|permute| {
        for block in bytes.chunks(rate) {
            state.iter_mut().zip(block.as_chunks().0).for_each(|(lane, &word)| *lane ^= u64::from_le_bytes(word));
            permute(state);
        }
    });
}

pub fn keccak(mut state: Output<u64>) -> Option<()> {
    state.first_mut().map(|state| keccak::Keccak::new().with_f1600(|permute| permute(state)))
}

//! The few instructions that the cache writes itself, for the processor that it runs on.

use std::mem::offset_of;

use tubruk_abi::ThreadHead;

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod host;

pub use host::{
    call_deoptimize, deoptimizing_call, flush_instructions, jump_through_thread, program_counter, skip_access,
    synchronize_processors,
};

/// The size of the call that replaces a return site. No two sites are closer than this.
pub const PATCH_SIZE: usize = 4;

pub const DEOPTIMIZE: usize = offset_of!(ThreadHead, deoptimize);
pub const PRESERVING_CALL: usize = offset_of!(ThreadHead, preserving_call);

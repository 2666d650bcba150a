//! Flow analyses of a verified [`Body`](crate::Body). Results own their data, so the VM may keep them.

mod bit_set;
mod blocks;
mod liveness;
mod references;
mod statics;

pub use bit_set::BitSet;
pub use blocks::{Block, Blocks};
pub use liveness::Liveness;
pub use references::{ReferenceMap, References};
pub use statics::self_evident_statics;

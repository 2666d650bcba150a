//! What can be known about a graph. The builder and the passes share these.

pub mod classes;
pub mod dominators;
pub mod fold;
pub mod knowledge;
pub mod linear;
pub mod loops;
pub mod memory;
pub mod range;

//! Java objects as Rust code sees them.

pub mod allocate;
mod array;
pub mod boxes;
mod handle;
pub mod string;
mod value;

pub use handle::Handle;
pub use value::{Primitive, Value};

//! Layouts and conventions that the runtime shares with generated code.
//!
//! Plain data only. The interpreter's handlers, compiled code, the collectors and the VM all read the same
//! definitions, so an offset is stated once. `docs/architecture.md` explains the reasons.

pub mod call;
pub mod class;
mod format;
pub mod memory;
pub mod object;
pub mod thread;

pub use call::{Completion, Fault, Helper, KernelCall, Leaf};
pub use class::{ClassHead, MethodHead, Shape, ShapeKind};
pub use format::Format;
pub use thread::ThreadHead;

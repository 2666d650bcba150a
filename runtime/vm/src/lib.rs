//! The virtual machine: classes, objects, threads and the running of methods.
//!
//! Three rules hold throughout.
//!
//! - A function that takes `&mut Thread` may collect, run Java code or block. Objects are held through [`Handle`]s, and
//!   a slice of the heap borrows the thread, so nothing stale outlives such a call.
//! - No lock is held across such a call. A collection may therefore take any lock.
//! - [`ClassRef`], [`MethodRef`] and [`FieldRef`] are valid while their class is loaded. A frame, an instance or a
//!   local handle to the class's mirror keeps it so.

pub mod archive;
pub mod backtrace;
pub mod cache;
pub mod class;
pub mod compiled;
pub mod errors;
pub mod exec;
pub mod gc;
pub mod known;
pub mod loader;
pub mod log;
pub mod monitor;
pub mod native;
pub mod object;
pub mod replay;
pub mod resolve;
pub mod thread;
mod vm;

pub use class::{Class, ClassRef, Field, FieldRef, Method, MethodRef};
pub use errors::{Result, Thrown};
pub use loader::Loader;
pub use object::{Handle, Value};
pub use thread::{Thread, ThreadData};
pub use vm::{StartError, Vm, vm};

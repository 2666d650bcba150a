//! The Java Native Interface: calls of C functions, and the functions that C code calls back.
//!
//! A thread counts as blocking while it is in C code. Each JNI function resumes it through [`env::Env`].

mod arrays;
pub(crate) mod buffers;
mod classes;
mod downcall;
pub(crate) mod env;
pub(crate) mod exceptions;
mod fields;
pub(crate) mod invocation;
mod lookup;
mod methods;
mod objects;
mod references;
mod strings;
mod table;
pub(crate) mod variadic;

pub use downcall::{finish_slowly, implementation};
pub use lookup::start;
pub use table::publish;

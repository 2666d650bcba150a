//! The register form: which handlers there are, the operands of each operation, and the frame that they work on.
//!
//! The build script compiles this module too, so the translator and the handlers agree by construction.

pub mod frame;
pub mod handler;
pub mod operands;
pub mod pairs;

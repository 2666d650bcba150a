//! Choosing, compiling and installing hot methods.

//! Tests of the whole crate, on the installed JDK's classes and on classes assembled by hand.

mod builder;
mod finally;
mod flow;
mod format;
mod jdk;
mod loader;
mod null_pointer;
mod verifier;

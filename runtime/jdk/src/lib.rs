//! What the class library and native code call: booting, launching, the built-in natives, JNI and the
//! native linker.

mod boot;
mod exports;
mod foreign;
mod image;
mod jni;
mod launch;
mod natives;
mod signals;
mod threads;
mod unused_exports;

pub use launch::run;

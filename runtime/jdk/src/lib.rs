//! What the class library and native code call: booting, launching, the built-in natives and JNI.

mod boot;
mod exports;
mod image;
mod jni;
mod launch;
mod natives;
mod signals;
mod threads;
mod unused_exports;

pub use launch::run;

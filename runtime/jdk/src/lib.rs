//! What the class library and native code call: booting, launching, the built-in natives and JNI.

mod jni;
mod natives;

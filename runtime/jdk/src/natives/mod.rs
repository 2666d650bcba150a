//! The natives that the VM implements itself. They win over any that a library defines or registers.

mod array_copy;
pub mod builtin;
mod flight_recorder;
mod generators;
pub mod invoke;
pub mod loader;
mod management;
mod numbers;
mod object;
pub mod reflect;
pub mod stack;
pub mod system;
mod thread;
mod unsafe_access;
mod vector;

use tubruk_vm::MethodRef;
use tubruk_vm::native::{Implementation, NativeFunction};

type Table = fn(class: &str, name: &str, descriptor: &str) -> Option<NativeFunction>;

const TABLES: &[Table] = &[
    object::find,
    system::find,
    numbers::find,
    thread::find,
    loader::find,
    invoke::find,
    generators::find,
    crate::signals::find,
    crate::image::find,
    unsafe_access::find,
    reflect::find,
    stack::find,
    management::find,
    crate::foreign::find,
    vector::find,
    flight_recorder::find,
];

pub fn find_builtin(method: MethodRef) -> Option<NativeFunction> {
    if method.is_signature_polymorphic() {
        return Some(invoke::refuse_direct_call);
    }
    let holder = Some(method.holder()).filter(|holder| holder.loader.is_boot())?;
    let [class, name, descriptor] = [holder.file().name(), method.name(), method.descriptor()]
        .map(|text| str::from_utf8(text.as_bytes()).unwrap_or_default());
    TABLES.iter().find_map(|table| table(class, name, descriptor))
}

pub fn bind(method: MethodRef) -> Implementation {
    find_builtin(method).map_or_else(|| crate::jni::implementation(method), Implementation::Builtin)
}

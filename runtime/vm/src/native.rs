//! Calls of methods that have no bytecode.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use tubruk_classfile::Kind;

use crate::class::{Origin, Selection};
use crate::{Handle, MethodRef, Result, Thread, errors};

/// The argument slots of a native method's frame. Those that hold references are roots.
pub type Arguments = &'static [AtomicUsize];

/// Returns the result's bits. A reference is an address, so nothing may collect once it has been read.
pub type NativeFunction = fn(&mut Thread, MethodRef, Arguments) -> Result<u64>;

/// Finds the implementation of a native method.
pub type NativeBinder = fn(MethodRef) -> NativeFunction;

#[derive(Default)]
pub struct Binding {
    /// The JNI function, or zero.
    pub foreign: AtomicUsize,
    /// The kinds of the result and then of the arguments, once JNI has needed them.
    pub kinds: OnceLock<Box<[Kind]>>,
}

/// What a native or abstract method runs. Its frame is then the newest, and holds the lock of a synchronized one.
pub(crate) fn bind(method: MethodRef) -> NativeFunction {
    if method.is_abstract() || method.origin == Origin::Unselectable {
        fail_selection
    } else if crate::exec::kernel(method).is_some() {
        run_kernel
    } else {
        (crate::vm().bind_native)(method)
    }
}

fn run_kernel(thread: &mut Thread, method: MethodRef, arguments: Arguments) -> Result<u64> {
    // SAFETY: these are the method's arguments, and the thread is running.
    let result = crate::exec::kernel(method).and_then(|kernel| unsafe { kernel.run(arguments.as_ptr().cast()) });
    result.map_or_else(|| (crate::vm().bind_native)(method)(thread, method, arguments), Ok)
}

fn fail_selection(thread: &mut Thread, method: MethodRef, arguments: Arguments) -> Result<u64> {
    let class = errors::non_null(thread, Handle::of_root(&arguments[0]))?.class();
    let holder = method.holder();
    match holder.is_interface().then(|| class.select(method)) {
        Some(Selection::NotPublic(found)) => errors::ILLEGAL_ACCESS.throw(thread, format_args!("'{found}'")),
        Some(Selection::Conflict(one, other)) => crate::resolve::conflicting_defaults(thread, one, other),
        _ => {
            let (signature, kind) = (method.signature().describe(None), errors::kind_of(holder));
            let message = format!(
                "Receiver class {class} does not define or inherit an implementation of the resolved method 'abstract \
                 {signature}' of {kind} {holder}."
            );
            errors::ABSTRACT_METHOD.throw(thread, message)
        }
    }
}

//! Calls of methods that have no bytecode.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tubruk_abi::Completion;
use tubruk_classfile::Kind;

use crate::class::{Linker, Origin, Selection};
use crate::{Handle, MethodRef, Result, Thread, ThreadData, errors};

/// The argument slots of a native method's frame. Those that hold references are roots.
pub type Arguments = &'static [AtomicUsize];

/// Returns the result's bits. A reference is an address, so nothing may collect once it has been read.
pub type NativeFunction = fn(&mut Thread, MethodRef, Arguments) -> Result<u64>;

/// Generated code calls it with the thread, the slots of the method's frame, and the method's layout.
pub type ForeignCall = unsafe extern "C" fn(&'static ThreadData, *mut u64, &Layout) -> Completion;

pub enum Implementation {
    Builtin(NativeFunction),
    Foreign(ForeignCall, &'static Layout),
}

/// Finds the implementation of a native method.
pub type NativeBinder = fn(MethodRef) -> Implementation;

#[derive(Default)]
pub struct Binding {
    /// The JNI function, or zero.
    pub foreign: AtomicUsize,
    /// Made once JNI has needed it. Boxed, for every method that has run has a binding.
    pub layout: OnceLock<Box<Layout>>,
}

/// How many arguments of each sort a call can pass without gathering them first.
pub const QUICK_INTEGERS: usize = 8;
pub const QUICK_FLOATS: usize = 3;

/// The address of the JNI function table, set before any thread starts.
pub static JNI_FUNCTIONS: AtomicUsize = AtomicUsize::new(0);

/// How a method's arguments and result pass between Java and C.
pub struct Layout {
    pub method: MethodRef,
    /// The binding's `foreign`.
    pub function: &'static AtomicUsize,
    /// What C gets in place of the receiver of a static method.
    pub class: Option<Handle>,
    pub result: Kind,
    /// The first arguments of each sort, after the receiver. Of floating-point ones, only the slots.
    pub integers: [Parameter; QUICK_INTEGERS],
    pub floats: [u16; QUICK_FLOATS],
    /// Without the receiver.
    pub parameters: Box<[Parameter]>,
    pub stack_words: usize,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub kind: Kind,
    pub slot: u16,
    /// Its place among the registers and stack words of a C call.
    pub word: u16,
}

/// A method for `linkToNative` to jump to. The code at `entry` is called like Java code, and shows in no stack trace.
pub fn stub_method(entry: usize) -> MethodRef {
    let linker = crate::resolve::member::linker(Linker::ToNative, 0);
    let method = linker.derive(linker.origin, 0);
    method.head.entry.store(entry, Relaxed);
    linker.holder().domain.store_method(method)
}

/// What a native or abstract method runs. Its frame is then the newest, and holds the lock of a synchronized one.
pub(crate) fn bind(method: MethodRef) -> Implementation {
    if method.is_abstract() || method.origin == Origin::Unselectable {
        Implementation::Builtin(fail_selection)
    } else if crate::exec::kernel(method).is_some() {
        Implementation::Builtin(run_kernel)
    } else {
        (crate::vm().bind_native)(method)
    }
}

fn run_kernel(thread: &mut Thread, method: MethodRef, arguments: Arguments) -> Result<u64> {
    // SAFETY: these are the method's arguments, and the thread is running.
    let result = crate::exec::kernel(method).and_then(|kernel| unsafe { kernel.run(arguments.as_ptr().cast()) });
    result.map_or_else(|| run_declined(thread, method, arguments), Ok)
}

fn run_declined(thread: &mut Thread, method: MethodRef, arguments: Arguments) -> Result<u64> {
    match (crate::vm().bind_native)(method) {
        Implementation::Builtin(function) => function(thread, method, arguments),
        Implementation::Foreign(call, layout) => {
            // SAFETY: this is what generated code would pass, and the thread stays borrowed.
            let completion =
                thread.with_own_locals(|thread| unsafe { call(thread.data(), arguments.as_ptr() as _, layout) });
            if completion.thrown == 0 { Ok(completion.value) } else { Err(crate::Thrown) }
        }
    }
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

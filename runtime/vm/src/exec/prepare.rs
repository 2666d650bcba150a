//! Translating a method at its first call.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, Release};

use tubruk_classfile::Kind;
use tubruk_interpreter::{Code, stubs};
use tubruk_kernels::Kernel;

use crate::class::Linker;
use crate::replay::{self, Event};
use crate::{Class, MethodRef};

/// Part of `Method::state`. Dropped when the method is unloaded.
#[derive(Default)]
pub struct MethodState {
    pub(super) code: OnceLock<Code>,
    /// The code has been wanted by more than the replay.
    is_wanted: AtomicBool,
    /// The replay has come to the method.
    pub(super) is_planned: AtomicBool,
    kernel: OnceLock<Option<Kernel>>,
    /// The compiler has been told of the method's first call.
    pub(super) has_started: AtomicBool,
}

/// The entry of a method that has not run yet.
pub(crate) fn initial_entry() -> usize {
    stubs::prepare_entry()
}

pub(crate) fn linker_entry(linker: Linker) -> usize {
    use tubruk_interpreter::Linker as Stub;
    stubs::linker_entry(match linker {
        Linker::InvokeBasic => Stub::InvokeBasic,
        Linker::ToStatic => Stub::Static,
        Linker::ToSpecial => Stub::Special,
        Linker::ToVirtual => Stub::Virtual,
        Linker::ToInterface => Stub::Interface,
        Linker::ToNative => Stub::Native,
    })
}

/// The method's operations and profile, unless it has never been prepared.
#[inline]
pub fn existing_code(method: MethodRef) -> Option<&'static Code> {
    Some(&method.existing_state()?.exec).filter(|state| state.is_wanted.load(Relaxed))?.code.get()
}

/// The method's operations and profile. Afterwards `stubs::interpreter_entry` can be its entry. Not a safepoint.
#[inline]
pub fn code(method: MethodRef) -> &'static Code {
    existing_code(method).unwrap_or_else(|| {
        let state = &method.state().exec;
        let code = state.code.get_or_init(|| translate(method));
        if !state.is_wanted.swap(true, Relaxed) {
            replay::note(Event::Prepared(method));
        }
        code
    })
}

/// Whether the interpreter has begun to run the method's bytecode.
pub fn has_started(method: MethodRef) -> bool {
    method.existing_state().is_some_and(|state| state.exec.has_started.load(Relaxed))
}

/// What runs in place of the method, unless it declines.
#[inline]
pub fn kernel(method: MethodRef) -> Option<Kernel> {
    *method.state().exec.kernel.get_or_init(|| {
        let holder = Some(method.holder()).filter(|holder| holder.loader.is_boot())?;
        let [class, name, descriptor] = [holder.name(), method.name(), method.descriptor()].map(|it| it.as_bytes());
        tubruk_kernels::find(class, name, descriptor, method.is_static())
    })
}

/// Leaves the prepare stub behind, unless compiled code has already replaced it.
pub(super) fn prepare(method: MethodRef) {
    code(method);
    let _ = method.head.entry.compare_exchange(stubs::prepare_entry(), stubs::interpreter_entry(), Release, Relaxed);
}

#[cold]
pub(super) fn translate(method: MethodRef) -> Code {
    let code = if method.has_code() {
        Code::new(method.declaration(), Class::primitive(Kind::Boolean).word())
    } else {
        method.head.budget.store(i32::MAX, Relaxed);
        Code::without_bytecode(method.declaration())
    };
    method.head.operations.store(code.start(), Relaxed);
    method.head.frame_size.store(code.frame_size(), Relaxed);
    code
}

/// Removes classes that are being unloaded from a method's profile.
pub(crate) fn forget_classes(state: &MethodState, is_dead: &impl Fn(&Class) -> bool) {
    if let Some(code) = state.code.get() {
        // SAFETY: a profile names only classes that have not been freed, for each is forgotten first.
        code.forget_classes(|word| is_dead(unsafe { Class::from_word(word) }));
    }
}

//! Running methods: the runtime's side of the interpreter and of compiled code, and the frame walker.

use tubruk_abi::ThreadHead;

use crate::class::Linker;
use crate::{Class, ClassRef, MethodRef, Result, Thread, ThreadData};

/// Part of each [`ThreadData`], which is reused for later threads.
#[derive(Default)]
pub struct ThreadState {}

/// Part of `Method::state`. Dropped when the method is unloaded.
#[derive(Default)]
pub struct MethodState {}

/// A method that is running. `bci` is the class file's own index, and zero in a native method.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub method: MethodRef,
    pub bci: u32,
}

/// The thread sets `stack_limit` and `poll` itself.
pub(crate) fn new_thread_head() -> ThreadHead {
    unimplemented!()
}

/// Tells all threads, present and future, the offsets of `known::METHOD_HANDLE_FORM` and `known::LAMBDA_FORM_ENTRY`.
/// Boot calls it once those classes are loaded, before it starts any other thread.
pub fn enable_method_handles(_: &Thread) {
    unimplemented!()
}

/// The entry of a method that has not run yet. One without `body()` runs `native::invoke`.
pub(crate) fn initial_entry() -> usize {
    unimplemented!()
}

pub(crate) fn linker_entry(_: Linker) -> usize {
    unimplemented!()
}

/// Throws `errors::stack_overflow` if the runtime has recursed far past the thread's limit. There are 256 KB below it.
pub fn check_stack(_: &mut Thread) -> Result<()> {
    unimplemented!()
}

/// # Safety
/// `slots` must be the method's arguments, with references at their present addresses.
pub(crate) unsafe fn call(_: &mut Thread, _: MethodRef, _slots: &[u64]) -> Result<u64> {
    unimplemented!()
}

/// The frames of the current thread or of a stopped one, newest first, inlined and native methods included.
pub fn frames(_: &ThreadData) -> impl Iterator<Item = Frame> + use<> {
    std::iter::empty()
}

/// The roots in a stopped thread's frames.
pub(crate) fn visit_frames(_: &ThreadData, _: &mut impl FnMut(*mut usize)) {}

/// The classes that a stopped thread's frames need loaded.
pub(crate) fn visit_classes(_: &ThreadData, _: &mut impl FnMut(ClassRef)) {}

/// Removes classes that are being unloaded from a method's profile.
pub(crate) fn forget_classes(_: &MethodState, _is_dead: &impl Fn(&Class) -> bool) {}

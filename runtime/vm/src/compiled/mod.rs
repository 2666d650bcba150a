//! Compiled code as the VM knows it: who makes it, what it assumes and what it refers to.

use tubruk_heap::Phase;

use crate::thread::safepoint::World;
use crate::{ClassRef, Handle, Thread};

pub trait Compiler: Send + Sync {
    /// How long compiling has taken so far.
    fn total_time(&self) -> std::time::Duration;
}

/// Dropped when the method is unloaded.
#[derive(Default)]
pub struct MethodState {}

/// Discards the code that a new subtype contradicts. The class is in `class::hierarchy` and has no instance yet. Two
/// threads may report the same class, and neither may return while such code can still run.
pub(crate) fn class_linked(_: &mut Thread, _: ClassRef) {}

/// Sets a call site's target, and discards the code that has folded the old one.
pub fn set_call_site_target(_: &mut Thread, site: Handle, target: Option<Handle>) {
    crate::known::CALL_SITE_TARGET.field().set(site, target.into());
}

/// Code that has a frame on a stack keeps its classes loaded by visiting their mirrors in `Phase::Mark`.
pub(crate) fn visit_roots(_: &World, _: Phase, _: &mut impl FnMut(*mut usize)) {}

/// Discards the code that mentions a dead object, or in a full collection a class whose `domain.is_dead()`.
pub(crate) fn sweep(_: &World, _full: bool, _is_live: &mut impl FnMut(usize) -> Option<usize>) {}

pub(crate) fn first_call(thread: &mut Thread, method: crate::MethodRef) {
    hot_method(thread, method);
}

pub(crate) fn hot_method(_: &mut Thread, method: crate::MethodRef) {
    method.head.budget.store(i32::MAX, std::sync::atomic::Ordering::Relaxed);
}

pub(crate) fn hot_loop(thread: &mut Thread, method: crate::MethodRef, _position: u32) -> Option<usize> {
    hot_method(thread, method);
    None
}

pub(crate) fn trapped(_: &mut Thread, _: &tubruk_code::Code, _: tubruk_code::Trap) {}

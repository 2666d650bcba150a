//! Compiled code as the VM knows it: who makes it, what it assumes and what it refers to.
//!
//! Code is *current* while calls lead to it. Once *discarded* it serves only the frames that it already has, and is
//! freed when a collection finds none. Code whose assumption breaks is also patched, so that those frames deoptimise.

mod assumptions;
mod eviction;
mod history;
mod keepers;
mod registry;
mod roots;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tubruk_code::{Code, Trap};

pub(crate) use assumptions::class_linked;
pub use assumptions::{Assumption, Targets, set_call_site_target, targets};
pub use history::MethodState;
pub(crate) use keepers::keeper;
pub use registry::{Bindings, InstallError, code_for, current_code, install, is_current, loop_code};
pub(crate) use roots::{sweep, visit_roots};

use crate::thread::safepoint::{World, stop_world};
use crate::{ClassRef, Method, MethodRef, Thread, vm};

/// Why code was discarded.
#[derive(Clone, Copy, Debug)]
pub enum Cause {
    Trap(Trap),
    NewSubtype,
    CallSiteChanged,
    /// It may have checked an arena ahead of a loop, and an arena has closed.
    ArenaClosed,
    /// Its frame has used the reserved part of the stack, and must throw when that method returns.
    StackOverflow,
    /// An object or a class that it names is gone.
    Collected,
    /// The code cache was full.
    Evicted,
}

/// The compiler and its policy. It sets a method's budget, and must refill one that is spent.
pub trait Compiler: Send + Sync {
    /// A latent class is reported when it is made, and again when it is loaded. Neither of these may reach a safepoint.
    fn class_defined(&self, class: ClassRef);
    fn class_initialized(&self, class: ClassRef);

    /// The method is prepared and about to run for the first time.
    fn first_call(&self, thread: &mut Thread, method: MethodRef);

    /// The budget ran out at the method's entry.
    fn hot_method(&self, thread: &mut Thread, method: MethodRef);

    /// The budget ran out at the loop header `bci`. Gives code that takes over from there.
    fn hot_loop(&self, thread: &mut Thread, method: MethodRef, bci: u32) -> Option<usize>;

    /// The thread has stopped for [`request_samples`](crate::thread::safepoint::request_samples). May collect.
    fn sample(&self, thread: &mut Thread);

    /// Whether `code` should stay although this speculation has now failed so often.
    fn tolerates(&self, code: &Code, trap: Trap, failures: u32) -> bool;

    /// The code has given way to newer code. As `discarded`.
    fn replaced(&self, method: MethodRef, code: &Code, successor: &Code);

    /// Must not reach a safepoint or call back into this module.
    fn discarded(&self, code: &Code, cause: Cause);

    /// Drops every mention of the methods whose domains are dead, during a collection.
    fn forget_unloaded(&self);

    /// How long compiling has taken so far.
    fn total_time(&self) -> Duration;
}

/// The compiler, or else `None` with the method's budget filled for good.
fn compiler_for(method: MethodRef) -> Option<&'static dyn Compiler> {
    let compiler = vm().compiler.get();
    if compiler.is_none() {
        method.head.budget.store(i32::MAX, Relaxed);
    }
    compiler.map(|compiler| &**compiler)
}

/// May collect. The method's entry may change.
pub(crate) fn first_call(thread: &mut Thread, method: MethodRef) {
    if let Some(compiler) = compiler_for(method) {
        compiler.first_call(thread, method);
    }
}

/// May collect. The method's entry may change.
pub(crate) fn hot_method(thread: &mut Thread, method: MethodRef) {
    eviction::reprieve(method);
    if let Some(compiler) = compiler_for(method) {
        compiler.hot_method(thread, method);
    }
}

/// May collect. The code that this gives must be entered before the thread's next safepoint.
pub(crate) fn hot_loop(thread: &mut Thread, method: MethodRef, bci: u32) -> Option<usize> {
    eviction::reprieve(method);
    compiler_for(method)?.hot_loop(thread, method, bci)
}

/// Makes the frames of code that is no longer current go on in the interpreter. This thread has one.
pub fn evict_frames(thread: &mut Thread, code: &Code) {
    stop_world(thread, |_, _| code.patch_return_sites());
}

/// Discards code that has a frame, and makes its frames go on in the interpreter.
pub fn invalidate(_: &World, code: &Code, cause: Cause) {
    if !code.is_patched() {
        registry::REGISTRY.lock().invalidate(code.id(), cause);
    }
}

pub(crate) fn invalidate_all(world: &World, cause: Cause) {
    let all: Vec<_> = registry::REGISTRY.lock().entries.values().map(|entry| entry.code.clone()).collect();
    all.iter().for_each(|code| invalidate(world, code, cause));
}

/// A frame of `code` has failed a speculation. It is a safepoint.
pub(crate) fn trapped(thread: &mut Thread, code: &Code, trap: Trap) {
    // Any number of parked frames may be heading for the same trap, and a patch is far cheaper for each than a signal.
    if code.keeper.load(Relaxed) != 0 && !code.is_patched() && !is_current(code) {
        evict_frames(thread, code);
    }
    // SAFETY: code with a frame keeps its methods loaded.
    let history = &unsafe { Method::from_word(trap.method) }.state().compiled;
    history.record_failure(trap.bci, trap.reason);
    let failures = history.failures(trap.bci, trap.reason);
    if !vm().compiler.get().is_some_and(|compiler| compiler.tolerates(code, trap, failures)) {
        registry::REGISTRY.lock().discard(code.id(), Cause::Trap(trap));
    }
}

//! Translating a method and linking its operations for the [replay](crate::replay), before its first call.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;
use tubruk_classfile::{Constant, Instruction, InvokeKind};

use super::{link, prepare};
use crate::thread::safepoint::World;
use crate::{MethodRef, Result, Thread, resolve};

/// `operations` says which were linked in the last run. The method's class has been verified.
pub(crate) fn prepare_early(thread: &mut Thread, method: MethodRef, operations: &[u8]) {
    let state = &method.state().exec;
    state.is_planned.store(true, Relaxed);
    // Where the program has overtaken the replay, it is more use to catch up.
    if !method.has_code() || state.code.get().is_some() {
        return;
    }
    prepare::kernel(method);
    for operation in state.code.get_or_init(|| prepare::translate(method)).unresolved_among(operations) {
        let Some(instruction) = operation.instruction() else { continue };
        let link = |thread: &mut Thread| {
            check_unnoticed(thread, method, instruction)?;
            link::link_instruction(thread, method, operation.position(), instruction)
        };
        if let Some(link) = thread.scope(|thread| thread.ahead(link)) {
            operation.link(link);
        }
    }
}

/// An operation on an instance may name a latent class, as that is loaded before it has any. No other may: its first
/// use is what loads the class. A string's first use interns it, and a program can see that too.
fn check_unnoticed(thread: &mut Thread, method: MethodRef, instruction: Instruction) -> Result<()> {
    use Instruction as I;
    let (from, file) = (method.holder(), method.holder().file());
    let named = match instruction {
        I::Invoke { kind: InvokeKind::Dynamic, .. } => return thread.refuse_if_ahead(),
        I::LoadConstant { index, .. } if !matches!(file.constant(index), Constant::Class(_)) => {
            return thread.refuse_if_ahead();
        }
        I::LoadConstant { index, .. } | I::NewMultiArray { index, .. } => index,
        I::NewReferenceArray(index) | I::CheckCast(index) => index,
        // These fail later if they name a latent class, which is not initialised.
        _ => return Ok(()),
    };
    if resolve::class(thread, from, named)?.is_latent() { thread.refuse_if_ahead() } else { Ok(()) }
}

pub(crate) fn is_planned(method: MethodRef) -> bool {
    method.existing_state().is_some_and(|state| state.exec.is_planned.load(Relaxed))
}

/// Makes the operations that use any of these field and method constants unresolved again.
pub(crate) fn unlink(_: &World, method: MethodRef, constants: &FxHashSet<u16>) {
    if let Some(code) = method.existing_state().and_then(|state| state.exec.code.get()) {
        code.unlink(|index| constants.contains(&index));
    }
}

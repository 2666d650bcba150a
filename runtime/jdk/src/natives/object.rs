//! Natives of `Object`, `String` and the reference classes. `wait0` is in `exec::continuation`.

use tubruk_abi::object::reference::REFERENT;
use tubruk_vm::gc::references;
use tubruk_vm::object::{allocate, string};
use tubruk_vm::{Handle, Result, Thread, errors, known, monitor, vm};

use super::builtin::{natives, nothing};

tubruk_vm::known! {
    REFERENCE = "java/lang/ref/Reference" {}
}

natives! {
    "java/lang/Object" {
        "getClass" => |_: &mut Thread, object: Handle| Ok(object.class()),
        "hashCode" => |thread: &mut Thread, object: Handle| Ok(monitor::identity_hash(thread, object)),
        "clone" => clone,
        "notify" => |thread: &mut Thread, object: Handle| monitor::notify(thread, object, 1),
        "notifyAll" => |thread: &mut Thread, object: Handle| monitor::notify(thread, object, usize::MAX),
    }
    "java/lang/String" {
        "intern" => |thread: &mut Thread, text: Handle| Ok(string::intern(thread, text)),
    }
    "java/lang/ref/Reference" {
        "getAndClearReferencePendingList" => |thread: &mut Thread| Ok(references::take_pending(thread)),
        "hasReferencePendingList" => |_: &mut Thread| Ok(references::has_pending()),
        "waitForReferencePendingList" => await_pending,
        "get0" => referent,
        "refersTo0" => refers_to,
        "clear0" => clear,
    }
    "java/lang/ref/PhantomReference" {
        "refersTo0" => refers_to,
        "clear0" => clear,
    }
    "java/lang/ref/Finalizer" {
        "isFinalizationEnabled" => |_: &mut Thread| Ok(vm().options.finalization),
        "reportComplete" => nothing,
    }
}

fn clone(thread: &mut Thread, object: Handle) -> Result<Handle> {
    if !object.class().is_array() && (!known::CLONEABLE.has_instance(object) || REFERENCE.has_instance(object)) {
        return errors::CLONE_NOT_SUPPORTED.throw(thread, object.class());
    }
    allocate::copy(thread, object)
}

fn await_pending(thread: &mut Thread) -> Result<()> {
    references::await_pending(thread);
    Ok(())
}

fn referent(thread: &mut Thread, reference: Handle) -> Result<Option<Handle>> {
    // SAFETY: the receiver is a `Reference`.
    Ok(unsafe { reference.read_reference(thread, REFERENT) })
}

fn refers_to(thread: &mut Thread, reference: Handle, object: Option<Handle>) -> Result<bool> {
    Ok(Handle::address_of(referent(thread, reference)?) == Handle::address_of(object))
}

fn clear(_: &mut Thread, reference: Handle) -> Result<()> {
    // SAFETY: the receiver is a `Reference`.
    unsafe { reference.write_reference(REFERENT, None) };
    Ok(())
}

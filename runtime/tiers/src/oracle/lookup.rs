//! Questions that both a compilation and the check of stored code ask of the VM.

use tubruk_classfile::InvokeKind;
use tubruk_vm::resolve::{self, Call};
use tubruk_vm::{ClassRef, FieldRef, Handle, MethodRef, Thread, known};

/// A call site, and the class that it names. With `resolves`, it is linked ahead of the program if it can be.
pub fn link(
    thread: &mut Thread,
    user: MethodRef,
    bci: u32,
    kind: InvokeKind,
    index: u16,
    resolves: bool,
) -> Option<(Call, ClassRef)> {
    let from = user.holder();
    if kind == InvokeKind::Dynamic {
        let link = || resolves.then(|| thread.ahead(|thread| resolve::call_site(thread, user, bci, index)))?;
        return Some((resolve::resolved_call_site(user, bci, index).or_else(link)?, from));
    }
    let link = || resolves.then(|| thread.ahead(|thread| resolve::call(thread, from, index, kind)))?;
    let call = resolve::resolved_call(from, index, kind).or_else(link)?;
    Some((call, resolve::resolved_class(from, from.file().member_ref(index).class)?))
}

/// The field at an offset in an instance of the class, or in its mirror.
pub fn field_at_offset(class: ClassRef, is_static: bool, offset: u32) -> Option<FieldRef> {
    let holders = class.ancestry().take(if is_static { 1 } else { usize::MAX });
    holders.flat_map(|holder| holder.fields).find(|field| field.is_static() == is_static && field.offset == offset)
}

/// What `invokeBasic` runs on a method handle.
pub fn handle_entry(thread: &Thread, handle: Handle) -> Option<MethodRef> {
    let form =
        known::METHOD_HANDLE_FORM.get(thread, Some(handle).filter(|&it| known::METHOD_HANDLE.has_instance(it))?)?;
    resolve::method_of_member_name(known::LAMBDA_FORM_ENTRY.get(thread, form)?)
}

/// A virtual or interface call of the method that a `MemberName` names.
pub fn member_target(member: Handle) -> Option<Call> {
    let method = resolve::method_of_member_name(Some(member).filter(|&it| known::MEMBER_NAME.has_instance(it))?)?;
    Some(resolve::member::virtual_call(method.holder(), method))
}

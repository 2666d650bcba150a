//! `MethodHandleNatives`: ties `MemberName`s to fields and methods.

use tubruk_abi::object::member_name::{SLOT, TARGET};
use tubruk_classfile::{HandleKind, InvokeKind, Kind, Mutf8};
use tubruk_vm::class::{Annotation, Signature};
use tubruk_vm::known::{CLASS, MEMBER_NAME, STRING};
use tubruk_vm::native::Arguments;
use tubruk_vm::object::{allocate, boxes, string};
use tubruk_vm::resolve::{self, Call, Dispatch, member};
use tubruk_vm::{Class, ClassRef, FieldRef, Handle, MethodRef, Result, Thread, compiled, errors};

use super::builtin::{natives, nothing};
use super::reflect;

tubruk_vm::known! {
    pub(super) MEMBER_NAME {
        field HOLDER: Handle = "clazz";
        field NAME: Handle = "name";
        field TYPE: Handle = "type";
        field FLAGS: u32 = "flags";
    }
    pub(crate) METHOD_TYPE = "java/lang/invoke/MethodType" {
        field RETURN_TYPE: Handle = "rtype";
        field PARAMETER_TYPES: Handle = "ptypes";
    }
    REFLECTED_FIELD = "java/lang/reflect/Field" {}
}

natives! {
    "java/lang/invoke/MethodHandleNatives" {
        "registerNatives" => nothing,
        "init" => init,
        "expand" => expand,
        "resolve" => resolve,
        "objectFieldOffset" | "staticFieldOffset" => |_: &mut Thread, member: Handle| Ok(i64::from(hidden(member, TARGET))),
        "staticFieldBase" => |thread: &mut Thread, member: Handle| Ok(HOLDER.get(thread, member)),
        "getMemberVMInfo" => describe_for_assertions,
        "setCallSiteTargetNormal" | "setCallSiteTargetVolatile" => set_target,
        // The class library checks its constants against those that the VM lists. We list none.
        "getNamedCon" => |_: &mut Thread| Ok(0),
    }
}

/// The bits of `MemberName.flags`, above the member's modifiers.
const IS_METHOD: u32 = 0x1_0000;
const IS_CONSTRUCTOR: u32 = 0x2_0000;
const IS_FIELD: u32 = 0x4_0000;
const CALLER_SENSITIVE: u32 = 0x10_0000;
const TRUSTED_FINAL: u32 = 0x20_0000;
const KIND_SHIFT: u32 = 24;

/// The mode of `MethodHandles.publicLookup`, which is tied to no loader.
const UNCONDITIONAL: i32 = 0x20;

/// The body of a signature-polymorphic method, which only reflection and JNI can reach.
pub fn refuse_direct_call(thread: &mut Thread, method: MethodRef, _: Arguments) -> Result<u64> {
    let subject = if method.holder().name() == "java/lang/invoke/VarHandle" {
        "VarHandle access mode methods".into()
    } else {
        format!("MethodHandle.{}", method.name())
    };
    errors::UNSUPPORTED_OPERATION.throw(thread, format_args!("{subject} cannot be invoked reflectively"))
}

fn hidden(member: Handle, offset: usize) -> u32 {
    assert!(MEMBER_NAME.has_instance(member));
    // SAFETY: a `MemberName` has the hidden fields.
    unsafe { member.read(offset) }
}

fn kind_of(member: Handle) -> Option<HandleKind> {
    HandleKind::from_number((FLAGS.get(member) >> KIND_SHIFT) as u8 & 0xf)
}

fn fill(member: Handle, holder: ClassRef, kind: HandleKind, flags: u32, target: u32, slot: u32) {
    HOLDER.set(member, holder.mirror());
    FLAGS.set(member, flags | (kind as u32) << KIND_SHIFT);
    // SAFETY: setting the fields above checked that this is a `MemberName`.
    unsafe {
        member.write(TARGET, target);
        member.write(SLOT, slot);
    }
}

fn fill_field(member: Handle, field: FieldRef, is_write: bool) {
    let kind = match (field.is_static(), is_write) {
        (false, false) => HandleKind::GetField,
        (true, false) => HandleKind::GetStatic,
        (false, true) => HandleKind::PutField,
        (true, true) => HandleKind::PutStatic,
    };
    let flags = u32::from(field.flags) | IS_FIELD | if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    fill(member, field.holder(), kind, flags, field.offset, 0);
}

/// `class` is the one that the method was named through.
fn fill_method(member: Handle, class: ClassRef, Call { method, dispatch, .. }: Call) {
    let (holder, kind, slot) = match dispatch {
        Dispatch::Direct if method.is_static() => (method.holder(), HandleKind::InvokeStatic, 0),
        Dispatch::Direct => (method.holder(), HandleKind::InvokeSpecial, 0),
        // The slot of an interface's method means something only in the class.
        Dispatch::Virtual { slot } if method.holder().is_interface() => (class, HandleKind::InvokeVirtual, slot),
        Dispatch::Virtual { slot } => (method.holder(), HandleKind::InvokeVirtual, slot),
        Dispatch::Interface { slot } => (method.holder(), HandleKind::InvokeInterface, slot),
    };
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    let sensitivity = if method.has(Annotation::CallerSensitive) { CALLER_SENSITIVE } else { 0 };
    fill(member, holder, kind, u32::from(method.flags) | sort | sensitivity, method.word(), slot);
}

/// A resolved `MemberName` for a static method, whose `MethodType` is given.
pub(super) fn static_member(thread: &mut Thread, method: MethodRef, method_type: Handle) -> Result<Handle> {
    let member = MEMBER_NAME.allocate(thread)?;
    NAME.set(member, string::intern_mutf8(thread, method.name())?);
    TYPE.set(member, method_type);
    fill_method(member, method.holder(), member::virtual_call(method.holder(), method));
    Ok(member)
}

fn init(thread: &mut Thread, member: Handle, reflected: Handle) -> Result<()> {
    if REFLECTED_FIELD.has_instance(reflected) {
        fill_field(member, reflect::field_of(thread, reflected), false);
    } else {
        let method = reflect::method_of(thread, reflected);
        // The class library makes up its own member for a signature-polymorphic method.
        if !method.is_signature_polymorphic() {
            fill_method(member, method.holder(), member::virtual_call(method.holder(), method));
        }
    }
    Ok(())
}

/// Fills in the name and type of a method. Those of a field are never missing.
fn expand(thread: &mut Thread, member: Handle) -> Result<()> {
    let Some(method) = resolve::method_of_member_name(member) else {
        return errors::INTERNAL.throw(thread, "nothing to expand");
    };
    for (field, text) in [(&NAME, method.name()), (&TYPE, method.descriptor())] {
        if field.get(thread, member).is_none() {
            field.set(member, string::intern_mutf8(thread, text)?);
        }
    }
    Ok(())
}

fn resolve(
    thread: &mut Thread,
    member: Handle,
    caller: Option<ClassRef>,
    mode: i32,
    is_speculative: bool,
) -> Result<Option<Handle>> {
    match link(thread, member, caller, mode) {
        Ok(()) => Ok(Some(member)),
        Err(thrown) if is_speculative && thread.exception().is_some_and(|it| errors::LINKAGE.has_instance(it)) => {
            thread.catch(thrown);
            Ok(None)
        }
        Err(thrown) => Err(thrown),
    }
}

fn link(thread: &mut Thread, member: Handle, caller: Option<ClassRef>, mode: i32) -> Result<()> {
    if hidden(member, TARGET) != 0 {
        return Ok(());
    }
    let parts = (HOLDER.get(thread, member), NAME.get(thread, member), TYPE.get(thread, member), kind_of(member));
    let (Some(class), Some(name), Some(member_type), Some(kind)) = parts else {
        return errors::ILLEGAL_ARGUMENT.throw(thread, "nothing to resolve");
    };
    let (class, name, descriptor) =
        (Class::of_mirror(class), string::to_mutf8(thread, name), descriptor(thread, member_type));
    let signature = Signature::new(&name, Mutf8::new(&descriptor));
    class.link(thread)?;
    let invoke_kind = match kind {
        HandleKind::InvokeVirtual => InvokeKind::Virtual,
        HandleKind::InvokeInterface => InvokeKind::Interface,
        HandleKind::InvokeStatic => InvokeKind::Static,
        HandleKind::InvokeSpecial | HandleKind::NewInvokeSpecial => InvokeKind::Special,
        // The class library checks access to fields itself.
        _ => {
            let field = member::link_field(thread, None, class, signature)?;
            fill_field(member, field, matches!(kind, HandleKind::PutField | HandleKind::PutStatic));
            return Ok(());
        }
    };
    let call =
        member::link_method(thread, caller.filter(|_| mode & UNCONDITIONAL == 0), class, signature, invoke_kind)?;
    let is_generic = call.method.is_signature_polymorphic() && call.method.linker().is_none();
    if is_generic || call.method.is_class_initializer() {
        return errors::NO_SUCH_METHOD.throw(thread, "method resolution failed");
    }
    fill_method(member, class, call);
    Ok(())
}

/// The descriptor for a `Class`, a `MethodType`, or a `String` that is one already.
fn descriptor(thread: &Thread, member_type: Handle) -> Vec<u8> {
    if CLASS.has_instance(member_type) {
        return Class::of_mirror(member_type).descriptor();
    } else if STRING.has_instance(member_type) {
        return string::to_mutf8(thread, member_type).as_bytes().to_vec();
    }
    let parameters = PARAMETER_TYPES.get(thread, member_type).into_iter().flat_map(|array| array.references(thread));
    let mut text = vec![b'('];
    text.extend(parameters.flatten().flat_map(|parameter| descriptor(thread, parameter)));
    text.push(b')');
    text.extend(RETURN_TYPE.get(thread, member_type).into_iter().flat_map(|result| descriptor(thread, result)));
    text
}

/// A field's offset and class, or a method's slot (negative if it needs none) and member.
fn describe_for_assertions(thread: &mut Thread, member: Handle) -> Result<Handle> {
    let (index, target) = match kind_of(member) {
        Some(kind) if kind.is_field() => (hidden(member, TARGET).into(), HOLDER.get(thread, member)),
        Some(HandleKind::InvokeVirtual | HandleKind::InvokeInterface) => (hidden(member, SLOT).into(), Some(member)),
        _ => (-1i64, Some(member)),
    };
    let index = boxes::wrap(thread, Kind::Long, index.into())?;
    allocate::object_array(thread, &[index, target])
}

fn set_target(thread: &mut Thread, site: Handle, target: Option<Handle>) -> Result<()> {
    compiled::set_call_site_target(thread, site, target);
    Ok(())
}

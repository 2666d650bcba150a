//! The constants and call sites that `java.lang.invoke` links for the VM.

use tubruk_abi::object::member_name;
use tubruk_classfile::{Constant, FieldType, HandleKind, InvokeKind, Kind, MemberRef, MethodDescriptor, Mutf8};

use super::cache::{Key, Outcome, failing_consistently};
use super::{Call, access, member, sites};
use crate::class::Signature;
use crate::known::{CLASS, KnownMethod, MEMBER_NAME};
use crate::object::{allocate, boxes, string};
use crate::{ClassRef, Handle, Method, MethodRef, Result, Thread, Value, errors, exec, values};

crate::known! {
    NATIVES = "java/lang/invoke/MethodHandleNatives" {
        method FIND_METHOD_TYPE = "findMethodHandleType"
            "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;";
        method LINK_HANDLE = "linkMethodHandleConstant"
            "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;";
        method LINK_METHOD = "linkMethod" "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;\
            [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
        method LINK_CALL_SITE = "linkCallSite" "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;\
            Ljava/lang/Object;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
        method LINK_CONSTANT = "linkDynamicConstant" "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;\
            Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;";
    }
}

/// The method of a `MemberName` that has been resolved to one.
pub fn method_of_member_name(member: Handle) -> Option<MethodRef> {
    assert!(MEMBER_NAME.has_instance(member));
    // SAFETY: a `MemberName` has the hidden field.
    let word: u32 = unsafe { member.read(member_name::TARGET) };
    // SAFETY: a field's offset is smaller than any method's address, and a `MemberName` keeps its class loaded.
    tubruk_abi::memory::METADATA.contains(&(word as usize)).then(|| unsafe { Method::from_word(word) })
}

pub(super) fn accessible_type(thread: &mut Thread, from: ClassRef, field_type: FieldType) -> Result<ClassRef> {
    let class = from.loader.load_type(thread, field_type)?;
    access::check_class(thread, from, class).map(|()| class)
}

/// The `MethodType` for a descriptor in `from`.
pub fn method_type(thread: &mut Thread, from: ClassRef, descriptor: &Mutf8) -> Result<Handle> {
    let descriptor = MethodDescriptor::new(descriptor);
    let parameters: Vec<_> = descriptor.parameters().collect();
    let mirror = |thread: &mut Thread, field_type| Ok(accessible_type(thread, from, field_type)?.mirror());
    let parameters = allocate::array_from(thread, CLASS.loaded(), parameters, mirror)?;
    let result = mirror(thread, descriptor.return_type())?;
    let method_type = FIND_METHOD_TYPE.call(thread, values![result, parameters])?;
    errors::non_null(thread, method_type.reference())
}

/// A method type, a method handle or a dynamic constant.
pub(super) fn constant(thread: &mut Thread, from: ClassRef, constant: Constant) -> Result<Value> {
    match constant {
        Constant::MethodType(descriptor) => method_type(thread, from, descriptor).map(Value::from),
        Constant::MethodHandle { kind, member } => method_handle(thread, from, kind, member),
        Constant::Dynamic { bootstrap, name, descriptor } => {
            let field_type = FieldType::new(descriptor);
            let find_type = |thread: &mut Thread| Ok(accessible_type(thread, from, field_type)?.mirror());
            let arguments = bootstrap_arguments(thread, from, bootstrap, name, find_type)?;
            let result = LINK_CONSTANT.call(thread, &arguments)?;
            let unwrapped = result.reference().filter(|_| field_type.kind != Kind::Reference);
            Ok(unwrapped.and_then(|object| boxes::unwrap(thread, object)).map_or(result, |(_, value)| value))
        }
        _ => errors::VERIFY.throw(thread, format_args!("Class {from} loads a constant that is not loadable")),
    }
}

fn method_handle(thread: &mut Thread, from: ClassRef, kind: HandleKind, index: u16) -> Result<Value> {
    let reference = from.file().member_ref(index);
    let class = super::class(thread, from, reference.class)?;
    let member_type = if kind.is_field() {
        accessible_type(thread, from, FieldType::new(reference.descriptor))?.mirror()
    } else {
        member::check_constant_kind(thread, class, reference)?;
        let method_type = method_type(thread, from, reference.descriptor)?;
        handle_target(thread, from, class, kind, reference)?;
        method_type
    };
    let name = string::intern_mutf8(thread, reference.name)?;
    LINK_HANDLE.call(thread, values![from, kind as i32, class, name, member_type])
}

/// Resolves the method of a handle constant, with the errors that the matching instruction would throw.
pub(super) fn handle_target(
    thread: &mut Thread,
    from: ClassRef,
    class: ClassRef,
    kind: HandleKind,
    reference: MemberRef,
) -> Result<MethodRef> {
    let kind = match kind {
        HandleKind::InvokeVirtual => InvokeKind::Virtual,
        HandleKind::InvokeInterface => InvokeKind::Interface,
        HandleKind::InvokeStatic => InvokeKind::Static,
        _ => InvokeKind::Special,
    };
    class.link(thread)?;
    let signature = Signature::new(reference.name, reference.descriptor);
    member::link_method(thread, Some(from), class, signature, kind).map(|call| call.method)
}

/// The caller, the bootstrap method, the name, the type and the static arguments.
fn bootstrap_arguments(
    thread: &mut Thread,
    from: ClassRef,
    bootstrap: u16,
    name: &Mutf8,
    find_type: impl FnOnce(&mut Thread) -> Result<Handle>,
) -> Result<Vec<Value>> {
    // A dynamic constant may be its own argument.
    exec::check_stack(thread)?;
    let bootstrap = from.file().bootstrap_method(bootstrap);
    let method = super::constant(thread, from, bootstrap.handle)?;
    let (name, site_type) = (string::intern_mutf8(thread, name)?, find_type(thread)?);
    let mut arguments = Vec::new();
    for index in bootstrap.arguments() {
        let value = super::constant(thread, from, index)?;
        let kind = match (from.file().constant(index), value) {
            (Constant::Dynamic { descriptor, .. }, _) => Kind::of(descriptor),
            (_, Value::Int(_)) => Kind::Int,
            (_, Value::Long(_)) => Kind::Long,
            (_, Value::Float(_)) => Kind::Float,
            (_, Value::Double(_)) => Kind::Double,
            _ => Kind::Reference,
        };
        arguments.push(boxes::wrap(thread, kind, value)?);
    }
    let arguments = match arguments[..] {
        [] => None,
        [Some(only)] if !only.class().is_array() => Some(only),
        _ => Some(allocate::object_array(thread, &arguments)?),
    };
    Ok(values![from, method, name, site_type, arguments].to_vec())
}

/// Calls a linking method whose last argument receives the appendix.
fn link(thread: &mut Thread, from: ClassRef, linker: &KnownMethod, arguments: &[Value]) -> Result<Call> {
    let appendix = allocate::object_array(thread, &[None])?;
    let member = linker.call(thread, &[arguments, values![appendix]].concat())?.reference();
    let method = errors::non_null(thread, member.and_then(method_of_member_name))?;
    method.holder().initialize(thread)?;
    from.domain.keep(method.holder().domain);
    Ok(Call { appendix: appendix.element(thread, 0).map(|it| from.domain.root(it)), ..Call::direct(method) })
}

/// Links a call of `MethodHandle.invoke`, `invokeExact` or an access method of `VarHandle`.
pub(super) fn link_polymorphic(
    thread: &mut Thread,
    from: ClassRef,
    method: MethodRef,
    signature: Signature,
) -> Result<Call> {
    let site_type = method_type(thread, from, signature.descriptor)?;
    let name = string::intern_mutf8(thread, signature.name)?;
    link(thread, from, &LINK_METHOD, values![from, HandleKind::InvokeVirtual as i32, method.holder(), name, site_type])
}

fn site_key(caller: MethodRef, position: u32, index: u16) -> Key {
    Key { index, variant: u64::from(caller.index) << u32::BITS | u64::from(position) }
}

pub fn resolved_call_site(caller: MethodRef, position: u32, index: u16) -> Option<Call> {
    caller.holder().outcome(site_key(caller, position, index)).and_then(Outcome::call)
}

/// Links the `invokedynamic` at `position` of `caller`, whose constant is `index`.
pub fn call_site(thread: &mut Thread, caller: MethodRef, position: u32, index: u16) -> Result<Call> {
    if let Some(call) = resolved_call_site(caller, position, index) {
        return Ok(call);
    }
    let (from, key) = (caller.holder(), site_key(caller, position, index));
    let Constant::InvokeDynamic { bootstrap, name, descriptor } = from.file().constant(index) else {
        return errors::VERIFY
            .throw(thread, format_args!("Class {from} has a call site with the wrong kind of constant"));
    };
    let by_jdk = |thread: &mut Thread| {
        let arguments = bootstrap_arguments(thread, from, bootstrap, name, |it| method_type(it, from, descriptor))?;
        link(thread, from, &LINK_CALL_SITE, &arguments)
    };
    let attempt = |thread: &mut Thread| sites::link(thread, from, bootstrap, (name, descriptor), &by_jdk);
    let call = failing_consistently(thread, from, key, attempt)?;
    Ok(from.set_outcome(key, Outcome::Call(call)).call().unwrap_or(call))
}

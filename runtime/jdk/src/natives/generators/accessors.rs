//! Reflection accessors that get their method handle only when they have been called often.
//!
//! Until then the VM makes the call, from within the JDK's accessor, so stack traces are the same. An argument that
//! needs converting or refusing also brings the handle, which then does that.

use std::sync::OnceLock;

use tubruk_classfile::Kind;
use tubruk_vm::class::Signature;
use tubruk_vm::exec::continuation;
use tubruk_vm::known::KnownClass;
use tubruk_vm::object::{allocate, boxes};
use tubruk_vm::{ClassRef, Handle, Result, Thread, Value, errors, resolve, values};

use crate::natives::reflect;

tubruk_vm::known! {
    FACTORY = "jdk/internal/reflect/MethodHandleAccessorFactory" {
        method NEEDS_NATIVE = "useNativeAccessor" "(Ljava/lang/reflect/Executable;)Z";
        method INITIALIZE = "ensureClassInitialized" "(Ljava/lang/Class;)V";
        method NEW_FOR_METHOD = "newMethodAccessor"
            "(Ljava/lang/reflect/Method;Z)Ljdk/internal/reflect/MethodAccessorImpl;";
        method NEW_FOR_CONSTRUCTOR = "newConstructorAccessor"
            "(Ljava/lang/reflect/Constructor;)Ljdk/internal/reflect/ConstructorAccessorImpl;";
    }
    METHOD_ACCESSOR = "jdk/internal/reflect/DirectMethodHandleAccessor" {
        field METHOD_TARGET: Handle = "target";
        method INIT_FOR_METHOD = "<init>" "(Ljava/lang/reflect/Method;Ljava/lang/invoke/MethodHandle;Z)V";
        method INVOKE = "invokeImpl" "(Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;";
    }
    CONSTRUCTOR_ACCESSOR = "jdk/internal/reflect/DirectConstructorHandleAccessor" {
        field CONSTRUCTOR_TARGET: Handle = "target";
        method INIT_FOR_CONSTRUCTOR = "<init>" "(Ljava/lang/reflect/Constructor;Ljava/lang/invoke/MethodHandle;)V";
        method CONSTRUCT = "invokeImpl" "([Ljava/lang/Object;)Ljava/lang/Object;";
    }
}

/// That many calls by the VM cost about as much as making one handle.
const CALLS_WITHOUT_HANDLE: i32 = 200;

pub fn for_method(thread: &mut Thread, method: Handle, is_caller_sensitive: bool) -> Result<Value> {
    static LAZY: OnceLock<ClassRef> = OnceLock::new();
    if is_caller_sensitive || needs_native(thread, method)? {
        return NEW_FOR_METHOD.call(thread, values![method, is_caller_sensitive]);
    }
    let accessor = allocate_lazy(thread, &METHOD_ACCESSOR, &LAZY, method)?;
    INIT_FOR_METHOD.get(thread)?.invoke(thread, values![accessor, method, None::<Handle>, false])?;
    Ok(accessor.into())
}

pub fn for_constructor(thread: &mut Thread, constructor: Handle) -> Result<Value> {
    static LAZY: OnceLock<ClassRef> = OnceLock::new();
    if needs_native(thread, constructor)? {
        return NEW_FOR_CONSTRUCTOR.call(thread, values![constructor]);
    }
    let accessor = allocate_lazy(thread, &CONSTRUCTOR_ACCESSOR, &LAZY, constructor)?;
    INIT_FOR_CONSTRUCTOR.get(thread)?.invoke(thread, values![accessor, constructor, None::<Handle>])?;
    Ok(accessor.into())
}

fn needs_native(thread: &mut Thread, member: Handle) -> Result<bool> {
    Ok(!matches!(NEEDS_NATIVE.call(thread, values![member])?, Value::Int(0)))
}

fn allocate_lazy(thread: &mut Thread, base: &KnownClass, lazy: &OnceLock<ClassRef>, member: Handle) -> Result<Handle> {
    let holder = reflect::method_of(thread, member).holder();
    INITIALIZE.call(thread, values![holder])?;
    let base = base.get(thread)?;
    let class = resolve::lazy_accessor_class(thread, base, lazy)?;
    let accessor = allocate::instance(thread, class)?;
    class.fields[0].set(accessor, member.into());
    Ok(accessor)
}

/// Counts a call. Gives the reflected member, and the arguments unless it is time for the handle.
fn prepare(thread: &mut Thread, accessor: Handle, given: Option<Handle>) -> Result<(Handle, Option<Vec<Value>>)> {
    let [member, calls] = accessor.class().fields else { unreachable!("only a lazy accessor has no handle") };
    let member = member.get(thread, accessor).reference();
    let member = errors::non_null(thread, member)?;
    let Value::Int(count @ ..CALLS_WITHOUT_HANDLE) = calls.get(thread, accessor) else { return Ok((member, None)) };
    calls.set(accessor, Value::Int(count + 1));
    let convert = |(index, wanted): (usize, ClassRef)| {
        let argument = given?.element(thread, index);
        if wanted.is_primitive() {
            boxes::unwrap(thread, argument?).filter(|(kind, _)| *kind == wanted.kind).map(|(_, value)| value)
        } else {
            argument.is_none_or(|it| it.is_instance_of(wanted)).then(|| argument.into())
        }
    };
    Ok((member, reflect::parameter_types(thread, member).into_iter().enumerate().map(convert).collect()))
}

/// Has the JDK make an accessor, and gives that one's handle to `accessor` too.
fn make_handle(thread: &mut Thread, accessor: Handle) -> Result<Handle> {
    let member = accessor.class().fields[0].get(thread, accessor);
    let (target, made) = if METHOD_ACCESSOR.has_instance(accessor) {
        (&METHOD_TARGET, NEW_FOR_METHOD.call(thread, &[member, false.into()])?)
    } else {
        (&CONSTRUCTOR_TARGET, NEW_FOR_CONSTRUCTOR.call(thread, &[member])?)
    };
    let made = errors::non_null(thread, made.reference())?;
    std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
    target.set(accessor, target.get(thread, made));
    Ok(made)
}

/// An accessor with a handle, if a call by the VM would pin a continuation.
pub fn exchange(thread: &mut Thread, accessor: Handle) -> Result<Option<Handle>> {
    continuation::is_running(thread).then(|| make_handle(thread, accessor)).transpose()
}

pub fn invoke(thread: &mut Thread, accessor: Handle, receiver: Option<Handle>, given: Option<Handle>) -> Result<Value> {
    let (member, arguments) = prepare(thread, accessor, given)?;
    let Some(mut arguments) = arguments else {
        make_handle(thread, accessor)?;
        return INVOKE.call(thread, values![accessor, receiver, given]);
    };
    let method = reflect::method_of(thread, member);
    if !method.is_static() {
        arguments.insert(0, receiver.into());
    }
    let result = method.dispatch(thread, &arguments)?;
    match method.return_kind() {
        Kind::Reference => Ok(result),
        Kind::Void => Ok(None::<Handle>.into()),
        // Small values have one wrapper each.
        kind => {
            let wrapper = boxes::class_for(thread, kind)?;
            let descriptor = format!("({})L{};", char::from(kind.letter()), wrapper.name());
            let value_of = wrapper.find_method(Signature::of("valueOf", &descriptor));
            value_of.expect("a wrapper has a factory").dispatch(thread, &[result])
        }
    }
}

pub fn construct(thread: &mut Thread, accessor: Handle, given: Option<Handle>) -> Result<Value> {
    let (member, arguments) = prepare(thread, accessor, given)?;
    let Some(mut arguments) = arguments else {
        make_handle(thread, accessor)?;
        return CONSTRUCT.call(thread, values![accessor, given]);
    };
    let constructor = reflect::method_of(thread, member);
    let object = allocate::checked_instance(thread, constructor.holder())?;
    arguments.insert(0, object.into());
    constructor.invoke(thread, &arguments).map(|_| object.into())
}

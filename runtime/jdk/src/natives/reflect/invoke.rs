//! `Method.invoke` and `Constructor.newInstance` where method handles cannot serve: during boot, and for natives.

use tubruk_vm::known::KnownClass;
use tubruk_vm::object::{allocate, boxes};
use tubruk_vm::{Handle, Result, Thread, Thrown, Value, errors, values};

use super::conversion::{mismatch, unbox, widen};
use super::members::{method_of, parameter_types};

static INVOCATION_TARGET: KnownClass = KnownClass::new("java/lang/reflect/InvocationTargetException");

pub fn method(
    thread: &mut Thread,
    object: Handle,
    receiver: Option<Handle>,
    given: Option<Handle>,
) -> Result<Option<Handle>> {
    let method = method_of(thread, object);
    let holder = method.holder();
    holder.initialize(thread)?;
    let receiver = if method.is_static() { None } else { Some(errors::non_null(thread, receiver)?) };
    if let Some(stranger) = receiver.filter(|receiver| !receiver.is_instance_of(holder)) {
        let message = format!("object of type {} is not an instance of {holder}", stranger.class());
        return errors::ILLEGAL_ARGUMENT.throw(thread, message);
    }
    let arguments = arguments(thread, object, receiver, given)?;
    let result = method.dispatch(thread, &arguments).map_err(|thrown| wrap(thread, thrown))?;
    boxes::wrap(thread, method.return_kind(), result)
}

pub fn constructor(thread: &mut Thread, object: Handle, given: Option<Handle>) -> Result<Handle> {
    let constructor = method_of(thread, object);
    let instance = allocate::checked_instance(thread, constructor.holder())?;
    let arguments = arguments(thread, object, Some(instance), given)?;
    constructor.invoke(thread, &arguments).map(|_| instance).map_err(|thrown| wrap(thread, thrown))
}

fn arguments(
    thread: &mut Thread,
    executable: Handle,
    receiver: Option<Handle>,
    given: Option<Handle>,
) -> Result<Vec<Value>> {
    let types = parameter_types(thread, executable);
    let given = given.map_or_else(Vec::new, |array| array.references(thread));
    if given.len() != types.len() {
        let message = format!("wrong number of arguments: {} expected: {}", given.len(), types.len());
        return errors::ILLEGAL_ARGUMENT.throw(thread, message);
    }
    let converted = types.into_iter().zip(given).map(|(class, object)| match object {
        _ if class.is_primitive() => unbox(thread, object).and_then(|value| widen(thread, value, class.kind)),
        Some(object) if !object.is_instance_of(class) => mismatch(thread),
        _ => Ok(object.into()),
    });
    receiver.map(|receiver| Ok(receiver.into())).into_iter().chain(converted).collect()
}

fn wrap(thread: &mut Thread, thrown: Thrown) -> Thrown {
    let cause = thread.catch(thrown);
    let made = INVOCATION_TARGET.construct(thread, "(Ljava/lang/Throwable;)V", values![cause]);
    made.map_or_else(|thrown| thrown, |wrapper| thread.throw(wrapper))
}

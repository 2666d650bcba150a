//! The wrapper classes of the primitive types.

use tubruk_classfile::Kind;

use crate::known::KnownClass;
use crate::{Class, ClassRef, FieldRef, Handle, Result, Thread, Value};

/// In the order of [`Kind::PRIMITIVES`].
static WRAPPERS: [KnownClass; 8] = [
    KnownClass::new("java/lang/Boolean"),
    KnownClass::new("java/lang/Byte"),
    KnownClass::new("java/lang/Character"),
    KnownClass::new("java/lang/Short"),
    KnownClass::new("java/lang/Integer"),
    KnownClass::new("java/lang/Long"),
    KnownClass::new("java/lang/Float"),
    KnownClass::new("java/lang/Double"),
];

fn value_field(wrapper: &Class) -> FieldRef {
    wrapper.fields.iter().find(|field| !field.is_static()).expect("a wrapper has a value")
}

/// The wrapper class of a primitive type.
pub fn class_for(thread: &mut Thread, kind: Kind) -> Result<ClassRef> {
    WRAPPERS[kind as usize].get(thread)
}

/// A new wrapper for a primitive. A reference is returned as it is, and `void` as null.
pub fn wrap(thread: &mut Thread, kind: Kind, value: Value) -> Result<Option<Handle>> {
    let Some(wrapper) = WRAPPERS.get(kind as usize) else { return Ok(value.reference()) };
    let object = wrapper.allocate(thread)?;
    value_field(object.class()).set(object, value);
    Ok(Some(object))
}

/// `None` if the object is no wrapper.
pub fn unwrap(thread: &Thread, object: Handle) -> Option<(Kind, Value)> {
    let field =
        WRAPPERS.iter().any(|it| it.if_loaded() == Some(object.class())).then(|| value_field(object.class()))?;
    Some((field.kind, field.get(thread, object)))
}

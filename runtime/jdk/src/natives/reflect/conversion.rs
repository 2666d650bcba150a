//! The conversions that reflection applies to its arguments: unboxing and widening (JLS 5.1.2).

use tubruk_classfile::Kind;
use tubruk_vm::object::boxes;
use tubruk_vm::{Handle, Result, Thread, Value, errors};

pub fn mismatch<T>(thread: &mut Thread) -> Result<T> {
    errors::ILLEGAL_ARGUMENT.throw(thread, "argument type mismatch")
}

/// The primitive in a wrapper. Any other object is returned as it is, and then widens to nothing.
pub fn unbox(thread: &mut Thread, object: Option<Handle>) -> Result<(Kind, Value)> {
    let Some(object) = object else { return errors::ILLEGAL_ARGUMENT.throw_plain(thread) };
    Ok(boxes::unwrap(thread, object).unwrap_or((Kind::Reference, object.into())))
}

pub fn widen(thread: &mut Thread, (from, value): (Kind, Value), to: Kind) -> Result<Value> {
    use Kind::{Byte, Char, Double, Float, Int, Long, Short};
    Ok(match (from, to, value) {
        _ if from == to => value,
        (Byte, Short, _) | (Byte | Char | Short, Int, _) => value,
        (Byte | Char | Short | Int, Long, _) => value.long().into(),
        (Byte | Char | Short | Int | Long, Float, _) => (value.long() as f32).into(),
        (Byte | Char | Short | Int | Long, Double, _) => (value.long() as f64).into(),
        (Float, Double, Value::Float(value)) => f64::from(value).into(),
        _ => return mismatch(thread),
    })
}

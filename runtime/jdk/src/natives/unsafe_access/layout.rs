//! Where fields and array elements are.

use tubruk_vm::object::string;
use tubruk_vm::{ClassRef, FieldRef, Handle, Result, Thread, errors};

use crate::natives::reflect;

fn field_of(thread: &mut Thread, reflected: Handle, is_static: bool) -> Result<FieldRef> {
    let field = reflect::field_of(thread, reflected);
    if field.is_static() == is_static { Ok(field) } else { errors::ILLEGAL_ARGUMENT.throw_plain(thread) }
}

pub fn field_offset<const IS_STATIC: bool>(thread: &mut Thread, _: Handle, reflected: Handle) -> Result<u64> {
    field_of(thread, reflected, IS_STATIC).map(|field| field.offset.into())
}

pub fn static_base(thread: &mut Thread, _: Handle, reflected: Handle) -> Result<ClassRef> {
    field_of(thread, reflected, true).map(|field| field.holder())
}

pub fn named_field_offset(thread: &mut Thread, _: Handle, class: ClassRef, name: Handle) -> Result<u64> {
    let name = string::to_mutf8(thread, name);
    match class.fields.iter().find(|field| *field.name() == *name) {
        Some(field) => Ok(field.offset.into()),
        None => errors::INTERNAL.throw(thread, name),
    }
}

fn array_class(thread: &mut Thread, class: ClassRef) -> Result<ClassRef> {
    if class.is_array() {
        Ok(class)
    } else {
        errors::ILLEGAL_ARGUMENT.throw(thread, format_args!("{class} is no array"))
    }
}

pub fn array_base(thread: &mut Thread, _: Handle, class: ClassRef) -> Result<i32> {
    array_class(thread, class).map(|class| class.head.shape.instance_size as i32)
}

pub fn array_scale(thread: &mut Thread, _: Handle, class: ClassRef) -> Result<i32> {
    array_class(thread, class).map(|class| 1 << class.head.shape.element_shift)
}

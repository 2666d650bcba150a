//! Field IDs, and access to fields through them.

use tubruk_classfile::Kind;
use tubruk_vm::class::Signature;
use tubruk_vm::object::Primitive;
use tubruk_vm::resolve::member::find_field;
use tubruk_vm::{FieldRef, Handle, Result, Thread, errors};

use super::env::{Env, Ref, Register, Text, value_of};

pub type FieldId = Option<FieldRef>;

pub extern "C" fn field_id<const STATIC: bool>(env: Env, class: Ref, name: Text, descriptor: Text) -> FieldId {
    env.run(|thread| {
        let class = class.class(thread)?;
        class.initialize(thread)?;
        let (name, descriptor) = (name.or_empty(), descriptor.or_empty());
        let signature = Signature::new(name, descriptor);
        let fits = |field: &FieldRef| field.is_static() == STATIC;
        let inherited = || class.ancestry().filter_map(|class| class.find_field(signature)).find(fits);
        match find_field(class, signature).filter(fits).or_else(inherited) {
            None if STATIC => errors::NO_SUCH_FIELD.throw(thread, name),
            None => errors::NO_SUCH_FIELD.throw(thread, format_args!("{class}.{name} {descriptor}")),
            found => Ok(found),
        }
    })
}

/// The field, and the object that has it.
#[inline(always)]
fn locate(thread: &mut Thread, target: Ref, field: FieldId) -> Result<(FieldRef, Handle)> {
    let field = errors::non_null(thread, field)?;
    Ok((
        field,
        if field.is_static() { field.holder().mirror() } else { target.borrowed_instance(thread, field.holder())? },
    ))
}

pub extern "C" fn get<R: Register>(env: Env, target: Ref, field: FieldId) -> R {
    env.value(|thread| locate(thread, target, field).map(|(field, object)| field.get(thread, object)))
}

/// As [`get`], for the usual case: an instance field of type `T`, whose descriptor is `LETTER`, that is not volatile.
pub extern "C" fn get_plain<T: Primitive, const LETTER: u8>(env: Env, target: Ref, field: FieldId) -> T {
    #[cold]
    #[inline(never)]
    extern "C" fn otherwise<T: Primitive>(env: Env, target: Ref, field: FieldId) -> T {
        let bits: u64 = get(env, target, field);
        // SAFETY: any bits make a primitive, and the low ones come first.
        unsafe { std::mem::transmute_copy(&bits) }
    }
    let kind = const { Kind::from_letter(LETTER).unwrap() };
    let plain = env.quickly(|_| {
        let field = field.filter(|field| field.kind == kind && !field.is_static() && !field.is_volatile())?;
        let object = target.0.and_then(Handle::of_root).filter(|object| object.class().displays(field.holder()))?;
        // SAFETY: the object has the field, which is of this type.
        Some(unsafe { object.read(field.offset as usize) })
    });
    plain.unwrap_or_else(|| otherwise(env, target, field))
}

pub unsafe extern "C" fn set<R: Register>(env: Env, target: Ref, field: FieldId, value: R) {
    env.run(|thread| {
        let (field, object) = locate(thread, target, field)?;
        // A `boolean` field keeps only the lowest bit, where an argument is true unless it is zero.
        let kind = if field.kind == Kind::Boolean { Kind::Byte } else { field.kind };
        // SAFETY: C code passes a value of the field's type.
        field.set(object, unsafe { value_of(thread, kind, value.bits()) });
        Ok(())
    })
}

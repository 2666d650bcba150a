//! `jdk.internal.reflect.ConstantPool`, through which the annotation parser reads a class's constants.

use tubruk_classfile::{Constant, Kind, MemberRef, Mutf8};
use tubruk_vm::class::{Selection, Signature};
use tubruk_vm::known::{KnownClass, STRING};
use tubruk_vm::object::{allocate, string};
use tubruk_vm::{ClassRef, Handle, Result, Thread, Value, errors, known, resolve};

use super::{field_object, method_object};

known! {
    POOL = "jdk/internal/reflect/ConstantPool" {
        field POOL_CLASS: Handle = "constantPoolOop";
    }
}

static RUNTIME_EXCEPTION: KnownClass = KnownClass::new("java/lang/RuntimeException");

/// An index that is within a class's pool.
#[derive(Clone, Copy)]
pub struct Entry {
    class: ClassRef,
    index: u16,
}

impl Entry {
    pub fn new(thread: &mut Thread, class: ClassRef, index: i32) -> Result<Self> {
        if !(1..class.file().constant_count().into()).contains(&index) {
            return errors::ILLEGAL_ARGUMENT.throw(thread, "Constant pool index out of bounds");
        }
        Ok(Self { class, index: index as u16 })
    }

    fn constant(self) -> Constant<'static> {
        self.class.file().constant(self.index)
    }

    fn member(self, thread: &mut Thread) -> Result<MemberRef<'static>> {
        match self.constant() {
            Constant::Field(member) | Constant::Method(member) | Constant::InterfaceMethod(member) => Ok(member),
            _ => wrong_type(thread),
        }
    }

    fn class_of<const LOAD: bool>(self, thread: &mut Thread, member: MemberRef) -> Result<Option<ClassRef>> {
        let entry = Self { index: member.class, ..self };
        if LOAD { class(thread, entry).map(Some) } else { loaded_class(thread, entry) }
    }
}

fn wrong_type<T>(thread: &mut Thread) -> Result<T> {
    errors::ILLEGAL_ARGUMENT.throw(thread, "Wrong type at constant pool index")
}

/// The native that reads the entry at its `index` parameter.
pub fn at<R>(
    read: impl FnOnce(&mut Thread, Entry) -> Result<R>,
) -> impl FnOnce(&mut Thread, Handle, ClassRef, i32) -> Result<R> {
    |thread, _, class, index| Entry::new(thread, class, index).and_then(|entry| read(thread, entry))
}

pub fn of_class(thread: &mut Thread, class: ClassRef) -> Result<Option<Handle>> {
    class.try_file().map(|_| POOL.allocate(thread).inspect(|&pool| POOL_CLASS.set(pool, class.mirror()))).transpose()
}

pub fn size(_: &mut Thread, _pool: Handle, class: ClassRef) -> Result<u16> {
    Ok(class.file().constant_count())
}

pub fn tag(_: &mut Thread, entry: Entry) -> Result<u8> {
    Ok(entry.class.file().tag(entry.index))
}

pub fn class(thread: &mut Thread, entry: Entry) -> Result<ClassRef> {
    let Constant::Class(_) = entry.constant() else { return wrong_type(thread) };
    resolve::class(thread, entry.class, entry.index)
}

pub fn loaded_class(thread: &mut Thread, entry: Entry) -> Result<Option<ClassRef>> {
    let Constant::Class(name) = entry.constant() else { return wrong_type(thread) };
    let known = || entry.class.loader.find_loaded(name).filter(|it| resolve::access::can_access_class(entry.class, it));
    Ok(resolve::resolved_class(entry.class, entry.index).or_else(known))
}

pub fn class_index(thread: &mut Thread, entry: Entry) -> Result<u16> {
    entry.member(thread).map(|member| member.class)
}

pub fn method<const LOAD: bool>(thread: &mut Thread, entry: Entry) -> Result<Option<Handle>> {
    let (Constant::Method(member) | Constant::InterfaceMethod(member)) = entry.constant() else {
        return wrong_type(thread);
    };
    let Some(class) = entry.class_of::<LOAD>(thread, member)? else { return Ok(None) };
    match resolve::member::find_method(class, Signature::new(member.name, member.descriptor)) {
        Some(Selection::Found(method)) => method_object(thread, method).map(Some),
        _ => RUNTIME_EXCEPTION.throw(thread, "Unable to look up method in target class"),
    }
}

pub fn field<const LOAD: bool>(thread: &mut Thread, entry: Entry) -> Result<Option<Handle>> {
    let Constant::Field(member) = entry.constant() else { return wrong_type(thread) };
    let Some(class) = entry.class_of::<LOAD>(thread, member)? else { return Ok(None) };
    match resolve::member::find_field(class, Signature::new(member.name, member.descriptor)) {
        Some(field) => field_object(thread, field).map(Some),
        None => RUNTIME_EXCEPTION.throw(thread, "Unable to look up field in target class"),
    }
}

fn strings(thread: &mut Thread, texts: &[&Mutf8]) -> Result<Handle> {
    allocate::array_from(thread, STRING.loaded(), texts, |thread, text| string::from_mutf8(thread, text))
}

pub fn member_names(thread: &mut Thread, entry: Entry) -> Result<Handle> {
    let member = entry.member(thread)?;
    strings(thread, &[entry.class.file().class_name(member.class), member.name, member.descriptor])
}

pub fn name_and_type_index(thread: &mut Thread, entry: Entry) -> Result<u16> {
    if !matches!(entry.constant(), Constant::InvokeDynamic { .. }) {
        entry.member(thread)?;
    }
    Ok(entry.class.file().member_name_and_type(entry.index))
}

pub fn name_and_type(thread: &mut Thread, entry: Entry) -> Result<Handle> {
    let Constant::NameAndType { name, descriptor } = entry.constant() else { return wrong_type(thread) };
    strings(thread, &[name, descriptor])
}

pub fn number(kind: Kind) -> impl FnOnce(&mut Thread, Entry) -> Result<Value> {
    move |thread, entry| match (kind, entry.constant()) {
        (Kind::Int, Constant::Integer(value)) => Ok(value.into()),
        (Kind::Long, Constant::Long(value)) => Ok(value.into()),
        (Kind::Float, Constant::Float(value)) => Ok(value.into()),
        (Kind::Double, Constant::Double(value)) => Ok(value.into()),
        _ => wrong_type(thread),
    }
}

pub fn string(thread: &mut Thread, entry: Entry) -> Result<Handle> {
    let Constant::String(text) = entry.constant() else { return wrong_type(thread) };
    string::intern_mutf8(thread, text)
}

pub fn text(thread: &mut Thread, entry: Entry) -> Result<Handle> {
    let Constant::Utf8(text) = entry.constant() else { return wrong_type(thread) };
    string::from_mutf8(thread, text)
}

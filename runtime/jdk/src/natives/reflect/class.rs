//! Finding a class by name, and what `java.lang.Class` asks about the class itself.

use tubruk_classfile::{ClassFile, Kind, Version};
use tubruk_vm::known::CLASS;
use tubruk_vm::object::string;
use tubruk_vm::{Class, ClassRef, Handle, Loader, Result, Thread, errors, known, vm};

use super::{optional_bytes, optional_string};

known! {
    CLASS {
        field CLASS_NAME: Handle = "name";
    }
}

pub fn for_name(thread: &mut Thread, name: Handle, initialize: bool, loader: Option<Handle>) -> Result<ClassRef> {
    let given = string::to_mutf8(thread, name);
    if given.as_bytes().contains(&b'/') {
        return errors::CLASS_NOT_FOUND.throw(thread, given);
    }
    let name = string::replace_byte(&given, b'.', b'/');
    let loader = Loader::of(thread, loader);
    let found = if is_class_name(name.as_bytes()) { loader.try_load(thread, &name)? } else { None };
    let Some(class) = found else { return errors::CLASS_NOT_FOUND.throw(thread, name) };
    if initialize {
        class.initialize(thread)?;
    }
    Ok(class)
}

/// Whether a loader may be asked for this internal name. The loader checks the rest of an array's descriptor.
fn is_class_name(name: &[u8]) -> bool {
    let dimensions = name.iter().take_while(|&&byte| byte == b'[').count();
    let plain = match &name[dimensions..] {
        [b'L', element @ .., b';'] if dimensions > 0 => element,
        plain => plain,
    };
    name.len() <= usize::from(u16::MAX)
        && plain.first().is_some_and(|&first| first != b'/')
        && !plain.iter().any(|byte| matches!(byte, b';' | b'['))
        && !plain.windows(2).any(|pair| pair == b"//")
}

pub fn primitive(thread: &mut Thread, name: Handle) -> Result<ClassRef> {
    let name = string::to_rust(thread, name);
    match Kind::PRIMITIVES.into_iter().chain([Kind::Void]).find(|kind| kind.name() == name) {
        Some(kind) => Ok(Class::primitive(kind)),
        None => errors::CLASS_NOT_FOUND.throw(thread, name),
    }
}

pub fn is_instance(_: &mut Thread, class: ClassRef, object: Option<Handle>) -> Result<bool> {
    Ok(object.is_some_and(|object| object.is_instance_of(class)))
}

pub fn is_assignable_from(_: &mut Thread, class: ClassRef, other: ClassRef) -> Result<bool> {
    Ok(if class.is_primitive() || other.is_primitive() { class == other } else { other.is_subtype_of(class) })
}

/// `Class.getName`, which the mirror remembers.
pub fn name(thread: &mut Thread, class: ClassRef) -> Result<Handle> {
    if let Some(name) = CLASS_NAME.get(thread, class.mirror()) {
        return Ok(name);
    }
    string::intern_mutf8(thread, &class.java_name()).inspect(|&name| CLASS_NAME.set(class.mirror(), name))
}

pub fn superclass(_: &mut Thread, class: ClassRef) -> Result<Option<ClassRef>> {
    Ok(class.superclass.filter(|_| !class.is_interface()))
}

pub fn generic_signature(thread: &mut Thread, class: ClassRef) -> Result<Option<Handle>> {
    optional_string(thread, class.try_file().and_then(ClassFile::signature))
}

pub fn annotations(thread: &mut Thread, class: ClassRef) -> Result<Option<Handle>> {
    optional_bytes(thread, class.try_file().and_then(ClassFile::raw_annotations))
}

pub fn type_annotations(thread: &mut Thread, class: ClassRef) -> Result<Option<Handle>> {
    optional_bytes(thread, class.try_file().and_then(ClassFile::raw_type_annotations))
}

pub fn file_version(_: &mut Thread, class: ClassRef) -> Result<u32> {
    let version = class.try_file().map_or(Version { major: Version::NEWEST_MAJOR, minor: 0 }, ClassFile::version);
    Ok(u32::from(version.minor) << 16 | u32::from(version.major))
}

pub fn access_flags(_: &mut Thread, class: ClassRef) -> Result<u16> {
    Ok(class.flags)
}

pub fn wants_assertions(_: &mut Thread, class: ClassRef) -> Result<bool> {
    let is_enabled = || vm().options.assertions.enabled_for(class.java_name().as_bytes(), class.loader.is_boot());
    Ok(class.try_file().is_some() && is_enabled())
}

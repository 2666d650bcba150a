//! The classes that a class names as its relatives: inner and outer classes, nestmates and permitted subclasses.

use tubruk_classfile::{ClassFile, InnerClass};
use tubruk_vm::object::{allocate, string};
use tubruk_vm::{ClassRef, Handle, Result, Thread, errors, known, resolve};

use super::{mirrors, optional_string};

fn rows(class: ClassRef) -> impl Iterator<Item = InnerClass<'static>> {
    class.try_file().into_iter().flat_map(ClassFile::inner_classes)
}

/// Whether a class constant of `from` means `class`. One with another name is left unresolved.
fn means(thread: &mut Thread, from: ClassRef, index: u16, class: ClassRef) -> Result<bool> {
    Ok(from.file().class_name(index) == class.file().name() && resolve::class(thread, from, index)? == class)
}

fn own_row(class: ClassRef) -> Option<InnerClass<'static>> {
    rows(class).find(|row| class.file().class_name(row.inner) == class.file().name())
}

/// Throws unless `outer` too says that it holds `inner`, as a member or else as a local class.
fn check_agreement(thread: &mut Thread, outer: ClassRef, inner: ClassRef, is_member: bool) -> Result<()> {
    for row in rows(outer).filter(|row| row.outer.is_some() == is_member && !inner.is_array()) {
        if means(thread, outer, row.inner, inner)?
            && row.outer.map_or(Ok(true), |it| means(thread, outer, it, outer))?
        {
            return Ok(());
        }
    }
    let message = format!("{outer} and {inner} disagree on InnerClasses attribute");
    errors::INCOMPATIBLE_CLASS_CHANGE.throw(thread, message)
}

pub fn declaring_class(thread: &mut Thread, class: ClassRef) -> Result<Option<ClassRef>> {
    let Some(row) = own_row(class) else { return Ok(None) };
    let Some(index) = row.outer.or_else(|| class.file().enclosing_method().map(|it| it.class)) else { return Ok(None) };
    let outer = resolve::class(thread, class, index)?;
    check_agreement(thread, outer, class, row.outer.is_some())?;
    Ok(row.outer.map(|_| outer))
}

pub fn declared_classes(thread: &mut Thread, class: ClassRef) -> Result<Handle> {
    let mut members = Vec::new();
    for row in rows(class) {
        if row.outer.map_or(Ok(false), |outer| means(thread, class, outer, class))? {
            members.push(resolve::class(thread, class, row.inner)?);
        }
    }
    mirrors(thread, &members)
}

pub fn simple_name(thread: &mut Thread, class: ClassRef) -> Result<Option<Handle>> {
    own_row(class).and_then(|row| row.name).map(|name| string::intern_mutf8(thread, name)).transpose()
}

/// The enclosing class, then the method's name and descriptor.
pub fn enclosing_method(thread: &mut Thread, class: ClassRef) -> Result<Option<Handle>> {
    let Some(enclosing) = class.try_file().and_then(ClassFile::enclosing_method) else { return Ok(None) };
    let outer = resolve::class(thread, class, enclosing.class)?;
    let (name, descriptor) = enclosing.method.unzip();
    let parts = [Some(outer.mirror()), optional_string(thread, name)?, optional_string(thread, descriptor)?];
    allocate::object_array(thread, &parts).map(Some)
}

/// The classes of those constants that resolve. Only a `VirtualMachineError` is passed on.
fn resolvable(thread: &mut Thread, from: ClassRef, indexes: impl Iterator<Item = u16>) -> Result<Vec<ClassRef>> {
    let mut classes = Vec::new();
    for index in indexes {
        match resolve::class(thread, from, index).map_err(|thrown| thread.catch(thrown)) {
            Ok(class) if !class.is_array() => classes.push(class),
            Err(error) if known::VIRTUAL_MACHINE_ERROR.has_instance(error) => return Err(thread.throw(error)),
            _ => {}
        }
    }
    Ok(classes)
}

pub fn nest_members(thread: &mut Thread, class: ClassRef) -> Result<Handle> {
    let host = class.nest_host(thread)?;
    let mut members = vec![host];
    let listed = host.try_file().filter(|_| !host.is_hidden).into_iter().flat_map(ClassFile::nest_members);
    for member in resolvable(thread, host, listed)? {
        if member.nest_host(thread)? == host {
            members.push(member);
        }
    }
    mirrors(thread, &members)
}

pub fn permitted_subclasses(thread: &mut Thread, class: ClassRef) -> Result<Option<Handle>> {
    let Some(listed) = class.try_file().and_then(ClassFile::permitted_subclasses) else { return Ok(None) };
    let subclasses = resolvable(thread, class, listed)?;
    mirrors(thread, &subclasses).map(Some)
}

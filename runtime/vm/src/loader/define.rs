//! Deriving a class from a class file (JVMS 5.3.5).

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use tubruk_classfile::{ClassFile, Mutf8, ParseErrorKind, ParseOptions};

use super::load::HAS_MIRRORS;
use super::module::package_of;
use super::{Domain, Loader, constraints, metaspace, verify};
use crate::class::build::{self, Definition, Owner};
use crate::class::mirror;
use crate::resolve::access;
use crate::{ClassRef, Handle, Result, Thread, errors, exec, log, vm};

/// All that is known of a class besides its bytes.
#[derive(Clone, Copy, Default)]
pub struct Source<'a> {
    /// The name that the class must have. A hidden class takes it, whatever its file says.
    pub name: Option<&'a Mutf8>,
    pub location: Option<&'a str>,
    pub protection_domain: Option<Handle>,
    pub hidden: Option<Hidden>,
}

#[derive(Clone, Copy, Default)]
pub struct Hidden {
    pub nest_host: Option<ClassRef>,
    pub class_data: Option<Handle>,
    /// The class lives as long as its loader.
    pub is_strong: bool,
    pub is_privileged: bool,
}

/// The class stays loaded until the caller's scope ends.
pub fn define(thread: &mut Thread, loader: &'static Loader, bytes: Vec<u8>, source: Source) -> Result<ClassRef> {
    define_or_share(thread, loader, Cow::Owned(bytes), source, false)
}

/// With `may_share`, a thread that loses the race to define the class gets the winner's.
pub(super) fn define_or_share(
    thread: &mut Thread,
    loader: &'static Loader,
    bytes: Cow<'static, [u8]>,
    source: Source,
    may_share: bool,
) -> Result<ClassRef> {
    let file = parse(thread, loader, bytes, source)?;
    let name = source.name.unwrap_or(file.name()).to_owned();
    if !loader.is_privileged && name.as_bytes().starts_with(b"java/") {
        let (package, loader) = (package_of(&name).dotted(), loader.describe(thread));
        let message = format!("Class loader (instance of): {loader} tried to load prohibited package name: {package}");
        return errors::SECURITY.throw(thread, message);
    }
    let (superclass, interfaces) = load_supertypes(thread, loader, &file)?;
    let charge = metaspace::make_room(thread, &file)?;

    let hidden = source.hidden.unwrap_or_default();
    let has_own_domain = source.hidden.is_some_and(|hidden| !hidden.is_strong);
    let domain = if has_own_domain { Domain::create(true) } else { loader.domain };
    domain.keep(loader.domain);
    metaspace::charge(domain, charge);
    let owner = Owner { loader, domain, package: loader.package(package_of(&name)) };
    let is_privileged = loader.is_privileged || hidden.is_privileged;
    let definition =
        Definition { file, name, superclass, interfaces, is_hidden: source.hidden.is_some(), is_privileged };
    domain.is_pinned.store(has_own_domain, Relaxed);
    let built = build_checked(thread, owner, definition, source);
    domain.is_pinned.store(false, Relaxed);
    let class = built?;

    if let Some(host) = hidden.nest_host {
        class.join_nest(host);
    }
    let published = if class.is_hidden { Ok(class) } else { constraints::publish(loader, class) };
    match published {
        Ok(earlier) if earlier != class => {
            return if may_share { Ok(earlier) } else { duplicate(thread, loader, earlier) };
        }
        Ok(_) => {}
        Err(other) => return constraints::violated(thread, loader, class, other),
    }
    metaspace::LOADED_CLASSES.fetch_add(1, Relaxed);
    vm().compiler.get().inspect(|compiler| compiler.class_defined(class));
    let location = source.location.unwrap_or("__JVM_DefineClass__");
    vm().log.print(log::CLASS_LOAD, format_args!("{class} source: {location}"));
    Ok(class)
}

fn parse(thread: &mut Thread, loader: &Loader, bytes: Cow<'static, [u8]>, source: Source) -> Result<ClassFile> {
    let options = ParseOptions { trusted: !verify::is_wanted(loader), enable_preview: vm().options.enable_preview };
    ClassFile::parse_named(bytes, source.name.filter(|_| source.hidden.is_none()), options).or_else(|error| {
        let exception = match error.kind {
            ParseErrorKind::ClassFormat => &errors::CLASS_FORMAT,
            ParseErrorKind::UnsupportedClassVersion => &errors::UNSUPPORTED_CLASS_VERSION,
            ParseErrorKind::NoClassDefFound => &errors::NO_CLASS_DEF,
        };
        exception.throw(thread, error)
    })
}

fn load_supertypes(
    thread: &mut Thread,
    loader: &'static Loader,
    file: &ClassFile,
) -> Result<(Option<ClassRef>, Vec<ClassRef>)> {
    if thread.defining.borrow().iter().any(|(by, name)| *by == loader && **name == *file.name()) {
        return errors::CLASS_CIRCULARITY.throw(thread, file.name());
    }
    exec::check_stack(thread)?;
    thread.defining.borrow_mut().push((loader, file.name().to_owned()));
    let mut load = |index| loader.load(thread, file.class_name(index));
    let interfaces: Result<Vec<_>> = file.interfaces().map(&mut load).collect();
    let supertypes = interfaces.and_then(|interfaces| Ok((file.super_class().map(load).transpose()?, interfaces)));
    thread.defining.borrow_mut().pop();
    supertypes
}

fn build_checked(thread: &mut Thread, owner: Owner, definition: Definition, source: Source) -> Result<ClassRef> {
    let name = definition.name.to_owned();
    if let Some(problem) = misused_supertype(&definition) {
        return errors::INCOMPATIBLE_CLASS_CHANGE.throw(thread, format_args!("class {} {problem}", name.dotted()));
    }
    let class = build::from_file(owner, definition).or_else(|method| {
        let (holder, signature) = (method.holder(), method.signature());
        let message = format!(
            "class {} overrides final method {holder}.{}{}",
            name.dotted(),
            signature.name,
            signature.descriptor
        );
        errors::INCOMPATIBLE_CLASS_CHANGE.throw(thread, message)
    })?;
    for supertype in class.superclass.iter().chain(class.interfaces) {
        check_permitted(thread, class, supertype)?;
        access::check_supertype(thread, class, supertype)?;
    }
    if HAS_MIRRORS.load(Relaxed) {
        mirror::create(thread, class, source.protection_domain, source.hidden.and_then(|hidden| hidden.class_data))?;
    }
    Ok(class)
}

fn misused_supertype(definition: &Definition) -> Option<String> {
    match (definition.superclass, definition.interfaces.iter().find(|it| !it.is_interface())) {
        (_, Some(class)) => Some(format!("can not implement {class}, because it is not an interface")),
        (Some(class), _) if class.is_interface() => Some(format!("has interface {class} as super class")),
        (Some(class), _) if class.is_final() => Some(format!("cannot inherit from final class {class}")),
        _ => None,
    }
}

fn check_permitted(thread: &mut Thread, class: ClassRef, supertype: ClassRef) -> Result<()> {
    let file = supertype.file();
    let Some(mut permitted) = file.permitted_subclasses() else { return Ok(()) };
    let message = if class.module() != supertype.module() {
        format!("Failed same module check: {}", errors::locate_both(thread, class, supertype))
    } else if !class.is_public() && !class.shares_package_with(supertype) {
        format!("Failed same package check: non-public subclass {class} is not in the package of {supertype}")
    } else if !permitted.any(|index| file.class_name(index) == class.name()) {
        format!("Failed listed permitted subclass check: class {class} is not a permitted subclass of {supertype}")
    } else {
        return Ok(());
    };
    errors::INCOMPATIBLE_CLASS_CHANGE.throw(thread, message)
}

fn duplicate(thread: &mut Thread, loader: &Loader, class: ClassRef) -> Result<ClassRef> {
    let (loader, kind, place) = (loader.describe(thread), errors::kind_of(class), errors::locate(thread, class));
    let message = format!("loader {loader} attempted duplicate {kind} definition for {class}. ({place})");
    errors::LINKAGE.throw(thread, message)
}

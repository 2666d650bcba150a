//! Deriving a class from a class file (JVMS 5.3.5).

use std::sync::atomic::Ordering::Relaxed;

use tubruk_classfile::{ClassFile, Mutf8, ParseErrorKind, ParseOptions};

use super::builtin::Precedent;
use super::bytes::ClassBytes;
use super::latent::{self, Published};
use super::load::HAS_MIRRORS;
use super::module::package_of;
use super::place::Place;
use super::{Domain, Loader, constraints, metaspace, verify};
use crate::cache::Digest;
use crate::class::build::{self, Definition, Owner};
use crate::class::mirror;
use crate::replay::{self, Event};
use crate::resolve::access;
use crate::{ClassRef, Handle, Result, Thread, errors, exec, known, log, vm};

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
    let (Some(place), Some(name)) = (Place::named_by(loader, source), source.name) else {
        return define_or_share(thread, loader, bytes.into(), source, false)
            .inspect(|it| replay::note(Event::Supplied(it)));
    };
    if let Some(earlier) = loader.find_loaded(name).filter(|_| !is_called_by_builtin_loader(thread)) {
        return duplicate(thread, loader, earlier);
    }
    // A class of the JDK has one content, whoever has read it.
    let in_image = matches!(place, Place::Module(_)).then(|| place.read(name)).flatten();
    let bytes = in_image.filter(|it| *it.bytes == bytes).unwrap_or_else(|| bytes.into());
    // The loader's lock does not keep another thread from defining the class directly.
    define_or_share(thread, loader, bytes, source, true).inspect(|class| Precedent::set(place, class, source))
}

/// A program can also reach a loader's `defineClass`, by reflection.
fn is_called_by_builtin_loader(thread: &Thread) -> bool {
    let is_passing_on =
        |class: &ClassRef| class.name() == "java/lang/ClassLoader" || class.name() == "java/security/SecureClassLoader";
    let caller = exec::frames(thread).map(|frame| frame.method.holder()).find(|class| !is_passing_on(class));
    caller.is_some_and(|class| class.name() == "jdk/internal/loader/BuiltinClassLoader")
}

/// With `may_share`, a thread that loses the race to define the class gets the winner's.
pub(super) fn define_or_share(
    thread: &mut Thread,
    loader: &'static Loader,
    bytes: ClassBytes,
    source: Source,
    may_share: bool,
) -> Result<ClassRef> {
    let latent = source.name.filter(|_| may_share).and_then(|name| latent::find(loader, name));
    if let Some(latent) = latent.filter(|latent| *latent.class.file().bytes() == *bytes.bytes) {
        return admit(thread, latent.class, source);
    }
    let class = derive(thread, loader, bytes, source)?;
    if let Some(host) = source.hidden.and_then(|hidden| hidden.nest_host) {
        class.join_nest(host);
    }
    publish(thread, class, source, may_share)
}

/// Defines the class that is ready as `latent`.
pub(super) fn admit(thread: &mut Thread, latent: ClassRef, source: Source) -> Result<ClassRef> {
    let (superclass, interfaces) = load_supertypes(thread, latent.loader, latent.file())?;
    if superclass != latent.superclass || interfaces != latent.interfaces {
        // Loading them has given up all latent classes.
        return define_or_share(thread, latent.loader, latent.file().bytes().to_vec().into(), source, true);
    }
    known::CLASS_PROTECTION_DOMAIN.set(latent.mirror(), source.protection_domain);
    publish(thread, latent, source, true)
}

/// As [`admit`], for a class whose supertypes are not latent. False unless all is straightforward.
pub(super) fn try_admit(thread: &Thread, latent: ClassRef, source: Source) -> bool {
    known::CLASS_PROTECTION_DOMAIN.set(latent.mirror(), source.protection_domain);
    let is_published = matches!(latent::publish(latent.loader, latent), Published::Now);
    if is_published {
        announce(thread, latent, source);
    }
    is_published
}

fn publish(thread: &mut Thread, class: ClassRef, source: Source, may_share: bool) -> Result<ClassRef> {
    let loader = class.loader;
    let is_twin = |other: ClassRef| other.loader == loader && other.file().bytes() == class.file().bytes();
    match if class.is_hidden { Published::Now } else { latent::publish(loader, class) } {
        Published::Now => {}
        Published::Before(earlier) if may_share && is_twin(earlier) => return Ok(earlier),
        Published::Before(earlier) => return duplicate(thread, loader, earlier),
        Published::Forbidden(other) => return constraints::violated(thread, loader, class, other),
        Published::Rival(latent) if may_share && is_twin(latent) => return admit(thread, latent, source),
        Published::Rival(_) => return latent::give_up(thread).and_then(|()| publish(thread, class, source, may_share)),
    }
    announce(thread, class, source);
    Ok(class)
}

fn announce(thread: &Thread, class: ClassRef, source: Source) {
    if class.loader.is_boot() {
        class.locate_kernel_fields();
    }
    metaspace::LOADED_CLASSES.fetch_add(1, Relaxed);
    vm().compiler.get().inspect(|compiler| compiler.class_defined(class));
    let location = source.location.unwrap_or("__JVM_DefineClass__");
    vm().log.print(log::CLASS_LOAD, format_args!("{class} source: {location}"));
    if !thread.is_replaying.get() {
        replay::note(Event::Defined(class));
    }
}

/// Makes a class that no dictionary lists yet.
pub(super) fn derive(
    thread: &mut Thread,
    loader: &'static Loader,
    bytes: ClassBytes,
    source: Source,
) -> Result<ClassRef> {
    let (file, content) = parse(thread, loader, bytes, source)?;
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
    built.inspect(|class| content.into_iter().for_each(|content| class.set_content(content)))
}

/// Also gives the class's content, if that has become known.
fn parse(
    thread: &mut Thread,
    loader: &Loader,
    bytes: ClassBytes,
    source: Source,
) -> Result<(ClassFile, Option<Digest>)> {
    let (ClassBytes { bytes, mut facts }, is_checked) = (bytes, verify::is_wanted(loader));
    if let Some(cache) = vm().cache.as_ref().filter(|_| is_checked && !facts.is_well_formed) {
        facts.is_well_formed = verify::has_proof(cache, *facts.content.insert(Digest::of(&bytes)));
    }
    let options =
        ParseOptions { trusted: !is_checked || facts.is_well_formed, enable_preview: vm().options.enable_preview };
    let parsed = ClassFile::parse_named(bytes, source.name.filter(|_| source.hidden.is_none()), options);
    parsed.inspect(|file| facts.save(file)).map(|file| (file, facts.content)).or_else(|error| {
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

//! Finding a class by name (JVMS 5.3).

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tubruk_classfile::{FieldType, Kind, Mutf8};

use super::bytes::ClassBytes;
use super::define::{self, Source};
use super::latent::{self, Published};
use super::module::{self, package_of};
use super::{Loader, constraints};
use crate::class::mirror;
use crate::object::string;
use crate::{Class, ClassRef, Result, Thread, errors, known, monitor, values, vm};

/// False while the classes that a mirror needs are loading.
pub(super) static HAS_MIRRORS: AtomicBool = AtomicBool::new(false);

/// Loads the classes that the VM cannot do without, and gives them their mirrors.
pub fn load_first_classes(thread: &mut Thread) -> Result<()> {
    known::OBJECT.get(thread)?;
    known::CLASS.get(thread)?;
    Class::create_primitives();
    HAS_MIRRORS.store(true, Relaxed);
    let early = Loader::boot().domain.contents.lock().classes.clone();
    early.into_iter().try_for_each(|class| mirror::create(thread, class, None, None))?;
    known::ESSENTIAL.iter().try_for_each(|class| class.get(thread)?.link(thread))?;
    Kind::PRIMITIVES.into_iter().try_for_each(|kind| Class::primitive(kind).array_class(thread).map(drop))
}

impl Loader {
    /// The class of that name, as resolution wants it: a missing one is a `NoClassDefFoundError`.
    pub fn load(&'static self, thread: &mut Thread, name: &Mutf8) -> Result<ClassRef> {
        let cause = match self.try_load(thread, name) {
            Ok(Some(class)) => return Ok(class),
            Ok(None) => None,
            Err(thrown) => Some(thread.catch(thrown)),
        };
        match cause {
            Some(other) if !errors::CLASS_NOT_FOUND.has_instance(other) => Err(thread.throw(other)),
            _ => errors::NO_CLASS_DEF.throw_with_cause(thread, name, cause),
        }
    }

    /// The class of a field descriptor.
    pub fn load_type(&'static self, thread: &mut Thread, field_type: FieldType) -> Result<ClassRef> {
        field_type.class_name().map_or_else(|| Ok(Class::primitive(field_type.kind)), |name| self.load(thread, name))
    }

    /// `name` is internal, or an array descriptor. A Java loader's `ClassNotFoundException` is passed on.
    pub fn try_load(&'static self, thread: &mut Thread, name: &Mutf8) -> Result<Option<ClassRef>> {
        if let Some(class) = self.find_loaded(name) {
            return Ok(Some(class));
        }
        thread.scope(|thread| match name.as_bytes() {
            [b'[', element @ ..] => self.load_array(thread, element),
            _ if self.is_boot() => load_boot_class(thread, name),
            _ => self.ask_java(thread, name),
        })
    }

    /// As [`Loader::find_loaded`], for any field descriptor. It creates nothing.
    pub fn find_loaded_type(&self, field_type: FieldType) -> Option<ClassRef> {
        match (field_type.component(), field_type.class_name()) {
            (Some(component), _) => self.find_loaded_type(component)?.existing_array_class(),
            (None, Some(name)) => self.find_loaded(name),
            (None, None) => (field_type.kind != Kind::Reference).then(|| Class::primitive(field_type.kind)),
        }
    }

    fn load_array(&'static self, thread: &mut Thread, descriptor: &[u8]) -> Result<Option<ClassRef>> {
        let dimensions = descriptor.iter().take_while(|&&byte| byte == b'[').count();
        let innermost = match &descriptor[dimensions..] {
            _ if dimensions >= usize::from(u8::MAX) => None,
            [b'L', name @ .., b';'] if !name.starts_with(b"[") => self.try_load(thread, Mutf8::new(name))?,
            &[letter] => Kind::from_letter(letter).filter(|it| Kind::PRIMITIVES.contains(it)).map(Class::primitive),
            _ => None,
        };
        if innermost.is_some_and(Class::is_latent) {
            thread.refuse_if_ahead()?;
        }
        innermost.map(|class| (0..=dimensions).try_fold(class, |class, _| class.array_class(thread))).transpose()
    }

    fn ask_java(&'static self, thread: &mut Thread, name: &Mutf8) -> Result<Option<ClassRef>> {
        let object = thread.local(self.object.expect("only the boot loader has no object"));
        if self.is_builtin()
            && let Some(class) = self.load_directly(thread, name)?
        {
            return if class.loader == self { Ok(class) } else { self.record(thread, class) }.map(Some);
        }
        thread.refuse_if_ahead()?;
        let is_parallel = known::LOADER_PARALLEL_LOCKS.get(thread, object).is_some();
        let ask = |thread: &mut Thread| {
            if let Some(class) = self.find_loaded(name) {
                return Ok(Some(class));
            }
            let java_name = string::from_mutf8(thread, &string::replace_byte(name, b'/', b'.'))?;
            let found = known::LOAD_CLASS.call(thread, values![object, java_name])?.reference().map(Class::of_mirror);
            found.filter(|class| class.name() == name).map(|class| self.record(thread, class)).transpose()
        };
        if is_parallel { ask(thread) } else { monitor::synchronized(thread, object, ask) }
    }

    /// Notes this loader as an initiating loader of the class.
    fn record(&'static self, thread: &mut Thread, class: ClassRef) -> Result<ClassRef> {
        if thread.is_replaying.get() && class.is_latent() {
            return Ok(class);
        }
        match latent::publish(self, class) {
            Published::Now => Ok(class),
            Published::Before(earlier) => Ok(earlier),
            Published::Forbidden(other) => constraints::violated(thread, self, class, other),
            Published::Rival(_) => latent::give_up(thread).and_then(|()| self.record(thread, class)),
        }
    }
}

fn load_boot_class(thread: &mut Thread, name: &Mutf8) -> Result<Option<ClassRef>> {
    let (boot, classes) = (Loader::boot(), &vm().boot_classes);
    let package = package_of(name);
    let in_module = |module: &str| {
        let bytes = classes.find_in_module(module, name.as_bytes())?;
        let is_patched = vm().options.patch_modules.iter().any(|patch| patch.module == module);
        let bytes = if is_patched { bytes.into() } else { ClassBytes::of_image(name, bytes) };
        Some((bytes, ["jrt:/", module].concat()))
    };
    let appended = || {
        let (bytes, path) = classes.find_appended(name.as_bytes()).filter(|_| !thread.is_ahead.get())?;
        Some((bytes.into(), path.display().to_string()))
    };
    // A package that is missing now may be there once another thread has defined the module.
    let has_base_module = module::has_base_module();
    let found = match boot.find_package(package).and_then(|package| package.module.name.as_deref()) {
        Some(module) => in_module(module),
        None if has_base_module => appended(),
        None => in_module(module::BASE).inspect(|_| boot.add_base_package(package)),
    };
    let Some((bytes, location)) = found else { return Ok(None) };
    let source = Source { name: Some(name), location: Some(&location), ..Source::default() };
    let class = define::define_or_share(thread, boot, bytes, source, true)?;
    class.package.location.get_or_init(|| location);
    Ok(Some(class))
}

//! Does the work of the platform and application loaders without calling them, where the outcome is certain.
//!
//! The loader itself defines the first class of each package. It thereby opens the jar, makes the `Package` and the
//! protection domain, and checks seals and signers. Those hold for every other class of that package in the same
//! module, folder or unsigned jar, so the VM defines the rest directly.

use std::sync::LazyLock;

use tubruk_boot::{ClassPath, Root};
use tubruk_classfile::Mutf8;

use super::bytes::ClassBytes;
use super::define::{self, Source};
use super::module::{Module, package_of};
use super::{Loader, latent};
use crate::{Class, ClassRef, Handle, Result, Thread, exec, vm};

static CLASS_PATH: LazyLock<ClassPath> = LazyLock::new(|| {
    let options = &vm().options;
    let path = options.property("java.class.path").unwrap_or_default();
    let is_absent = path.is_empty() && options.property("jdk.module.main").is_some();
    // The boot loader is asked first, and only it knows what has been appended to its path.
    ClassPath::new(path.split(':').filter(|_| !is_absent && options.boot_append.is_empty()))
});

/// Where a class comes from.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// A module of the JDK's image.
    Module(&'static str),
    Path(&'static Root),
}

/// What the loader gave to the first class of a package.
pub(super) struct Precedent {
    place: Place,
    location: Box<str>,
    protection_domain: Handle,
    /// No folder is searched on the way, so a search that has led here once always will.
    is_settled: bool,
}

impl Precedent {
    fn source<'a>(&'a self, name: &'a Mutf8) -> Source<'a> {
        let (location, protection_domain) = (Some(&*self.location), Some(self.protection_domain));
        Source { name: Some(name), location, protection_domain, hidden: None }
    }
}

fn file_name(name: &Mutf8) -> Vec<u8> {
    [name.as_bytes(), b".class"].concat()
}

impl Place {
    /// `None` unless it is certain where `loader`, which delegates no further, finds the class.
    pub fn of(loader: &'static Loader, name: &Mutf8) -> Option<Self> {
        if let Some(module) = loader.module_with(name) {
            let (name, location) = (module.name.as_deref()?, module.location.get()?);
            let is_patched = vm().options.patch_modules.iter().any(|patch| patch.module == name);
            return (location.starts_with("jrt:/") && !is_patched).then_some(Self::Module(name));
        }
        // Other characters depend on the locale, or would lead out of a folder.
        let is_plain = |part: &[u8]| !part.is_empty() && part.iter().all(|&it| it.is_ascii_graphic() && it != b'.');
        let is_searched =
            Some(loader) == Loader::application() && name.as_bytes().split(|&it| it == b'/').all(is_plain);
        is_searched.then(|| CLASS_PATH.find(&file_name(name)).map(Self::Path))?
    }

    /// As [`Place::of`], if that is also where the loader's Java code says that it has found the class.
    pub fn named_by(loader: &'static Loader, source: Source) -> Option<Self> {
        let (name, url) = source.name.zip(source.location).filter(|_| loader.is_builtin() && !loader.is_boot())?;
        Self::of(loader, name).filter(|place| match place {
            Self::Module(module) => url.strip_prefix("jrt:/") == Some(module),
            Self::Path(root) => root.has_url(url),
        })
    }

    pub fn read(self, name: &Mutf8) -> Option<ClassBytes> {
        match self {
            Self::Module(module) => {
                vm().boot_classes.find_in_module(module, name.as_bytes()).map(|it| ClassBytes::of_image(name, it))
            }
            Self::Path(root) => ClassBytes::unpack(name, root.read(&file_name(name))?),
        }
    }

    /// A folder's files may be rewritten at any time.
    fn is_folder(self) -> bool {
        matches!(self, Self::Path(root) if root.is_folder())
    }

    /// The loader has defined `class` from here.
    pub fn set_precedent(self, class: ClassRef, source: Source) {
        if let (None, Some(location), Some(domain)) =
            (class.package.precedent.get(), source.location, source.protection_domain)
            && !matches!(self, Self::Path(root) if root.is_signed() || !CLASS_PATH.confirm(root))
        {
            let protection_domain = class.domain.root(domain);
            let is_settled = !matches!(self, Self::Path(root) if root.is_behind_folder);
            class.package.precedent.get_or_init(|| Precedent {
                place: self,
                location: location.into(),
                protection_domain,
                is_settled,
            });
        }
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Module(one), Self::Module(other)) => one == other,
            (Self::Path(one), Self::Path(other)) => std::ptr::eq(*one, *other),
            _ => false,
        }
    }
}

impl Loader {
    /// This loader's module that has the class's package, unless it was made up while running.
    fn module_with(&'static self, name: &Mutf8) -> Option<&'static Module> {
        let module = self.find_package(package_of(name))?.module;
        module.location.get().is_some().then_some(module)
    }

    /// Loads a class for the platform or the application loader. `None` leaves the question to its Java code.
    pub(super) fn load_directly(&'static self, thread: &mut Thread, name: &Mutf8) -> Result<Option<ClassRef>> {
        let mut all = [Some(Loader::boot()), Loader::platform(), Loader::application()].into_iter().flatten();
        // These loaders leave a package of a module to the one that has the module. Otherwise parents come first.
        let owner = all.clone().find(|loader| loader.module_with(name).is_some());
        match owner {
            Some(owner) if owner.is_boot() => owner.try_load(thread, name),
            Some(owner) => owner.find_loaded(name).map_or_else(|| owner.define_own(thread, name), |it| Ok(Some(it))),
            None if all.any(|loader| loader != self && loader.find_loaded(name).is_some()) => Ok(None),
            None => self.define_own(thread, name),
        }
    }

    fn define_own(&'static self, thread: &mut Thread, name: &Mutf8) -> Result<Option<ClassRef>> {
        if thread.is_replaying.get() {
            return latent::prepare(thread, self, name);
        }
        let latent = latent::find(self, name).map(|latent| latent.class);
        if let Some(latent) = latent.filter(|latent| latent.admit_directly(thread)) {
            return Ok(Some(latent));
        }
        let precedent = self.find_package(package_of(name)).and_then(|package| package.precedent.get());
        let Some(precedent) = precedent.filter(|it| Place::of(self, name) == Some(it.place)) else { return Ok(None) };
        let (place, source) = (precedent.place, precedent.source(name));
        match latent::find(self, name) {
            Some(latent) if latent.place == place && !place.is_folder() => {
                define::admit(thread, latent.class, source).map(Some)
            }
            // Only what the last run has loaded may be loaded before the program asks.
            _ if thread.is_ahead.get() => Ok(None),
            _ => place.read(name).map(|bytes| define::define_or_share(thread, self, bytes, source, true)).transpose(),
        }
    }
}

impl Class {
    /// Makes a latent class and its supertypes ordinary, if that needs no search and cannot fail.
    pub(crate) fn admit_directly(&'static self, thread: &mut Thread) -> bool {
        if !self.is_latent() {
            return true;
        }
        let Some(precedent) = self.package.precedent.get().filter(|it| it.is_settled) else { return false };
        let mut parents = [Some(Loader::boot()), Loader::platform()].into_iter().flatten();
        let is_own = latent::find(self.loader, self.name())
            .is_some_and(|it| it.class == self && it.place == precedent.place)
            && parents.all(|parent| parent.find_loaded(self.name()).is_none());
        let mut supertypes = self.interfaces.iter().copied().chain(self.superclass);
        is_own
            && exec::has_stack(thread)
            && supertypes.all(|supertype| supertype.admit_directly(thread))
            && define::try_admit(thread, self, precedent.source(self.name()))
    }
}

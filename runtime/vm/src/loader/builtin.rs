//! Does the work of the platform and application loaders without calling them, where the outcome is certain.
//!
//! The loader itself defines the first class of each module, folder or jar, and so makes its protection domain. For each
//! further package, the VM has it make the `Package` and check seals and signers. The VM defines all other classes alone.

use std::sync::OnceLock;

use parking_lot::Mutex;
use tubruk_classfile::Mutf8;

use super::define::{self, Source};
use super::module::package_of;
use super::place::Place;
use super::{Loader, latent};
use crate::known::CLASS_LOADER;
use crate::object::string;
use crate::{Class, ClassRef, Handle, Result, Thread, exec, values};

crate::known! {
    CLASS_LOADER {
        method CHECK_SIGNERS = "preDefineClass"
            "(Ljava/lang/String;Ljava/security/ProtectionDomain;)Ljava/security/ProtectionDomain;";
        method NAME_PACKAGE = "getNamedPackage" "(Ljava/lang/String;Ljava/lang/Module;)Ljava/lang/NamedPackage;";
    }
    BUILTIN_LOADER = "jdk/internal/loader/BuiltinClassLoader" {
        field SEARCH_PATH: Handle = "ucp";
        method DEFINE_PACKAGE = "defineOrCheckPackage"
            "(Ljava/lang/String;Ljava/util/jar/Manifest;Ljava/net/URL;)Ljava/lang/Package;";
    }
    URL_CLASS_PATH = "jdk/internal/loader/URLClassPath" {
        method GET_RESOURCE = "getResource" "(Ljava/lang/String;)Ljdk/internal/loader/Resource;";
    }
    RESOURCE = "jdk/internal/loader/Resource" {
        method GET_MANIFEST = "getManifest" "()Ljava/util/jar/Manifest;";
        method GET_URL = "getCodeSourceURL" "()Ljava/net/URL;";
    }
}

/// What the loader gave to the first class that it took from a place.
pub(super) struct Precedent {
    place: Place,
    location: Box<str>,
    protection_domain: Handle,
    /// The manifest and the URL that the loader makes packages from.
    package_source: OnceLock<[Option<Handle>; 2]>,
}

static PRECEDENTS: Mutex<Vec<&'static Precedent>> = Mutex::new(Vec::new());

impl Precedent {
    fn of(place: Place) -> Option<&'static Self> {
        PRECEDENTS.lock().iter().copied().find(|precedent| precedent.place == place)
    }

    /// The loader has defined `class` from `place`.
    pub fn set(place: Place, class: ClassRef, source: Source) {
        let Some((location, domain)) = source.location.zip(source.protection_domain) else { return };
        if class.package.precedent.get().is_none() && place.is_uniform() {
            let precedent = Self::of(place).unwrap_or_else(|| {
                let (location, protection_domain) = (location.into(), class.domain.root(domain));
                let new =
                    &*Box::leak(Box::new(Self { place, location, protection_domain, package_source: OnceLock::new() }));
                PRECEDENTS.lock().push(new);
                new
            });
            class.package.precedent.get_or_init(|| precedent);
        }
    }

    fn source<'a>(&'a self, name: &'a Mutf8) -> Source<'a> {
        let (location, protection_domain) = (Some(&*self.location), Some(self.protection_domain));
        Source { name: Some(name), location, protection_domain, hidden: None }
    }

    /// Does what the loader does for the first class of a package. False if it must do that itself.
    fn open_package(&'static self, thread: &mut Thread, loader: &'static Loader, name: &Mutf8) -> Result<bool> {
        let dotted = |thread: &mut Thread, name| string::from_mutf8(thread, &string::replace_byte(name, b'/', b'.'));
        let (object, package) = (loader.object(), package_of(name));
        let (java_name, package_name) = (dotted(thread, name)?, dotted(thread, package)?);
        if matches!(self.place, Place::Path(_)) && !package.as_bytes().is_empty() {
            let Some([manifest, url]) = self.package_source(thread, loader, name)? else { return Ok(false) };
            DEFINE_PACKAGE.call(thread, values![object, package_name, manifest, url])?;
        }
        CHECK_SIGNERS.call(thread, values![object, java_name, self.protection_domain])?;
        let package = loader.package(package);
        NAME_PACKAGE.call(thread, values![object, package_name, package.module.object()])?;
        package.precedent.get_or_init(|| self);
        Ok(true)
    }

    fn package_source(
        &self,
        thread: &mut Thread,
        loader: &Loader,
        name: &Mutf8,
    ) -> Result<Option<[Option<Handle>; 2]>> {
        if self.package_source.get().is_none() {
            let path = loader.object().and_then(|object| SEARCH_PATH.get(thread, object));
            let file = string::new(thread, &format!("{name}.class"))?;
            let Some(resource) = GET_RESOURCE.call(thread, values![path, file])?.reference() else { return Ok(None) };
            let manifest = GET_MANIFEST.call(thread, values![resource])?.reference();
            let url = GET_URL.call(thread, values![resource])?.reference();
            self.package_source.get_or_init(|| [manifest, url].map(|it| it.map(|it| loader.domain.root(it))));
        }
        Ok(self.package_source.get().copied())
    }
}

impl Loader {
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

    /// For the Java code of the platform or the application loader, which has begun to look for a class of its own.
    pub fn anticipate(&'static self, thread: &mut Thread, name: &Mutf8) -> Result<Option<ClassRef>> {
        let is_own = self.module_with(name).is_some() || Some(self) == Loader::application();
        if is_own { self.load_directly(thread, name) } else { Ok(None) }
    }

    fn define_own(&'static self, thread: &mut Thread, name: &Mutf8) -> Result<Option<ClassRef>> {
        if thread.is_replaying.get() {
            return latent::prepare(thread, self, name);
        }
        let latent = latent::find(self, name).map(|latent| latent.class);
        if let Some(latent) = latent.filter(|latent| latent.admit_directly(thread)) {
            return Ok(Some(latent));
        }
        let Some(place) = Place::among_open(self, name) else { return Ok(None) };
        let precedent = match self.find_package(package_of(name)).and_then(|package| package.precedent.get()) {
            Some(precedent) if precedent.place == place => precedent,
            None if !thread.is_ahead.get() => match Precedent::of(place) {
                Some(precedent) if precedent.open_package(thread, self, name)? => precedent,
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        let source = precedent.source(name);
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
        let Some(precedent) = self.package.precedent.get().filter(|it| it.place.is_settled()) else { return false };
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

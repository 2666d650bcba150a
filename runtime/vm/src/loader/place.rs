//! Where the platform and application loaders find a class, worked out without calling them.

use std::sync::LazyLock;

use tubruk_boot::{ClassPath, Root};
use tubruk_classfile::Mutf8;

use super::Loader;
use super::bytes::ClassBytes;
use super::define::Source;
use super::module::{Module, package_of};
use crate::vm;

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

fn file_name(name: &Mutf8) -> Vec<u8> {
    [name.as_bytes(), b".class"].concat()
}

impl Place {
    /// `None` unless it is certain where `loader`, which delegates no further, finds the class.
    pub fn of(loader: &'static Loader, name: &Mutf8) -> Option<Self> {
        Self::find(loader, name, true)
    }

    /// As [`Place::of`], but opens no jar.
    pub fn among_open(loader: &'static Loader, name: &Mutf8) -> Option<Self> {
        Self::find(loader, name, false)
    }

    fn find(loader: &'static Loader, name: &Mutf8, may_open: bool) -> Option<Self> {
        if let Some(module) = loader.module_with(name) {
            let (name, location) = (module.name.as_deref()?, module.location.get()?);
            let is_patched = vm().options.patch_modules.iter().any(|patch| patch.module == name);
            return (location.starts_with("jrt:/") && !is_patched).then_some(Self::Module(name));
        }
        // Other characters depend on the locale, or would lead out of a folder.
        let is_plain = |part: &[u8]| !part.is_empty() && part.iter().all(|&it| it.is_ascii_graphic() && it != b'.');
        let is_searched =
            Some(loader) == Loader::application() && name.as_bytes().split(|&it| it == b'/').all(is_plain);
        is_searched.then(|| CLASS_PATH.find(&file_name(name), may_open).map(Self::Path))?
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
    pub fn is_folder(self) -> bool {
        matches!(self, Self::Path(root) if root.is_folder())
    }

    /// Once the loader has defined a class from here: whether its choices hold for all others.
    pub fn is_uniform(self) -> bool {
        !matches!(self, Self::Path(root) if root.is_signed() || !CLASS_PATH.confirm(root))
    }

    /// No folder is searched on the way, so a search that has led here once always will.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Path(root) if root.is_behind_folder)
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
    pub(super) fn module_with(&'static self, name: &Mutf8) -> Option<&'static Module> {
        let module = self.find_package(package_of(name))?.module;
        module.location.get().is_some().then_some(module)
    }
}

//! Class loaders: which class each name means to each of them.

pub(crate) mod arena;
mod builtin;
mod bytes;
pub(crate) mod constraints;
mod define;
pub(crate) mod domain;
mod latent;
mod load;
pub mod metaspace;
pub mod module;
mod place;
mod verify;

use std::hash::BuildHasher;
use std::sync::OnceLock;

use hashbrown::HashTable;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxBuildHasher;
use tubruk_abi::ShapeKind;
use tubruk_abi::object::HEADER_SIZE;
use tubruk_classfile::Mutf8;

pub use define::{Hidden, Source, define};
pub use domain::{Domain, all_classes};
pub use load::load_first_classes;
pub(crate) use verify::verify;

use crate::object::string;
use crate::{ClassRef, Handle, Thread, known};
use module::Modules;

/// Where a `ClassLoader` object has the address of its [`Loader`], or zero before it needs one.
const HIDDEN_FIELD: usize = HEADER_SIZE;

pub struct Loader {
    pub domain: &'static Domain,
    object: Option<Handle>,
    /// The boot or the platform loader.
    pub is_privileged: bool,
    /// The classes that this loader has defined or initiated the loading of, but for arrays.
    classes: RwLock<HashTable<ClassRef>>,
    modules: Modules,
}

static BOOT: OnceLock<Loader> = OnceLock::new();
static PLATFORM: OnceLock<&Loader> = OnceLock::new();
static APPLICATION: OnceLock<&Loader> = OnceLock::new();
/// All but the boot loader.
static LOADERS: Mutex<Vec<&'static Loader>> = Mutex::new(Vec::new());

fn hash(name: &Mutf8) -> u64 {
    FxBuildHasher.hash_one(name.as_bytes())
}

impl Loader {
    fn new(object: Option<Handle>) -> Self {
        let is_builtin = |name: &str| object.is_none_or(|it| it.class().loader.is_boot() && it.class().name() == name);
        let is_privileged = is_builtin("jdk/internal/loader/ClassLoaders$PlatformClassLoader");
        let domain = Domain::create(!is_privileged && !is_builtin("jdk/internal/loader/ClassLoaders$AppClassLoader"));
        let object = object.map(|object| domain.root(object));
        Self { domain, object, is_privileged, classes: RwLock::default(), modules: Modules::default() }
    }

    #[inline]
    pub fn boot() -> &'static Self {
        BOOT.get_or_init(|| Self::new(None))
    }

    /// `None` until it has been used.
    pub(crate) fn platform() -> Option<&'static Self> {
        PLATFORM.get().copied()
    }

    /// `None` until it has been used.
    pub(crate) fn application() -> Option<&'static Self> {
        APPLICATION.get().copied()
    }

    /// The boot, the platform or the application loader.
    #[inline]
    pub fn is_builtin(&self) -> bool {
        !self.domain.is_unloadable
    }

    /// The loader behind a `ClassLoader` object. Null means the boot loader.
    pub fn of(thread: &Thread, object: Option<Handle>) -> &'static Self {
        let Some(object) = object else { return Self::boot() };
        assert!(object.class().head.shape.kind == ShapeKind::Loader);
        // SAFETY: the object is a class loader.
        let existing = || unsafe { Self::at(object.address()) };
        let loader = existing().unwrap_or_else(|| {
            let mut loaders = LOADERS.lock();
            existing().unwrap_or_else(|| {
                let loader: &'static Self = Box::leak(Box::new(Self::new(Some(object))));
                loaders.push(loader);
                if loader.is_builtin() {
                    if loader.is_privileged { &PLATFORM } else { &APPLICATION }.get_or_init(|| loader);
                }
                std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
                // SAFETY: a class loader has the hidden field.
                unsafe { object.write(HIDDEN_FIELD, std::ptr::from_ref(loader) as usize) };
                loader
            })
        });
        if loader.unnamed_module().object().is_none()
            && let Some(module) = known::LOADER_UNNAMED_MODULE.get(thread, object)
        {
            loader.unnamed_module().attach(loader, module);
        }
        loader
    }

    /// # Safety
    /// `address` must be that of a `ClassLoader` object.
    pub(crate) unsafe fn at(address: usize) -> Option<&'static Self> {
        // SAFETY: the hidden field is zero or the address of a loader, which lives as long as its object.
        unsafe { ((address + HIDDEN_FIELD) as *const Option<&'static Self>).read_volatile() }
    }

    pub fn object(&self) -> Option<Handle> {
        self.object
    }

    #[inline]
    pub fn is_boot(&self) -> bool {
        self.object.is_none()
    }

    /// The class that this loader already knows by that name.
    pub fn find_loaded(&self, name: &Mutf8) -> Option<ClassRef> {
        self.classes.read().find(hash(name), |class| class.name() == name).copied()
    }

    fn insert(&self, class: ClassRef) {
        self.domain.keep(class.domain);
        self.classes.write().insert_unique(hash(class.name()), class, |class| hash(class.name()));
    }

    /// The loader as error messages name it.
    pub fn describe(&self, thread: &Thread) -> String {
        let Some(object) = self.object else { return "'bootstrap'".into() };
        let name = known::LOADER_NAME_AND_ID.get(thread, object);
        name.map_or_else(|| object.class().to_string(), |name| string::to_rust(thread, name))
    }
}

/// # Safety
/// Nothing may refer to the loaders whose domains are dead.
pub(crate) unsafe fn free_dead_loaders() {
    for loader in LOADERS.lock().extract_if(.., |loader| loader.domain.is_dead()) {
        // SAFETY: `Loader::of` boxed it, and the caller vouches that it is unused.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(loader).cast_mut()) });
    }
}

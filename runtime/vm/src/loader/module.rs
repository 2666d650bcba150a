//! Run-time modules and packages (JVMS 5.3.6).

mod saved;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{LazyLock, OnceLock};

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use tubruk_abi::object::HEADER_SIZE;
use tubruk_classfile::Mutf8;

pub use saved::SavedModules;

use super::Loader;
use crate::{Handle, Thread, known};

pub const BASE: &str = "java.base";

/// Where a `java.lang.Module` has the address of its [`Module`], or zero.
const HIDDEN_FIELD: usize = HEADER_SIZE;

pub struct Module {
    /// Never reused, so that a module can name one that may be unloaded.
    id: u64,
    pub name: Option<String>,
    pub version: OnceLock<String>,
    pub location: OnceLock<String>,
    is_open: bool,
    object: OnceLock<Handle>,
    reads: Mutex<FxHashSet<u64>>,
    reads_all_unnamed: AtomicBool,
}

/// Whom a package is exported to.
#[derive(Clone, Copy)]
pub enum Audience<'a> {
    Everyone,
    AllUnnamed,
    Module(&'a Module),
}

pub struct Package {
    pub module: &'static Module,
    exported_to_all: AtomicBool,
    exported_to_unnamed: AtomicBool,
    exported_to: Mutex<FxHashSet<u64>>,
    /// Where the boot loader found the package's first class.
    pub location: OnceLock<String>,
    pub(super) precedent: OnceLock<&'static super::builtin::Precedent>,
}

/// A loader's modules and packages. Each is boxed, and stays until the loader goes.
pub(super) struct Modules {
    unnamed: Module,
    named: Mutex<FxHashMap<String, Box<Module>>>,
    packages: RwLock<FxHashMap<Box<Mutf8>, Box<Package>>>,
}

static BASE_MODULE: LazyLock<Module> = LazyLock::new(|| Module::new(Some(BASE.into()), false));

pub fn base_module() -> &'static Module {
    &BASE_MODULE
}

/// Whether the class library has described `java.base` yet.
pub(super) fn has_base_module() -> bool {
    BASE_MODULE.object().is_some()
}

/// The package of an internal class name.
pub fn package_of(name: &Mutf8) -> &Mutf8 {
    let bytes = name.as_bytes();
    Mutf8::new(&bytes[..bytes.iter().rposition(|&byte| byte == b'/').unwrap_or(0)])
}

impl Default for Modules {
    fn default() -> Self {
        Self { unnamed: Module::new(None, true), named: Mutex::default(), packages: RwLock::default() }
    }
}

impl Loader {
    pub fn unnamed_module(&self) -> &Module {
        &self.modules.unnamed
    }

    pub fn find_package(&'static self, name: &Mutf8) -> Option<&'static Package> {
        // SAFETY: the box stays in the map for as long as the loader lives.
        self.modules.packages.read().get(name).map(|package| unsafe { &*std::ptr::from_ref(&**package) })
    }

    fn add_package(&'static self, name: &Mutf8, module: &'static Module) {
        self.modules.packages.write().entry(name.to_owned()).or_insert_with(|| Box::new(Package::new(module)));
    }

    /// A package that no named module has claimed is in the unnamed one.
    pub fn package(&'static self, name: &Mutf8) -> &'static Package {
        self.find_package(name).unwrap_or_else(|| {
            self.add_package(name, self.unnamed_module());
            self.package(name)
        })
    }

    /// The names of the packages for which `wanted` holds.
    pub fn package_names(&self, wanted: impl Fn(&Package) -> bool) -> Vec<Box<Mutf8>> {
        self.modules.packages.read().iter().filter(|(_, it)| wanted(it)).map(|(name, _)| (**name).to_owned()).collect()
    }

    pub(super) fn add_base_package(&'static self, name: &Mutf8) {
        self.add_package(name, base_module());
    }

    /// Fails with the reason.
    pub fn define_module(
        &'static self,
        object: Handle,
        name: String,
        is_open: bool,
        packages: &[Box<Mutf8>],
    ) -> Result<&'static Module, String> {
        let mut named = self.modules.named.lock();
        let module = if name == BASE && self.is_boot() && !has_base_module() {
            base_module()
        } else if name == BASE || named.contains_key(&name) {
            return Err(format!("Module {name} is already defined"));
        } else if let Some((package, found)) = packages.iter().find_map(|it| Some((it, self.find_package(it)?))) {
            let other =
                found.module.name.as_ref().map_or("the unnamed module".into(), |it| format!("another module, {it},"));
            return Err(format!(
                "Package {package} for module {name} is already in {other} defined to the class loader"
            ));
        } else {
            let module = named.entry(name.clone()).or_insert(Box::new(Module::new(Some(name), is_open)));
            // SAFETY: the box stays in the map for as long as the loader lives.
            unsafe { &*std::ptr::from_ref(&**module) }
        };
        packages.iter().for_each(|package| self.add_package(package, module));
        module.attach(self, object);
        if module == base_module() {
            let early = super::all_classes().into_iter().filter(|class| class.module() == module);
            early.for_each(|class| known::CLASS_MODULE.set(class.mirror(), object));
        }
        Ok(module)
    }
}

impl Module {
    fn new(name: Option<String>, is_open: bool) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            name,
            version: OnceLock::new(),
            location: OnceLock::new(),
            is_open,
            object: OnceLock::new(),
            reads: Mutex::default(),
            reads_all_unnamed: AtomicBool::new(false),
        }
    }

    /// The module behind a `java.lang.Module`, with its loader.
    pub fn of(thread: &Thread, object: Handle) -> (&'static Self, &'static Loader) {
        let loader = Loader::of(thread, known::MODULE_LOADER.get(thread, object));
        // SAFETY: reading the loader checked the object's class. Its hidden field is zero or a module of that loader.
        let module = unsafe { (object.read::<usize>(HIDDEN_FIELD) as *const Self).as_ref() };
        (module.unwrap_or(loader.unnamed_module()), loader)
    }

    /// Pairs the module with its `java.lang.Module`.
    pub fn attach(&self, loader: &Loader, object: Handle) {
        assert!(object.class() == known::MODULE.loaded());
        self.object.get_or_init(|| loader.domain.root(object));
        // SAFETY: a `java.lang.Module` has the hidden field.
        unsafe { object.write(HIDDEN_FIELD, std::ptr::from_ref(self) as usize) };
    }

    pub fn object(&self) -> Option<Handle> {
        self.object.get().copied()
    }

    /// `None` stands for all unnamed modules.
    pub fn add_reads(&self, other: Option<&Module>) {
        match other {
            Some(other) => _ = self.reads.lock().insert(other.id),
            None => self.reads_all_unnamed.store(true, Relaxed),
        }
    }

    pub(crate) fn reads(&self, other: &Module) -> bool {
        self.name.is_none()
            || other == base_module()
            || other.name.is_none() && self.reads_all_unnamed.load(Relaxed)
            || self.reads.lock().contains(&other.id)
    }
}

impl Package {
    fn new(module: &'static Module) -> Self {
        Self {
            module,
            exported_to_all: AtomicBool::new(module.is_open),
            exported_to_unnamed: AtomicBool::new(false),
            exported_to: Mutex::default(),
            precedent: OnceLock::new(),
            location: OnceLock::new(),
        }
    }

    pub fn export(&self, audience: Audience) {
        match audience {
            Audience::Everyone => self.exported_to_all.store(true, Relaxed),
            Audience::AllUnnamed => self.exported_to_unnamed.store(true, Relaxed),
            Audience::Module(module) => _ = self.exported_to.lock().insert(module.id),
        }
    }

    pub(crate) fn is_exported_to(&self, module: &Module) -> bool {
        self.exported_to_all.load(Relaxed)
            || module.name.is_none() && self.exported_to_unnamed.load(Relaxed)
            || self.exported_to.lock().contains(&module.id)
    }
}

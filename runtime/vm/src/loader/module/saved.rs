//! The tables of the boot layer's modules, in a form that a later run can define them from.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tubruk_classfile::Mutf8;

use super::{BASE, Module, Package, base_module};
use crate::{Handle, Loader, Thread};

/// Modules name each other by their positions here.
#[derive(Serialize, Deserialize)]
pub struct SavedModules<'a>(#[serde(borrow)] Vec<SavedModule<'a>>);

#[derive(Serialize, Deserialize)]
struct SavedModule<'a> {
    name: &'a str,
    version: Option<&'a str>,
    location: Option<&'a str>,
    is_open: bool,
    reads: Vec<u16>,
    reads_all_unnamed: bool,
    #[serde(borrow)]
    packages: Vec<SavedPackage<'a>>,
}

#[derive(Serialize, Deserialize)]
struct SavedPackage<'a> {
    name: &'a [u8],
    exported_to_all: bool,
    exported_to_unnamed: bool,
    exported_to: Vec<u16>,
}

impl Loader {
    pub fn named_modules(&'static self) -> Vec<&'static Module> {
        let named = self.modules.named.lock();
        // SAFETY: the boxes stay in the map for as long as the loader lives.
        let own = named.values().map(|module| unsafe { &*std::ptr::from_ref(&**module) });
        self.is_boot().then(base_module).into_iter().chain(own).collect()
    }
}

impl<'a> SavedModules<'a> {
    /// Encodes the named modules of these loaders, and gives their objects in the same order. It gives `None` if one of
    /// them reads, or exports to, any other module.
    pub fn encode(loaders: &[&'static Loader]) -> Option<(Vec<u8>, Vec<Handle>)> {
        let modules: Vec<_> = loaders.iter().flat_map(|loader| loader.named_modules()).collect();
        let positions: FxHashMap<u64, u16> = modules.iter().map(|module| module.id).zip(0..).collect();
        let positions_of = |ids: &Mutex<FxHashSet<u64>>| -> Option<Vec<u16>> {
            ids.lock().iter().map(|id| positions.get(id).copied()).collect()
        };
        let describe = |module: &&'static Module| {
            Some(SavedModule {
                name: module.name.as_deref()?,
                version: module.version.get().map(String::as_str),
                location: module.location.get().map(String::as_str),
                is_open: module.is_open,
                reads: positions_of(&module.reads)?,
                reads_all_unnamed: module.reads_all_unnamed.load(Relaxed),
                packages: Vec::new(),
            })
        };
        let tables: Vec<_> = loaders.iter().map(|loader| loader.modules.packages.read()).collect();
        let mut saved = modules.iter().map(describe).collect::<Option<Vec<_>>>()?;
        for (name, package) in tables.iter().flat_map(|table| table.iter()) {
            let Some(&position) = positions.get(&package.module.id) else { continue };
            saved[usize::from(position)].packages.push(SavedPackage {
                name: name.as_bytes(),
                exported_to_all: package.exported_to_all.load(Relaxed),
                exported_to_unnamed: package.exported_to_unnamed.load(Relaxed),
                exported_to: positions_of(&package.exported_to)?,
            });
        }
        let objects = modules.iter().map(|module| module.object()).collect::<Option<_>>()?;
        Some((crate::cache::encode(&SavedModules(saved)), objects))
    }

    /// Also gives the bytes that follow.
    pub fn decode(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        postcard::take_from_bytes(bytes).ok()
    }

    /// Defines each module, with its object, to the loader that the object names. Fails with the reason.
    pub fn define(&self, thread: &Thread, objects: &[Handle]) -> Result<(), String> {
        let mut defined = Vec::with_capacity(objects.len());
        for (saved, &object) in self.0.iter().zip(objects) {
            let loader = Module::of(thread, object).1;
            if saved.name == BASE {
                // Other threads are loading classes, and look for none outside its packages once it is defined.
                saved.packages.iter().for_each(|package| loader.add_base_package(Mutf8::new(package.name)));
            }
            let module = loader.define_module(object, saved.name.into(), saved.is_open, &[])?;
            for (cell, text) in [(&module.version, saved.version), (&module.location, saved.location)] {
                text.map(|text| cell.get_or_init(|| text.into()));
            }
            defined.push((module, loader));
        }
        let id = |&position: &u16| defined[usize::from(position)].0.id;
        for (saved, &(module, loader)) in self.0.iter().zip(&defined) {
            module.reads.lock().extend(saved.reads.iter().map(id));
            module.reads_all_unnamed.store(saved.reads_all_unnamed, Relaxed);
            let mut packages = loader.modules.packages.write();
            packages.reserve(saved.packages.len());
            for saved in &saved.packages {
                let entry = packages.entry(Mutf8::new(saved.name).to_owned());
                let package = entry.or_insert_with(|| Box::new(Package::new(module)));
                *package.exported_to.lock() = saved.exported_to.iter().map(id).collect();
                package.exported_to_all.store(saved.exported_to_all, Relaxed);
                package.exported_to_unnamed.store(saved.exported_to_unnamed, Relaxed);
            }
        }
        Ok(())
    }
}

//! Classes that the [replay](crate::replay) has made for the platform and application loaders before they were asked.
//!
//! A latent class is complete, but no dictionary lists it, and it has neither a protection domain nor instances. Other
//! latent classes may extend it, and constants and operations may have resolved to it. It becomes an ordinary class, in
//! place, when its loader defines that name with the same bytes. If the name comes to mean anything else, every latent
//! class is given up.

use std::sync::atomic::Ordering::Release;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tubruk_classfile::Mutf8;

use super::define::{self, Source};
use super::place::Place;
use super::{Loader, constraints};
use crate::compiled::{self, Cause};
use crate::thread::safepoint::stop_world;
use crate::{ClassRef, Result, Thread, exec, replay};

#[derive(Clone, Copy)]
pub(super) struct Latent {
    pub class: ClassRef,
    pub place: Place,
}

/// Those of the application loader, then of the platform loader. A lock also covers additions to the dictionary.
static LATENT: [Mutex<FxHashMap<&Mutf8, Latent>>; 2] = [const { Mutex::new(FxHashMap::with_hasher(FxBuildHasher)) }; 2];

fn table(loader: &Loader) -> Option<&'static Mutex<FxHashMap<&'static Mutf8, Latent>>> {
    (loader.is_builtin() && !loader.is_boot()).then(|| &LATENT[usize::from(loader.is_privileged)])
}

pub(super) fn find(loader: &Loader, name: &Mutf8) -> Option<Latent> {
    table(loader)?.lock().get(name).copied()
}

/// The latent class by that name, or the ordinary one if the program has been quicker.
pub(super) fn prepare(thread: &mut Thread, loader: &'static Loader, name: &Mutf8) -> Result<Option<ClassRef>> {
    if let Some(latent) = find(loader, name) {
        return Ok(Some(latent.class));
    }
    let Some((place, table)) = Place::of(loader, name).zip(table(loader)).filter(|_| !replay::is_supplied(name)) else {
        return Ok(None);
    };
    let Some(bytes) = place.read(name) else { return Ok(None) };
    let class = define::derive(thread, loader, bytes, Source { name: Some(name), ..Source::default() })?;
    class.is_latent.store(true, Release);
    let mut table = table.lock();
    let enter = || {
        crate::vm().compiler.get().inspect(|compiler| compiler.class_defined(class));
        Some(table.entry(class.name()).or_insert(Latent { class, place }).class)
    };
    Ok(loader.find_loaded(name).or_else(enter))
}

pub(super) enum Published {
    Now,
    /// The dictionary already has this class by that name.
    Before(ClassRef),
    /// A loading constraint demands this other class.
    Forbidden(ClassRef),
    /// Another class by that name is latent, and must be admitted or given up first.
    Rival(ClassRef),
}

/// Enters a class in a loader's dictionary. If it was latent, it is no longer.
pub(super) fn publish(loader: &'static Loader, class: ClassRef) -> Published {
    let mut table = table(loader).map(Mutex::lock);
    let latent = table.as_ref().and_then(|table| table.get(class.name())).map(|latent| latent.class);
    if let Some(rival) = latent.filter(|&latent| latent != class) {
        return Published::Rival(rival);
    }
    match constraints::publish(loader, class) {
        Ok(Some(earlier)) => Published::Before(earlier),
        Err(demanded) => Published::Forbidden(demanded),
        Ok(None) => {
            if let Some(table) = table.as_mut().filter(|_| class.is_latent()) {
                table.remove(class.name());
                class.is_latent.store(false, Release);
            }
            Published::Now
        }
    }
}

/// Ends the replay, and undoes all that leads to a latent class. Those classes stay latent for good.
pub(super) fn give_up(thread: &mut Thread) -> Result<()> {
    thread.refuse_if_ahead()?;
    replay::stop(thread);
    stop_world(thread, |_, world| {
        LATENT.iter().for_each(|table| table.lock().clear());
        let loaders = [Loader::platform(), Loader::application()].into_iter().flatten();
        for class in loaders.flat_map(|loader| loader.domain.classes()).filter(|class| !class.is_array()) {
            let forgotten = class.forget_latent_constants(world);
            class.methods.iter().for_each(|method| exec::unlink(world, method, &forgotten));
        }
        compiled::invalidate_all(world, Cause::NewSubtype);
    });
    Ok(())
}

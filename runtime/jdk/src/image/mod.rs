//! The boot image: the module graph and the built-in loaders, which one run saves and later runs restore.
//!
//! The class library has hooks for this in `jdk.internal.misc.CDS`. A run that saves boots exactly as one without a
//! cache does. A record holds the VM's module tables, then an archive whose roots are the modules' objects.

mod audit;
mod key;

use std::num::NonZeroU32;
use std::sync::OnceLock;

use tubruk_vm::archive::{self, Restored, constants, statics};
use tubruk_vm::cache::{Digest, Kind, Outcome};
use tubruk_vm::loader::module::SavedModules;
use tubruk_vm::{ClassRef, Handle, Loader, Result, Thread, errors, monitor, values, vm};

use crate::boot::SYSTEM;
use crate::natives::builtin::{natives, no};

tubruk_vm::known! {
    SYSTEM {
        field BOOT_LAYER: Handle = "bootLayer";
    }
    LOADERS = "jdk/internal/loader/ClassLoaders" {
        field PLATFORM_LOADER: Handle = "PLATFORM_LOADER";
        field APPLICATION_LOADER: Handle = "APP_LOADER";
    }
    ARCHIVED_LAYER = "jdk/internal/module/ArchivedBootLayer" {
        field ARCHIVED: Handle = "archivedBootLayer";
        field LAYER: Handle = "bootLayer";
        method ARCHIVE_LAYER = "archive" "(Ljava/lang/ModuleLayer;)V";
    }
    MODULE_LAYER = "java/lang/ModuleLayer" {
        field CONFIGURATION: Handle = "cf";
    }
    BOOTSTRAP = "jdk/internal/module/ModuleBootstrap" {
        method TAKE_ADDED_MODULES = "addModules" "()Ljava/util/Set;";
        method WARN_OF_INCUBATORS = "checkIncubatingStatus" "(Ljava/lang/module/Configuration;)V";
        method ADD_READS = "addExtraReads" "(Ljava/lang/ModuleLayer;)V";
        method ADD_EXPORTS_AND_OPENS = "addExtraExportsAndOpens" "(Ljava/lang/ModuleLayer;)V";
        method ENABLE_NATIVE_ACCESS = "addEnableNativeAccess" "(Ljava/lang/ModuleLayer;)V";
    }
}

natives! {
    "jdk/internal/misc/CDS" {
        "getCDSConfigStatus" | "needsClassInitBarrier0" => no,
        "getRandomSeedForDumping" => |_: &mut Thread| Ok(0i64),
        "initializeFromArchive" => supply_statics,
        "defineArchivedModules" => define_modules,
    }
}

/// The only release whose boot has been audited.
const AUDITED_FEATURE: &str = "25";
/// Restored objects keep the hashes that the main thread gave them, so it must not give the same ones again.
const RESTORED_HASH_SEED: NonZeroU32 = NonZeroU32::new(0x6c07_8965).unwrap();

/// What waits for the class library to start its module system.
struct Pending {
    tables: SavedModules<'static>,
    /// Its roots are the modules, held for good.
    restored: Restored,
    is_selected: bool,
}

static PENDING: OnceLock<Pending> = OnceLock::new();

/// Restores the image, before any Java code runs. If there is none yet, gives the key to [`save`] one under.
pub fn restore(thread: &mut Thread) -> Result<Option<Digest>> {
    let Some(cache) = vm().cache.as_ref().filter(|_| vm().jdk.feature() == AUDITED_FEATURE) else { return Ok(None) };
    if vm().options.patch_modules.is_empty() {
        constants::enable(audit::CONSTANTS);
    }
    let keys = match key::keys(&vm().options.properties, vm().heap_config.wide) {
        Ok(keys) => keys,
        Err(property) => {
            note(Outcome::Rejected("a flag rules it out"), property);
            return Ok(None);
        }
    };
    let Some(record) = [keys.plain, keys.exact].into_iter().find_map(|key| cache.jdk().get(Kind::BootImage, key))
    else {
        return Ok((keys.may_save && cache.jdk().is_writable()).then_some(keys.exact));
    };
    let Some((tables, objects)) = SavedModules::decode(record) else { return Ok(None) };
    // SAFETY: a shelf holds only what this build saved for this JDK, and the key covers the width.
    let Some(mut restored) = (unsafe { archive::restore(thread, objects, &[])? }) else {
        note(Outcome::Rejected("it does not fit in the young generation"), "the module graph");
        return Ok(None);
    };
    restored.roots.iter_mut().for_each(|module| *module = Loader::boot().domain.root(*module));
    PENDING.get_or_init(|| Pending { tables, restored, is_selected: keys.is_selected });
    monitor::seed_hashes(thread, RESTORED_HASH_SEED);
    note(Outcome::Used, "the module graph");
    Ok(None)
}

/// Call it as soon as the module system is up: no code but the class library's has run by then.
pub fn save(thread: &mut Thread, key: Digest) -> Result<()> {
    let layer = BOOT_LAYER.get(thread, SYSTEM.loaded().mirror());
    ARCHIVE_LAYER.call(thread, values![layer])?;
    let [platform, application] =
        [&PLATFORM_LOADER, &APPLICATION_LOADER].map(|it| Loader::of(thread, it.get(thread, LOADERS.loaded().mirror())));
    // The class library binds a restored layer to the application loader whether or not that has modules.
    let tables = SavedModules::encode(&[Loader::boot(), platform, application]);
    let Some((mut record, modules)) = tables.filter(|_| !application.named_modules().is_empty()) else { return Ok(()) };
    match archive::capture(thread, &modules, &[], &audit::RULES, &mut record) {
        Ok(()) => {
            if let Some(cache) = &vm().cache {
                cache.jdk().put(Kind::BootImage, key, record);
            }
            note(Outcome::Saved, "the module graph");
        }
        Err(refusal) => note(Outcome::Rejected("it fails the audit"), refusal),
    }
    Ok(())
}

fn note(outcome: Outcome, subject: impl std::fmt::Display) {
    if let Some(cache) = &vm().cache {
        cache.note(Kind::BootImage, outcome, || subject.to_string());
    }
}

fn supply_statics(thread: &mut Thread, class: ClassRef) -> Result<()> {
    statics::supply(thread, class);
    Ok(())
}

/// Also does those steps of making the layer that belong to each run, which the class library leaves out here.
fn define_modules(thread: &mut Thread, _platform: Handle, _application: Handle) -> Result<()> {
    let pending = errors::non_null(thread, PENDING.get())?;
    pending
        .tables
        .define(thread, &pending.restored.roots)
        .or_else(|reason| errors::ILLEGAL_STATE.throw(thread, reason))?;
    pending.restored.initialize_classes(thread)?;

    let archived = errors::non_null(thread, ARCHIVED.get(thread, ARCHIVED_LAYER.loaded().mirror()))?;
    let layer = errors::non_null(thread, LAYER.get(thread, archived))?;
    if pending.is_selected {
        TAKE_ADDED_MODULES.call(thread, &[])?;
        WARN_OF_INCUBATORS.call(thread, values![CONFIGURATION.get(thread, layer)])?;
    }
    let steps = [&ADD_READS, &ADD_EXPORTS_AND_OPENS, &ENABLE_NATIVE_ACCESS];
    steps.iter().try_for_each(|step| step.call(thread, values![layer]).map(drop))
}

//! Compiled code and profiles in the on-disk cache.
//!
//! The oracle notes the [`facts`] that a compilation rests on, and [`write`] stores them with the code. In a later run
//! the [`installer`] looks up the [`versions`] of each class that is defined, and installs those whose [`replay`]
//! succeeds. Records refer to classes by [`names`]. New compilations also go by the [`habits`] of earlier runs.
//!
//! Collections call in here, so no thread may reach a safepoint while it holds one of these modules' locks.

pub mod facts;
pub mod habits;
mod installer;
pub mod names;
mod replay;
mod versions;
mod write;

use std::fmt::Display;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tubruk_cache::{Digest, Kind, Outcome, Shelf};
use tubruk_classfile::Kind as Primitive;
use tubruk_code::Code;
use tubruk_codegen::Compiled;
use tubruk_ir::probe::Tier;
use tubruk_vm::compiled::{self, Cause};
use tubruk_vm::{Class, ClassRef, MethodRef, Thread, thread, vm};

pub use installer::supply;
pub use versions::{Version, installed};

use crate::events::Name;
use crate::oracle::Symbols;
use crate::pipeline;
use crate::policy::is_synchronous;
use crate::queue::Request;

const STACK_SIZE: usize = 1 << 20;

static SHELF: OnceLock<&Shelf> = OnceLock::new();
static SHAPE: OnceLock<Digest> = OnceLock::new();
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static IS_READY: AtomicBool = AtomicBool::new(false);

/// `None` if code is neither stored nor loaded.
pub fn shelf() -> Option<&'static Shelf> {
    SHELF.get().copied()
}

pub fn open() {
    let Some(cache) = vm().cache.as_ref().filter(|_| !vm().options.compiler.is_examined()) else { return };
    SHELF.get_or_init(|| cache.program());
    cache.on_save(|_, is_exit| {
        versions::save();
        if is_exit {
            versions::explain();
        }
    });
}

/// Covers all that shapes code besides the VM's build and the classes.
fn code_shape() -> Digest {
    *SHAPE.get_or_init(|| {
        let (options, processor) = (&vm().options, (tubruk_codegen::host_features(), tubruk_vm::exec::kernel_level()));
        let flags = (options.mode, options.finalization, options.verify, &options.compiler);
        Digest::of(format!("{:?} {processor:?} {flags:?}", tubruk_abi::Format::current()).as_bytes())
    })
}

fn note(kind: Kind, outcome: Outcome, subject: &dyn Display) {
    vm().cache.iter().for_each(|cache| cache.note(kind, outcome, || subject.to_string()));
}

/// With one processor, work that is done ahead is no cheaper.
fn is_installed_early() -> bool {
    !is_synchronous() && vm().processor_count() > 1
}

/// Called once some method is warm, as a program that ends before that needs no code.
pub fn begin(thread: &mut Thread) {
    if shelf().is_none() || HAS_BEGUN.load(Relaxed) || HAS_BEGUN.swap(true, Relaxed) {
        return;
    }
    let prepare = |thread: &mut Thread| {
        Primitive::PRIMITIVES.into_iter().chain([Primitive::Void]).map(Class::primitive).for_each(names::defined);
        thread.blocking(pipeline::routines);
        IS_READY.store(true, Release);
    };
    if is_installed_early() {
        let serve = move |thread: &mut Thread| {
            prepare(thread);
            installer::serve(thread);
        };
        // Without the thread, methods are compiled as if there were no cache.
        let _ = thread::spawn(Some(thread), None, STACK_SIZE, |_| (), serve);
    } else {
        prepare(thread);
    }
}

/// Whether the method may have stored code. May collect.
pub fn has_code(thread: &mut Thread, method: MethodRef) -> bool {
    if is_synchronous() {
        begin(thread);
    }
    if IS_READY.load(Acquire) && !is_installed_early() {
        installer::catch_up(thread);
    }
    method.state().compiled.has_stored_code.load(Relaxed)
}

/// Installs stored peak code for a method that has earned promotion, if it has any that can run. May collect.
pub fn supply_peak(thread: &mut Thread, method: MethodRef, loop_entry: Option<u32>) -> bool {
    if !has_code(thread, method) {
        return false;
    }
    versions::excuse_peak(method);
    let is_peak = |code: &Code| code.tier() == Tier::Peak as u8;
    supply(thread, method, loop_entry, false) && compiled::code_for(thread, method, loop_entry).is_some_and(is_peak)
}

/// Lets a compilation name and find all the classes that there are. May collect.
pub fn catch_up(thread: &mut Thread) {
    if IS_READY.load(Acquire) {
        installer::catch_up(thread);
    }
}

pub fn class_defined(class: ClassRef) {
    if shelf().is_some() {
        names::defined(class);
        installer::announce(None);
    }
}

pub fn class_initialized(class: ClassRef) {
    if shelf().is_some() && is_installed_early() {
        installer::announce(Some(class));
    }
}

/// Stores the code of a compilation, whose facts are these.
pub fn store(
    thread: &Thread,
    request: Request,
    symbols: &mut Symbols,
    facts: Vec<facts::Fact>,
    compiled: &Compiled,
) -> Option<Version> {
    let Request { method, loop_entry, tier } = request;
    let (shelf, record) = (shelf()?, write::record(thread, symbols, facts, compiled));
    let key = Digest::of_parts([&code_shape().0[..], &record]);
    shelf.put(Kind::Code, key, record);
    note(Kind::Code, Outcome::Saved, &Name(method));
    let is_first = tier == Tier::First && loop_entry.is_none();
    let first_size =
        if is_first { compiled.image.bytes.len() as u32 } else { method.state().compiled.first_size.load(Relaxed) };
    let (probings, is_stopgap, is_spoiled, is_borrowed) = Default::default();
    let version = Version {
        method: method.index,
        loop_entry,
        tier: tier as u8,
        key,
        first_size,
        probings,
        is_stopgap,
        is_spoiled,
        is_borrowed,
    };
    Some(versions::add(method, version))
}

pub fn replaced(method: MethodRef, code: &Code, successor: &Code) {
    if let Some(version) = versions::retired(code).filter(|_| successor.tier() == Tier::Probing as u8) {
        versions::probed(method, version);
    }
}

pub fn discarded(method: MethodRef, code: &Code, cause: Cause) {
    let Some(version) = versions::retired(code) else { return };
    let is_bad_bet = match cause {
        // What was not resolved yet will not be at that point of the next run either.
        Cause::Trap(trap) => trap.reason != tubruk_ir::Reason::Unresolved as u8,
        Cause::NewSubtype => true,
        _ => false,
    };
    if is_bad_bet {
        versions::spoil(method, version);
    }
}

/// All threads are stopped.
pub fn forget_unloaded() {
    names::forget_unloaded();
    versions::forget_unloaded();
    installer::forget_unloaded();
}

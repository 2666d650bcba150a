//! Accounts for the memory that classes take, and collects when dead loaders may hold too much of it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use tubruk_abi::memory::METADATA;
use tubruk_classfile::ClassFile;
use tubruk_heap::Request;

use super::Domain;
use crate::{Class, Method, Result, Thread, errors, gc, vm};

/// Without `-XX:MetaspaceSize`.
const FIRST_THRESHOLD: usize = 32 << 20;

static USED: AtomicUsize = AtomicUsize::new(0);
static USED_BY_UNLOADABLE: AtomicUsize = AtomicUsize::new(0);
/// The least that unloadable classes have taken since they last caused a collection.
static SURVIVED: AtomicUsize = AtomicUsize::new(0);
pub(super) static LOADED_CLASSES: AtomicU64 = AtomicU64::new(0);
static UNLOADED_CLASSES: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub bytes: usize,
    pub loaded_classes: u64,
    pub unloaded_classes: u64,
}

pub fn usage() -> Usage {
    let (loaded_classes, unloaded_classes) = (LOADED_CLASSES.load(Relaxed), UNLOADED_CLASSES.load(Relaxed));
    Usage { bytes: USED.load(Relaxed), loaded_classes, unloaded_classes }
}

/// Makes room for a class, and returns the bytes to [`charge`] for it.
pub(super) fn make_room(thread: &mut Thread, file: &ClassFile) -> Result<usize> {
    // The surplus stands for the tables that are derived from the file.
    let bytes =
        file.bytes().len() + 4 * size_of::<Class>() + 2 * usize::from(file.method_count()) * size_of::<Method>();
    let limit = vm().options.memory.max_metaspace.unwrap_or(usize::MAX).min(METADATA.len());
    let fits = || USED.load(Relaxed) + bytes <= limit;
    let threshold = vm().options.memory.metaspace_size.unwrap_or(FIRST_THRESHOLD).max(2 * SURVIVED.load(Relaxed));
    if !fits() || USED_BY_UNLOADABLE.load(Relaxed) > threshold {
        let request = Request { full: !fits(), concurrent: fits(), ..Request::default() };
        gc::collect(thread, request, "Metadata GC Threshold");
        SURVIVED.store(USED_BY_UNLOADABLE.load(Relaxed), Relaxed);
    }
    if !fits() {
        gc::collect(thread, Request { clear_soft: true, ..Request::default() }, "Metadata GC Clear Soft References");
    }
    if fits() { Ok(bytes) } else { Err(errors::out_of_memory(thread, "Metaspace")) }
}

pub(super) fn charge(domain: &Domain, bytes: usize) {
    USED.fetch_add(bytes, Relaxed);
    if domain.is_unloadable {
        USED_BY_UNLOADABLE.fetch_add(bytes, Relaxed);
        domain.charged_bytes.fetch_add(bytes, Relaxed);
    }
}

pub(super) fn release(domain: &Domain) {
    let bytes = domain.charged_bytes.load(Relaxed);
    USED.fetch_sub(bytes, Relaxed);
    SURVIVED.fetch_min(USED_BY_UNLOADABLE.fetch_sub(bytes, Relaxed) - bytes, Relaxed);
    UNLOADED_CLASSES.fetch_add(domain.classes().iter().filter(|class| !class.is_array()).count() as u64, Relaxed);
}

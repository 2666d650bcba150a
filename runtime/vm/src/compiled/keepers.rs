//! What keeps compiled code whose frames are in the heap.
//!
//! Such frames refer to their code's *keeper*, an array of the objects and the unloadable classes that it names. The code
//! refers to its keeper weakly, and counts as having frames for as long as that lives.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tubruk_code::Code;

use super::registry::{REGISTRY, Registry};
use super::roots::needed_objects;
use crate::object::allocate;
use crate::{Handle, Result, Thread};

/// The code has a frame on this thread.
#[inline]
pub(crate) fn keeper(thread: &mut Thread, code: &Code) -> Result<Handle> {
    existing(thread, code).map_or_else(|| create(thread, code), Ok)
}

#[inline]
fn existing(thread: &Thread, code: &Code) -> Option<Handle> {
    adopt_weak(thread, code.keeper.load(Acquire))
}

#[inline]
fn adopt_weak(thread: &Thread, address: usize) -> Option<Handle> {
    tubruk_heap::keep_alive(address);
    // SAFETY: collections update what code names, and the keepers.
    unsafe { thread.adopt(address) }
}

#[cold]
fn create(thread: &mut Thread, code: &Code) -> Result<Handle> {
    let objects: Vec<_> = needed_objects(code).map(|object| adopt_weak(thread, object)).collect();
    let keeper = allocate::object_array(thread, &objects)?;
    let mut registry = REGISTRY.lock();
    Ok(existing(thread, code).unwrap_or_else(|| {
        code.keeper.store(keeper.address(), Release);
        let code = registry.entries[&code.id()].code.clone();
        registry.kept.push(code);
        keeper
    }))
}

/// Follows the keepers that a collection has moved, and forgets the dead ones.
pub(super) fn sweep(registry: &mut Registry, is_live: &mut impl FnMut(usize) -> Option<usize>) {
    registry.kept.retain(|code| {
        let keeper = is_live(code.keeper.load(Relaxed));
        code.keeper.store(keeper.unwrap_or(0), Relaxed);
        keeper.is_some()
    });
}

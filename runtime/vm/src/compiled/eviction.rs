//! Making room in a full code cache.
//!
//! Compiled code counts no calls. So when the cache is nearly full, all code goes on *probation*: calls lead to the
//! interpreter, whose first one leads them back. What is still on probation when the cache is full has not been called
//! in between, and is evicted first.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, Release};

use parking_lot::MutexGuard;
use tubruk_code::CacheError;

use super::Cause;
use super::registry::{REGISTRY, Registry};
use super::roots::in_use;
use crate::thread::safepoint::{World, stop_world};
use crate::{Method, MethodRef, Thread};

/// Probation starts when less than this fraction of the cache is free, and an eviction frees at least as much.
const SPARE: usize = 8;
/// Each eviction makes a method wait longer for its next compilation, up to this many discards.
const MAX_BACKOFF: u32 = 64;

static PROBATION: AtomicBool = AtomicBool::new(false);

fn is_nearly_full() -> bool {
    let usage = tubruk_code::usage();
    usage.used > usage.capacity - usage.capacity / SPARE
}

/// Locks the registry at a moment when an image of this size fits the cache.
pub(super) fn make_room(thread: &mut Thread, size: usize) -> Result<MutexGuard<'static, Registry>, CacheError> {
    loop {
        let mut registry = REGISTRY.lock();
        if tubruk_code::has_room(size) {
            if is_nearly_full() && !PROBATION.swap(true, Relaxed) {
                start_probation(&mut registry);
            }
            return Ok(registry);
        }
        drop(registry);
        if size > tubruk_code::usage().capacity / 2 || !stop_world(thread, |_, world| evict(world, size)) {
            return Err(CacheError::Full);
        }
    }
}

fn start_probation(registry: &mut Registry) {
    for (&id, entry) in &registry.entries {
        // SAFETY: code is freed before the methods that it names.
        let method = unsafe { Method::from_word(entry.code.method()) };
        if entry.is_current && method.head.entry.load(Relaxed) == entry.code.entry() {
            registry.on_probation.insert(method.word(), id);
            method.head.budget.store(0, Relaxed);
            method.head.entry.store(tubruk_interpreter::stubs::interpreter_entry(), Release);
        }
    }
}

/// The interpreter is running the method. If it has code on probation, calls lead there again.
pub(super) fn reprieve(method: MethodRef) {
    if PROBATION.load(Relaxed) {
        let mut registry = REGISTRY.lock();
        if let Some(id) = registry.on_probation.remove(&method.word()) {
            method.head.entry.store(registry.entries[&id].code.entry(), Release);
        }
    }
}

/// Frees the cold code, and then the oldest for as long as room is short. Says whether `size` bytes fit now.
fn evict(world: &World, size: usize) -> bool {
    let registry = &mut *REGISTRY.lock();
    let running = in_use(world, registry);
    let is_needed = |id: u32| running.contains(&id);
    let cold: Vec<u32> = registry.on_probation.values().copied().collect();
    for id in cold {
        registry.discard(id, Cause::Evicted);
    }
    PROBATION.store(false, Relaxed);
    registry.free_unless(is_needed);

    let mut others: Vec<u32> = registry.entries.keys().copied().filter(|&id| !is_needed(id)).collect();
    others.sort_unstable();
    for oldest in others.chunks(others.len() / (2 * SPARE) + 1) {
        if tubruk_code::has_room(size) && !is_nearly_full() {
            break;
        }
        oldest.iter().for_each(|&id| registry.discard(id, Cause::Evicted));
        registry.free_unless(is_needed);
    }
    tubruk_code::has_room(size)
}

/// Whether losing its code for this cause makes a method wait longer for the next.
pub(super) fn counts_against(method: MethodRef, cause: Cause) -> bool {
    match cause {
        Cause::ArenaClosed | Cause::StackOverflow => false,
        Cause::Evicted => method.state().compiled.discards() < MAX_BACKOFF,
        _ => true,
    }
}

//! Biased locks. A mark that holds a thread's bias is that thread's to lock and unlock without writing to it.
//!
//! A thread that wants another's biased object stops the owner alone, and gives it a new bias. That revokes all the
//! owner's biases at once, but for the locks that it holds: anyone may replace an expired bias with one atomic
//! instruction. The object that caused the stop gets a hash, which leaves no room for a bias again.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tubruk_abi::object::MARK;
use tubruk_abi::object::mark::{BIASED, COLLECTOR_BITS, PAYLOAD_SHIFT, THIN};

use super::{LockStack, next_hash, replace_mark};
use crate::thread::lock_threads;
use crate::thread::safepoint::handshake;
use crate::{Handle, Thread, ThreadData, vm};

/// How many handshakes a class's objects may cause before no more of them are biased.
const REVOCATIONS_PER_CLASS: u8 = 16;

struct Biases {
    /// Those that have not expired.
    owners: FxHashMap<u32, &'static ThreadData>,
    latest: u32,
}

/// An expired bias is replaced under this lock, so that it cannot be given out again meanwhile.
static BIASES: RwLock<Biases> = RwLock::new(Biases { owners: FxHashMap::with_hasher(FxBuildHasher), latest: 0 });

/// What a new class starts with.
pub(crate) fn allowed_revocations() -> u8 {
    if vm().options.biased_locking { REVOCATIONS_PER_CLASS } else { 0 }
}

pub(super) fn is_allowed(object: Handle) -> bool {
    object.class().head.revocations_left.load(Relaxed) != 0
}

/// Gives a new or stopped thread a new bias, and moves the locks that it holds over to it.
pub(super) fn renew(owner: &'static ThreadData) {
    let biases = &mut *BIASES.write();
    // When the numbers come round again, a thread inherits objects that nobody holds.
    while {
        biases.latest = biases.latest.wrapping_add(1 << PAYLOAD_SHIFT) | BIASED;
        biases.owners.contains_key(&biases.latest)
    } {}
    let old = owner.head.bias.replace(biases.latest);
    biases.owners.remove(&old);
    biases.owners.insert(biases.latest, owner);
    for entry in owner.lock_stack() {
        // SAFETY: the entry is a root, and the caller keeps collections out.
        let word = unsafe { AtomicU32::from_ptr((entry.get() + MARK) as *mut u32) };
        let mark = word.load(Relaxed);
        if mark & !COLLECTOR_BITS == old {
            word.store(mark & COLLECTOR_BITS | biases.latest, Relaxed);
        }
    }
}

pub(super) fn expire(owner: &ThreadData) {
    BIASES.write().owners.remove(&owner.head.bias.take());
}

/// Works towards locking an object whose mark was seen biased. Says whether the thread has the lock now.
pub(super) fn claim(thread: &mut Thread, object: Handle, mark: u32) -> bool {
    let own = thread.head.bias.get();
    mark & !COLLECTOR_BITS == own || take_over(thread, object, mark, if is_allowed(object) { own } else { THIN })
}

/// Works towards replacing the bias in a mark with a hash.
pub(super) fn revoke(thread: &mut Thread, object: Handle, mark: u32) {
    if mark & !COLLECTOR_BITS == thread.head.bias.get() {
        unbias(thread, object, mark, thread);
    } else {
        take_over(thread, object, mark, next_hash(thread) << PAYLOAD_SHIFT);
    }
}

/// Puts `state` in place of another thread's bias if that has expired, and says so. Or else stops the owner.
fn take_over(thread: &mut Thread, object: Handle, mark: u32, state: u32) -> bool {
    let biases = BIASES.read();
    if !biases.owners.contains_key(&(mark & !COLLECTOR_BITS)) {
        return replace_mark(thread, object, mark, mark & COLLECTOR_BITS | state);
    }
    drop(biases);

    let threads = lock_threads(thread);
    let mark = object.mark(thread).load(Acquire);
    let Some(owner) = BIASES.read().owners.get(&(mark & !COLLECTOR_BITS)).copied() else { return false };
    handshake(threads, owner, || {
        if unbias(thread, object, mark, owner) {
            let left = &object.class().head.revocations_left;
            left.store(left.load(Relaxed).saturating_sub(1), Relaxed);
            renew(owner);
        }
    });
    false
}

/// The owner is the current thread or is stopped. Fails if the mark has changed.
fn unbias(thread: &Thread, object: Handle, mark: u32, owner: &ThreadData) -> bool {
    let stack = LockStack::of(owner);
    stack.add(object.address(), 0);
    let lock = if stack.holds(object.address()) { THIN } else { 0 };
    replace_mark(thread, object, mark, mark & COLLECTOR_BITS | next_hash(thread) << PAYLOAD_SHIFT | lock)
}

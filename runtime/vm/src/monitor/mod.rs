//! Object locks: what the inline paths leave to the runtime, and identity hashes.
//!
//! A lock is unlocked, biased, thin or inflated. In each state the holder is the thread with the object on its lock
//! stack, so a lock changes state without its holder's knowledge. Only entries for which that stack has no room are
//! counted in a monitor.

mod bias;
mod inflated;
mod lock_stack;
mod portable;
mod table;
pub mod virtual_thread;
mod wait;

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use tubruk_abi::object::mark::{BIASED, COLLECTOR_BITS, INFLATED, LOCK_MASK, PAYLOAD_SHIFT, THIN, UNLOCKED};

use crate::thread::safepoint::World;
use crate::{Handle, Result, Thread, ThreadData, errors};
pub(crate) use bias::allowed_revocations;
use inflated::{Monitor, Signals};
use lock_stack::LockStack;
pub(crate) use portable::{Counted, SetAside, count_held, hand_over, take_on};
pub(crate) use table::{deflate_idle, visit_roots};
pub(crate) use virtual_thread::Blocked;
pub use wait::{notify, wait};

/// With the lock stack and the bias, all that ties locks to a Java thread.
#[derive(Default)]
pub(crate) struct Locker {
    /// Names the Java thread in a monitor that counts its entries. Never zero, and never used again.
    identity: Cell<u64>,
    /// How many monitors count its entries.
    counted: Cell<usize>,
    signals: Signals,
}

/// What a mark says.
#[derive(Clone, Copy)]
enum State {
    Unlocked,
    Biased,
    Thin,
    Inflated(&'static Monitor),
}

impl State {
    #[inline]
    fn of(mark: u32) -> Self {
        match mark & LOCK_MASK {
            UNLOCKED => Self::Unlocked,
            THIN => Self::Thin,
            _ if mark & BIASED == BIASED => Self::Biased,
            _ => Self::Inflated(table::of_mark(mark)),
        }
    }
}

fn new_identity() -> u64 {
    static IDENTITIES: AtomicU64 = AtomicU64::new(1);
    IDENTITIES.fetch_add(1, Relaxed)
}

/// Gives a new thread its identity.
pub(crate) fn admit(thread: &'static ThreadData) {
    thread.locker.identity.set(new_identity());
    bias::renew(thread);
}

/// Ends the biases of a thread that holds no lock.
pub(crate) fn dismiss(thread: &ThreadData) {
    bias::expire(thread);
}

pub fn enter(thread: &mut Thread, object: Handle) {
    if let Some(monitor) = enter_or_find_contended(thread, object) {
        monitor.sleep_to_acquire(thread, object);
        add_entries(thread, monitor, object, 1);
    }
}

/// Enters unless that would mean sleeping.
pub(crate) fn try_enter(thread: &mut Thread, object: Handle) -> bool {
    enter_or_find_contended(thread, object).is_none()
}

fn enter_or_find_contended(thread: &mut Thread, object: Handle) -> Option<&'static Monitor> {
    let stack = LockStack::of(thread.data());
    while stack.has_room(1) {
        let mark = object.mark(thread).load(Acquire);
        let locked = match State::of(mark) {
            State::Unlocked => {
                let is_fresh = mark & !COLLECTOR_BITS == 0 && bias::is_allowed(object);
                replace_mark(thread, object, mark, mark | if is_fresh { thread.head.bias.get() } else { THIN })
            }
            State::Biased => bias::claim(thread, object, mark),
            _ if stack.holds(object.address()) => true,
            _ => break,
        };
        if locked {
            stack.add(object.address(), 1);
            return None;
        }
    }
    let monitor = inflate(thread, object);
    if !holds_lock(thread, object) && !monitor.spin_to_lock() {
        return Some(monitor);
    }
    add_entries(thread, monitor, object, 1);
    None
}

/// Records entries of a monitor that the thread has acquired.
fn add_entries(thread: &ThreadData, monitor: &Monitor, object: Handle, entries: usize) {
    let stack = LockStack::of(thread);
    if stack.has_room(entries) && monitor.entries_of(thread) == 0 {
        stack.add(object.address(), entries);
    } else {
        monitor.set_entries(thread, take_entries(thread, monitor, object) + entries);
    }
}

/// Forgets the thread's entries, and says how many there were.
fn take_entries(thread: &ThreadData, monitor: &Monitor, object: Handle) -> usize {
    match monitor.entries_of(thread) {
        0 => LockStack::of(thread).remove(object.address(), usize::MAX),
        counted => {
            monitor.set_entries(thread, 0);
            counted
        }
    }
}

pub fn exit(thread: &mut Thread, object: Handle) -> Result<()> {
    if try_exit(thread, object) { Ok(()) } else { not_owner(thread) }
}

/// Gives up one entry. Returns false if the thread has none.
pub fn try_exit(thread: &Thread, object: Handle) -> bool {
    let stack = LockStack::of(thread);
    let is_last = if stack.remove(object.address(), 1) == 1 {
        !stack.holds(object.address())
    } else {
        let Some(monitor) = monitor_of(thread, object).filter(|it| it.entries_of(thread) != 0) else { return false };
        let left = monitor.entries_of(thread) - 1;
        monitor.set_entries(thread, left);
        left == 0
    };
    if is_last {
        let unlock = |mark| (mark & LOCK_MASK == THIN).then_some(mark & !LOCK_MASK);
        if let Err(State::Inflated(monitor)) =
            object.mark(thread).fetch_update(Release, Acquire, unlock).map_err(State::of)
        {
            monitor.release();
        }
    }
    true
}

/// Runs `action` with the object's monitor held.
pub fn synchronized<R>(thread: &mut Thread, object: Handle, action: impl FnOnce(&mut Thread) -> R) -> R {
    enter(thread, object);
    let result = action(thread);
    try_exit(thread, object);
    result
}

pub fn holds_lock(thread: &Thread, object: Handle) -> bool {
    is_held_by(thread, object, thread)
}

fn is_held_by(thread: &Thread, object: Handle, holder: &ThreadData) -> bool {
    LockStack::of(holder).holds(object.address())
        || monitor_of(thread, object).is_some_and(|monitor| monitor.entries_of(holder) != 0)
}

/// Which thread holds the object's monitor.
pub fn owner(thread: &Thread, world: &World, object: Handle) -> Option<&'static ThreadData> {
    world.threads().find(|holder| is_held_by(thread, object, holder))
}

/// The objects whose monitors a stopped thread holds.
pub fn held_by(thread: &Thread, _: &World, holder: &ThreadData) -> Vec<Handle> {
    held_objects(thread, holder)
}

fn held_objects(thread: &Thread, holder: &ThreadData) -> Vec<Handle> {
    let mut addresses = LockStack::of(holder).objects();
    if holder.locker.counted.get() != 0 {
        addresses.extend(table::objects_counted_for(holder));
    }
    // SAFETY: lock stacks and monitors are roots.
    addresses.into_iter().map(|address| unsafe { thread.adopt_object(address) }).collect()
}

/// Gives up the monitors that native code left entered on a thread that is ending.
pub(crate) fn release_all(thread: &mut Thread) {
    for object in held_objects(thread, thread) {
        while try_exit(thread, object) {}
    }
}

/// It is a safepoint, for the hash takes the place of any bias.
pub fn identity_hash(thread: &mut Thread, object: Handle) -> i32 {
    loop {
        let mark = object.mark(thread).load(Acquire);
        match State::of(mark) {
            State::Inflated(monitor) => return monitor.hash() as i32,
            State::Biased => bias::revoke(thread, object, mark),
            _ if mark >> PAYLOAD_SHIFT != 0 => return (mark >> PAYLOAD_SHIFT) as i32,
            _ => _ = replace_mark(thread, object, mark, mark | next_hash(thread) << PAYLOAD_SHIFT),
        }
    }
}

/// Zero if the object has not been hashed.
pub(crate) fn existing_hash(thread: &Thread, object: Handle) -> u32 {
    let mark = object.mark(thread).load(Acquire);
    match State::of(mark) {
        State::Inflated(monitor) => monitor.hash(),
        State::Biased => 0,
        State::Unlocked | State::Thin => mark >> PAYLOAD_SHIFT,
    }
}

/// Restarts the thread's sequence of identity hashes.
pub fn seed_hashes(thread: &Thread, seed: std::num::NonZeroU32) {
    thread.hash_seed.set(seed.get());
}

/// Never zero.
fn next_hash(thread: &Thread) -> u32 {
    let mut state = thread.hash_seed.get();
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    thread.hash_seed.set(state);
    (state >> PAYLOAD_SHIFT).max(1)
}

fn not_owner(thread: &mut Thread) -> Result<()> {
    errors::ILLEGAL_MONITOR_STATE.throw(thread, "current thread is not owner")
}

#[inline]
fn replace_mark(thread: &Thread, object: Handle, old: u32, new: u32) -> bool {
    object.mark(thread).compare_exchange(old, new, AcqRel, Relaxed).is_ok()
}

fn monitor_of(thread: &Thread, object: Handle) -> Option<&'static Monitor> {
    match State::of(object.mark(thread).load(Acquire)) {
        State::Inflated(monitor) => Some(monitor),
        _ => None,
    }
}

/// The monitor stays the object's until the next safepoint, and beyond that while it is held or awaited. The object
/// gets a hash first, so that it is not biased again after deflation.
fn inflate(thread: &mut Thread, object: Handle) -> &'static Monitor {
    loop {
        let hash = identity_hash(thread, object) as u32;
        let mark = object.mark(thread).load(Acquire);
        if let State::Inflated(monitor) = State::of(mark) {
            return monitor;
        }
        let monitor = table::allocate(object.address(), hash, mark & LOCK_MASK == THIN);
        if replace_mark(thread, object, mark, mark & COLLECTOR_BITS | table::payload(monitor) | INFLATED) {
            return monitor;
        }
        table::discard(monitor);
    }
}

//! Object monitors: what the inline thin-lock paths leave to the runtime, `wait` and `notify`, and identity hashes.
//!
//! Any thread may inflate a thin lock. It cannot know the owner, so the monitor starts with an anonymous one. The
//! real owner still has the object on its lock stack, and claims the monitor when it next uses it.

mod table;

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::time::{Duration, Instant};

use parking_lot::lock_api::RawMutex as _;
use tubruk_abi::object::mark::{INFLATED, LOCK_MASK, PAYLOAD_SHIFT, THIN, UNLOCKED};
use tubruk_abi::thread::LOCK_STACK_SIZE;

use crate::thread::Status;
use crate::thread::safepoint::World;
use crate::{Handle, Result, Thread, ThreadData, errors};
use table::{ANONYMOUS, Monitor};
pub(crate) use table::{deflate_idle, visit_roots};

/// How often a thread looks at another's thin lock before it inflates it.
const SPINS: u32 = 64;

pub fn enter(thread: &mut Thread, object: Handle) {
    let mut spins = 0;
    loop {
        let mark = object.mark(thread).load(Acquire);
        let (count, stack) = (thread.head.lock_count.get(), thread.lock_stack());
        let has_room = count < LOCK_STACK_SIZE;
        let locked = match mark & LOCK_MASK {
            UNLOCKED if has_room => object.mark(thread).compare_exchange(mark, mark | THIN, Acquire, Relaxed).is_ok(),
            THIN if has_room && stack.last().is_some_and(|top| top.get() == object.address()) => true,
            THIN if spins < SPINS && !on_lock_stack(thread, object) => {
                spins += 1;
                std::hint::spin_loop();
                false
            }
            _ => {
                let monitor = inflate(thread, object);
                return enter_inflated(thread, monitor, object);
            }
        };
        if locked {
            thread.head.locks[count + 1].set(object.address());
            return thread.head.lock_count.set(count + 1);
        }
    }
}

fn enter_inflated(thread: &mut Thread, monitor: &'static Monitor, object: Handle) {
    if !owns(thread, monitor, object) {
        acquire(thread, monitor, object);
    }
    monitor.entries.store(monitor.entries.load(Relaxed) + 1, Relaxed);
}

fn acquire(thread: &mut Thread, monitor: &'static Monitor, object: Handle) {
    if !monitor.lock.try_lock() {
        monitor.users.fetch_add(1, Relaxed);
        thread.blocker.store(object.address(), Relaxed);
        thread.blocking_as(Status::Blocked, || monitor.lock.lock());
        thread.blocker.store(0, Relaxed);
        monitor.users.fetch_sub(1, Relaxed);
    }
    monitor.owner.store(thread.address(), Relaxed);
}

pub fn exit(thread: &mut Thread, object: Handle) -> Result<()> {
    if try_exit(thread, object) { Ok(()) } else { not_owner(thread) }
}

/// Gives up one entry. Returns false if the thread has none.
pub fn try_exit(thread: &Thread, object: Handle) -> bool {
    let mark = object.mark(thread);
    if mark.load(Acquire) & LOCK_MASK == THIN {
        let entries = thread.lock_stack().iter().filter(|entry| entry.get() == object.address()).count();
        let unlock = |mark| (mark & LOCK_MASK == THIN).then_some(mark & !LOCK_MASK);
        if entries == 0 {
            return false;
        } else if entries > 1 || mark.fetch_update(Release, Relaxed, unlock).is_ok() {
            remove_from_lock_stack(thread, object, 1);
            return true;
        }
    }
    let Some(monitor) = inflated(thread, object).filter(|monitor| owns(thread, monitor, object)) else { return false };
    let entries = monitor.entries.load(Relaxed) - 1;
    monitor.entries.store(entries, Relaxed);
    if entries == 0 {
        monitor.release();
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
    on_lock_stack(thread, object) || inflated(thread, object).is_some_and(|monitor| monitor.is_owned_by(thread))
}

/// Which thread holds the object's monitor.
pub fn owner(thread: &Thread, world: &World, object: Handle) -> Option<&'static ThreadData> {
    let monitor = inflated(thread, object);
    world.threads().find(|it| on_lock_stack(it, object) || monitor.is_some_and(|monitor| monitor.is_owned_by(it)))
}

/// The objects whose monitors a stopped thread holds.
pub fn held_by(thread: &Thread, _: &World, holder: &ThreadData) -> Vec<Handle> {
    let mut addresses: Vec<usize> = holder.lock_stack().iter().map(|entry| entry.get()).collect();
    addresses.dedup();
    addresses.extend(table::owned_by(holder).iter().map(|monitor| monitor.object.load(Relaxed)));
    // SAFETY: lock stacks and monitors are roots.
    addresses.into_iter().map(|address| unsafe { thread.adopt_object(address) }).collect()
}

/// Gives up the monitors that native code left entered on a thread that is ending.
pub(crate) fn release_all(thread: &mut Thread) {
    while let Some(top) = thread.lock_stack().last() {
        // SAFETY: the lock stack holds roots.
        let object = unsafe { thread.adopt_object(top.get()) };
        assert!(try_exit(thread, object));
    }
    for monitor in table::owned_by(thread) {
        monitor.entries.store(0, Relaxed);
        monitor.release();
    }
}

pub fn wait(thread: &mut Thread, object: Handle, timeout: Option<Duration>) -> Result<()> {
    if !holds_lock(thread, object) {
        return not_owner(thread);
    }
    if thread.take_interrupt() {
        return errors::INTERRUPTED.throw_plain(thread);
    }
    let (data, monitor) = (thread.data(), inflate(thread, object));
    assert!(owns(thread, monitor, object));
    let status = if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting };
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));

    data.notified.store(false, SeqCst);
    data.blocker.store(object.address(), Relaxed);
    monitor.users.fetch_add(1, Relaxed);
    monitor.queues.lock().waiting.push_back(data);
    let entries = monitor.entries.swap(0, Relaxed);
    thread.set_status_of(data, status);
    monitor.release();
    data.waits.waited.measure(|| {
        while !data.notified.load(SeqCst) && !thread.is_interrupted() && deadline.is_none_or(|end| Instant::now() < end)
        {
            thread.blocking(|| data.wake_up.park(deadline));
        }
    });
    acquire(thread, monitor, object);
    thread.set_status_of(data, Status::Runnable);
    monitor.entries.store(entries, Relaxed);
    monitor.users.fetch_sub(1, Relaxed);
    data.blocker.store(0, Relaxed);

    // A thread that was both notified and interrupted returns normally, so that the notification is not lost.
    if !data.notified.load(SeqCst) {
        monitor.queues.lock().waiting.retain(|other| other.address() != data.address());
        if thread.take_interrupt() {
            return errors::INTERRUPTED.throw_plain(thread);
        }
    }
    Ok(())
}

/// Notifies up to `count` waiting threads.
pub fn notify(thread: &mut Thread, object: Handle, count: usize) -> Result<()> {
    if !holds_lock(thread, object) {
        return not_owner(thread);
    }
    if let Some(monitor) = inflated(thread, object) {
        let queues = &mut *monitor.queues.lock();
        for waiter in queues.waiting.drain(..count.min(queues.waiting.len())) {
            waiter.notified.store(true, SeqCst);
            thread.set_status_of(waiter, Status::Blocked);
            queues.notified.push(waiter);
            monitor.has_notified.store(true, Relaxed);
        }
    }
    Ok(())
}

pub fn identity_hash(thread: &Thread, object: Handle) -> i32 {
    let word = object.mark(thread);
    loop {
        let mark = word.load(Acquire);
        let (holder, old, shift) = if mark & LOCK_MASK == INFLATED {
            let hash = &table::get(mark >> PAYLOAD_SHIFT).hash;
            (hash, hash.load(Relaxed), 0)
        } else {
            (word, mark, PAYLOAD_SHIFT)
        };
        if old >> shift != 0 {
            return (old >> shift) as i32;
        }
        let _ = holder.compare_exchange(old, old | next_hash(thread) << shift, Relaxed, Relaxed);
    }
}

fn next_hash(thread: &Thread) -> u32 {
    let mut state = thread.hash_seed.get();
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    thread.hash_seed.set(state);
    state >> PAYLOAD_SHIFT
}

fn not_owner(thread: &mut Thread) -> Result<()> {
    errors::ILLEGAL_MONITOR_STATE.throw(thread, "current thread is not owner")
}

fn inflated(thread: &Thread, object: Handle) -> Option<&'static Monitor> {
    let mark = object.mark(thread).load(Acquire);
    (mark & LOCK_MASK == INFLATED).then(|| table::get(mark >> PAYLOAD_SHIFT))
}

fn inflate(thread: &Thread, object: Handle) -> &'static Monitor {
    loop {
        let mark = object.mark(thread).load(Acquire);
        if mark & LOCK_MASK == INFLATED {
            return table::get(mark >> PAYLOAD_SHIFT);
        }
        let (index, monitor) = table::allocate(object.address(), mark >> PAYLOAD_SHIFT, mark & LOCK_MASK == THIN);
        let new_mark = table::with_payload(mark, index) | INFLATED;
        if object.mark(thread).compare_exchange(mark, new_mark, AcqRel, Relaxed).is_ok() {
            return monitor;
        }
        table::discard(index);
    }
}

/// Whether the thread owns the monitor, which it claims first if that is due.
fn owns(thread: &Thread, monitor: &Monitor, object: Handle) -> bool {
    if monitor.owner.load(Relaxed) == ANONYMOUS && on_lock_stack(thread, object) {
        monitor.entries.store(remove_from_lock_stack(thread, object, usize::MAX), Relaxed);
        monitor.owner.store(thread.address(), Relaxed);
    }
    monitor.is_owned_by(thread)
}

fn on_lock_stack(thread: &ThreadData, object: Handle) -> bool {
    thread.lock_stack().iter().any(|entry| entry.get() == object.address())
}

/// Removes up to `limit` of the object's entries, and says how many.
fn remove_from_lock_stack(thread: &Thread, object: Handle, limit: usize) -> usize {
    let (stack, mut removed) = (thread.lock_stack(), 0);
    for (index, entry) in stack.iter().enumerate() {
        if entry.get() == object.address() && removed < limit {
            removed += 1;
        } else {
            stack[index - removed].set(entry.get());
        }
    }
    thread.head.lock_count.set(stack.len() - removed);
    removed
}

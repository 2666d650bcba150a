//! What threads are doing and which locks they hold and want, all seen at one moment.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use tubruk_classfile::Kind;
use tubruk_vm::exec::{self, Frame, Stack, continuation};
use tubruk_vm::known::{THREAD, THREAD_HOLDER, THREAD_STATUS};
use tubruk_vm::monitor::virtual_thread::{self, CONTINUATION, VIRTUAL_THREAD};
use tubruk_vm::object::allocate;
use tubruk_vm::thread::safepoint::{World, stop_world};
use tubruk_vm::thread::{Delays, Status, lock_threads};
use tubruk_vm::{Handle, Result, Thread, ThreadData, gc, known, monitor, values};

use super::threads;
use crate::natives::stack;
use crate::threads::{carrier_of, data_of, java_threads};

known! {
    THREAD {
        field PARK_BLOCKER: Handle = "parkBlocker";
    }
    SYNCHRONIZER = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        field SYNCHRONIZER_OWNER: Handle = "exclusiveOwnerThread";
    }
    INFO = "java/lang/management/ThreadInfo" {}
    DUMPED = "jdk/internal/vm/ThreadSnapshot" {
        field DUMPED_NAME: Handle = "name";
        field DUMPED_STATUS: i32 = "threadStatus";
        field DUMPED_CARRIER: Handle = "carrierThread";
        field DUMPED_STACK: Handle = "stackTrace";
        field DUMPED_LOCKS: Handle = "locks";
        field DUMPED_BLOCKER_KIND: i32 = "blockerTypeOrdinal";
        field DUMPED_BLOCKER: Handle = "blockerObject";
    }
    DUMPED_LOCK = "jdk/internal/vm/ThreadSnapshot$ThreadLock" {
        field DUMPED_LOCK_DEPTH: i32 = "depth";
        field DUMPED_LOCK_OBJECT: Handle = "obj";
    }
}

const INFO_CONSTRUCTOR: &str = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ\
    [Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I[Ljava/lang/Object;)V";
/// Added to the status of a thread that is running native code.
const IN_NATIVE: i32 = 0x0040_0000;
const UNKNOWN_DEPTH: i32 = -1;

/// Contention monitoring is on.
pub static SHOWS_TIMES: AtomicBool = AtomicBool::new(false);

pub fn show_times(_: &mut Thread, enabled: bool) -> Result<()> {
    SHOWS_TIMES.store(enabled, Relaxed);
    Ok(())
}

pub fn reset_times(thread: &mut Thread) -> Result<()> {
    lock_threads(thread).iter().flat_map(|data| [&data.waits.blocked, &data.waits.waited]).for_each(Delays::reset_time);
    Ok(())
}

fn status(thread: &Thread, object: Handle) -> i32 {
    THREAD_HOLDER.get(thread, object).map_or(Status::New as i32, |fields| THREAD_STATUS.get(fields))
}

/// The virtual thread whose frames a stopped thread is running.
fn carried(thread: &Thread, data: &ThreadData) -> Option<Handle> {
    // SAFETY: the cell is a root.
    continuation::is_carrying(data).then(|| unsafe { thread.adopt(data.head.java_thread.get()) }).flatten()
}

/// What a thread is blocked, waiting or parked on.
#[derive(Clone, Copy)]
struct Wanted {
    lock: Handle,
    owner: Option<Handle>,
    is_monitor: bool,
}

fn wanted(thread: &Thread, world: &World, object: Handle) -> Option<Wanted> {
    wanted_in(thread, world, object, status(thread, object), data_of(object).and_then(ThreadData::blocker))
}

/// `blocker` is the object whose monitor the thread is entering or waiting on.
fn wanted_in(thread: &Thread, world: &World, object: Handle, status: i32, blocker: Option<Handle>) -> Option<Wanted> {
    if status == Status::Parked as i32 || status == Status::TimedParked as i32 {
        let lock = PARK_BLOCKER.get(thread, object)?;
        let owner = SYNCHRONIZER.has_instance(lock).then(|| SYNCHRONIZER_OWNER.get(thread, lock)).flatten();
        return Some(Wanted { lock, owner, is_monitor: false });
    }
    let lock = thread.local(blocker?);
    let owner = monitor::owner(thread, world, lock).and_then(|data| carried(thread, data).or(data.object()));
    let owner = owner.map(|owner| thread.local(owner));
    Some(Wanted { lock, owner, is_monitor: true })
}

#[derive(Clone, Copy)]
struct Detail {
    depth: usize,
    monitors: bool,
    synchronizers: bool,
}

struct Snapshot {
    object: Handle,
    carrier: Option<Handle>,
    status: i32,
    wanted: Option<Wanted>,
    /// Counts, and times in milliseconds.
    blocked: (u64, i64),
    waited: (u64, i64),
    frames: Vec<Frame>,
    monitors: Vec<(Option<Handle>, i32)>,
    synchronizers: Vec<Option<Handle>>,
}

/// What the frames have locked, with their depths.
fn monitors_in(thread: &Thread, stack: Stack, blocker: Option<Handle>) -> Vec<(Option<Handle>, i32)> {
    let locks = exec::frame_locks(thread, stack).into_iter().zip(0..);
    let locks = locks.flat_map(|(locks, depth)| locks.into_iter().map(move |lock| (Some(lock), depth)));
    locks.filter(|lock| Handle::address_of(lock.0) != Handle::address_of(blocker)).collect()
}

/// With the depth of the frame that locked each. Those of frames beyond `shown` are left out.
fn held_monitors(thread: &Thread, world: &World, data: &ThreadData, shown: usize) -> Vec<(Option<Handle>, i32)> {
    if continuation::is_carrying(data) {
        return monitors_in(thread, Stack::platform(data), None)
            .into_iter()
            .filter(|it| (it.1 as usize) < shown)
            .collect();
    }
    let held = monitor::held_by(thread, world, data);
    let mut is_placed: FxHashMap<_, _> = held.iter().map(|lock| (lock.address(), false)).collect();
    let mut monitors = Vec::new();
    for (depth, locks) in exec::frame_locks(thread, Stack::platform(data)).into_iter().enumerate() {
        for lock in locks {
            if let Some(is_placed) = is_placed.get_mut(&lock.address()) {
                *is_placed = true;
                monitors.extend((depth < shown).then_some((Some(lock), depth as i32)));
            }
        }
    }
    let unplaced = held.into_iter().filter(|lock| !is_placed[&lock.address()]);
    monitors.into_iter().chain(unplaced.map(|lock| (Some(lock), UNKNOWN_DEPTH))).collect()
}

/// `None` if it is not alive.
fn virtual_snapshot(thread: &Thread, world: &World, object: Handle, detail: Detail) -> Option<Snapshot> {
    let data = carrier_of(thread, object);
    let carrier = data.and_then(ThreadData::object).map(|carrier| thread.local(carrier));
    let status = match virtual_thread::status(object) {
        Some(Status::New | Status::Terminated) => return None,
        Some(status) => status as i32,
        None => carrier.map_or(Status::Runnable as i32, |carrier| status(thread, carrier)),
    };
    let read = |stack: Stack, blocker: Option<Handle>| {
        (stack::snapshot(thread, stack, detail.depth), monitors_in(thread, stack, blocker), blocker)
    };
    let (frames, monitors, blocker) = match data {
        Some(data) => read(Stack::current(data), data.blocker()),
        None => continuation::inspect(thread, CONTINUATION.get(thread, object)?, read).unwrap_or_default(),
    };
    let (wanted, none) = (wanted_in(thread, world, object, status, blocker), (0, -1));
    let synchronizers = Vec::new();
    Some(Snapshot { object, carrier, status, wanted, blocked: none, waited: none, frames, monitors, synchronizers })
}

fn snapshot(thread: &Thread, world: &World, object: Handle, detail: Detail) -> Option<Snapshot> {
    if VIRTUAL_THREAD.has_instance(object) {
        return virtual_snapshot(thread, world, object, detail);
    }
    let data = data_of(object)?;
    let frames = stack::snapshot(thread, Stack::platform(data), detail.depth);
    // A carrier shows as waiting for its virtual thread.
    let carried = carried(thread, data).map(|it| Wanted { lock: it, owner: Some(it), is_monitor: true });
    let status = if carried.is_some() { Status::Waiting as i32 } else { status(thread, object) };
    let is_in_native = status == Status::Runnable as i32
        && data.address() != thread.address()
        && exec::frames(data).next().is_some_and(|frame| frame.method.is_native());
    let totals = |it: &Delays| (it.count(), if SHOWS_TIMES.load(Relaxed) { it.time().as_millis() as i64 } else { -1 });
    let monitors = if detail.monitors { held_monitors(thread, world, data, frames.len()) } else { Vec::new() };
    Some(Snapshot {
        object,
        carrier: None,
        status: if is_in_native { status | IN_NATIVE } else { status },
        wanted: carried.or_else(|| wanted(thread, world, object)),
        blocked: totals(&data.waits.blocked),
        waited: totals(&data.waits.waited),
        frames,
        monitors,
        synchronizers: Vec::new(),
    })
}

/// The synchronizers that are held, by their owner's address.
fn owned_synchronizers(thread: &Thread, world: &World) -> FxHashMap<usize, Vec<Option<Handle>>> {
    let mut owned = FxHashMap::<_, Vec<_>>::default();
    for lock in SYNCHRONIZER.if_loaded().map_or_else(Vec::new, |class| gc::instances_of(thread, world, class)) {
        if let Some(owner) = SYNCHRONIZER_OWNER.get(thread, lock) {
            owned.entry(owner.address()).or_default().push(Some(lock));
        }
    }
    owned
}

fn snapshots(thread: &mut Thread, objects: &[Option<Handle>], detail: Detail) -> Vec<Option<Snapshot>> {
    stop_world(thread, |thread, world| {
        let owned = if detail.synchronizers { owned_synchronizers(thread, world) } else { FxHashMap::default() };
        let take = |object: Handle| {
            let synchronizers = owned.get(&object.address()).cloned().unwrap_or_default();
            Some(Snapshot { synchronizers, ..snapshot(thread, world, object, detail)? })
        };
        objects.iter().map(|object| object.and_then(take)).collect()
    })
}

fn new_info(thread: &mut Thread, snapshot: Option<Snapshot>) -> Result<Option<Handle>> {
    let Some(Snapshot { object, status, wanted, blocked, waited, frames, monitors, synchronizers, .. }) = snapshot
    else {
        return Ok(None);
    };
    let stack = stack::elements(thread, &frames)?;
    let (monitors, depths): (Vec<_>, Vec<_>) = monitors.into_iter().unzip();
    let depths = allocate::primitive_array(thread, Kind::Int, &depths)?;
    let monitors = allocate::object_array(thread, &monitors)?;
    let synchronizers = allocate::object_array(thread, &synchronizers)?;
    let (lock, owner) = (wanted.map(|it| it.lock), wanted.and_then(|it| it.owner));
    let arguments = values![
        object,
        status,
        lock,
        owner,
        blocked.0,
        blocked.1,
        waited.0,
        waited.1,
        stack,
        monitors,
        depths,
        synchronizers
    ];
    INFO.construct(thread, INFO_CONSTRUCTOR, arguments).map(Some)
}

/// Without `ids`, of all threads. A negative depth has no limit.
pub fn dump(
    thread: &mut Thread,
    ids: Option<Handle>,
    monitors: bool,
    synchronizers: bool,
    depth: i32,
) -> Result<Handle> {
    let objects = match ids.map(|ids| ids.elements(thread).to_vec()) {
        Some(ids) => threads::with_ids(thread, &ids),
        None => java_threads(thread).into_iter().map(Some).collect(),
    };
    let detail = Detail { depth: usize::try_from(depth).unwrap_or(usize::MAX), monitors, synchronizers };
    let snapshots = snapshots(thread, &objects, detail);
    let class = INFO.get(thread)?;
    allocate::array_from(thread, class, snapshots, new_info)
}

pub fn fill(thread: &mut Thread, ids: Handle, depth: i32, results: Handle) -> Result<()> {
    let infos = dump(thread, Some(ids), false, false, depth)?.references(thread);
    infos.into_iter().take(results.length()).enumerate().for_each(|(index, info)| results.set_element(index, info));
    Ok(())
}

/// The constants of `ThreadSnapshot.BlockerLockType`.
enum BlockerKind {
    Parked,
    Entering,
    Waiting,
}

/// One thread of what `HotSpotDiagnosticMXBean.dumpThreads` writes, or null if it has ended.
pub fn for_dump_file(thread: &mut Thread, object: Handle) -> Result<Option<Handle>> {
    let detail = Detail { depth: usize::MAX, monitors: true, synchronizers: false };
    let Some(snapshot) = snapshots(thread, &[Some(object)], detail).pop().flatten() else { return Ok(None) };
    let (dumped, lock_class) = (DUMPED.allocate(thread)?, DUMPED_LOCK.get(thread)?);
    let locks = allocate::array_from(thread, lock_class, snapshot.monitors, |thread, (object, depth)| {
        let lock = DUMPED_LOCK.allocate(thread)?;
        DUMPED_LOCK_OBJECT.set(lock, object);
        DUMPED_LOCK_DEPTH.set(lock, depth);
        Ok(lock)
    })?;
    DUMPED_LOCKS.set(dumped, locks);
    DUMPED_STACK.set(dumped, stack::elements(thread, &snapshot.frames)?);
    DUMPED_NAME.set(dumped, known::THREAD_NAME.get(thread, object));
    DUMPED_CARRIER.set(dumped, snapshot.carrier);
    DUMPED_STATUS.set(dumped, snapshot.status & !IN_NATIVE);
    if let Some(wanted) = snapshot.wanted {
        let kind = match (wanted.is_monitor, snapshot.status == Status::Blocked as i32) {
            (false, _) => BlockerKind::Parked,
            (true, true) => BlockerKind::Entering,
            (true, false) => BlockerKind::Waiting,
        };
        DUMPED_BLOCKER_KIND.set(dumped, kind as i32);
        DUMPED_BLOCKER.set(dumped, wanted.lock);
    }
    Ok(Some(dumped))
}

/// The threads that wait for each other's locks, or null.
pub fn deadlocked(thread: &mut Thread, with_synchronizers: bool) -> Result<Option<Handle>> {
    let objects = java_threads(thread);
    let waits_for: Vec<_> = stop_world(thread, |thread, world| {
        let indexes: FxHashMap<_, _> = objects.iter().enumerate().map(|(index, it)| (it.address(), index)).collect();
        let owner = |&object: &Handle| {
            let wanted = wanted(thread, world, object)?;
            let is_blocked = status(thread, object) == Status::Blocked as i32;
            let owner = wanted.owner.filter(|_| if wanted.is_monitor { is_blocked } else { with_synchronizers })?;
            // A thread that has just got its monitor still names it.
            indexes.get(&owner.address()).copied().filter(|_| !(wanted.is_monitor && owner.is(object)))
        };
        objects.iter().map(owner).collect()
    });
    let found: Vec<_> = on_cycles(&waits_for).into_iter().map(|index| objects[index]).collect();
    (!found.is_empty()).then(|| threads::array(thread, &found)).transpose()
}

/// The nodes on the cycles of a graph in which each node has at most one successor.
fn on_cycles(successors: &[Option<usize>]) -> Vec<usize> {
    let (mut seen, mut found) = (vec![false; successors.len()], Vec::new());
    for start in 0..successors.len() {
        let (mut path, mut next) = (Vec::new(), Some(start));
        while let Some(node) = next.filter(|&node| !seen[node]) {
            seen[node] = true;
            path.push(node);
            next = successors[node];
        }
        found.extend(path.into_iter().skip_while(|&node| Some(node) != next));
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cycle_leaves_out_the_nodes_that_lead_into_it() {
        let successors = [Some(1), Some(2), Some(1), None, Some(3), Some(2), Some(6)];
        assert_eq!(super::on_cycles(&successors), [1, 2, 6]);
    }
}

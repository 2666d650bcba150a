//! Where monitors live: among the metadata, so that a mark's payload is a monitor's address. They are never freed.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tubruk_abi::object::MARK;
use tubruk_abi::object::mark::{COLLECTOR_BITS, PAYLOAD_MASK, PAYLOAD_SHIFT};

use super::Monitor;
use crate::ThreadData;
use crate::loader::arena;
use crate::thread::safepoint::World;

const CHUNK_SIZE: usize = 8 << 10;

struct Monitors {
    used: Vec<&'static Monitor>,
    free: Vec<&'static Monitor>,
}

static MONITORS: Mutex<Monitors> = Mutex::new(Monitors { used: Vec::new(), free: Vec::new() });

/// `mark` is inflated.
#[inline]
pub(super) fn of_mark(mark: u32) -> &'static Monitor {
    // SAFETY: only `payload` makes the payload of an inflated mark.
    unsafe { &*((mark & PAYLOAD_MASK) as usize as *const Monitor) }
}

pub(super) fn payload(monitor: &'static Monitor) -> u32 {
    std::ptr::from_ref(monitor) as usize as u32
}

pub(super) fn allocate(object: usize, hash: u32, is_locked: bool) -> &'static Monitor {
    let mut monitors = MONITORS.lock();
    if monitors.free.is_empty() {
        monitors.free.extend(arena::take_chunk(CHUNK_SIZE).step_by(size_of::<Monitor>()).map(|address| {
            // SAFETY: the chunk is ours for good, and is aligned for monitors.
            &*unsafe { &mut *(address as *mut std::mem::MaybeUninit<Monitor>) }.write(Monitor::default())
        }));
    }
    let monitor = monitors.free.pop().expect("a chunk holds several monitors");
    monitor.assign(object, hash, is_locked);
    monitors.used.push(monitor);
    monitor
}

/// Takes back a monitor that never reached its object's mark.
pub(super) fn discard(monitor: &'static Monitor) {
    let mut monitors = MONITORS.lock();
    let position = monitors.used.iter().rposition(|&used| std::ptr::eq(used, monitor)).expect("the monitor is in use");
    monitors.used.swap_remove(position);
    monitors.free.push(monitor);
}

pub(super) fn objects_counted_for(thread: &ThreadData) -> Vec<usize> {
    let monitors = MONITORS.lock();
    monitors.used.iter().filter(|it| it.entries_of(thread) != 0).map(|it| it.object.load(Relaxed)).collect()
}

pub(crate) fn deflate_idle(_: &World) {
    let Monitors { used, free } = &mut *MONITORS.lock();
    for monitor in used.extract_if(.., |monitor| monitor.is_idle()) {
        let mark = (monitor.object.load(Relaxed) + MARK) as *mut u32;
        // SAFETY: the monitor kept its object alive, and no other thread runs.
        unsafe { *mark = *mark & COLLECTOR_BITS | monitor.hash() << PAYLOAD_SHIFT };
        free.push(monitor);
    }
}

pub(crate) fn visit_roots(visit: &mut impl FnMut(*mut usize)) {
    MONITORS.lock().used.iter().for_each(|monitor| visit(monitor.object.as_ptr()));
}

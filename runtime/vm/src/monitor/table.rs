//! The side table of inflated monitors, indexed by a mark's payload.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};

use parking_lot::lock_api::RawMutex as _;
use parking_lot::{Mutex, RawMutex};
use tubruk_abi::object::MARK;
use tubruk_abi::object::mark::{LOCK_MASK, PAYLOAD_SHIFT};

use crate::ThreadData;
use crate::thread::safepoint::World;

/// The owner of a monitor that was inflated from a thin lock, until the real one claims it.
pub(super) const ANONYMOUS: usize = 1;

const CHUNK_SIZE: usize = 512;
const CHUNK_COUNT: usize = (1 << (u32::BITS - PAYLOAD_SHIFT)) / CHUNK_SIZE;

pub(super) struct Monitor {
    pub lock: RawMutex,
    /// The owning thread's address, [`ANONYMOUS`] or zero.
    pub owner: AtomicUsize,
    /// How often the owner has entered.
    pub entries: AtomicUsize,
    /// Threads that are blocked on the monitor or waiting in it.
    pub users: AtomicU32,
    pub hash: AtomicU32,
    /// A root. Zero while the monitor is free.
    pub object: AtomicUsize,
    pub queues: Mutex<Queues>,
    pub has_notified: AtomicBool,
}

#[derive(Default)]
pub(super) struct Queues {
    pub waiting: VecDeque<&'static ThreadData>,
    /// These are woken when the monitor is released: any sooner, they would only block on it.
    pub notified: Vec<&'static ThreadData>,
}

impl Monitor {
    fn new() -> Self {
        Self {
            lock: RawMutex::INIT,
            owner: AtomicUsize::new(0),
            entries: AtomicUsize::new(0),
            users: AtomicU32::new(0),
            hash: AtomicU32::new(0),
            object: AtomicUsize::new(0),
            queues: Mutex::default(),
            has_notified: AtomicBool::new(false),
        }
    }

    pub fn is_owned_by(&self, thread: &ThreadData) -> bool {
        self.owner.load(Relaxed) == thread.address()
    }

    /// The caller owns the monitor.
    pub fn release(&self) {
        let mut notified = Vec::new();
        if self.has_notified.load(Relaxed) {
            self.has_notified.store(false, Relaxed);
            notified = std::mem::take(&mut self.queues.lock().notified);
        }
        self.owner.store(0, Relaxed);
        // SAFETY: the lock is held. It has no notion of an owner, so another thread may have taken it on our behalf.
        unsafe { self.lock.unlock() };
        notified.iter().for_each(|thread| thread.wake_up.unpark());
    }
}

static CHUNKS: [AtomicPtr<Monitor>; CHUNK_COUNT] = [const { AtomicPtr::new(std::ptr::null_mut()) }; CHUNK_COUNT];

struct Indexes {
    used: Vec<u32>,
    free: Vec<u32>,
}

static INDEXES: Mutex<Indexes> = Mutex::new(Indexes { used: Vec::new(), free: Vec::new() });

#[inline]
pub(super) fn get(index: u32) -> &'static Monitor {
    let chunk = CHUNKS[index as usize / CHUNK_SIZE].load(Acquire);
    // SAFETY: an index is handed out only after its chunk is stored, and chunks are never freed.
    unsafe { &*chunk.add(index as usize % CHUNK_SIZE) }
}

pub(super) fn allocate(object: usize, hash: u32, locked: bool) -> (u32, &'static Monitor) {
    let mut indexes = INDEXES.lock();
    let index = indexes.free.pop().unwrap_or_else(|| {
        let index = indexes.used.len();
        if index.is_multiple_of(CHUNK_SIZE) {
            let chunk: Vec<_> = (0..CHUNK_SIZE).map(|_| Monitor::new()).collect();
            CHUNKS[index / CHUNK_SIZE].store(chunk.leak().as_mut_ptr(), Release);
        }
        index as u32
    });
    indexes.used.push(index);
    let monitor = get(index);
    monitor.object.store(object, Relaxed);
    monitor.hash.store(hash, Relaxed);
    if locked {
        monitor.lock.lock();
        monitor.owner.store(ANONYMOUS, Relaxed);
    }
    (index, monitor)
}

/// Frees a monitor that never reached its object's mark.
pub(super) fn discard(index: u32) {
    let (monitor, mut indexes) = (get(index), INDEXES.lock());
    if monitor.lock.is_locked() {
        monitor.release();
    }
    let position = indexes.used.iter().rposition(|&used| used == index).expect("the monitor is in use");
    indexes.used.swap_remove(position);
    indexes.free.push(index);
}

/// An unlocked mark with the same age.
pub(super) fn with_payload(mark: u32, payload: u32) -> u32 {
    mark & ((1 << PAYLOAD_SHIFT) - 1) & !LOCK_MASK | payload << PAYLOAD_SHIFT
}

pub(super) fn owned_by(thread: &ThreadData) -> Vec<&'static Monitor> {
    INDEXES.lock().used.iter().map(|&index| get(index)).filter(|monitor| monitor.is_owned_by(thread)).collect()
}

pub(crate) fn deflate_idle(_: &World) {
    let Indexes { used, free } = &mut *INDEXES.lock();
    free.extend(used.extract_if(.., |&mut index| {
        let monitor = get(index);
        let idle = !monitor.lock.is_locked() && monitor.users.load(Relaxed) == 0;
        if idle {
            let mark = (monitor.object.swap(0, Relaxed) + MARK) as *mut u32;
            // SAFETY: the monitor kept its object alive, and no other thread runs.
            unsafe { *mark = with_payload(*mark, monitor.hash.load(Relaxed)) };
        }
        idle
    }));
}

pub(crate) fn visit_roots(visit: &mut impl FnMut(*mut usize)) {
    INDEXES.lock().used.iter().for_each(|&index| visit(get(index).object.as_ptr()));
}

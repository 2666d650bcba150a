//! The use of each pool of memory: now, at its peak, and around the latest collections.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tubruk_heap::{Pause, PauseKind};

use crate::loader::metaspace;
use crate::{Thread, vm};

/// Collections beyond this many are forgotten if nobody takes them.
const MAX_UNREAD: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    Eden,
    Survivor,
    Old,
    Metaspace,
    Code,
}

impl Pool {
    pub const ALL: [Self; 5] = [Self::Eden, Self::Survivor, Self::Old, Self::Metaspace, Self::Code];
}

/// In bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub used: usize,
    pub committed: usize,
    pub max: Option<usize>,
}

/// In the order of [`Pool::ALL`].
pub type Snapshot = [Usage; Pool::ALL.len()];

#[derive(Clone, Copy, Debug)]
pub struct Collection {
    pub full: bool,
    /// Counts from one, apart for young and full collections.
    pub number: u64,
    pub cause: &'static str,
    /// Since the VM started.
    pub ended: Duration,
    pub duration: Duration,
    pub before: Snapshot,
    pub after: Snapshot,
}

struct History {
    peaks: Snapshot,
    /// Young, then full.
    latest: [Option<Collection>; 2],
    /// `None` until somebody watches.
    unread: Option<VecDeque<Collection>>,
}

const UNUSED: Usage = Usage { used: 0, committed: 0, max: None };
static HISTORY: Mutex<History> =
    Mutex::new(History { peaks: [UNUSED; Pool::ALL.len()], latest: [None; 2], unread: None });
static COLLECTED: Condvar = Condvar::new();

pub fn snapshot() -> Snapshot {
    let (heap, code, classes) = (vm().heap.usage(), tubruk_code::usage(), metaspace::usage().bytes);
    let space = |it: tubruk_heap::PoolUsage| Usage { used: it.used, committed: it.committed, max: Some(it.max) };
    let snapshot = [
        space(heap.eden),
        space(heap.survivor),
        space(heap.old),
        Usage { used: classes, committed: classes, max: vm().options.max_metaspace },
        Usage { used: code.used, committed: code.committed, max: Some(code.capacity) },
    ];
    for (peak, now) in HISTORY.lock().peaks.iter_mut().zip(snapshot) {
        *peak = Usage { used: peak.used.max(now.used), committed: peak.committed.max(now.committed), ..now };
    }
    snapshot
}

/// Use only falls at a collection, which takes a snapshot first, so no peak is missed.
pub fn peak(pool: Pool) -> Usage {
    snapshot();
    HISTORY.lock().peaks[pool as usize]
}

pub fn reset_peak(pool: Pool) {
    HISTORY.lock().peaks[pool as usize] = UNUSED;
    snapshot();
}

pub fn latest(full: bool) -> Option<Collection> {
    HISTORY.lock().latest[usize::from(full)]
}

/// Starts keeping collections for [`next_unread`]. Says whether this is the first call.
pub fn watch() -> bool {
    let mut history = HISTORY.lock();
    let is_first = history.unread.is_none();
    history.unread.get_or_insert_default();
    is_first
}

/// Waits for a collection that has not been returned yet.
pub fn next_unread(thread: &mut Thread) -> Collection {
    thread.blocking(|| {
        let mut history = HISTORY.lock();
        loop {
            match history.unread.as_mut().and_then(VecDeque::pop_front) {
                Some(collection) => return collection,
                None => COLLECTED.wait(&mut history),
            }
        }
    })
}

pub(super) fn record(before: Snapshot, pause: &Pause, cause: &'static str) {
    let (full, duration) = (pause.kind == PauseKind::Full, pause.duration);
    let (totals, ended) = (vm().heap.totals(), vm().started.elapsed());
    let number = if full { totals.full.count } else { totals.young.count };
    let collection = Collection { full, number, cause, ended, duration, before, after: snapshot() };
    let mut history = HISTORY.lock();
    history.latest[usize::from(full)] = Some(collection);
    if let Some(unread) = history.unread.as_mut().filter(|unread| unread.len() < MAX_UNREAD) {
        unread.push_back(collection);
        COLLECTED.notify_one();
    }
}

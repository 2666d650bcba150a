//! The use of each pool of memory: now, at its peak, and around the latest collections.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tubruk_heap::{Collector, Pause, PauseKind, Total};

use super::names;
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

/// Which bean a pause counts for, in the order of [`names::Names::collectors`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Young,
    Old,
    Concurrent,
}

impl Kind {
    /// `None` for a pause that is the end of a young one.
    fn of(pause: &Pause) -> Option<Self> {
        match (pause.kind, vm().heap_config.collector()) {
            (PauseKind::Young | PauseKind::Mixed, _) => Some(Self::Young),
            (PauseKind::InitialMark, Collector::G1) => None,
            (PauseKind::Remark | PauseKind::Cleanup, Collector::G1) => Some(Self::Concurrent),
            _ => Some(Self::Old),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Collection {
    pub kind: Kind,
    /// Counts from one, apart for each kind.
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
    /// For each kind.
    latest: [Option<Collection>; 3],
    totals: [Total; 3],
    /// `None` until somebody watches.
    unread: Option<VecDeque<Collection>>,
}

const UNUSED: Usage = Usage { used: 0, committed: 0, max: None };
static HISTORY: Mutex<History> = Mutex::new(History {
    peaks: [UNUSED; Pool::ALL.len()],
    latest: [None; _],
    totals: [Total { count: 0, time: Duration::ZERO }; _],
    unread: None,
});
static COLLECTED: Condvar = Condvar::new();

fn with_heap(mut snapshot: Snapshot, heap: &tubruk_heap::Usage) -> Snapshot {
    for (pool, it) in [(Pool::Eden, heap.eden), (Pool::Survivor, heap.survivor), (Pool::Old, heap.old)] {
        snapshot[pool as usize] = Usage { used: it.used, committed: it.committed, max: Some(it.max) };
    }
    snapshot
}

pub fn snapshot() -> Snapshot {
    let (code, classes) = (tubruk_code::usage(), metaspace::usage().bytes);
    let mut snapshot = with_heap([UNUSED; _], &vm().heap.usage());
    snapshot[Pool::Metaspace as usize] =
        Usage { used: classes, committed: classes, max: vm().options.memory.max_metaspace };
    snapshot[Pool::Code as usize] = Usage { used: code.used, committed: code.committed, max: Some(code.capacity) };
    HISTORY.lock().note_peaks(snapshot);
    snapshot
}

impl History {
    fn note_peaks(&mut self, snapshot: Snapshot) {
        for (peak, now) in self.peaks.iter_mut().zip(snapshot) {
            *peak = Usage { used: peak.used.max(now.used), committed: peak.committed.max(now.committed), ..now };
        }
    }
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

pub fn latest(kind: Kind) -> Option<Collection> {
    HISTORY.lock().latest[kind as usize]
}

pub fn total(kind: Kind) -> Total {
    HISTORY.lock().totals[kind as usize]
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

/// `before` is the snapshot from before the first of the pauses.
pub(super) fn record(before: Snapshot, pauses: &[Pause], requested: &'static str) {
    let after = snapshot();
    let mut history = HISTORY.lock();
    for pause in pauses {
        let Some(kind) = Kind::of(pause) else {
            history.totals[Kind::Young as usize].time += pause.duration;
            continue;
        };
        let total = &mut history.totals[kind as usize];
        *total = Total { count: total.count + 1, time: total.time + pause.duration };
        let collection = Collection {
            kind,
            number: total.count,
            cause: names::cause(pause, requested),
            ended: pause.started - vm().started + pause.duration,
            duration: pause.duration,
            before: with_heap(before, &pause.before),
            after: with_heap(after, &pause.after),
        };
        history.note_peaks(collection.before);
        history.latest[kind as usize] = Some(collection);
        if let Some(unread) = history.unread.as_mut().filter(|unread| unread.len() < MAX_UNREAD) {
            unread.push_back(collection);
            COLLECTED.notify_one();
        }
    }
}

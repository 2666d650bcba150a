//! What is remembered of a method from one compilation to the next.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use parking_lot::Mutex;

/// Dropped when the method is unloaded.
#[derive(Default)]
pub struct MethodState {
    /// How many budgets the interpreter has spent. This and the next six are the compiler's to keep.
    pub budgets: AtomicU32,
    /// How many budgets have ended in loops that no compiled code could take over.
    pub loop_budgets: AtomicU32,
    /// When the method was first called, in milliseconds from the VM's start, wrapping.
    pub first_call_time: AtomicU32,
    /// The bytes of machine code that the first tier last made of it.
    pub first_size: AtomicU32,
    /// A compilation is waiting or under way.
    pub is_queued: AtomicBool,
    pub is_refused: AtomicBool,
    /// An earlier run has left code for it in the cache.
    pub has_stored_code: AtomicBool,
    pub(super) discards: AtomicU32,
    /// The position, the reason and the count of each failed speculation.
    failures: Mutex<Vec<(u32, u8, u16)>>,
}

impl MethodState {
    /// How often code for this method has been discarded.
    pub fn discards(&self) -> u32 {
        self.discards.load(Relaxed)
    }

    /// How often a speculation about this method's instruction has failed, wherever the method was inlined.
    pub fn failures(&self, bci: u32, reason: u8) -> u32 {
        self.failures.lock().iter().find(|it| (it.0, it.1) == (bci, reason)).map_or(0, |it| it.2.into())
    }

    /// The position and the reason of each.
    pub fn failed_speculations(&self) -> Vec<(u32, u8)> {
        self.failures.lock().iter().map(|it| (it.0, it.1)).collect()
    }

    pub(super) fn record_failure(&self, bci: u32, reason: u8) {
        let mut failures = self.failures.lock();
        match failures.iter_mut().find(|it| (it.0, it.1) == (bci, reason)) {
            Some((_, _, count)) => *count = count.saturating_add(1),
            None => failures.push((bci, reason, 1)),
        }
    }
}

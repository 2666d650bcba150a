//! What generated code and the runtime must agree on about references, and the flags of one run decide.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static WIDE: AtomicBool = AtomicBool::new(false);
static SNAPSHOT: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Format {
    /// A reference in the heap is a full address, and not a compressed one.
    pub wide: bool,
    /// While the collector marks, each reference that a store overwrites is logged, as is each referent that is read.
    pub snapshot: bool,
}

impl Format {
    #[inline]
    pub fn current() -> Format {
        Format { wide: WIDE.load(Relaxed), snapshot: SNAPSHOT.load(Relaxed) }
    }

    /// Must come before any object is laid out or code is made.
    pub fn select(self) {
        WIDE.store(self.wide, Relaxed);
        SNAPSHOT.store(self.snapshot, Relaxed);
    }
}

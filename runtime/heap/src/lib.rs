//! The Java heap and its collectors. `docs/memory.md` describes the policies.
//!
//! The VM uses [`Heap`] and the barriers, and is seen only through [`Runtime`]. `heap` decides how deeply to collect,
//! with the arithmetic of `sizing`. `serial` composes the collector from parts that do not know each other:
//! `evacuator`, `marker`, `compactor`, `references` and `verifier`. They work on the spaces of `generations` and the
//! side tables of `cards` and `bitmap`.

mod ages;
mod barrier;
mod bitmap;
mod cards;
mod compactor;
mod config;
mod evacuator;
mod generations;
mod heap;
mod mapping;
mod marker;
mod object;
mod references;
mod report;
mod runtime;
mod serial;
mod sizing;
mod slot_copy;
mod space;
mod verifier;
mod worklist;

pub use barrier::{
    WIDE_HEAP_START, copy_references, dirty_cards, is_marking, keep_alive, load_reference, log_overwritten,
    store_reference,
};
pub use config::{Collector, HeapConfig, HeapError, MAX_HEAP_SIZE, MAX_WIDE_HEAP_SIZE};
pub use heap::Heap;
pub use object::object_size;
pub use report::{
    Cause, ConcurrentEvent, ConcurrentPhase, Exhaustion, Pause, PauseKind, PoolUsage, Report, Request, Total, Totals,
    Usage,
};
pub use runtime::{Host, Phase, RootVisitor, Runtime};
pub use verifier::POISON;

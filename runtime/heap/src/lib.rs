//! The Java heap and its collectors. `docs/memory.md` describes the policies.
//!
//! The VM uses [`Heap`] and the barriers, and is seen only through [`Runtime`] and [`Host`]. `policy` decides what each
//! pause does, with the arithmetic of `sizing`, and `background` works between pauses. `collectors` composes the five
//! collectors from parts that are written once: `evacuator`, `marker`, `compactor`, `sweeper`, `references` and
//! `verifier`. Those work on the spaces of `generations` and `old` and on the side `tables`, and share their work
//! through `gang` and `pool`.

mod ages;
mod background;
mod barrier;
mod bitmap;
mod card;
mod cards;
mod claims;
mod collectors;
mod compactor;
mod config;
mod evacuator;
mod figures;
mod gang;
mod gate;
mod generations;
mod heap;
mod mapping;
mod marker;
mod object;
mod old;
mod policy;
mod pool;
mod references;
mod remembered;
mod report;
mod runtime;
mod sizing;
mod slot_copy;
mod snapshot;
mod space;
mod stopwatch;
mod sweeper;
mod sync;
mod tables;
mod verifier;
mod width;
mod worklist;

pub use barrier::{copy_references, dirty_cards, load_reference, store_reference};
pub use config::{Collector, HeapConfig, HeapError, MAX_HEAP_SIZE, MAX_WIDE_HEAP_SIZE};
pub use heap::Heap;
pub use object::{map_references, object_size};
pub use report::{
    Cause, ConcurrentEvent, ConcurrentPhase, Exhaustion, Pause, PauseKind, PoolUsage, Report, Request, Total, Totals,
    Usage,
};
pub use runtime::{Host, Phase, RootVisitor, Runtime};
pub use snapshot::{is_marking, keep_alive, log_overwritten};
pub use verifier::POISON;
pub use width::WIDE_HEAP_START;

//! Turns what a marking left unmarked into gaps. It reads only the bitmap, so neighbouring dead objects make one gap.

use crate::object::{MAX_GAP, pieces};
use crate::tables::Tables;
use std::ops::Range;

/// The bytes that one step covers, so that a pause never waits long for it.
const STEP: usize = 128 << 10;

/// Takes one step from the start of `unswept`, and gives each new gap in order.
///
/// # Safety
/// The range is in the old generation, and its live objects are marked.
pub unsafe fn sweep(tables: &Tables, unswept: &mut Range<usize>, mut found: impl FnMut(Range<usize>)) {
    let (marks, stop) = (tables.marks.bits(), unswept.end.min(unswept.start + STEP));
    while unswept.start < stop {
        let start = marks.find(unswept.start..stop, false);
        // A gap may run past the step, and a step never ends inside a dead object.
        let end = if start < stop { marks.find(start..unswept.end, true) } else { stop };
        unswept.start = end;
        // SAFETY: the caller's promise.
        unsafe { tables.fill(start..end) };
        pieces(start..end, MAX_GAP).for_each(&mut found);
    }
}

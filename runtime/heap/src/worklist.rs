//! The pending work of a trace. Long arrays are taken a slice at a time, so they do not flood the stack.

use crate::object::each_slot;
use std::ops::Range;

/// In bytes.
const SLICE: usize = 1024;

#[derive(Default)]
pub struct Worklist<T> {
    pub stack: Vec<T>,
    long_runs: Vec<Range<usize>>,
}

impl<T> Worklist<T> {
    /// Pushes what `select` makes of each slot, now or in a later [`Worklist::refill`].
    #[inline(always)]
    pub fn scan(&mut self, run: Range<usize>, mut select: impl FnMut(usize) -> Option<T>) {
        if run.end > run.start + SLICE {
            return self.long_runs.push(run);
        }
        each_slot(run, |slot| {
            if let Some(item) = select(slot) {
                self.stack.push(item);
            }
        });
    }

    /// Scans one more slice of a long array, if there is any.
    #[inline]
    pub fn refill(&mut self, select: impl FnMut(usize) -> Option<T>) -> bool {
        let Some(run) = self.long_runs.pop() else { return false };
        let middle = run.end.min(run.start + SLICE);
        if middle < run.end {
            self.long_runs.push(middle..run.end);
        }
        self.scan(run.start..middle, select);
        true
    }
}

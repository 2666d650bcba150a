//! The pending work of one worker. Long arrays are taken a slice at a time, so they do not flood the stack.

use std::ops::Range;

/// In bytes.
pub const SLICE: usize = 1024;
/// A worker looks up from its work, to share it or to stop, after this many items.
pub const ITEMS_PER_GLANCE: usize = 256;

#[derive(Default)]
pub struct Worklist {
    pub stack: Vec<usize>,
    /// Slots that have not been looked at.
    pub long_runs: Vec<Range<usize>>,
}

impl Worklist {
    pub fn is_empty(&self) -> bool {
        self.stack.is_empty() && self.long_runs.is_empty()
    }

    #[inline]
    pub fn next_slice(&mut self) -> Option<Range<usize>> {
        let run = self.long_runs.pop()?;
        let middle = run.end.min((run.start | (SLICE - 1)) + 1);
        if middle < run.end {
            self.long_runs.push(middle..run.end);
        }
        Some(run.start..middle)
    }

    /// Gives up about half. The oldest items go, as they tend to lead to the most work.
    #[cold]
    pub fn split(&mut self) -> Option<Self> {
        const MOST: usize = 4096;
        let mut half = Self::default();
        match &mut self.long_runs[..] {
            [run] if run.len() > 2 * SLICE => {
                let middle = (run.start + run.len() / 2) & !(SLICE - 1);
                half.long_runs.push(middle..std::mem::replace(&mut run.end, middle));
            }
            [] | [_] if self.stack.len() > 2 * MOST => half.stack = self.stack.split_off(self.stack.len() - MOST),
            [] | [_] => half.stack.extend(self.stack.drain(..self.stack.len() / 2)),
            _ => half.long_runs.extend(self.long_runs.drain(..self.long_runs.len() / 2)),
        }
        (!half.is_empty()).then_some(half)
    }
}

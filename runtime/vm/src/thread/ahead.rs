//! Resolving, linking and initialising ahead of the program, where it cannot tell.
//!
//! A thread that works ahead runs no Java code, so it asks no class loader and makes no exception. Whatever would need
//! to fails with a `VirtualMachineError`, which nothing remembers: the program meets the real outcome in its own time.

use std::sync::atomic::Ordering::Relaxed;

use super::Thread;
use crate::{Result, errors};

impl Thread {
    /// `None` if the work fails, or has to be left to the program. May collect.
    pub fn ahead<T>(&mut self, work: impl FnOnce(&mut Thread) -> Result<T>) -> Option<T> {
        if self.has_access_fault.load(Relaxed) || !errors::are_prepared() && !self.is_replaying.get() {
            return None;
        }
        let was_ahead = self.is_ahead.replace(true);
        let outcome = work(self).map_err(|thrown| self.catch(thrown));
        self.is_ahead.set(was_ahead);
        outcome.ok()
    }

    /// Stands before each step that the program could see.
    #[inline]
    pub fn refuse_if_ahead(&mut self) -> Result<()> {
        if self.is_ahead.get() { Err(errors::last_resort(self)) } else { Ok(()) }
    }
}

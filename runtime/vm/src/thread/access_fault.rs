//! Turns an access beyond the end of a mapped file into an `InternalError`.
//!
//! Code cannot throw where it faults. So the access is skipped, and the error is thrown when the built-in native
//! returns or, from compiled code, at the next method entry.

use std::sync::atomic::Ordering::Relaxed;

use super::{Thread, ThreadData};
use crate::{Result, errors};

struct Recorder;

impl tubruk_code::AccessFaults for Recorder {
    /// C code has to look after itself.
    fn excuse() -> bool {
        let Some(thread) = ThreadData::current().filter(|thread| thread.running.load(Relaxed)) else { return false };
        thread.has_access_fault.store(true, Relaxed);
        thread.update_poll();
        true
    }
}

pub(crate) fn prepare() {
    tubruk_code::handle_access_faults::<Recorder>();
}

impl Thread {
    /// Throws if the thread has skipped an access.
    #[inline]
    pub fn check_access_fault(&mut self) -> Result<()> {
        // The signal's handler runs within an earlier access.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        if self.has_access_fault.load(Relaxed) { self.throw_access_fault() } else { Ok(()) }
    }

    #[cold]
    fn throw_access_fault(&mut self) -> Result<()> {
        self.has_access_fault.store(false, Relaxed);
        self.update_poll();
        errors::INTERNAL.throw(self, "a fault occurred in an unsafe memory access operation")
    }
}

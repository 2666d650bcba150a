//! A pair of fences, of which one costs nothing and the other a system call. Each orders a store before a later load
//! as seen by a thread that uses the other.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence, fence};

/// Without `membarrier`, both are the processor's fence.
static IS_ASYMMETRIC: AtomicBool = AtomicBool::new(false);

fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: the call takes no addresses.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

/// Comes before the process has a second thread. Later, the kernel would take milliseconds over it.
pub(crate) fn prepare() {
    IS_ASYMMETRIC.store(membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED), Relaxed);
}

/// Whether the light fence must be the processor's.
pub(super) fn is_needed() -> bool {
    !IS_ASYMMETRIC.load(Relaxed)
}

#[inline(always)]
pub(super) fn light(is_needed: bool) {
    if is_needed { fence(SeqCst) } else { compiler_fence(SeqCst) }
}

pub(super) fn heavy() {
    fence(SeqCst);
    // Once the process is registered, the call fails only while the kernel is short of memory.
    while IS_ASYMMETRIC.load(Relaxed) && !membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) {
        std::thread::yield_now();
    }
}

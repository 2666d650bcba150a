//! Keeps mapped records intact when another process truncates or overwrites their file.
//!
//! The kernel makes a process that opens a leased file for writing wait, and signals the holder of the lease. We then
//! replace our mappings with copies. That ends the leases, since a mapping is all that keeps its file open.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::Once;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::{mem, ptr};

/// Does no harm if native code takes the handler away.
const SIGNAL: c_int = libc::SIGURG;
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;

struct Mapping {
    start: AtomicPtr<u8>,
    length: AtomicUsize,
}

static MAPPINGS: [Mapping; 256] =
    [const { Mapping { start: AtomicPtr::new(ptr::null_mut()), length: AtomicUsize::new(0) } }; _];
static COUNT: AtomicUsize = AtomicUsize::new(0);

/// `bytes` are a whole mapping of `file`, which the caller then closes. There is no lease on a file that is open for
/// writing or is another user's, nor on some file systems.
pub(crate) fn protect(file: &File, bytes: &'static [u8]) {
    static HANDLER: Once = Once::new();
    // SAFETY: all zeros is a valid `sigaction`, and the handler calls only what is safe in one.
    HANDLER.call_once(|| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = copy_mappings as extern "C" fn(c_int) as usize;
        action.sa_flags = libc::SA_RESTART;
        libc::sigaction(SIGNAL, &action, ptr::null_mut());
    });
    let Some(mapping) = MAPPINGS.get(COUNT.fetch_add(1, Relaxed)) else { return };
    mapping.length.store(bytes.len(), Relaxed);
    mapping.start.store(bytes.as_ptr().cast_mut(), Release);
    // The first thread runs no program code that the signal could interrupt.
    let (file, owner) = (file.as_raw_fd(), [F_OWNER_TID, std::process::id() as c_int]);
    // SAFETY: `owner` has the layout of `f_owner_ex`, and the other commands take numbers.
    let is_leased = unsafe {
        libc::fcntl(file, F_SETSIG, SIGNAL) == 0
            && libc::fcntl(file, F_SETOWN_EX, &owner) == 0
            && libc::fcntl(file, libc::F_SETLEASE, libc::F_RDLCK) == 0
    };
    if !is_leased {
        mapping.start.store(ptr::null_mut(), Release);
    }
}

extern "C" fn copy_mappings(_: c_int) {
    for mapping in &MAPPINGS {
        let start = mapping.start.swap(ptr::null_mut(), AcqRel);
        if start.is_null() {
            continue;
        }
        let (length, flags) = (mapping.length.load(Relaxed), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the mapping lives for good and is whole while it is leased. Equal bytes replace it in one step.
        unsafe {
            let copy = libc::mmap(ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            if copy != libc::MAP_FAILED {
                ptr::copy_nonoverlapping(start, copy.cast(), length);
                libc::mremap(copy, length, length, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, start.cast::<c_void>());
            }
        }
    }
}

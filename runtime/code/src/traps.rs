//! The signal handler that turns a trap instruction in compiled code into a call of the `deoptimize` stub.
//!
//! A failed speculation discards its code, so the signal's cost is paid once, and a guard needs no block of its own.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

use crate::cache::cache;
use crate::{Code, arch};

static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

pub(crate) fn install_handler() {
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` asks for.
    PREVIOUS.get_or_init(|| unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGILL, &action, &mut previous);
        previous
    });
}

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the interrupted context, and code that is running is not dropped.
    unsafe {
        let registers = &mut *context.cast::<libc::ucontext_t>();
        let return_address = arch::program_counter(registers) + 1;
        let site = Code::at(return_address).and_then(|code| code.site_at(return_address));
        if let (Some(_), Ok(cache)) = (site.and_then(|site| site.trap()), cache()) {
            return arch::call_deoptimize(registers, return_address, cache.deoptimize);
        }
    }
    let Some(previous) = PREVIOUS.get() else { return };
    // SAFETY: the earlier handler is called as its flags say, or is put back to receive the signal again.
    unsafe {
        if previous.sa_flags & libc::SA_SIGINFO != 0 && previous.sa_sigaction > libc::SIG_IGN {
            mem::transmute::<usize, Handler>(previous.sa_sigaction)(signal, info, context);
        } else {
            libc::sigaction(signal, previous, ptr::null_mut());
            libc::raise(signal);
        }
    }
}

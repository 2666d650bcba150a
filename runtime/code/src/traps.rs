//! The signal handlers for faults in generated code.
//!
//! A trap instruction, or a load that checks for null, becomes a call of the `deoptimize` stub. A failed speculation
//! discards its code, so the signal's cost is paid once, and a guard needs no block of its own. An access beyond the end
//! of a mapped file is skipped.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

use crate::cache::cache;
use crate::{Code, arch};

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// What handled a signal before we did.
struct Previous(OnceLock<libc::sigaction>);

static BEFORE_TRAPS: Previous = Previous(OnceLock::new());
static BEFORE_NULL_CHECKS: Previous = Previous(OnceLock::new());
static BEFORE_BUS_ERRORS: Previous = Previous(OnceLock::new());

impl Previous {
    fn replace(&self, signal: c_int, handler: Handler) {
        // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` asks for.
        self.0.get_or_init(|| unsafe {
            let (mut action, mut previous): (libc::sigaction, libc::sigaction) = mem::zeroed();
            action.sa_sigaction = handler as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(signal, &action, &mut previous);
            previous
        });
    }

    fn pass_on(&self, signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
        let Some(previous) = self.0.get() else { return };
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
}

pub(crate) fn install_handler() {
    BEFORE_TRAPS.replace(libc::SIGILL, handle_trap);
    BEFORE_NULL_CHECKS.replace(libc::SIGSEGV, handle_trap);
}

extern "C" fn handle_trap(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the interrupted context, and code that is running is not dropped.
    unsafe {
        let registers = &mut *context.cast::<libc::ucontext_t>();
        let return_address = arch::program_counter(registers) + 1;
        let site = Code::at(return_address).and_then(|code| code.site_at(return_address));
        if let (Some(_), Ok(cache)) = (site.and_then(|site| site.trap()), cache()) {
            return arch::call_deoptimize(registers, return_address, cache.deoptimize);
        }
    }
    if signal == libc::SIGILL { &BEFORE_TRAPS } else { &BEFORE_NULL_CHECKS }.pass_on(signal, info, context);
}

/// Who hears of an access to a mapped page that has no file behind it.
pub trait AccessFaults {
    /// Runs in the signal's handler, on the thread that faulted. Says whether the access may be skipped.
    fn excuse() -> bool;
}

pub fn handle_access_faults<F: AccessFaults>() {
    extern "C" fn handle<F: AccessFaults>(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
        // SAFETY: the kernel passes the signal's description and the interrupted context.
        unsafe {
            if (*info).si_code == libc::BUS_ADRERR && F::excuse() {
                return arch::skip_access(&mut *context.cast());
            }
        }
        BEFORE_BUS_ERRORS.pass_on(signal, info, context);
    }
    BEFORE_BUS_ERRORS.replace(libc::SIGBUS, handle::<F>);
}

//! A permit that one thread waits for and any thread gives.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use super::Spinner;

const EMPTY: u32 = 0;
const GIVEN: u32 = 1;
const AWAITED: u32 = 2;

/// Between looks at the permit. A thread that answered at once would take a producer's items one by one, and each
/// would cost them both several cache misses.
const INTERVAL: Duration = Duration::from_micros(5);

#[derive(Default)]
pub struct Parker {
    state: AtomicU32,
    spinner: Spinner,
}

impl Parker {
    /// Takes the permit if it is there.
    pub fn try_take(&self) -> bool {
        self.state.swap(EMPTY, SeqCst) == GIVEN
    }

    /// Waits for the permit, or until the deadline, and may return early. Call it inside
    /// [`Thread::blocking`](super::Thread::blocking).
    pub fn park(&self, deadline: Option<Instant>) {
        self.spinner.spin(INTERVAL..=INTERVAL, || self.state.load(Relaxed) == GIVEN);
        self.sleep(deadline);
    }

    /// As [`Parker::park`], when the permit is not expected soon.
    pub fn sleep(&self, deadline: Option<Instant>) {
        if self.state.compare_exchange(EMPTY, AWAITED, SeqCst, Relaxed).is_ok() {
            let timeout = deadline.map(|deadline| {
                let left = deadline.saturating_duration_since(Instant::now());
                libc::timespec { tv_sec: left.as_secs().min(i32::MAX as u64) as _, tv_nsec: left.subsec_nanos().into() }
            });
            self.futex(libc::FUTEX_WAIT, AWAITED, timeout.as_ref());
        }
        self.try_take();
    }

    pub fn unpark(&self) {
        if self.state.swap(GIVEN, SeqCst) == AWAITED {
            self.futex(libc::FUTEX_WAKE, 1, None);
        }
    }

    fn futex(&self, operation: i32, value: u32, timeout: Option<&libc::timespec>) {
        let timeout = timeout.map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the word and the timeout outlive the call.
        unsafe {
            libc::syscall(libc::SYS_futex, self.state.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, timeout)
        };
    }
}

//! A permit that one thread waits for and any thread gives.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use super::{Spinner, futex};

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
            futex::wait(&self.state, AWAITED, deadline.map(|it| it.saturating_duration_since(Instant::now())));
        }
        self.try_take();
    }

    pub fn unpark(&self) {
        if self.state.swap(GIVEN, SeqCst) == AWAITED {
            futex::wake_all(&self.state);
        }
    }
}

//! Adaptive spinning: waiting on the processor for as long as that has lately been better than sleeping.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// About what it costs to sleep and be woken. Two threads that wait for each other need that long to get into step.
const LIMIT: Duration = Duration::from_micros(25);

/// After this many misses, only one wait in 128 spins.
const MOST_MISSES: u8 = 7;

static HAS_OTHER_PROCESSORS: LazyLock<bool> = LazyLock::new(|| crate::vm().processor_count() > 1);

/// The history of one place where threads wait. Updates may be lost, for it is only a guide.
#[derive(Default)]
pub(crate) struct Spinner {
    misses: AtomicU8,
    /// How many of the next waits go straight to sleep.
    skips: AtomicU8,
}

impl Spinner {
    pub fn reset(&self) {
        self.misses.store(0, Relaxed);
        self.skips.store(0, Relaxed);
    }

    /// Says whether `is_done` came true in time. The pauses between its calls double up to `longest_backoff`.
    pub fn spin(&self, longest_backoff: u32, mut is_done: impl FnMut() -> bool) -> bool {
        if let Some(skips) = self.skips.load(Relaxed).checked_sub(1) {
            self.skips.store(skips, Relaxed);
            return false;
        }
        let (start, misses, mut pauses) = (Instant::now(), self.misses.load(Relaxed), 1);
        while *HAS_OTHER_PROCESSORS && start.elapsed() < LIMIT {
            (0..pauses).for_each(|_| std::hint::spin_loop());
            if is_done() {
                if misses != 0 {
                    self.misses.store(misses - 1, Relaxed);
                }
                return true;
            }
            pauses = longest_backoff.min(pauses * 2);
        }
        self.misses.store(MOST_MISSES.min(misses + 1), Relaxed);
        self.skips.store((1 << misses) - 1, Relaxed);
        false
    }
}

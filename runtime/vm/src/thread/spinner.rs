//! Adaptive spinning: waiting on the processor for as long as that has lately been better than sleeping.

use std::ops::RangeInclusive;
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

    /// Says whether `is_done` came true in time. The intervals before its calls double from the first to the longest.
    pub fn spin(&self, intervals: RangeInclusive<Duration>, mut is_done: impl FnMut() -> bool) -> bool {
        if let Some(skips) = self.skips.load(Relaxed).checked_sub(1) {
            self.skips.store(skips, Relaxed);
            return false;
        }
        let (start, misses) = (Instant::now(), self.misses.load(Relaxed));
        let (mut due, mut interval) = (Duration::ZERO, *intervals.start());
        while *HAS_OTHER_PROCESSORS && due < LIMIT {
            due += interval;
            while start.elapsed() < due {
                std::hint::spin_loop();
            }
            if is_done() {
                if misses != 0 {
                    self.misses.store(misses - 1, Relaxed);
                }
                return true;
            }
            interval = (interval * 2).min(*intervals.end());
        }
        self.misses.store(MOST_MISSES.min(misses + 1), Relaxed);
        self.skips.store((1 << misses) - 1, Relaxed);
        false
    }
}

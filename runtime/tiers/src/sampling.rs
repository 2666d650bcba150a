//! When running threads are sampled, and the clock by which the upper tiers go.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tubruk_options::Promotion;
use tubruk_vm::thread::safepoint;
use tubruk_vm::{Thread, vm};

/// In milliseconds. The interval starts at the first and grows with each second of running, up to the second.
const SHORTEST_INTERVAL: f32 = 1.0;
const LONGEST_INTERVAL: f32 = 8.0;
const EAGER_INTERVAL: f32 = 0.1;
/// The most that it grows to while no thread runs, and the least that it is for each thread that is looked at.
const IDLE_INTERVAL: f32 = 250.0;
const INTERVAL_PER_THREAD: f32 = 0.01;
/// A thread that is found running is taken to have run since the last look, but no longer than this.
const LONGEST_RUN: f32 = 50.0;

static CLOCK: Mutex<Clock> = Mutex::new(Clock { running: 0.0, wait: 0.0, last_look: None });

struct Clock {
    running: f64,
    wait: f32,
    last_look: Option<Instant>,
}

pub fn is_eager() -> bool {
    vm().options.compiler.promotion == Promotion::Eager
}

/// The milliseconds for which all threads together have run.
pub fn running_time() -> f64 {
    CLOCK.lock().running
}

/// The milliseconds that a sample stands for, at this running time.
pub fn interval(running: f64) -> f32 {
    (SHORTEST_INTERVAL + running as f32 / 1e3).min(LONGEST_INTERVAL)
}

/// Asks the running threads for samples if it is time, and tells when to call again.
pub fn tick(thread: &mut Thread) -> Instant {
    let now = Instant::now();
    if let Some(next) = CLOCK.lock().next_look().filter(|&next| next > now) {
        return next;
    }
    let (asked, threads) = safepoint::request_samples(thread);
    let clock = &mut *CLOCK.lock();
    let elapsed = clock.last_look.replace(now).map_or(0.0, |last| (now - last).as_secs_f32() * 1e3);
    clock.running += f64::from(elapsed.min(LONGEST_RUN) * asked.min(vm().processor_count()) as f32);
    let usual = if is_eager() { EAGER_INTERVAL } else { interval(clock.running) };
    let wait = if asked == 0 { (clock.wait * 1.125).clamp(usual, IDLE_INTERVAL) } else { usual };
    clock.wait = wait.max(INTERVAL_PER_THREAD * threads as f32);
    clock.next_look().unwrap_or(now)
}

impl Clock {
    fn next_look(&self) -> Option<Instant> {
        Some(self.last_look? + Duration::from_secs_f32(self.wait / 1e3))
    }
}

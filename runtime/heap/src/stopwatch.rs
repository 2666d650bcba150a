//! Times the phases of a pause.

use std::time::{Duration, Instant};

pub struct Stopwatch {
    pub started: Instant,
    last: Instant,
    pub laps: Vec<(&'static str, Duration)>,
}

impl Stopwatch {
    pub fn start() -> Self {
        let now = Instant::now();
        Self { started: now, last: now, laps: Vec::with_capacity(8) }
    }

    /// Ends a phase.
    pub fn lap(&mut self, name: &'static str) {
        let now = Instant::now();
        self.laps.push((name, now - std::mem::replace(&mut self.last, now)));
    }
}

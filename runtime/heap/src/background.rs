//! The thread that works between pauses. It makes pages resident ahead of their use, drives a concurrent cycle, and
//! gives memory back when the program is idle.

use crate::heap::Core;
use crate::mapping;
use crate::policy::Rest;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// A process is idle if it has used a fiftieth of a processor for this long.
const IDLE_PERIOD: Duration = Duration::from_secs(3);
const IDLE_SHARE: u32 = 50;
/// A heap that has not grown by this much has nothing worth giving back.
const WORTH_GIVING_BACK: usize = 64 << 20;

fn processor_time() -> Duration {
    // SAFETY: zeros are a time, and the call writes only there.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

impl Core {
    pub fn has_grown(&self) -> bool {
        self.spaces.usage().committed() > self.config.initial.unwrap_or(0) + WORTH_GIVING_BACK
    }

    /// Makes the next background pauses give memory back, unless nothing has been collected since the last time.
    pub fn rest(&self) {
        self.pause(|policy| policy.rest = if policy.rest == Rest::Awake { Rest::Starting } else { policy.rest });
    }

    pub fn run_in_background(&self) {
        let (is_closing, mut busy) = (|| self.closing.load(Relaxed), processor_time());
        while !is_closing() {
            let Some(mut policy) = self.gate.enter(IDLE_PERIOD, |policy| is_closing() || policy.has_background_work())
            else {
                let before = std::mem::replace(&mut busy, processor_time());
                if busy - before < IDLE_PERIOD / IDLE_SHARE && self.has_grown() {
                    self.rest();
                }
                continue;
            };
            let interrupt = || self.gate.is_wanted();
            let is_due = policy.wants_pause();
            // Steps and pages take turns, so that a growing heap does not starve the cycle.
            if let Some(pages) = policy.upcoming.pop_if(|_| !is_due) {
                policy.step(&self.spaces, &interrupt);
                drop(policy);
                mapping::populate(pages);
                // This thread may have taken the program's processor.
                std::thread::yield_now();
                continue;
            }
            while !interrupt() && policy.step(&self.spaces, &interrupt) {}
            let wants_pause = !interrupt() && policy.wants_pause() && !is_closing();
            drop(policy);
            if let Some(host) = self.host.get().filter(|_| wants_pause) {
                host.pause();
            }
        }
    }
}

//! The size that the young generation should have. It trades memory for time, within a goal for pauses.

use super::{MB, Sample};
use crate::config::{Collector, HeapConfig};
use std::time::Duration;

const MIN_YOUNG: usize = 256 << 10;
const FIRST_EDEN: usize = 8 * MB;
/// The least to which a pause goal shrinks eden.
const MIN_EDEN: usize = 2 * MB;
const MAX_LEAN_EDEN: usize = 1024 * MB;
const NEW_RATIO: usize = 2;
const SURVIVOR_RATIO: usize = 8;
const LEAN_SURVIVOR_RATIO: usize = 4;
/// The least ratio to which survivor spaces grow by themselves.
const MIN_SURVIVOR_RATIO: usize = 3;
/// The part of the pause goal that a young collection aims at. The rest is for old regions, marking and bad luck.
const SHARE_OF_GOAL: f64 = 0.45;

pub struct YoungSize {
    pub eden: usize,
    first_eden: usize,
    min_eden: usize,
    pub max_eden: usize,
    /// Eden's size over that of one survivor space: now, and its bounds.
    pub survivor_ratio: usize,
    pub min_survivor_ratio: usize,
    max_survivor_ratio: usize,
    pub adaptive: bool,
    /// The share of time above which eden grows, whatever the memory.
    time_share: f64,
    /// In seconds.
    pause_target: Option<f64>,
    goal_yields: bool,
    /// The largest eden that is likely to meet the target.
    ceiling: usize,
    /// Decaying sums, in seconds.
    recent_pauses: f64,
    recent_time: f64,
}

impl YoungSize {
    /// The three spaces may reserve `addresses` bytes in all.
    pub fn new(config: &HeapConfig, addresses: usize) -> Self {
        let is_flagged = config.young.or(config.new_ratio).or(config.max_young).is_some() || !config.adaptive;
        let is_lean = config.collector.is_none() && !is_flagged;
        let ratio = config.survivor_ratio.unwrap_or(if is_lean { LEAN_SURVIVOR_RATIO } else { SURVIVOR_RATIO });
        let adaptive = config.adaptive && config.young.is_none() && !config.stress;
        let survivors_adapt = adaptive && config.collector.is_some() && config.survivor_ratio.is_none();
        let min_survivor_ratio = if survivors_adapt { MIN_SURVIVOR_RATIO } else { ratio };

        let eden_of = |young: usize, ratio: usize| (young as f64 * ratio as f64 / (ratio + 2) as f64) as usize;
        let part = |heap: usize| heap / (config.new_ratio.unwrap_or(NEW_RATIO) + 1);
        let largest = config.young.or(config.max_young).unwrap_or(part(config.max)).clamp(MIN_YOUNG, config.max);
        let max_eden = if is_lean { MAX_LEAN_EDEN.min(part(config.max)) } else { eden_of(largest, ratio) };
        let max_eden = max_eden.min(eden_of(addresses, min_survivor_ratio));
        let by_ratio = config.new_ratio.and(config.initial).map_or(0, |initial| eden_of(part(initial), ratio));
        let is_fixed = config.young.is_some() || !config.adaptive;
        let eden = if is_fixed { max_eden } else { FIRST_EDEN.max(by_ratio).min(max_eden) };
        Self {
            eden,
            first_eden: eden,
            min_eden: if config.max_pause.is_some() { MIN_EDEN.min(eden) } else { eden },
            max_eden,
            survivor_ratio: ratio,
            min_survivor_ratio,
            max_survivor_ratio: ratio,
            adaptive,
            time_share: config.time_share().unwrap_or(1.0),
            pause_target: config.pause_goal().map(|goal| goal.as_secs_f64() * SHARE_OF_GOAL),
            goal_yields: config.collector.is_none() && config.max_pause.is_none(),
            ceiling: max_eden,
            recent_pauses: 0.0,
            recent_time: 0.0,
        }
    }

    /// Eden and one survivor space.
    pub fn total(&self) -> usize {
        self.eden + self.eden / self.survivor_ratio
    }

    pub fn reset(&mut self) {
        self.eden = self.eden.min(self.first_eden);
    }

    /// Follows a young collection's length and the share of eden that survived it.
    pub fn learn(&mut self, sample: Sample, survived: usize) {
        if !self.adaptive || sample.needed == 0 {
            return;
        }
        if let Some(target) = self.pause_target {
            let fitting = (self.eden as f64 * target / sample.pause.as_secs_f64().max(1e-9)) as usize;
            // It falls at once, and recovers slowly.
            self.ceiling = fitting.min(self.ceiling + self.ceiling / 4).clamp(self.min_eden, self.max_eden);
        }
        let mostly_died = survived < sample.young_before / 2;
        let wanted = if mostly_died { self.eden / (2 * survived + 1) } else { usize::MAX };
        self.survivor_ratio =
            wanted.min(self.survivor_ratio + 1).clamp(self.min_survivor_ratio, self.max_survivor_ratio);
    }

    /// The larger eden is beside the rest of the heap, the more overhead it takes to grow it.
    pub fn adapt(&mut self, sample: Sample, growth_helps: bool) {
        if !self.adaptive || sample.needed == 0 {
            return;
        }
        self.recent_pauses = self.recent_pauses / 2.0 + sample.pause.as_secs_f64();
        self.recent_time = self.recent_time / 2.0 + (sample.running + sample.pause).as_secs_f64();
        let relative = self.eden as f64 / (12 * MB + sample.old_after / 8) as f64;
        let tolerated = self.recent_time * self.time_share.min(0.04 * relative * relative);
        if self.recent_pauses > tolerated && (growth_helps || self.eden < sample.old_after / 8) {
            self.eden = (self.eden / 2 * 3).next_multiple_of(2 * MB);
        } else if self.recent_pauses < tolerated / 8.0 {
            self.eden = (self.eden / 4 * 3).next_multiple_of(2 * MB).max(self.first_eden);
        }
        // Pauses that are long although little survives do not shrink with eden. A goal that nobody set gives way then.
        let is_futile = self.goal_yields && growth_helps && self.recent_pauses > self.recent_time / 2.0;
        self.eden = self.eden.min(if is_futile { self.max_eden } else { self.ceiling });
    }
}

impl HeapConfig {
    /// The share of time that collections should stay under. The default collector weighs it against memory instead.
    pub(super) fn time_share(&self) -> Option<f64> {
        let default = self.collector.map(|collector| if collector.is_concurrent() { 24 } else { 49 });
        self.time_ratio.or(default).map(|ratio| 1.0 / (1.0 + f64::from(ratio)))
    }

    /// `MaxGCPauseMillis`, or the collector's default for it.
    pub fn pause_goal(&self) -> Option<Duration> {
        self.max_pause.or(match self.collector {
            Some(Collector::Serial) => None,
            None | Some(Collector::Parallel | Collector::ParNew) => Some(Duration::from_millis(200)),
            Some(Collector::ConcMarkSweep | Collector::G1) => Some(Duration::from_millis(40)),
        })
    }
}

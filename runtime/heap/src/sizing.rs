//! How large each space is, when a collection must be full, and when to give up. Arithmetic only.
//!
//! The invariant is that the old generation's limit, eden's and the survivors together never exceed the maximum.

use crate::config::{Collector, HeapConfig, HeapError};
use std::time::Duration;
use tubruk_abi::memory::HEAP;
use tubruk_abi::object::ALIGNMENT;

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;

const MIN_YOUNG: usize = 256 * KB;
const FIRST_EDEN: usize = 8 * MB;
const MAX_EDEN: usize = 1024 * MB;
const FIRST_OLD: usize = 16 * MB;
/// Smaller objects always start in eden.
const MIN_LARGE: usize = 64 * KB;
/// The share of time that the old generation's headroom aims to leave to full collections.
const FULL_SHARE: f64 = 0.04;
/// This many futile full collections in a row are thrashing.
const MAX_FUTILE: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacities {
    pub old: usize,
    pub eden: usize,
    pub survivor: usize,
}

/// Objects of this size and more go straight to the old generation.
pub fn large_size(eden_capacity: usize) -> usize {
    (eden_capacity / 3).max(MIN_LARGE)
}

/// What one collection did.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// The time for which the program ran before it.
    pub running: Duration,
    pub pause: Duration,
    /// The allocation that caused it, or zero.
    pub needed: usize,
    pub young_before: usize,
    pub young_after: usize,
    pub old_before: usize,
    pub old_after: usize,
}

/// What has happened since the last full collection.
#[derive(Default)]
struct Cycle {
    live_at_start: usize,
    full_pause: Duration,
    young_pauses: Duration,
    elapsed: Duration,
}

pub struct Sizing {
    max: usize,
    initial: usize,
    adaptive: bool,
    /// Eden's size over that of one survivor space.
    survivor_ratio: usize,
    max_eden: usize,
    /// The sizes that eden and old have when the maximum leaves room.
    eden: usize,
    old: usize,
    /// Decaying sums, in seconds.
    recent_pauses: f64,
    recent_time: f64,
    expected_promotion: usize,
    /// The last full collection found that most of what had entered the old generation was dead.
    promotion_was_wasted: bool,
    cycle: Cycle,
    futile: u32,
}

impl Sizing {
    pub fn new(config: HeapConfig) -> Result<Self, HeapError> {
        let initial = config.initial.unwrap_or(0);
        config.check()?;
        if config.collector() != Collector::Serial || config.wide {
            return Err(HeapError::Unavailable(config.collector()));
        }
        let max = config.max.next_multiple_of(ALIGNMENT);
        let (survivor_ratio, max_eden, eden) = match config.young {
            Some(young) => {
                let addresses = HEAP.len() - max - 8 * MB;
                let eden = young.clamp(MIN_YOUNG, max.min(addresses)) / 10 * 8;
                (8, eden, eden)
            }
            None => (4, MAX_EDEN.min(max / 3), FIRST_EDEN.min(max / 3)),
        };
        Ok(Self {
            max,
            initial: initial.next_multiple_of(ALIGNMENT),
            adaptive: config.young.is_none() && !config.stress,
            survivor_ratio,
            max_eden,
            eden,
            old: FIRST_OLD,
            recent_pauses: 0.0,
            recent_time: 0.0,
            expected_promotion: 0,
            promotion_was_wasted: false,
            cycle: Cycle::default(),
            futile: 0,
        })
    }

    pub fn largest(&self) -> Capacities {
        Capacities { old: self.max, eden: self.max_eden, survivor: self.max_eden / self.survivor_ratio }
    }

    /// The limits for a heap that holds these many bytes and must then take `needed` more, if it can.
    pub fn plan(&self, old_used: usize, survivor_used: usize, needed: usize) -> Option<Capacities> {
        let aligned = |size: usize| size - size % ALIGNMENT;
        let room = self.max - old_used - survivor_used;
        if needed > room {
            return None;
        }
        // Near the maximum, eden leaves half of the room to what it will promote.
        let eden_within = |room: usize| aligned(self.eden.min(room / 2));
        let (old_needed, eden) = match needed >= large_size(eden_within(room)) {
            true => (old_used + needed, eden_within(room - needed)),
            false => (old_used, eden_within(room).max(needed)),
        };
        let survivor = aligned(eden / self.survivor_ratio).min(self.max - old_needed - eden);
        let young = eden + survivor.max(survivor_used);
        let old = aligned(self.old).max(self.initial.saturating_sub(young)).clamp(old_needed, self.max - young);
        Some(Capacities { old, eden, survivor })
    }

    /// Whether the next collection should be full, given how much of the old generation it would leave free.
    pub fn wants_full(&self, old_free: usize, eden_capacity: usize) -> bool {
        // Garbage in the old generation may be what keeps eden small. Looking costs less than going on has.
        let squeezed = eden_capacity < self.eden / 2 && self.cycle.young_pauses > 2 * self.cycle.full_pause;
        old_free <= self.expected_promotion || squeezed
    }

    /// Whether so much was live at the last full collection that soft references should go.
    pub fn is_under_pressure(&self) -> bool {
        self.max - self.cycle.live_at_start < self.max / 8
    }

    pub fn is_thrashing(&self) -> bool {
        self.futile >= MAX_FUTILE
    }

    /// After an `OutOfMemoryError`, its handler may use what little is left.
    pub fn forgive(&mut self) {
        self.futile = 0;
    }

    pub fn after_young(&mut self, sample: Sample) {
        let promoted = sample.old_after - sample.old_before;
        self.expected_promotion = (self.expected_promotion + promoted) / 2;
        self.cycle.young_pauses += sample.pause;
        self.cycle.elapsed += sample.running + sample.pause;
        // A larger eden does not help while the program builds something that will stay.
        let mostly_died = promoted + sample.young_after < sample.young_before / 2;
        self.adapt_eden(sample, mostly_died || self.promotion_was_wasted);
    }

    pub fn after_full(&mut self, sample: Sample) {
        let live = sample.old_after;
        let next = Cycle { live_at_start: live, full_pause: sample.pause, ..Cycle::default() };
        let cycle = std::mem::replace(&mut self.cycle, next);
        let share =
            sample.pause.as_secs_f64() / (cycle.elapsed + sample.running + sample.pause).as_secs_f64().max(1e-9);
        let entered = sample.old_before - cycle.live_at_start;
        self.promotion_was_wasted = live.saturating_sub(cycle.live_at_start) < entered / 2;
        self.expected_promotion /= 2;

        let least = live / 4 + 8 * MB;
        let churning = self.promotion_was_wasted && share > 5.0 * FULL_SHARE;
        let most = if churning { live.max(48 * MB) } else { (live / 4 * 3).max(16 * MB) };
        let headroom = ((entered as f64 * share / FULL_SHARE) as usize).min(most).max(least);
        let room = self.max - live;
        let incoming = if sample.needed <= room { sample.needed } else { 0 };
        self.old = live + incoming + headroom.max(2 * self.expected_promotion);

        let futile = room < self.max / 100 || room < self.max / 20 && share > 0.9;
        self.futile = if futile { self.futile + u32::from(sample.needed != 0) } else { 0 };
        if self.promotion_was_wasted {
            self.adapt_eden(sample, true);
        }
    }

    /// Trades memory for time: the larger eden is beside the rest of the heap, the more overhead it takes to grow it.
    fn adapt_eden(&mut self, sample: Sample, growth_helps: bool) {
        if !self.adaptive || sample.needed == 0 {
            return;
        }
        self.recent_pauses = self.recent_pauses / 2.0 + sample.pause.as_secs_f64();
        self.recent_time = self.recent_time / 2.0 + (sample.running + sample.pause).as_secs_f64();
        let relative = self.eden as f64 / (12 * MB + sample.old_after / 8) as f64;
        let tolerated = self.recent_time * 0.04 * relative * relative;
        if self.recent_pauses > tolerated && (growth_helps || self.eden < sample.old_after / 8) {
            self.eden = (self.eden / 2 * 3).next_multiple_of(2 * MB);
        } else if self.recent_pauses < tolerated / 8.0 {
            self.eden = (self.eden / 4 * 3).next_multiple_of(2 * MB).max(FIRST_EDEN);
        }
        self.eden = self.eden.min(self.max_eden);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizing(max: usize) -> Sizing {
        Sizing::new(HeapConfig::new(max)).unwrap()
    }

    /// Where eden settles if the program allocates a megabyte in a millisecond, and each collection takes so long.
    fn settle(sizing: &mut Sizing, pause_micros: u64, survival: f64) -> usize {
        for _ in 0..30 {
            sizing.after_young(Sample {
                running: Duration::from_millis((sizing.eden / MB) as u64),
                pause: Duration::from_micros(pause_micros),
                needed: 16,
                young_before: sizing.eden,
                young_after: 0,
                old_before: 0,
                old_after: (sizing.eden as f64 * survival) as usize,
            });
        }
        sizing.eden
    }

    #[test]
    fn eden_follows_the_overhead_within_bounds() {
        let sizing = &mut sizing(4096 * MB);
        assert_eq!(settle(sizing, 50, 0.01), FIRST_EDEN);
        assert!((16 * MB..=32 * MB).contains(&settle(sizing, 2000, 0.01)));
        assert!((48 * MB..=200 * MB).contains(&settle(sizing, 1_000_000, 0.01)));
        assert_eq!(settle(sizing, 5, 0.01), FIRST_EDEN);
    }

    #[test]
    fn eden_stays_small_while_everything_survives() {
        assert_eq!(settle(&mut sizing(4096 * MB), 20_000, 1.0), FIRST_EDEN);
    }

    #[test]
    fn a_plan_fits_the_maximum_and_has_room_for_the_allocation() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let max = rng.usize(2..200) * MB;
            let mut up_to = |size: usize| (rng.usize(..=size) >> rng.u32(..16)) / 8 * 8;
            let old_used = max - up_to(max);
            let (survivor_used, needed) = (up_to(max - old_used), up_to(max));
            let plan = sizing(max).plan(old_used, survivor_used, needed);
            assert_eq!(plan.is_some(), old_used + survivor_used + needed <= max);
            if let Some(Capacities { old, eden, survivor }) = plan {
                assert!(old + eden + survivor.max(survivor_used) <= max);
                assert!(needed <= if needed >= large_size(eden) { old - old_used } else { eden });
            }
        }
    }
}

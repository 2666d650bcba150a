//! How large each space is, when the old generation is due for collection, and when to give up. Arithmetic only.
//!
//! The invariant is that the old generation's limit, eden's and the survivors together never exceed the maximum.

mod young;

use crate::config::{Collector, HeapConfig};
use std::time::Duration;
use tubruk_abi::object::ALIGNMENT;
use young::YoungSize;

const MB: usize = 1 << 20;
const FIRST_LEAN_OLD: usize = 16 * MB;
const FIRST_OLD: usize = 20 * MB;
/// The default collector compacts an old generation that has less room than this, in a tenth of a second or so.
const QUICKLY_COMPACTED: usize = 160 * MB;
/// Smaller objects start in eden, unless a flag says otherwise.
const MIN_LARGE: usize = 64 << 10;
/// Objects of this size start in the old generation for as long as many of them survive.
pub const BULKY: usize = 256 << 10;
/// In a heap that is smaller than this, copying them takes no time to speak of.
const MIN_PRETENURING_HEAP: usize = 128 * MB;
/// The addresses beyond the maximum that cover workers' buffers and alignment. A multiple of any region's size.
const SPARE_ADDRESSES: usize = 128 * MB;
/// The share of time that the old generation's headroom aims to leave to its collections.
const FULL_SHARE: f64 = 0.04;
/// This many futile full collections in a row are thrashing.
const MAX_FUTILE: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacities {
    pub old: usize,
    pub eden: usize,
    pub survivor: usize,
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

/// What has happened since the old generation's live bytes were last counted.
#[derive(Default)]
struct Epoch {
    live_at_start: usize,
    /// The bytes in use once the garbage that was found had been freed.
    settled: usize,
    elapsed: Duration,
}

pub struct Sizing {
    config: HeapConfig,
    max: usize,
    initial: usize,
    /// The old generation grows in multiples of this.
    granule: usize,
    young: YoungSize,
    /// The size that old has when the maximum leaves room.
    old: usize,
    expected_promotion: usize,
    /// The last marking found that most of what had entered the old generation was dead.
    promotion_was_wasted: bool,
    epoch: Epoch,
    /// How much the old generation grew during the last concurrent cycle.
    growth_in_cycle: usize,
    /// The time of the last full collection or marking, and that of young ones in a squeezed eden since the former.
    full_pause: Duration,
    squeezed_pauses: Duration,
    futile: u32,
    /// Bulky objects start old until the next marking.
    pretenures: bool,
}

impl Sizing {
    pub fn new(config: &HeapConfig) -> Self {
        let granule = config.region_size().unwrap_or(ALIGNMENT);
        let max = config.max.next_multiple_of(granule);
        Self {
            config: *config,
            max,
            initial: config.initial.unwrap_or(0).next_multiple_of(ALIGNMENT),
            granule,
            young: YoungSize::new(config, (config.addresses().len() - max - 3 * SPARE_ADDRESSES) / 3),
            old: if config.collector.is_some() { FIRST_OLD } else { FIRST_LEAN_OLD },
            expected_promotion: 0,
            promotion_was_wasted: false,
            epoch: Epoch::default(),
            growth_in_cycle: max / 6,
            full_pause: Duration::ZERO,
            squeezed_pauses: Duration::ZERO,
            futile: 0,
            pretenures: false,
        }
    }

    pub fn largest(&self) -> Capacities {
        let eden = self.young.max_eden;
        Capacities { old: self.max, eden, survivor: eden / self.young.min_survivor_ratio }
    }

    /// The addresses of each space. Old has room to take all the young objects, though they waste as much again.
    pub fn reservations(&self) -> Capacities {
        let largest = self.largest();
        let old = (self.max + 2 * (largest.eden + largest.survivor)).next_multiple_of(SPARE_ADDRESSES);
        Capacities { old: old + SPARE_ADDRESSES, ..largest }
    }

    /// Objects of this size and more go straight to the old generation.
    pub fn large_size(&self, eden: usize) -> usize {
        let by_survival = if self.pretenures { BULKY } else { usize::MAX };
        let by_eden = match self.config.collector() {
            Collector::G1 => return (eden / 8).min(by_survival).max(self.granule / 2),
            _ if self.config.young.is_none() || self.config.collector.is_none() => eden / 3,
            Collector::Parallel => eden / 2,
            _ => eden,
        };
        let by_flag = self.config.pretenure_size.filter(|&size| size != 0).unwrap_or(usize::MAX);
        by_eden.min(by_survival).max(MIN_LARGE).min(by_flag.saturating_add(1))
    }

    /// The limits for a heap that holds these many bytes and must then take `needed` more, if it can.
    pub fn plan(&self, old_used: usize, survivor_used: usize, needed: usize) -> Option<Capacities> {
        let aligned = |size: usize| size - size % ALIGNMENT;
        let room = self.max.checked_sub(old_used + survivor_used).filter(|&room| needed <= room)?;
        // Near the maximum, eden leaves half of the room to what it will promote.
        let eden_within = |room: usize| aligned(self.young.eden.min(room / 2));
        let in_old = needed.next_multiple_of(self.granule);
        let (old_needed, eden) = match needed >= self.large_size(eden_within(room)) {
            true => (old_used + in_old, eden_within(room.checked_sub(in_old)?)),
            false => (old_used, eden_within(room).max(needed)),
        };
        let survivor = aligned(eden / self.young.survivor_ratio).min(self.max - old_needed - eden);
        let young = eden + survivor.max(survivor_used);
        // A concurrent collector lets the old generation grow while it works.
        let slack = if self.wants_cycles() { (old_needed / 8).max(FIRST_LEAN_OLD) } else { 0 };
        let old = self.old.max(self.initial.saturating_sub(young)).max(old_needed + slack);
        Some(Capacities { old: aligned(old).clamp(old_needed, self.max - young), eden, survivor })
    }

    /// Whether the old generation is to be collected while the program runs.
    pub fn wants_cycles(&self) -> bool {
        match self.config.collector {
            Some(named) => named.is_concurrent(),
            None => self.old.max(self.initial) >= QUICKLY_COMPACTED,
        }
    }

    pub fn expected_promotion(&self) -> usize {
        self.expected_promotion
    }

    /// The bytes that the next young collection may add to the old generation.
    pub fn promotion(&self, young_used: usize) -> usize {
        if self.config.handle_promotion_failure { self.expected_promotion } else { young_used }
    }

    fn is_squeezed(&self, eden: usize) -> bool {
        eden < self.young.eden / 2
    }

    /// Garbage in the old generation may be what keeps eden small. Looking now costs less than going on has.
    pub fn is_stifled(&self, eden: usize) -> bool {
        self.is_squeezed(eden) && self.squeezed_pauses > 2 * self.full_pause
    }

    /// The most that the old generation can hold without squeezing eden.
    pub fn old_limit(&self) -> usize {
        self.max - self.young.total().min(self.max / 2)
    }

    /// The old generation's use at which a concurrent cycle starts: early enough to end below the limit.
    pub fn trigger(&self) -> usize {
        let (limit, settled) = (self.old_limit(), self.epoch.settled);
        if let Some(percent) = self.config.initiating_occupancy_percent {
            let whole = if self.config.collector() == Collector::G1 { self.max } else { limit };
            return whole / 100 * percent as usize;
        }
        let wanted = self.old.max(self.initial.saturating_sub(self.young.total()));
        let margin = (2 * self.growth_in_cycle).clamp(limit / 6, limit / 2);
        // A cycle is futile before anything much has entered.
        let earliest =
            settled + (limit.saturating_sub(settled) / 4).clamp(self.max / 1024, (settled / 8).max(self.max / 1024));
        wanted.min(limit - margin).max(earliest)
    }

    /// Whether so much was live at the last marking that soft references should go.
    pub fn is_under_pressure(&self) -> bool {
        self.max.saturating_sub(self.epoch.live_at_start) < self.max / 8
    }

    pub fn is_thrashing(&self) -> bool {
        self.config.overhead_limit && self.futile >= MAX_FUTILE
    }

    /// After an `OutOfMemoryError`, its handler may use what little is left.
    pub fn forgive(&mut self) {
        self.futile = 0;
    }

    /// The program is idle.
    pub fn rest(&mut self) {
        self.young.reset();
    }

    /// Counts the time of a young or mixed collection that had an eden of this size.
    pub fn count_pause(&mut self, sample: Sample, eden: usize) {
        self.epoch.elapsed += sample.running + sample.pause;
        self.squeezed_pauses =
            if self.is_squeezed(eden) { self.squeezed_pauses + sample.pause } else { Duration::ZERO };
    }

    pub fn after_young(&mut self, sample: Sample) {
        let promoted = sample.old_after.saturating_sub(sample.old_before);
        self.expected_promotion = (self.expected_promotion + promoted) / 2;
        // A larger eden does not help while the program builds something that will stay.
        let survived = promoted + sample.young_after;
        self.young.learn(sample, survived);
        self.young.adapt(sample, survived < sample.young_before / 2 || self.promotion_was_wasted);
    }

    /// A young collection has copied these bytes of bulky objects. If they are a good part of what was allocated, and
    /// a byte of the old generation's headroom costs little more to collect, such objects had better start there.
    pub fn weigh_pretenuring(&mut self, sample: Sample, bulky: usize) {
        let is_free = self.config.collector.is_some() && self.young.adaptive && self.max >= MIN_PRETENURING_HEAP;
        let headroom = self.old.max(self.initial).saturating_sub(self.epoch.live_at_start);
        let is_cheap = self.full_pause.as_secs_f64() * sample.young_before as f64
            <= 2.0 * sample.pause.as_secs_f64() * headroom as f64;
        self.pretenures |= is_free && is_cheap && bulky > (sample.young_before / 4).max(MB);
    }

    pub fn after_full(&mut self, sample: Sample) {
        let elapsed = (self.epoch.elapsed + sample.running + sample.pause).as_secs_f64().max(1e-9);
        let share = (sample.pause + std::mem::take(&mut self.squeezed_pauses)).as_secs_f64() / elapsed;
        self.expected_promotion /= 2;
        self.after_marking(sample);
        let room = self.max.saturating_sub(sample.old_after);
        let futile = room < self.max / 100 || room < self.max / 20 && share > 0.9;
        self.futile = if futile { self.futile + u32::from(sample.needed != 0) } else { 0 };
        if self.promotion_was_wasted && (self.config.collector.is_none() || self.config.pause_goal().is_none()) {
            self.young.adapt(sample, true);
        }
    }

    /// Sets the old generation's headroom, now that `old_after` bytes are known to be live at the cost of `pause`.
    pub fn after_marking(&mut self, sample: Sample) {
        let live = sample.old_after;
        let epoch =
            std::mem::replace(&mut self.epoch, Epoch { live_at_start: live, settled: live, ..Epoch::default() });
        let share =
            sample.pause.as_secs_f64() / (epoch.elapsed + sample.running + sample.pause).as_secs_f64().max(1e-9);
        let entered = sample.old_before.saturating_sub(epoch.live_at_start);
        self.promotion_was_wasted = live.saturating_sub(epoch.live_at_start) < entered / 2;
        (self.full_pause, self.pretenures) = (sample.pause, false);

        let churning = self.promotion_was_wasted && share > 5.0 * FULL_SHARE;
        let (tolerated, most) = match self.config.time_share() {
            Some(tolerated) => (tolerated, (2 * live).max(96 * MB)),
            None if churning => (FULL_SHARE, live.max(48 * MB)),
            None => (FULL_SHARE, (live / 4 * 3).max(16 * MB)),
        };
        let headroom = ((entered as f64 * share / tolerated) as usize).min(most).max(live / 4 + 8 * MB);
        let incoming = if sample.needed <= self.max.saturating_sub(live) { sample.needed } else { 0 };
        self.old = live + incoming + headroom.max(2 * self.expected_promotion);
    }

    /// A concurrent cycle has freed all that it will. `growth` is how far the old generation rose on the way.
    pub fn after_cycle(&mut self, used: usize, growth: usize) {
        self.epoch.settled = used;
        self.growth_in_cycle = growth.max(self.growth_in_cycle / 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST_EDEN: usize = 8 * MB;

    fn sizing(max: usize) -> Sizing {
        Sizing::new(&HeapConfig::new(max))
    }

    /// Where eden settles if the program allocates a megabyte in a millisecond, and each collection takes so long.
    fn settle(sizing: &mut Sizing, pause_micros: u64, survival: f64) -> usize {
        for _ in 0..30 {
            sizing.after_young(Sample {
                running: Duration::from_millis((sizing.young.eden / MB) as u64),
                pause: Duration::from_micros(pause_micros),
                needed: 16,
                young_before: sizing.young.eden,
                young_after: 0,
                old_before: 0,
                old_after: (sizing.young.eden as f64 * survival) as usize,
            });
        }
        sizing.young.eden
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
    fn eden_follows_the_goals_for_throughput_and_pauses() {
        let parallel = HeapConfig { collector: Some(Collector::Parallel), ..HeapConfig::new(4096 * MB) };
        let eden = |config| settle(&mut Sizing::new(&config), 5000, 0.01);
        assert!((200 * MB..=600 * MB).contains(&eden(parallel)));
        assert!((40 * MB..=150 * MB).contains(&eden(HeapConfig { time_ratio: Some(9), ..parallel })));
        assert_eq!(eden(HeapConfig { max_pause: Some(Duration::from_millis(2)), ..parallel }), 2 * MB);
    }

    #[test]
    fn bulky_objects_start_old_while_they_survive_and_markings_are_cheap() {
        let sample = |millis| Sample {
            running: Duration::from_millis(1),
            pause: Duration::from_millis(millis),
            needed: 16,
            young_before: 8 * MB,
            young_after: 0,
            old_before: 0,
            old_after: 50 * MB,
        };
        let pretenures = |collector, marking_millis, bulky| {
            let mut sizing = Sizing::new(&HeapConfig { collector, ..HeapConfig::new(512 * MB) });
            sizing.after_marking(sample(marking_millis));
            sizing.weigh_pretenuring(sample(2), bulky);
            let large = sizing.large_size(FIRST_EDEN);
            sizing.after_marking(sample(marking_millis));
            assert!(sizing.large_size(FIRST_EDEN) > BULKY);
            large == BULKY
        };
        assert!(pretenures(Some(Collector::Serial), 2, 6 * MB));
        assert!(!pretenures(Some(Collector::Serial), 2, MB));
        assert!(!pretenures(Some(Collector::Serial), 200, 6 * MB));
        assert!(!pretenures(None, 2, 6 * MB));
    }

    #[test]
    fn flags_set_the_proportions() {
        let first =
            |config| Sizing::new(&config).plan(0, 0, 0).map(|it| [it.eden, it.survivor, it.old].map(|it| it / MB));
        let parallel = HeapConfig { collector: Some(Collector::Parallel), ..HeapConfig::new(30 * MB) };
        assert_eq!(first(parallel), Some([8, 1, 20]));
        assert_eq!(first(HeapConfig { young: Some(12 * MB), survivor_ratio: Some(4), ..parallel }), Some([8, 2, 20]));
        let sized = HeapConfig { max: 400 * MB, initial: Some(400 * MB), new_ratio: Some(3), ..parallel };
        assert_eq!(first(sized), Some([80, 10, 310]));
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
                assert!(needed <= if needed >= sizing(max).large_size(eden) { old - old_used } else { eden });
            }
        }
    }
}

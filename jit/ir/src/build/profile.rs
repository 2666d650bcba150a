//! The profile of an instruction: what probes have counted in this calling context, or else what the interpreter has
//! counted for all callers.

use super::Builder;
use crate::oracle::TypeProfile;
use crate::probe::{Probe, ProbeKind, Site, Tier};
use crate::{Op, Ty, Value};

/// What all callers have done counts as this many runs of a probe.
const PRIOR: f32 = 0.25;
/// What other callers do is ruled out for this one only if it should have happened this often by now.
const CONVINCING: f32 = 200.0;
/// A call that runs this often in a millisecond is worth another round of probing. It doubles with each.
const WORTH_PROBING: f32 = 250.0;
/// For this many rounds, so is a call on the way to hot dispatches.
const SPECIALISING_ROUNDS: u32 = 3;
/// A call that runs this often for each entry to the root is in a loop.
const IN_LOOP: f32 = 4.0;

pub struct Counts<T> {
    pub counts: T,
    /// What has no count is ruled out for this context, even if that bet has failed in another.
    pub is_bet: bool,
}

fn is_settled(seen: &TypeProfile) -> bool {
    seen.others == 0.0 && seen.classes.len() == 1
}

impl Builder<'_, '_> {
    /// `None` in the first tier.
    pub(super) fn site(&self, bci: u32) -> Option<Site> {
        self.frame.context.map(|context| Site { context, bci })
    }

    /// Whether the code may bet against what has happened before, since it has not while the root was probed.
    fn bets_on_probes(&self) -> bool {
        self.plan.tier == Tier::Peak && self.plan.trusts_contexts
    }

    /// Blends in the counts of this context. Tells whether those rule out an outcome that other callers have.
    fn add_own_counts(&mut self, bci: u32, counts: &mut [f32]) -> bool {
        let own = self.site(bci).and_then(|site| self.oracle.context_counts(site));
        let Some(own) = own.filter(|own| own.len() == counts.len() && own.iter().any(|&count| count > 0)) else {
            return false;
        };
        let (total, own_total): (f32, f32) = (counts.iter().sum(), own.iter().map(|&count| count as f32).sum());
        let (may_bet, mut bets) = (self.bets_on_probes() && !self.callers.is_empty(), false);
        for (count, own) in counts.iter_mut().zip(own) {
            let share = *count / total.max(1.0);
            let is_ruled_out = may_bet && own == 0 && share * own_total >= CONVINCING;
            *count = if is_ruled_out { 0.0 } else { own as f32 + share * PRIOR };
            bets |= is_ruled_out;
        }
        bets
    }

    /// How often the branch was taken, and not taken.
    pub(super) fn branch_counts(&mut self, bci: u32) -> Option<Counts<[f32; 2]>> {
        let mut counts = self.oracle.branch_counts(self.frame.method, bci)?.map(|count| count as f32);
        Some(Counts { is_bet: self.add_own_counts(bci, &mut counts), counts })
    }

    /// The count of each outcome of a switch, given the outcome of each case and then that of the default.
    pub(super) fn switch_counts(&mut self, outcome_of_case: &[usize], outcomes: usize) -> Option<Counts<Vec<f32>>> {
        let mut counts = vec![0.0; outcomes];
        for (&count, &outcome) in
            self.oracle.switch_counts(self.frame.method, self.frame.bci)?.iter().zip(outcome_of_case)
        {
            counts[outcome] += count as f32;
        }
        Some(Counts { is_bet: self.add_own_counts(self.frame.bci, &mut counts), counts })
    }

    /// Counts, in probing code, that the present instruction goes on by this one of its `outcomes`.
    pub(super) fn probe_outcome(&mut self, outcome: usize, outcomes: usize) {
        if let Some(first) = self.probe(ProbeKind::Outcomes(outcomes as u32)) {
            self.graph.append(self.block(), Op::Count(first + outcome as u32), Ty::Void, &[], None);
        }
    }

    pub(super) fn probe_entry(&mut self) {
        if let Some(counter) = self.probe(ProbeKind::Entries) {
            self.graph.append(self.block(), Op::Count(counter), Ty::Void, &[], None);
            // The first instruction may want a probe of its own.
            self.probed.clear();
        }
    }

    /// The first counter of the present instruction's probe, in probing code.
    fn probe(&mut self, kind: ProbeKind) -> Option<u32> {
        let site = self.site(self.frame.bci).filter(|_| self.plan.tier == Tier::Probing)?;
        let probes = &mut self.graph.probes;
        Some(*self.probed.entry(site).or_insert_with(|| {
            let first = probes.last().map_or(0, |last| last.end());
            probes.push(Probe { site, first, kind });
            first
        }))
    }

    /// The classes that an object, which is not null, has had at the present instruction. It has no `others` only if
    /// the code may bet on that.
    pub(super) fn class_profile(&mut self, object: Value) -> Option<TypeProfile> {
        let mut shared = self.oracle.type_profile(self.frame.method, self.frame.bci);
        if let Some(shared) = shared.as_mut().filter(|_| !self.may_guess()) {
            shared.others += PRIOR;
        }
        if shared.as_ref().is_some_and(is_settled) {
            return shared;
        }
        let profile = self.own_class_profile(object, shared.as_ref()).or(shared);
        // Once the program's own methods have given it a context, a longer one is unlikely to help.
        let is_in_context = || self.frames().filter(|frame| !frame.info.is_system).nth(1).is_some();
        let varies = profile.as_ref().is_some_and(|seen| seen.classes.len() > 1);
        self.graph.loops_over_dispatch |= varies && self.frequency() >= IN_LOOP && !is_in_context();
        profile
    }

    fn own_class_profile(&mut self, object: Value, shared: Option<&TypeProfile>) -> Option<TypeProfile> {
        let site = self.site(self.frame.bci)?;
        if let Some(first) = self.probe(ProbeKind::Classes) {
            let class = self.class_of(object);
            self.graph.append(self.block(), Op::CountClass(first), Ty::Void, &[class], None);
        }
        let own = self.oracle.context_classes(site);
        let is_hot = self.frequency() * self.plan.entry_rate >= WORTH_PROBING * (1 << self.plan.rounds) as f32
            || self.frame.specialises && self.plan.rounds < SPECIALISING_ROUNDS;
        self.wants_probes |= is_hot && !self.oracle.was_probed(site) && !own.as_ref().is_some_and(is_settled);
        let mut own = own.filter(|own| own.total() > 0.0)?;
        let has_all =
            |seen: &TypeProfile| seen.classes.iter().all(|seen| own.classes.iter().any(|own| own.0 == seen.0));
        let is_covered = shared.is_some_and(|seen| seen.others < 1.0 && has_all(seen));
        if !(self.bets_on_probes() && own.total() >= CONVINCING && (is_covered || !self.callers.is_empty())) {
            own.others += PRIOR;
        }
        Some(own)
    }
}

//! The profile of an instruction: what probes have counted in this calling context, or else what the interpreter has
//! counted for all callers.

use super::Builder;
use crate::oracle::TypeProfile;
use crate::probe::{Probe, ProbeKind, Site, Tier};
use crate::{Op, Reason, Ty, Value};

/// What all callers have done counts as this many runs of a probe.
const PRIOR: f32 = 0.25;
/// What other callers do is ruled out for this one only if it should have happened this often by now.
const CONVINCING: f32 = 200.0;
/// A call that runs this often in a millisecond is worth another round of probing.
const WORTH_PROBING: f32 = 200.0;

impl Builder<'_, '_> {
    /// `None` in the first tier.
    pub(super) fn site(&self, bci: u32) -> Option<Site> {
        self.frame.context.map(|context| Site { context, bci })
    }

    /// Whether a path may be pruned although other callers take it.
    fn bets_on_context(&self) -> bool {
        self.plan.tier == Tier::Peak && self.plan.trusts_contexts && !self.callers.is_empty()
    }

    /// Blends in the counts of this context. A zero remains only where it is safe to bet on.
    fn add_own_counts(&mut self, bci: u32, counts: &mut [f32]) {
        let own = self.site(bci).and_then(|site| self.oracle.context_counts(site));
        let Some(own) = own.filter(|own| own.len() == counts.len() && own.iter().any(|&count| count > 0)) else {
            return;
        };
        let (total, own_total): (f32, f32) = (counts.iter().sum(), own.iter().map(|&count| count as f32).sum());
        for (count, own) in counts.iter_mut().zip(own) {
            let share = *count / total.max(1.0);
            let is_ruled_out = own == 0 && share * own_total >= CONVINCING && self.bets_on_context();
            *count = if is_ruled_out { 0.0 } else { own as f32 + share * PRIOR };
        }
    }

    /// How often the branch was taken, and not taken.
    pub(super) fn branch_counts(&mut self, bci: u32) -> Option<[f32; 2]> {
        let mut counts = self.oracle.branch_counts(self.frame.method, bci)?.map(|count| count as f32);
        self.add_own_counts(bci, &mut counts);
        Some(counts)
    }

    /// The count of each outcome of a switch, given the outcome of each case and then that of the default.
    pub(super) fn switch_counts(&mut self, outcome_of_case: &[usize], outcomes: usize) -> Option<Vec<f32>> {
        let mut counts = vec![0.0; outcomes];
        for (&count, &outcome) in self.oracle.switch_counts(self.frame.method, self.frame.bci)?.iter().zip(outcome_of_case) {
            counts[outcome] += count as f32;
        }
        self.add_own_counts(self.frame.bci, &mut counts);
        Some(counts)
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

    /// The classes that an object, which is not null, has had at the present instruction.
    pub(super) fn class_profile(&mut self, object: Value) -> Option<TypeProfile> {
        let shared = self.oracle.type_profile(self.frame.method, self.frame.bci);
        let is_settled = |seen: &TypeProfile| seen.others == 0.0 && seen.classes.len() == 1;
        let Some(site) = self.site(self.frame.bci) else { return shared };
        if shared.as_ref().is_some_and(is_settled) && !self.has_failed(Reason::TypeProfile) {
            return shared;
        }
        if let Some(first) = self.probe(ProbeKind::Classes) {
            let class = self.class_of(object);
            self.graph.append(self.block(), Op::CountClass(first), Ty::Void, &[class], None);
        }
        let own = self.oracle.context_classes(site);
        let is_hot = self.frequency() * self.plan.entry_rate >= WORTH_PROBING;
        self.wants_probes |= own.is_none() && (is_hot || self.frame.specialises);
        let Some(mut own) = own.filter(|own| own.total() > 0.0) else { return shared };
        let covers = |seen: &TypeProfile| {
            seen.others == 0.0 && seen.classes.iter().all(|seen| own.classes.iter().any(|own| own.0 == seen.0))
        };
        if !(shared.as_ref().is_some_and(covers) || own.total() >= CONVINCING * 2.0 && self.bets_on_context()) {
            own.others += PRIOR;
        }
        Some(own)
    }
}

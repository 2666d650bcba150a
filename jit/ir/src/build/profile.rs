//! The profile of an instruction: what probes have counted in this calling context, or else what the interpreter has
//! counted for all callers.

use super::Builder;
use crate::oracle::TypeProfile;
use crate::probe::{Probe, ProbeKind, Site, Tier};
use crate::{Op, Reason, Ty, Value};

/// A probe that has run less often than this tells nothing.
const SIGNIFICANT: f32 = 20.0;
/// What other callers do is ruled out for this one only if it should have happened this often by now.
const CONVINCING: f32 = 200.0;
/// A call that runs this often in a millisecond is worth another round of probing.
const WORTH_PROBING: f32 = 200.0;

fn total(counts: &[u32]) -> f32 {
    counts.iter().map(|&count| count as f32).sum()
}

impl Builder<'_, '_> {
    /// `None` in the first tier.
    pub(super) fn site(&self, bci: u32) -> Option<Site> {
        self.frame.context.map(|context| Site { context, bci })
    }

    /// Whether a path may be pruned although other callers take it.
    fn bets_on_context(&self) -> bool {
        self.plan.tier == Tier::Peak && self.plan.trusts_contexts && !self.callers.is_empty()
    }

    /// Prefers the counts of this context. Those have a zero only where it is safe to bet on.
    fn prefer_own_counts(&mut self, bci: u32, counts: &mut [u32]) {
        let own = self.site(bci).and_then(|site| self.oracle.context_counts(site));
        let Some(own) = own.filter(|own| total(own) >= SIGNIFICANT && own.len() == counts.len()) else { return };
        let (scale, bets) = (total(&own) / total(counts), self.bets_on_context());
        for (count, own) in counts.iter_mut().zip(own) {
            let is_ruled_out = *count == 0 || bets && *count as f32 * scale >= CONVINCING;
            *count = own.max((!is_ruled_out).into());
        }
    }

    /// How often the branch was taken, and not taken.
    pub(super) fn branch_counts(&mut self, bci: u32) -> Option<[u32; 2]> {
        let mut counts = self.oracle.branch_counts(self.frame.method, bci)?;
        self.prefer_own_counts(bci, &mut counts);
        Some(counts)
    }

    /// The count of each outcome of a switch, given the outcome of each case and then that of the default.
    pub(super) fn switch_counts(&mut self, outcome_of_case: &[usize], outcomes: usize) -> Option<Vec<u32>> {
        let mut counts = vec![0u32; outcomes];
        for (count, &outcome) in self.oracle.switch_counts(self.frame.method, self.frame.bci)?.iter().zip(outcome_of_case) {
            counts[outcome] = counts[outcome].saturating_add(*count);
        }
        self.prefer_own_counts(self.frame.bci, &mut counts);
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
        let is_settled = |seen: &TypeProfile| seen.others == 0 && seen.classes.len() == 1;
        let Some(site) = self.site(self.frame.bci) else { return shared };
        if shared.as_ref().is_some_and(is_settled) && !self.has_failed(Reason::TypeProfile) {
            return shared;
        }
        if let Some(first) = self.probe(ProbeKind::Classes) {
            let class = self.class_of(object);
            self.graph.append(self.block(), Op::CountClass(first), Ty::Void, &[class], None);
        }
        let own = self.oracle.context_classes(site);
        self.wants_probes |= own.is_none() && self.frequency() * self.plan.entry_rate >= WORTH_PROBING;
        let Some(mut own) = own.filter(|own| own.total() >= SIGNIFICANT) else { return shared };
        let covers = |seen: &TypeProfile| {
            seen.others == 0 && seen.classes.iter().all(|seen| own.classes.iter().any(|own| own.0 == seen.0))
        };
        if !(shared.as_ref().is_some_and(covers) || own.total() >= CONVINCING * 2.0 && self.bets_on_context()) {
            own.others = own.others.max(1);
        }
        Some(own)
    }
}

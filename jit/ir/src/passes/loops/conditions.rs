//! What must be true on entry to a loop for a faster form of it to be right.

use super::{Site, emit::at};
use crate::analysis::linear::Linear;
use crate::{Graph, Reason};

/// Modest sums of invariants, none of which may be negative. Each is tested only once the earlier ones have passed.
#[derive(Clone, Default)]
pub struct Conditions(pub Vec<Linear>);

impl Conditions {
    /// Fails if the sum cannot be tested, or would never pass.
    pub fn require(&mut self, graph: &Graph, sum: Linear) -> Option<()> {
        if !sum.is_modest() {
            return None;
        }
        match sum.is_natural(graph) {
            Some(known) => return known.then_some(()),
            None => self.add(sum),
        }
        Some(())
    }

    /// `low <= value <= high`
    pub fn require_within(&mut self, graph: &Graph, value: &Linear, low: i64, high: i64) -> Option<()> {
        self.require(graph, value.offset(-low))?;
        self.require(graph, Linear::number(high).minus(value))
    }

    pub fn extend(&mut self, others: Conditions) {
        others.0.into_iter().for_each(|sum| self.add(sum));
    }

    fn add(&mut self, sum: Linear) {
        match self.0.iter_mut().find(|known| known.terms == sum.terms) {
            Some(known) => known.constant = known.constant.min(sum.constant),
            None => self.0.push(sum),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Site<'_> {
    /// Guards the conditions before the loop, unless that has failed before. Gives whether they now hold.
    pub(super) fn bet(&mut self, conditions: &Conditions, reason: Reason) -> bool {
        let Some(speculation) = self.speculation(reason) else { return conditions.is_empty() };
        for sum in &conditions.0 {
            let test = at(self.graph, self.found.preheader).is_natural(sum);
            self.guard_before_loop(test, speculation);
        }
        true
    }
}

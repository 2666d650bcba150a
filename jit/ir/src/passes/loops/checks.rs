//! Removes checks of recurrences from counted loops.
//!
//! A value that moves steadily and does not wrap passes a comparison with an invariant throughout if it does at its
//! extremes. Guards before the loop test those, unless they are certain.

use super::conditions::Conditions;
use super::counter::{Counter, Recurrence};
use super::{Site, emit::at};
use crate::analysis::fold::Test;
use crate::analysis::linear::{Linear, is_modest_factor};
use crate::{Binary, Reason, Relation, Ty};

/// The least and the greatest that a check lets pass.
type Bounds = [Linear; 2];

impl Site<'_> {
    pub fn remove_checks(&mut self) {
        let Some(counter) = self.find_counter() else { return };
        let may_bet = self.speculation(Reason::RangePredicate).is_some();
        let mut all = Conditions::default();
        for &block in &self.found.blocks {
            // A check that some iterations skip may be skipped just where it would fail.
            let may_bet = may_bet && self.is_on_spine(block);
            let mut nodes = self.graph[block].nodes.clone();
            let mut tested = self.dominators.dominates(counter.passed, block) && !nodes.contains(&counter.test);
            nodes.retain(|&node| {
                if node == counter.test {
                    tested = true;
                    return true;
                }
                let conditions =
                    self.guarded_test(node).and_then(|test| self.conditions_of_test(&counter, test, tested));
                conditions.filter(|needed| may_bet || needed.is_empty()).map(|needed| all.extend(needed)).is_none()
            });
            self.graph[block].nodes = nodes;
        }
        self.bet(&all, Reason::RangePredicate);
    }

    /// What makes a test pass in every iteration, or with `tested`, in those in which the counter's test does.
    pub(super) fn conditions_of_test(&mut self, counter: &Counter, test: Test, tested: bool) -> Option<Conditions> {
        let test = self.varying_first(test)?;
        if self.graph[test.left].ty != Ty::Int || self.is_invariant(test.left) {
            return None;
        }
        let bound = Linear::exact(self.graph, test.right);
        let [least, zero, most] = [i32::MIN, 0, i32::MAX].map(|number| Linear::number(number.into()));
        let bounds = match test.relation {
            Relation::ULt => [zero, bound.offset(-1)],
            Relation::ULe => [zero, bound],
            Relation::Lt => [least, bound.offset(-1)],
            Relation::Le => [least, bound],
            Relation::Gt => [bound.offset(1), most],
            Relation::Ge => [bound, most],
            _ => return None,
        };
        let value = self.recurrence(test.left).filter(|value| value.first.is_modest())?;
        let (last, rises) = self.last_value(counter, &value, tested)?;
        let mut conditions = counter.conditions.clone();
        // Which end faces which bound is known for a steady direction, so a loop that does not run is let through.
        self.require_between(&mut conditions, &value.first, &bounds, rises.filter(|_| tested).map(|rises| !rises))?;
        self.require_between(&mut conditions, &last, &bounds, rises)?;
        Some(conditions)
    }

    /// `upper` picks one of the bounds.
    fn require_between(
        &self,
        all: &mut Conditions,
        value: &Linear,
        bounds: &Bounds,
        upper: Option<bool>,
    ) -> Option<()> {
        if upper != Some(true) {
            all.require(self.graph, value.minus(&bounds[0]))?;
        }
        if upper != Some(false) {
            all.require(self.graph, bounds[1].minus(value))?;
        }
        Some(())
    }

    /// The last value of a recurrence or one beyond it, and whether it rises if that is known.
    fn last_value(&mut self, counter: &Counter, value: &Recurrence, tested: bool) -> Option<(Linear, Option<bool>)> {
        // The counter itself is bounded by its limit, whatever the step.
        let is_counter = value.first == Linear::exact(self.graph, self.start_of(counter.phi));
        if value.stride == counter.step && tested && (is_counter || counter.step.as_number().is_none()) {
            let last = value.first.plus(&counter.distance.offset(-1), counter.direction);
            return is_counter.then_some((last, Some(counter.direction > 0)));
        }
        let steps = self.passes(counter)?.offset(-i64::from(tested));
        if let Some(stride) = value.stride.as_number() {
            return is_modest_factor(stride).then(|| (value.first.plus(&steps, stride), Some(stride >= 0)));
        }
        if self.graph[counter.phi].ty != Ty::Int {
            return None;
        }
        // A product too large to be a term is clamped, and still fails.
        let mut cursor = at(self.graph, self.found.preheader);
        let (steps, stride) = (cursor.sum(&steps, Ty::Long), cursor.sum(&value.stride, Ty::Int));
        let (steps, stride) = (cursor.immediate(Binary::Max, steps, 0), cursor.convert(stride, Ty::Long));
        let product = cursor.binary(Binary::Mul, steps, stride);
        let product = cursor.immediate(Binary::Min, product, 1 << 32);
        let product = cursor.immediate(Binary::Max, product, -1 << 32);
        Some((value.first.plus(&Linear::term(self.graph, product), 1), None))
    }
}

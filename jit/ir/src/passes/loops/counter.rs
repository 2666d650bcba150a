//! Values that change by the same amount in each iteration, and the test on one of them that ends a counted loop.

use super::conditions::Conditions;
use super::{Site, emit::at};
use crate::analysis::fold::Test;
use crate::analysis::linear::{Linear, MAX_TERM, is_modest_factor};
use crate::passes::redundancy::edge_test;
use crate::{Binary, Block, Op, Reason, Relation, Trap, Ty, Unary, Value};

/// How many products and conversions may lie between a recurrence and its phis.
const DEPTH: u32 = 2;

/// In iteration `k`, a value is `first + k * stride`, wrapped to its type. The terms are invariant and of that type or
/// narrower.
pub struct Recurrence {
    pub first: Linear,
    pub stride: Linear,
}

/// A phi that steps towards an invariant limit. All that is said of it holds if `conditions` do.
pub struct Counter {
    pub phi: Value,
    pub step: Linear,
    /// 1 if it goes up, or -1.
    pub direction: i64,
    /// The test passes while the phi is short of this.
    pub end: Linear,
    /// From the phi's start to `end`. Negative if it starts beyond.
    pub distance: Linear,
    pub conditions: Conditions,
    /// The branch or guard.
    pub test: Value,
    /// The first block to run wholly or partly after the test has passed.
    pub passed: Block,
}

impl Site<'_> {
    /// What each iteration adds to a phi of the header, if that is invariant.
    pub(super) fn step_of(&self, phi: Value) -> Option<Linear> {
        let (graph, header) = (&*self.graph, &self.graph[self.found.header]);
        if !matches!(graph[phi].ty, Ty::Int | Ty::Long) || !header.phis.contains(&phi) {
            return None;
        }
        let inputs = graph[phi].inputs.iter().zip(&header.predecessors);
        let nexts = inputs.filter(|input| *input.1 != self.found.preheader);
        let mut steps = nexts.map(|(&next, _)| self.expand(next).minus(&Linear::term(graph, phi)));
        let step = steps.next()?;
        (step.terms.iter().all(|term| self.is_invariant(term.0)) && steps.all(|other| other == step)).then_some(step)
    }

    fn expand(&self, value: Value) -> Linear {
        Linear::wrapping(self.graph, value, &|node| !self.is_invariant(node))
    }

    pub(super) fn recurrence(&mut self, value: Value) -> Option<Recurrence> {
        self.recurrence_to_depth(value, DEPTH)
    }

    fn recurrence_to_depth(&mut self, value: Value, depth: u32) -> Option<Recurrence> {
        let sum = self.expand(value);
        let (mut first, mut stride) = (Linear::number(sum.constant), Linear::default());
        for (term, factor) in sum.terms {
            let part = self.recurrence_of_term(term, depth)?;
            (first, stride) = (first.plus(&part.first, factor), stride.plus(&part.stride, factor));
        }
        Some(Recurrence { first, stride })
    }

    fn recurrence_of_term(&mut self, term: Value, depth: u32) -> Option<Recurrence> {
        if self.is_invariant(term) {
            return Some(Recurrence { first: Linear::exact(self.graph, term), stride: Linear::default() });
        }
        let (ty, inputs) = (self.graph[term].ty, self.graph[term].inputs.clone());
        let (varying, multiplier) = match self.graph[term].op {
            Op::Phi => {
                let stride = self.step_of(term)?;
                return Some(Recurrence { first: Linear::exact(self.graph, self.start_of(term)), stride });
            }
            Op::Binary(Binary::Mul) if self.is_invariant(inputs[1]) => (inputs[0], Some(inputs[1])),
            Op::Binary(Binary::Mul) if self.is_invariant(inputs[0]) => (inputs[1], Some(inputs[0])),
            Op::Unary(Unary::Convert) if ty == Ty::Int && self.graph[inputs[0]].ty == Ty::Long => (inputs[0], None),
            _ => return None,
        };
        let inner = self.recurrence_to_depth(varying, depth.checked_sub(1)?)?;
        let [first, stride] = [inner.first, inner.stride].map(|part| {
            let mut cursor = at(self.graph, self.found.preheader);
            let part = cursor.sum(&part, ty);
            let value = multiplier.map_or(part, |multiplier| cursor.binary(Binary::Mul, part, multiplier));
            Linear::term(self.graph, value)
        });
        Some(Recurrence { first, stride })
    }

    pub(super) fn find_counter(&self) -> Option<Counter> {
        let (graph, found) = (&*self.graph, self.found);
        let spine = || found.blocks.iter().copied().filter(|&block| self.is_on_spine(block));
        let exits = spine()
            .filter_map(|block| self.staying_test(block).map(|(test, next)| (test, graph.terminator(block), next)));
        // An exit that has never been taken is a guard.
        let guards = spine().flat_map(|block| {
            let is_exit =
                |node: &&Value| matches!(graph[**node].op, Op::Guard(_, Trap { reason: Reason::Unreached, .. }));
            graph[block]
                .nodes
                .iter()
                .filter(is_exit)
                .filter_map(move |&node| Some((self.guarded_test(node)?, node, block)))
        });
        exits.chain(guards).find_map(|(test, node, passed)| self.counter(self.varying_first(test)?, node, passed))
    }

    pub(super) fn guarded_test(&self, node: Value) -> Option<Test> {
        let Op::Guard(relation, _) = self.graph[node].op else { return None };
        Some(Test::new(self.graph[node].inputs[0], relation, self.graph[node].inputs[1]))
    }

    /// For a block that branches out of the loop, the test by which it does not, and where it then goes.
    pub(super) fn staying_test(&self, block: Block) -> Option<(Test, Block)> {
        let mut inside = self.graph[block].successors.iter().filter(|&&next| self.found.members.contains(next));
        let (Some(&next), None) = (inside.next(), inside.next()) else { return None };
        Some((edge_test(self.graph, block, next)?, next))
    }

    /// A test of an integer against an invariant, with that on the right.
    pub(super) fn varying_first(&self, test: Test) -> Option<Test> {
        let test = if self.is_invariant(test.left) { test.swapped() } else { test };
        (matches!(self.graph[test.left].ty, Ty::Int | Ty::Long) && self.is_invariant(test.right)).then_some(test)
    }

    fn counter(&self, test: Test, node: Value, passed: Block) -> Option<Counter> {
        let (graph, tested) = (&*self.graph, self.expand(test.left));
        let ([(phi, 1)], ahead) = (&tested.terms[..], tested.constant) else { return None };
        let (phi, step) = (*phi, self.step_of(*phi)?);
        let (direction, inclusive) = match (test.relation, step.as_number()) {
            (Relation::Lt | Relation::Le, _) => (1, test.relation == Relation::Le),
            (Relation::Gt | Relation::Ge, _) => (-1, test.relation == Relation::Ge),
            (Relation::Ne, Some(unit @ (1 | -1))) => (unit, false),
            _ => return None,
        };
        if !is_modest_factor(ahead) || !is_modest_factor(step.constant) || !step.is_modest() {
            return None;
        }
        let (start, limit) = (Linear::exact(graph, self.start_of(phi)), Linear::exact(graph, test.right));
        let end = limit.offset(i64::from(inclusive) * direction - ahead);
        let distance = end.minus(&start).times(direction);
        let mut conditions = Conditions::default();
        if graph[phi].ty == Ty::Long {
            step.as_number()?;
            for &(term, _) in start.terms.iter().chain(&limit.terms) {
                conditions.require_within(graph, &Linear::term(graph, term), -MAX_TERM, MAX_TERM)?;
            }
        } else {
            // Neither the phi nor what is tested may wrap, up to the iteration in which the test fails.
            let (low, high) = (i64::from(i32::MIN), i64::from(i32::MAX));
            conditions.require_within(graph, &start.offset(ahead), low, high)?;
            let furthest = end.plus(&step, 1).times(direction).offset((ahead * direction).max(0) - 1);
            conditions.require(graph, Linear::number(if direction > 0 { high } else { -low }).minus(&furthest))?;
        }
        conditions.require(graph, step.times(direction).offset(-1))?;
        if test.relation == Relation::Ne {
            conditions.require(graph, distance.clone())?;
        }
        let modest = start.is_modest() && end.is_modest() && distance.is_modest();
        modest.then_some(Counter { phi, step, direction, end, distance, conditions, test: node, passed })
    }

    /// How often the test of a counter with a constant step passes. It may be negative in place of zero.
    pub(super) fn passes(&mut self, counter: &Counter) -> Option<Linear> {
        let step = counter.step.as_number()?.abs();
        let rounded = counter.distance.offset(step - 1);
        if let Some(number) = rounded.as_number() {
            return Some(Linear::number(number / step));
        }
        if step == 1 {
            return Some(rounded);
        }
        let mut cursor = at(self.graph, self.found.preheader);
        let rounded = cursor.sum(&rounded, Ty::Long);
        let quotient = match step.count_ones() {
            1 => cursor.immediate(Binary::Shr, rounded, step.ilog2().into()),
            _ => cursor.immediate(Binary::Div, rounded, step),
        };
        Some(Linear::term(self.graph, quotient))
    }
}

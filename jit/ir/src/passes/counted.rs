//! Counted loops: an `int` steps by a constant towards an invariant limit.
//!
//! An index that is linear in the counter is in bounds throughout if it is at both ends, so two guards before the loop
//! replace its check. An innermost counted loop ends in bounded time, and loses its poll.

use super::hoist::Site;
use super::redundancy::edge_test;
use crate::analysis::fold::Test;
use crate::{Binary, Block, Op, Reason, Relation, State, Trap, Ty, Unary, Value};

/// With these bounds, an index expression cannot overflow a `Long`.
const MAX_INDEX_DEPTH: u32 = 4;
const MAX_FACTOR: i64 = 1 << 6;

pub struct Counter {
    pub phi: Value,
    start: Value,
    pub step: i64,
    pub limit: Value,
    /// The last value that can pass the exit test is `limit + slack`.
    pub slack: i64,
    /// The block, and the place in it, from which the exit test has passed.
    pub tested: (Block, usize),
}

impl Counter {
    /// Whether a step from the last value could wrap around, and so pass the exit test again.
    fn may_wrap(&self) -> bool {
        self.step + self.slack != 0
    }
}

impl Site<'_> {
    pub fn exploit_counter(&mut self) {
        let mut spine: Vec<Block> =
            self.dominators.ancestors(self.found.tail).take_while(|&block| block != self.found.preheader).collect();
        spine.reverse();
        let Some(counter) = self.find_counter(&spine) else { return };
        let speculation = self.speculation(Reason::RangePredicate);
        if counter.may_wrap() {
            let Some(speculation) = speculation else { return };
            let beyond = self.widened_sum(counter.limit, counter.slack + counter.step);
            let (relation, bound) = if counter.step > 0 { (Relation::Le, i32::MAX) } else { (Relation::Ge, i32::MIN) };
            let bound = self.graph.integer(Ty::Long, bound.into());
            self.guard_before_loop(Test::new(beyond, relation, bound), speculation);
        }
        for &block in &self.found.blocks {
            if !self.dominators.dominates(counter.tested.0, block) {
                continue;
            }
            // A check that some iterations skip may be skipped just where it would fail.
            let speculation = speculation.filter(|_| spine.contains(&block));
            let mut checked =
                self.graph[block].nodes.split_off(if block == counter.tested.0 { counter.tested.1 } else { 0 });
            checked.retain(|&node| !self.remove_check(&counter, node, speculation));
            self.graph[block].nodes.extend(checked);
        }
        if self.found.innermost {
            let nodes = &self.graph.nodes;
            self.graph.blocks[self.found.header].nodes.retain(|&node| nodes[node].op != Op::Poll);
        }
    }

    /// `spine` is the blocks that every iteration runs, in order.
    pub fn find_counter(&self, spine: &[Block]) -> Option<Counter> {
        let graph = &*self.graph;
        let exits = spine.iter().filter_map(|&block| {
            let (inside, outside): (Vec<Block>, Vec<Block>) =
                graph[block].successors.iter().partition(|&&next| self.found.members.contains(next));
            let ([next], [_]) = (&inside[..], &outside[..]) else { return None };
            Some((edge_test(graph, block, *next)?, (*next, 0)))
        });
        // An exit that has never been taken is a guard.
        let guards = spine.iter().flat_map(|&block| {
            graph[block].nodes.iter().enumerate().filter_map(move |(index, &node)| match graph[node].op {
                Op::Guard(relation, Trap { reason: Reason::Unreached, .. }) => {
                    Some((Test::new(graph[node].inputs[0], relation, graph[node].inputs[1]), (block, index + 1)))
                }
                _ => None,
            })
        });
        exits
            .chain(guards)
            .find_map(|(test, tested)| self.counter(test, tested).or_else(|| self.counter(test.swapped(), tested)))
    }

    fn counter(&self, test: Test, tested: (Block, usize)) -> Option<Counter> {
        let (graph, phi) = (&*self.graph, test.left);
        if graph[phi].ty != Ty::Int || !graph[self.found.header].phis.contains(&phi) || !self.is_invariant(test.right) {
            return None;
        }
        let entry = graph.predecessor_index(self.found.preheader, self.found.header);
        let mut steps = graph[phi].inputs.iter().enumerate().filter(|input| input.0 != entry).map(|(_, &next)| {
            let stepped = graph[next].op == Op::Binary(Binary::Add) && graph[next].inputs[0] == phi;
            stepped.then(|| graph.as_integer(graph[next].inputs[1]))?
        });
        let step = steps.next()?.filter(|&first| steps.all(|step| step == Some(first)))?;
        let slack = match (test.relation, step.signum()) {
            (Relation::Lt, 1) => -1,
            (Relation::Gt, -1) => 1,
            (Relation::Le, 1) | (Relation::Ge, -1) => 0,
            _ => return None,
        };
        Some(Counter { phi, start: graph[phi].inputs[entry], step, limit: test.right, slack, tested })
    }

    /// Whether the node is a check that the loop no longer needs.
    fn remove_check(&mut self, counter: &Counter, node: Value, speculation: Option<(Trap, State)>) -> bool {
        let Op::Guard(relation, _) = self.graph[node].op else { return false };
        let test = Test::new(self.graph[node].inputs[0], relation, self.graph[node].inputs[1]);
        let Test { relation, left: index, right: bound } =
            if self.is_invariant(test.left) { test.swapped() } else { test };
        if self.graph[index].ty != Ty::Int || !self.is_invariant(bound) {
            return false;
        }
        let from_zero = counter.step > 0 && self.graph.as_integer(counter.start).is_some_and(|start| start >= 0);
        if from_zero && index == counter.phi {
            let below_limit = relation == Relation::ULt && bound == counter.limit && counter.slack < 0;
            if below_limit || relation == Relation::Ge && self.graph.as_integer(bound) == Some(0) {
                return true;
            }
        }
        let (Relation::ULt, Some(speculation)) = (relation, speculation) else { return false };
        let Some(slope) = self.slope(counter, index, MAX_INDEX_DEPTH) else { return false };
        let first = self.widened_sum(counter.start, 0);
        let mut last = self.widened_sum(counter.limit, counter.slack);
        if counter.step.abs() > 1 {
            // The counter stops short of the limit unless the step divides the distance.
            let distance = self.emit(Op::Binary(Binary::Sub), &[last, first]);
            let step = self.graph.integer(Ty::Long, counter.step);
            let excess = self.emit(Op::Binary(Binary::Rem), &[distance, step]);
            let reached = self.emit(Op::Binary(Binary::Sub), &[last, excess]);
            let entered = if counter.step > 0 { Relation::Ge } else { Relation::Le };
            last = self.emit(Op::Select(entered), &[last, first, reached, last]);
        }
        let (lowest, highest) = if (slope > 0) == (counter.step > 0) { (first, last) } else { (last, first) };
        let (lowest, highest) = (self.index_at(counter, index, lowest), self.index_at(counter, index, highest));
        let (zero, length) = (self.graph.integer(Ty::Long, 0), self.widened_sum(bound, 0));
        self.guard_before_loop(Test::new(lowest, Relation::Ge, zero), speculation);
        self.guard_before_loop(Test::new(highest, Relation::Lt, length), speculation);
        true
    }

    /// How much `value` grows when the counter grows by one, if it is linear in the counter.
    fn slope(&self, counter: &Counter, value: Value, depth: u32) -> Option<i64> {
        if value == counter.phi || self.is_invariant(value) {
            return Some((value == counter.phi).into());
        }
        let node = &self.graph[value];
        let input = |index: usize| self.slope(counter, node.inputs[index], depth.checked_sub(1)?);
        let constant = |most: i64| self.graph.as_integer(node.inputs[1]).filter(|number| (0..=most).contains(number));
        match node.op {
            Op::Binary(Binary::Add) => Some(input(0)? + input(1)?),
            Op::Binary(Binary::Sub) => Some(input(0)? - input(1)?),
            Op::Binary(Binary::Mul) => Some(input(0)? * constant(MAX_FACTOR)?),
            Op::Binary(Binary::Shl) => Some(input(0)? << constant(MAX_FACTOR.ilog2().into())?),
            _ => None,
        }
    }

    /// Computes a linear `value` without overflow, for the counter at the `Long` `position`.
    fn index_at(&mut self, counter: &Counter, value: Value, position: Value) -> Value {
        if value == counter.phi {
            return position;
        }
        if self.is_invariant(value) {
            return self.widened_sum(value, 0);
        }
        let (op, left, right) = (self.graph[value].op, self.graph[value].inputs[0], self.graph[value].inputs[1]);
        let left = self.index_at(counter, left, position);
        let right = if op == Op::Binary(Binary::Shl) { right } else { self.index_at(counter, right, position) };
        self.emit(op, &[left, right])
    }

    pub fn widened_sum(&mut self, value: Value, addend: i64) -> Value {
        let inputs = [self.emit(Op::Unary(Unary::Convert), &[value]), self.graph.integer(Ty::Long, addend)];
        self.emit(Op::Binary(Binary::Add), &inputs)
    }

    /// A `Long` node before the loop. The next pass folds these.
    pub fn emit(&mut self, op: Op, inputs: &[Value]) -> Value {
        let node = self.graph.add_node(op, Ty::Long, inputs, None);
        self.place_before_loop(node);
        node
    }
}

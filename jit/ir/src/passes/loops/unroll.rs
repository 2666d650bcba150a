//! Decides what becomes of an innermost counted loop: no loop at all, vectors, several iterations for each test, and
//! where it polls.

use super::Site;
use super::conditions::Conditions;
use super::copy::{Path, copy_blocks};
use super::counter::Counter;
use super::emit::{at, merge_block};
use super::rounds::{Frame, Round, Stage};
use crate::analysis::fold::Test;
use crate::analysis::linear::Linear;
use crate::passes::blocks::keep_successor;
use crate::{Binary, Op, Reason, Relation, Value};

/// In nodes, for all the iterations of a loop that is replaced by them.
const MAX_FLATTENED: i64 = 200;
const MAX_FLATTENED_TRIPS: i64 = 16;
/// No loop runs more nodes than this without a poll: about a millisecond's worth.
const WORK_BETWEEN_POLLS: i64 = 1 << 22;
/// A loop that usually makes fewer iterations is expected never to need a poll.
const SHORT: f32 = 64.0;
/// The iterations in a round, for bodies of up to so many nodes that make at least so many trips.
const WIDTHS: [(i64, usize, f32); 3] = [(8, 6, 64.0), (4, 24, 12.0), (2, 48, 32.0)];

/// Which kinds of faster loop may be made.
#[derive(Clone, Copy)]
pub struct Growth {
    pub vectors: bool,
    pub copies: bool,
}

impl Site<'_> {
    /// Replaces a loop with a small constant count by its iterations.
    pub fn flatten(&mut self) -> bool {
        let counter = self.find_counter().filter(|counter| counter.conditions.is_empty());
        let Some(counter) = counter.filter(|counter| counter.distance.as_number().is_some()) else { return false };
        let Some(passes) = self.passes(&counter).map(|passes| passes.constant) else { return false };
        let calls = self.nodes().any(|node| matches!(self.graph[node].op, Op::Call(_)));
        let small = (0..=MAX_FLATTENED_TRIPS).contains(&passes) && passes * self.size() as i64 <= MAX_FLATTENED;
        let found = self.found;
        let exit = found.blocks.iter().copied().find(|&block| self.graph.terminator(block) == counter.test);
        let Some(exit) = exit.filter(|_| small && !calls && self.is_hot()) else { return false };
        let share = 1.0 / self.trips();
        let omitted: Vec<Value> = self.poll().into_iter().chain([counter.test]).collect();
        self.close_side_exits(&omitted);
        let mut path = self.detach();
        for _ in 0..passes {
            path = copy_blocks(self.graph, &found.blocks, &path, &omitted, share).0;
        }
        path.jump(self.graph, found.header, None);
        self.remove_poll();
        self.scale(share);
        let side = usize::from(self.graph[exit].successors[0] == counter.passed);
        keep_successor(self.graph, exit, side);
        true
    }

    /// Closes the loop if a copy without the `omitted` nodes would have an exit.
    fn close_side_exits(&mut self, omitted: &[Value]) {
        let (graph, found) = (&*self.graph, self.found);
        let mut others = found.blocks.iter().filter(|&&block| !omitted.contains(&graph.terminator(block)));
        if others.any(|&block| graph[block].successors.iter().any(|&next| !found.members.contains(next))) {
            self.close(&found.blocks);
        }
    }

    pub(super) fn remove_poll(&mut self) {
        if self.poll().is_some() {
            self.graph[self.found.header].nodes.remove(0);
        }
    }

    /// Gives whether the blocks changed.
    pub fn unroll(&mut self, growth: Growth) -> bool {
        // A method that calls no other does not poll, so nothing bounds the time of an iteration with a call.
        let is_open_ended = self.nodes().any(|node| matches!(self.graph[node].op, Op::Call(_) | Op::Leaf { .. }));
        let (Some(poll), Some(counter), false) = (self.poll(), self.find_counter(), is_open_ended) else {
            return false;
        };
        let (size, trips) = (self.size(), self.trips());
        // A step that is not constant is at least 1.
        let step = counter.step.as_number().map_or(1, i64::abs);
        let most = (WORK_BETWEEN_POLLS / size.max(4) as i64).min((1 << 30) / step);
        let (mut brief, reach) = (counter.conditions.clone(), Linear::number(most * step));
        let is_brief = brief.require(self.graph, reach.minus(&counter.distance)).is_some()
            && (brief.is_empty() || trips < SHORT && self.bet(&brief, Reason::LongLoop));
        let strip = (!is_brief).then_some((most, poll));
        let suits = counter.step.as_number().is_some() && !self.calls_runtime() && self.is_hot();
        let is_rest_short = suits.then(|| self.add_rounds(&counter, poll, strip, growth)).flatten();
        if is_brief || is_rest_short == Some(true) {
            self.remove_poll();
        }
        is_rest_short.is_some()
    }

    /// Puts faster loops before this one, if that pays. Gives whether they always leave it only a few iterations.
    fn add_rounds(
        &mut self,
        counter: &Counter,
        poll: Value,
        strip: Option<(i64, Value)>,
        growth: Growth,
    ) -> Option<bool> {
        let (size, trips) = (self.size(), self.trips());
        // The bounds checks that are left are made once, to choose between the new loops and the old.
        let (mut omitted, mut conditions) = (vec![poll, counter.test], Conditions::default());
        for (node, test) in self.bounds_checks() {
            if let Some(needed) = self.conditions_of_test(counter, test, true) {
                omitted.push(node);
                conditions.extend(needed);
            }
        }
        let plan = growth.vectors.then(|| self.plan_vectors(counter, &omitted)).flatten();
        let width = WIDTHS.iter().find(|&&(_, nodes, least)| size <= nodes && trips >= least).map(|found| found.0);
        let width = plan.as_ref().map(|plan| plan.lanes).or(width.filter(|_| growth.copies))?;
        if strip.is_some() && !self.bet(&counter.conditions, Reason::RangePredicate) {
            conditions.extend(counter.conditions.clone());
        }
        self.close_side_exits(&omitted);
        let mut path = self.detach();
        let (rest, values) = merge_block(self.graph, self.graph[path.block].frequency, &path.values);
        let mut tests: Vec<_> = conditions.0.iter().map(|sum| at(self.graph, path.block).is_natural(sum)).collect();
        tests.extend(plan.iter().flat_map(|plan| &plan.tests));
        tests.iter().for_each(|&test| self.require(&mut path, test, rest));
        let stage = |width: i64, strip| Stage { width, rounds: trips / width as f32, strip };
        if let Some(plan) = &plan {
            let mut strip = strip;
            for &copies in &plan.stages {
                let fill = |site: &mut Site, frame: &Frame| site.vector_round(plan, frame, copies);
                path = self.add_stage(counter, path, &stage(width * copies, strip.take()), &fill);
            }
        } else {
            let fill = |site: &mut Site, frame: &Frame| site.scalar_round(counter, frame, width, &omitted);
            path = self.add_stage(counter, path, &stage(width, strip), &fill);
        }
        path.jump(self.graph, rest, None);
        at(self.graph, rest).jump(self.found.header, &values, None);
        self.scale((2.5 / trips).min(1.0));
        Some(tests.is_empty())
    }

    /// The guards and exits that test an index.
    fn bounds_checks(&self) -> Vec<(Value, Test)> {
        let guards = self.nodes().filter_map(|node| Some((node, self.guarded_test(node)?)));
        let exits = self
            .found
            .blocks
            .iter()
            .filter_map(|&block| Some((self.graph.terminator(block), self.staying_test(block)?.0)));
        guards.chain(exits).filter(|check| matches!(check.1.relation, Relation::ULt | Relation::UGt)).collect()
    }

    fn scalar_round(&mut self, counter: &Counter, frame: &Frame, width: i64, omitted: &[Value]) -> Round {
        let position = self.position_of(counter.phi);
        let mut path = Path { block: frame.top, values: frame.setup.values.clone() };
        for (_, value) in path.values.iter_mut().enumerate().filter(|value| value.0 != position) {
            *value = self.graph.add_phi(frame.top, self.graph[*value].ty, &[*value]);
        }
        let scale = self.graph[frame.top].frequency / self.graph[self.found.header].frequency;
        for copy in 0..width {
            let ahead = copy * counter.step.constant;
            path.values[position] = at(self.graph, path.block).immediate(Binary::Add, frame.counter, ahead);
            path = copy_blocks(self.graph, &self.found.blocks, &path, omitted, scale).0;
        }
        let mut next = path.values.clone();
        next.remove(position);
        Round { end: path.block, next, results: path.values }
    }
}

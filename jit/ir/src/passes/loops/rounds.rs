//! Builds the loops that go before a counted loop and do several of its iterations in each round.
//!
//! The old loop does what they leave, so it is still the one that ends at the counter's test. They do not poll. One that
//! may run for long stops after a strip of rounds, and an outer loop polls and starts the next strip.

use super::Site;
use super::copy::Path;
use super::counter::Counter;
use super::emit::{at, merge_block};
use crate::analysis::fold::Test;
use crate::analysis::linear::Linear;
use crate::{Binary, Block, Op, Relation, Ty, Value};

const LIKELY: f32 = 0.9;
const RARE: f32 = 0.01;

/// The open blocks of a new loop.
pub struct Frame {
    /// Runs before the first round.
    pub setup: Path,
    /// The loop's header, with a phi for the counter.
    pub top: Block,
    pub counter: Value,
    /// Runs after the last round.
    pub finish: Block,
}

/// What fills a [`Frame`].
pub struct Round {
    /// The open block at which the round ends.
    pub end: Block,
    /// What the other phis of `top` are in the next round.
    pub next: Vec<Value>,
    /// What the old loop's phis are after `finish`. The counter's is filled in later.
    pub results: Vec<Value>,
}

pub struct Stage {
    /// Iterations in a round.
    pub width: i64,
    /// The expected rounds for each entry.
    pub rounds: f32,
    /// The most iterations between two polls, and the old loop's poll.
    pub strip: Option<(i64, Value)>,
}

impl Site<'_> {
    pub(super) fn position_of(&self, phi: Value) -> usize {
        self.graph[self.found.header].phis.iter().position(|&other| other == phi).expect("a phi of the header")
    }

    /// Goes on if the test holds, or else to `rest`.
    pub(super) fn require(&mut self, path: &mut Path, test: Test, rest: Block) {
        let [yes, no] = at(self.graph, path.block).branch(test, LIKELY);
        at(self.graph, no).jump(rest, &path.values, None);
        path.block = yes;
    }

    /// Makes the blocks of a loop that starts from `setup`.
    pub(super) fn frame(&mut self, counter: &Counter, setup: Path, rounds: f32) -> Frame {
        let (runs, start) = (self.graph[setup.block].frequency, setup.values[self.position_of(counter.phi)]);
        let (top, finish) = (self.graph.add_block(runs * rounds.max(2.0)), self.graph.add_block(runs));
        Frame { setup, top, counter: self.graph.add_phi(top, self.graph[start].ty, &[start]), finish }
    }

    /// Continues a path with as many whole rounds as remain. The counter's step is constant.
    pub(super) fn add_stage(
        &mut self,
        counter: &Counter,
        mut path: Path,
        stage: &Stage,
        fill: &dyn Fn(&mut Site, &Frame) -> Round,
    ) -> Path {
        let (position, ty, step) = (self.position_of(counter.phi), self.graph[counter.phi].ty, counter.step.constant);
        let short = if step > 0 { Relation::Lt } else { Relation::Gt };
        let (after, values) = merge_block(self.graph, self.graph[path.block].frequency, &path.values);
        // A whole round remains while the counter is short of this.
        let bound = counter.end.offset((1 - stage.width) * step);
        let room = bound.minus(&Linear::exact(self.graph, path.values[position])).times(counter.direction);
        let test = at(self.graph, path.block).is_natural(&room.offset(-1));
        self.require(&mut path, test, after);
        let bound = at(self.graph, path.block).sum(&bound, ty);
        let mut stop = bound;
        if let Some((most, _)) = stage.strip {
            let (block, values) = merge_block(self.graph, self.graph[path.block].frequency, &path.values);
            path.jump(self.graph, block, None);
            path = Path { block, values };
            let (from, reach) = (path.values[position], self.graph.integer(ty, most * step.abs()));
            let mut cursor = at(self.graph, block);
            let (high, low) = if step > 0 { (bound, from) } else { (from, bound) };
            let (left, further) =
                (cursor.binary(Binary::Sub, high, low), cursor.immediate(Binary::Add, from, most * step));
            stop = cursor.select(Test::new(left, Relation::UGt, reach), further, bound);
        }
        let frame = self.frame(counter, path, stage.rounds);
        let Round { end, mut next, mut results } = fill(self, &frame);
        at(self.graph, frame.setup.block).jump(frame.top, &[], None);
        let reached = at(self.graph, end).immediate(Binary::Add, frame.counter, stage.width * step);
        next.insert(0, reached);
        results[position] = reached;
        let [again, done] =
            at(self.graph, end).branch(Test::new(reached, short, stop), 1.0 - 1.0 / stage.rounds.max(3.0));
        at(self.graph, again).jump(frame.top, &next, None);
        at(self.graph, done).jump(frame.finish, &[], None);
        let mut path = Path { block: frame.finish, values: results };
        if let Some((_, poll)) = stage.strip {
            let [more, done] = at(self.graph, path.block).branch(Test::new(reached, short, bound), RARE);
            let state = self.state_at(poll, &path.values);
            self.graph.append(more, Op::Poll, Ty::Void, &[], state);
            at(self.graph, more).jump(frame.setup.block, &path.values, None);
            path.block = done;
        }
        path.jump(self.graph, after, None);
        Path { block: after, values }
    }
}

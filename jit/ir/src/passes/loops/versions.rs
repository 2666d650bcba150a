//! Copies a loop or its beginning so that tests leave it: unswitching, peeling and rotation.

use super::Site;
use super::copy::{Path, copy_blocks};
use super::emit::{at, merge_block};
use crate::passes::blocks::keep_successor;
use crate::passes::redundancy::edge_test;
use crate::{Block, Constant, Op, Reason, Value};

/// In nodes. In a larger loop, a test that always goes the same way is a small part.
const MAX_COPIED: usize = 60;
/// Allocation costs more than a test, so it justifies a larger copy.
const MAX_PEELED: usize = 200;
const MIN_TRIPS: f32 = 6.0;
/// The share of the iterations that must run a test for it to be worth a second loop.
const MIN_SHARE: f32 = 0.3;
const MAX_ROTATED_HEADER: usize = 12;
const MIN_ROTATED_TRIPS: f32 = 3.0;

impl Site<'_> {
    fn is_worth_a_copy(&self) -> bool {
        self.trips() >= MIN_TRIPS && self.size() <= MAX_COPIED && !self.calls_runtime() && self.is_hot()
    }

    /// Makes one loop for each outcome of an invariant branch.
    pub fn unswitch(&mut self) -> bool {
        let (found, header) = (self.found, self.found.header);
        let usual = |block: Block| self.graph[block].frequency >= MIN_SHARE * self.graph[header].frequency;
        let switch = found.blocks.iter().filter(|&&block| usual(block)).find_map(|&block| {
            let test = edge_test(self.graph, block, self.graph[block].successors[0])?;
            (self.is_invariant(test.left) && self.is_invariant(test.right)).then_some((block, test))
        });
        let Some((block, test)) = switch.filter(|_| self.is_worth_a_copy()) else { return false };
        let sides = [0, 1].map(|side| self.graph[block].successors[side]);
        let [yes, no] = sides.map(|side| self.graph[side].frequency.max(f32::MIN_POSITIVE));
        let shares = [yes, no].map(|runs| (runs / (yes + no)).max(0.001));
        let state = self.entry_state();
        self.close(&found.blocks);
        let starts = self.detach().values;
        let entries = at(self.graph, found.preheader).branch(test, shares[0]);
        let (top, values) = merge_block(self.graph, self.graph[header].frequency * shares[0], &starts);
        at(self.graph, entries[0]).jump(top, &starts, state);
        at(self.graph, entries[1]).jump(header, &starts, state);
        let (round, copies) = copy_blocks(self.graph, &found.blocks, &Path { block: top, values }, &[], shares[0]);
        round.jump(self.graph, top, None);
        self.scale(shares[1]);
        for &inner in &found.blocks {
            for (side, version) in [copies[&inner], inner].into_iter().enumerate() {
                if self.dominators.dominates(sides[side], inner) {
                    self.graph[version].frequency /= shares[side];
                }
            }
        }
        keep_successor(self.graph, copies[&block], 0);
        keep_successor(self.graph, block, 1);
        true
    }

    /// Runs the first iteration before the loop, if its invariant guards may not be moved there. That proves them.
    pub fn peel(&mut self) -> bool {
        let spine = self.found.blocks.iter().filter(|&&block| self.is_on_spine(block));
        let has_invariant_guard = spine.flat_map(|&block| &self.graph[block].nodes).any(|&node| {
            let node = &self.graph[node];
            matches!(node.op, Op::Guard(..)) && node.inputs.iter().all(|&input| self.is_invariant(input))
        });
        let Some(poll) = self.poll().filter(|_| has_invariant_guard && self.is_worth_a_copy()) else { return false };
        if self.speculation(Reason::LoopPredicate).is_some() {
            return false;
        }
        self.run_first_apart(poll, &[poll]);
        true
    }

    /// Runs the first iteration before the loop, if each replaces an object that was there before by a new one which
    /// does not escape. The loop then only ever sees new ones, which escape analysis can remove.
    pub fn peel_for_objects(&mut self) -> bool {
        let graph = &*self.graph;
        let is_new = |value: Value| matches!(graph[value].op, Op::New { .. } | Op::Box(_));
        let escapes = |value: Value| {
            self.nodes().map(|node| &graph[node]).any(|node| match node.op {
                Op::Store { .. } => node.inputs.last() == Some(&value),
                op => matches!(op, Op::Call(_) | Op::Atomic(..)) && node.inputs.contains(&value),
            })
        };
        let gains = graph[self.found.header].phis.iter().any(|&phi| {
            let start = self.start_of(phi);
            let mut later = graph[phi].inputs.iter().filter(|&&input| input != start);
            !is_new(start)
                && graph.as_constant(start) != Some(Constant::Null)
                && later.all(|&input| is_new(input) && !escapes(input))
                && !escapes(phi)
        });
        let suits = |_: &Value| gains && self.trips() >= MIN_TRIPS && self.size() <= MAX_PEELED && self.is_hot();
        let Some(poll) = self.poll().filter(suits) else { return false };
        // The copy keeps its poll, whose state escape analysis may need.
        self.run_first_apart(poll, &[]);
        true
    }

    fn run_first_apart(&mut self, poll: Value, omitted: &[Value]) {
        let share = 1.0 / self.trips();
        self.close(&self.found.blocks);
        let entry = self.detach();
        let (second, _) = copy_blocks(self.graph, &self.found.blocks, &entry, omitted, share);
        let state = self.state_at(poll, &second.values);
        second.jump(self.graph, self.found.header, state);
    }

    /// Puts a copy of the header before the loop, so that the header comes last and its test closes the loop.
    pub fn rotate(&mut self) -> bool {
        let (graph, found) = (&*self.graph, self.found);
        let leaves = |block: Block| graph[block].successors.iter().any(|&next| !found.members.contains(next));
        let ends_in_test = |&latch: &Block| {
            found.members.contains(latch)
                && graph[latch].nodes.len() == 1
                && matches!(graph[latch].predecessors[..], [from] if leaves(from))
        };
        let header = &graph[found.header];
        let suits = matches!(graph[graph.terminator(found.header)].op, Op::Branch(_))
            && leaves(found.header)
            && header.nodes.len() <= MAX_ROTATED_HEADER
            && !header.predecessors.iter().any(ends_in_test)
            && self.trips() >= MIN_ROTATED_TRIPS
            && self.is_hot();
        if !suits {
            return false;
        }
        let (share, poll) = (1.0 / self.trips(), self.poll());
        self.close(&[found.header]);
        let entry = self.detach();
        let (_, copies) = copy_blocks(self.graph, &[found.header], &entry, poll.as_slice(), share);
        let (copy, runs) = (copies[&found.header], self.graph[found.preheader].frequency);
        for side in 0..2 {
            let exit = self.graph[copy].successors[side];
            let enters = found.members.contains(self.graph[exit].successors[0]);
            self.graph[exit].frequency = runs * if enters { 0.9 } else { 0.1 };
        }
        true
    }
}

//! Replaces a counted loop that only counts by the values with which it ends.

use super::Site;
use super::emit::at;
use crate::analysis::fold::Test;
use crate::analysis::linear::Linear;
use crate::passes::blocks::keep_successor;
use crate::{Binary, Op, Reason, Relation, Ty, Value};

impl Site<'_> {
    /// Starts the loop at its last iteration, which runs as far as the test.
    pub fn collapse(&mut self) -> bool {
        let is_idle = |op: Op| op.is_pure() || matches!(op, Op::Jump | Op::Poll);
        let others: Vec<Value> = self.nodes().filter(|&node| !is_idle(self.graph[node].op)).take(2).collect();
        let [test] = others[..] else { return false };
        let found = self.found;
        let Some(&exit) = found.blocks.iter().find(|&&block| self.graph.terminator(block) == test) else {
            return false;
        };
        let phis = self.graph[found.header].phis.clone();
        let steps: Option<Vec<Linear>> = phis.iter().map(|&phi| self.step_of(phi)).collect();
        let (Some(steps), Some(counter)) = (steps, self.find_counter()) else { return false };
        if counter.step.as_number().is_none() || !self.bet(&counter.conditions, Reason::RangePredicate) {
            return false;
        }
        let Some(passes) = self.passes(&counter) else { return false };
        let entry = self.graph.predecessor_index(found.preheader, found.header);
        let mut cursor = at(self.graph, found.preheader);
        let (passes, zero) = (cursor.sum(&passes, Ty::Long), cursor.graph.integer(Ty::Long, 0));
        let passes = cursor.select(Test::new(passes, Relation::Gt, zero), passes, zero);
        for (phi, step) in phis.into_iter().zip(steps) {
            let (ty, start) = (cursor.graph[phi].ty, cursor.graph[phi].inputs[entry]);
            let (times, step) = (cursor.convert(passes, ty), cursor.sum(&step, ty));
            let change = cursor.binary(Binary::Mul, times, step);
            let last = cursor.binary(Binary::Add, start, change);
            cursor.graph[phi].inputs[entry] = last;
        }
        self.remove_poll();
        self.scale(1.0 / self.trips().max(1.0));
        let side = usize::from(self.graph[exit].successors[0] == counter.passed);
        keep_successor(self.graph, exit, side);
        true
    }
}

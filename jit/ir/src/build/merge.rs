//! Splitting and joining paths.

use super::{Builder, Ended, Step};
use crate::analysis::fold::Test;
use crate::analysis::memory::Memory;
use crate::{Block, Op, Ty, Value};
use smallvec::SmallVec;
use std::mem::take;

/// A path that is put aside: its last block, which has no terminator yet, and the values that it carries.
pub struct Edge {
    pub block: Block,
    pub memory: Memory,
    pub values: Vec<Option<Value>>,
}

impl Edge {
    pub fn result(&self) -> Option<Value> {
        self.values[0]
    }
}

impl Builder<'_, '_> {
    /// Puts the present path aside.
    pub(super) fn leave(&mut self, values: Vec<Option<Value>>) -> Edge {
        Edge { block: self.block(), memory: take(&mut self.memory), values }
    }

    pub(super) fn leave_with(&mut self, result: Option<Value>) -> Edge {
        self.leave(vec![result])
    }

    /// Takes a path up again, and gives its values.
    pub(super) fn enter(&mut self, edge: Edge) -> Vec<Option<Value>> {
        self.knowledge.dominators.move_to(edge.block);
        self.memory = edge.memory;
        edge.values
    }

    /// Adds a successor to the present block, as a path that carries no value.
    pub(super) fn successor(&mut self, share: f32) -> Edge {
        let from = self.block();
        let block = self.graph.add_block(self.frequency() * share);
        self.graph.add_edge(from, block);
        self.knowledge.dominators.attach(block, from);
        Edge { block, memory: self.memory.clone(), values: vec![None] }
    }

    /// The path on which the test holds, which has the given share of the runs, and the one on which it does not.
    pub(super) fn split(&mut self, test: Test, share: f32) -> [Option<Edge>; 2] {
        let test = test.simplified(&self.graph);
        match self.knowledge.decide(&self.graph, test) {
            Some(true) => return [Some(self.leave_with(None)), None],
            Some(false) => return [None, Some(self.leave_with(None))],
            None => {}
        }
        self.append(Op::Branch(test.relation), Ty::Void, &[test.left, test.right], None);
        let sides = [(self.successor(share), test), (self.successor(1.0 - share), test.negated(&self.graph))];
        sides.map(|(edge, passed)| {
            self.knowledge.dominators.move_to(edge.block);
            self.knowledge.assume(&self.graph, passed);
            Some(edge)
        })
    }

    /// Goes on where the test holds, and adds the other path to `others`.
    pub(super) fn continue_if(&mut self, test: Test, share: f32, others: &mut Vec<Edge>) -> Step {
        let [yes, no] = self.split(test, share);
        others.extend(no);
        self.enter(yes.ok_or(Ended)?);
        Ok(())
    }

    pub(super) fn jump(&mut self, from: Block, to: Block) -> Value {
        self.graph.add_edge(from, to);
        self.graph.append(from, Op::Jump, Ty::Void, &[], None)
    }

    /// Joins paths and goes on from there. Gives their values, with a phi wherever they differ.
    pub(super) fn merge(&mut self, mut edges: Vec<Edge>) -> Step<Vec<Option<Value>>> {
        if edges.len() <= 1 {
            return Ok(self.enter(edges.pop().ok_or(Ended)?));
        }
        let block = self.graph.add_block(edges.iter().map(|edge| self.graph[edge.block].frequency).sum());
        let (mut parent, mut memory) = (edges[0].block, take(&mut edges[0].memory));
        for edge in &edges[1..] {
            parent = self.knowledge.dominators.common(parent, edge.block);
            memory.meet(&edge.memory);
        }
        for edge in &edges {
            self.jump(edge.block, block);
        }
        self.knowledge.dominators.attach(block, parent);
        let values = (0..edges[0].values.len()).map(|slot| {
            let inputs: SmallVec<[Value; 4]> =
                edges.iter().map(|edge| *edge.values.get(slot)?).collect::<Option<_>>()?;
            let ty = self.graph[inputs[0]].ty;
            if inputs.iter().all(|&input| input == inputs[0]) {
                return Some(inputs[0]);
            }
            inputs.iter().all(|&input| self.graph[input].ty == ty).then(|| self.graph.add_phi(block, ty, &inputs))
        });
        let values = values.collect();
        for phi in self.graph[block].phis.clone() {
            self.describe_phi(block, phi);
        }
        Ok(self.enter(Edge { block, memory, values }))
    }

    /// Joins paths that carry one result each.
    pub(super) fn merge_results(&mut self, edges: Vec<Edge>) -> Step<Option<Value>> {
        Ok(self.merge(edges)?[0])
    }
}

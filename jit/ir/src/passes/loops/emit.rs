//! Adds arithmetic and edges to a graph. A later pass folds and merges what is repeated.

use crate::analysis::fold::Test;
use crate::analysis::linear::Linear;
use crate::{Binary, Block, Graph, Op, Relation, State, Ty, Unary, Value};

/// The end of a block, or the place before its terminator if it has one.
pub struct Cursor<'a> {
    pub graph: &'a mut Graph,
    pub block: Block,
}

pub fn at(graph: &mut Graph, block: Block) -> Cursor<'_> {
    Cursor { graph, block }
}

impl Cursor<'_> {
    pub fn node(&mut self, op: Op, ty: Ty, inputs: &[Value]) -> Value {
        let node = self.graph.add_node(op, ty, inputs, None);
        let ended = self.graph[self.block].nodes.last().is_some_and(|&last| self.graph[last].op.is_terminator());
        let nodes = &mut self.graph[self.block].nodes;
        nodes.insert(nodes.len() - usize::from(ended), node);
        node
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.node(Op::Binary(op), self.graph[left].ty, &[left, right])
    }

    pub fn immediate(&mut self, op: Binary, left: Value, right: i64) -> Value {
        let ty = if op == Binary::Shr { Ty::Int } else { self.graph[left].ty };
        let right = self.graph.integer(ty, right);
        self.binary(op, left, right)
    }

    pub fn select(&mut self, test: Test, yes: Value, no: Value) -> Value {
        self.node(Op::Select(test.relation), self.graph[yes].ty, &[test.left, test.right, yes, no])
    }

    pub fn convert(&mut self, value: Value, ty: Ty) -> Value {
        if self.graph[value].ty == ty { value } else { self.node(Op::Unary(Unary::Convert), ty, &[value]) }
    }

    /// Computes a sum, wrapped to `ty`.
    pub fn sum(&mut self, sum: &Linear, ty: Ty) -> Value {
        let mut total = self.graph.integer(ty, 0);
        let (added, subtracted): (Vec<_>, Vec<_>) = sum.terms.iter().partition(|term| term.1 > 0);
        for (value, factor) in added.into_iter().chain(subtracted) {
            let mut term = self.convert(value, ty);
            if factor.unsigned_abs() != 1 {
                term = self.immediate(Binary::Mul, term, factor.wrapping_abs());
            }
            total = match (self.graph.as_integer(total), factor > 0) {
                (Some(0), true) => term,
                (_, adds) => self.binary(if adds { Binary::Add } else { Binary::Sub }, total, term),
            };
        }
        match sum.as_number() {
            Some(number) => self.graph.integer(ty, number),
            None if sum.constant == 0 => total,
            None => self.immediate(Binary::Add, total, sum.constant),
        }
    }

    /// The test that a modest sum is not negative.
    pub fn is_natural(&mut self, sum: &Linear) -> Test {
        let side = |sign: i64| {
            let terms = sum.terms.iter().filter(|term| term.1.signum() == sign);
            Linear { terms: terms.map(|&(value, factor)| (value, factor * sign)).collect(), constant: 0 }
        };
        let (mut left, mut right, mut relation) = (side(1), side(-1), Relation::Ge);
        match sum.constant {
            constant if right.terms.is_empty() => right.constant = -constant,
            -1 => relation = Relation::Gt,
            constant => left.constant = constant,
        }
        let is_int = |side: &Linear| match side.terms[..] {
            [] => i32::try_from(side.constant).is_ok(),
            [(value, 1)] => side.constant == 0 && self.graph[value].ty == Ty::Int,
            _ => false,
        };
        let ty = if is_int(&left) && is_int(&right) { Ty::Int } else { Ty::Long };
        Test::new(self.sum(&left, ty), relation, self.sum(&right, ty))
    }

    /// Ends the block with a jump that gives these values to the phis of `to`.
    pub fn jump(&mut self, to: Block, arguments: &[Value], state: Option<State>) {
        self.graph.append(self.block, Op::Jump, Ty::Void, &[], state);
        self.graph.add_edge(self.block, to);
        for (&phi, &argument) in self.graph.blocks[to].phis.iter().zip(arguments) {
            self.graph.nodes[phi].inputs.push(argument);
        }
    }

    /// Ends the block with a branch. Gives the new blocks for when the test holds, in `share` of the runs, and when not.
    pub fn branch(&mut self, test: Test, share: f32) -> [Block; 2] {
        self.graph.append(self.block, Op::Branch(test.relation), Ty::Void, &[test.left, test.right], None);
        [share, 1.0 - share].map(|share| {
            let next = self.graph.add_block(self.graph[self.block].frequency * share);
            self.graph.add_edge(self.block, next);
            next
        })
    }

    /// Takes the jump off the end of the block.
    pub fn reopen(&mut self) {
        let next = self.graph[self.block].successors.remove(0);
        self.graph.remove_predecessor(self.block, next);
        self.graph[self.block].nodes.pop();
    }
}

/// A block without predecessors, with a phi of the type of each of these values.
pub fn merge_block(graph: &mut Graph, frequency: f32, like: &[Value]) -> (Block, Vec<Value>) {
    let block = graph.add_block(frequency);
    (block, like.iter().map(|&value| graph.add_phi(block, graph[value].ty, &[])).collect())
}

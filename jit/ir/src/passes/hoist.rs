//! Moves invariant computations, loads and guards out of a loop.
//!
//! A load is safe because of earlier tests on its own inputs, and those of an invariant load are invariant too. So a
//! load may move if every invariant test on the way to it has moved.

use super::blocks::insert_before_end;
use crate::analysis::dominators::Dominators;
use crate::analysis::fold::Test;
use crate::analysis::loops::Loop;
use crate::{Access, Address, Alias, Binary, Block, Graph, Op, Order, Reason, Relation, State, Trap, Ty, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use std::mem::take;

/// Nothing moves from a block that runs in a smaller share of the iterations, unless every iteration passes it.
const USUAL: f32 = 0.5;

/// The block of each node that has one.
pub struct Homes(SecondaryMap<Value, Option<Block>>);

impl Homes {
    pub fn new(graph: &Graph, order: &[Block]) -> Homes {
        let mut homes = SecondaryMap::with_capacity(graph.nodes.len());
        for &block in order {
            graph[block].phis.iter().chain(&graph[block].nodes).for_each(|&node| homes[node] = Some(block));
        }
        Homes(homes)
    }
}

/// One loop that is being worked on.
pub struct Site<'a> {
    pub graph: &'a mut Graph,
    pub found: &'a Loop,
    pub dominators: &'a Dominators,
    pub homes: &'a mut Homes,
    pub has_failed: &'a mut dyn FnMut(Trap) -> bool,
}

impl Site<'_> {
    pub fn is_invariant(&self, value: Value) -> bool {
        !self.homes.0[value].is_some_and(|home| self.found.members.contains(home))
    }

    pub fn place_before_loop(&mut self, node: Value) {
        insert_before_end(self.graph, self.found.preheader, node);
        self.homes.0[node] = Some(self.found.preheader);
    }

    /// What a guard before the loop needs, unless such a guard has failed before.
    pub fn speculation(&mut self, reason: Reason) -> Option<(Trap, State)> {
        let state = self.graph[self.graph.terminator(self.found.preheader)].state?;
        let trap = Trap { reason, method: self.graph[state].method, bci: self.graph[state].bci };
        (!(self.has_failed)(trap)).then_some((trap, state))
    }

    pub fn guard_before_loop(&mut self, test: Test, (trap, state): (Trap, State)) {
        let guard =
            self.graph.add_node(Op::Guard(test.relation, trap), Ty::Void, &[test.left, test.right], Some(state));
        self.place_before_loop(guard);
    }

    /// An index or a divisor may have been proved right by a test that varies, so it gets a guard of its own. Gives
    /// whether the node may then move.
    fn secure(&mut self, node: Value, speculation: Option<(Trap, State)>) -> bool {
        let (op, inputs) = (self.graph[node].op, self.graph[node].inputs.clone());
        let test = match op {
            Op::Load(access) if access.address == Address::Element => {
                if access.alias != Alias::Elements(access.storage) {
                    return false;
                }
                let length = self.graph.add_node(Op::Load(Access::LENGTH), Ty::Int, &inputs[..1], None);
                self.place_before_loop(length);
                Test::new(inputs[1], Relation::ULt, length)
            }
            Op::Binary(_) if !self.graph[node].ty.is_float() => {
                Test::new(inputs[1], Relation::Ne, self.graph.integer(self.graph[node].ty, 0))
            }
            _ => return true,
        };
        speculation.map(|speculation| self.guard_before_loop(test, speculation)).is_some()
    }

    pub fn hoist_invariants(&mut self) {
        let found = self.found;
        let mut written: Vec<Alias> = Vec::new();
        for &node in found.blocks.iter().flat_map(|&block| &self.graph[block].nodes) {
            written.extend(self.graph[node].op.writes().filter(|alias| !written.contains(alias)));
        }
        let speculation = self.speculation(Reason::LoopPredicate);
        // The blocks that are left with no invariant test in or above them.
        let mut clear = EntitySet::new();
        clear.insert(found.preheader);
        for &block in &found.blocks {
            let usual = self.graph[block].frequency >= USUAL * self.graph[found.header].frequency;
            if !usual && !self.dominators.dominates(block, found.tail) {
                continue;
            }
            let mut safe = self.dominators.parent(block).is_some_and(|parent| clear.contains(parent));
            let mut nodes = take(&mut self.graph[block].nodes);
            nodes.retain(|&node| {
                if !self.graph[node].inputs.iter().all(|&input| self.is_invariant(input)) {
                    return true;
                }
                let op = self.graph[node].op;
                let moves = match (op, speculation) {
                    (Op::Guard(relation, _), Some((trap, state))) if safe => {
                        (self.graph[node].op, self.graph[node].state) = (Op::Guard(relation, trap), Some(state));
                        true
                    }
                    (Op::Guard(..) | Op::Branch(_) | Op::Switch(_), _) => {
                        safe = false;
                        false
                    }
                    (Op::Load(access), _) => {
                        let unchanged = !written.iter().any(|alias| alias.clobbers(access.alias));
                        let movable = access.order == Order::Plain
                            && access.alias != Alias::Any
                            && access.address != Address::Offset;
                        safe && movable && unchanged && self.secure(node, speculation)
                    }
                    (Op::Binary(Binary::Div | Binary::Rem | Binary::UDiv | Binary::URem) | Op::IsSubtype { .. }, _) => {
                        safe && self.secure(node, speculation)
                    }
                    _ => op.is_pure(),
                };
                if moves {
                    self.place_before_loop(node);
                }
                !moves
            });
            self.graph[block].nodes = nodes;
            if safe {
                clear.insert(block);
            }
        }
    }
}

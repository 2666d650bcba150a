//! Moves invariant computations, loads and guards out of a loop.
//!
//! A load is safe because of earlier tests on its own inputs, and those of an invariant load are invariant too. So a
//! load may move if every invariant test on the way to it has moved.

use super::Site;
use crate::analysis::fold::Test;
use crate::{Access, Address, Alias, Binary, Op, Order, Reason, Relation, State, Trap, Ty, Value};
use cranelift_entity::EntitySet;
use std::mem::take;

/// Nothing moves from a block that runs in a smaller share of the iterations, unless every iteration passes it.
const USUAL: f32 = 0.5;

impl Site<'_> {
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
            if !usual && !self.is_on_spine(block) {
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

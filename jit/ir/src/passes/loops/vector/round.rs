//! Emits one round of a vector loop: its accesses in order, its recurrences and its reductions.

use super::lanes::{Lanes, Parts};
use super::{Plan, Role, Site, Walk};
use crate::passes::loops::emit::at;
use crate::passes::loops::rounds::{Frame, Round};
use crate::{Access, Address, Binary, Lane, Op, Ty, Value, Vector};

impl Site<'_> {
    pub(in crate::passes::loops) fn vector_round(&mut self, plan: &Plan, frame: &Frame, copies: i64) -> Round {
        self.try_vector_round(plan, frame, copies).expect("the plan was tried").0
    }

    /// Also gives the cost in instructions. Fails if some operation has no form with the plan's number of lanes.
    pub(super) fn try_vector_round(&mut self, plan: &Plan, frame: &Frame, copies: i64) -> Option<(Round, usize)> {
        let mut lanes = Lanes::new(self.graph, &self.inside, plan, frame);
        // For each reduction, what all its vectors are at the end of the round.
        let mut totals = vec![Parts::new(); plan.roles.len()];
        for copy in 0..copies {
            lanes.begin_copy(copy);
            for (index, walk) in plan.walks.iter().enumerate() {
                if lanes.graph[walk.node].ty == Ty::Void {
                    lanes.store(walk, &plan.walks[..index])?;
                }
            }
            for (index, &(phi, role)) in plan.roles.iter().enumerate() {
                if let Role::Reduction(op, next) = role {
                    totals[index].extend(lanes.accumulate(phi, frame.setup.values[index], op, next)?);
                }
            }
        }
        let (next, cost) = lanes.finish(copies);
        let mut results = frame.setup.values.clone();
        let mut cursor = at(self.graph, frame.finish);
        let reached = cursor.immediate(Binary::Add, frame.counter, copies * plan.lanes * plan.step);
        let from = cursor.graph[frame.counter].inputs[0];
        for ((result, &(_, role)), total) in results.iter_mut().zip(&plan.roles).zip(totals) {
            let ty = cursor.graph[*result].ty;
            *result = match role {
                Role::Recurrence(step) => {
                    let (reached, from) = (cursor.convert(reached, ty), cursor.convert(from, ty));
                    let moved = cursor.binary(Binary::Sub, reached, from);
                    let change = cursor.immediate(Binary::Mul, moved, step * plan.step);
                    cursor.binary(Binary::Add, *result, change)
                }
                Role::Reduction(op, _) => {
                    let lane = Lane::of(ty)?;
                    let combine = |a, b| cursor.node(Op::Vector(Vector::Binary(op)), Ty::Vector(lane), &[a, b]);
                    let total = total.into_iter().reduce(combine)?;
                    (0..lane.count()).fold(*result, |sum, index| {
                        let part = cursor.node(Op::Vector(Vector::Extract(index as u8)), ty, &[total]);
                        cursor.binary(op, sum, part)
                    })
                }
            };
        }
        Some((Round { end: frame.top, next, results }, cost))
    }
}

impl Lanes<'_> {
    /// The array and the index of each vector of an access.
    fn addresses(&mut self, walk: &Walk, lane: Lane) -> Option<Vec<[Value; 2]>> {
        let array = self.graph[walk.node].inputs[0];
        let mut terms = walk.offset.clone();
        let lowest = std::mem::take(&mut terms.constant).wrapping_add(self.lowest_iteration() * self.plan.step);
        let offset = at(self.graph, self.frame.setup.block).sum(&terms, Ty::Int);
        let count = self.count(lane)?;
        let mut cursor = at(self.graph, self.frame.top);
        let base = cursor.binary(Binary::Add, self.frame.counter, offset);
        let index = |part: i64| [array, cursor.immediate(Binary::Add, base, lowest.wrapping_add(part * lane.count()))];
        Some((0..count as i64).map(index).collect())
    }

    /// In the lanes of its own storage.
    pub fn load(&mut self, walk: &Walk) -> Option<Parts> {
        let (lane, access) = (Lane::of_storage(walk.storage), Access::unaliased(Address::Element, walk.storage));
        let addresses = self.addresses(walk, lane)?;
        Some(addresses.iter().map(|address| self.emit(Op::Load(access), Ty::Vector(lane), address)).collect())
    }

    /// A load is made when it is first needed, but before any store that follows it.
    fn store(&mut self, walk: &Walk, earlier: &[Walk]) -> Option<()> {
        let (lane, access) = (Lane::of_storage(walk.storage), Access::unaliased(Address::Element, walk.storage));
        let parts = self.parts(self.graph[walk.node].inputs[2], lane)?;
        for load in earlier.iter().filter(|load| load.storage == walk.storage) {
            if self.graph[load.node].ty != Ty::Void {
                self.parts(load.node, lane)?;
            }
        }
        for ([array, index], part) in self.addresses(walk, lane)?.into_iter().zip(parts) {
            self.emit(Op::Store { access, barrier: false }, Ty::Void, &[array, index, part]);
        }
        Some(())
    }

    /// Gives a reduction new vectors to total in, and gives what they become.
    fn accumulate(&mut self, phi: Value, start: Value, op: Binary, next: Value) -> Option<Parts> {
        let ty = self.graph[phi].ty;
        let lane = Lane::of(ty)?;
        let neutral = match op {
            Binary::Add | Binary::Xor => self.graph.integer(ty, 0),
            Binary::Mul => self.graph.integer(ty, 1),
            // Combining with the start once more changes nothing.
            _ => start,
        };
        let neutral = self.splat(neutral, lane);
        let phis: Parts =
            (0..self.count(lane)?).map(|_| self.graph.add_phi(self.frame.top, Ty::Vector(lane), &[neutral])).collect();
        self.known.insert((phi, lane), phis.clone());
        let totals = self.parts(next, lane)?;
        self.next.extend(phis.into_iter().zip(totals.iter().copied()));
        Some(totals)
    }
}

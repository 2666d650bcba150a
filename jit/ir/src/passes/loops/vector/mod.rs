//! Finds the counted loops whose iterations can run side by side in the lanes of vectors.
//!
//! Such a loop walks arrays element by element, and each of its phis is a recurrence or a reduction. A branch that only
//! chooses values becomes a selection. Each access is made for all the lanes at once, in the loop's order.

mod lanes;
mod reductions;
mod round;

use super::copy::Path;
use super::counter::Counter;
use super::{Site, emit::at};
use crate::analysis::fold::Test;
use crate::analysis::linear::{Linear, is_modest_factor};
use crate::passes::redundancy::edge_test;
use crate::{Access, Address, Binary, Block, Op, Relation, Storage, Ty, Value};
use rustc_hash::FxHashMap;

const MAX_NODES: usize = 80;
const MAX_BLOCKS: usize = 12;
const MIN_TRIPS: f32 = 8.0;
const MAX_OVERLAP_TESTS: usize = 8;
/// A round is repeated until it has about this many instructions, or this many vectors that it carries on.
const ROUND_SIZE: usize = 40;
const MAX_CARRIED: usize = 8;

/// An access to the element at the counter plus `offset`.
struct Walk {
    node: Value,
    storage: Storage,
    offset: Linear,
}

#[derive(Clone, Copy)]
enum Role {
    /// Changes by this in each iteration.
    Recurrence(i64),
    /// Each lane keeps its own total, and this operation combines them. The value is the next iteration's.
    Reduction(Binary, Value),
}

pub struct Plan {
    /// Iterations in one copy of the body.
    pub lanes: i64,
    /// For each loop to be made, its copies of the body.
    pub stages: Vec<i64>,
    /// That arrays do not overlap in a way that would show. They are computed before the loop.
    pub tests: Vec<Test>,
    /// Of the counter: 1 or -1.
    step: i64,
    walks: Vec<Walk>,
    /// Loads of one element, which the stores of the loop have kept in it.
    fixed: Vec<Value>,
    /// For each phi of the header.
    roles: Vec<(Value, Role)>,
    /// For each other phi, a selection that equals it. These are in no block.
    choices: FxHashMap<Value, Value>,
}

impl Site<'_> {
    /// The loop is taken to lack the `omitted` nodes.
    pub(in crate::passes::loops) fn plan_vectors(&mut self, counter: &Counter, omitted: &[Value]) -> Option<Plan> {
        let (found, trips) = (self.found, self.trips());
        let step = counter.step.as_number().filter(|step| step.abs() == 1)?;
        let fits = self.size() <= MAX_NODES && found.blocks.len() <= MAX_BLOCKS && trips >= MIN_TRIPS;
        if !fits || self.graph[counter.phi].ty != Ty::Int {
            return None;
        }
        let (stages, tests, walks, fixed, roles, choices) = Default::default();
        let mut plan = Plan { lanes: 0, stages, tests, step, walks, fixed, roles, choices };
        for &block in &found.blocks {
            for node in self.graph[block].nodes.clone().into_iter().filter(|node| !omitted.contains(node)) {
                self.admit(&mut plan, counter, block, node)?;
            }
        }
        for &block in &found.blocks[1..] {
            for phi in self.graph[block].phis.clone() {
                plan.choices.insert(phi, self.choice(self.dominators.parent(block)?, block, phi)?);
            }
        }
        for phi in self.graph[found.header].phis.clone() {
            let role = match self.step_of(phi).and_then(|step| step.as_number()) {
                Some(step) => Role::Recurrence(Some(step).filter(|&step| is_modest_factor(step))?),
                None => {
                    let next = self.choice(found.tail, found.header, phi)?;
                    Role::Reduction(self.reduction(&plan, phi, next)?, next)
                }
            };
            plan.roles.push((phi, role));
        }
        let (cost, carried) = [2, 4, 8, 16].into_iter().find_map(|lanes| {
            plan.lanes = lanes;
            let setup = Path { block: self.graph.add_block(0.0), values: self.starts() };
            let frame = self.frame(counter, setup, 0.0);
            self.try_vector_round(&plan, &frame, 1).map(|(round, cost)| (cost, round.next.len()))
        })?;
        let scalar_cost = self.size().saturating_sub(omitted.len()) * plan.lanes as usize;
        if plan.walks.is_empty() && carried == 0 || 4 * cost > 3 * scalar_cost || trips < 2.0 * plan.lanes as f32 {
            return None;
        }
        let suits = |&copies: &usize| {
            copies * cost <= ROUND_SIZE
                && copies * carried <= MAX_CARRIED
                && trips >= 1.5 * (copies as i64 * plan.lanes) as f32
        };
        plan.stages = [8, 4, 2].into_iter().find(suits).into_iter().map(|copies| copies as i64).collect();
        if plan.stages.first().is_none_or(|copies| copies * plan.lanes > 4) {
            plan.stages.push(1);
        }
        self.test_overlaps(&mut plan, counter)?;
        Some(plan)
    }

    fn admit(&mut self, plan: &mut Plan, counter: &Counter, block: Block, node: Value) -> Option<()> {
        match self.graph[node].op {
            Op::Load(access) | Op::Store { access, .. } => {
                let storage = access.storage;
                if access != Access::element(storage) || storage == Storage::Ref || !self.is_on_spine(block) {
                    return None;
                }
                let [array, index] = [0, 1].map(|input| self.graph[node].inputs[input]);
                if !self.is_invariant(array) {
                    return None;
                }
                if self.is_invariant(index) && self.graph[node].ty != Ty::Void {
                    plan.fixed.push(node);
                    return Some(());
                }
                let index = self.recurrence(index).filter(|index| index.stride == counter.step)?;
                let offset = index.first.minus(&Linear::exact(self.graph, self.start_of(counter.phi)));
                plan.walks.push(Walk { node, storage, offset });
                Some(())
            }
            Op::Jump | Op::Branch(_) => {
                self.graph[block].successors.iter().all(|&next| self.found.members.contains(next)).then_some(())
            }
            op => op.is_pure().then_some(()),
        }
    }

    /// What a phi of `merge` becomes on the paths from `from`.
    fn choice(&mut self, from: Block, merge: Block, phi: Value) -> Option<Value> {
        let successors = self.graph[from].successors.iter().copied();
        match successors.filter(|&next| self.found.members.contains(next)).collect::<Vec<_>>()[..] {
            [next] if next == merge => Some(self.graph[phi].inputs[self.graph.predecessor_index(from, merge)]),
            [next] => self.choice(next, merge, phi),
            [yes, no] => {
                let test = edge_test(self.graph, from, yes)?;
                let (yes, no) = (self.choice(yes, merge, phi)?, self.choice(no, merge, phi)?);
                if yes == no {
                    return Some(yes);
                }
                let inputs = [test.left, test.right, yes, no];
                let selection = self.graph.add_node(Op::Select(test.relation), self.graph[phi].ty, &inputs, None);
                self.inside[selection] = true;
                Some(selection)
            }
            _ => None,
        }
    }

    /// An access must not come to an element that an earlier one of the body reaches a few iterations later, if either
    /// stores.
    fn test_overlaps(&mut self, plan: &mut Plan, counter: &Counter) -> Option<()> {
        let mut tests = Vec::new();
        let stores = |walk: &Walk| self.graph[walk.node].ty == Ty::Void;
        // Two accesses, how many iterations they are apart, and the number below which that must not be.
        let mut risks: Vec<([Value; 2], Linear, Linear)> = Vec::new();
        for (index, later) in plan.walks.iter().enumerate() {
            for earlier in plan.walks[..index].iter().filter(|earlier| earlier.storage == later.storage) {
                if stores(earlier) || stores(later) {
                    let apart = later.offset.minus(&earlier.offset).times(plan.step).offset(-1);
                    risks.push(([earlier.node, later.node], apart, Linear::number(plan.lanes - 1)));
                }
            }
            let first = later.offset.plus(&Linear::exact(self.graph, self.start_of(counter.phi)), 1);
            for &load in plan.fixed.iter().filter(|_| stores(later)) {
                if matches!(self.graph[load].op, Op::Load(Access { address: Address::Element, storage, .. }) if storage == later.storage)
                {
                    let apart = Linear::exact(self.graph, self.graph[load].inputs[1]).minus(&first).times(plan.step);
                    risks.push(([load, later.node], apart, counter.distance.clone()));
                }
            }
        }
        for (nodes, apart, window) in risks {
            let [a, b] = nodes.map(|node| self.graph[node].inputs[0]);
            let known = apart.as_number().zip(window.as_number());
            let mut cursor = at(self.graph, self.found.preheader);
            match known.map(|(apart, window)| i64::from(apart as u32) < window) {
                Some(false) => {}
                Some(true) if a == b => return None,
                Some(true) => tests.push(Test::new(a, Relation::Ne, b)),
                None => {
                    let (apart, window) = (cursor.sum(&apart, Ty::Int), cursor.sum(&window, Ty::Int));
                    let apart = cursor.select(Test::new(a, Relation::Eq, b), apart, window);
                    tests.push(Test::new(apart, Relation::UGe, window));
                }
            }
        }
        plan.tests = tests;
        (plan.tests.len() <= MAX_OVERLAP_TESTS).then_some(())
    }
}

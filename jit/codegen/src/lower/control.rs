//! Branches, and agreeing on where each value is when paths meet.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, TrapCode};
use cranelift_frontend::Switch;
use smallvec::SmallVec;
use tubruk_ir::{Block, Node, Relation, Value};

use super::homes::Place;
use super::{Lowering, value_type};
use crate::liveness::used_in_loop;

/// An edge into a block.
#[derive(Clone)]
pub struct Arrival {
    /// Where the block's live values are.
    places: Vec<Place>,
    /// The jump, before which loads and stores may still be added. A branch's target has no other predecessor.
    jump: Option<clif::Inst>,
    frequency: f32,
}

/// Where a value is to be at a block's entry.
#[derive(Clone, Copy)]
enum Agreement {
    /// As on every edge.
    Unchanged(Place),
    Home,
    Parameter {
        at_home: bool,
    },
}

impl Lowering<'_> {
    pub fn enter(&mut self, block: Block) {
        self.block = block;
        let mut arrivals = std::mem::take(&mut self.arrivals[block]);
        // The entry, and a block that only continues the one before it, go on in Cranelift's current block.
        let Some(target) = self.blocks[block].expand() else { return };
        let graph = self.graph;
        let phis: SmallVec<[_; 8]> = graph[block]
            .phis
            .iter()
            .map(|&phi| self.emit.append_block_param(target, self.indices.type_of_phi(graph, phi)))
            .collect();
        let found = &self.flow.loops[block];
        let used = (found.tight).then(|| used_in_loop(graph, self.flow, block));
        for (index, &value) in self.liveness.at_entry(block).iter().enumerate() {
            let agreement = if found.blocks.is_empty() {
                self.agree_at_merge(&arrivals, index)
            } else if used.as_ref().is_some_and(|used| used.contains(value.as_u32() as usize)) {
                // One store before the loop spares one in each of its exits.
                let at_home =
                    self.liveness.lives[value].states > 0 || arrivals.iter().all(|edge| edge.places[index].at_home);
                Agreement::Parameter { at_home }
            } else {
                Agreement::Home
            };
            let place = match agreement {
                Agreement::Unchanged(place) => {
                    self.places[value] = place;
                    continue;
                }
                Agreement::Home => Place::home_only(),
                Agreement::Parameter { at_home } => Place {
                    register: self.emit.append_block_param(target, value_type(graph[value].ty)).into(),
                    at_home,
                },
            };
            self.places[value] = place;
            arrivals.iter_mut().for_each(|edge| self.conform(edge, index, value, place));
        }
        if !found.blocks.is_empty() {
            let entered = self.arrival(block, None);
            self.arrivals[block].push(entered);
        }
        self.emit.switch_to_block(target);
        for (&phi, register) in graph[block].phis.iter().zip(phis) {
            let register = if self.indices.contains(phi) { self.narrow_index(register) } else { register };
            self.define(phi, register);
        }
    }

    /// Chooses what costs the edges least.
    fn agree_at_merge(&self, arrivals: &[Arrival], index: usize) -> Agreement {
        let register = arrivals[0].places[index].register;
        let at_home = arrivals.iter().all(|edge| edge.places[index].at_home);
        if arrivals.iter().all(|edge| edge.places[index].register == register) {
            return Agreement::Unchanged(Place { register, at_home });
        }
        let weight = |lacks: fn(Place) -> bool| -> f32 {
            arrivals.iter().filter(|edge| lacks(edge.places[index])).map(|edge| edge.frequency).sum()
        };
        let loads = weight(|place| place.register.is_none());
        let stores = weight(|place| !place.at_home);
        let reload = if self.flow.in_tight_loop(self.block) { weight(|_| true) / 4.0 } else { 0.0 };
        if loads < stores + reload { Agreement::Parameter { at_home } } else { Agreement::Home }
    }

    /// Makes an edge deliver a value at `wanted`.
    fn conform(&mut self, edge: &Arrival, index: usize, value: Value, wanted: Place) {
        let (place, jump) = (edge.places[index], edge.jump.expect("only jumps meet"));
        let mut cursor = FuncCursor::new(self.emit.func).at_inst(jump);
        if wanted.at_home && !place.at_home {
            self.homes.store(cursor.ins(), value, self.liveness.lives[value], place.register.unwrap());
        }
        if wanted.register.is_some() {
            let ty = value_type(self.graph[value].ty);
            let register = place.register.expand().unwrap_or_else(|| self.homes.load(cursor.ins(), value, ty));
            let dfg = &mut cursor.func.dfg;
            let destination =
                &mut dfg.insts[jump].branch_destination_mut(&mut dfg.jump_tables, &mut dfg.exception_tables)[0];
            destination.append_argument(register, &mut dfg.value_lists);
        }
    }

    fn arrival(&self, to: Block, jump: Option<clif::Inst>) -> Arrival {
        let places = self.liveness.at_entry(to).iter().map(|&value| self.places[value]).collect();
        Arrival { places, jump, frequency: self.graph[self.block].frequency }
    }

    fn target(&mut self, block: Block) -> clif::Block {
        if self.blocks[block].is_none() {
            let cold = self.flow.is_cold(self.graph, block);
            self.blocks[block] = if cold { self.emit.cold_block() } else { self.emit.create_block() }.into();
        }
        self.blocks[block].unwrap()
    }

    /// The targets of a branch, which learn where the values are.
    fn targets(&mut self) -> SmallVec<[clif::Block; 4]> {
        let successors = &self.graph[self.block].successors;
        let reach = |&next: &Block| {
            let arrival = self.arrival(next, None);
            self.arrivals[next].push(arrival);
            self.target(next)
        };
        successors.iter().map(reach).collect()
    }

    pub fn jump(&mut self) {
        let (graph, from) = (self.graph, self.block);
        let to = graph[from].successors[0];
        let follows = self.flow.position[to] == self.flow.position[from] + 1;
        if follows && graph[to].predecessors.len() == 1 && graph[to].phis.is_empty() {
            return;
        }
        let arguments: SmallVec<[BlockArg; 8]> = graph
            .phi_arguments(from, to)
            .zip(&graph[to].phis)
            .map(|(value, &phi)| self.phi_argument(phi, value).into())
            .collect();
        let target = self.target(to);
        let jump = self.emit.ins().jump(target, &arguments);
        let edge = self.arrival(to, Some(jump));
        if self.flow.position[to] > self.flow.position[from] {
            return self.arrivals[to].push(edge);
        }
        for (index, &value) in self.liveness.at_entry(to).iter().enumerate() {
            self.conform(&edge, index, value, self.arrivals[to][0].places[index]);
        }
    }

    pub fn branch(&mut self, relation: Relation, node: &Node) {
        let (graph, successors) = (self.graph, &self.graph[self.block].successors);
        // Cranelift lays out a branch's second target next.
        let likely = graph[successors[0]].frequency >= graph[successors[1]].frequency;
        let relation = if likely { relation.negated(graph[node.inputs[0]].ty) } else { relation };
        let (condition, holds) = self.condition(relation, node);
        let targets = self.targets();
        let first = usize::from(likely == holds);
        self.emit.ins().brif(condition, targets[first], &[], targets[1 - first], &[]);
    }

    pub fn switch(&mut self, cases: &[(i32, u32)], node: &Node) {
        let [key] = self.inputs(node);
        let targets = self.targets();
        let mut switch = Switch::new();
        // From the least key, so that a run of keys across zero makes one table.
        let least = cases.first().map_or(0, |&(key, _)| key.min(0));
        let key = if least == 0 { key } else { self.emit.ins().iadd_imm_s(key, -i64::from(least)) };
        for &(case, successor) in cases {
            switch.set_entry(case.abs_diff(least).into(), targets[successor as usize]);
        }
        switch.emit(&mut self.emit, key, targets[0]);
    }

    pub fn catch(&mut self) {
        let thrown = self.thrown.take().expect("a node that may throw comes before a catch");
        let targets = self.targets();
        self.emit.ins().brif(thrown, targets[1], &[], targets[0], &[]);
    }

    pub fn unreachable(&mut self) {
        self.emit.ins().trap(TrapCode::unwrap_user(2));
    }
}

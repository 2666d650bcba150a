//! Unrolls small counted loops whose only exit is the test at their head.
//!
//! A new loop goes before the old one. It runs several copies of the body for one test, at its foot, while that many
//! iterations remain; the old loop does the rest. So nothing after the loop sees a new value.

use super::counted::Counter;
use super::hoist::Site;
use crate::{Binary, Block, Graph, Op, Relation, State, Ty, Unary, Value};
use rustc_hash::FxHashMap;

const COPIES: i64 = 4;
/// In nodes. In a larger body, the test and the jump are a small part.
const MAX_BODY: usize = 20;
const MIN_TRIPS: f32 = 16.0;

/// What the old loop's things are in one copy.
#[derive(Default)]
struct Copy {
    values: FxHashMap<Value, Value>,
    states: FxHashMap<State, State>,
    blocks: FxHashMap<Block, Block>,
}

impl Copy {
    fn value(&mut self, graph: &mut Graph, value: Value) -> Value {
        match self.values.get(&value) {
            Some(&copy) => copy,
            None if matches!(graph[value].op, Op::Virtual(_)) => self.node(graph, value),
            None => value,
        }
    }

    fn node(&mut self, graph: &mut Graph, original: Value) -> Value {
        let mut node = graph[original].clone();
        node.inputs.iter_mut().for_each(|input| *input = self.value(graph, *input));
        node.state = node.state.map(|state| self.state(graph, state));
        let copy = graph.nodes.push(node);
        self.values.insert(original, copy);
        copy
    }

    fn state(&mut self, graph: &mut Graph, original: State) -> State {
        if let Some(&copy) = self.states.get(&original) {
            return copy;
        }
        let mut frame = graph[original].clone();
        frame.parent = frame.parent.map(|parent| self.state(graph, parent));
        frame.slots.iter_mut().for_each(|slot| slot.1 = self.value(graph, slot.1));
        let copy = graph.states.push(frame);
        self.states.insert(original, copy);
        copy
    }
}

impl Site<'_> {
    /// Whether it did. The dominators then know nothing of the new blocks, and the loops around this one lack them.
    pub fn unroll(&mut self) -> bool {
        let Some(counter) = self.unrollable_counter() else { return false };
        let (header, preheader) = (self.found.header, self.found.preheader);
        let (outside, inside) = (self.graph[preheader].frequency, self.graph[header].frequency / COPIES as f32);
        let (relation, bound) = self.last_start(&counter);
        let phis = self.graph[header].phis.clone();
        let position = phis.iter().position(|&phi| phi == counter.phi).expect("the counter is a phi of the header");
        let starts: Vec<Value> = self.graph.phi_arguments(preheader, header).collect();
        let [enter, skip, top, back, leave, rest] = [outside, outside / MIN_TRIPS, inside, inside, outside, outside]
            .map(|frequency| self.graph.add_block(frequency));
        self.graph[preheader].nodes.pop();
        self.graph[preheader].successors.clear();
        branch(self.graph, preheader, relation, [starts[position], bound], [enter, skip]);
        let new_phis: Vec<Value> =
            starts.iter().map(|&start| self.graph.add_phi(top, self.graph[start].ty, &[start])).collect();
        let (mut end, mut values) = (top, new_phis.clone());
        for _ in 0..COPIES {
            (end, values) = self.copy_body(end, &values);
        }
        branch(self.graph, end, relation, [values[position], bound], [back, leave]);
        for (from, to) in [(enter, top), (back, top), (skip, rest), (leave, rest)] {
            jump(self.graph, from, to);
        }
        let entry = self.graph.predecessor_index(preheader, header);
        for (index, &phi) in phis.iter().enumerate() {
            self.graph[new_phis[index]].inputs.push(values[index]);
            self.graph[phi].inputs[entry] =
                self.graph.add_phi(rest, self.graph[phi].ty, &[starts[index], values[index]]);
        }
        self.graph.append(rest, Op::Jump, Ty::Void, &[], None);
        self.graph[rest].successors.push(header);
        self.graph[header].predecessors[entry] = rest;
        let remainder = outside * COPIES as f32 / 2.0 / self.graph[header].frequency;
        self.found.blocks.iter().for_each(|&block| self.graph[block].frequency *= remainder);
        true
    }

    fn unrollable_counter(&self) -> Option<Counter> {
        let (graph, found) = (&*self.graph, self.found);
        let nodes = found.blocks.iter().flat_map(|&block| &graph[block].nodes);
        let stays = |&block: &Block| graph[block].successors.iter().all(|&next| found.members.contains(next));
        if !found.innermost {
            return None;
        }
        let suits = graph[found.header].predecessors.len() == 2
            && graph[found.header].frequency > MIN_TRIPS * graph[found.preheader].frequency
            && nodes.clone().count() <= MAX_BODY
            && !nodes.clone().any(|&node| graph[node].op.is_safepoint())
            && found.blocks[1..].iter().all(stays);
        self.find_counter(&[found.header]).filter(|counter| suits && counter.tested.0 != found.header)
    }

    /// The test that the counter passes if all the copies are to run.
    fn last_start(&mut self, counter: &Counter) -> (Relation, Value) {
        let beyond =
            self.widened_sum(counter.limit, counter.slack + counter.step.signum() - (COPIES - 1) * counter.step);
        let (relation, clamp, extreme) = if counter.step > 0 {
            (Relation::Lt, Binary::Max, i32::MIN)
        } else {
            (Relation::Gt, Binary::Min, i32::MAX)
        };
        let extreme = self.graph.integer(Ty::Long, extreme.into());
        let clamped = self.emit(Op::Binary(clamp), &[beyond, extreme]);
        let bound = self.graph.add_node(Op::Unary(Unary::Convert), Ty::Int, &[clamped], None);
        self.place_before_loop(bound);
        (relation, bound)
    }

    /// Adds one iteration, without its test, after the open block `from`. Gives the block that is then open, and what
    /// the header's phis have become.
    fn copy_body(&mut self, from: Block, phis: &[Value]) -> (Block, Vec<Value>) {
        let (graph, found, mut copy) = (&mut *self.graph, self.found, Copy::default());
        copy.values.extend(graph[found.header].phis.iter().copied().zip(phis.iter().copied()));
        for &block in &found.blocks {
            copy.blocks.insert(block, graph.add_block(graph[block].frequency / COPIES as f32));
        }
        jump(graph, from, copy.blocks[&found.header]);
        let mut latch = found.header;
        for &block in &found.blocks {
            let (mut data, new) = (graph[block].clone(), copy.blocks[&block]);
            let (is_header, is_latch) = (block == found.header, data.successors.contains(&found.header));
            if is_header || is_latch {
                data.nodes.pop();
            }
            if !is_header {
                graph[new].phis = data.phis.iter().map(|&phi| copy.node(graph, phi)).collect();
                graph[new].predecessors = data.predecessors.iter().map(|from| copy.blocks[from]).collect();
            }
            graph[new].nodes = data.nodes.iter().map(|&node| copy.node(graph, node)).collect();
            if is_latch {
                latch = block;
                continue;
            }
            graph[new].successors = data.successors.iter().filter_map(|next| copy.blocks.get(next).copied()).collect();
            if is_header {
                graph.append(new, Op::Jump, Ty::Void, &[], None);
            }
        }
        let next: Vec<Value> = graph.phi_arguments(latch, found.header).collect();
        (copy.blocks[&latch], next.into_iter().map(|value| copy.value(graph, value)).collect())
    }
}

fn jump(graph: &mut Graph, from: Block, to: Block) {
    graph.append(from, Op::Jump, Ty::Void, &[], None);
    graph.add_edge(from, to);
}

fn branch(graph: &mut Graph, from: Block, relation: Relation, operands: [Value; 2], targets: [Block; 2]) {
    graph.append(from, Op::Branch(relation), Ty::Void, &operands, None);
    targets.into_iter().for_each(|to| graph.add_edge(from, to));
}

//! Back edges: checking that the heap still has the form that the loop's header was given.

use super::heap::{Field, Heap, Shape};
use super::{Path, Walk};
use crate::{Alias, Block, Constant, Graph, Op, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::rc::Rc;

const MAX_PHIS: usize = 12;

pub struct Header {
    pub heap: Rc<Heap>,
    /// The objects that values from before the loop name.
    pub live: Vec<Value>,
    /// The phis of references, each with its inputs.
    pub carried: Vec<(Value, SmallVec<[Value; 4]>)>,
    /// The phis and objects that may be different in each iteration.
    pub own: FxHashSet<Value>,
}

struct BackEdge<'h> {
    block: Block,
    header: &'h Header,
    heap: Rc<Heap>,
    /// Each virtual object of the header, and the one that it will be in the next iteration.
    pairs: Vec<(Value, Value)>,
    phi_inputs: Vec<(Value, Value)>,
}

/// The shape of the allocations that reach a phi through a few others, if nothing else but null does.
pub fn shape_reaching(graph: &Graph, phi: Value) -> Option<Shape> {
    let (mut phis, mut shape) = (vec![phi], None);
    for index in 0..MAX_PHIS {
        let Some(&phi) = phis.get(index) else { return shape };
        for &input in &graph[phi].inputs {
            match graph[input].op {
                Op::Phi => phis.extend((!phis.contains(&input)).then_some(input)),
                Op::Constant(Constant::Null) => {}
                _ if *shape.get_or_insert(Shape::of(graph, input)?) == Shape::of(graph, input)? => {}
                _ => return None,
            }
        }
    }
    None
}

impl Walk<'_, '_> {
    /// The sets that the loop at a block may store into, or `None` if it heads no loop.
    pub(super) fn stored_in_loop(&self, header: Block) -> Option<Vec<Alias>> {
        let first = self.rank[header] as usize;
        let last = self.graph[header].predecessors.iter().map(|&from| self.rank[from] as usize).max()?;
        let mut stored = Vec::new();
        for &node in
            self.order.get(first..=last).filter(|_| first <= last)?.iter().flat_map(|&block| &self.graph[block].nodes)
        {
            if let Op::Store { access, .. } = self.graph[node].op
                && !stored.contains(&access.alias)
            {
                stored.push(access.alias);
            }
        }
        Some(stored)
    }

    pub(super) fn close_loop(&mut self, block: Block, mut path: Path) {
        let (header, index) = (self.headers[&block].clone(), self.graph.predecessor_index(path.block, block));
        let mut edge =
            BackEdge { block, header: &header, heap: path.heap.clone(), pairs: Vec::new(), phi_inputs: Vec::new() };
        for &name in header.live.iter().filter(|&&name| header.heap.as_virtual(name).is_some()) {
            self.pair(&mut edge, name, self.resolve(&path.heap, name));
        }
        for (phi, inputs) in &header.carried {
            self.carry(&mut edge, *phi, inputs[index]);
        }
        for (phi, value) in edge.phi_inputs {
            let value = self.materialize(&mut path, value);
            self.set_phi_input(phi, path.block, block, value);
        }
        for (name, _) in edge.pairs.into_iter().filter(|pair| path.heap.as_virtual(pair.1).is_none()) {
            self.make_real(block, name);
        }
        self.finish_jump(&mut path);
    }

    /// Whether a place that holds `expected` at the header can take `value` round.
    fn carry(&mut self, edge: &mut BackEdge, expected: Value, value: Value) -> bool {
        let (is_own, resolved) = (edge.header.own.contains(&expected), self.resolve(&edge.heap, value));
        let fits = is_own || resolved == self.resolve(&edge.heap, expected);
        if fits && edge.header.heap.as_virtual(expected).is_some() {
            self.pair(edge, expected, resolved);
        } else if is_own {
            edge.phi_inputs.push((expected, resolved));
        }
        fits
    }

    fn pair(&mut self, edge: &mut BackEdge, name: Value, next: Value) {
        if edge.pairs.contains(&(name, next)) {
            return;
        }
        let expected = edge.header.heap.as_virtual(name).expect("only virtual objects are paired");
        let rival = edge.pairs.iter().find(|pair| pair.1 == next).map(|pair| pair.0);
        let locked_alike = edge.header.heap.lock_count(name) == edge.heap.lock_count(next);
        let object = edge.heap.as_virtual(next).filter(|object| object.shape == expected.shape && locked_alike);
        let Some(object) = object.filter(|object| rival.is_none() || self.is_cached_constant(object)).cloned() else {
            return self.make_real(edge.block, name);
        };
        edge.pairs.push((name, next));
        let added = object.fields.iter().filter(|field| expected.stored(field.0).is_none());
        for &(field, _) in expected.fields.iter().chain(added) {
            let (before, after) = (expected.get(self.graph, field), object.get(self.graph, field));
            if self.graph[before].ty != self.graph[after].ty {
                self.make_real(edge.block, name);
            } else if !self.carry(edge, before, after) {
                self.make_varying(edge.block, name, field);
                // An object of an earlier iteration would make a chain without end.
                let after = self.resolve(&edge.heap, after);
                let is_new = |_: &_| self.histories[&after].merge.is_none_or(|merge| merge != edge.block);
                if let Some(shape) = edge.heap.as_virtual(after).filter(is_new).map(|object| object.shape) {
                    let content = self.name_in_field(edge.block, name, field);
                    self.decisions.filled.insert(content, shape);
                }
            }
        }
    }

    fn make_real(&mut self, header: Block, name: Value) {
        self.decisions.real.insert((header, name));
        self.failed = true;
    }

    fn make_varying(&mut self, header: Block, name: Value, field: Field) {
        self.decisions.varying.entry((header, name)).or_default().push(field);
        self.failed = true;
    }
}

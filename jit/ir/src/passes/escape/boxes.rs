//! The results of `valueOf`. A small number's box comes from a cache, so unlike a new object it may be one that exists.

use super::Walk;
use super::heap::{Field, Virtual};
use crate::analysis::fold::fold;
use crate::op::Boxing;
use crate::{
    Access, Address, Alias, Binary, Block, Constant, Fence, Graph, OnThrow, Op, Relation, Storage, Ty, Unary, Value,
};
use std::mem::take;

/// The share of the boxes that is taken to come from the cache.
const CACHED: f32 = 0.4;
const CACHE_ENTRY: Op = Op::Load(Access::immutable(Address::Element, Storage::Ref));

fn field_of(graph: &Graph, boxing: Boxing, class: Value) -> Field {
    let Some(Constant::Class(class)) = graph.as_constant(class) else { unreachable!("a box's class is known") };
    Field { offset: boxing.offset.into(), storage: boxing.storage, alias: Alias::Field(class, boxing.offset.into()) }
}

/// Makes pure nodes, and collects those that do not fold.
struct Arithmetic<'g> {
    graph: &'g mut Graph,
    nodes: Vec<Value>,
}

impl Arithmetic<'_> {
    fn add<const N: usize>(&mut self, mut op: Op, ty: Ty, mut inputs: [Value; N]) -> Value {
        fold(self.graph, &mut op, ty, &mut inputs).unwrap_or_else(|| {
            self.nodes.push(self.graph.add_node(op, ty, &inputs, None));
            self.nodes[self.nodes.len() - 1]
        })
    }

    /// A number's place in the cache and the cache's length. It is cached if the first is below the second, unsigned.
    fn place(&mut self, boxing: Boxing, number: Value) -> [Value; 2] {
        let ty = boxing.storage.ty();
        let low = self.graph.integer(ty, boxing.low.into());
        [self.add(Op::Binary(Binary::Sub), ty, [number, low]), self.graph.integer(ty, boxing.count.into())]
    }

    fn entry(&mut self, boxing: Boxing, mut index: Value) -> Value {
        if self.graph[index].ty == Ty::Long {
            index = self.add(Op::Unary(Unary::Convert), Ty::Int, [index]);
        }
        let cache = self.graph.constant(Constant::Object(boxing.cache));
        self.add(CACHE_ENTRY, Ty::Ref, [cache, index])
    }
}

impl Walk<'_, '_> {
    pub(super) fn boxed_field(&self, boxing: Boxing, class: Value) -> Field {
        field_of(self.graph, boxing, class)
    }

    /// Such a box is the same object however often it is materialised.
    pub(super) fn is_cached_constant(&self, object: &Virtual) -> bool {
        let Op::Box(boxing) = object.shape.op else { return false };
        let is_cached = |value| self.graph.as_integer(value).is_some_and(|number| boxing.caches(number));
        object.fields.iter().all(|&(field, value)| field != Field::PRESENT && is_cached(value))
    }

    /// What a load gives if it reads a real box.
    pub(super) fn load_from_box(&self, op: Op, address: &[Value]) -> Option<Value> {
        let (Op::Load(access), &[object]) = (op, address) else { return None };
        let (Op::Box(boxing), inputs) = (self.graph[object].op, &self.graph[object].inputs) else { return None };
        let known = [(Access::CLASS, inputs[0]), (self.boxed_field(boxing, inputs[0]).access(), inputs[1])];
        known.into_iter().find(|known| known.0 == access).map(|known| self.replacements.resolve(known.1))
    }

    /// 1 if a virtual box is the same object as `other`, which is real or else the different virtual box `rival`.
    pub(super) fn is_same_box(
        &mut self,
        block: Block,
        boxing: Boxing,
        object: &Virtual,
        rival: Option<&Virtual>,
        other: Value,
    ) -> Value {
        let field = self.boxed_field(boxing, object.shape.class);
        let (number, rival) = (object.get(self.graph, field), rival.map(|rival| rival.get(self.graph, field)));
        let mut code = Arithmetic { graph: self.graph, nodes: Vec::new() };
        let [index, count] = code.place(boxing, number);
        let operands = rival.map(|rival| [number, rival]).unwrap_or_else(|| {
            let first = code.graph.integer(boxing.storage.ty(), 0);
            let index = code.add(Op::Select(Relation::ULt), boxing.storage.ty(), [index, count, index, first]);
            [code.entry(boxing, index), other]
        });
        let equal = code.add(Op::Compare(Relation::Eq), Ty::Int, operands);
        let cached = code.add(Op::Compare(Relation::ULt), Ty::Int, [index, count]);
        let same = code.add(Op::Binary(Binary::And), Ty::Int, [equal, cached]);
        code.nodes.into_iter().for_each(|node| self.place(block, node));
        same
    }
}

/// Turns each box that is left into a choice between the cache's entry and a new object.
pub fn expand(graph: &mut Graph, mut block: Block) {
    for node in take(&mut graph[block].nodes) {
        match graph[node].op {
            Op::Box(boxing) => block = expand_box(graph, block, node, boxing),
            _ => graph[block].nodes.push(node),
        }
    }
}

/// Gives the block in which the code goes on. It has taken over the successors, and the box has become its phi.
fn expand_box(graph: &mut Graph, block: Block, node: Value, boxing: Boxing) -> Block {
    let (original, frequency) = (graph[node].clone(), graph[block].frequency);
    let [cached, fresh, rest] = [CACHED, 1.0 - CACHED, 1.0].map(|share| graph.add_block(frequency * share));
    graph[rest].successors = take(&mut graph[block].successors);
    for next in graph[rest].successors.clone() {
        let index = graph.predecessor_index(block, next);
        graph[next].predecessors[index] = rest;
    }
    let (class, number) = (original.inputs[0], original.inputs[1]);
    let mut code = Arithmetic { graph, nodes: Vec::new() };
    let place = code.place(boxing, number);
    code.graph[block].nodes.append(&mut code.nodes);
    let entry = code.entry(boxing, place[0]);
    graph[cached].nodes = code.nodes;
    graph.append(block, Op::Branch(Relation::ULt), Ty::Void, &place, None);

    let object = graph.append(fresh, Op::New { size: boxing.size.into() }, Ty::Ref, &[class], original.state);
    graph[object].on_throw = original.on_throw;
    let access = field_of(graph, boxing, class).access();
    graph.append(fresh, Op::Store { access, barrier: false }, Ty::Void, &[object, number], None);
    graph.append(fresh, Op::Fence(Fence::StoreStore), Ty::Void, &[], None);
    for side in [cached, fresh] {
        graph.add_edge(block, side);
        graph.add_edge(side, rest);
        graph.append(side, Op::Jump, Ty::Void, &[], None);
    }
    (graph[node].op, graph[node].state, graph[node].inputs) = (Op::Phi, None, [entry, object][..].into());
    graph[node].on_throw = OnThrow::Propagate;
    graph[rest].phis.push(node);
    rest
}

//! What is known at one point of a graph from the code that dominates it: the pure values already computed, and the
//! tests already passed. Nodes must be presented in an order that puts dominators first.

use super::dominators::Dominators;
use super::fold::{Test, as_real, fold};
use super::range::{Outcomes, Range};
use crate::{Access, Binary, Block, Graph, Op, Relation, Storage, Ty, Unary, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::hash::Hash;

/// How far up its inputs the range of a value is worked out.
const RANGE_DEPTH: u32 = 3;

/// Facts that each hold from some point of a block, and in all that the block dominates.
pub struct Facts<K, V>(FxHashMap<K, SmallVec<[(Block, V); 2]>>);

impl<K, V> Default for Facts<K, V> {
    fn default() -> Self {
        Facts(FxHashMap::default())
    }
}

impl<K: Hash + Eq, V: Copy> Facts<K, V> {
    /// Bounds the time of a look-up. To forget a fact is always safe.
    const PER_KEY: usize = 16;

    pub fn add(&mut self, dominators: &Dominators, key: K, fact: V) {
        let facts = self.0.entry(key).or_default();
        if facts.len() == Self::PER_KEY {
            facts.remove(Self::PER_KEY / 2);
        }
        facts.push((dominators.cursor(), fact));
    }

    /// Those that hold at the cursor, newest first.
    pub fn get<'a>(&'a self, dominators: &'a Dominators, key: &K) -> impl Iterator<Item = V> + use<'a, K, V> {
        let facts = self.0.get(key).map_or(&[][..], |facts| facts);
        facts.iter().rev().filter(|fact| dominators.dominates_cursor(fact.0)).map(|fact| fact.1)
    }
}

pub struct Knowledge {
    /// Its cursor is the point in question.
    pub dominators: Dominators,
    computed: Facts<(Op, Ty, SmallVec<[Value; 4]>), Value>,
    outcomes: Facts<(Value, Value), Outcomes>,
    ranges: Facts<Value, Range>,
}

impl Knowledge {
    pub fn new(dominators: Dominators) -> Knowledge {
        Knowledge { dominators, computed: Facts::default(), outcomes: Facts::default(), ranges: Facts::default() }
    }

    /// Gives an available value that equals a pure node. Failing that, it may rewrite the node to a simpler one.
    pub fn find(&self, graph: &mut Graph, op: &mut Op, ty: Ty, inputs: &mut [Value]) -> Option<Value> {
        if let Some(value) = fold(graph, op, ty, inputs).or_else(|| self.fold_by_facts(graph, op, ty, inputs)) {
            return Some(value);
        }
        self.computed.get(&self.dominators, &(*op, ty, (&*inputs).into())).next()
    }

    /// Makes a pure node available to `find`.
    pub fn record(&mut self, graph: &Graph, value: Value) {
        let node = &graph[value];
        self.computed.add(&self.dominators, (node.op, node.ty, node.inputs.clone()), value);
    }

    fn fold_by_facts(&self, graph: &mut Graph, op: &mut Op, ty: Ty, inputs: &mut [Value]) -> Option<Value> {
        let left = *inputs.first()?;
        let fits = |graph: &Graph, range| self.range(graph, left).within(range).then_some(left);
        match op {
            Op::Compare(relation) | Op::Select(relation) => {
                let test = Test::new(left, *relation, inputs[1]).simplified(graph);
                (*relation, inputs[0], inputs[1]) = (test.relation, test.left, test.right);
                let holds = self.decide(graph, test)?;
                Some(inputs.get(if holds { 2 } else { 3 }).copied().unwrap_or_else(|| graph.integer(ty, holds.into())))
            }
            Op::Unary(Unary::ToByte) => fits(graph, Range::of_storage(Storage::I8)),
            Op::Unary(Unary::ToShort) => fits(graph, Range::of_storage(Storage::I16)),
            Op::Unary(Unary::ToChar) => fits(graph, Range::of_storage(Storage::U16)),
            Op::Binary(Binary::And) => {
                let mask = graph.as_integer(inputs[1]).filter(|&mask| mask > 0 && mask & mask.wrapping_add(1) == 0)?;
                fits(graph, Range::new(0, mask))
            }
            Op::Binary(binary @ (Binary::Div | Binary::Rem)) => {
                let divisor =
                    graph.as_integer(inputs[1]).filter(|&divisor| divisor > 0 && divisor.count_ones() == 1)?;
                fits(graph, Range::new(0, i64::MAX))?;
                (*binary, inputs[1]) = match binary {
                    Binary::Div => (Binary::Shr, graph.integer(Ty::Int, divisor.trailing_zeros().into())),
                    _ => (Binary::And, graph.integer(ty, divisor - 1)),
                };
                None
            }
            _ => None,
        }
    }

    /// The outcome of a simplified test, if it is certain.
    pub fn decide(&self, graph: &Graph, test: Test) -> Option<bool> {
        let Test { relation, left, right } = test;
        let ty = graph[left].ty;
        let passed = self.outcomes.get(&self.dominators, &(left, right));
        passed.fold(self.possible(graph, left, right), Outcomes::intersect).decide(relation, ty)
    }

    fn possible(&self, graph: &Graph, left: Value, right: Value) -> Outcomes {
        let ty = graph[left].ty;
        if ty.is_float() {
            let constants = as_real(graph, left).zip(as_real(graph, right));
            return constants.map_or(Outcomes::any(ty), |(a, b)| Outcomes::of_floats(a, b));
        }
        if left == right {
            return Outcomes::of(Relation::Eq, ty);
        }
        if graph.as_integer(left).or(graph.as_integer(right)).is_none() && are_distinct(graph, left, right) {
            return Outcomes::of(Relation::Ne, ty);
        }
        if ty == Ty::Ref {
            return Outcomes::any(ty);
        }
        let (a, b) = (self.range(graph, left), self.range(graph, right));
        if b.low > 0 && is_masked_by(graph, left, right) {
            Outcomes::of(Relation::ULt, ty)
        } else if a.low > 0 && is_masked_by(graph, right, left) {
            Outcomes::of(Relation::UGt, ty)
        } else {
            Outcomes::of_ranges(a, b)
        }
    }

    /// Records that a simplified test has passed.
    pub fn assume(&mut self, graph: &Graph, test: Test) {
        let ty = graph[test.left].ty;
        self.outcomes.add(&self.dominators, (test.left, test.right), Outcomes::of(test.relation, ty));
        if matches!(ty, Ty::Int | Ty::Long) {
            let (a, b) = (self.range(graph, test.left), self.range(graph, test.right));
            for (side, old, other) in [(test, a, b), (test.swapped(), b, a)] {
                let new = old.narrowed(side.relation, other);
                if new != old && new.low <= new.high {
                    self.limit(side.left, new);
                }
            }
        }
    }

    pub fn limit(&mut self, value: Value, range: Range) {
        self.ranges.add(&self.dominators, value, range);
    }

    pub fn range(&self, graph: &Graph, value: Value) -> Range {
        self.range_to_depth(graph, value, RANGE_DEPTH)
    }

    fn range_to_depth(&self, graph: &Graph, value: Value, depth: u32) -> Range {
        if let Some(number) = graph.as_integer(value) {
            return Range::new(number, number);
        }
        if let Some(known) = self.ranges.get(&self.dominators, &value).next() {
            return known;
        }
        let node = &graph[value];
        let input = |index: usize| self.range_to_depth(graph, node.inputs[index], depth - 1);
        let whole = Range::of_type(node.ty);
        match node.op {
            Op::Load(Access::LENGTH) => Range::LENGTH,
            Op::Load(access) => Range::of_storage(access.storage),
            Op::Compare(_) | Op::IsSubtype { .. } => Range::new(0, 1),
            Op::ThreeWay { .. } => Range::new(-1, 1),
            Op::Unary(Unary::ToByte) => Range::of_storage(Storage::I8),
            Op::Unary(Unary::ToShort) => Range::of_storage(Storage::I16),
            Op::Unary(Unary::ToChar) => Range::of_storage(Storage::U16),
            Op::Unary(Unary::LeadingZeros | Unary::TrailingZeros | Unary::BitCount) => Range::new(0, 64),
            _ if depth == 0 => whole,
            Op::Unary(Unary::Convert) if !graph[node.inputs[0]].ty.is_float() => {
                Some(input(0)).filter(|range| range.within(whole)).unwrap_or(whole)
            }
            Op::Unary(Unary::ZeroExtend) => Range::new(0, u32::MAX.into()),
            Op::Binary(op) => input(0).apply(op, input(1), node.ty).unwrap_or(whole),
            Op::Select(_) => input(2).union(input(3)),
            _ => whole,
        }
    }
}

/// Whether two different nodes can never have the same value.
pub fn are_distinct(graph: &Graph, a: Value, b: Value) -> bool {
    let predates = |op: Op| matches!(op, Op::Constant(_) | Op::Parameter(_)) || op.is_allocation();
    match (graph[a].op, graph[b].op) {
        _ if a == b => false,

        (Op::Constant(_), Op::Constant(_)) => true,
        (first, second) => first.is_allocation() && predates(second) || second.is_allocation() && predates(first),
    }
}

/// Whether `index` is `x & (length - 1)`, as in a hash table.
fn is_masked_by(graph: &Graph, index: Value, length: Value) -> bool {
    let is_mask = |&mask: &Value| {
        let node = &graph[mask];
        node.op == Op::Binary(Binary::Add) && node.inputs[0] == length && graph.as_integer(node.inputs[1]) == Some(-1)
    };
    graph[index].op == Op::Binary(Binary::And) && graph[index].inputs.iter().any(is_mask)
}

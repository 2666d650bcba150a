//! Computes a value of the loop for several iterations at once.
//!
//! An integer can be asked for in lanes narrower than its type, and is then truncated. Most operations commute with
//! that, so bytes are added as bytes.

use super::reductions::definition;
use super::{Plan, Role};
use crate::analysis::linear::range_of;
use crate::analysis::range::Range;
use crate::passes::loops::emit::at;
use crate::passes::loops::rounds::Frame;
use crate::{Binary, Graph, Lane, Node, Op, Relation, Storage, Ty, Unary, Value, Vector};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The vectors that hold one value for all the iterations of a copy, by ascending address.
pub type Parts = SmallVec<[Value; 4]>;

const INTEGERS: [Lane; 4] = [Lane::I8, Lane::I16, Lane::I32, Lane::I64];

pub struct Lanes<'a> {
    pub graph: &'a mut Graph,
    inside: &'a SecondaryMap<Value, bool>,
    pub plan: &'a Plan,
    pub frame: &'a Frame,
    /// Which copy of the body is being made.
    copy: i64,
    pub known: FxHashMap<(Value, Lane), Parts>,
    splats: FxHashMap<(Value, Lane), Value>,
    /// For a recurrence, the phi that has its first part in the first copy, and its step.
    recurrences: FxHashMap<(Value, Lane), (Value, i64)>,
    /// What each vector phi is in the next round.
    pub next: FxHashMap<Value, Value>,
    cost: usize,
}

impl<'a> Lanes<'a> {
    pub fn new(graph: &'a mut Graph, inside: &'a SecondaryMap<Value, bool>, plan: &'a Plan, frame: &'a Frame) -> Self {
        let (known, splats, recurrences, next) = Default::default();
        Lanes { graph, inside, plan, frame, copy: 0, known, splats, recurrences, next, cost: 0 }
    }

    pub fn begin_copy(&mut self, copy: i64) {
        self.copy = copy;
        self.known.clear();
    }

    /// Gives what the vector phis are in the next round, and the round's cost.
    pub fn finish(mut self, copies: i64) -> (Vec<Value>, usize) {
        let mut recurrences: Vec<_> = self.recurrences.iter().map(|(key, &(phi, step))| (phi, step, key.1)).collect();
        recurrences.sort_by_key(|recurrence| recurrence.0);
        for (phi, step, lane) in recurrences {
            let next = self.advanced(phi, lane, step * copies * self.plan.lanes);
            self.next.insert(phi, next);
        }
        (self.graph[self.frame.top].phis[1..].iter().map(|phi| self.next[phi]).collect(), self.cost)
    }

    /// The iteration of the round that has the first lane of this copy.
    pub fn lowest_iteration(&self) -> i64 {
        self.copy * self.plan.lanes + if self.plan.step > 0 { 0 } else { self.plan.lanes - 1 }
    }

    /// How many vectors a value fills. It must fill one.
    pub fn count(&self, lane: Lane) -> Option<usize> {
        Some((self.plan.lanes / lane.count()) as usize).filter(|&count| count > 0)
    }

    pub fn emit(&mut self, op: Op, ty: Ty, inputs: &[Value]) -> Value {
        // What x86-64 has no instruction for.
        self.cost += match (op, ty) {
            (Op::Vector(Vector::Binary(Binary::Mul)), Ty::Vector(Lane::I64)) => 4,
            (Op::Vector(Vector::Binary(Binary::Min | Binary::Max)), Ty::Vector(Lane::I64 | Lane::F32 | Lane::F64)) => 3,
            (Op::Vector(Vector::Narrow | Vector::Blend), _) => 3,
            _ => 1,
        };
        at(self.graph, self.frame.top).node(op, ty, inputs)
    }

    fn vector(&mut self, op: Vector, lane: Lane, inputs: &[Value]) -> Value {
        self.emit(Op::Vector(op), Ty::Vector(lane), inputs)
    }

    /// Applies an operation to each part.
    fn map(&mut self, op: Vector, lane: Lane, inputs: &[&Parts]) -> Parts {
        let operands = |index: usize| inputs.iter().map(|parts| parts[index]).collect::<Parts>();
        (0..inputs[0].len()).map(|index| self.vector(op, lane, &operands(index))).collect()
    }

    fn shift(&mut self, op: Binary, lane: Lane, parts: &Parts, count: Value) -> Parts {
        parts.iter().map(|&part| self.vector(Vector::Binary(op), lane, &[part, count])).collect()
    }

    fn shift_by(&mut self, op: Binary, lane: Lane, parts: &Parts, count: i64) -> Parts {
        let count = self.graph.integer(Ty::Int, count);
        self.shift(op, lane, parts, count)
    }

    /// A value from before the loop, in every lane.
    pub fn splat(&mut self, value: Value, lane: Lane) -> Value {
        let mut cursor = at(self.graph, self.frame.setup.block);
        let splat = || cursor.node(Op::Vector(Vector::Splat), Ty::Vector(lane), &[value]);
        *self.splats.entry((value, lane)).or_insert_with(splat)
    }

    fn splats(&mut self, value: Value, lane: Lane) -> Option<Parts> {
        Some(Parts::from_elem(self.splat(value, lane), self.count(lane)?))
    }

    fn advanced(&mut self, vector: Value, lane: Lane, by: i64) -> Value {
        if by == 0 {
            return vector;
        }
        let by = self.graph.integer(Ty::Long, by);
        let by = self.splat(by, lane);
        self.vector(Vector::Binary(Binary::Add), lane, &[vector, by])
    }

    pub fn parts(&mut self, value: Value, lane: Lane) -> Option<Parts> {
        self.count(lane)?;
        if let Some(&choice) = self.plan.choices.get(&value) {
            return self.parts(choice, lane);
        }
        if let Some(parts) = self.known.get(&(value, lane)) {
            return Some(parts.clone());
        }
        let parts = if self.inside[value] { self.compute(value, lane) } else { self.splats(value, lane) }?;
        self.known.insert((value, lane), parts.clone());
        Some(parts)
    }

    /// Computes an integer in other lanes than are wanted.
    fn by_way_of(&mut self, value: Value, own: Lane, wanted: Lane, signed: bool) -> Option<Parts> {
        let parts = self.parts(value, own)?;
        self.resize(parts, own, wanted, signed)
    }

    fn resize(&mut self, parts: Parts, from: Lane, to: Lane, signed: bool) -> Option<Parts> {
        if from == to {
            return Some(parts);
        }
        let position = INTEGERS.iter().position(|&lane| lane == from)?;
        let next = INTEGERS[if to.bits() > from.bits() { position + 1 } else { position - 1 }];
        let parts = self.convert(&parts, from, next, signed)?;
        self.resize(parts, next, to, signed)
    }

    /// To lanes of the same size, or twice or half of it.
    fn convert(&mut self, parts: &Parts, from: Lane, to: Lane, signed: bool) -> Option<Parts> {
        self.count(to)?;
        Some(match to.bits().cmp(&from.bits()) {
            std::cmp::Ordering::Equal => self.map(Vector::Unary(Unary::Convert), to, &[parts]),
            std::cmp::Ordering::Less => parts.chunks(2).map(|pair| self.vector(Vector::Narrow, to, pair)).collect(),
            std::cmp::Ordering::Greater => {
                let halves = parts.iter().flat_map(|&part| [(part, false), (part, true)]);
                halves.map(|(part, high)| self.vector(Vector::Widen { high, signed }, to, &[part])).collect()
            }
        })
    }

    /// The narrowest lanes, from `least` up, that hold these integers whole.
    fn holding(&self, values: &[Value], least: Lane, signed: bool) -> Option<Lane> {
        let own = Lane::of(self.graph[values[0]].ty)?;
        let holds = |lane: &Lane| {
            let half = 1 << (lane.bits() - 1);
            let range = if signed { Range::new(-half, half - 1) } else { Range::new(0, 2 * half - 1) };
            self.count(*lane).is_some() && values.iter().all(|&value| range_of(self.graph, value).within(range))
        };
        let narrower = INTEGERS.into_iter().filter(|lane| (least.bits()..own.bits()).contains(&lane.bits()));
        Some(narrower.filter(|_| !own.is_float()).find(holds).unwrap_or(own))
    }

    fn compute(&mut self, value: Value, lane: Lane) -> Option<Parts> {
        let (node, plan) = (definition(self.graph, self.plan, value), self.plan);
        match node.op {
            Op::Phi => self.recurrence(value, lane),
            Op::Load(_) if plan.fixed.contains(&value) => {
                let load = at(self.graph, self.frame.setup.block).node(node.op, node.ty, &node.inputs);
                self.splats(load, lane)
            }
            Op::Load(access) if Lane::of_storage(access.storage) != lane => {
                self.by_way_of(value, Lane::of_storage(access.storage), lane, access.storage != Storage::U16)
            }
            Op::Load(_) => self.load(plan.walks.iter().find(|walk| walk.node == value)?),
            Op::Unary(op) => self.unary(value, &node, op, lane),
            Op::Binary(op) => self.binary(value, &node, op, lane),
            Op::FusedMultiplyAdd => self.lanewise(Vector::FusedMultiplyAdd, &node, lane),
            Op::Compare(relation) => {
                let mask = self.mask(relation, &node, lane)?;
                Some(self.map(Vector::Unary(Unary::Neg), lane, &[&mask]))
            }
            Op::Select(relation) => {
                let mask = self.mask(relation, &node, lane.as_integer())?;
                let (yes, no) = (self.parts(node.inputs[2], lane)?, self.parts(node.inputs[3], lane)?);
                Some(self.map(Vector::Blend, lane, &[&mask, &yes, &no]))
            }
            _ => None,
        }
    }

    fn lanewise(&mut self, op: Vector, node: &Node, lane: Lane) -> Option<Parts> {
        let inputs: Vec<Parts> = node.inputs.iter().map(|&input| self.parts(input, lane)).collect::<Option<_>>()?;
        Some(self.map(op, lane, &inputs.iter().collect::<Vec<_>>()))
    }

    fn recurrence(&mut self, phi: Value, lane: Lane) -> Option<Parts> {
        let position = self.plan.roles.iter().position(|role| role.0 == phi)?;
        let Role::Recurrence(step) = self.plan.roles[position].1 else { return None };
        let along = step * self.plan.step;
        if !self.recurrences.contains_key(&(phi, lane)) {
            let start = self.splat(self.frame.setup.values[position], lane);
            let first = (self.lowest_iteration() - self.copy * self.plan.lanes) * step;
            let (mut cursor, ty) = (at(self.graph, self.frame.setup.block), Ty::Vector(lane));
            let ramp = cursor.node(Op::Vector(Vector::Ramp { first: first as i32, step: along as i32 }), ty, &[]);
            let start = cursor.node(Op::Vector(Vector::Binary(Binary::Add)), ty, &[start, ramp]);
            self.recurrences.insert((phi, lane), (self.graph.add_phi(self.frame.top, ty, &[start]), step));
        }
        let (base, passed) = (self.recurrences[&(phi, lane)].0, self.copy * self.plan.lanes * step);
        Some(
            (0..self.count(lane)? as i64)
                .map(|part| self.advanced(base, lane, passed + part * lane.count() * along))
                .collect(),
        )
    }

    /// All ones where the relation holds of the node's first two inputs.
    fn mask(&mut self, relation: Relation, node: &Node, lane: Lane) -> Option<Parts> {
        let compared = &node.inputs[..2];
        let mut own = self.holding(compared, Lane::I8, true)?;
        if matches!(relation, Relation::Eq | Relation::Ne) {
            own = [own, self.holding(compared, Lane::I8, false)?].into_iter().min_by_key(|lane| lane.bits())?;
        }
        let (left, right) = (self.parts(compared[0], own)?, self.parts(compared[1], own)?);
        let mask = self.map(Vector::Compare(relation), own.as_integer(), &[&left, &right]);
        self.resize(mask, own.as_integer(), lane, true)
    }

    fn unary(&mut self, value: Value, node: &Node, op: Unary, lane: Lane) -> Option<Parts> {
        let (input, own) = (node.inputs[0], Lane::of(node.ty)?);
        let from = Lane::of(self.graph[input].ty)?;
        match op {
            Unary::Neg | Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Nearest => {
                self.lanewise(Vector::Unary(op), node, lane)
            }
            Unary::Abs => match self.holding(&[input], lane, true)? {
                whole if whole == lane => self.lanewise(Vector::Unary(op), node, lane),
                whole => self.by_way_of(value, whole, lane, true),
            },
            Unary::ToByte | Unary::ToShort | Unary::ToChar => {
                let excess = lane.bits() - if op == Unary::ToByte { 8 } else { 16 };
                let parts = self.parts(input, lane)?;
                if excess <= 0 {
                    return Some(parts);
                }
                let raised = self.shift_by(Binary::Shl, lane, &parts, excess);
                Some(self.shift_by(if op == Unary::ToChar { Binary::UShr } else { Binary::Shr }, lane, &raised, excess))
            }
            Unary::Convert | Unary::ZeroExtend if !from.is_float() && !own.is_float() => match lane {
                Lane::I64 => self.by_way_of(input, from, lane, op == Unary::Convert),
                _ => self.parts(input, lane),
            },
            Unary::Convert | Unary::Reinterpret if lane != own => self.by_way_of(value, own, lane, true),
            Unary::Convert if from != Lane::I64 && own != Lane::I64 => {
                let parts = self.parts(input, from)?;
                self.convert(&parts, from, own, true)
            }
            Unary::Reinterpret => {
                let parts = self.parts(input, from)?;
                Some(self.map(Vector::Unary(op), own, &[&parts]))
            }
            _ => None,
        }
    }

    fn binary(&mut self, value: Value, node: &Node, op: Binary, lane: Lane) -> Option<Parts> {
        use Binary::*;
        let (left, right, own) = (node.inputs[0], node.inputs[1], Lane::of(node.ty)?);
        let count = self.graph.as_integer(right).map(|count| count & (own.bits() - 1));
        let needed = match op {
            Mul if lane == Lane::I8 => Lane::I16,
            Add | Sub | Mul | And | Or | Xor => lane,
            Div if lane.is_float() => lane,
            Min | Max => self.holding(&[left, right], lane, true)?,
            Shl | Shr | UShr if !self.inside[right] => {
                let enough = if op == Shl { lane } else { self.holding(&[left], lane, op == Shr)? };
                if count.is_some_and(|count| count < enough.bits()) { enough } else { own }
            }
            RotateLeft if count.is_some() => own,
            _ => return None,
        };
        if needed != lane {
            return self.by_way_of(value, needed, lane, true);
        }
        if !matches!(op, Shl | Shr | UShr | RotateLeft) {
            return self.lanewise(Vector::Binary(op), node, lane);
        }
        let parts = self.parts(left, lane)?;
        Some(match (op, count) {
            (RotateLeft, Some(count)) => {
                let (high, low) = (self.shift_by(Shl, lane, &parts, count), self.shift_by(UShr, lane, &parts, -count));
                self.map(Vector::Binary(Or), lane, &[&high, &low])
            }
            (_, Some(count)) => self.shift_by(op, lane, &parts, count),
            (_, None) => self.shift(op, lane, &parts, right),
        })
    }
}

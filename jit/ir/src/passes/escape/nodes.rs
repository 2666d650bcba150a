//! What each node does to the virtual objects.

use super::heap::{Field, Object, Shape, Virtual};
use super::{History, MAX_OBJECTS, Path, Walk};
use crate::analysis::classes;
use crate::analysis::fold::fold;
use crate::analysis::range::{Outcomes, Range};
use crate::{Access, Address, Alias, Constant, Fence, Op, Order, Relation, Ty, Unary, Value};
use smallvec::SmallVec;
use std::rc::Rc;
use tubruk_abi::object::HEADER_SIZE;

type Inputs = SmallVec<[Value; 4]>;

/// An object that may be null, and whether a test holds where it is not.
type NullTest = (Value, bool);

impl Walk<'_, '_> {
    pub(super) fn walk_block(&mut self, mut path: Path) {
        let block = path.block;
        let mut nodes = std::mem::take(&mut self.graph[block].nodes);
        let end = nodes[nodes.len() - 1];
        nodes[..nodes.len() - 1].iter().for_each(|&node| self.visit(&mut path, node));
        let mut taken = None;
        let mut null_test = None;
        match self.graph[end].op {
            Op::Jump => path.jump = Some(end),
            Op::Branch(relation) => {
                let mut inputs = self.inputs_of(&path, end);
                null_test = self.compare_objects(&mut path, relation, &mut inputs);
                taken = self.decide(relation, &inputs).map(|holds| usize::from(!holds));
                self.folded.extend(taken.map(|index| (block, index)));
                self.keep(&mut path, end, inputs);
            }
            _ => self.visit(&mut path, end),
        }
        if !self.rewrites {
            std::mem::swap(&mut self.graph[block].nodes, &mut nodes);
        }
        for (index, next) in self.graph[block].successors.clone().into_iter().enumerate() {
            let mut path = path.clone();
            if let Some((object, holds)) = null_test {
                self.assume_presence(&mut path, object, holds == (index == 0));
            }
            if self.rank[next] <= self.rank[block] {
                self.close_loop(next, path);
            } else if taken.is_none_or(|taken| taken == index) {
                self.arrivals[next].push(path);
            }
        }
    }

    fn inputs_of(&self, path: &Path, node: Value) -> Inputs {
        self.graph[node].inputs.iter().map(|&input| self.resolve(&path.heap, input)).collect()
    }

    fn visit(&mut self, path: &mut Path, node: Value) {
        let (mut op, mut inputs) = (self.graph[node].op, self.inputs_of(path, node));
        let mut null_test = None;
        match op {
            Op::Checkpoint if path.checkpoint.is_some() => return,
            Op::Checkpoint => return self.set_checkpoint(path, node),
            Op::Poll => self.set_checkpoint(path, node),
            Op::New { .. } | Op::NewArray { .. } | Op::Box(_) => {
                self.set_checkpoint(path, node);
                if self.begin_virtual(path, node, &inputs) {
                    return;
                }
            }
            Op::Guard(relation, _) | Op::Compare(relation) | Op::Select(relation) => {
                null_test = self.compare_objects(path, relation, &mut inputs);
                match (op, self.decide(relation, &inputs)) {
                    (Op::Guard(..), Some(true)) => return,
                    (Op::Compare(_), Some(holds)) => {
                        let result = self.graph.integer(Ty::Int, holds.into());
                        return self.replace(node, result);
                    }
                    (Op::Select(_), Some(holds)) => return self.replace(node, inputs[if holds { 2 } else { 3 }]),
                    _ => {}
                }
            }
            Op::Unary(_) | Op::Binary(_) if inputs.iter().all(|&input| self.graph.as_constant(input).is_some()) => {
                let ty = self.graph[node].ty;
                if let Some(value) = fold(self.graph, &mut op, ty, &mut inputs.clone()) {
                    return self.replace(node, value);
                }
            }
            _ if self.use_virtual(path, node, &inputs) => return,
            _ if op.is_pure() || matches!(op, Op::Load(_)) => {
                let known =
                    self.load_from_box(op, &inputs).or_else(|| classes::fold(self.graph, self.oracle, op, &inputs));
                if let Some(value) = known {
                    return self.replace(node, value);
                }
            }
            _ => {}
        }
        self.keep(path, node, inputs);
        if let (Op::Guard(..), Some((object, holds))) = (op, null_test) {
            self.assume_presence(path, object, holds);
        }
    }

    /// The node stays in the graph, so its inputs escape.
    fn keep(&mut self, path: &mut Path, node: Value, mut inputs: Inputs) {
        for input in inputs.iter_mut() {
            *input = self.materialize(path, *input);
        }
        self.take_locks(path);
        if self.rewrites {
            self.graph[node].inputs = inputs;
            self.describe_node(&path.heap, node);
        }
        self.place(path.block, node);
        if self.graph[node].op.cannot_be_repeated() {
            path.checkpoint = None;
        }
    }

    pub(super) fn finish_jump(&mut self, path: &mut Path) {
        self.take_locks(path);
        if let Some(jump) = path.jump.take() {
            self.keep(path, jump, Inputs::new());
        }
    }

    pub(super) fn set_checkpoint(&mut self, path: &mut Path, node: Value) {
        path.checkpoint = self.graph[node].state.map(|state| (state, path.heap.clone()));
    }

    fn begin_virtual(&mut self, path: &mut Path, node: Value, inputs: &[Value]) -> bool {
        let wanted = self.histories.len() < MAX_OBJECTS && !self.decisions.pinned.contains(&node);
        let Some(shape) = Shape::with_length(self.graph, node, inputs.get(1).copied()).filter(|_| wanted) else {
            return false;
        };
        let mut object = Virtual::new(shape);
        if let Op::Box(boxing) = shape.op {
            object.set(self.graph, self.boxed_field(boxing, shape.class), inputs[1]);
        }
        Rc::make_mut(&mut path.heap).insert(node, Object::Virtual(Rc::new(object)));
        self.begin_object(node, History { frequency: self.graph[path.block].frequency, ..History::default() });
        true
    }

    /// Does the work of a node whose first input is a virtual object, unless that needs a real one.
    fn use_virtual(&mut self, path: &mut Path, node: Value, inputs: &[Value]) -> bool {
        let Some(&name) = inputs.first().filter(|&&first| self.objects.contains(first)) else { return false };
        let Some(object) = path.heap.as_virtual(name).cloned() else { return false };
        let result = match (self.graph[node].op, object.shape.length) {
            (Op::Load(Access::CLASS), _) => object.shape.class,
            (Op::Load(Access::LENGTH), Some(length)) => self.graph.integer(Ty::Int, length.into()),
            (Op::Load(access), _) => {
                let Some(field) = self.accessed_field(&object, access, inputs) else { return false };
                object.get(self.graph, field)
            }
            (Op::Store { access, .. }, _)
                if access.address != Address::Offset && !matches!(object.shape.op, Op::Box(_)) =>
            {
                let Some(field) = self.accessed_field(&object, access, inputs) else { return false };
                let value = self.truncate(path, access, inputs[access.address.inputs()]);
                drop(object);
                Rc::make_mut(&mut path.heap).store(self.graph, name, field, value);
                return true;
            }
            (Op::MonitorEnter, _) if !matches!(object.shape.op, Op::Box(_)) => {
                Rc::make_mut(&mut path.heap).locks.push(name);
                return true;
            }
            (Op::MonitorExit, _) => {
                let last = path.heap.locks.iter().rposition(|&locked| locked == name);
                return last.map(|last| Rc::make_mut(&mut path.heap).locks.remove(last)).is_some();
            }
            (Op::KeepAlive, _) => {
                self.keep_contents_alive(path, name, &mut Vec::new());
                return true;
            }
            // Materialising the object brings a fence of its own.
            (Op::Fence(Fence::StoreStore), _) => return true,
            _ => return false,
        };
        self.replace(node, result);
        true
    }

    /// An access on a path that can never run may fit no field of the object.
    fn accessed_field(&self, object: &Virtual, access: Access, inputs: &[Value]) -> Option<Field> {
        let Access { address, storage, alias, order } = access;
        let field = match (address, alias, object.shape.op) {
            (Address::Element, Alias::Elements(elements), Op::NewArray { shift }) => {
                let index = u32::try_from(self.graph.as_integer(inputs[1])?).ok()?;
                let fits = elements == storage && storage.shift() == shift && Some(index) < object.shape.length;
                fits.then(|| Field::element(storage, index))?
            }
            (Address::Field(offset), Alias::Field(..), Op::New { .. } | Op::Box(_)) => Field { offset, storage, alias },
            (Address::Offset, _, Op::New { size }) => {
                let offset = u32::try_from(self.graph.as_integer(inputs[1])?).ok()?;
                (HEADER_SIZE as u32..size).contains(&offset).then_some(Field { offset, storage, alias })?
            }
            _ => return None,
        };
        let agrees = |known: Field| !known.overlaps(field) || (known.offset, known.storage) == (field.offset, storage);
        (order != Order::Opaque && object.fields.iter().all(|known| agrees(known.0))).then_some(field)
    }

    fn truncate(&mut self, path: &Path, access: Access, value: Value) -> Value {
        let Some(mut op) = Unary::truncation(access.storage).map(Op::Unary) else { return value };
        fold(self.graph, &mut op, Ty::Int, &mut [value]).unwrap_or_else(|| self.emit(path.block, op, Ty::Int, &[value]))
    }

    fn keep_contents_alive(&mut self, path: &Path, value: Value, seen: &mut Vec<Value>) {
        let value = self.resolve(&path.heap, value);
        if self.graph[value].ty != Ty::Ref || seen.contains(&value) {
            return;
        }
        seen.push(value);
        match path.heap.as_virtual(value) {
            Some(object) => object.fields.iter().for_each(|field| self.keep_contents_alive(path, field.1, seen)),
            None => drop(self.emit(path.block, Op::KeepAlive, Ty::Void, &[value])),
        }
    }

    /// Turns a comparison that involves a virtual object into one of integers, if it can.
    fn compare_objects(&mut self, path: &mut Path, relation: Relation, inputs: &mut [Value]) -> Option<NullTest> {
        let (name, other) =
            if self.objects.contains(inputs[0]) { (inputs[0], inputs[1]) } else { (inputs[1], inputs[0]) };
        let object = path.heap.as_virtual(name)?.clone();
        let (present, rival) = (object.stored(Field::PRESENT), path.heap.as_virtual(other).cloned());
        let (no, yes) = (self.graph.integer(Ty::Int, 0), self.graph.integer(Ty::Int, 1));
        if self.graph.as_constant(other) == Some(Constant::Null) {
            inputs[..2].copy_from_slice(&[present.unwrap_or(yes), no]);
            return present.map(|_| (name, relation == Relation::Ne));
        }
        let same = match object.shape.op {
            _ if name == other => yes,
            _ if present.is_some() || rival.as_ref().is_some_and(|it| it.stored(Field::PRESENT).is_some()) => {
                return None;
            }
            Op::Box(boxing) if rival.as_ref().is_none_or(|rival| rival.shape == object.shape) => {
                self.is_same_box(path.block, boxing, &object, rival.as_deref(), other)
            }
            _ => no,
        };
        inputs[..2].copy_from_slice(&[same, yes]);
        None
    }

    fn assume_presence(&mut self, path: &mut Path, object: Value, present: bool) {
        let heap = Rc::make_mut(&mut path.heap);
        if present {
            let initial = self.graph.constant(Field::PRESENT.initial());
            heap.store(self.graph, object, Field::PRESENT, initial);
        } else {
            heap.insert(object, Object::Real(self.graph.constant(Constant::Null)));
        }
    }

    /// The outcome of a test of constants.
    fn decide(&self, relation: Relation, inputs: &[Value]) -> Option<bool> {
        let (left, right) = (self.graph.as_constant(inputs[0])?, self.graph.as_constant(inputs[1])?);
        let outcomes = match self.graph.as_integer(inputs[0]).zip(self.graph.as_integer(inputs[1])) {
            Some((left, right)) => Outcomes::of_ranges(Range::new(left, left), Range::new(right, right)),
            None if left.ty().is_float() => return None,
            None => Outcomes::of(if left == right { Relation::Eq } else { Relation::Ne }, left.ty()),
        };
        outcomes.decide(relation, left.ty())
    }
}

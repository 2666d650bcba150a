//! Allocating a virtual object where it escapes, with all that it refers to.

use super::heap::{Field, Object};
use super::{Path, Walk};
use crate::{Address, Fence, FrameState, OnThrow, Op, Resume, Storage, Ty, Value};
use std::rc::Rc;

/// The objects that one escape allocates.
#[derive(Default)]
struct Group {
    /// Those that wait for their fields' objects.
    open: Vec<Value>,
    /// The stores that close cycles: the holder's name, the field and the name of its value.
    cycles: Vec<(Value, Field, Value)>,
    has_stores: bool,
}

impl Walk<'_, '_> {
    /// The real value for a resolved one. [`Self::take_locks`] must follow.
    pub(super) fn materialize(&mut self, path: &mut Path, value: Value) -> Value {
        if !self.objects.contains(value) {
            return value;
        }
        let mut group = Group::default();
        let real = self.allocate(path, value, &mut group);
        for &(holder, field, value) in &group.cycles {
            self.initialize(path, self.resolve(&path.heap, holder), field, self.resolve(&path.heap, value));
        }
        if group.has_stores && self.rewrites {
            self.emit(path.block, Op::Fence(Fence::StoreStore), Ty::Void, &[]);
        }
        real
    }

    /// An object comes after those in its fields, so that it is the newest when they are stored.
    fn allocate(&mut self, path: &mut Path, name: Value, group: &mut Group) -> Value {
        let name = self.resolve(&path.heap, name);
        let Some(object) = path.heap.as_virtual(name).cloned() else { return name };
        group.open.push(name);
        let mut stores = Vec::new();
        for &(field, value) in object.fields.iter().filter(|field| field.0 != Field::PRESENT) {
            if group.open.contains(&value) {
                group.cycles.push((name, field, value));
            } else {
                stores.push((field, self.allocate(path, value, group)));
            }
        }
        group.open.pop();
        let operand = match object.shape.op {
            Op::Box(boxing) => {
                stores.clear();
                let field = self.boxed_field(boxing, object.shape.class);
                Some(object.get(self.graph, field))
            }
            _ => object.shape.length.map(|length| self.graph.integer(Ty::Int, length.into())),
        };
        let inputs: Vec<Value> = [object.shape.class].into_iter().chain(operand).collect();
        let real = self.emit(path.block, object.shape.op, Ty::Ref, &inputs);
        match &path.checkpoint {
            Some((state, heap)) if self.rewrites => {
                (self.graph[real].state, self.graph[real].on_throw) = (Some(*state), OnThrow::Deoptimize);
                self.describe_node(heap, real);
            }
            Some(_) if object.stored(Field::PRESENT).is_none() => {}
            _ => self.give_up_on(name),
        }
        group.has_stores |= !matches!(object.shape.op, Op::Box(_)) && !object.fields.is_empty();
        stores.into_iter().for_each(|(field, value)| self.initialize(path, real, field, value));
        path.unlocked.extend(std::iter::repeat_n(real, path.heap.lock_count(name)));
        let heap = Rc::make_mut(&mut path.heap);
        heap.locks.retain(|&locked| locked != name);
        heap.insert(name, Object::Real(real));
        let history = self.histories.get_mut(&name).expect("every object has a history");
        history.materializations += 1;
        history.materialized_frequency += self.graph[path.block].frequency;
        real
    }

    /// The object cannot be allocated here, so it must be real from its beginning.
    fn give_up_on(&mut self, name: Value) {
        self.failed = true;
        match self.histories[&name].merge {
            Some(block) => self.decisions.real.insert((block, name)),
            None => self.decisions.pinned.insert(name),
        };
    }

    fn initialize(&mut self, path: &Path, object: Value, field: Field, value: Value) {
        if !self.rewrites {
            return;
        }
        let access = field.access();
        let index = (access.address == Address::Element).then(|| self.graph.integer(Ty::Int, field.index().into()));
        let inputs: Vec<Value> = [object].into_iter().chain(index).chain([value]).collect();
        self.emit(path.block, Op::Store { access, barrier: field.storage == Storage::Ref }, Ty::Void, &inputs);
    }

    /// Locks what has been materialised while it was locked. No other thread has seen such an object, so locking it
    /// never waits and nothing resumes from its state.
    pub(super) fn take_locks(&mut self, path: &mut Path) {
        for object in std::mem::take(&mut path.unlocked) {
            let method = self.graph.method;
            let state = FrameState { method, bci: 0, resume: Resume::Reexecute, parent: None, slots: Vec::new() };
            let lock = self.emit(path.block, Op::MonitorEnter, Ty::Void, &[object]);
            self.graph[lock].state = Some(self.graph.states.push(state));
            path.checkpoint = None;
        }
    }
}

//! Rewriting frame states, so that they name virtual objects by their present contents and list the elided locks.

use super::Walk;
use super::heap::Heap;
use crate::graph::ObjectLayout;
use crate::{Constant, FrameState, Op, State, Ty, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::rc::Rc;

/// Equal descriptions are shared, which keeps the code's metadata small.
#[derive(Default)]
pub struct Descriptions {
    /// The heap for which the next two hold.
    heap: Rc<Heap>,
    states: FxHashMap<State, State>,
    objects: FxHashMap<Value, Value>,
    /// The last description of each, for any heap.
    last_states: FxHashMap<State, State>,
    last_objects: FxHashMap<(Value, bool), Value>,
}

impl Walk<'_, '_> {
    pub(super) fn describe_node(&mut self, heap: &Rc<Heap>, node: Value) {
        let Some(state) = self.graph[node].state.filter(|_| !heap.is_empty()) else { return };
        if !Rc::ptr_eq(heap, &self.descriptions.heap) {
            self.descriptions.heap = heap.clone();
            self.descriptions.states.clear();
            self.descriptions.objects.clear();
        }
        let mut state = self.describe_state(heap, state);
        if !heap.locks.is_empty() && self.graph[node].op != Op::MonitorExit {
            let mut frame = self.graph[state].clone();
            frame
                .slots
                .extend(heap.locks.iter().map(|&name| (FrameState::ELIDED_LOCK, self.describe_slot(heap, name))));
            state = self.graph.states.push(frame);
        }
        self.graph[node].state = Some(state);
    }

    fn describe_state(&mut self, heap: &Heap, state: State) -> State {
        if let Some(&described) = self.descriptions.states.get(&state) {
            return described;
        }
        let parent = self.graph[state].parent.map(|parent| self.describe_state(heap, parent));
        let mut slots: SmallVec<[_; 16]> = self.graph[state].slots[..].into();
        slots.iter_mut().for_each(|slot| slot.1 = self.describe_slot(heap, slot.1));
        let known = [state].into_iter().chain(self.descriptions.last_states.get(&state).copied());
        let same = known
            .into_iter()
            .find(|&known| self.graph[known].parent == parent && self.graph[known].slots[..] == slots[..]);
        let described = same.unwrap_or_else(|| {
            let frame = FrameState { parent, slots: slots.to_vec(), ..self.graph[state] };
            *self.descriptions.last_states.entry(state).insert_entry(self.graph.states.push(frame)).get()
        });
        self.descriptions.states.insert(state, described);
        described
    }

    fn describe_slot(&mut self, heap: &Heap, value: Value) -> Value {
        let name = self.replacements.resolve(value);
        if !self.objects.contains(name) && !matches!(self.graph[name].op, Op::Virtual(_)) {
            return value;
        }
        if let Some(&described) = self.descriptions.objects.get(&name) {
            return described;
        }
        let described = self.describe(heap, name, &mut Vec::new());
        self.descriptions.objects.insert(name, described);
        described
    }

    /// The description is a tree: an object that it has `seen` already appears without its fields.
    fn describe(&mut self, heap: &Heap, value: Value, seen: &mut Vec<Value>) -> Value {
        let name = self.resolve(heap, value);
        if let op @ Op::Virtual(_) = self.graph[name].op {
            let inputs = self.graph[name].inputs.clone();
            let fields: SmallVec<[_; 4]> = inputs.iter().map(|&field| self.describe(heap, field, seen)).collect();
            return if fields == inputs { name } else { self.graph.add_node(op, Ty::Ref, &fields, None) };
        }
        let Some(object) = heap.as_virtual(name) else { return name };
        let is_repeat = seen.contains(&name);
        seen.push(name);
        let contents = if is_repeat { &[] } else { &object.fields[..] };
        let inputs: SmallVec<[_; 4]> = contents.iter().map(|field| self.describe(heap, field.1, seen)).collect();
        let fields: Vec<_> = contents.iter().map(|(field, _)| (field.offset, field.storage)).collect();
        if let Some(&last) = self.descriptions.last_objects.get(&(name, is_repeat))
            && matches!(self.graph[last].op, Op::Virtual(layout) if self.graph.layouts[layout].fields == fields)
            && self.graph[last].inputs == inputs
        {
            return last;
        }
        let Some(Constant::Class(class)) = self.graph.as_constant(object.shape.class) else {
            unreachable!("a virtual object's class is known")
        };
        let boxing = if let Op::Box(boxing) = object.shape.op { Some(boxing) } else { None };
        let layout = ObjectLayout { identity: name, class, length: object.shape.length, boxing, fields };
        let layout = self.graph.layouts.push(layout);
        let described = self.graph.add_node(Op::Virtual(layout), Ty::Ref, &inputs, None);
        self.descriptions.last_objects.insert((name, is_repeat), described);
        described
    }
}

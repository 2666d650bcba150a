//! Replacing values. The graph has no use lists, so a pass collects its replacements and applies them in one sweep.

use crate::{Graph, Value};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

#[derive(Default)]
pub struct Replacements {
    map: SecondaryMap<Value, PackedOption<Value>>,
}

impl Replacements {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.map[old] = new.into();
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.map[value].expand() {
            value = next;
        }
        value
    }

    pub fn update_inputs(&self, graph: &mut Graph, node: Value) {
        graph[node].inputs.iter_mut().for_each(|input| *input = self.resolve(*input));
    }

    pub fn apply(self, graph: &mut Graph) {
        if self.map.is_empty() {
            return;
        }
        let inputs = graph.nodes.values_mut().flat_map(|node| &mut node.inputs);
        let slots = graph.states.values_mut().flat_map(|state| &mut state.slots).map(|slot| &mut slot.1);
        inputs.chain(slots).for_each(|value| *value = self.resolve(*value));
    }
}

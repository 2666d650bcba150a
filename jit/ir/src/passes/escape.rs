//! Scalar replacement: an object that only its own loads and stores and frame states use is never allocated. Its fields
//! become values, and a state names it as an [`Op::Virtual`] from which a deoptimisation builds it.

use super::blocks::keep_successor;
use super::replace::Replacements;
use crate::analysis::dominators::Dominators;
use crate::graph::{Layout, ObjectLayout};
use crate::{Access, Address, Alias, Block, Constant, Graph, OnThrow, Op, Order, State, Storage, Unary, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::mem::take;
use tubruk_abi::object::array_base;

const MAX_ARRAY_LENGTH: i64 = 16;
/// Bounds the phis that a round makes.
const MAX_OBJECTS: usize = 64;

struct Object {
    allocation: Value,
    block: Block,
    layout: ObjectLayout,
}

/// The values of the fields of each object that exists at some point, in the order of its layout.
type Contents = FxHashMap<Value, Vec<Value>>;

/// Whether any object was replaced.
pub fn replace_objects(graph: &mut Graph) -> bool {
    if !graph.nodes.values().any(|node| node.op.is_allocation()) {
        return false;
    }
    let order = graph.reverse_postorder();
    let objects = find_confined(graph, &order);
    if objects.is_empty() {
        return false;
    }
    let mut dominators = Dominators::compute(graph, &order);
    let mut pass = Pass::default();
    for object in &objects {
        pass.layouts.insert(object.allocation, graph.layouts.push(object.layout.clone()));
    }
    let mut at_end: SecondaryMap<Block, Contents> = SecondaryMap::new();
    let mut phis = Vec::new();
    for &block in &order {
        dominators.move_to(block);
        pass.contents.clear();
        for object in objects.iter().filter(|object| object.block != block && dominators.dominates_cursor(object.block))
        {
            let fields = match graph[block].predecessors[..] {
                [from] => at_end[from][&object.allocation].clone(),
                _ => {
                    let fields = object.layout.fields.iter().map(|field| graph.add_phi(block, field.1.ty(), &[]));
                    let fields: Vec<Value> = fields.collect();
                    phis.push((block, object.allocation, fields.clone()));
                    fields
                }
            };
            pass.contents.insert(object.allocation, fields);
        }
        pass.rewrite_block(graph, block);
        at_end[block] = pass.contents.clone();
    }
    for (block, object, fields) in phis {
        for (index, phi) in fields.into_iter().enumerate() {
            graph[phi].inputs = graph[block].predecessors.iter().map(|&from| at_end[from][&object][index]).collect();
        }
    }
    for block in pass.cannot_throw {
        keep_successor(graph, block, 0);
    }
    pass.replacements.apply(graph);
    true
}

fn find_confined(graph: &Graph, order: &[Block]) -> Vec<Object> {
    let mut candidates: FxHashMap<Value, Object> = FxHashMap::default();
    for &block in order {
        for &node in &graph[block].nodes {
            candidates
                .extend(empty_layout(graph, node).map(|layout| (node, Object { allocation: node, block, layout })));
        }
    }
    for &node in order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)) {
        for (position, input) in graph[node].inputs.iter().enumerate() {
            if graph[*input].op.is_allocation()
                && let Some(object) = candidates.get_mut(input)
                && !(position == 0 && admit_use(graph, node, &mut object.layout))
            {
                candidates.remove(input);
            }
        }
    }
    let mut objects: Vec<Object> = candidates.into_values().collect();
    objects.sort_unstable_by_key(|object| object.allocation);
    objects.truncate(MAX_OBJECTS);
    objects
}

fn empty_layout(graph: &Graph, node: Value) -> Option<ObjectLayout> {
    let inputs = &graph[node].inputs;
    let length = match graph[node].op {
        Op::New { .. } => None,
        Op::NewArray { .. } => {
            Some(graph.as_integer(inputs[1]).filter(|length| (0..=MAX_ARRAY_LENGTH).contains(length))? as u32)
        }
        _ => return None,
    };
    let Constant::Class(class) = graph.as_constant(inputs[0])? else { return None };
    Some(ObjectLayout { class, length, fields: Vec::new() })
}

/// Whether a node whose first input is the object lets it stay confined. Adds the field that it names to the layout.
fn admit_use(graph: &Graph, node: Value, layout: &mut ObjectLayout) -> bool {
    if matches!(graph[node].op, Op::Load(Access::CLASS) | Op::KeepAlive) {
        return true;
    }
    if graph[node].op == Op::Load(Access::LENGTH) {
        return layout.length.is_some();
    }
    let Some(field) = accessed_field(graph, node, layout) else { return false };
    if !layout.fields.contains(&field) {
        layout.fields.push(field);
    }
    true
}

fn accessed_field(graph: &Graph, node: Value, layout: &ObjectLayout) -> Option<(u32, Storage)> {
    let (Op::Load(access) | Op::Store { access, .. }) = graph[node].op else { return None };
    let offset = match (access.address, access.alias, layout.length) {
        (Address::Field(offset), Alias::Field(..), None) => offset,
        (Address::Element, Alias::Elements(storage), Some(length)) if storage == access.storage => {
            let index = graph.as_integer(graph[node].inputs[1]).filter(|index| (0..length.into()).contains(index))?;
            array_base(storage.shift()) as u32 + ((index as u32) << storage.shift())
        }
        _ => return None,
    };
    (access.order != Order::Opaque).then_some((offset, access.storage))
}

#[derive(Default)]
struct Pass {
    layouts: FxHashMap<Value, Layout>,
    contents: Contents,
    replacements: Replacements,
    /// The blocks whose `Catch` was for an allocation that is gone.
    cannot_throw: Vec<Block>,
    /// What states and the values in them have become, since `contents` last changed.
    states: FxHashMap<State, State>,
    virtuals: FxHashMap<Value, Value>,
}

impl Pass {
    fn rewrite_block(&mut self, graph: &mut Graph, block: Block) {
        self.forget_descriptions();
        for node in take(&mut graph[block].nodes) {
            if let Some(&layout) = self.layouts.get(&node) {
                let types: Vec<_> = graph.layouts[layout].fields.iter().map(|field| field.1.ty()).collect();
                self.contents.insert(node, types.into_iter().map(|ty| graph.constant(Constant::zero(ty))).collect());
                self.cannot_throw.extend((graph[node].on_throw == OnThrow::Catch).then_some(block));
                self.forget_descriptions();
            } else if let Some(&object) = graph[node].inputs.first().filter(|input| self.layouts.contains_key(input)) {
                self.rewrite_use(graph, block, node, object);
            } else {
                if !self.contents.is_empty() {
                    graph[node].state = graph[node].state.map(|state| self.describe_state(graph, state));
                }
                graph[block].nodes.push(node);
            }
        }
    }

    fn rewrite_use(&mut self, graph: &mut Graph, block: Block, node: Value, object: Value) {
        let layout = &graph.layouts[self.layouts[&object]];
        let field =
            accessed_field(graph, node, layout).and_then(|field| layout.fields.iter().position(|&f| f == field));
        match (graph[node].op, field) {
            (Op::Load(Access::CLASS), _) => self.replacements.insert(node, graph[object].inputs[0]),
            (Op::Load(Access::LENGTH), _) => self.replacements.insert(node, graph[object].inputs[1]),
            (Op::Load(_), Some(field)) => self.replacements.insert(node, self.contents[&object][field]),
            (Op::Store { access, .. }, Some(field)) => {
                let mut value = graph[node].inputs[access.address.inputs()];
                if let Some(truncation) = Unary::truncation(access.storage) {
                    value = graph.append(block, Op::Unary(truncation), access.storage.ty(), &[value], None);
                }
                self.contents.entry(object).and_modify(|fields| fields[field] = value);
                self.forget_descriptions();
            }
            _ => {}
        }
    }

    fn forget_descriptions(&mut self) {
        self.states.clear();
        self.virtuals.clear();
    }

    /// A state that names the replaced objects by their present contents.
    fn describe_state(&mut self, graph: &mut Graph, state: State) -> State {
        if let Some(&described) = self.states.get(&state) {
            return described;
        }
        let mut frame = graph[state].clone();
        frame.parent = frame.parent.map(|parent| self.describe_state(graph, parent));
        frame.slots.iter_mut().for_each(|slot| slot.1 = self.describe(graph, slot.1));
        let described = if frame == graph[state] { state } else { graph.states.push(frame) };
        self.states.insert(state, described);
        described
    }

    fn describe(&mut self, graph: &mut Graph, value: Value) -> Value {
        if !matches!(graph[value].op, Op::New { .. } | Op::NewArray { .. } | Op::Virtual(_)) {
            return value;
        }
        if let Some(&described) = self.virtuals.get(&value) {
            return described;
        }
        let (op, fields) = match (graph[value].op, self.contents.get(&value)) {
            (_, Some(fields)) => (Op::Virtual(self.layouts[&value]), fields.clone()),
            (op @ Op::Virtual(_), None) => {
                let fields = graph[value].inputs.clone();
                (op, fields.into_iter().map(|field| self.describe(graph, field)).collect())
            }
            _ => return value,
        };
        let unchanged = op == graph[value].op && fields[..] == graph[value].inputs[..];
        let described = if unchanged { value } else { graph.add_node(op, graph[value].ty, &fields, None) };
        self.virtuals.insert(value, described);
        described
    }
}

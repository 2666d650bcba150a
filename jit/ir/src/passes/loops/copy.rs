//! Copies the blocks of a loop, and keeps the graph in SSA form when the copies leave it too.

use super::Site;
use super::emit::{at, merge_block};
use crate::{Block, Graph, Op, State, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What values and states are called in one copy. One that names nothing renamed is shared.
#[derive(Default)]
pub struct Renaming {
    values: FxHashMap<Value, Value>,
    states: FxHashMap<State, State>,
}

/// Adds the value to `named`, and for a virtual object all that its fields name.
fn gather(graph: &Graph, value: Value, named: &mut SmallVec<[Value; 16]>) {
    let is_virtual = matches!(graph[value].op, Op::Virtual(_));
    if is_virtual && named.contains(&value) {
        return;
    }
    named.push(value);
    if is_virtual {
        graph[value].inputs.iter().for_each(|&field| gather(graph, field, named));
    }
}

impl Renaming {
    pub fn of(old: &[Value], new: &[Value]) -> Renaming {
        Renaming { values: old.iter().copied().zip(new.iter().copied()).collect(), states: FxHashMap::default() }
    }

    pub fn value(&mut self, graph: &mut Graph, value: Value) -> Value {
        if let Some(&copy) = self.values.get(&value) {
            return copy;
        }
        let mut named = SmallVec::new();
        gather(graph, value, &mut named);
        if named[1..].iter().any(|field| self.values.contains_key(field)) { self.copy(graph, value) } else { value }
    }

    pub fn copy(&mut self, graph: &mut Graph, original: Value) -> Value {
        let copy = graph.nodes.push(graph[original].clone());
        self.values.insert(original, copy);
        self.update(graph, copy);
        copy
    }

    fn update(&mut self, graph: &mut Graph, node: Value) {
        for index in 0..graph[node].inputs.len() {
            graph[node].inputs[index] = self.value(graph, graph[node].inputs[index]);
        }
        graph[node].state = graph[node].state.map(|state| self.state(graph, state));
    }

    pub fn state(&mut self, graph: &mut Graph, original: State) -> State {
        if let Some(&copy) = self.states.get(&original) {
            return copy;
        }
        let mut frame = graph[original].clone();
        frame.parent = frame.parent.map(|parent| self.state(graph, parent));
        frame.slots.iter_mut().for_each(|slot| slot.1 = self.value(graph, slot.1));
        let copy = if frame == graph[original] { original } else { graph.states.push(frame) };
        self.states.insert(original, copy);
        copy
    }

    fn arguments(&mut self, graph: &mut Graph, from: Block, to: Block) -> Vec<Value> {
        let arguments: Vec<Value> = graph.phi_arguments(from, to).collect();
        arguments.into_iter().map(|value| self.value(graph, value)).collect()
    }
}

/// An open block, and the values that a loop's phis have there.
#[derive(Clone)]
pub struct Path {
    pub block: Block,
    pub values: Vec<Value>,
}

impl Path {
    pub fn jump(&self, graph: &mut Graph, to: Block, state: Option<State>) {
        at(graph, self.block).jump(to, &self.values, state);
    }
}

/// Continues a path with a copy of `blocks`, which have no cycle but through the first. Gives the path that goes round
/// again, and each block's copy.
///
/// The nodes in `omitted` are left out; for a branch, the side that leaves the blocks is. Other exits must be closed.
pub fn copy_blocks(
    graph: &mut Graph,
    blocks: &[Block],
    from: &Path,
    omitted: &[Value],
    scale: f32,
) -> (Path, FxHashMap<Block, Block>) {
    let header = blocks[0];
    let mut names = Renaming::of(&graph[header].phis, &from.values);
    let copies: FxHashMap<Block, Block> =
        blocks.iter().map(|&block| (block, graph.add_block(graph[block].frequency * scale))).collect();
    let (next, values) = merge_block(graph, graph[header].frequency * scale, &from.values);
    at(graph, from.block).jump(copies[&header], &[], None);
    for &block in blocks {
        let (data, new) = (graph[block].clone(), copies[&block]);
        if block != header {
            graph[new].phis = data.phis.iter().map(|&phi| names.copy(graph, phi)).collect();
            graph[new].predecessors = data.predecessors.iter().map(|from| copies[from]).collect();
        }
        let goes_round = data.successors[..] == [header];
        let kept = data.nodes[..data.nodes.len() - usize::from(goes_round)].iter();
        graph[new].nodes = kept.filter(|node| !omitted.contains(node)).map(|&node| names.copy(graph, node)).collect();
        if goes_round {
            let arguments = names.arguments(graph, block, header);
            at(graph, new).jump(next, &arguments, None);
            continue;
        }
        let stays = omitted.contains(&graph.terminator(block));
        for &successor in &data.successors {
            if let Some(&inside) = copies.get(&successor) {
                graph[new].successors.push(inside);
            } else if !stays {
                let (exit, target) =
                    (graph.add_block(graph[successor].frequency * scale), graph[successor].successors[0]);
                graph.add_edge(new, exit);
                let arguments = names.arguments(graph, successor, target);
                at(graph, exit).jump(target, &arguments, None);
            }
        }
        if stays {
            graph.append(new, Op::Jump, crate::Ty::Void, &[], None);
        }
    }
    (Path { block: next, values }, copies)
}

/// Carries the values of a region to their uses outside it through phis.
struct Closing {
    /// For a block after the region, the nearest one above it at which paths from the exits begin or meet.
    sources: SecondaryMap<Block, Option<Block>>,
    names: FxHashMap<Block, Renaming>,
    /// Phis that have no inputs yet, each with its block and the value that it carries.
    unfilled: Vec<(Value, Block, Value)>,
}

impl Closing {
    /// What a value of the region is called in `block`.
    fn carried(&mut self, graph: &mut Graph, block: Block, value: Value) -> Value {
        let Some(source) = self.sources[block] else { return value };
        *self.names.entry(source).or_default().values.entry(value).or_insert_with(|| {
            let phi = graph.add_phi(source, graph[value].ty, &[]);
            self.unfilled.push((phi, source, value));
            phi
        })
    }

    fn find_sources(&mut self, graph: &Graph, after: &[Block]) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in after {
                let mut incoming = graph[block].predecessors.iter().filter_map(|&from| self.sources[from]);
                let first = incoming.next();
                let source = if incoming.all(|other| Some(other) == first) { first } else { Some(block) };
                if self.sources[block] != Some(block) && self.sources[block] != source {
                    (self.sources[block], changed) = (source, true);
                }
            }
        }
    }
}

impl Site<'_> {
    /// Makes each exit of `region`, which begins with the header, a block that only jumps, and gives that jump all the
    /// region's values that are used later. A copy of the region can then join in.
    pub(super) fn close(&mut self, region: &[Block]) {
        let graph = &mut *self.graph;
        let mut closing = Closing { sources: SecondaryMap::new(), names: FxHashMap::default(), unfilled: Vec::new() };
        let (mut defined, mut dominated) = (SecondaryMap::<Value, bool>::new(), SecondaryMap::<Block, bool>::new());
        for &block in region {
            dominated[block] = true;
            graph[block].phis.iter().chain(&graph[block].nodes).for_each(|&node| defined[node] = true);
            for index in 0..graph[block].successors.len() {
                let target = graph[block].successors[index];
                if !region.contains(&target) {
                    let exit = graph.add_block(graph[target].frequency);
                    graph[block].successors[index] = exit;
                    graph[exit].predecessors.push(block);
                    graph[target].predecessors.clear();
                    at(graph, exit).jump(target, &[], None);
                    closing.sources[target] = Some(target);
                }
            }
        }
        let mut after = Vec::new();
        for &block in self.order {
            if !dominated[block] && self.dominators.parent(block).is_some_and(|parent| dominated[parent]) {
                dominated[block] = true;
                after.push(block);
            }
        }
        closing.find_sources(graph, &after);
        // The phis that are there already come first, so that the new ones are not taken for uses.
        let mut arguments = Vec::new();
        for &block in &after {
            for &next in &graph[block].successors {
                let index = graph.predecessor_index(block, next);
                let phis = graph[next].phis.iter().filter(|&&phi| defined[graph[phi].inputs[index]]);
                arguments.extend(phis.map(|&phi| (block, phi, index)));
            }
        }
        for (block, phi, index) in arguments {
            graph[phi].inputs[index] = closing.carried(graph, block, graph[phi].inputs[index]);
        }
        let mut users = Vec::new();
        for &block in &after {
            for index in 0..graph[block].nodes.len() {
                let node = graph[block].nodes[index];
                let mut named = SmallVec::from_slice(&graph[node].inputs);
                for frame in graph[node].state.into_iter().flat_map(|state| graph.frames(state)) {
                    frame.slots.iter().for_each(|slot| gather(graph, slot.1, &mut named));
                }
                named.retain(|value| defined[*value]);
                users.extend(closing.sources[block].filter(|_| !named.is_empty()).map(|source| (source, node)));
                named.into_iter().for_each(|value| _ = closing.carried(graph, block, value));
            }
        }
        while let Some((phi, block, value)) = closing.unfilled.pop() {
            let predecessors = graph[block].predecessors.clone();
            graph[phi].inputs = predecessors.into_iter().map(|from| closing.carried(graph, from, value)).collect();
        }
        for (source, node) in users {
            closing.names.entry(source).or_default().update(graph, node);
        }
    }

    /// Cuts the loop off from its preheader, which is left open.
    pub(super) fn detach(&mut self) -> Path {
        let values = self.starts();
        at(self.graph, self.found.preheader).reopen();
        Path { block: self.found.preheader, values }
    }

    /// The state at the head of an iteration whose phis have these values.
    pub(super) fn state_at(&mut self, poll: Value, values: &[Value]) -> Option<State> {
        let state = self.graph[poll].state?;
        Some(Renaming::of(&self.graph[self.found.header].phis, values).state(self.graph, state))
    }
}

//! Which values are live at each block's entry and across each safepoint. A frame state counts as a use.

use std::ops::Range;

use cranelift_bitset::CompoundBitSet;
use cranelift_entity::SecondaryMap;
use tubruk_ir::{Block, Graph, Op, State, Ty, Value};

use crate::flow::{Flow, is_call};

/// What decides whether and where a value gets a home slot.
#[derive(Clone, Copy, Default)]
pub struct Life {
    /// Places in the lowering order, between which the value may be live.
    pub start: u32,
    pub end: u32,
    /// How many calls it is expected to outlive for each entry to the method.
    pub calls: f32,
    /// How many frame states name it.
    pub states: u32,
}

pub struct Liveness {
    pub lives: SecondaryMap<Value, Life>,
    /// Runs of `pool`: for a block, less its phis; for a safepoint, with its state and less its result.
    at_entry: SecondaryMap<Block, Range<u32>>,
    across: SecondaryMap<Value, Range<u32>>,
    pool: Vec<Value>,
}

/// The values that a state names, less constants. One may come more than once.
pub fn state_values(graph: &Graph, state: State) -> impl Iterator<Item = Value> {
    let mut named = graph.frames(state).flat_map(|frame| &frame.slots).map(|&(_, value)| value);
    // The fields of virtual objects.
    let mut fields: Vec<Value> = Vec::new();
    std::iter::from_fn(move || {
        loop {
            let value = fields.pop().or_else(|| named.next())?;
            if !graph[value].op.is_floating() {
                return Some(value);
            }
            fields.extend(&graph[value].inputs);
        }
    })
}

/// A set of values for each block, as rows of bits. The values are numbered in the order of their definitions.
struct Sets {
    values: Vec<Value>,
    numbers: SecondaryMap<Value, u32>,
    width: usize,
    rows: Vec<u64>,
}

impl Sets {
    fn new(graph: &Graph, flow: &Flow) -> (Sets, Vec<Range<usize>>) {
        let mut values = Vec::new();
        let mut numbers = SecondaryMap::with_default(u32::MAX);
        numbers.resize(graph.nodes.len());
        let mut definitions = Vec::with_capacity(flow.order.len());
        for &block in &flow.order {
            let first = values.len();
            for &value in graph[block].phis.iter().chain(&graph[block].nodes) {
                if graph[value].ty != Ty::Void {
                    numbers[value] = values.len() as u32;
                    values.push(value);
                }
            }
            definitions.push(first..values.len());
        }
        let width = values.len().div_ceil(64);
        (Sets { values, numbers, width, rows: vec![0; width * flow.order.len()] }, definitions)
    }

    fn row(&self, index: usize) -> &[u64] {
        &self.rows[index * self.width..][..self.width]
    }

    fn number(&self, value: Value) -> Option<usize> {
        Some(self.numbers[value]).filter(|&number| number != u32::MAX).map(|number| number as usize)
    }

    fn members(&self, row: &[u64]) -> impl Iterator<Item = Value> {
        let words = row.iter().enumerate().filter(|(_, word)| **word != 0);
        words.flat_map(move |(index, &word)| {
            let rest = std::iter::successors(Some(word), |rest| Some(rest & (rest - 1)).filter(|&rest| rest != 0));
            rest.map(move |rest| self.values[index * 64 + rest.trailing_zeros() as usize])
        })
    }

    fn live_out(&self, graph: &Graph, flow: &Flow, block: Block, out: &mut [u64]) {
        out.fill(0);
        for &next in &graph[block].successors {
            out.iter_mut().zip(self.row(flow.position[next] as usize)).for_each(|(word, more)| *word |= more);
        }
    }
}

/// The values that `node` in `block` needs in registers.
fn inputs(graph: &Graph, block: Block, node: Value) -> impl Iterator<Item = Value> {
    let target = graph[block].successors.first().filter(|_| graph[node].op == Op::Jump);
    let arguments = target.into_iter().flat_map(move |&target| graph.phi_arguments(block, target));
    graph[node].inputs.iter().copied().chain(arguments)
}

impl Liveness {
    pub fn new(graph: &Graph, flow: &Flow) -> Liveness {
        let sets = Self::solve(graph, flow);
        let mut liveness = Liveness {
            lives: SecondaryMap::with_capacity(graph.nodes.len()),
            at_entry: SecondaryMap::new(),
            across: SecondaryMap::new(),
            pool: Vec::new(),
        };
        let mut place: u32 = flow.order.iter().map(|&block| graph[block].nodes.len() as u32 + 1).sum();
        let mut live = vec![0; sets.width];
        for (index, &block) in flow.order.iter().enumerate().rev() {
            sets.live_out(graph, flow, block, &mut live);
            for value in sets.members(&live) {
                liveness.extend(value, place);
            }
            liveness.scan(graph, &sets, block, &mut live, &mut place);
            liveness.at_entry[block] = liveness.keep(sets.members(sets.row(index)));
        }
        liveness
    }

    /// The values that are live at each block's entry.
    fn solve(graph: &Graph, flow: &Flow) -> Sets {
        let (mut sets, definitions) = Sets::new(graph, flow);
        for (index, &block) in flow.order.iter().enumerate() {
            let mut seen = None;
            let mut uses = |value| {
                if let Some(number) = sets.number(value).filter(|number| !definitions[index].contains(number)) {
                    sets.rows[index * sets.width + number / 64] |= 1 << (number % 64);
                }
            };
            for &node in &graph[block].nodes {
                inputs(graph, block, node).for_each(&mut uses);
                if let Some(state) = graph[node].state.filter(|&state| seen.replace(state) != Some(state)) {
                    state_values(graph, state).for_each(&mut uses);
                }
            }
        }
        let has_loops = flow.loops.values().any(|found| !found.blocks.is_empty());
        let mut out = vec![0; sets.width];
        loop {
            let mut changed = false;
            for (index, &block) in flow.order.iter().enumerate().rev() {
                sets.live_out(graph, flow, block, &mut out);
                definitions[index].clone().for_each(|number| out[number / 64] &= !(1 << (number % 64)));
                for (word, more) in sets.rows[index * sets.width..].iter_mut().zip(&out) {
                    changed |= more & !*word != 0;
                    *word |= more;
                }
            }
            if !(changed && has_loops) {
                return sets;
            }
        }
    }

    /// Goes backwards through a block, from the values that are `live` at its end, which is at `place`.
    fn scan(&mut self, graph: &Graph, sets: &Sets, block: Block, live: &mut [u64], place: &mut u32) {
        let mut seen = None;
        for &node in graph[block].nodes.iter().rev() {
            if let Some(number) = sets.number(node) {
                live[number / 64] &= !(1 << (number % 64));
                self.lives[node].start = *place;
            }
            if let Some(state) = graph[node].state.filter(|&state| seen.replace(state) != Some(state)) {
                for value in state_values(graph, state) {
                    self.note_use(sets, live, value, *place);
                    self.lives[value].states += 1;
                }
            }
            if graph[node].op.is_safepoint() {
                self.across[node] = self.keep(sets.members(live));
                if is_call(&graph[node].op) {
                    sets.members(live).for_each(|value| self.lives[value].calls += graph[block].frequency);
                }
            }
            inputs(graph, block, node).for_each(|value| self.note_use(sets, live, value, *place));
            *place -= 1;
        }
        for &phi in &graph[block].phis {
            self.lives[phi].start = *place;
        }
        *place -= 1;
    }

    fn note_use(&mut self, sets: &Sets, live: &mut [u64], value: Value, place: u32) {
        if let Some(number) = sets.number(value) {
            live[number / 64] |= 1 << (number % 64);
            self.extend(value, place);
        }
    }

    fn extend(&mut self, value: Value, place: u32) {
        let life = &mut self.lives[value];
        life.end = life.end.max(place);
    }

    fn keep(&mut self, values: impl Iterator<Item = Value>) -> Range<u32> {
        let start = self.pool.len() as u32;
        self.pool.extend(values);
        start..self.pool.len() as u32
    }

    fn run(&self, range: &Range<u32>) -> &[Value] {
        &self.pool[range.start as usize..range.end as usize]
    }

    pub fn at_entry(&self, block: Block) -> &[Value] {
        self.run(&self.at_entry[block])
    }

    pub fn across(&self, safepoint: Value) -> &[Value] {
        self.run(&self.across[safepoint])
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.lives[value].end != 0
    }
}

/// The values that the usual paths through the loop at `header` need in registers, by their indexes.
pub fn used_in_loop(graph: &Graph, flow: &Flow, header: Block) -> CompoundBitSet {
    let mut used = CompoundBitSet::with_capacity(graph.nodes.len());
    let usual = flow.loops[header].blocks.iter().filter(|&&block| !flow.is_cold(graph, block));
    for &block in usual {
        for value in graph[block].nodes.iter().flat_map(|&node| inputs(graph, block, node)) {
            used.insert(value.as_u32() as usize);
        }
    }
    used
}

//! Partial escape analysis. An allocation starts *virtual*: its fields are values and its locks are only noted. It is
//! *materialised*, which is to say allocated, just before a node that lets it escape, and so only on that node's path.
//!
//! The blocks are walked in order, hopefully: a loop is taken to leave its objects virtual. A walk that finds a hope
//! false notes that in the [`Decisions`] and changes nothing. The first walk that decides nothing is run again to
//! rewrite the graph.
//!
//! A materialising allocation can deoptimise. It goes back to the path's *checkpoint*, a state since which nothing has
//! happened that the interpreter could not do again.

mod boxes;
mod describe;
mod heap;
mod liveness;
mod loops;
mod materialize;
mod merge;
mod nodes;

use super::blocks::keep_successor;
use super::replace::Replacements;
use crate::analysis::dominators::Dominators;
use crate::analysis::loops::ranks;
use crate::{Block, Graph, Op, Oracle, State, Ty, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use heap::{Field, Heap, Shape};
use liveness::Liveness;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::rc::Rc;

/// These bound the time that a graph can take.
const MAX_WALKS: usize = 24;
const MAX_STEPS: usize = 400_000;
const MAX_OBJECTS: usize = 256;
/// An object stays where it was allocated if it would be materialised in more places than this, or in several that
/// together run for this share of its allocations.
const MAX_MATERIALIZATIONS: u32 = 6;
const NO_GAIN: f32 = 0.8;

/// What earlier walks have found out. It only grows.
#[derive(Default)]
struct Decisions {
    /// How many values have been merged. Past the limit, the graph is left as it is.
    steps: usize,
    /// The allocations that are left alone.
    pinned: FxHashSet<Value>,
    /// The objects that cannot be virtual at the start of a block.
    real: FxHashSet<(Block, Value)>,
    /// The fields of an object that the loop at a header changes.
    varying: FxHashMap<(Block, Value), Vec<Field>>,
    /// The phis and fields that a loop gives new objects of a shape. By the names that those will have.
    filled: FxHashMap<Value, Shape>,
    /// Names the object that stands for the different ones which a field holds on the edges into a block.
    names: FxHashMap<(Block, Value, u32), Value>,
}

/// What is known at one point of a walk.
#[derive(Clone)]
struct Path {
    block: Block,
    heap: Rc<Heap>,
    /// With the heap as it was then.
    checkpoint: Option<(State, Rc<Heap>)>,
    /// The materialised objects whose locks are still to be taken.
    unlocked: Vec<Value>,
    /// The block's `Jump`, which waits until its target has had its materialisations added.
    jump: Option<Value>,
}

/// Where an object began, and what has become of it.
#[derive(Default)]
struct History {
    /// The merge at which it came to stand for several objects, if it is not an allocation.
    merge: Option<Block>,
    frequency: f32,
    /// The other values of the graph that turned out to be this object.
    aliases: SmallVec<[Value; 4]>,
    materializations: u32,
    materialized_frequency: f32,
}

struct Walk<'a, 'o> {
    graph: &'a mut Graph,
    oracle: &'a mut dyn Oracle<'o>,
    order: &'a [Block],
    rank: &'a SecondaryMap<Block, u32>,
    liveness: &'a mut Liveness,
    decisions: &'a mut Decisions,
    /// Whether this walk changes the graph. Any other only makes nodes that no block holds.
    rewrites: bool,
    /// It has made a decision, so its results are of no use.
    failed: bool,
    replacements: Replacements,
    objects: EntitySet<Value>,
    histories: FxHashMap<Value, History>,
    /// The paths that have reached each block.
    arrivals: SecondaryMap<Block, Vec<Path>>,
    headers: FxHashMap<Block, Rc<loops::Header>>,
    /// The branches that go one way, with the index of that successor.
    folded: Vec<(Block, usize)>,
    descriptions: describe::Descriptions,
}

pub fn replace_objects(graph: &mut Graph, oracle: &mut dyn Oracle) {
    let order = graph.reverse_postorder();
    let rank = ranks(&order);
    let mut nodes = order.iter().flat_map(|&block| &graph[block].nodes);
    if nodes.any(|&node| Shape::of(graph, node).is_some()) && is_reducible(graph, &order, &rank) {
        let (mut liveness, mut decisions) = (Liveness::new(graph, &order), Decisions::default());
        for &phi in order.iter().flat_map(|&block| &graph[block].phis).filter(|&&phi| graph[phi].ty == Ty::Ref) {
            decisions.filled.extend(loops::shape_reaching(graph, phi).map(|shape| (phi, shape)));
        }
        let mut walk =
            |rewrites| Walk::new(graph, oracle, &order, &rank, &mut liveness, &mut decisions, rewrites).run();
        if (0..MAX_WALKS).any(|_| walk(false)) {
            assert!(walk(true), "a walk depends only on the decisions");
        }
    }
}

/// Removes what only this pass understands, whether or not it has run.
pub fn finish(graph: &mut Graph) {
    for block in graph.reverse_postorder() {
        let nodes = &graph.nodes;
        graph.blocks[block].nodes.retain(|&node| nodes[node].op != Op::Checkpoint);
        boxes::expand(graph, block);
    }
}

fn is_reducible(graph: &Graph, order: &[Block], rank: &SecondaryMap<Block, u32>) -> bool {
    let edges = order.iter().flat_map(|&to| graph[to].predecessors.iter().map(move |&from| (from, to)));
    let mut dominators = None;
    edges
        .filter(|&(from, to)| rank[from] >= rank[to])
        .all(|(from, to)| dominators.get_or_insert_with(|| Dominators::compute(graph, order)).dominates(to, from))
}

impl<'a, 'o> Walk<'a, 'o> {
    fn new(
        graph: &'a mut Graph,
        oracle: &'a mut dyn Oracle<'o>,
        order: &'a [Block],
        rank: &'a SecondaryMap<Block, u32>,
        liveness: &'a mut Liveness,
        decisions: &'a mut Decisions,
        rewrites: bool,
    ) -> Self {
        let (replacements, objects, histories, arrivals, headers, folded, descriptions) = Default::default();
        Walk {
            graph,
            oracle,
            order,
            rank,
            liveness,
            decisions,
            rewrites,
            failed: false,
            replacements,
            objects,
            histories,
            arrivals,
            headers,
            folded,
            descriptions,
        }
    }

    /// Whether all its hopes held.
    fn run(mut self) -> bool {
        let block = self.graph.entry;
        self.arrivals[block].push(Path { block, heap: Rc::default(), checkpoint: None, unlocked: vec![], jump: None });
        for &block in self.order {
            let arrivals = std::mem::take(&mut self.arrivals[block]);
            if !arrivals.is_empty() {
                let path = self.merge(block, arrivals);
                if self.is_out_of_time() {
                    return false;
                }
                self.walk_block(path);
            }
        }
        if !self.failed {
            self.pin_unprofitable();
        }
        if self.rewrites {
            self.folded.into_iter().for_each(|(block, index)| keep_successor(self.graph, block, index));
            self.replacements.apply(self.graph);
        }
        !self.failed
    }

    /// The walk that rewrites only repeats one that has ended in time.
    fn is_out_of_time(&self) -> bool {
        !self.rewrites && self.decisions.steps > MAX_STEPS
    }

    fn pin_unprofitable(&mut self) {
        for (&object, history) in self.histories.iter().filter(|(_, history)| history.merge.is_none()) {
            let always = history.materialized_frequency >= NO_GAIN * history.frequency;
            if history.materializations > if always { 1 } else { MAX_MATERIALIZATIONS } {
                self.decisions.pinned.insert(object);
                self.failed = true;
            }
        }
    }

    fn name_in_field(&mut self, block: Block, holder: Value, field: Field) -> Value {
        let name = self.decisions.names.entry((block, holder, field.offset));
        *name.or_insert_with(|| self.graph.add_node(Op::Phi, Ty::Ref, &[], None))
    }

    fn begin_object(&mut self, object: Value, history: History) {
        self.objects.insert(object);
        self.histories.insert(object, history);
    }

    /// What a value of the graph is on a path: a virtual object's name, or else a real value.
    fn resolve(&self, heap: &Heap, value: Value) -> Value {
        let value = self.replacements.resolve(value);
        if self.objects.contains(value) { heap.real(value).unwrap_or(value) } else { value }
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.replacements.insert(old, new);
        if let Some(history) = self.histories.get_mut(&new) {
            history.aliases.push(old);
        }
    }

    fn place(&mut self, block: Block, node: Value) {
        if self.rewrites {
            self.graph[block].nodes.push(node);
        }
    }

    fn emit(&mut self, block: Block, op: Op, ty: Ty, inputs: &[Value]) -> Value {
        let node = self.graph.add_node(op, ty, inputs, None);
        self.place(block, node);
        node
    }
}

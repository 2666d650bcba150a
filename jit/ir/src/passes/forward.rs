//! Replaces a load by the values that were stored on the paths to it, with phis where they meet. A path on which the
//! value is not known gets a load of its own, if it is rare. So a field that a loop updates stays in a register.

use super::blocks::insert_before_end;
use super::replace::Replacements;
use crate::analysis::dominators::Dominators;
use crate::analysis::memory::Location;
use crate::{Access, Block, Constant, Graph, Op, Ty, Unary, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many nodes the search for one load's value may pass.
const BUDGET: usize = 600;
/// The new loads together may run this often for each run of the old one.
const MAX_RELOADS: f32 = 0.25;
/// How many pure nodes may lie between an object and a test that says something of it.
const TEST_DEPTH: u32 = 4;

/// Where the value at the end of a block comes from.
#[derive(Clone, Copy)]
enum Origin {
    Load(Value),
    Store(Value),
    Allocation,
    Predecessors,
    Reload,
}

struct Search<'a> {
    graph: &'a Graph,
    dominators: &'a Dominators,
    location: Location,
    /// The load cannot fault at the end of any block that this one dominates.
    safe: Block,
    budget: usize,
    origins: FxHashMap<Block, Origin>,
    reloads: f32,
    has_store: bool,
}

/// Whether any load was replaced.
pub fn forward_stores(graph: &mut Graph) -> bool {
    let order = graph.reverse_postorder();
    let nodes = order.iter().flat_map(|&block| &graph[block].nodes);
    let stored: FxHashSet<Location> = nodes.filter_map(|&node| Location::stored(graph, node)).collect();
    if stored.is_empty() {
        return false;
    }
    let (mut dominators, mut replacements, mut changed) = (None, Replacements::default(), false);
    for &block in &order {
        for load in graph[block].nodes.clone() {
            let is_load = matches!(graph[load].op, Op::Load(_)) && !graph[load].op.is_pure();
            let is_written =
                |location: &Location| stored.contains(location) || graph[location.object].op.is_allocation();
            let Some(location) = Location::accessed(graph, load).filter(|it| is_load && is_written(it)) else {
                continue;
            };
            let dominators = dominators.get_or_insert_with(|| Dominators::compute(graph, &order));
            if let Some((origin, origins)) = Search::run(graph, dominators, block, load, location) {
                // The load stays for now, so that later searches can stop at it.
                let value = Rewrite { graph, load, origins, values: FxHashMap::default() }.value(block, origin);
                replacements.insert(load, value);
                changed = true;
            }
        }
    }
    replacements.apply(graph);
    changed
}

impl<'a> Search<'a> {
    fn run(
        graph: &'a Graph,
        dominators: &'a Dominators,
        block: Block,
        load: Value,
        location: Location,
    ) -> Option<(Origin, FxHashMap<Block, Origin>)> {
        let origins = FxHashMap::default();
        let mut search = Search {
            graph,
            dominators,
            location,
            safe: block,
            budget: BUDGET,
            origins,
            reloads: 0.0,
            has_store: false,
        };
        let before = &graph[block].nodes[..graph[block].nodes.iter().position(|&node| node == load)?];
        let origin = search.scan(block, before)?;
        let mut pending = Vec::new();
        match origin {
            Origin::Reload => return None,
            Origin::Predecessors => pending.extend(&graph[block].predecessors),
            _ => {}
        }
        let safe = search.find_safe(block, before);
        while let Some(from) = pending.pop() {
            if search.origins.contains_key(&from) {
                continue;
            }
            let origin = search.scan(from, &graph[from].nodes)?;
            match origin {
                Origin::Predecessors => pending.extend(&graph[from].predecessors),
                Origin::Reload if safe && search.can_reload(from) => search.reloads += graph[from].frequency,
                Origin::Reload => return None,
                _ => {}
            }
            search.origins.insert(from, origin);
        }
        (search.has_store && search.reloads <= MAX_RELOADS * graph[block].frequency).then_some((origin, search.origins))
    }

    fn can_reload(&self, block: Block) -> bool {
        self.graph[self.graph.terminator(block)].op != Op::Catch && self.dominators.dominates(self.safe, block)
    }

    /// Looks back through the first nodes of a block. `None` if the budget is spent.
    fn scan(&mut self, block: Block, nodes: &[Value]) -> Option<Origin> {
        let (graph, location) = (self.graph, self.location);
        self.budget = self.budget.checked_sub(nodes.len() + 1)?;
        for &node in nodes.iter().rev() {
            let op = graph[node].op;
            let origin = match (op, Location::accessed(graph, node)) {
                (Op::Load(_), Some(other)) if other == location => Origin::Load(node),
                (Op::Store { .. }, Some(other)) if other == location => Origin::Store(node),
                (Op::Store { .. }, Some(other)) if !other.may_overlap(location, graph) => continue,
                (Op::New { .. } | Op::NewArray { .. }, _) if node == location.object => Origin::Allocation,
                _ if self.is_address(node) || op.writes().is_some_and(|it| it.clobbers(location.access.alias)) => {
                    Origin::Reload
                }
                _ => continue,
            };
            self.has_store |= matches!(origin, Origin::Store(_) | Origin::Allocation);
            return Some(origin);
        }
        // There is nothing to gain from looking past the start of a loop.
        let enters_loop =
            graph[block].successors.iter().any(|&next| self.is_header(next) && !self.dominators.dominates(next, block));
        let is_whole = nodes.len() == graph[block].nodes.len();
        let stops = block == graph.entry || graph[block].phis.iter().any(|&phi| self.is_address(phi));
        Some(if stops || is_whole && enters_loop && self.can_reload(block) {
            Origin::Reload
        } else {
            Origin::Predecessors
        })
    }

    fn is_header(&self, block: Block) -> bool {
        self.graph[block].predecessors.iter().any(|&from| self.dominators.dominates(block, from))
    }

    fn is_address(&self, value: Value) -> bool {
        value == self.location.object || Some(value) == self.location.index
    }

    /// Goes up the dominators to the last test that the load may rely on. Tells whether that is above the load's block.
    fn find_safe(&mut self, block: Block, before: &[Value]) -> bool {
        let (graph, Location { access, object, index }) = (self.graph, self.location);
        // Any other element's bounds may follow from tests that do not name the array.
        let has_own_length =
            !graph[object].op.is_allocation() || graph[object].inputs.iter().all(|&it| graph[it].op.is_floating());
        if index.is_some_and(|index| {
            !graph[index].op.is_floating() || !has_own_length || access != Access::element(access.storage)
        }) {
            return false;
        }
        let mut nodes = before;
        loop {
            let is_needed = |&node: &Value| self.is_address(node) || self.tests_object(node);
            let parent =
                self.dominators.parent(self.safe).filter(|_| !graph[self.safe].phis.iter().chain(nodes).any(is_needed));
            match parent.filter(|&parent| !self.tests_object(graph.terminator(parent)) && self.budget > 0) {
                Some(parent) if graph[graph.terminator(parent)].op != Op::Catch => {
                    (self.safe, nodes) = (parent, &graph[parent].nodes)
                }
                _ => return self.safe != block,
            }
            self.budget = self.budget.saturating_sub(nodes.len() / 4 + 1);
        }
    }

    fn tests_object(&self, node: Value) -> bool {
        let node = &self.graph[node];
        matches!(node.op, Op::Guard(..) | Op::Branch(_) | Op::Switch(_))
            && node.inputs.iter().any(|&input| self.depends(input, TEST_DEPTH))
    }

    fn depends(&self, value: Value, depth: u32) -> bool {
        let node = &self.graph[value];
        value == self.location.object
            || depth > 0 && node.op.is_pure() && node.inputs.iter().any(|&input| self.depends(input, depth - 1))
    }
}

struct Rewrite<'a> {
    graph: &'a mut Graph,
    load: Value,
    origins: FxHashMap<Block, Origin>,
    /// At the start of each block.
    values: FxHashMap<Block, Value>,
}

impl Rewrite<'_> {
    fn value(&mut self, block: Block, origin: Origin) -> Value {
        let load = self.graph[self.load].clone();
        match origin {
            Origin::Load(earlier) => earlier,
            Origin::Allocation => self.graph.constant(Constant::zero(load.ty)),
            Origin::Store(store) => {
                let value = self.graph[store].inputs[load.inputs.len()];
                let Op::Load(access) = load.op else { unreachable!("only loads are replaced") };
                let Some(truncation) = Unary::truncation(access.storage) else { return value };
                let truncated = self.graph.add_node(Op::Unary(truncation), Ty::Int, &[value], None);
                let place = self.graph[block].nodes.iter().position(|&node| node == store);
                self.graph[block].nodes.insert(place.expect("the store is in its block"), truncated);
                truncated
            }
            Origin::Reload => {
                let reload = self.graph.nodes.push(load);
                insert_before_end(self.graph, block, reload);
                self.origins.insert(block, Origin::Load(reload));
                reload
            }
            Origin::Predecessors => self.at_start(block, load.ty),
        }
    }

    fn at_start(&mut self, block: Block, ty: Ty) -> Value {
        if let Some(&value) = self.values.get(&block) {
            return value;
        }
        let predecessors = self.graph[block].predecessors.clone();
        if let [from] = predecessors[..] {
            return self.value(from, self.origins[&from]);
        }
        let phi = self.graph.add_phi(block, ty, &[]);
        self.values.insert(block, phi);
        self.graph[phi].inputs = predecessors.iter().map(|&from| self.value(from, self.origins[&from])).collect();
        phi
    }
}

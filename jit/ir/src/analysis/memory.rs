//! The memory locations whose contents are known at one point of one path, from earlier loads and stores.

use super::knowledge::{Knowledge, are_distinct};
use super::range::Range;
use crate::{Access, Address, Alias, Graph, Op, Order, Ty, Value};

/// Bounds the cost of each access, and the values that are kept alive.
const MAX_CELLS: usize = 40;

/// A field or an element that is accessed plainly.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location {
    pub access: Access,
    pub object: Value,
    pub index: Option<Value>,
}

impl Location {
    fn of(access: Access, inputs: &[Value]) -> Option<Location> {
        let index = match access.address {
            Address::Field(_) => None,
            Address::Element => Some(inputs[1]),
            _ => return None,
        };
        let tracked = access.order == Order::Plain && access.alias != Alias::Any;
        tracked.then_some(Location { access, object: inputs[0], index })
    }

    /// What a load or a store names.
    pub fn accessed(graph: &Graph, node: Value) -> Option<Location> {
        let (Op::Load(access) | Op::Store { access, .. }) = graph[node].op else { return None };
        Location::of(access, &graph[node].inputs)
    }

    pub fn stored(graph: &Graph, node: Value) -> Option<Location> {
        Location::accessed(graph, node).filter(|_| matches!(graph[node].op, Op::Store { .. }))
    }

    pub fn may_overlap(self, other: Location, graph: &Graph) -> bool {
        self.access.alias == other.access.alias && !self.is_apart_from(other, graph)
    }

    fn is_apart_from(self, other: Location, graph: &Graph) -> bool {
        let indices = self.index.zip(other.index).filter(|_| self.access == other.access);
        are_distinct(graph, self.object, other.object) || indices.is_some_and(|(a, b)| are_distinct(graph, a, b))
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    location: Location,
    value: Value,
    /// Only another store that names the location can change it.
    lasting: bool,
}

#[derive(Clone, Default)]
pub struct Memory {
    cells: Vec<Cell>,
}

impl Memory {
    pub fn find(&self, access: Access, inputs: &[Value]) -> Option<Value> {
        let location = Location::of(access, inputs)?;
        self.cells.iter().find(|cell| cell.location == location).map(|cell| cell.value)
    }

    /// Takes account of a node that has just run.
    pub fn observe(&mut self, graph: &Graph, knowledge: &Knowledge, node: Value) {
        let (op, inputs) = (graph[node].op, &graph[node].inputs);
        if let Op::Store { access, .. } = op
            && let Some(written) = Location::of(access, inputs)
        {
            self.cells.retain(|Cell { location, lasting, .. }| {
                !location.may_overlap(written, graph) || *lasting && location.object != written.object
            });
            let value = inputs[inputs.len() - 1];
            if access.storage.shift() >= 2
                || graph[value].ty == Ty::Int && knowledge.range(graph, value).within(Range::of_storage(access.storage))
            {
                self.add(Cell { location: written, value, lasting: false });
            }
        } else if let Some(alias) = op.writes() {
            self.forget(alias);
        } else if let Op::Load(access) = op
            && let Some(location) = Location::of(access, inputs)
        {
            self.add(Cell { location, value: node, lasting: false });
        }
    }

    /// Records the contents of a field that nothing changes after its constructor.
    pub fn fix(&mut self, access: Access, object: Value, value: Value) {
        if let Some(location) = Location::of(access, &[object]) {
            self.cells.retain(|cell| cell.location != location);
            self.add(Cell { location, value, lasting: true });
        }
    }

    fn add(&mut self, cell: Cell) {
        if self.cells.len() == MAX_CELLS {
            self.cells.remove(0);
        }
        self.cells.push(cell);
    }

    pub fn forget(&mut self, written: Alias) {
        self.cells.retain(|cell| cell.lasting || !written.clobbers(cell.location.access.alias));
    }

    /// Keeps what is also known on another path.
    pub fn meet(&mut self, other: &Memory) {
        self.cells.retain(|cell| other.cells.contains(cell));
    }
}

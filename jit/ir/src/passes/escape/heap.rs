//! The objects that are virtual at one point, and those that have been materialised on the way there. An object's name
//! is the value that first stood for it.

use crate::graph::ObjectLayout;
use crate::{Access, Address, Alias, Constant, Graph, OnThrow, Op, Order, Storage, Value};
use smallvec::SmallVec;
use std::rc::Rc;
use tubruk_abi::object::array_base;

const MAX_ARRAY_LENGTH: i64 = 32;

/// How to allocate an object.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub op: Op,
    pub class: Value,
    pub length: Option<u32>,
}

impl Shape {
    /// `None` for a node whose result cannot be virtual.
    pub fn of(graph: &Graph, node: Value) -> Option<Shape> {
        let length = graph[node].inputs.get(1).copied();
        Shape::with_length(graph, node, length)
    }

    pub fn with_length(graph: &Graph, node: Value, length: Option<Value>) -> Option<Shape> {
        let node = &graph[node];
        let length = match node.op {
            Op::New { .. } | Op::Box(_) => None,
            Op::NewArray { .. } => {
                Some(graph.as_integer(length?).filter(|n| (0..=MAX_ARRAY_LENGTH).contains(n))? as u32)
            }
            _ => return None,
        };
        // An allocation with a handler has been seen to run out of memory, and must go on doing so where it stands.
        let movable = node.on_throw != OnThrow::Catch && graph.as_constant(node.inputs[0]).is_some();
        movable.then_some(Shape { op: node.op, class: node.inputs[0], length })
    }
}

/// A field or an element.
#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    pub offset: u32,
    pub storage: Storage,
    pub alias: Alias,
}

impl Field {
    /// Is 0 where an object that stands for several is null.
    pub const PRESENT: Field = Field { offset: ObjectLayout::PRESENT, storage: Storage::I32, alias: Alias::Immutable };

    pub fn element(storage: Storage, index: u32) -> Field {
        let offset = array_base(storage.shift()) as u32 + (index << storage.shift());
        Field { offset, storage, alias: Alias::Elements(storage) }
    }

    /// The inverse of `element`.
    pub fn index(self) -> u32 {
        (self.offset - array_base(self.storage.shift()) as u32) >> self.storage.shift()
    }

    pub fn access(self) -> Access {
        let address =
            if matches!(self.alias, Alias::Elements(_)) { Address::Element } else { Address::Field(self.offset) };
        Access { address, storage: self.storage, alias: self.alias, order: Order::Plain }
    }

    /// What it holds until it is stored.
    pub fn initial(self) -> Constant {
        if self == Field::PRESENT { Constant::Int(1) } else { Constant::zero(self.storage.ty()) }
    }

    pub fn overlaps(self, other: Field) -> bool {
        let end = |field: Field| field.offset + (1 << field.storage.shift());
        self.offset < end(other) && other.offset < end(self)
    }
}

#[derive(Clone)]
pub struct Virtual {
    pub shape: Shape,
    /// In ascending order, and without those that have their initial values.
    pub fields: SmallVec<[(Field, Value); 4]>,
}

impl Virtual {
    pub fn new(shape: Shape) -> Virtual {
        Virtual { shape, fields: SmallVec::new() }
    }

    pub fn stored(&self, field: Field) -> Option<Value> {
        self.fields.iter().find(|known| known.0.offset == field.offset).map(|known| known.1)
    }

    pub fn get(&self, graph: &mut Graph, field: Field) -> Value {
        self.stored(field).unwrap_or_else(|| graph.constant(field.initial()))
    }

    pub fn set(&mut self, graph: &Graph, field: Field, value: Value) {
        self.fields.retain(|known| known.0.offset != field.offset);
        if graph.as_constant(value) != Some(field.initial()) {
            self.fields.insert(self.fields.partition_point(|known| known.0.offset < field.offset), (field, value));
        }
    }
}

#[derive(Clone)]
pub enum Object {
    Virtual(Rc<Virtual>),
    Real(Value),
}

#[derive(Clone, Default)]
pub struct Heap {
    /// In the order of their names.
    objects: Vec<(Value, Object)>,
    /// The virtual objects that are locked, once for each time, oldest first.
    pub locks: Vec<Value>,
}

impl Heap {
    fn find(&self, name: Value) -> Result<usize, usize> {
        self.objects.binary_search_by_key(&name, |entry| entry.0)
    }

    fn get(&self, name: Value) -> Option<&Object> {
        self.find(name).ok().map(|index| &self.objects[index].1)
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = Value> {
        self.objects.iter().map(|entry| entry.0)
    }

    pub fn as_virtual(&self, name: Value) -> Option<&Rc<Virtual>> {
        if let Object::Virtual(object) = self.get(name)? { Some(object) } else { None }
    }

    pub fn real(&self, name: Value) -> Option<Value> {
        if let Object::Real(value) = self.get(name)? { Some(*value) } else { None }
    }

    pub fn insert(&mut self, name: Value, object: Object) {
        match self.find(name) {
            Ok(index) => self.objects[index].1 = object,
            Err(index) => self.objects.insert(index, (name, object)),
        }
    }

    pub fn store(&mut self, graph: &Graph, name: Value, field: Field, value: Value) {
        if let Ok(index) = self.find(name)
            && let Object::Virtual(object) = &mut self.objects[index].1
        {
            Rc::make_mut(object).set(graph, field, value);
        }
    }

    pub fn lock_count(&self, name: Value) -> usize {
        self.locks.iter().filter(|&&locked| locked == name).count()
    }
}

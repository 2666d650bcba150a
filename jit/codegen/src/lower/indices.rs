//! Keeps the phis and loads that index arrays in 64 bits. Cranelift would extend them anew for each access.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use tubruk_emit::TRUSTED;
use tubruk_ir::{Access, Address, Graph, Node, Op, Order, Storage, Value};

use super::{Lowering, value_type};
use crate::flow::Flow;

pub struct Indices {
    values: EntitySet<Value>,
    /// What each 32-bit index was made from. Its upper half is zero.
    wide: FxHashMap<clif::Value, clif::Value>,
}

impl Indices {
    pub fn new(graph: &Graph, flow: &Flow) -> Indices {
        let mut values = EntitySet::new();
        for node in flow.order.iter().flat_map(|&block| &graph[block].nodes).map(|&node| &graph[node]) {
            if let Op::Load(access) | Op::Store { access, .. } = node.op
                && let Address::Element | Address::Indexed { .. } = access.address
                && let Op::Phi | Op::Load(Access { storage: Storage::I32, order: Order::Plain, .. }) =
                    graph[node.inputs[1]].op
            {
                values.insert(node.inputs[1]);
            }
        }
        Indices { values, wide: FxHashMap::default() }
    }

    pub fn contains(&self, value: Value) -> bool {
        self.values.contains(value)
    }

    pub fn type_of_phi(&self, graph: &Graph, phi: Value) -> clif::Type {
        if self.contains(phi) { I64 } else { value_type(graph[phi].ty) }
    }
}

impl Lowering<'_> {
    pub fn phi_argument(&mut self, phi: Value, value: Value) -> clif::Value {
        if !self.indices.contains(phi) {
            return self.value(value);
        }
        let index = self.index(value);
        self.emit.widen(index)
    }

    pub fn narrow_index(&mut self, wide: clif::Value) -> clif::Value {
        let narrow = self.emit.ins().ireduce(I32, wide);
        self.indices.wide.insert(narrow, wide);
        narrow
    }

    pub fn load_index(&mut self, access: Access, node: &Node) -> clif::Value {
        let at = self.address(access, node);
        let wide = self.emit.ins().uload32(TRUSTED, at.base, at.offset);
        self.narrow_index(wide)
    }

    /// In 64 bits if that is free.
    pub fn index(&mut self, value: Value) -> clif::Value {
        let register = self.value(value);
        self.indices.wide.get(&register).copied().unwrap_or(register)
    }
}

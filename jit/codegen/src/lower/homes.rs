//! Where values are: in registers, at home in the frame, or both.
//!
//! A value has one home for its whole life, and shares it with values whose lives do not overlap. Every safepoint lists
//! the homes of all live references, so a home that was once stored stays right.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstBuilder, Type};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use tubruk_emit::TRUSTED;
use tubruk_ir::{Node, Op, Value};

use super::{Lowering, value_type};
use crate::liveness::Life;

/// A value that this many frame states name is stored at its definition.
const STATES: u32 = 3;
const STATES_IN_TIGHT_LOOP: u32 = 12;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    /// The value's present name in Cranelift's function.
    pub register: PackedOption<clif::Value>,
    pub at_home: bool,
}

impl Place {
    pub fn home_only() -> Place {
        Place { register: None.into(), at_home: true }
    }
}

pub struct Homes {
    slot: clif::StackSlot,
    /// The slot's address, which Cranelift folds into each store.
    base: clif::Value,
    indexes: SecondaryMap<Value, Option<u16>>,
    /// For each home, where the life of its last tenant ends.
    taken_until: Vec<u32>,
}

impl Homes {
    pub fn new(slot: clif::StackSlot, base: clif::Value) -> Homes {
        Homes { slot, base, indexes: SecondaryMap::new(), taken_until: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.taken_until.len()
    }

    pub fn index(&self, value: Value) -> u16 {
        self.indexes[value].expect("the value was stored")
    }

    fn offset(&self, value: Value) -> i32 {
        i32::from(self.index(value)) * size_of::<u64>() as i32
    }

    pub fn store<'f>(&mut self, ins: impl InstBuilder<'f>, value: Value, life: Life, register: clif::Value) {
        if self.indexes[value].is_none() {
            let free = self.taken_until.iter().position(|&end| end < life.start).unwrap_or(self.count());
            self.taken_until.resize(self.count().max(free + 1), 0);
            self.taken_until[free] = life.end;
            self.indexes[value] = Some(free as u16);
        }
        ins.store(TRUSTED, register, self.base, self.offset(value));
    }

    pub fn load<'f>(&self, ins: impl InstBuilder<'f>, value: Value, ty: Type) -> clif::Value {
        // A load that merges into its user needs the address in a register, so each has its own short-lived copy.
        ins.stack_load(I64, ty, self.slot, self.offset(value))
    }
}

impl Lowering<'_> {
    /// Whether the block runs so often that it is worth more code on side paths to spare it a store.
    pub fn stores_are_dear(&self) -> bool {
        self.flow.in_tight_loop(self.block) && !self.flow.is_cold(self.graph, self.block)
    }

    /// A value goes home at once if it will probably outlive a call, or if many side paths would have to store it.
    pub fn define(&mut self, value: Value, register: clif::Value) {
        self.places[value] = Place { register: register.into(), at_home: false };
        let Life { calls, states, .. } = self.liveness.lives[value];
        let outlives_call = calls > 0.0 && calls >= 0.5 * self.graph[self.block].frequency;
        let limit = match self.stores_are_dear() {
            true if self.flow.in_short_loop(self.block) => u32::MAX,
            true => STATES_IN_TIGHT_LOOP,
            false => STATES,
        };
        if outlives_call || states >= limit {
            self.send_home(value);
        }
    }

    pub fn send_home(&mut self, value: Value) {
        self.store_for_side_path(value);
        self.places[value].at_home = true;
    }

    /// Stores a value on a path that the main one does not go through.
    pub fn store_for_side_path(&mut self, value: Value) {
        let place = self.places[value];
        if !place.at_home {
            self.homes.store(self.emit.ins(), value, self.liveness.lives[value], place.register.unwrap());
        }
    }

    pub fn load_home(&mut self, value: Value) -> clif::Value {
        self.homes.load(self.emit.ins(), value, value_type(self.graph[value].ty))
    }

    /// The value in a register. A constant is made anew at each use, so an object's address is never stale.
    pub fn value(&mut self, value: Value) -> clif::Value {
        if let Op::Constant(constant) = self.graph[value].op {
            return self.constant(constant);
        }
        self.places[value].register.expand().unwrap_or_else(|| {
            let register = self.load_home(value);
            self.places[value].register = register.into();
            register
        })
    }

    pub fn inputs<const N: usize>(&mut self, node: &Node) -> [clif::Value; N] {
        std::array::from_fn(|index| self.value(node.inputs[index]))
    }
}

//! Reading and writing fields and array elements, with reference compression and the collector's barrier.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, Type, Value};
use tubruk_abi::memory::{CARD_DIRTY, CARD_SHIFT, CARD_TABLE};
use tubruk_abi::object::{ARRAY_LENGTH, CLASS, REFERENCE_SHIFT, array_base, reference_size};

use crate::{Emitter, TRUSTED};

/// What a field or an array element holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
}

impl Kind {
    /// The type in a register.
    pub fn value_type(self) -> Type {
        match self {
            Kind::Long | Kind::Reference => I64,
            Kind::Float => F32,
            Kind::Double => F64,
            _ => I32,
        }
    }

    /// The integer type of the same size in the heap.
    pub fn stored_type(self) -> Type {
        [I8, I16, I32, I64][usize::from(self.shift())]
    }

    pub fn shift(self) -> u8 {
        match self {
            Kind::Boolean | Kind::Byte => 0,
            Kind::Char | Kind::Short => 1,
            Kind::Int | Kind::Float => 2,
            Kind::Reference => reference_size().ilog2() as u8,
            Kind::Long | Kind::Double => 3,
        }
    }
}

/// A place in memory. One in the heap is stale after a safepoint.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Value,
    pub offset: i32,
}

impl Emitter<'_> {
    fn compress(&mut self, reference: Value) -> Value {
        if self.constant_of(reference) == Some(0) {
            return self.int(I32, 0);
        }
        let shifted = self.ins().ushr_imm_u(reference, i64::from(REFERENCE_SHIFT));
        self.ins().ireduce(I32, shifted)
    }

    fn decompress(&mut self, compressed: Value) -> Value {
        let wide = self.widen(compressed);
        self.ins().ishl_imm_u(wide, i64::from(REFERENCE_SHIFT))
    }

    /// The class word of an object that is not null.
    pub fn class_of(&mut self, object: Value) -> Value {
        self.ins().uload32(TRUSTED, object, CLASS as i32)
    }

    pub fn array_length(&mut self, array: Value) -> Value {
        self.ins().load(I32, TRUSTED, array, ARRAY_LENGTH as i32)
    }

    pub fn out_of_bounds(&mut self, index: Value, length: Value) -> Value {
        self.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, length)
    }

    /// Reads a field of a class or a method.
    pub fn load_metadata(&mut self, ty: Type, metadata: Value, offset: usize) -> Value {
        self.ins().load(ty, TRUSTED, metadata, offset as i32)
    }

    /// Reads a `u32` field of a class or a method, as 64 bits.
    pub fn load_word(&mut self, metadata: Value, offset: usize) -> Value {
        self.ins().uload32(TRUSTED, metadata, offset as i32)
    }

    /// The place `offset` bytes into `object`.
    pub fn field(&mut self, object: Value, offset: Value) -> Address {
        if let Some(offset) = self.constant_of(offset).and_then(|offset| i32::try_from(offset).ok()) {
            return Address { base: object, offset };
        }
        let offset = self.widen(offset);
        Address { base: self.ins().iadd(object, offset), offset: 0 }
    }

    /// The place of an element whose `int` index is within bounds.
    pub fn element(&mut self, kind: Kind, array: Value, index: Value) -> Address {
        self.indexed(array, index, kind.shift(), array_base(kind.shift()) as i32)
    }

    /// The place `first + (index << shift)` bytes into an array, for an `int` index that is not negative.
    pub fn indexed(&mut self, array: Value, index: Value, shift: u8, first: i32) -> Address {
        let fixed = self.constant_of(index).map(|index| i64::from(first) + (index << shift));
        if let Some(offset) = fixed.and_then(|offset| i32::try_from(offset).ok()) {
            return Address { base: array, offset };
        }
        let index = self.widen(index);
        let scaled = if shift == 0 { index } else { self.ins().ishl_imm_u(index, i64::from(shift)) };
        // Cranelift folds a shift in the first operand into the address, and a decompressed array is a shift too.
        Address { base: self.ins().iadd(scaled, array), offset: first }
    }

    pub fn pointer(&mut self, at: Address) -> Value {
        if at.offset == 0 { at.base } else { self.ins().iadd_imm_s(at.base, i64::from(at.offset)) }
    }

    pub fn load(&mut self, kind: Kind, Address { base, offset }: Address) -> Value {
        match kind {
            Kind::Boolean => self.ins().uload8(I32, TRUSTED, base, offset),
            Kind::Byte => self.ins().sload8(I32, TRUSTED, base, offset),
            Kind::Char => self.ins().uload16(I32, TRUSTED, base, offset),
            Kind::Short => self.ins().sload16(I32, TRUSTED, base, offset),
            Kind::Reference if !self.format.wide => {
                let compressed = self.ins().uload32(TRUSTED, base, offset);
                self.decompress(compressed)
            }
            _ => self.ins().load(kind.value_type(), TRUSTED, base, offset),
        }
    }

    /// Stores with the collector's barrier. A `Boolean` keeps its lowest bit.
    pub fn store(&mut self, kind: Kind, at: Address, value: Value) {
        self.barrier_before_store(kind, at);
        self.store_without_barrier(kind, at, value);
        self.barrier_after_store(kind, at, value);
    }

    /// For a store into an object that is newer than the last safepoint.
    pub fn store_without_barrier(&mut self, kind: Kind, at: Address, value: Value) {
        let stored = if kind.value_type().is_float() { value } else { self.encode(kind, value) };
        self.ins().store(TRUSTED, stored, at.base, at.offset);
    }

    pub fn load_volatile(&mut self, kind: Kind, at: Address) -> Value {
        let pointer = self.pointer(at);
        let stored = self.ins().atomic_load(kind.stored_type(), TRUSTED, pointer);
        self.decode(kind, stored)
    }

    pub fn store_volatile(&mut self, kind: Kind, at: Address, value: Value) {
        self.barrier_before_store(kind, at);
        let (pointer, stored) = (self.pointer(at), self.encode(kind, value));
        if self.target.orders_stores {
            // An exchange costs half as much as a store and a fence.
            self.ins().atomic_rmw(kind.stored_type(), TRUSTED, AtomicRmwOp::Xchg, pointer, stored);
        } else {
            self.ins().atomic_store(TRUSTED, stored, pointer);
        }
        self.barrier_after_store(kind, at, value);
    }

    /// Stores `value` if the place holds `expected`, atomically. Yields what it held.
    pub fn compare_and_exchange(&mut self, kind: Kind, at: Address, expected: Value, value: Value) -> Value {
        self.barrier_before_store(kind, at);
        let (pointer, expected, stored) = (self.pointer(at), self.encode(kind, expected), self.encode(kind, value));
        let found = self.ins().atomic_cas(TRUSTED, pointer, expected, stored);
        self.barrier_after_store(kind, at, value);
        self.decode(kind, found)
    }

    /// Combines `value` with what the place holds, atomically. Yields what it held.
    pub fn fetch_and(&mut self, operation: AtomicRmwOp, kind: Kind, at: Address, value: Value) -> Value {
        self.barrier_before_store(kind, at);
        let (pointer, stored) = (self.pointer(at), self.encode(kind, value));
        let found = self.ins().atomic_rmw(kind.stored_type(), TRUSTED, operation, pointer, stored);
        self.barrier_after_store(kind, at, value);
        self.decode(kind, found)
    }

    /// Orders later reads after a plain read that was just made of the word at `pointer`.
    pub fn acquire(&mut self, pointer: Value) {
        if !self.target.orders_stores {
            self.ins().atomic_load(I64, TRUSTED, pointer);
        }
    }

    /// Orders all accesses across it but a store with a later load. It publishes a new object and its final fields.
    pub fn release_fence(&mut self) {
        if !self.target.orders_stores {
            self.ins().fence();
        } else if self.target.optimizes_memory {
            self.ins().sequence_point();
        }
    }

    fn barrier_after_store(&mut self, kind: Kind, at: Address, value: Value) {
        if kind == Kind::Reference && self.constant_of(value) != Some(0) {
            self.mark_card(at);
        }
    }

    /// Tells the collector that a reference was stored at this place.
    pub fn mark_card(&mut self, at: Address) {
        let pointer = self.pointer(at);
        let card = self.ins().ushr_imm_u(pointer, i64::from(CARD_SHIFT));
        let dirty = self.int(I8, i64::from(CARD_DIRTY));
        self.ins().store(TRUSTED, dirty, card, CARD_TABLE as i32);
    }

    /// A value as the integer that the heap holds.
    fn encode(&mut self, kind: Kind, value: Value) -> Value {
        match kind {
            Kind::Reference if !self.format.wide => self.compress(value),
            Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short => {
                let mask = if kind == Kind::Boolean { 1 } else { -1 };
                if let Some(constant) = self.constant_of(value) {
                    return self.int(kind.stored_type(), constant & mask);
                }
                let value = if kind == Kind::Boolean { self.narrow(kind, value) } else { value };
                self.ins().ireduce(kind.stored_type(), value)
            }
            _ => self.bits_of(value),
        }
    }

    fn decode(&mut self, kind: Kind, stored: Value) -> Value {
        match kind {
            Kind::Reference if !self.format.wide => self.decompress(stored),
            Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short => self.extend(kind, stored),
            _ => self.with_bits(kind.value_type(), stored),
        }
    }

    pub(crate) fn extend(&mut self, kind: Kind, small: Value) -> Value {
        match kind {
            Kind::Byte | Kind::Short => self.ins().sextend(I32, small),
            _ => self.ins().uextend(I32, small),
        }
    }
}

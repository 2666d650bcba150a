//! Loads, stores, atomic operations and fences.

use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder};
use tubruk_emit::{self as emit, Kind, TRUSTED};
use tubruk_ir::{Access, Address, Atomic, Fence, Node, Order, Storage, Ty};

use super::{Lowering, value_type};

/// How a load of this storage extends its value.
fn loaded_kind(storage: Storage) -> Kind {
    match storage {
        Storage::I8 => Kind::Byte,
        Storage::U8 => Kind::Boolean,
        Storage::I16 => Kind::Short,
        Storage::U16 => Kind::Char,
        Storage::I32 => Kind::Int,
        Storage::I64 | Storage::Root => Kind::Long,
        Storage::F32 => Kind::Float,
        Storage::F64 => Kind::Double,
        Storage::Ref => Kind::Reference,
    }
}

/// The graph has already masked a `boolean`.
fn stored_kind(storage: Storage) -> Kind {
    if storage == Storage::U8 { Kind::Byte } else { loaded_kind(storage) }
}

impl Lowering<'_> {
    pub fn address(&mut self, access: Access, node: &Node) -> emit::Address {
        match access.address {
            Address::Field(offset) => emit::Address { base: self.value(node.inputs[0]), offset: offset as i32 },
            Address::Metadata(offset) => emit::Address { base: self.metadata(node.inputs[0]), offset: offset as i32 },
            Address::Thread(offset) => emit::Address { base: self.emit.thread(), offset: offset as i32 },
            Address::Element => {
                let (array, index) = (self.value(node.inputs[0]), self.index(node.inputs[1]));
                self.emit.element(loaded_kind(access.storage), array, index)
            }
            Address::Indexed { shift, offset } => {
                let (array, index) = (self.value(node.inputs[0]), self.index(node.inputs[1]));
                self.emit.indexed(array, index, shift, offset)
            }
            Address::Offset => {
                let [object, offset] = self.inputs(node);
                self.emit.field(object, offset)
            }
        }
    }

    pub fn load(&mut self, access: Access, node: &Node) -> clif::Value {
        let (kind, at) = (loaded_kind(access.storage), self.address(access, node));
        let value = match access.order {
            _ if matches!(node.ty, Ty::Vector(_)) => {
                self.emit.ins().load(value_type(node.ty), TRUSTED, at.base, at.offset)
            }
            Order::Plain | Order::Opaque => self.emit.load(kind, at),
            Order::AcquireRelease | Order::Volatile => self.emit.load_volatile(kind, at),
        };
        // A referent is read opaquely if that needs a barrier, and a variable offset may be a referent's.
        if kind == Kind::Reference && (access.order == Order::Opaque || access.address == Address::Offset) {
            self.emit.keep_alive(value);
        }
        value
    }

    pub fn store(&mut self, access: Access, barrier: bool, node: &Node) {
        let (kind, at) = (stored_kind(access.storage), self.address(access, node));
        let value = self.value(node.inputs[access.address.inputs()]);
        if access.order == Order::AcquireRelease {
            self.emit.release_fence();
        }
        match access.order {
            Order::Volatile => self.emit.store_volatile(kind, at, value),
            _ if self.emit.type_of(value).is_vector() => {
                self.emit.ins().store(TRUSTED, value, at.base, at.offset);
            }
            _ if barrier => self.emit.store(kind, at, value),
            _ => self.emit.store_without_barrier(kind, at, value),
        }
    }

    pub fn atomic(&mut self, op: Atomic, access: Access, node: &Node) -> clif::Value {
        let (kind, at) = (stored_kind(access.storage), self.address(access, node));
        let operands = &node.inputs[access.address.inputs()..];
        let first = self.value(operands[0]);
        match op {
            Atomic::CompareExchange => {
                let value = self.value(operands[1]);
                self.emit.compare_and_exchange(kind, at, first, value)
            }
            Atomic::Exchange => self.emit.fetch_and(AtomicRmwOp::Xchg, kind, at, first),
            Atomic::Add => self.emit.fetch_and(AtomicRmwOp::Add, kind, at, first),
        }
    }

    pub fn fence(&mut self, fence: Fence) {
        match fence {
            Fence::Acquire | Fence::Release | Fence::StoreStore => self.emit.release_fence(),
            Fence::Full => drop(self.emit.ins().fence()),
        }
    }
}

//! The loads, stores, atomic updates and fences of `Unsafe`.

use super::Expansion;
use crate::analysis::fold::Test;
use crate::build::Builder;
use crate::build::fields::access_to;
use crate::{Access, Address, Alias, Atomic, Fence, Op, Order, Relation, Storage, Ty, Value};
use tubruk_classfile::Kind;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Get,
    Put,
    Update(Atomic),
    CompareAndSet,
}

#[derive(Clone, Copy)]
pub enum RawMemory {
    Fence(Fence),
    Access(Action, Kind, Order),
}

/// A method's name is an action, a kind and an order.
const ACTIONS: [(&[u8], Action); 7] = [
    (b"getAndAdd", Action::Update(Atomic::Add)),
    (b"getAndSet", Action::Update(Atomic::Exchange)),
    (b"compareAndExchange", Action::Update(Atomic::CompareExchange)),
    (b"compareAndSet", Action::CompareAndSet),
    (b"weakCompareAndSet", Action::CompareAndSet),
    (b"get", Action::Get),
    (b"put", Action::Put),
];

const KINDS: [(&[u8], Kind); 9] = [
    (b"Reference", Kind::Reference),
    (b"Int", Kind::Int),
    (b"Long", Kind::Long),
    (b"Byte", Kind::Byte),
    (b"Boolean", Kind::Boolean),
    (b"Char", Kind::Char),
    (b"Short", Kind::Short),
    (b"Float", Kind::Float),
    (b"Double", Kind::Double),
];

fn strip<'a, T: Copy>(name: &'a [u8], words: &[(&[u8], T)]) -> Option<(T, &'a [u8])> {
    words.iter().find_map(|&(word, meaning)| Some((meaning, name.strip_prefix(word)?)))
}

pub fn find(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<RawMemory> {
    if class != b"jdk/internal/misc/Unsafe" {
        return None;
    }
    match name {
        b"loadFence" => return Some(RawMemory::Fence(Fence::Acquire)),
        b"storeFence" => return Some(RawMemory::Fence(Fence::Release)),
        b"storeStoreFence" => return Some(RawMemory::Fence(Fence::StoreStore)),
        b"fullFence" => return Some(RawMemory::Fence(Fence::Full)),
        _ => {}
    }
    let operands = descriptor.strip_prefix(b"(Ljava/lang/Object;J")?;
    let (action, rest) = strip(name, &ACTIONS)?;
    let (kind, order) = strip(rest, &KINDS)?;
    let order = match order {
        _ if !matches!(action, Action::Get | Action::Put) => {
            matches!(kind, Kind::Int | Kind::Long | Kind::Reference).then_some(Order::Volatile)?
        }
        b"" => Order::Plain,
        // Those that take a byte order call those that do not.
        b"Unaligned" if !operands.contains(&b'Z') => Order::Plain,
        b"Opaque" => Order::Opaque,
        b"Acquire" | b"Release" => Order::AcquireRelease,
        b"Volatile" => Order::Volatile,
        _ => return None,
    };
    Some(RawMemory::Access(action, kind, order))
}

impl Builder<'_, '_> {
    pub(super) fn expand_raw_memory(&mut self, raw: RawMemory, arguments: &[Value]) -> Expansion {
        let (action, kind, order) = match raw {
            RawMemory::Access(action, kind, order) => (action, kind, order),
            RawMemory::Fence(fence) => {
                self.append(Op::Fence(fence), Ty::Void, &[], None);
                return Expansion::Result(None);
            }
        };
        let (operands, mut address) = (&arguments[1..], &arguments[1..3]);
        let alias = match self.array_type(operands[0]) {
            _ if self.is_null(operands[0]) == Some(true) => Alias::OffHeap,
            Some((_, storage)) if self.is_null(operands[0]) == Some(false) => Alias::Elements(storage),
            _ => Alias::Any,
        };
        let mut access = Access { address: Address::Offset, storage: Storage::of(kind), alias, order };
        let mut constant = None;
        // Handles and reflection reach fields this way, and should cost no more than `getfield` and `putfield`.
        if let Action::Get | Action::Put = action
            && let Some((field, declared)) = self.field_reached(operands[0], operands[1])
            && declared.kind == kind
        {
            if action == Action::Get {
                constant = self.fold_field(operands[0], field, declared).map(|value| self.graph.constant(value));
            }
            if order == Order::Plain && field.order == Order::Plain {
                (access, address) = (access_to(field, declared), &operands[..1]);
            }
        }
        let ty = access.storage.ty();
        Expansion::from(match action {
            Action::Get => {
                let value = constant.unwrap_or_else(|| self.load(access, address));
                if kind == Kind::Boolean {
                    let test = self.zero_test(value, Relation::Ne);
                    self.compare(test)
                } else {
                    value
                }
            }
            Action::Put => {
                self.store(access, address, operands[2]);
                return Expansion::Result(None);
            }
            Action::Update(atomic) => self.append(Op::Atomic(atomic, access), ty, operands, None),
            Action::CompareAndSet => {
                let old = self.append(Op::Atomic(Atomic::CompareExchange, access), ty, operands, None);
                self.compare(Test::new(old, Relation::Eq, operands[2]))
            }
        })
    }
}

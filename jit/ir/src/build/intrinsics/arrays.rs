//! Copies of arrays that are cheaper in line than through a kernel.

use super::{Expansion, HOT};
use crate::analysis::fold::Test;
use crate::build::calls::Call;
use crate::build::{Builder, Step};
use crate::{Access, Address, Alias, Binary, Op, Reason, Relation, Routine, Storage, Ty, Unary, Value};
use tubruk_abi::Leaf;
use tubruk_abi::object::array_base;
use tubruk_classfile::Kind;

/// The most bytes that are copied in line, if their count is constant.
const SHORT: i64 = 32;

#[derive(Clone, Copy)]
pub enum Array {
    Copy,
    StringOfChars,
}

pub fn find(class: &[u8], name: &[u8]) -> Option<Array> {
    Some(match (class, name) {
        (b"java/lang/System", b"arraycopy") => Array::Copy,
        (b"java/lang/StringUTF16", b"toBytes") => Array::StringOfChars,
        _ => return None,
    })
}

/// An array, and an index in it.
pub(super) type Position = (Value, Value);

impl Builder<'_, '_> {
    pub(super) fn expand_array(&mut self, array: Array, call: &Call) -> Step<Expansion> {
        match (array, &call.arguments[..]) {
            (Array::Copy, &[source, from, target, to, count]) if self.frequency() >= HOT => {
                match self.array_type(source) {
                    Some((element, storage))
                        if source == target
                            || storage != Storage::Ref && self.array_type(target) == Some((element, storage)) =>
                    {
                        self.guard_ranges(&[(target, to), (source, from)], count)?;
                        self.copy_elements((target, to), (source, from), count, [storage; 2]);
                        Ok(Expansion::Result(None))
                    }
                    _ => Ok(Expansion::Declined),
                }
            }
            (Array::StringOfChars, &[chars, from, count])
                if self.array_type(chars).is_some_and(|it| it.1 == Storage::U16) =>
            {
                self.guard_ranges(&[(chars, from)], count)?;
                let test = Test::new(count, Relation::Lt, self.int(i32::MAX / 2));
                self.guard(test, Reason::Intrinsic)?;
                let (class, length) = (self.primitive_array(Kind::Byte)?, self.immediate(Binary::Shl, count, 1));
                let (bytes, zero) = (self.new_array(class, Storage::I8, length), self.int(0));
                self.copy_elements((bytes, zero), (chars, from), count, [Storage::I8, Storage::U16]);
                Ok(bytes.into())
            }
            _ => Ok(Expansion::Declined),
        }
    }

    /// These checks are in view of the optimiser, as a kernel's are not.
    pub(super) fn guard_ranges(&mut self, starts: &[Position], count: Value) -> Step {
        let signs = starts.iter().fold(count, |signs, start| self.binary(Binary::Or, signs, start.1));
        let test = self.zero_test(signs, Relation::Ge);
        self.guard(test, Reason::Intrinsic)?;
        for &(array, start) in starts {
            self.guard_non_null(array)?;
            let test = Test::new(self.binary(Binary::Add, start, count), Relation::ULe, self.length_of(array));
            self.guard(test, Reason::Intrinsic)?;
        }
        Ok(())
    }

    /// Copies `count` of the source's elements, which are in bounds and fit the target.
    pub(super) fn copy_elements(&mut self, target: Position, source: Position, count: Value, storages: [Storage; 2]) {
        let [written, read] = storages;
        let (to, from) = (self.offset_of(target.1, written), self.offset_of(source.1, read));
        let bytes = self.bytes_of(count, read);
        if let Some(bytes @ 1..=SHORT) = self.graph.as_integer(bytes).filter(|_| read != Storage::Ref) {
            // All is read before anything is written, as the ranges may overlap. So may the last two pieces.
            let piece = [Storage::I8, Storage::I16, Storage::I32, Storage::I64][bytes.min(8).ilog2() as usize];
            let size = 1 << piece.shift();
            let pieces = (0..bytes).step_by(size).map(|at| at.min(bytes - size as i64)).map(|at| {
                let offset = self.plus(from, at);
                (at, self.load(raw(piece, read), &[source.0, offset]))
            });
            for (at, value) in pieces.collect::<Vec<_>>() {
                let offset = self.plus(to, at);
                self.store(raw(piece, written), &[target.0, offset], value);
            }
            return;
        }
        let (leaf, size) = match read {
            Storage::Ref => (Leaf::CopyReferences, self.unary(Unary::Convert, Ty::Long, count)),
            _ => (Leaf::CopyBytes, bytes),
        };
        let [to, from] = [[target.0, to], [source.0, from]].map(|it| self.append(Op::AddressOf, Ty::Long, &it, None));
        let op = Op::Leaf { leaf: Routine::Runtime(leaf), writes: Some(Alias::Elements(written)) };
        self.append(op, Ty::Void, &[to, from, size], None);
    }

    fn offset_of(&mut self, index: Value, storage: Storage) -> Value {
        let skipped = self.bytes_of(index, storage);
        self.plus(skipped, array_base(storage.shift()) as i64)
    }

    fn bytes_of(&mut self, elements: Value, storage: Storage) -> Value {
        let elements = self.unary(Unary::Convert, Ty::Long, elements);
        self.immediate(Binary::Shl, elements, storage.shift().into())
    }

    pub(super) fn plus(&mut self, offset: Value, bytes: i64) -> Value {
        let bytes = self.graph.integer(Ty::Long, bytes);
        self.binary(Binary::Add, offset, bytes)
    }
}

/// An access of any width, at a byte offset in an array.
pub(super) fn raw(storage: Storage, elements: Storage) -> Access {
    Access { address: Address::Offset, storage, ..Access::element(elements) }
}

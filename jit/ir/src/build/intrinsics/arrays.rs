//! Copies and comparisons of arrays that are cheaper in line than through a kernel.

use super::Expansion;
use crate::analysis::fold::Test;
use crate::build::calls::Call;
use crate::build::{Builder, Step};
use crate::{Access, Address, Alias, Binary, Op, Reason, Relation, Routine, Storage, Ty, Unary, Value};
use tubruk_abi::Leaf;
use tubruk_abi::object::{CLASS, array_base};
use tubruk_classfile::Kind;

/// A call that runs less often for each entry to the root is not worth the code of its expansion.
const HOT: f32 = 0.3;
/// In bytes: the most that is copied or compared in line if the length is constant, and compared if it is not.
const SHORT_CONSTANT: i64 = 32;
const SHORT: i64 = 16;
const WORD: i64 = 8;

#[derive(Clone, Copy)]
pub enum Array {
    Copy,
    StringOfChars,
    EqualStrings,
}

pub fn find(class: &[u8], name: &[u8]) -> Option<Array> {
    Some(match (class, name) {
        (b"java/lang/System", b"arraycopy") => Array::Copy,
        (b"java/lang/StringUTF16", b"toBytes") => Array::StringOfChars,
        (b"java/lang/StringLatin1", b"equals") => Array::EqualStrings,
        _ => return None,
    })
}

/// An array, and an index in it.
type Position = (Value, Value);

impl Builder<'_, '_> {
    pub(super) fn expand_array(&mut self, array: Array, call: &mut Call) -> Step<Expansion> {
        let is_hot = self.frequency() >= HOT;
        match (array, &call.arguments.clone()[..]) {
            (Array::Copy, &[source, from, target, to, count]) if is_hot => match self.array_type(source) {
                Some((element, storage))
                    if source == target
                        || storage != Storage::Ref && self.array_type(target) == Some((element, storage)) =>
                {
                    self.guard_ranges(&[(target, to), (source, from)], count)?;
                    self.copy_elements((target, to), (source, from), count, [storage; 2]);
                    Ok(Expansion::Result(None))
                }
                _ => Ok(Expansion::Declined),
            },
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
            (Array::EqualStrings, &[a, b]) if is_hot => self.compare_if_short(call, a, b),
            _ => Ok(Expansion::Declined),
        }
    }

    /// These checks are in view of the optimiser, as a kernel's are not.
    fn guard_ranges(&mut self, starts: &[Position], count: Value) -> Step {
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
        if let Some(bytes @ 1..=SHORT_CONSTANT) = self.graph.as_integer(bytes).filter(|_| read != Storage::Ref) {
            // All is read before anything is written, as the ranges may overlap. So may the last two pieces.
            let piece = [Storage::I8, Storage::I16, Storage::I32, Storage::I64][bytes.min(WORD).ilog2() as usize];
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

    /// Decides unless the arrays are of the same length and long. Their last word may start in the header, where two
    /// such arrays agree.
    fn compare_if_short(&mut self, call: &mut Call, a: Value, b: Value) -> Step<Expansion> {
        const BASE: i64 = array_base(0) as i64;
        const { assert!(BASE - WORD >= CLASS as i64) };
        self.guard_non_null(a)?;
        self.guard_non_null(b)?;
        let (mut unequal, mut long, lengths) = (Vec::new(), Vec::new(), [self.length_of(a), self.length_of(b)]);
        let same_length = self.continue_if(Test::new(lengths[0], Relation::Eq, lengths[1]), 0.6, &mut unequal);
        unequal.iter_mut().for_each(|edge| edge.values[0] = Some(self.int(0)));
        call.returns.append(&mut unequal);
        same_length?;

        let known = lengths.into_iter().find_map(|length| Some((length, self.graph.as_integer(length)?)));
        let (length, limit) = known.map_or((lengths[0], SHORT), |(length, known)| (length, known.min(SHORT_CONSTANT)));
        let test = Test::new(length, Relation::Le, self.int(limit as i32));
        if self.continue_if(test, 0.8, &mut long).is_ok() {
            let last = self.bytes_of(length, Storage::I8);
            let last = self.plus(last, BASE - WORD);
            let mut difference = self.word_difference(a, b, last);
            for at in (0..limit - WORD).step_by(WORD as usize) {
                let offset = self.graph.integer(Ty::Long, BASE + at);
                let offset = if known.is_some() { offset } else { self.binary(Binary::Min, offset, last) };
                let more = self.word_difference(a, b, offset);
                difference = self.binary(Binary::Or, difference, more);
            }
            let test = self.zero_test(difference, Relation::Eq);
            let equal = self.compare(test);
            call.returns.push(self.leave_with(Some(equal)));
        }
        self.merge(long).map(|_| Expansion::Declined)
    }

    fn word_difference(&mut self, a: Value, b: Value, offset: Value) -> Value {
        let [a, b] = [a, b].map(|array| self.load(raw(Storage::I64, Storage::I8), &[array, offset]));
        self.binary(Binary::Xor, a, b)
    }

    fn offset_of(&mut self, index: Value, storage: Storage) -> Value {
        let skipped = self.bytes_of(index, storage);
        self.plus(skipped, array_base(storage.shift()) as i64)
    }

    fn bytes_of(&mut self, elements: Value, storage: Storage) -> Value {
        let elements = self.unary(Unary::Convert, Ty::Long, elements);
        self.immediate(Binary::Shl, elements, storage.shift().into())
    }

    fn plus(&mut self, offset: Value, bytes: i64) -> Value {
        let bytes = self.graph.integer(Ty::Long, bytes);
        self.binary(Binary::Add, offset, bytes)
    }
}

/// An access of any width, at a byte offset in an array.
fn raw(storage: Storage, elements: Storage) -> Access {
    Access { address: Address::Offset, storage, ..Access::element(elements) }
}

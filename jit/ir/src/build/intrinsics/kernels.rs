//! Loops over arrays that the runtime has as leaf functions. Each takes its method's arguments and checks them itself.

use super::Expansion;
use crate::analysis::fold::Test;
use crate::build::calls::Call;
use crate::build::{Builder, Step};
use crate::{Alias, Binary, Op, Reason, Relation, Storage, Ty, Unary, Value};
use tubruk_abi::Leaf;
use tubruk_abi::call::DECLINED;
use tubruk_abi::object::array_base;
use tubruk_classfile::Kind;

/// A copy that runs less often for each entry to the root is not worth the code of its checks.
const HOT_COPY: f32 = 0.3;

#[derive(Clone, Copy)]
pub struct Kernel {
    leaf: Leaf,
    /// The argument whose elements it changes. A method that gives an array gives this one.
    output: Option<usize>,
}

pub fn find(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<Kernel> {
    let (leaf, output) = match (class, name) {
        (b"java/lang/System", b"arraycopy") => (Leaf::ArrayCopy, Some(2)),
        (b"jdk/internal/util/ArraysSupport", b"vectorizedMismatch") => (Leaf::Mismatch, None),
        (b"jdk/internal/util/ArraysSupport", b"vectorizedHashCode") => (Leaf::HashElements, None),
        (b"java/lang/StringCoding", b"countPositives") if descriptor == b"([BII)I" => (Leaf::CountPositives, None),
        (b"java/lang/StringCoding", b"implEncodeAsciiArray") => (Leaf::CompressAscii, Some(2)),
        (b"java/lang/StringCoding", b"implEncodeISOArray") => (Leaf::CompressLatin1, Some(2)),
        (b"java/lang/StringUTF16", b"compress") if descriptor.ends_with(b"I[BII)I") => (Leaf::CompressLatin1, Some(2)),
        (b"java/lang/StringLatin1", b"inflate") if descriptor.ends_with(b"II)V") => (Leaf::Inflate, Some(2)),
        (b"java/lang/StringLatin1", b"equals") => (Leaf::EqualBytes, None),
        (b"java/lang/StringLatin1", b"compareTo") if descriptor == b"([B[B)I" => (Leaf::CompareBytes, None),
        (b"java/lang/StringLatin1", b"indexOfChar") => (Leaf::IndexOfByte, None),
        (b"java/lang/StringLatin1", b"indexOf") if descriptor == b"([BI[BII)I" => (Leaf::IndexOfBytes, None),
        (b"java/math/BigInteger", b"implMulAdd") => (Leaf::MultiplyAdd, Some(0)),
        (b"java/math/BigInteger", b"implMultiplyToLen") => (Leaf::MultiplyDigits, Some(4)),
        (b"java/math/BigInteger", b"implSquareToLen") => (Leaf::SquareDigits, Some(2)),
        (b"java/math/BigInteger", b"implMontgomeryMultiply") => (Leaf::MontgomeryMultiply, Some(5)),
        (b"java/math/BigInteger", b"implMontgomerySquare") => (Leaf::MontgomerySquare, Some(4)),
        _ => return None,
    };
    Some(Kernel { leaf, output })
}

impl Builder<'_, '_> {
    pub(super) fn expand_kernel(&mut self, kernel: Kernel, call: &Call) -> Step<Expansion> {
        if kernel.leaf == Leaf::ArrayCopy
            && self.frequency() >= HOT_COPY
            && let Some((element, storage)) = self.array_type(call.arguments[0])
            && storage != Storage::Ref
            && self.array_type(call.arguments[2]) == Some((element, storage))
        {
            return self.copy_primitives(&call.arguments, storage).map(|()| Expansion::Result(None));
        }
        let result = self.call_kernel(kernel, &call.arguments);
        let declined = self.graph.integer(self.graph[result].ty, DECLINED);
        self.guard(Test::new(result, Relation::Ne, declined), Reason::Intrinsic)?;
        if let (Kind::Reference, Some(output)) = (call.result.kind, kernel.output) {
            return Ok(call.arguments[output].into());
        }
        let result = (call.result.kind != Kind::Void).then(|| self.unary(Unary::Convert, Ty::Int, result));
        result.into_iter().for_each(|result| self.limit_to_kind(result, call.result.kind));
        Ok(Expansion::Result(result))
    }

    /// `System.arraycopy` between arrays of one primitive type, with its checks in view of the optimiser.
    fn copy_primitives(&mut self, arguments: &[Value], storage: Storage) -> Step {
        let (count, sides) = (arguments[4], [(arguments[2], arguments[3]), (arguments[0], arguments[1])]);
        let signs = sides.iter().fold(count, |signs, side| self.binary(Binary::Or, signs, side.1));
        let test = self.zero_test(signs, Relation::Ge);
        self.guard(test, Reason::Intrinsic)?;
        for (array, start) in sides {
            self.guard_non_null(array)?;
            let test = Test::new(self.binary(Binary::Add, start, count), Relation::ULe, self.length_of(array));
            self.guard(test, Reason::Intrinsic)?;
        }
        let base = self.graph.integer(Ty::Long, array_base(storage.shift()) as i64);
        let [to, from] = sides.map(|(array, start)| {
            let skipped = self.bytes_of(start, storage);
            let offset = self.binary(Binary::Add, skipped, base);
            self.append(Op::AddressOf, Ty::Long, &[array, offset], None)
        });
        let bytes = self.bytes_of(count, storage);
        self.append(
            Op::Leaf { leaf: Leaf::CopyBytes, writes: Some(Alias::Elements(storage)) },
            Ty::Void,
            &[to, from, bytes],
            None,
        );
        Ok(())
    }

    fn bytes_of(&mut self, elements: Value, storage: Storage) -> Value {
        let elements = self.unary(Unary::Convert, Ty::Long, elements);
        self.immediate(Binary::Shl, elements, storage.shift().into())
    }

    /// As `System.arraycopy`, for arguments that are known to be right.
    pub(super) fn copy_elements(&mut self, arguments: &[Value]) {
        self.call_kernel(Kernel { leaf: Leaf::ArrayCopy, output: Some(2) }, arguments);
    }

    fn call_kernel(&mut self, Kernel { leaf, output }: Kernel, arguments: &[Value]) -> Value {
        let writes = output
            .map(|output| self.array_type(arguments[output]).map_or(Alias::Any, |array| Alias::Elements(array.1)));
        self.append(Op::Leaf { leaf, writes }, Ty::Long, arguments, None)
    }
}

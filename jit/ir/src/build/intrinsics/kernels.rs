//! Loops over arrays that the runtime has as leaf functions. Each takes its method's arguments and checks them itself.

use super::Expansion;
use crate::analysis::fold::Test;
use crate::build::calls::Call;
use crate::build::{Builder, Step};
use crate::{Alias, Op, Reason, Relation, Ty, Value};
use tubruk_abi::Leaf;
use tubruk_abi::call::DECLINED;
use tubruk_classfile::Kind;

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
        let result = self.call_kernel(kernel, &call.arguments);
        let declined = self.graph.integer(self.graph[result].ty, DECLINED);
        self.guard(Test::new(result, Relation::Ne, declined), Reason::Intrinsic)?;
        if let (Kind::Reference, Some(output)) = (call.result.kind, kernel.output) {
            return Ok(call.arguments[output].into());
        }
        let result = (call.result.kind != Kind::Void).then(|| self.unary(crate::Unary::Convert, Ty::Int, result));
        result.into_iter().for_each(|result| self.limit_to_kind(result, call.result.kind));
        Ok(Expansion::Result(result))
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

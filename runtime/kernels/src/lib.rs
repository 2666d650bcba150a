//! Loops over Java arrays that compiled code calls in place of library methods.
//!
//! A kernel neither collects nor throws. It checks its arguments first, and where its method might throw it does
//! nothing and gives [`DECLINED`], so that the interpreter can make the call.

mod array;
mod big;
mod copy;
mod numbers;
mod text;

use tubruk_abi::Leaf;
use tubruk_abi::call::DECLINED;

/// The VM's test that one class word is a subtype of another.
pub trait Subtyping {
    fn is_subtype(class: u32, target: u32) -> bool;
}

/// The address of a leaf function, if it is a kernel.
pub fn address<S: Subtyping>(leaf: Leaf) -> Option<usize> {
    let function = match leaf {
        Leaf::ArrayCopy => copy::array_copy::<S> as *const (),
        Leaf::Mismatch => copy::mismatch as *const (),
        Leaf::HashElements => numbers::hash_elements as *const (),
        Leaf::MultiplyAdd => numbers::multiply_add as *const (),
        Leaf::MultiplyDigits => big::multiply as *const (),
        Leaf::SquareDigits => big::square_digits as *const (),
        Leaf::MontgomeryMultiply => big::montgomery_multiply as *const (),
        Leaf::MontgomerySquare => big::montgomery_square as *const (),
        Leaf::CountPositives => text::count_positives as *const (),
        Leaf::CompressAscii => text::compress::<0x7f> as *const (),
        Leaf::CompressLatin1 => text::compress::<0xff> as *const (),
        Leaf::Inflate => text::inflate as *const (),
        Leaf::EqualBytes => text::equal_bytes as *const (),
        Leaf::CompareBytes => text::compare_bytes as *const (),
        Leaf::IndexOfByte => text::index_of_byte as *const (),
        Leaf::IndexOfBytes => text::index_of_bytes as *const (),
        _ => return None,
    };
    Some(function as usize)
}

#[inline(always)]
fn or_declined(kernel: impl FnOnce() -> Option<i64>) -> i64 {
    kernel().unwrap_or(DECLINED)
}

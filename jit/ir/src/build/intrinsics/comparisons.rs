//! Comparisons of byte arrays. The first word or two decide most, so those are compared in line and without a loop.
//!
//! A word ends with the last byte that matters. If there are few it starts in the header, where byte arrays of one
//! length agree.

use super::arrays::{Position, raw};
use super::{Expansion, HOT};
use crate::analysis::fold::Test;
use crate::build::calls::Call;
use crate::build::merge::Edge;
use crate::build::{Builder, Step};
use crate::{Binary, Relation, Storage, Ty, Unary, Value};
use tubruk_abi::object::{CLASS, array_base};

const BASE: i64 = array_base(0) as i64;
const WORD: i64 = 8;
const _: () = assert!(BASE - WORD >= CLASS as i64);

/// In bytes: the longest strings whose equality is decided in line, if the length is constant and if it is not.
const SHORT_CONSTANT: i64 = 32;
const SHORT: i64 = 16;

#[derive(Clone, Copy)]
pub enum Comparison {
    Equality,
    Order,
    Mismatch,
}

pub fn find(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<Comparison> {
    Some(match (class, name) {
        (b"java/lang/StringLatin1", b"equals") => Comparison::Equality,
        (b"java/lang/StringLatin1", b"compareTo") if descriptor == b"([B[B)I" => Comparison::Order,
        (b"jdk/internal/util/ArraysSupport", b"mismatch") if descriptor.starts_with(b"([B") => Comparison::Mismatch,
        _ => return None,
    })
}

impl Builder<'_, '_> {
    /// Leaves what it has not decided to the method's kernel.
    pub(super) fn expand_comparison(&mut self, comparison: Comparison, call: &mut Call) -> Step<Expansion> {
        let (zero, mut undecided) = (self.int(0), Vec::new());
        // Only the paths in `returns` and `undecided` go on.
        let _ = match (comparison, &call.arguments.clone()[..]) {
            _ if self.frequency() < HOT => return Ok(Expansion::Declined),
            (Comparison::Equality, &[a, b]) => self.equality(call, [a, b], &mut undecided),
            (Comparison::Order, &[a, b]) => self.order(call, [a, b], &mut undecided),
            (Comparison::Mismatch, &[a, b, count]) => {
                self.mismatch(call, [(a, zero), (b, zero)], count, &mut undecided)
            }
            (Comparison::Mismatch, &[a, i, b, j, count]) => {
                self.mismatch(call, [(a, i), (b, j)], count, &mut undecided)
            }
            _ => return Ok(Expansion::Declined),
        };
        self.merge(undecided).map(|_| Expansion::Declined)
    }

    fn lengths_of(&mut self, [a, b]: [Value; 2]) -> Step<[Value; 2]> {
        self.guard_non_null(a)?;
        self.guard_non_null(b)?;
        Ok([self.length_of(a), self.length_of(b)])
    }

    fn equality(&mut self, call: &mut Call, arrays: [Value; 2], long: &mut Vec<Edge>) -> Step {
        let lengths = self.lengths_of(arrays)?;
        self.return_if(call, Test::new(lengths[0], Relation::Ne, lengths[1]), 0.4, |builder| builder.int(0))?;
        let known = lengths.into_iter().find_map(|length| Some((length, self.graph.as_integer(length)?)));
        let (length, limit) = known.map_or((lengths[0], SHORT), |(length, known)| (length, known.min(SHORT_CONSTANT)));
        let test = Test::new(length, Relation::Le, self.int(limit as i32));
        self.continue_if(test, 0.8, long)?;

        let mut differences = self.graph.integer(Ty::Long, 0);
        for end in (1..=(limit + WORD - 1) / WORD).map(|words| words * WORD) {
            let end = if end < limit { self.immediate(Binary::Min, length, end as i32) } else { length };
            let [a, b] = arrays.map(|array| self.word_before((array, end)));
            let difference = self.binary(Binary::Xor, a, b);
            differences = self.binary(Binary::Or, difference, differences);
        }
        let test = self.zero_test(differences, Relation::Eq);
        let equal = self.compare(test);
        call.returns.push(self.leave_with(Some(equal)));
        Ok(())
    }

    fn order(&mut self, call: &mut Call, arrays: [Value; 2], long: &mut Vec<Edge>) -> Step {
        let (lengths, zero) = (self.lengths_of(arrays)?, self.int(0));
        let count = self.binary(Binary::Min, lengths[0], lengths[1]);
        let words = self.first_words(arrays.map(|array| (array, zero)), count);
        self.return_if(call, Test::new(words[0], Relation::Ne, words[1]), 0.7, |builder| {
            let index = builder.first_difference(words);
            let skipped = builder.immediate(Binary::Shl, index, 3);
            let [a, b] = words.map(|word| {
                let rest = builder.binary(Binary::UShr, word, skipped);
                let rest = builder.unary(Unary::Convert, Ty::Int, rest);
                builder.immediate(Binary::And, rest, 0xff)
            });
            builder.binary(Binary::Sub, a, b)
        })?;
        let result = self.binary(Binary::Sub, lengths[0], lengths[1]);
        self.return_if_one_word(call, count, result, long)
    }

    fn mismatch(&mut self, call: &mut Call, starts: [Position; 2], count: Value, long: &mut Vec<Edge>) -> Step {
        self.guard_ranges(&starts, count)?;
        let words = self.first_words(starts, count);
        self.return_if(call, Test::new(words[0], Relation::Ne, words[1]), 0.5, |builder| {
            builder.first_difference(words)
        })?;
        let none = self.int(-1);
        self.return_if_one_word(call, count, none, long)
    }

    fn return_if_one_word(&mut self, call: &mut Call, count: Value, result: Value, long: &mut Vec<Edge>) -> Step {
        let test = Test::new(count, Relation::Le, self.int(WORD as i32));
        self.continue_if(test, 0.5, long)?;
        call.returns.push(self.leave_with(Some(result)));
        Ok(())
    }

    fn word_before(&mut self, (array, end): Position) -> Value {
        let end = self.unary(Unary::Convert, Ty::Long, end);
        let offset = self.plus(end, BASE - WORD);
        self.load(raw(Storage::I64, Storage::I8), &[array, offset])
    }

    /// The first of `count` bytes from each start, lowest first, with zeros after them.
    fn first_words(&mut self, starts: [Position; 2], count: Value) -> [Value; 2] {
        let (count, word) = (self.immediate(Binary::Min, count, WORD as i32), self.int(WORD as i32));
        let missing = self.binary(Binary::Sub, word, count);
        // One shift could not clear a whole word.
        let half = self.immediate(Binary::Shl, missing, 2);
        starts.map(|(array, start)| {
            let end = self.binary(Binary::Add, start, count);
            let word = self.word_before((array, end));
            let word = self.binary(Binary::UShr, word, half);
            self.binary(Binary::UShr, word, half)
        })
    }

    fn first_difference(&mut self, [a, b]: [Value; 2]) -> Value {
        let difference = self.binary(Binary::Xor, a, b);
        let bit = self.unary(Unary::TrailingZeros, Ty::Long, difference);
        let bit = self.unary(Unary::Convert, Ty::Int, bit);
        self.immediate(Binary::UShr, bit, 3)
    }
}

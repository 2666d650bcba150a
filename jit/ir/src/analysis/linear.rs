//! Sums of multiples of integer values, which show how indices and limits are related.

use super::dominators::Dominators;
use super::knowledge::Knowledge;
use super::range::Range;
use crate::{Binary, Graph, Op, Ty, Unary, Value};
use smallvec::SmallVec;

/// How far up its inputs a value is taken apart.
const DEPTH: u32 = 6;
/// No term of a modest sum is larger, so that the sum fits a `Long`.
pub const MAX_TERM: i64 = 1 << 40;
const MAX_FACTOR: u64 = 1 << 18;
const MAX_TERMS: usize = 8;

/// Values in ascending order, each with a factor that is not zero.
pub type Terms = SmallVec<[(Value, i64); 3]>;

/// Its arithmetic wraps at 64 bits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    pub terms: Terms,
    pub constant: i64,
}

/// What a value's own inputs say of its range.
pub fn range_of(graph: &Graph, value: Value) -> Range {
    Knowledge::new(Dominators::new(graph.entry)).range(graph, value)
}

impl Linear {
    pub fn number(constant: i64) -> Linear {
        Linear { terms: Terms::new(), constant }
    }

    pub fn term(graph: &Graph, value: Value) -> Linear {
        let opaque = || Linear { terms: Terms::from_slice(&[(value, 1)]), constant: 0 };
        graph.as_integer(value).map_or_else(opaque, Linear::number)
    }

    /// A sum that equals the value as a whole number.
    pub fn exact(graph: &Graph, value: Value) -> Linear {
        let node = &graph[value];
        match node.op {
            Op::Unary(Unary::Convert) if node.ty == Ty::Long && graph[node.inputs[0]].ty == Ty::Int => {
                return Linear::exact(graph, node.inputs[0]);
            }
            Op::Binary(Binary::Add) => {
                if let Some(addend) = graph.as_integer(node.inputs[1])
                    && range_of(graph, node.inputs[0]).apply(Binary::Add, Range::new(addend, addend), node.ty).is_some()
                {
                    return Linear::term(graph, node.inputs[0]).offset(addend);
                }
            }
            _ => {}
        }
        Linear::term(graph, value)
    }

    /// A sum that wraps to the value in its type. Only the nodes that `opens` accepts are taken apart.
    pub fn wrapping(graph: &Graph, value: Value, opens: &impl Fn(Value) -> bool) -> Linear {
        let mut sum = Linear::default();
        sum.gather(graph, value, 1, opens, DEPTH);
        if graph[value].ty == Ty::Int {
            sum.constant = (sum.constant as i32).into();
        }
        sum
    }

    fn gather(&mut self, graph: &Graph, value: Value, factor: i64, opens: &impl Fn(Value) -> bool, depth: u32) {
        if let Some(number) = graph.as_integer(value) {
            self.constant = self.constant.wrapping_add(number.wrapping_mul(factor));
            return;
        }
        let node = &graph[value];
        let right = node.inputs.get(1).and_then(|&right| graph.as_integer(right));
        let factors: &[i64] = match (node.op, right) {
            _ if depth == 0 || !opens(value) => return self.add_term(value, factor),
            (Op::Binary(Binary::Add), _) => &[1, 1],
            (Op::Binary(Binary::Sub), _) => &[1, -1],
            (Op::Unary(Unary::Neg), _) => &[-1],
            (Op::Binary(Binary::Mul), Some(multiple)) => &[multiple],
            (Op::Binary(Binary::Shl), Some(count @ 0..31)) => &[1 << count],
            _ => return self.add_term(value, factor),
        };
        for (&input, inner) in node.inputs.iter().zip(factors) {
            self.gather(graph, input, factor.wrapping_mul(*inner), opens, depth - 1);
        }
    }

    fn add_term(&mut self, value: Value, factor: i64) {
        match self.terms.binary_search_by_key(&value, |term| term.0) {
            Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(factor),
            Err(at) => self.terms.insert(at, (value, factor)),
        }
        self.terms.retain(|term| term.1 != 0);
    }

    /// `self + other * factor`
    pub fn plus(&self, other: &Linear, factor: i64) -> Linear {
        let mut sum = self.offset(other.constant.wrapping_mul(factor));
        other.terms.iter().for_each(|&(value, inner)| sum.add_term(value, inner.wrapping_mul(factor)));
        sum
    }

    pub fn minus(&self, other: &Linear) -> Linear {
        self.plus(other, -1)
    }

    pub fn times(&self, factor: i64) -> Linear {
        Linear::default().plus(self, factor)
    }

    pub fn offset(&self, addend: i64) -> Linear {
        Linear { terms: self.terms.clone(), constant: self.constant.wrapping_add(addend) }
    }

    pub fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Whether it and its parts fit a `Long`, as long as no term is beyond [`MAX_TERM`]. So does the product of a modest
    /// sum and a modest factor, before it is judged in turn.
    pub fn is_modest(&self) -> bool {
        self.terms.len() <= MAX_TERMS
            && self.terms.iter().all(|term| is_modest_factor(term.1))
            && self.constant.unsigned_abs() <= 4 * MAX_TERM as u64
    }

    /// Whether a modest sum is never negative, always so, or neither.
    pub fn is_natural(&self, graph: &Graph) -> Option<bool> {
        let (mut low, mut high) = (i128::from(self.constant), i128::from(self.constant));
        for &(value, factor) in &self.terms {
            let range = range_of(graph, value);
            let [a, b] = [range.low, range.high].map(|end| i128::from(end) * i128::from(factor));
            (low, high) = (low + a.min(b), high + a.max(b));
        }
        (low >= 0 || high < 0).then_some(low >= 0)
    }
}

pub fn is_modest_factor(factor: i64) -> bool {
    factor.unsigned_abs() <= MAX_FACTOR
}

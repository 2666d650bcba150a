//! Intervals of integers, and the possible outcomes of a comparison.

use crate::{Binary, Relation, Storage, Ty};

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    pub const LENGTH: Range = Range::new(0, i32::MAX as i64);

    pub const fn new(low: i64, high: i64) -> Range {
        Range { low, high }
    }

    pub fn of_type(ty: Ty) -> Range {
        Range::of_storage(if ty == Ty::Long { Storage::I64 } else { Storage::I32 })
    }

    pub fn of_storage(storage: Storage) -> Range {
        match storage {
            Storage::I8 => Range::new(i8::MIN.into(), i8::MAX.into()),
            Storage::U8 => Range::new(0, u8::MAX.into()),
            Storage::I16 => Range::new(i16::MIN.into(), i16::MAX.into()),
            Storage::U16 => Range::new(0, u16::MAX.into()),
            Storage::I32 => Range::new(i32::MIN.into(), i32::MAX.into()),
            _ => Range::new(i64::MIN, i64::MAX),
        }
    }

    pub fn within(self, outer: Range) -> bool {
        outer.low <= self.low && self.high <= outer.high
    }

    pub fn intersect(self, other: Range) -> Range {
        Range::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn union(self, other: Range) -> Range {
        Range::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The range of `self op right`, if it is narrower than the type's.
    pub fn apply(self, op: Binary, right: Range, ty: Ty) -> Option<Range> {
        let bits = if ty == Ty::Long { 64 } else { 32 };
        let count = (right.low == right.high).then_some(right.low as u32 % bits);
        let result = match op {
            Binary::Add => Range::new(self.low.checked_add(right.low)?, self.high.checked_add(right.high)?),
            Binary::Sub => Range::new(self.low.checked_sub(right.high)?, self.high.checked_sub(right.low)?),
            Binary::Mul => {
                let corners =
                    [self.low, self.high].into_iter().flat_map(|a| [right.low, right.high].map(|b| a.checked_mul(b)));
                corners.map(|corner| Some(Range::new(corner?, corner?))).reduce(|a, b| Some(a?.union(b?)))??
            }
            Binary::Shl if count? < 62 => return self.apply(Binary::Mul, Range::new(1 << count?, 1 << count?), ty),
            Binary::Div if right.low > 0 && self.low >= 0 => Range::new(0, self.high / right.low),
            Binary::And => {
                Range::new(0, [self, right].iter().filter(|side| side.low >= 0).map(|side| side.high).min()?)
            }
            Binary::Or | Binary::Xor if self.low >= 0 && right.low >= 0 => {
                Range::new(0, i64::MAX >> ((self.high | right.high | 1).leading_zeros() - 1))
            }
            Binary::Shr => Range::new(self.low >> count?, self.high >> count?),
            Binary::UShr if self.low >= 0 => Range::new(self.low >> count?, self.high >> count?),
            Binary::UShr if count? > 0 => Range::new(0, (u64::MAX >> (64 - bits + count?)) as i64),
            Binary::Rem if right.low > 0 => Range::new(if self.low >= 0 { 0 } else { 1 - right.high }, right.high - 1),
            Binary::Min => Range::new(self.low.min(right.low), self.high.min(right.high)),
            Binary::Max => Range::new(self.low.max(right.low), self.high.max(right.high)),
            _ => return None,
        };
        result.within(Range::of_type(ty)).then_some(result)
    }

    /// What is left of this range when its value has `relation` to one in `right`.
    pub fn narrowed(self, relation: Relation, right: Range) -> Range {
        let Range { low, high } = self;
        self.intersect(match relation {
            Relation::Eq => right,
            Relation::Ne if right == Range::new(low, low) => Range::new(low.saturating_add(1), high),
            Relation::Ne if right == Range::new(high, high) => Range::new(low, high.saturating_sub(1)),
            Relation::Lt => Range::new(low, right.high.saturating_sub(1)),
            Relation::Le => Range::new(low, right.high),
            Relation::Gt => Range::new(right.low.saturating_add(1), high),
            Relation::Ge => Range::new(right.low, high),
            Relation::ULt if right.low >= 0 => Range::new(0, right.high.saturating_sub(1)),
            Relation::ULe if right.low >= 0 => Range::new(0, right.high),
            Relation::UGt if low >= 0 => Range::new(right.low.max(0).saturating_add(1), high),
            _ => self,
        })
    }
}

/// A set of the ways in which two values can compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcomes(u8);

const EQUAL: u8 = 1;
const LESS: u8 = 2;
const GREATER: u8 = 4;
/// Less as signed integers but greater as unsigned.
const LESS_BY_SIGN: u8 = 8;
const GREATER_BY_SIGN: u8 = 16;
const UNORDERED: u8 = 32;

impl Outcomes {
    pub fn any(ty: Ty) -> Outcomes {
        Outcomes(Outcomes::of(Relation::Ne, ty).0 | EQUAL)
    }

    pub fn of(relation: Relation, ty: Ty) -> Outcomes {
        let (less, greater, below, above) = if ty.is_float() {
            (LESS, GREATER, LESS | UNORDERED, GREATER | UNORDERED)
        } else {
            (LESS | LESS_BY_SIGN, GREATER | GREATER_BY_SIGN, LESS | GREATER_BY_SIGN, GREATER | LESS_BY_SIGN)
        };
        Outcomes(match relation {
            Relation::Eq => EQUAL,
            Relation::Ne => below | above,
            Relation::Lt => less,
            Relation::Le => less | EQUAL,
            Relation::Gt => greater,
            Relation::Ge => greater | EQUAL,
            Relation::ULt => below,
            Relation::ULe => below | EQUAL,
            Relation::UGt => above,
            Relation::UGe => above | EQUAL,
        })
    }

    pub fn of_ranges(a: Range, b: Range) -> Outcomes {
        let cases = [
            (a.low <= b.high && b.low <= a.high, EQUAL),
            (a.low < b.high && (a.high >= 0 || b.low < 0), LESS),
            (a.high > b.low && (b.high >= 0 || a.low < 0), GREATER),
            (a.low < 0 && b.high >= 0, LESS_BY_SIGN),
            (b.low < 0 && a.high >= 0, GREATER_BY_SIGN),
        ];
        Outcomes(cases.iter().filter(|case| case.0).map(|case| case.1).sum())
    }

    pub fn of_floats(a: f64, b: f64) -> Outcomes {
        Outcomes(a.partial_cmp(&b).map_or(UNORDERED, |order| [LESS, EQUAL, GREATER][(order as i8 + 1) as usize]))
    }

    pub fn intersect(self, other: Outcomes) -> Outcomes {
        Outcomes(self.0 & other.0)
    }

    /// Whether the relation holds, if all these outcomes agree on it.
    pub fn decide(self, relation: Relation, ty: Ty) -> Option<bool> {
        let holding = self.intersect(Outcomes::of(relation, ty));
        if holding == self { Some(true) } else { (holding.0 == 0).then_some(false) }
    }
}

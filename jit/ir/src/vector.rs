//! Operations on 128-bit vectors. Only the loop vectoriser makes them, and none lives across a safepoint.

use crate::{Binary, Relation, Storage, Ty, Unary};

/// What each lane of a vector holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Lane {
    /// For a number.
    pub fn of(ty: Ty) -> Option<Lane> {
        match ty {
            Ty::Int => Some(Lane::I32),
            Ty::Long => Some(Lane::I64),
            Ty::Float => Some(Lane::F32),
            Ty::Double => Some(Lane::F64),
            _ => None,
        }
    }

    pub fn of_storage(storage: Storage) -> Lane {
        match storage {
            Storage::F32 => Lane::F32,
            Storage::F64 => Lane::F64,
            _ => [Lane::I8, Lane::I16, Lane::I32, Lane::I64][usize::from(storage.shift())],
        }
    }

    pub fn bits(self) -> i64 {
        match self {
            Lane::I8 => 8,
            Lane::I16 => 16,
            Lane::I32 | Lane::F32 => 32,
            Lane::I64 | Lane::F64 => 64,
        }
    }

    /// How many a vector has.
    pub fn count(self) -> i64 {
        128 / self.bits()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Lane::F32 | Lane::F64)
    }

    /// The integer lane of the same size.
    pub fn as_integer(self) -> Lane {
        match self {
            Lane::F32 => Lane::I32,
            Lane::F64 => Lane::I64,
            integer => integer,
        }
    }
}

/// A load or store of a vector is an ordinary one with a vector's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vector {
    /// `[number]`: truncated, in every lane.
    Splat,
    /// `[]`: lane `n` is `first + n * step`.
    Ramp {
        first: i32,
        step: i32,
    },
    /// `[vector]`: one lane, as a number.
    Extract(u8),
    /// A conversion keeps the size of the lanes.
    Unary(Unary),
    /// A shift's count is one `Int`, taken modulo the size of the lanes.
    Binary(Binary),
    FusedMultiplyAdd,
    /// `[a, b]`: all ones in the lanes where the relation holds, and zeros in the others.
    Compare(Relation),
    /// `[mask, where it is set, where it is not]`
    Blend,
    /// `[vector]`: half its lanes, converted to twice the size.
    Widen {
        high: bool,
        signed: bool,
    },
    /// `[low, high]`: the lanes of both, converted to half the size as Java does.
    Narrow,
}

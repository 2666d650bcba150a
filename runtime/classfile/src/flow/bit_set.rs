//! A set of small numbers with a fixed capacity.

use smallvec::{SmallVec, smallvec};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct BitSet(SmallVec<[u64; 2]>);

impl BitSet {
    pub fn new(capacity: usize) -> Self {
        Self(smallvec![0; capacity.div_ceil(64)])
    }

    #[inline]
    pub fn contains(&self, number: usize) -> bool {
        self.0.get(number / 64).is_some_and(|word| word >> (number % 64) & 1 != 0)
    }

    /// Numbers beyond the capacity are ignored.
    #[inline]
    pub fn set(&mut self, number: usize, present: bool) {
        if let Some(word) = self.0.get_mut(number / 64) {
            *word = *word & !(1 << (number % 64)) | u64::from(present) << (number % 64);
        }
    }

    /// The members in increasing order.
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let rest = |bits: u64| (bits != 0).then_some(bits);
            std::iter::successors(rest(word), move |bits| rest(bits & (bits - 1)))
                .map(move |bits| 64 * index + bits.trailing_zeros() as usize)
        })
    }

    /// Returns whether the set changed.
    pub fn union_with(&mut self, other: &Self) -> bool {
        self.combine(other, |ours, theirs| ours | theirs)
    }

    /// Returns whether the set changed.
    pub fn intersect_with(&mut self, other: &Self) -> bool {
        self.combine(other, |ours, theirs| ours & theirs)
    }

    pub fn subtract(&mut self, other: &Self) {
        self.combine(other, |ours, theirs| ours & !theirs);
    }

    fn combine(&mut self, other: &Self, operation: impl Fn(u64, u64) -> u64) -> bool {
        let mut changed = false;
        for (ours, &theirs) in self.0.iter_mut().zip(&other.0) {
            let combined = operation(*ours, theirs);
            changed |= std::mem::replace(ours, combined) != combined;
        }
        changed
    }
}

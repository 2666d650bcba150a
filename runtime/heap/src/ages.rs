//! How many bytes of each age are in a survivor space, and the age at which to promote as a result.

use tubruk_abi::object::mark::MAX_AGE;

/// What outlives this many collections nearly always outlives fifteen, so further copies are wasted.
pub const MAX_TENURING_THRESHOLD: u32 = 6;

#[derive(Default)]
pub struct AgeTable([usize; MAX_AGE as usize + 1]);

impl AgeTable {
    #[inline(always)]
    pub fn add(&mut self, age: u32, size: usize) {
        self.0[(age & MAX_AGE) as usize] += size;
    }

    /// The lowest age at which the objects up to that age fill more than half of a survivor space.
    pub fn tenuring_threshold(&self, capacity: usize) -> u32 {
        let mut total = 0;
        let crowded = |&age: &u32| {
            total += self.0[age as usize];
            total > capacity / 2
        };
        (1..MAX_TENURING_THRESHOLD).find(crowded).unwrap_or(MAX_TENURING_THRESHOLD)
    }
}

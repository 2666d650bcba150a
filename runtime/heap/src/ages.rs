//! How many bytes of each age are in a survivor space, and the age at which to promote as a result.

use tubruk_abi::object::mark::MAX_AGE;

#[derive(Default)]
pub struct AgeTable([usize; MAX_AGE as usize + 1]);

impl AgeTable {
    #[inline(always)]
    pub fn add(&mut self, age: u32, size: usize) {
        self.0[(age & MAX_AGE) as usize] += size;
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(total, size)| *total += size);
    }

    /// The lowest age at which the objects up to that age take more than `target` bytes, but at most `max`.
    pub fn tenuring_threshold(&self, target: usize, max: u32) -> u32 {
        let mut total = 0;
        let crowded = |&age: &u32| {
            total += self.0[age as usize];
            total > target
        };
        (1..max).find(crowded).unwrap_or(max)
    }
}

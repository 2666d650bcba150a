//! A thread's lock stack: an entry for each time that it has entered an object.
//!
//! Generated code takes an entry for an object's last unless the one below is the same. So the entries of an object
//! that is not biased are always next to each other.

use std::cell::Cell;

use tubruk_abi::thread::LOCK_STACK_SIZE;

use crate::ThreadData;

/// That of the current thread, or of a stopped one.
#[derive(Clone, Copy)]
pub(super) struct LockStack<'t>(&'t ThreadData);

impl<'t> LockStack<'t> {
    pub fn of(thread: &'t ThreadData) -> Self {
        Self(thread)
    }

    pub fn has_room(self, entries: usize) -> bool {
        self.0.head.lock_count.get() + entries <= LOCK_STACK_SIZE
    }

    pub fn holds(self, object: usize) -> bool {
        self.0.lock_stack().iter().rev().any(|entry| entry.get() == object)
    }

    /// Each once, oldest first.
    pub fn objects(self) -> Vec<usize> {
        let entries = self.0.lock_stack();
        let is_first = |&(index, entry): &(usize, &Cell<usize>)| !entries[..index].contains(entry);
        entries.iter().enumerate().filter(is_first).map(|(_, entry)| entry.get()).collect()
    }

    /// Brings the object's entries together at the top, with `entries` more.
    pub fn add(self, object: usize, entries: usize) {
        let total = self.remove(object, usize::MAX) + entries;
        let count = self.0.head.lock_count.get();
        self.0.head.locks[count + 1..][..total].iter().for_each(|entry| entry.set(object));
        self.0.head.lock_count.set(count + total);
    }

    /// Removes up to `limit` of the object's entries, and says how many.
    pub fn remove(self, object: usize, limit: usize) -> usize {
        let (entries, mut removed) = (self.0.lock_stack(), 0);
        for (index, entry) in entries.iter().enumerate() {
            if entry.get() == object && removed < limit {
                removed += 1;
            } else {
                entries[index - removed].set(entry.get());
            }
        }
        self.0.head.lock_count.set(entries.len() - removed);
        removed
    }
}

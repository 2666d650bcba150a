//! Roots that belong to no thread or class, such as JNI's global references.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::Handle;

const FIRST_CHUNK_SLOTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Strong,
    /// Cleared when a phantom reference would be.
    Weak,
}

struct Table {
    /// Each is twice the size of the last. A free slot holds zero.
    chunks: Vec<&'static [AtomicUsize]>,
    free: Vec<&'static AtomicUsize>,
}

static TABLES: [Mutex<Table>; 2] = [const { Mutex::new(Table { chunks: Vec::new(), free: Vec::new() }) }; _];

/// A root that lasts until it is dropped.
#[derive(Debug)]
pub struct Global {
    slot: &'static AtomicUsize,
    strength: Strength,
}

impl Global {
    pub fn new(object: Handle, strength: Strength) -> Self {
        let mut table = TABLES[strength as usize].lock();
        if table.free.is_empty() {
            let chunk =
                (0..FIRST_CHUNK_SLOTS << table.chunks.len()).map(|_| AtomicUsize::new(0)).collect::<Vec<_>>().leak();
            table.chunks.push(chunk);
            table.free.extend(chunk.iter().rev());
        }
        let slot = table.free.pop().expect("the table has grown");
        slot.store(object.address(), Relaxed);
        Self { slot, strength }
    }

    /// `None` once a weak root's object is dead. Copy a weak root's handle to a local one before the next safepoint.
    pub fn handle(&self) -> Option<Handle> {
        if self.strength == Strength::Weak {
            tubruk_heap::keep_alive(self.slot.load(Relaxed));
        }
        Handle::of_root(self.slot)
    }

    pub fn into_slot(self) -> &'static AtomicUsize {
        std::mem::ManuallyDrop::new(self).slot
    }

    /// Takes back a slot from [`Global::into_slot`]. `None` if it is of another strength or no global at all.
    pub fn from_slot(slot: &'static AtomicUsize, strength: Strength) -> Option<Self> {
        let is_ours = TABLES[strength as usize].lock().chunks.iter().any(|it| it.as_ptr_range().contains(&(slot as _)));
        is_ours.then(|| Self { slot, strength })
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        let mut table = TABLES[self.strength as usize].lock();
        self.slot.store(0, Relaxed);
        table.free.push(self.slot);
    }
}

pub(super) fn for_each(strength: Strength, action: impl FnMut(&'static AtomicUsize)) {
    TABLES[strength as usize]
        .lock()
        .chunks
        .iter()
        .flat_map(|it| it.iter())
        .filter(|it| it.load(Relaxed) != 0)
        .for_each(action);
}

//! A thread's stack of local handles. It grows in chunks, so that slots never move.

use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::Handle;

const CHUNK_SLOTS: usize = 128;

type Chunk = [AtomicUsize; CHUNK_SLOTS];

/// A height of the stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct HandleMark(usize);

#[derive(Default)]
pub(super) struct HandleStack {
    count: Cell<usize>,
    chunks: UnsafeCell<Vec<&'static Chunk>>,
}

impl HandleStack {
    #[inline]
    fn chunks(&self) -> &[&'static Chunk] {
        // SAFETY: only `grow` changes the vector, on the owning thread, and no slice is kept across it.
        unsafe { &*self.chunks.get() }
    }

    #[cold]
    fn grow(&self) -> &'static Chunk {
        let chunk = Box::leak(Box::new([const { AtomicUsize::new(0) }; CHUNK_SLOTS]));
        // SAFETY: see `chunks`.
        unsafe { (*self.chunks.get()).push(chunk) };
        chunk
    }

    #[inline]
    pub fn push(&self, address: usize) -> Handle {
        let index = self.count.replace(self.count.get() + 1);
        let chunk = self.chunks().get(index / CHUNK_SLOTS).copied().unwrap_or_else(|| self.grow());
        let slot = &chunk[index % CHUNK_SLOTS];
        slot.store(address, Relaxed);
        Handle::of_filled(slot)
    }

    #[inline]
    pub fn mark(&self) -> HandleMark {
        HandleMark(self.count.get())
    }

    #[inline]
    pub fn release(&self, mark: HandleMark) {
        self.count.set(mark.0);
    }

    pub fn delete(&self, handle: Handle, floor: HandleMark) {
        if self.contains(handle) {
            handle.slot().store(0, Relaxed);
        }
        let is_live = |&index: &usize| self.chunks()[index / CHUNK_SLOTS][index % CHUNK_SLOTS].load(Relaxed) != 0;
        let floor = floor.0.min(self.count.get());
        self.count.set((floor..self.count.get()).rfind(is_live).map_or(floor, |top| top + 1));
    }

    pub fn contains(&self, handle: Handle) -> bool {
        let used = &self.chunks()[..self.count.get().div_ceil(CHUNK_SLOTS)];
        used.iter().rev().any(|chunk| chunk.as_ptr_range().contains(&std::ptr::from_ref(handle.slot())))
    }

    pub fn slots(&self) -> impl Iterator<Item = &AtomicUsize> {
        self.chunks().iter().flat_map(|chunk| chunk.iter()).take(self.count.get())
    }
}

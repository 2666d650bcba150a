//! A thread's stack of local handles. It grows in chunks, so that slots never move.

use std::cell::{Cell, RefCell, UnsafeCell};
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
    /// Where the newest local frame of native code starts. Java code makes no handles, so calls of it set this.
    floor: Cell<usize>,
    /// How many local frames the running native code has pushed.
    pushed: Cell<usize>,
    /// The floor below each pushed frame.
    covered: RefCell<Vec<usize>>,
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

    /// For a thread that has ended.
    pub fn clear(&self) {
        [&self.count, &self.floor, &self.pushed].iter().for_each(|cell| cell.set(0));
        self.covered.take();
    }

    #[inline]
    pub fn begin_locals(&self) -> (usize, usize) {
        (self.floor.replace(self.count.get()), self.pushed.take())
    }

    #[inline]
    pub fn end_locals(&self, (floor, pushed): (usize, usize)) {
        self.floor.set(floor);
        self.pushed.set(pushed);
    }

    #[inline]
    pub fn try_drop_locals(&self) -> bool {
        let is_tidy = self.pushed.get() == 0;
        if is_tidy {
            self.count.set(self.floor.get());
        }
        is_tidy
    }

    pub fn push_frame(&self) {
        self.covered.borrow_mut().push(self.floor.replace(self.count.get()));
        self.pushed.update(|count| count + 1);
    }

    pub fn pop_frame(&self) {
        if let Some(floor) = self.covered.borrow_mut().pop_if(|_| self.pushed.get() != 0) {
            self.count.set(self.floor.replace(floor));
            self.pushed.update(|count| count - 1);
        }
    }

    pub fn delete(&self, handle: Handle) {
        if self.contains(handle) {
            handle.slot().store(0, Relaxed);
        }
        let is_live = |&index: &usize| self.chunks()[index / CHUNK_SLOTS][index % CHUNK_SLOTS].load(Relaxed) != 0;
        let floor = self.floor.get().min(self.count.get());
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

//! The operations and sites of a method, as they are written.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicBool;

use smallvec::SmallVec;

use crate::code::{Code, Layout, Neighbours, Site, SiteKind};
use crate::format::handler::Handler;
use crate::format::operands::WORD;
use crate::handlers;

/// Most methods fit inline, so that only the result is allocated.
#[derive(Default)]
pub(super) struct Output {
    words: SmallVec<[u64; 256]>,
    /// The offset and the handler's index of each operation.
    operations: SmallVec<[(u32, u16); 128]>,
    sites: SmallVec<[(u32, u32, SiteKind); 64]>,
}

impl Output {
    /// Of the next operation, in bytes.
    #[inline]
    pub fn offset(&self) -> u32 {
        (self.words.len() * WORD) as u32
    }

    /// Adds an operation whose layout is `T`. Yields its offset.
    #[inline]
    pub fn emit<T>(&mut self, handler: Handler, operands: T) -> u32 {
        let offset = self.offset();
        self.extend_to(offset as usize + size_of::<T>());
        self.write(offset as usize, operands);
        self.write(offset as usize, handler.address());
        self.operations.push((offset, handler.index() as u16));
        offset
    }

    /// Adds zeros up to the first word boundary from the byte `end`.
    #[inline]
    pub fn extend_to(&mut self, end: usize) {
        while self.words.len() * WORD < end {
            self.words.push(0);
        }
    }

    /// Overwrites part of an operation with plain data.
    #[inline]
    pub fn write<T>(&mut self, offset: usize, value: T) {
        assert!(offset + size_of::<T>() <= self.words.len() * WORD);
        // SAFETY: the range is within the words. They are only ever copied or read by field, so padding does no harm.
        unsafe { self.words.as_mut_ptr().byte_add(offset).cast::<T>().write_unaligned(value) };
    }

    /// Drops the operations from `offset` on, which have no sites.
    pub fn truncate(&mut self, offset: u32) {
        self.words.truncate(offset as usize / WORD);
        while self.operations.last().is_some_and(|&(last, _)| last >= offset) {
            self.operations.pop();
        }
    }

    /// Describes the next operation.
    #[inline]
    pub fn add_site(&mut self, position: u32, kind: SiteKind) {
        self.sites.push((self.offset(), position, kind));
    }

    /// Whether a site was added since the last operation.
    pub fn has_open_site(&self) -> bool {
        self.sites.last().is_some_and(|&(offset, ..)| offset == self.offset())
    }

    /// Pairs the operations that need no resolution. `link` does so for the rest.
    fn pair_operations(&mut self) {
        for [(offset, first), (_, second)] in self.operations.array_windows().copied() {
            if let Some(pair) = handlers::pair(first.into(), second.into()) {
                self.words[offset as usize / WORD] = pair as u64;
            }
        }
    }

    fn sites(&self) -> Box<[Site]> {
        let (mut index, start) = (0, |index: usize| self.operations.get(index).map(|&(offset, _)| offset));
        let site = |&(offset, position, kind): &(u32, u32, SiteKind)| {
            while start(index).is_some_and(|start| start < offset) {
                index += 1;
            }
            let words = |neighbour| start(neighbour).map_or(0, |start| start.abs_diff(offset) as usize / WORD);
            let neighbours = Neighbours::new(words(index.wrapping_sub(1)), words(index + 1));
            Site { offset, position, kind, neighbours, threw: AtomicBool::new(false) }
        };
        self.sites.iter().map(site).collect()
    }

    pub fn finish(&mut self, layout: Layout, is_synchronized: bool) -> Code {
        self.pair_operations();
        Code {
            words: self.words.iter().copied().map(UnsafeCell::new).collect(),
            sites: self.sites(),
            catches: Box::default(),
            bcis: Box::default(),
            layout,
            is_synchronized,
            tracks_monitors: false,
            references: Default::default(),
            observations: Default::default(),
        }
    }
}

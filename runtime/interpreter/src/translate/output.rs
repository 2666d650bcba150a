//! The operations and sites of a method, as they are written.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicBool;

use smallvec::SmallVec;

use crate::code::{Code, Layout, Site, SiteKind};
use crate::format::handler::Handler;
use crate::format::operands::WORD;

/// Most methods fit inline, so that only the result is allocated.
#[derive(Default)]
pub(super) struct Output {
    words: SmallVec<[u64; 256]>,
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

    pub fn finish(&self, layout: Layout, is_synchronized: bool) -> Code {
        let site = |&(offset, position, kind)| Site { offset, position, kind, threw: AtomicBool::new(false) };
        Code {
            words: self.words.iter().copied().map(UnsafeCell::new).collect(),
            sites: self.sites.iter().map(site).collect(),
            catches: Box::default(),
            bcis: Box::default(),
            layout,
            is_synchronized,
            tracks_monitors: false,
            references: Default::default(),
        }
    }
}

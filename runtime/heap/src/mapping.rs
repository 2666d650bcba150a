//! Anonymous memory. A page costs nothing until it is written.

use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, AtomicUsize};
use tubruk_abi::memory::MAX_PAGE_SIZE;

/// Spaces start at multiples of this and give memory back in such units, so huge pages stay whole.
pub const HUGE_PAGE: usize = 2 << 20;
const _: () = assert!(HUGE_PAGE.is_multiple_of(MAX_PAGE_SIZE));

pub struct Mapping(Range<usize>);

impl Mapping {
    /// Fails if anything is mapped there already.
    pub fn fixed(range: Range<usize>) -> io::Result<Self> {
        let mapping = Self::new(range.start, range.len(), libc::MAP_FIXED_NOREPLACE)?;
        // Older kernels take the address as a mere hint.
        if mapping.0 == range { Ok(mapping) } else { Err(io::ErrorKind::AddrInUse.into()) }
    }

    fn new(address: usize, size: usize, flags: i32) -> io::Result<Self> {
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: no existing mapping is replaced.
        let start = unsafe { libc::mmap(address as *mut _, size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self(start as usize..start as usize + size))
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this value owns the range.
        unsafe { libc::munmap(self.0.start as *mut _, self.0.len()) };
    }
}

pub fn whole_huge_pages(range: Range<usize>) -> Range<usize> {
    range.start.next_multiple_of(HUGE_PAGE)..range.end - range.end % HUGE_PAGE
}

/// Only advice: a kernel without transparent huge pages refuses it, which is fine.
pub fn prefer_huge_pages(range: Range<usize>) {
    // SAFETY: the contents do not change.
    unsafe { libc::madvise(range.start as *mut _, range.len(), libc::MADV_HUGEPAGE) };
}

/// Makes pages resident without changing them. Older kernels refuse, and the pages then fault as they are used.
pub fn populate(range: Range<usize>) {
    // SAFETY: the contents do not change.
    unsafe { libc::madvise(range.start as *mut _, range.len(), libc::MADV_POPULATE_WRITE) };
}

/// Gives pages back, and tells whether that worked. If so, they read as zero.
///
/// # Safety
/// The range is whole pages of a [`Mapping`], and nothing needs their contents.
pub unsafe fn release(range: Range<usize>) -> bool {
    // SAFETY: the caller's promise.
    unsafe { libc::madvise(range.start as *mut _, range.len(), libc::MADV_DONTNEED) == 0 }
}

/// A type for which all-zero bytes are a value.
pub trait Zeroable {}
impl Zeroable for u8 {}
impl Zeroable for u32 {}
impl Zeroable for u64 {}
impl Zeroable for AtomicU8 {}
impl Zeroable for AtomicU32 {}
impl Zeroable for AtomicU64 {}
impl Zeroable for AtomicUsize {}

/// A large, sparsely used array that starts as zeros.
pub struct Table<T>(Mapping, PhantomData<T>);

impl<T: Zeroable> Table<T> {
    pub fn new(length: usize) -> io::Result<Self> {
        Ok(Self(Mapping::new(0, length * size_of::<T>(), 0)?, PhantomData))
    }

    /// Asks for huge pages under the entries that a small heap does not reach.
    pub fn prefer_huge_pages(&self, entries: Range<usize>) {
        let [start, end] = [entries.start, entries.end].map(|index| self.0.0.start + index * size_of::<T>());
        prefer_huge_pages(whole_huge_pages(start..end));
    }

    /// Makes the page of one entry resident.
    pub fn populate(&self, index: usize) {
        let start = (self.0.0.start + index * size_of::<T>()) & !(MAX_PAGE_SIZE - 1);
        populate(start.max(self.0.0.start)..self.0.0.end.min(start + MAX_PAGE_SIZE));
    }
}

impl Table<AtomicU64> {
    /// Back to zeros, which take no memory.
    pub fn clear(&self) {
        // SAFETY: the range is the whole mapping, and atomics may change under a borrow.
        if !unsafe { release(self.0.0.clone()) } {
            self.iter().for_each(|entry| entry.store(0, std::sync::atomic::Ordering::Relaxed));
        }
    }
}

impl<T: Zeroable> Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        let Range { start, end } = self.0.0;
        // SAFETY: the mapping is aligned, owned and initialised.
        unsafe { std::slice::from_raw_parts(start as *const T, (end - start) / size_of::<T>()) }
    }
}

impl<T: Zeroable> DerefMut for Table<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as `deref`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.0.0.start as *mut T, self.len()) }
    }
}

//! The memory that holds machine code.
//!
//! It is mapped twice, executable at [`CODE`] and writable elsewhere, so that writing never faults a running thread. It
//! is handed out in granules, and a table of the granules' owners finds code from an address without a lock.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::{fmt, io, ptr};

use parking_lot::Mutex;
use region::Protection;
use tubruk_abi::memory::{CODE, MAX_PAGE_SIZE};

use crate::{Code, arch, traps};

const GRANULE: usize = 128;
const CAPACITY: usize = CODE.end - CODE.start;
/// The step by which the executable view grows.
const GROWTH: usize = 4 * MAX_PAGE_SIZE;

static OWNERS: [AtomicPtr<Code>; CAPACITY / GRANULE] = [const { AtomicPtr::new(ptr::null_mut()) }; _];
static LIMIT: AtomicUsize = AtomicUsize::new(CAPACITY);
static CACHE: OnceLock<Result<Cache, CacheError>> = OnceLock::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheError {
    Full,
    /// The system refused the mapping.
    Unavailable(io::ErrorKind),
}

impl fmt::Display for CacheError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            CacheError::Full => write!(out, "the code cache is full"),
            CacheError::Unavailable(kind) => write!(out, "cannot map the code cache: {kind}"),
        }
    }
}

impl std::error::Error for CacheError {}

/// In bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub used: usize,
    pub committed: usize,
    pub capacity: usize,
}

/// Makes the cache smaller than its address range.
pub fn set_capacity(bytes: usize) {
    LIMIT.store(bytes.min(CAPACITY), Ordering::Relaxed);
}

/// Whether an image of this many bytes can be installed now.
pub fn has_room(bytes: usize) -> bool {
    let Some(Ok(cache)) = CACHE.get() else { return true };
    let (space, size) = (cache.space.lock(), (bytes + arch::PATCH_SIZE).next_multiple_of(GRANULE));
    space.top + size <= LIMIT.load(Ordering::Relaxed) || space.holes_by_size.last().is_some_and(|hole| hole.0 >= size)
}

pub fn usage() -> Usage {
    let mut usage = Usage { capacity: LIMIT.load(Ordering::Relaxed), ..Usage::default() };
    if let Some(Ok(cache)) = CACHE.get() {
        let space = cache.space.lock();
        usage.used = space.top - space.hole_bytes;
        usage.committed = space.committed.min(usage.capacity);
    }
    usage
}

/// The cache, which is mapped at its first use.
pub(crate) fn cache() -> Result<&'static Cache, CacheError> {
    CACHE.get_or_init(Cache::map).as_ref().map_err(|&error| error)
}

pub(crate) struct Cache {
    writable: usize,
    space: Mutex<Space>,
    /// Jumps to the thread's stubs, within reach of a direct call.
    pub deoptimize: usize,
    pub preserving_call: usize,
}

/// Offsets from the start of the cache.
#[derive(Default)]
struct Space {
    top: usize,
    committed: usize,
    /// The free ranges below `top`: sizes by start, and again ordered by size.
    holes: BTreeMap<usize, usize>,
    holes_by_size: BTreeSet<(usize, usize)>,
    hole_bytes: usize,
}

impl Cache {
    fn map() -> Result<Cache, CacheError> {
        let checked = |address: *mut libc::c_void| match address {
            libc::MAP_FAILED => Err(CacheError::Unavailable(io::Error::last_os_error().kind())),
            _ => Ok(address),
        };
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: neither mapping replaces another, and remapping from a size of zero makes a second view.
        let writable = unsafe {
            let executable = checked(libc::mmap(CODE.start as *mut _, CAPACITY, libc::PROT_NONE, flags, -1, 0))?;
            let writable = checked(libc::mremap(executable, 0, CAPACITY, libc::MREMAP_MAYMOVE))? as usize;
            protect(writable, CAPACITY, Protection::READ_WRITE)?;
            writable
        };
        let cache = Cache {
            writable,
            space: Mutex::default(),
            deoptimize: CODE.start,
            preserving_call: CODE.start + GRANULE / 2,
        };
        cache.take(GRANULE)?;
        cache.write(cache.deoptimize, &arch::jump_through_thread(arch::DEOPTIMIZE));
        cache.write(cache.preserving_call, &arch::jump_through_thread(arch::PRESERVING_CALL));
        traps::install_handler();
        Ok(cache)
    }

    pub fn allocate(&'static self, size: usize) -> Result<Block, CacheError> {
        let size = size.next_multiple_of(GRANULE);
        Ok(Block { cache: self, offset: self.take(size)?, size })
    }

    fn take(&self, size: usize) -> Result<usize, CacheError> {
        let mut space = self.space.lock();
        if let Some(&(hole, start)) = space.holes_by_size.range((size, 0)..).next() {
            space.remove_hole(start, hole);
            space.add_hole(start + size, hole - size);
            return Ok(start);
        }
        let (start, end) = (space.top, space.top + size);
        if end > LIMIT.load(Ordering::Relaxed) {
            return Err(CacheError::Full);
        }
        if end > space.committed {
            let committed = end.next_multiple_of(GROWTH);
            // SAFETY: no code lies in the new range. The pages are shared, so dropping them from the writable view
            // keeps their contents; it only stops them from counting twice as resident.
            unsafe {
                protect(CODE.start + space.committed, committed - space.committed, Protection::READ_EXECUTE)?;
                libc::madvise(self.writable as *mut _, space.committed, libc::MADV_DONTNEED);
            }
            space.committed = committed;
        }
        space.top = end;
        Ok(start)
    }

    fn writable(&self, address: usize) -> *mut u8 {
        (self.writable + address - CODE.start) as *mut u8
    }

    fn write(&self, address: usize, bytes: &[u8]) {
        // SAFETY: callers write only within space that they own, and no Rust reference points into it.
        unsafe { self.writable(address).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        arch::flush_instructions(address..address + bytes.len());
    }
}

/// # Safety
/// Nothing may rely on the range's present protection.
unsafe fn protect(address: usize, size: usize, protection: Protection) -> Result<(), CacheError> {
    // SAFETY: passed on to the caller.
    unsafe { region::protect(address as *const u8, size, protection) }.map_err(|error| match error {
        region::Error::SystemCall(error) => CacheError::Unavailable(error.kind()),
        _ => CacheError::Unavailable(io::ErrorKind::Other),
    })
}

impl Space {
    fn add_hole(&mut self, start: usize, size: usize) {
        if size > 0 {
            self.hole_bytes += size;
            self.holes.insert(start, size);
            self.holes_by_size.insert((size, start));
        }
    }

    fn remove_hole(&mut self, start: usize, size: usize) {
        self.hole_bytes -= size;
        self.holes.remove(&start);
        self.holes_by_size.remove(&(size, start));
    }

    fn free(&mut self, mut start: usize, mut size: usize) {
        if let Some(&after) = self.holes.get(&(start + size)) {
            self.remove_hole(start + size, after);
            size += after;
        }
        if let Some((&before, &length)) = self.holes.range(..start).next_back()
            && before + length == start
        {
            self.remove_hole(before, length);
            (start, size) = (before, size + length);
        }
        if start + size == self.top { self.top = start } else { self.add_hole(start, size) }
    }
}

/// An allocation, freed when dropped.
pub(crate) struct Block {
    pub cache: &'static Cache,
    offset: usize,
    size: usize,
}

impl Block {
    #[inline]
    pub fn start(&self) -> usize {
        CODE.start + self.offset
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        assert!(offset + bytes.len() <= self.size);
        self.cache.write(self.start() + offset, bytes);
    }

    pub fn set_owner(&self, code: *const Code) {
        for owner in &OWNERS[self.offset / GRANULE..][..self.size / GRANULE] {
            owner.store(code.cast_mut(), Ordering::Release);
        }
    }

    #[inline]
    pub fn owner_at(address: usize) -> *const Code {
        let owner = OWNERS.get(address.wrapping_sub(CODE.start) / GRANULE);
        owner.map_or(ptr::null(), |owner| owner.load(Ordering::Acquire))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.set_owner(ptr::null());
        self.cache.space.lock().free(self.offset, self.size);
    }
}

/// Space for code that belongs to no method. It is never freed, and stack walks pass over its frames.
pub struct Routine {
    pub writable: *mut u8,
}

impl Routine {
    pub fn allocate(size: usize) -> Result<Routine, CacheError> {
        let cache = cache()?;
        let offset = cache.take(size.next_multiple_of(GRANULE))?;
        Ok(Routine { writable: cache.writable(CODE.start + offset) })
    }

    /// Copies code that runs at any address into the cache, and gives its place.
    pub fn install(code: &[u8]) -> Result<usize, CacheError> {
        let cache = cache()?;
        let address = CODE.start + cache.take(code.len().next_multiple_of(GRANULE))?;
        cache.write(address, code);
        arch::synchronize_processors();
        Ok(address)
    }

    /// Makes the `size` bytes that were written ready to run, and gives their executable address.
    pub fn publish(self, size: usize) -> Result<usize, CacheError> {
        let address = CODE.start + (self.writable as usize - cache()?.writable);
        arch::flush_instructions(address..address + size);
        Ok(address)
    }
}

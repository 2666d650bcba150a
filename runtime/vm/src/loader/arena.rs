//! Memory for metadata, in the low addresses that a `u32` can name.

use std::io;
use std::ops::Range;

use parking_lot::Mutex;
use tubruk_abi::memory::METADATA;

const ALIGNMENT: usize = 8;
const FIRST_CHUNK: usize = 512;
const LARGEST_REGULAR_CHUNK: usize = 64 << 10;

/// Chunks have power-of-two sizes, and a freed one is reused at its own size.
struct Chunks {
    unused: Range<usize>,
    free: [Vec<usize>; u32::BITS as usize],
}

static CHUNKS: Mutex<Chunks> = Mutex::new(Chunks { unused: METADATA, free: [const { Vec::new() }; _] });

pub(crate) fn reserve() -> io::Result<()> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: the mapping is new and replaces nothing.
    let start =
        unsafe { libc::mmap(METADATA.start as _, METADATA.len(), libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    if start as usize == METADATA.start { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// A bump allocator that frees everything when it is dropped. It runs no destructors.
#[derive(Default)]
pub(super) struct Arena {
    unused: Range<usize>,
    chunks: Vec<Range<usize>>,
}

impl Arena {
    /// The memory is not zeroed.
    pub fn allocate(&mut self, size: usize) -> usize {
        let size = size.next_multiple_of(ALIGNMENT).max(ALIGNMENT);
        if self.unused.len() < size {
            let regular = self.chunks.last().map_or(FIRST_CHUNK, |last| last.len() * 2).min(LARGEST_REGULAR_CHUNK);
            self.unused = take_chunk(size.next_power_of_two().max(regular));
            self.chunks.push(self.unused.clone());
        }
        self.unused.start += size;
        self.unused.start - size
    }
}

/// `size` is a power of two. The chunk is aligned as the smallest one is long.
pub(crate) fn take_chunk(size: usize) -> Range<usize> {
    let mut chunks = CHUNKS.lock();
    let start = chunks.free[size.ilog2() as usize].pop().unwrap_or_else(|| {
        assert!(chunks.unused.len() >= size, "the limit on metaspace keeps classes within their address range");
        chunks.unused.start += size;
        chunks.unused.start - size
    });
    start..start + size
}

impl Drop for Arena {
    fn drop(&mut self) {
        let mut chunks = CHUNKS.lock();
        self.chunks.iter().for_each(|chunk| chunks.free[chunk.len().ilog2() as usize].push(chunk.start));
    }
}

//! Settings of the C library's allocator, for a process whose threads each allocate megabytes in small pieces.

/// The addresses of one of glibc's heaps.
const WHOLE_HEAP: i32 = 64 << 20;
const USUAL_PADDING: i32 = 128 << 10;
/// Any setting stops glibc from raising these limits by itself.
const LARGEST_UNMAPPED_BLOCK: i32 = 4 << 20;
const MOST_UNUSED_BYTES: i32 = 4 << 20;
/// What the main thread and the replay each allocate for the smallest program.
const SURELY_USED: usize = 2 << 20;
const LARGEST_PAGE: usize = 64 << 10;

/// Threads that start from now on get all their heap's addresses at once, and not by a system call for each page.
pub fn expect_growth() {
    set(libc::M_TOP_PAD, WHOLE_HEAP);
    set(libc::M_MMAP_THRESHOLD, LARGEST_UNMAPPED_BLOCK);
    set(libc::M_TRIM_THRESHOLD, MOST_UNUSED_BYTES);
}

/// Makes the next part of this thread's heap resident with one call, which costs less than a fault for each page.
pub fn prefault() {
    let mut block = Vec::<u8>::with_capacity(SURELY_USED);
    let skipped = block.as_ptr().align_offset(LARGEST_PAGE);
    // SAFETY: the range lies in the block, whose contents do not change.
    unsafe {
        libc::madvise(block.as_mut_ptr().add(skipped).cast(), SURELY_USED - LARGEST_PAGE, libc::MADV_POPULATE_WRITE)
    };
}

/// Lets heaps give memory back again.
pub fn settle() {
    set(libc::M_TOP_PAD, USUAL_PADDING);
}

fn set(parameter: i32, value: i32) {
    // SAFETY: these parameters only choose between ways of getting memory.
    unsafe { libc::mallopt(parameter, value) };
}

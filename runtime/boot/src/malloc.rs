//! Settings of the C library's allocator, for a process whose threads each allocate megabytes in small pieces.

/// The addresses of one of glibc's heaps.
const WHOLE_HEAP: i32 = 64 << 20;
const USUAL_PADDING: i32 = 128 << 10;
/// Any setting stops glibc from raising these limits by itself.
const LARGEST_UNMAPPED_BLOCK: i32 = 4 << 20;
const MOST_UNUSED_BYTES: i32 = 4 << 20;

/// Threads that start from now on get all their heap's addresses at once, and not by a system call for each page.
pub fn expect_growth() {
    set(libc::M_TOP_PAD, WHOLE_HEAP);
    set(libc::M_MMAP_THRESHOLD, LARGEST_UNMAPPED_BLOCK);
    set(libc::M_TRIM_THRESHOLD, MOST_UNUSED_BYTES);
}

/// Lets heaps give memory back again.
pub fn settle() {
    set(libc::M_TOP_PAD, USUAL_PADDING);
}

fn set(parameter: i32, value: i32) {
    // SAFETY: these parameters only choose between ways of getting memory.
    unsafe { libc::mallopt(parameter, value) };
}

//! The class library's performance counters. They are private memory, which no other process can attach to.

use tubruk_vm::{Handle, Result, Thread, errors, known, values, vm};

known! {
    DIRECT_BUFFER = "java/nio/DirectByteBuffer" {}
}

pub fn attach(thread: &mut Thread) -> Result<()> {
    errors::ILLEGAL_ARGUMENT.throw(thread, "attaching to performance counters is not supported")
}

/// A direct buffer that starts with `contents`. Counters are never freed.
fn counter(thread: &mut Thread, contents: &[u8], capacity: usize) -> Result<Handle> {
    let words = vec![0u64; capacity.div_ceil(size_of::<u64>())].leak();
    // SAFETY: the words have room for `capacity` bytes.
    unsafe { words.as_mut_ptr().cast::<u8>().copy_from(contents.as_ptr(), contents.len().min(capacity)) };
    DIRECT_BUFFER.construct(thread, "(JJ)V", values![words.as_mut_ptr() as usize, capacity])
}

pub fn create_long(thread: &mut Thread, _: Handle, _name: Handle, _: i32, _: i32, value: i64) -> Result<Handle> {
    counter(thread, &value.to_ne_bytes(), size_of::<i64>())
}

pub fn create_bytes(
    thread: &mut Thread,
    _: Handle,
    _name: Handle,
    _variability: i32,
    _units: i32,
    value: Handle,
    max_length: i32,
) -> Result<Handle> {
    let Ok(capacity) = usize::try_from(max_length) else { return errors::ILLEGAL_ARGUMENT.throw_plain(thread) };
    let contents = value.elements::<u8>(thread).to_vec();
    counter(thread, &contents, capacity + 1)
}

pub fn ticks(_: &mut Thread) -> Result<u64> {
    Ok(vm().started.elapsed().as_nanos() as u64)
}

pub fn ticks_per_second(_: &mut Thread) -> Result<u64> {
    Ok(1_000_000_000)
}

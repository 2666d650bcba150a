//! Native memory, and bulk operations on it and on primitive arrays.

use tubruk_vm::{Handle, Result, Thread, errors};

use super::access::place;

/// Zero if there is no memory.
pub fn allocate(_: &mut Thread, _: Handle, bytes: i64) -> Result<usize> {
    // SAFETY: any size may be asked for.
    Ok(unsafe { libc::malloc(bytes as usize) } as usize)
}

pub fn reallocate(_: &mut Thread, _: Handle, address: i64, bytes: i64) -> Result<usize> {
    // SAFETY: the Java caller vouches that `allocate` gave the address.
    Ok(unsafe { libc::realloc(place(None, address), bytes as usize) } as usize)
}

pub fn free(_: &mut Thread, _: Handle, address: i64) -> Result<()> {
    // SAFETY: as in `reallocate`.
    unsafe { libc::free(place(None, address)) };
    Ok(())
}

/// Copies elements of 2, 4 or 8 bytes, and reverses the bytes of each.
#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
pub fn copy_swapped(
    _: &mut Thread,
    _: Handle,
    source: Option<Handle>,
    from: i64,
    target: Option<Handle>,
    to: i64,
    bytes: i64,
    element_size: i64,
) -> Result<()> {
    // SAFETY: the Java caller vouches for both ranges.
    unsafe { place::<u8>(source, from).copy_to(place(target, to), bytes as usize) };
    // SAFETY: the range has just been written.
    let copied = unsafe { std::slice::from_raw_parts_mut(place::<u8>(target, to), bytes as usize) };
    match element_size {
        2 => copied.as_chunks_mut().0.iter_mut().for_each(|it| *it = u16::from_le_bytes(*it).to_be_bytes()),
        4 => copied.as_chunks_mut().0.iter_mut().for_each(|it| *it = u32::from_le_bytes(*it).to_be_bytes()),
        _ => copied.as_chunks_mut().0.iter_mut().for_each(|it| *it = u64::from_le_bytes(*it).to_be_bytes()),
    }
    Ok(())
}

pub fn write_back(thread: &mut Thread) -> Result<()> {
    errors::UNSUPPORTED_OPERATION.throw(thread, "writing cache lines back to memory is not supported")
}

//! Strings. C code always gets a copy of the text.

use std::ops::Range;
use std::ptr::NonNull;

use tubruk_classfile::Mutf8;
use tubruk_vm::object::string;
use tubruk_vm::{Handle, Result, Thread, errors, known};

use super::arrays::{c_buffer, out_of_c_memory};
use super::env::{Env, IsCopy, Ref, Text, answer};

/// The handle is for use before anything is collected.
#[inline]
fn string_of(thread: &mut Thread, text: Ref) -> Result<Handle> {
    text.borrowed_instance(thread, known::STRING.loaded())
}

pub unsafe extern "C" fn new(env: Env, units: *const u16, length: i32) -> Ref {
    // SAFETY: the caller passes this many units.
    let units = if length > 0 { unsafe { std::slice::from_raw_parts(units, length as usize) } } else { &[] };
    env.object(|thread| string::from_utf16(thread, units))
}

pub extern "C" fn new_utf(env: Env, text: Text) -> Ref {
    env.object(|thread| text.get().map(|text| string::from_mutf8(thread, text)).transpose())
}

pub extern "C" fn length(env: Env, text: Ref) -> i32 {
    env.run(|thread| string_of(thread, text).map(|text| string::length(thread, text) as i32))
}

pub extern "C" fn utf_length_as_long(env: Env, text: Ref) -> i64 {
    let size = |unit| match unit {
        1..0x80 => 1,
        0 | 0x80..0x800 => 2,
        _ => 3,
    };
    env.run(|thread| string_of(thread, text).map(|text| string::units(thread, text).map(size).sum()))
}

pub extern "C" fn utf_length(env: Env, text: Ref) -> i32 {
    utf_length_as_long(env, text).min(i64::from(i32::MAX - 1)) as i32
}

/// # Safety
/// `buffer` must have room for the items.
unsafe fn fill<T>(buffer: *mut T, items: impl Iterator<Item = T>) {
    // SAFETY: the caller's promise.
    items.enumerate().for_each(|(index, item)| unsafe { buffer.add(index).write(item) });
}

/// # Safety
/// `buffer` must have room for the text and a terminator.
unsafe fn fill_utf(buffer: *mut u8, text: &Mutf8) {
    // SAFETY: the caller's promise.
    unsafe {
        buffer.copy_from_nonoverlapping(text.as_bytes().as_ptr(), text.len());
        buffer.add(text.len()).write(0);
    }
}

pub extern "C" fn chars(env: Env, text: Ref, is_copy: IsCopy) -> *mut u16 {
    env.run(|thread| {
        let text = string_of(thread, text)?;
        let length = string::length(thread, text);
        let buffer = c_buffer(thread, size_of::<u16>() * (length + 1))?.cast();
        // SAFETY: the buffer has that size.
        unsafe { fill(buffer, string::units(thread, text).chain([0])) };
        answer(is_copy, true);
        Ok(buffer)
    })
}

pub extern "C" fn utf_chars(env: Env, text: Ref, is_copy: IsCopy) -> *mut u8 {
    env.run(|thread| {
        if text.address(thread) == 0 {
            return Ok(std::ptr::null_mut());
        }
        let text = string_of(thread, text)?;
        let copy = string::with_mutf8(thread, text, |text| {
            // SAFETY: a buffer of this size has room for the text and the terminator.
            unsafe { NonNull::new(libc::malloc(text.len() + 1).cast()).inspect(|it| fill_utf(it.as_ptr(), text)) }
        });
        let buffer = copy.map_or_else(|| out_of_c_memory(thread), |buffer| Ok(buffer.as_ptr()))?;
        answer(is_copy, true);
        Ok(buffer)
    })
}

pub unsafe extern "C" fn release(_: Env, _: Ref, buffer: *mut libc::c_void) {
    // SAFETY: the buffer is null or came from `c_buffer`.
    unsafe { libc::free(buffer) }
}

fn checked_region(thread: &mut Thread, text: Ref, start: i32, length: i32) -> Result<(Handle, Range<usize>)> {
    let text = string_of(thread, text)?;
    if start < 0 || length < 0 || start as usize + length as usize > string::length(thread, text) {
        return errors::STRING_INDEX.throw_plain(thread);
    }
    Ok((text, start as usize..start as usize + length as usize))
}

pub unsafe extern "C" fn region(env: Env, text: Ref, start: i32, length: i32, buffer: *mut u16) {
    env.run(|thread| {
        let (text, range) = checked_region(thread, text, start, length)?;
        // SAFETY: the caller passes room for the region.
        unsafe { fill(buffer, string::units_in(thread, text, range)) };
        Ok(())
    })
}

pub unsafe extern "C" fn utf_region(env: Env, text: Ref, start: i32, length: i32, buffer: *mut u8) {
    env.run(|thread| {
        let (text, range) = checked_region(thread, text, start, length)?;
        if !buffer.is_null() {
            // SAFETY: the caller passes room for the region and, as all VMs write one, for a terminator.
            unsafe { fill_utf(buffer, &Mutf8::from_utf16(string::units_in(thread, text, range))) };
        }
        Ok(())
    })
}

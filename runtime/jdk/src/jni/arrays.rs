//! Arrays. The functions for primitive arrays move bytes, so each serves all eight types.

use jni_sys::{JNI_ABORT, JNI_COMMIT};
use tubruk_abi::ShapeKind::{self, PrimitiveArray, ReferenceArray};
use tubruk_classfile::Kind;
use tubruk_vm::gc::critical;
use tubruk_vm::object::allocate;
use tubruk_vm::{Class, Handle, Result, Thread, errors};

use super::env::{Env, IsCopy, Ref, answer};

/// Memory that `free` releases.
pub fn c_buffer(thread: &mut Thread, size: usize) -> Result<*mut u8> {
    // SAFETY: any size may be asked for.
    let buffer = unsafe { libc::malloc(size.max(1)) };
    if buffer.is_null() { out_of_c_memory(thread) } else { Ok(buffer.cast()) }
}

pub fn out_of_c_memory<T>(thread: &mut Thread) -> Result<T> {
    errors::OUT_OF_MEMORY.throw(thread, "C heap space")
}

/// The handle is for use before anything is collected.
#[inline(always)]
fn array_of(thread: &mut Thread, array: Ref, kinds: &[ShapeKind]) -> Result<Handle> {
    let array = array.borrowed(thread)?;
    if kinds.contains(&array.class().head.shape.kind) { Ok(array) } else { refuse(thread, array) }
}

#[cold]
fn refuse(thread: &mut Thread, array: Handle) -> Result<Handle> {
    let name = array.class().type_name();
    errors::ILLEGAL_ARGUMENT.throw(thread, format_args!("{name} is not an array that this JNI function takes"))
}

pub extern "C" fn length(env: Env, array: Ref) -> i32 {
    #[cold]
    #[inline(never)]
    extern "C" fn otherwise(env: Env, array: Ref) -> i32 {
        env.run(|thread| Ok(array_of(thread, array, &[PrimitiveArray, ReferenceArray])?.length() as i32))
    }
    let length =
        env.quickly(|_| array.0.and_then(Handle::of_root).filter(|it| it.class().is_array()).map(Handle::length));
    length.map_or_else(|| otherwise(env, array), |length| length as i32)
}

pub extern "C" fn new_of_objects(env: Env, length: i32, element: Ref, initial: Ref) -> Ref {
    env.object(|thread| {
        let (element, length) = (element.class(thread)?, allocate::array_length(thread, length)?);
        element.initialize(thread)?;
        let array = allocate::array_of(thread, element, length)?;
        if let Some(initial) = initial.get(thread) {
            (0..length).for_each(|index| array.set_element(index, initial));
        }
        Ok(array)
    })
}

/// `LETTER` is the element type's descriptor.
pub extern "C" fn new_of_primitives<const LETTER: u8>(env: Env, length: i32) -> Ref {
    env.object(|thread| {
        let length = allocate::array_length(thread, length)?;
        allocate::array_of(thread, Class::primitive(const { Kind::from_letter(LETTER).unwrap() }), length)
    })
}

fn checked_element(thread: &mut Thread, array: Ref, index: i32) -> Result<(Handle, usize)> {
    let array = array_of(thread, array, &[ReferenceArray])?;
    let length = array.length();
    if index as usize >= length {
        return errors::ARRAY_INDEX.throw(thread, format_args!("Index {index} out of bounds for length {length}"));
    }
    Ok((array, index as usize))
}

pub extern "C" fn element(env: Env, array: Ref, index: i32) -> Ref {
    env.object(|thread| checked_element(thread, array, index).map(|(array, index)| array.element(thread, index)))
}

pub extern "C" fn set_element(env: Env, array: Ref, index: i32, value: Ref) {
    env.run(|thread| {
        let (array, index) = checked_element(thread, array, index)?;
        let (class, value) = (array.class(), value.get(thread));
        if let Some(value) = value.filter(|value| !class.element().is_some_and(|it| value.is_instance_of(it))) {
            let (bottom, rest) = (class.innermost_element(), "[]".repeat(class.dimensions() - 1));
            let message = format!("type mismatch: can not store {} to {bottom}[{index}]{rest}", value.class());
            return errors::ARRAY_STORE.throw(thread, message);
        }
        array.set_element(index, value);
        Ok(())
    })
}

/// The address, until the next collection, and the size of some elements.
#[inline]
fn bytes(array: Handle, start: usize, length: usize) -> (*mut u8, usize) {
    let shift = array.class().head.shape.element_shift;
    ((array.elements_address() + (start << shift)) as *mut u8, length << shift)
}

#[inline]
fn checked_region(thread: &mut Thread, array: Ref, start: i32, length: i32) -> Result<(*mut u8, usize)> {
    let array = array_of(thread, array, &[PrimitiveArray])?;
    let (end, limit) = (i64::from(start) + i64::from(length), array.length());
    if length < 0 {
        errors::ARRAY_INDEX.throw(thread, format_args!("Length {length} is negative"))
    } else if start < 0 || end > limit as i64 {
        errors::ARRAY_INDEX.throw(thread, format_args!("Array region {start}..{end} out of bounds for length {limit}"))
    } else {
        Ok(bytes(array, start as usize, length as usize))
    }
}

pub unsafe extern "C" fn region(env: Env, array: Ref, start: i32, length: i32, buffer: *mut u8) {
    // SAFETY: the region is checked, and the caller passes room for it.
    env.run(|thread| checked_region(thread, array, start, length).map(|(at, size)| unsafe { at.copy_to(buffer, size) }))
}

pub unsafe extern "C" fn set_region(env: Env, array: Ref, start: i32, length: i32, buffer: *const u8) {
    // SAFETY: the region is checked, and the caller passes that many elements.
    env.run(|thread| checked_region(thread, array, start, length).map(|(at, size)| unsafe { buffer.copy_to(at, size) }))
}

pub extern "C" fn elements(env: Env, array: Ref, is_copy: IsCopy) -> *mut u8 {
    env.run(|thread| {
        let array = array_of(thread, array, &[PrimitiveArray])?;
        let buffer = c_buffer(thread, bytes(array, 0, array.length()).1)?;
        let (at, size) = bytes(array, 0, array.length());
        // SAFETY: the array and the buffer have this size.
        unsafe { at.copy_to(buffer, size) };
        answer(is_copy, size != 0);
        Ok(buffer)
    })
}

pub unsafe extern "C" fn release_elements(env: Env, array: Ref, buffer: *mut u8, mode: i32) {
    // SAFETY: the buffer came from `elements`, for this array.
    unsafe {
        if mode != JNI_ABORT {
            env.run(|thread| {
                let array = array_of(thread, array, &[PrimitiveArray])?;
                let (at, size) = bytes(array, 0, array.length());
                buffer.copy_to(at, size);
                Ok(())
            });
        }
        if mode != JNI_COMMIT {
            libc::free(buffer.cast());
        }
    }
}

pub extern "C" fn critical(env: Env, array: Ref, is_copy: IsCopy) -> *mut u8 {
    env.run(|thread| {
        let array = array_of(thread, array, &[PrimitiveArray]).map(|array| thread.local(array))?;
        critical::enter(thread);
        answer(is_copy, false);
        Ok(array.elements_address() as *mut u8)
    })
}

pub extern "C" fn release_critical(env: Env) {
    env.running(critical::leave)
}

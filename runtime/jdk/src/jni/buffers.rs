//! Direct buffers.

use tubruk_vm::{Handle, Result, Thread, known, values};

use super::env::{Env, Ref};

known! {
    DIRECT_BYTE_BUFFER = "java/nio/DirectByteBuffer" {}
    DIRECT_BUFFER = "sun/nio/ch/DirectBuffer" {}
    BUFFER = "java/nio/Buffer" {
        field ADDRESS: usize = "address";
        field CAPACITY: i32 = "capacity";
    }
}

/// A buffer over memory that it does not own.
pub fn wrap(thread: &mut Thread, address: usize, capacity: i64) -> Result<Handle> {
    DIRECT_BYTE_BUFFER.construct(thread, "(JJ)V", values![address, capacity])
}

pub extern "C" fn new(env: Env, address: usize, capacity: i64) -> Ref {
    env.object(|thread| wrap(thread, address, capacity))
}

fn direct(thread: &Thread, buffer: Ref) -> Option<Handle> {
    buffer.get(thread).filter(|&buffer| DIRECT_BUFFER.has_instance(buffer) && BUFFER.has_instance(buffer))
}

pub extern "C" fn address(env: Env, buffer: Ref) -> usize {
    env.run(|thread| Ok(direct(thread, buffer).map_or(0, |buffer| ADDRESS.get(buffer))))
}

pub extern "C" fn capacity(env: Env, buffer: Ref) -> i64 {
    env.run(|thread| Ok(direct(thread, buffer).map_or(-1, |buffer| CAPACITY.get(buffer).into())))
}

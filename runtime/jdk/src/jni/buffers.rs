//! Direct buffers.

use tubruk_vm::{Handle, Thread, known, values};

use super::env::{Env, Ref};

known! {
    DIRECT_BYTE_BUFFER = "java/nio/DirectByteBuffer" {}
    DIRECT_BUFFER = "sun/nio/ch/DirectBuffer" {}
    BUFFER = "java/nio/Buffer" {
        field ADDRESS: usize = "address";
        field CAPACITY: i32 = "capacity";
    }
}

pub extern "C" fn new(env: Env, address: usize, capacity: i64) -> Ref {
    env.object(|thread| DIRECT_BYTE_BUFFER.construct(thread, "(JJ)V", values![address, capacity]))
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

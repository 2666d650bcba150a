//! Local, global and weak references.

use jni_sys::{JNI_ERR, JNI_OK, jobjectRefType};
use tubruk_vm::Handle;
use tubruk_vm::gc::{Global, Strength};

use super::env::{Env, Ref};

/// The most that HotSpot grants. Local references are not limited by it.
const MAX_CAPACITY: i32 = 1 << 16;

pub extern "C" fn ensure_capacity(_: Env, capacity: i32) -> i32 {
    if (0..=MAX_CAPACITY).contains(&capacity) { JNI_OK } else { JNI_ERR }
}

pub extern "C" fn push_frame(env: Env, capacity: i32) -> i32 {
    let status = ensure_capacity(env, capacity);
    if status == JNI_OK {
        env.running(|thread| thread.push_local_frame());
    }
    status
}

pub extern "C" fn pop_frame(env: Env, result: Ref) -> Ref {
    env.running(|thread| {
        let result = result.address(thread);
        thread.pop_local_frame();
        // SAFETY: nothing has been collected since the address was read.
        unsafe { thread.adopt(result) }.into()
    })
}

pub extern "C" fn new_local(env: Env, object: Ref) -> Ref {
    env.running(|thread| object.get(thread).into())
}

pub extern "C" fn delete_local(env: Env, object: Ref) {
    env.running(|thread| {
        if let Some(handle) = object.0.and_then(Handle::of_root) {
            thread.delete_local(handle);
        }
    })
}

const fn strength(is_weak: bool) -> Strength {
    if is_weak { Strength::Weak } else { Strength::Strong }
}

pub extern "C" fn new_global<const WEAK: bool>(env: Env, object: Ref) -> Ref {
    env.run(|thread| Ok(Ref(object.get(thread).map(|object| Global::new(object, strength(WEAK)).into_slot()))))
}

pub extern "C" fn delete_global<const WEAK: bool>(env: Env, object: Ref) {
    env.running(|_| drop(object.0.and_then(|slot| Global::from_slot(slot, strength(WEAK)))))
}

pub extern "C" fn type_of(env: Env, object: Ref) -> jobjectRefType {
    let Some(slot) = object.0 else { return jobjectRefType::JNIInvalidRefType };
    let is = |strength| Global::from_slot(slot, strength).map(Global::into_slot).is_some();
    env.running(|_| {
        if is(Strength::Strong) {
            jobjectRefType::JNIGlobalRefType
        } else if is(Strength::Weak) {
            jobjectRefType::JNIWeakGlobalRefType
        } else {
            jobjectRefType::JNILocalRefType
        }
    })
}

//! What can be done to any object: making one, asking its type and locking it.

use tubruk_vm::monitor;
use tubruk_vm::object::allocate;

use super::env::{Env, Ref};
use tubruk_vm::monitor::virtual_thread::VIRTUAL_THREAD;

pub extern "C" fn allocate(env: Env, class: Ref) -> Ref {
    env.object(|thread| class.class(thread).and_then(|class| allocate::checked_instance(thread, class)))
}

pub extern "C" fn class_of(env: Env, object: Ref) -> Ref {
    env.object(|thread| Ok(object.object(thread)?.class().mirror()))
}

pub extern "C" fn is_instance_of(env: Env, object: Ref, class: Ref) -> bool {
    env.run(|thread| object.get(thread).map_or(Ok(true), |object| Ok(object.is_instance_of(class.class(thread)?))))
}

pub extern "C" fn is_same(env: Env, one: Ref, other: Ref) -> bool {
    env.running(|thread| one.peek(thread) == other.peek(thread))
}

pub extern "C" fn is_virtual_thread(env: Env, object: Ref) -> bool {
    env.run(|thread| Ok(object.get(thread).is_some_and(|object| VIRTUAL_THREAD.has_instance(object))))
}

pub extern "C" fn monitor_enter(env: Env, object: Ref) -> i32 {
    env.status(|thread| object.object(thread).map(|object| monitor::enter(thread, object)))
}

pub extern "C" fn monitor_exit(env: Env, object: Ref) -> i32 {
    env.status(|thread| object.object(thread).and_then(|object| monitor::exit(thread, object)))
}

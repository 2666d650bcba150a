//! The invocation interface: the `JavaVM`, and threads that C code attaches to it.

use std::sync::LazyLock;

use jni_sys::*;
use tubruk_vm::{Thread, exec};

use super::env::{Env, Ref, Text};
use crate::threads;

const VERSIONS: [i32; 11] = [
    JNI_VERSION_1_1,
    JNI_VERSION_1_2,
    JNI_VERSION_1_4,
    JNI_VERSION_1_6,
    JNI_VERSION_1_8,
    JNI_VERSION_9,
    JNI_VERSION_10,
    JNI_VERSION_19,
    JNI_VERSION_20,
    JNI_VERSION_21,
    JNI_VERSION_24,
];

type Functions = [usize; 8];

/// A `JavaVM*`.
type Vm = &'static &'static Functions;

static VM: LazyLock<&Functions> = LazyLock::new(|| {
    let reserved = std::ptr::null::<()>();
    let functions = [
        reserved,
        reserved,
        reserved,
        destroy as _,
        attach::<false> as _,
        detach as _,
        get_env as _,
        attach::<true> as _,
    ];
    Box::leak(Box::new(functions.map(|function| function as usize)))
});

pub fn is_supported(version: i32) -> bool {
    VERSIONS.contains(&version)
}

pub extern "C" fn version() -> i32 {
    VERSIONS[VERSIONS.len() - 1]
}

pub extern "C" fn java_vm(_: Env, result: &mut usize) -> i32 {
    *result = std::ptr::from_ref(&*VM) as usize;
    JNI_OK
}

/// Only the launcher ends the VM, because only it can start one.
extern "C" fn destroy(_: Vm) -> i32 {
    JNI_ERR
}

extern "C" fn get_env(_: Vm, result: &mut u64, version: i32) -> i32 {
    let env =
        Env::current().ok_or(JNI_EDETACHED).and_then(|env| is_supported(version).then_some(env).ok_or(JNI_EVERSION));
    *result = env.map_or(0, Env::bits);
    env.err().unwrap_or(JNI_OK)
}

/// A `JavaVMAttachArgs`.
#[repr(C)]
pub struct Attachment {
    version: i32,
    name: Text,
    group: Ref,
}

extern "C" fn attach<const DAEMON: bool>(_: Vm, result: &mut u64, attachment: Option<&Attachment>) -> i32 {
    let Some(env) = Env::current().or_else(|| attach_current(attachment, DAEMON)) else { return JNI_ERR };
    *result = env.bits();
    JNI_OK
}

/// For a thread that is not attached. It is left blocking.
pub fn attach_current(attachment: Option<&Attachment>, is_daemon: bool) -> Option<Env> {
    let attachment = attachment.filter(|attachment| is_supported(attachment.version));
    let name = attachment.and_then(|attachment| attachment.name.get()).map(ToString::to_string);
    let mut thread = Thread::attach();
    let adopted = thread.scope(|thread| {
        let group = attachment.and_then(|attachment| attachment.group.get(thread));
        threads::adopt(thread, name.as_deref(), group, is_daemon)
    });
    if adopted.is_err() {
        thread.detach();
        return None;
    }
    thread.suspend();
    Some(Env::of(thread.data()))
}

extern "C" fn detach(_: Vm) -> i32 {
    detach_current()
}

pub fn detach_current() -> i32 {
    let Some(env) = Env::current() else { return JNI_OK };
    if env.running(|thread| exec::frames(thread).next().is_some()) {
        return JNI_ERR;
    }
    // SAFETY: the thread has no Java frames, so nothing else holds a `Thread` for it.
    let mut thread = unsafe { Thread::from_data(env.data()) };
    thread.resume();
    threads::finish(&mut thread);
    thread.detach();
    JNI_OK
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetCreatedJavaVMs(first: Option<&mut usize>, room: i32, count: Option<&mut i32>) -> i32 {
    if let Some(first) = first.filter(|_| room > 0) {
        *first = std::ptr::from_ref(&*VM) as usize;
    }
    if let Some(count) = count {
        *count = 1;
    }
    JNI_OK
}

/// A process has one VM, and this one has its own.
#[unsafe(no_mangle)]
extern "C" fn JNI_CreateJavaVM() -> i32 {
    JNI_EEXIST
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetDefaultJavaVMInitArgs(version: &i32) -> i32 {
    if is_supported(*version) && *version != JNI_VERSION_1_1 { JNI_OK } else { JNI_ERR }
}

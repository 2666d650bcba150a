//! Starting operating-system threads, and finding where their stacks end.

use std::io;
use std::mem::MaybeUninit;

use super::registry::{THREADS, lock_threads};
use super::{Thread, ThreadData};
use crate::{Handle, vm};

pub const DEFAULT_STACK_SIZE: usize = 1 << 20;
const MIN_STACK_SIZE: usize = 64 << 10;
/// Below the limit of Java frames: room for the runtime, for native code and for making a `StackOverflowError`.
const RESERVE: usize = 256 << 10;

/// The operating system's builder for a thread that will run Java code. A `stack_size` of zero takes the default.
fn builder(stack_size: usize) -> std::thread::Builder {
    let chosen = Some(stack_size).filter(|&size| size != 0).or(vm().options.stack_size.filter(|&size| size != 0));
    let size = chosen.unwrap_or(DEFAULT_STACK_SIZE).max(MIN_STACK_SIZE);
    std::thread::Builder::new().stack_size(size.saturating_add(RESERVE).min(isize::MAX as usize))
}

/// Runs `body` on a new thread of the VM. `parent` is `None` only for a caller that is not attached.
///
/// `prepare` runs first, on the caller. The thread is listed by then, and `object` is its `java.lang.Thread`.
pub fn spawn(
    parent: Option<&mut Thread>,
    object: Option<Handle>,
    stack_size: usize,
    prepare: impl FnOnce(&'static ThreadData),
    body: impl FnOnce(&mut Thread) + Send + 'static,
) -> io::Result<()> {
    let mut parent = parent;
    let mut lock = || parent.as_deref_mut().map_or_else(|| THREADS.lock(), lock_threads);
    let data = {
        let mut threads = lock();
        let data = ThreadData::register(&mut threads, object.is_some());
        data.head.carrier.store(Handle::address_of(object), std::sync::atomic::Ordering::Relaxed);
        data.head.java_thread.set(Handle::address_of(object));
        data
    };
    prepare(data);
    let started = builder(stack_size).spawn(move || {
        let mut thread = Thread::enter(data);
        body(&mut thread);
        thread.detach();
    });
    started.map(drop).inspect_err(|_| data.unregister(&mut lock()))
}

/// The lowest address that Java frames may use on the current thread.
pub(super) fn limit() -> usize {
    let mut attributes = MaybeUninit::uninit();
    let (mut lowest, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are filled, read and destroyed in that order.
    unsafe {
        assert_eq!(libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()), 0);
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut lowest, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    // Native code may attach a thread with a small stack.
    lowest as usize + if size > RESERVE { RESERVE } else { size / 2 }
}

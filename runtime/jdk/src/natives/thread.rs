//! Natives of `Thread`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tubruk_vm::object::allocate;
use tubruk_vm::{Handle, Result, Thread, errors, known, monitor};

use super::builtin::{natives, nothing};
use crate::threads;

/// The class library counts this up itself. The main thread's identifier is 3.
static NEXT_IDENTIFIER: AtomicU64 = AtomicU64::new(4);

natives! {
    "java/lang/Thread" {
        // Linux ignores the priorities of ordinary threads, and only Windows has an interrupt event.
        "registerNatives" | "setPriority0" | "clearInterruptEvent" | "ensureMaterializedForStackWalk" => nothing,
        "currentThread" => current,
        "currentCarrierThread" => |thread: &mut Thread| Ok(thread.data().object()),
        "scopedValueCache" => |thread: &mut Thread| Ok(Handle::of_root(&thread.data().scoped_value_cache)),
        "setScopedValueCache" => set_scoped_value_cache,
        "getNextThreadIdOffset" => |_: &mut Thread| Ok(NEXT_IDENTIFIER.as_ptr() as usize),
        "start0" => threads::start,
        "yield0" => yield_now,
        "sleepNanos0" => sleep,
        "interrupt0" => interrupt,
        "holdsLock" => |thread: &mut Thread, object: Handle| Ok(monitor::holds_lock(thread, object)),
        "getThreads" | "getAllThreads" => all,
        "setNativeName" => set_native_name,
    }
    // Virtual threads are bound to platform threads, but `StackWalker` initialises this class on one all the same.
    "java/lang/VirtualThread" {
        "registerNatives" => nothing,
        "takeVirtualThreadListToUnblock" => wait_forever,
    }
}

fn current(thread: &mut Thread) -> Result<Option<Handle>> {
    // SAFETY: the cell is a root.
    Ok(unsafe { thread.adopt(thread.head.java_thread.get()) })
}

fn set_scoped_value_cache(thread: &mut Thread, cache: Option<Handle>) -> Result<()> {
    thread.scoped_value_cache.store(Handle::address_of(cache), Relaxed);
    Ok(())
}

fn yield_now(thread: &mut Thread) -> Result<()> {
    thread.blocking(std::thread::yield_now);
    Ok(())
}

fn sleep(thread: &mut Thread, nanoseconds: i64) -> Result<()> {
    match u64::try_from(nanoseconds) {
        Ok(0) => thread.sleep(Duration::ZERO).and_then(|()| yield_now(thread)),
        Ok(nanoseconds) => thread.sleep(Duration::from_nanos(nanoseconds)),
        Err(_) => errors::ILLEGAL_ARGUMENT.throw(thread, "nanosecond timeout value out of range"),
    }
}

fn wait_forever(thread: &mut Thread) -> Result<()> {
    loop {
        thread.blocking(std::thread::park);
    }
}

fn interrupt(_: &mut Thread, object: Handle) -> Result<()> {
    threads::data_of(object).inspect(|data| data.wake());
    Ok(())
}

fn all(thread: &mut Thread) -> Result<Handle> {
    let threads = threads::java_threads(thread);
    allocate::array_from(thread, known::THREAD.loaded(), threads, |_, object| Ok(object))
}

fn set_native_name(thread: &mut Thread, object: Handle, name: Handle) -> Result<()> {
    if thread.data().object().is_some_and(|current| current.is(object)) {
        threads::set_native_name(thread, name);
    }
    Ok(())
}

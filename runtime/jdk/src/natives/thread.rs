//! Natives of `Thread`, `VirtualThread` and `Continuation`. Those that switch stacks are in `exec::continuation`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tubruk_vm::exec::{continuation, scoped_values};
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
        "currentThread" => |thread: &mut Thread| Ok(thread.current_object()),
        "setCurrentThread" => set_current,
        "currentCarrierThread" => |thread: &mut Thread| Ok(thread.data().object()),
        "scopedValueCache" => |thread: &mut Thread| Ok(Handle::of_root(&thread.data().head.scoped_value_cache)),
        "setScopedValueCache" => set_scoped_value_cache,
        "findScopedValueBindings" => |thread: &mut Thread| Ok(scoped_values::find_bindings(thread)),
        "getNextThreadIdOffset" => |_: &mut Thread| Ok(NEXT_IDENTIFIER.as_ptr() as usize),
        "start0" => threads::start,
        "yield0" => yield_now,
        "sleepNanos0" => sleep,
        "interrupt0" => interrupt,
        "holdsLock" => |thread: &mut Thread, object: Handle| Ok(monitor::holds_lock(thread, object)),
        "getThreads" | "getAllThreads" => all,
        "setNativeName" => set_native_name,
    }
    "java/lang/VirtualThread" {
        "registerNatives" => nothing,
        // These tell debugging agents and the flight recorder, neither of which this VM hosts.
        "notifyJvmtiStart" | "notifyJvmtiEnd" | "notifyJvmtiMount" | "notifyJvmtiUnmount" => nothing,
        "notifyJvmtiDisableSuspend" | "postPinnedEvent" => nothing,
        "takeVirtualThreadListToUnblock" => |thread: &mut Thread| Ok(monitor::virtual_thread::take_released(thread)),
    }
    "jdk/internal/vm/Continuation" {
        "registerNatives" => nothing,
        "pin" => continuation::pin,
        "unpin" => continuation::unpin,
        "isPinned0" => |thread: &mut Thread, scope: Handle| {
            Ok(continuation::pinned(thread, scope).map_or(0, |reason| reason as i32))
        },
    }
}

fn set_current(thread: &mut Thread, _carrier: Handle, current: Handle) -> Result<()> {
    thread.head.java_thread.set(current.address());
    Ok(())
}

fn set_scoped_value_cache(thread: &mut Thread, cache: Option<Handle>) -> Result<()> {
    thread.head.scoped_value_cache.store(Handle::address_of(cache), Relaxed);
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

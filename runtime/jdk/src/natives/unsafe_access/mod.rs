//! `jdk.internal.misc.Unsafe` and the classes beside it that reach past the type system.
//!
//! Nothing here checks an address or an offset: the Java caller vouches for it.

mod access;
mod layout;
mod memory;
mod perf;
mod scopes;

use std::sync::atomic::{Ordering, fence};
use std::time::Duration;

use tubruk_kernels::clock::since_epoch;
use tubruk_vm::known::THREAD;
use tubruk_vm::object::allocate;
use tubruk_vm::{ClassRef, Handle, Result, Thread};

use super::builtin::{natives, nothing};
use super::loader::define_from_array;
use crate::threads::data_of;

natives! {
    "jdk/internal/misc/Unsafe" {
        "registerNatives" => nothing,
        "getBoolean" => access::get_boolean,
        "getByte" => access::get::<i8>,
        "getShort" => access::get::<i16>,
        "getChar" => access::get::<u16>,
        "getInt" => access::get::<i32>,
        "getLong" => access::get::<i64>,
        "getFloat" => access::get::<f32>,
        "getDouble" => access::get::<f64>,
        "putBoolean" => access::put::<bool>,
        "putByte" => access::put::<i8>,
        "putShort" | "putChar" => access::put::<i16>,
        "putInt" | "putFloat" => access::put::<i32>,
        "putLong" | "putDouble" => access::put::<i64>,
        "getBooleanVolatile" => access::get_boolean_volatile,
        "getByteVolatile" => access::get_volatile::<i8>,
        "getShortVolatile" => access::get_volatile::<i16>,
        "getCharVolatile" => access::get_volatile::<u16>,
        "getIntVolatile" => access::get_volatile::<i32>,
        "getLongVolatile" => access::get_volatile::<i64>,
        "getFloatVolatile" => access::get_volatile::<f32>,
        "getDoubleVolatile" => access::get_volatile::<f64>,
        "putBooleanVolatile" => access::put_volatile::<bool>,
        "putByteVolatile" => access::put_volatile::<i8>,
        "putShortVolatile" | "putCharVolatile" => access::put_volatile::<i16>,
        "putIntVolatile" | "putFloatVolatile" => access::put_volatile::<i32>,
        "putLongVolatile" | "putDoubleVolatile" => access::put_volatile::<i64>,
        "compareAndSetInt" => access::compare_and_set::<i32>,
        "compareAndSetLong" => access::compare_and_set::<i64>,
        "compareAndExchangeInt" => access::compare_and_exchange::<i32>,
        "compareAndExchangeLong" => access::compare_and_exchange::<i64>,
        "getReference" | "getReferenceVolatile" => access::get_reference,
        "putReference" => access::put_reference,
        "putReferenceVolatile" => access::put_reference_volatile,
        "compareAndSetReference" => access::compare_and_set_reference,
        "compareAndExchangeReference" => access::compare_and_exchange_reference,
        "getUncompressedObject" => access::get_uncompressed,
        "fullFence" => full_fence,
        "allocateMemory0" => memory::allocate,
        "reallocateMemory0" => memory::reallocate,
        "freeMemory0" => memory::free,
        "copySwapMemory0" => memory::copy_swapped,
        "writeback0" | "writebackPreSync0" | "writebackPostSync0" => memory::write_back,
        "objectFieldOffset0" => layout::field_offset::<false>,
        "staticFieldOffset0" => layout::field_offset::<true>,
        "objectFieldOffset1" => layout::named_field_offset,
        "staticFieldBase0" => layout::static_base,
        "arrayBaseOffset0" => layout::array_base,
        "arrayIndexScale0" => layout::array_scale,
        "shouldBeInitialized0" => |_: &mut Thread, _: Handle, class: ClassRef| Ok(!class.is_initialized()),
        "ensureClassInitialized0" => |thread: &mut Thread, _: Handle, class: ClassRef| class.initialize(thread),
        "allocateInstance" => |thread: &mut Thread, _: Handle, class| allocate::checked_instance(thread, class),
        "throwException" => |thread: &mut Thread, _: Handle, exception| Err::<(), _>(thread.throw(exception)),
        "defineClass0" => define_class,
        "park" => park,
        "unpark" => unpark,
        "getLoadAverage0" => load_average,
    }
    "jdk/internal/misc/ScopedMemoryAccess" {
        "registerNatives" => nothing,
        "closeScope0" => scopes::close,
    }
    "jdk/internal/perf/Perf" {
        "registerNatives" | "detach" => nothing,
        "attach0" => perf::attach,
        "createLong" => perf::create_long,
        "createByteArray" => perf::create_bytes,
        "highResCounter" => perf::ticks,
        "highResFrequency" => perf::ticks_per_second,
    }
}

fn full_fence(_: &mut Thread) -> Result<()> {
    fence(Ordering::SeqCst);
    Ok(())
}

#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
fn define_class(
    thread: &mut Thread,
    _: Handle,
    name: Option<Handle>,
    bytes: Handle,
    start: i32,
    length: i32,
    loader: Option<Handle>,
    protection_domain: Option<Handle>,
) -> Result<ClassRef> {
    define_from_array(thread, loader, name, bytes, start, length, protection_domain, None)
}

/// An absolute time is in milliseconds since the epoch. A relative one is in nanoseconds, and zero means no limit.
fn park(thread: &mut Thread, _: Handle, is_absolute: bool, time: i64) -> Result<()> {
    let amount = time.max(0) as u64;
    let timeout = if is_absolute {
        Some(Duration::from_millis(amount).saturating_sub(since_epoch()))
    } else {
        (time != 0).then(|| Duration::from_nanos(amount))
    };
    thread.park(timeout);
    Ok(())
}

fn unpark(_: &mut Thread, _: Handle, target: Option<Handle>) -> Result<()> {
    if let Some(data) = target.filter(|&target| THREAD.has_instance(target)).and_then(data_of) {
        data.permit.unpark();
    }
    Ok(())
}

fn load_average(thread: &mut Thread, _: Handle, averages: Handle, count: i32) -> Result<i32> {
    let averages = averages.elements_mut::<f64>(thread);
    // SAFETY: the count is within the array.
    Ok(unsafe { libc::getloadavg(averages.as_mut_ptr(), count.min(averages.len() as i32)) })
}

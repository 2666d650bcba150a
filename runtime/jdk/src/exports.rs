//! The functions of libjvm.so that the JDK's C code calls for its own use. Their callers are in C, so blocking.
//!
//! The many that only pass a native method on to the VM are absent: those methods are built in.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;
use tubruk_boot::{Library, machine};
use tubruk_vm::gc::history;
use tubruk_vm::object::string;
use tubruk_vm::{errors, vm};

use crate::jni::env::{Env, Ref};
use crate::jni::invocation;
use crate::jni::variadic::{VaList, Variadic, export_variadic};

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_LoadLibrary(path: *const c_char, must_throw: bool) -> Option<NonNull<c_void>> {
    // SAFETY: the caller passes a C string.
    let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
    let loaded = Library::open(path.as_ref());
    if let Err(error) = &loaded
        && let Some(env) = Env::current().filter(|_| must_throw)
    {
        env.run::<()>(|thread| errors::UNSATISFIED_LINK.throw(thread, format_args!("{}: {error}", path.display())));
    }
    loaded.ok().map(Library::into_raw)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(library: NonNull<c_void>) {
    // SAFETY: the class library gives up a handle from `JVM_LoadLibrary`.
    unsafe { Library::from_raw(library).close() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the caller passes a handle, which may be `RTLD_DEFAULT`, and a C string.
    unsafe { libc::dlsym(library, name) }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> bool {
    invocation::is_supported(version)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_: Option<Box<RawMutex>>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMutex) -> c_int {
    monitor.lock();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(monitor: &RawMutex) {
    // SAFETY: the caller has entered the monitor.
    unsafe { monitor.unlock() }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

#[unsafe(no_mangle)]
extern "C" fn JVM_CurrentTimeMillis() -> i64 {
    tubruk_kernels::clock::current_time_millis()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NanoTime() -> i64 {
    tubruk_kernels::clock::nano_time()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    vm().processor_count() as i32
}

/// The milliseconds since the last full collection. RMI asks for another when they grow too many.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    let last = history::latest(history::Kind::Old).map(|collection| collection.ended).unwrap_or_default();
    vm().started.elapsed().saturating_sub(last).as_millis() as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetTemporaryDirectory(env: Env) -> Ref {
    env.object(|thread| string::new(thread, "/tmp"))
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsUseContainerSupport() -> bool {
    true
}

/// Whether the process may use less of the machine than there is.
#[unsafe(no_mangle)]
extern "C" fn JVM_IsContainerized() -> bool {
    // SAFETY: `sysconf` only reads.
    let setting = |name| unsafe { libc::sysconf(name) } as usize;
    machine::physical_memory() < setting(libc::_SC_PHYS_PAGES) * setting(libc::_SC_PAGESIZE)
        || machine::processor_count() < setting(libc::_SC_NPROCESSORS_ONLN)
}

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: &mut VaList) -> c_int;
    fn vfprintf(file: *mut libc::FILE, format: *const c_char, arguments: &mut VaList) -> c_int;
}

/// Unlike `vsnprintf`, it fails if the text does not fit.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: isize,
    format: *const c_char,
    list: &mut VaList,
) -> c_int {
    // SAFETY: the caller passes what `vsnprintf` needs.
    let length = if size > 0 { unsafe { vsnprintf(buffer, size as usize, format, list) } } else { -1 };
    if (length as isize) < size { length } else { -1 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut libc::FILE, format: *const c_char, list: &mut VaList) -> c_int {
    // SAFETY: the caller passes what `vfprintf` needs.
    unsafe { vfprintf(file, format, list) }
}

struct PrintToBuffer;

impl Variadic for PrintToBuffer {
    type Output = c_int;

    unsafe extern "C" fn run(list: &mut VaList) -> c_int {
        // SAFETY: these are the named parameters, in order.
        unsafe { jio_vsnprintf(list.next_integer() as _, list.next_integer() as _, list.next_integer() as _, list) }
    }
}

struct PrintToFile;

impl Variadic for PrintToFile {
    type Output = c_int;

    unsafe extern "C" fn run(list: &mut VaList) -> c_int {
        // SAFETY: these are the named parameters, in order.
        unsafe { jio_vfprintf(list.next_integer() as _, list.next_integer() as _, list) }
    }
}

export_variadic!(jio_snprintf = PrintToBuffer);
export_variadic!(jio_fprintf = PrintToFile);

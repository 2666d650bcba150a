//! Calls from Java to C. A `NativeEntryPoint` holds a method whose entry is the stub, and `linkToNative` jumps there.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tubruk_abi::Completion;
use tubruk_abi::object::native_entry_point;
use tubruk_classfile::Kind;
use tubruk_codegen::Error;
use tubruk_codegen::foreign::{Downcall, Shape, Transition};
use tubruk_interpreter::stubs;
use tubruk_vm::{Handle, Result, Thread, ThreadData, native};

use super::shape;

tubruk_vm::known! {
    ENTRY_POINT = "jdk/internal/foreign/abi/NativeEntryPoint" {
        field STUB: i64 = "downcallStubAddress";
    }
}

/// The method for each shape, with and without a transition.
static STUBS: Mutex<FxHashMap<(Shape, bool), usize>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

#[allow(clippy::too_many_arguments, reason = "they are the native method's")]
pub fn make(
    thread: &mut Thread,
    types: Handle,
    convention: Handle,
    arguments: Handle,
    results: Handle,
    _has_result_buffer: bool,
    _captured_state: i32,
    blocks: bool,
) -> Result<i64> {
    assert_eq!(STUB.field().offset as usize, native_entry_point::STUB, "this JDK's NativeEntryPoint has other fields");
    let shape = shape::read(thread, convention, types, arguments, results)?;
    let stub = find_or_compile(thread, (shape, blocks));
    super::report(thread, stub)
}

fn find_or_compile(thread: &Thread, key: (Shape, bool)) -> std::result::Result<Option<usize>, Error> {
    let mut known = STUBS.lock();
    if let Some(&stub) = known.get(&key) {
        return Ok(Some(stub));
    }
    let transition = Transition {
        running: ThreadData::RUNNING_OFFSET,
        needs_fence: thread.needs_fence(),
        finish_slowly: finish_slowly as *const () as usize,
    };
    let downcall = Downcall {
        shape: &key.0,
        transition: key.1.then_some(transition),
        errno_location: libc::__errno_location as *const () as usize,
        call_with_extra: stubs::call_with_extra(),
    };
    let entry = super::install(&super::compile(|backend| backend.compile_downcall(&downcall))?);
    Ok(entry.map(|entry| *known.entry(key).or_insert(native::stub_method(entry).word() as usize)))
}

unsafe extern "C" fn finish_slowly(data: &'static ThreadData, bits: u64) -> Completion {
    // SAFETY: the stub passes the current thread, which has come back from C, and any bits make a `long`.
    unsafe { crate::jni::finish_slowly(data, Kind::Long, bits) }
}

//! The native linker of `java.lang.foreign`. The class library plans each call, and the VM compiles a stub for the plan.

mod downcall;
mod shape;
mod upcall;

use parking_lot::Mutex;
use tubruk_code::Routine;
use tubruk_codegen::{Backend, Error};
use tubruk_vm::{Result, Thread, errors};

use crate::natives::builtin::{natives, nothing};

natives! {
    "jdk/internal/vm/ForeignLinkerSupport" {
        "isSupported0" => |_: &mut Thread| Ok(true),
    }
    "jdk/internal/foreign/abi/NativeEntryPoint" {
        "registerNatives" => nothing,
        "makeDowncallStub" => downcall::make,
        // A stub serves every entry point of its shape, so it stays.
        "freeDowncallStub0" => |_: &mut Thread| Ok(true),
    }
    "jdk/internal/foreign/abi/UpcallLinker" {
        "registerNatives" => nothing,
        "makeUpcallStub" => upcall::make,
    }
    "jdk/internal/foreign/abi/UpcallStubs" {
        "registerNatives" => nothing,
        "freeUpcallStub0" => upcall::free,
    }
}

/// Not a safepoint.
fn compile<T>(work: impl FnOnce(&mut Backend) -> std::result::Result<T, Error>) -> std::result::Result<T, Error> {
    static BACKEND: Mutex<Option<Backend>> = Mutex::new(None);
    let mut kept = BACKEND.lock();
    let backend = kept.take().map_or_else(Backend::for_host, Ok)?;
    work(kept.insert(backend))
}

/// `None` if the code cache is full.
fn install(code: &[u8]) -> Option<usize> {
    Routine::install(code).ok()
}

/// The class library throws `OutOfMemoryError` for zero.
fn report(thread: &mut Thread, stub: std::result::Result<Option<usize>, Error>) -> Result<i64> {
    match stub {
        Ok(stub) => Ok(stub.unwrap_or(0) as i64),
        Err(error) => errors::INTERNAL.throw(thread, format_args!("cannot compile a stub for a native call: {error}")),
    }
}

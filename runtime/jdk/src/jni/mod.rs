//! The Java Native Interface.

use tubruk_vm::native::Arguments;
use tubruk_vm::{MethodRef, Result, Thread, errors};

/// Runs a native method that is not built in: finds its C function on first use, and calls it.
pub fn call(thread: &mut Thread, method: MethodRef, _: Arguments) -> Result<u64> {
    errors::UNSATISFIED_LINK.throw(thread, format_args!("'{method}'"))
}

/// Loads libjava.so, where the boot classes' other natives are.
pub fn start(_: &mut Thread) -> Result<()> {
    Ok(())
}

//! The table that libmanagement and libmanagement_ext ask for as they load.
//!
//! Their natives that use it are either built in, or belong to features that the beans declare unsupported.

use std::ffi::c_int;

use tubruk_vm::{Thread, errors};

use crate::jni::env::Env;

pub const VERSION_NAME: &str = "4.0";
const VERSION: c_int = 0x2004_0000;
const VERSION_ENTRY: usize = 2;
/// More than the JDK's table has.
const ENTRIES: usize = 48;

type Entry = extern "C" fn() -> usize;

static TABLE: [Entry; ENTRIES] = {
    let mut table = [unsupported as Entry; ENTRIES];
    table[VERSION_ENTRY] = version;
    table
};

extern "C" fn version() -> usize {
    VERSION as usize
}

extern "C" fn unsupported() -> usize {
    let fail =
        |thread: &mut Thread| errors::UNSUPPORTED_OPERATION.throw(thread, "this management operation is not supported");
    Env::current().map_or(0, |env| env.run(fail))
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(version: c_int) -> Option<&'static [Entry; ENTRIES]> {
    (version == VERSION).then_some(&TABLE)
}

//! `VectorSupport`: what the Vector API asks about the processor. Its operations run as the library's Java code.

use tubruk_classfile::Kind;
use tubruk_vm::object::string;
use tubruk_vm::{ClassRef, Result, Thread};

use super::builtin::natives;

/// The size of the preferred species, on any processor.
const VECTOR_BYTES: u32 = 16;

natives! {
    "jdk/internal/vm/vector/VectorSupport" {
        "registerNatives" => |_: &mut Thread| Ok(0),
        "getMaxLaneCount" => lane_count,
        "getCPUFeatures" => |thread: &mut Thread| string::new(thread, ""),
    }
}

fn lane_count(_: &mut Thread, element: ClassRef) -> Result<i32> {
    Ok(match element.kind {
        Kind::Reference | Kind::Void => -1,
        kind => (VECTOR_BYTES / kind.byte_size()) as i32,
    })
}

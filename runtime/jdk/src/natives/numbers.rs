//! Floating-point operations that are one machine instruction.

use tubruk_classfile::Kind;
use tubruk_vm::native::{Arguments, NativeFunction};
use tubruk_vm::{MethodRef, Result, Thread};

use super::builtin::{Builtin, natives};

natives! {
    // The library has these too, but a JNI call costs far more than they do.
    "java/lang/Float" {
        "floatToRawIntBits" => |_: &mut Thread, value: f32| Ok(value.to_bits()),
        "intBitsToFloat" => |_: &mut Thread, bits: i32| Ok(f32::from_bits(bits as u32)),
    }
    "java/lang/Double" {
        "doubleToRawLongBits" => |_: &mut Thread, value: f64| Ok(value.to_bits()),
        "longBitsToDouble" => |_: &mut Thread, bits: i64| Ok(f64::from_bits(bits as u64)),
    }
    "java/lang/StrictMath" {
        "sqrt" => |_: &mut Thread, value: f64| Ok(value.sqrt()),
    }
}

/// `Math.fma` is overloaded, so its name alone does not choose a function.
pub fn find_overloaded(class: &str, name: &str) -> Option<NativeFunction> {
    (class == "java/lang/Math" && name == "fma").then_some(fused_multiply_add)
}

fn fused_multiply_add(thread: &mut Thread, method: MethodRef, arguments: Arguments) -> Result<u64> {
    match method.return_kind() {
        Kind::Float => (|_: &mut Thread, a: f32, b: f32, c: f32| Ok(a.mul_add(b, c))).run(thread, arguments),
        _ => (|_: &mut Thread, a: f64, b: f64, c: f64| Ok(a.mul_add(b, c))).run(thread, arguments),
    }
}

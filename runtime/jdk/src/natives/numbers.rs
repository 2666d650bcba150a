//! Floating-point operations that are one machine instruction.

use tubruk_vm::Thread;

use super::builtin::natives;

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
    "java/lang/Math" {
        "fma" "(FFF)F" => |_: &mut Thread, a: f32, b: f32, c: f32| Ok(a.mul_add(b, c)),
        "fma" "(DDD)D" => |_: &mut Thread, a: f64, b: f64, c: f64| Ok(a.mul_add(b, c)),
    }
}

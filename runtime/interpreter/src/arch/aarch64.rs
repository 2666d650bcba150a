//! The stubs for aarch64.
//!
//! The thread is in x21. Java code takes x2 to x7, returns x2 and x3, and keeps x19 to x28 and d8 to d15, as C does.
//! A call through `preserving_call` starts its arguments at x0.

pub const INTEGER_ARGUMENTS: usize = 8;
pub const FLOAT_ARGUMENTS: usize = 8;
pub const FIRST_FLOAT_REGISTER: usize = 32;
pub const REGISTERS: usize = FIRST_FLOAT_REGISTER + 16;
pub const SAVED_ANCHOR: isize = -8;
pub const SWITCH_AREA: usize = 18 * 8;

assemble!("aarch64.s");

//! The stubs for x86-64.
//!
//! The thread is in r15. Java code takes rdi, rsi, rdx, rcx, r8 and r9, returns rax and rcx, and keeps rbx and r12 to
//! r14, as C does.

pub const INTEGER_ARGUMENTS: usize = 6;
pub const FLOAT_ARGUMENTS: usize = 8;
pub const FIRST_FLOAT_REGISTER: usize = 16;
pub const REGISTERS: usize = FIRST_FLOAT_REGISTER;
pub const SAVED_ANCHOR: isize = -16;
pub const SWITCH_AREA: usize = 4 * 8;

assemble!("x86_64.s");

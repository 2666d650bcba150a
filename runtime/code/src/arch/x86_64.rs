//! x86-64. The thread is in r15.

#[path = "x86_64_length.rs"]
mod length;

use std::ops::Range;

use super::{DEOPTIMIZE, PATCH_SIZE, PRESERVING_CALL};

const _: () = assert!(DEOPTIMIZE < 128 && PRESERVING_CALL < 128, "the offsets must fit a one-byte displacement");

/// `jmp [r15 + offset]`
pub fn jump_through_thread(offset: usize) -> [u8; 4] {
    [0x41, 0xff, 0x67, offset as u8]
}

/// `call [r15 + deoptimize]`
pub fn deoptimizing_call(_at: usize, _trampoline: usize) -> [u8; PATCH_SIZE] {
    [0x41, 0xff, 0x57, DEOPTIMIZE as u8]
}

/// The processor keeps its instruction cache coherent.
pub fn flush_instructions(_range: Range<usize>) {}

pub fn synchronize_processors() {}

pub fn program_counter(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}

/// Makes an interrupted thread go on as if it had called the `deoptimize` stub.
///
/// # Safety
/// The thread was running compiled code, which keeps nothing below its stack pointer.
pub unsafe fn call_deoptimize(context: &mut libc::ucontext_t, return_address: usize, trampoline: usize) {
    let registers = &mut context.uc_mcontext.gregs;
    registers[libc::REG_RSP as usize] -= size_of::<usize>() as i64;
    registers[libc::REG_RIP as usize] = trampoline as i64;
    // SAFETY: the word is in the red zone, which the kernel left alone when it made the signal's frame.
    unsafe { (registers[libc::REG_RSP as usize] as *mut usize).write(return_address) };
}

/// Makes a thread go on after the memory access at which it faulted. A loop around `cmpxchg` sees success.
///
/// # Safety
/// The context is that of such a fault.
pub unsafe fn skip_access(context: &mut libc::ucontext_t) {
    const ZERO_FLAG: i64 = 1 << 6;
    let start = program_counter(context) as *const u8;
    // SAFETY: the bytes are the instruction's own.
    let byte = |at| unsafe { *start.add(at) };
    let registers = &mut context.uc_mcontext.gregs;
    registers[libc::REG_RIP as usize] += length::length(byte) as i64;
    if byte(0) == 0xf0 {
        registers[libc::REG_EFL as usize] |= ZERO_FLAG;
    }
}

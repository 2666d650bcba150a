//! aarch64. The thread is in x21, and any call may overwrite x16.

use std::ops::Range;

use tubruk_abi::memory::CODE;

use super::PATCH_SIZE;

const _: () = assert!(CODE.end - CODE.start <= 128 << 20, "a `bl` must reach all of the cache");

/// `ldr x16, [x21, offset]; br x16`
pub fn jump_through_thread(offset: usize) -> [u8; 8] {
    let load = 0xf940_02b0 | (offset as u64 / 8) << 10;
    (load | 0xd61f_0200 << 32).to_le_bytes()
}

/// `bl trampoline`
pub fn deoptimizing_call(at: usize, trampoline: usize) -> [u8; PATCH_SIZE] {
    (0x9400_0000 | (trampoline.wrapping_sub(at) >> 2) as u32 & 0x3ff_ffff).to_le_bytes()
}

pub fn flush_instructions(range: Range<usize>) {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: the range is mapped, and the routine changes no memory.
    unsafe { __clear_cache(range.start, range.end) }
}

/// Makes every processor drop the instructions that it has fetched ahead. Linux can do so since 4.16.
pub fn synchronize_processors() {
    // SAFETY: the call takes no pointer.
    let request = |command: libc::c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } == 0;
    if !request(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) {
        request(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
        request(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    }
}

pub fn program_counter(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.pc as usize
}

/// Makes an interrupted thread go on as if it had called the `deoptimize` stub.
///
/// # Safety
/// The thread was running compiled code, which has saved its link register.
pub unsafe fn call_deoptimize(context: &mut libc::ucontext_t, return_address: usize, trampoline: usize) {
    context.uc_mcontext.regs[30] = return_address as u64;
    context.uc_mcontext.pc = trampoline as u64;
}

/// Makes a thread go on after the memory access at which it faulted. A loop around an exclusive store sees success.
///
/// # Safety
/// The context is that of such a fault.
pub unsafe fn skip_access(context: &mut libc::ucontext_t) {
    // SAFETY: the thread has just fetched this word.
    let instruction = unsafe { *(program_counter(context) as *const u32) };
    // An `stxr` or `stlxr` names the register for its status.
    let status = (instruction >> 16 & 31) as usize;
    if instruction & 0x3fe0_0000 == 0x0800_0000 && status != 31 {
        context.uc_mcontext.regs[status] = 0;
    }
    context.uc_mcontext.pc += 4;
}

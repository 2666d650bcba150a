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

/// Makes a thread go on after the memory access at which it faulted, in such a way that a loop around it ends.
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
    if let Some(step) = base_step(instruction, &context.uc_mcontext.regs)
        && let Some(base) = context.uc_mcontext.regs.get_mut((instruction >> 5 & 31) as usize)
    {
        *base = base.wrapping_add_signed(step);
    }
    context.uc_mcontext.pc += 4;
}

/// What a pre-indexed or post-indexed access adds to its base register.
fn base_step(instruction: u32, registers: &[u64; 31]) -> Option<i64> {
    let field = |lowest: u32, width: u32| instruction >> lowest & ((1 << width) - 1);
    let signed = |lowest: u32, width: u32| i64::from((instruction << (32 - lowest - width)) as i32 >> (32 - width));
    if instruction & 0x3b20_0400 == 0x3800_0400 {
        // `ldr`, `str`
        Some(signed(12, 9))
    } else if instruction & 0x3a80_0000 == 0x2880_0000 {
        // `ldp`, `stp`
        Some(signed(15, 7) << (2 + if field(26, 1) == 1 { field(30, 2) } else { field(31, 1) }))
    } else if instruction & 0xbe80_0000 != 0x0c80_0000 {
        None
    } else if let Some(&step) = registers.get(field(16, 5) as usize) {
        // `ld1` to `ld4` and their stores, with the step in a register
        Some(step as i64)
    } else if field(24, 1) == 0 {
        // The same, over whole vectors
        let vectors = if field(12, 4) == 7 { 1 } else { 4 - field(14, 2) };
        Some((vectors << (3 + field(30, 1))).into())
    } else {
        // The same, over one lane of each
        let shift = match field(14, 2) {
            2 => 2 + field(10, 1),
            3 => field(10, 2),
            shift => shift,
        };
        Some(((field(13, 1) * 2 + field(21, 1) + 1) << shift).into())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_skipped_access_still_moves_its_base() {
        for (text, instruction, step) in [
            ("ldr x0, [x1], 8", 0xf840_8420, Some(8)),
            ("ldrb w0, [x1, -1]!", 0x385f_fc20, Some(-1)),
            ("str q0, [x1], -256", 0x3c90_0420, Some(-256)),
            ("ldrsh x0, [x1], 2", 0x7880_2420, Some(2)),
            ("ldp x0, x2, [x1], 16", 0xa8c1_0820, Some(16)),
            ("stp w0, w2, [x1, -8]!", 0x29bf_0820, Some(-8)),
            ("ldpsw x0, x2, [x1], 8", 0x68c1_0820, Some(8)),
            ("stp q0, q1, [x1, 64]!", 0xad82_0420, Some(64)),
            ("ldp d0, d1, [x1], -16", 0x6cff_0420, Some(-16)),
            ("ld1 {v0.16b}, [x1], 16", 0x4cdf_7020, Some(16)),
            ("ld1 {v0.8b-v2.8b}, [x1], 24", 0x0cdf_6020, Some(24)),
            ("st2 {v0.4s, v1.4s}, [x1], 32", 0x4c9f_8820, Some(32)),
            ("ld4 {v0.16b-v3.16b}, [x1], 64", 0x4cdf_0020, Some(64)),
            ("ld1 {v0.16b}, [x1], x3", 0x4cc3_7020, Some(99)),
            ("ld1 {v0.d}[1], [x1], 8", 0x4ddf_8420, Some(8)),
            ("st3 {v0.h-v2.h}[2], [x1], 6", 0x0d9f_7020, Some(6)),
            ("ld2r {v0.4s, v1.4s}, [x1], 8", 0x4dff_c820, Some(8)),
            ("ldr x0, [x1, 8]", 0xf940_0420, None),
            ("ldur x0, [x1, -1]", 0xf85f_f020, None),
            ("ldr x0, [x1, x2]", 0xf862_6820, None),
            ("ldp q0, q1, [x1, 32]", 0xad41_0420, None),
            ("ld1 {v0.16b}, [x1]", 0x4c40_7020, None),
            ("ldaxr x0, [x1]", 0xc85f_fc20, None),
            ("swpal x0, x2, [x1]", 0xf8e0_8022, None),
        ] {
            assert_eq!(super::base_step(instruction, &[99; 31]), step, "{text}");
        }
    }
}

//! Variadic calls in the System V ABI for x86-64.

use super::Variadic;

const INTEGERS_END: u32 = 6 * 8;
const FLOATS_END: u32 = INTEGERS_END + 8 * 16;

#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    registers: *const u8,
}

impl VaList {
    /// The bits above those of the argument's type are arbitrary.
    ///
    /// # Safety
    /// The next argument must be an integer or a pointer.
    pub unsafe fn next_integer(&mut self) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { next(self.registers, &mut self.integer_offset, 8, INTEGERS_END, &mut self.stack) }
    }

    /// # Safety
    /// The next argument must be a `double`.
    pub unsafe fn next_double(&mut self) -> f64 {
        // SAFETY: the caller's promise.
        f64::from_bits(unsafe { next(self.registers, &mut self.float_offset, 16, FLOATS_END, &mut self.stack) })
    }
}

unsafe fn next(registers: *const u8, offset: &mut u32, step: u32, end: u32, stack: &mut *const u64) -> u64 {
    // SAFETY: there is another argument, in a saved register or else on the stack.
    unsafe {
        if *offset < end {
            registers.add(std::mem::replace(offset, *offset + step) as usize).cast::<u64>().read()
        } else {
            std::mem::replace(stack, stack.add(1)).read()
        }
    }
}

#[unsafe(naked)]
pub unsafe extern "C" fn trampoline<F: Variadic>() {
    std::arch::naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "sub rsp, {list} + 32",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
        "movaps [rsp + {floats} + 16 * \\number], xmm\\number",
        ".endr",
        "lea rdi, [rsp + {list}]",
        "mov dword ptr [rdi], 0",
        "mov dword ptr [rdi + 4], {floats}",
        "lea rax, [rbp + 16]",
        "mov [rdi + 8], rax",
        "mov [rdi + 16], rsp",
        "call {run}",
        "leave",
        "ret",
        floats = const INTEGERS_END,
        list = const FLOATS_END,
        run = sym F::run,
    )
}

/// Exports a [`Variadic`] under a C name.
macro_rules! export_variadic {
    ($name:ident = $body:ty) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!("jmp {}", sym $crate::jni::variadic::trampoline::<$body>)
        }
    };
}

pub(crate) use export_variadic;

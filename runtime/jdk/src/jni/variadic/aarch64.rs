//! Variadic calls in the procedure call standard for aarch64.

use super::Variadic;

const INTEGERS_SIZE: usize = 8 * 8;
const FLOATS_SIZE: usize = 8 * 16;

/// Each offset counts up to zero, from the end of its saved registers.
#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    stack: *const u64,
    integers_end: *const u8,
    floats_end: *const u8,
    integer_offset: i32,
    float_offset: i32,
}

impl VaList {
    /// The bits above those of the argument's type are arbitrary.
    ///
    /// # Safety
    /// The next argument must be an integer or a pointer.
    pub unsafe fn next_integer(&mut self) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { next(self.integers_end, &mut self.integer_offset, 8, &mut self.stack) }
    }

    /// # Safety
    /// The next argument must be a `double`.
    pub unsafe fn next_double(&mut self) -> f64 {
        // SAFETY: the caller's promise.
        f64::from_bits(unsafe { next(self.floats_end, &mut self.float_offset, 16, &mut self.stack) })
    }
}

unsafe fn next(registers_end: *const u8, offset: &mut i32, step: i32, stack: &mut *const u64) -> u64 {
    // SAFETY: there is another argument, in a saved register or else on the stack.
    unsafe {
        if *offset < 0 {
            registers_end.offset(std::mem::replace(offset, *offset + step) as isize).cast::<u64>().read()
        } else {
            std::mem::replace(stack, stack.add(1)).read()
        }
    }
}

#[unsafe(naked)]
pub unsafe extern "C" fn trampoline<F: Variadic>() {
    std::arch::naked_asm!(
        "stp x29, x30, [sp, -16]!",
        "mov x29, sp",
        "sub sp, sp, {integers} + {floats} + 32",
        ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
        "str x\\number, [sp, 8 * \\number]",
        "str q\\number, [sp, {integers} + 16 * \\number]",
        ".endr",
        "add x0, sp, {integers} + {floats}",
        "add x1, x29, 16",
        "add x2, sp, {integers}",
        "mov w3, -{integers}",
        "mov w4, -{floats}",
        "stp x1, x2, [x0]",
        "str x0, [x0, 16]",
        "stp w3, w4, [x0, 24]",
        "bl {run}",
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        "ret",
        integers = const INTEGERS_SIZE,
        floats = const FLOATS_SIZE,
        run = sym F::run,
    )
}

/// Exports a [`Variadic`] under a C name.
macro_rules! export_variadic {
    ($name:ident = $body:ty) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!("b {}", sym $crate::jni::variadic::trampoline::<$body>)
        }
    };
}

pub(crate) use export_variadic;

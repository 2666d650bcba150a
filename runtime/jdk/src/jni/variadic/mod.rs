//! Variadic C functions, which stable Rust cannot define.
//!
//! A port defines `VaList`, with `next_integer` and `next_double`; `trampoline`, which puts all its arguments in a
//! `VaList`; and the macro `export_variadic`. A `va_list` parameter is a pointer to a `VaList`.

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86_64::*;

/// The body of a variadic function.
pub trait Variadic {
    type Output;

    /// # Safety
    /// `arguments` must hold what the function takes, starting with the named parameters.
    unsafe extern "C" fn run(arguments: &mut VaList) -> Self::Output;
}

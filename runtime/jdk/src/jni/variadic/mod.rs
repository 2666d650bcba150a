//! Variadic C functions, which stable Rust cannot define.
//!
//! A port defines `VaList`, with `next_integer` and `next_double`; `trampoline`, which puts all its arguments in a
//! `VaList`; and the macro `export_variadic`. A `va_list` parameter is a pointer to a `VaList`.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod host;

pub(crate) use host::*;

/// The body of a variadic function.
pub trait Variadic {
    type Output;

    /// # Safety
    /// `arguments` must hold what the function takes, starting with the named parameters.
    unsafe extern "C" fn run(arguments: &mut VaList) -> Self::Output;
}

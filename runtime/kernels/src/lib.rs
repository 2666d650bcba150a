//! Rust routines that run in place of library methods, for the interpreter and compiled code alike.
//!
//! A kernel neither collects nor throws. It checks its arguments first, and where its method might throw, or would keep
//! the thread from a safepoint for long, it does nothing and declines: the method itself then runs. `table.rs` lists
//! the kernels, and `function.rs` derives all else about one from its Rust signature.

mod array;
mod base64;
mod big;
mod checksum;
pub mod clock;
mod copy;
mod cpu;
mod crypto;
mod field;
mod function;
mod hash;
mod math;
mod scan;
mod sort;
mod table;
mod text;

use std::sync::OnceLock;

use tubruk_abi::KernelCall;

pub use field::locate_fields;

use cpu::Cpu;
use function::Row;
use table::CLASSES;

/// A kernel declines more bytes than this if its method can go on in smaller steps.
const MAX_WORK: usize = 4 << 20;

#[derive(Clone, Copy)]
pub struct Kernel {
    pub call: KernelCall,
    row: &'static Row,
}

impl Kernel {
    /// Gives the result's bits, unless the kernel declines.
    ///
    /// # Safety
    /// `slots` are the argument slots of a call of the kernel's method, and no object moves meanwhile.
    #[inline]
    pub unsafe fn run(&self, slots: *const u64) -> Option<u64> {
        // SAFETY: the caller's promise, and `find` has matched the method's types.
        unsafe { (self.row.run)(slots) }
    }
}

/// The kernel for a method of a boot class, if this processor has one.
pub fn find(class: &[u8], name: &[u8], descriptor: &[u8], is_static: bool) -> Option<Kernel> {
    let position = CLASSES.iter().position(|(own, _)| own.as_bytes() == class)?;
    let first: usize = CLASSES[..position].iter().map(|(_, rows)| rows.len()).sum();
    let (row, number) = CLASSES[position].1.iter().zip(first..).find(|(row, _)| {
        row.name.as_bytes() == name && row.fits(descriptor, is_static) && Cpu::current().has(row.needs)
    })?;
    Some(Kernel { call: row.call(number as u16), row })
}

/// Two processors of one level have the same kernels.
pub fn level() -> impl std::fmt::Debug {
    Cpu::current()
}

/// The VM's test that one class word is a subtype of another.
pub type SubtypeTest = extern "C" fn(class: u32, target: u32) -> u32;

static IS_SUBTYPE: OnceLock<SubtypeTest> = OnceLock::new();

/// Readies the kernels, and gives their addresses by number.
pub fn install(is_subtype: SubtypeTest) -> &'static [usize] {
    static ADDRESSES: OnceLock<Vec<usize>> = OnceLock::new();
    ADDRESSES.get_or_init(|| {
        Cpu::detect();
        IS_SUBTYPE.get_or_init(|| is_subtype);
        CLASSES.iter().flat_map(|(_, rows)| *rows).map(|row| (row.address)()).collect()
    })
}

#[cfg(test)]
fn random_bytes(random: &mut fastrand::Rng, count: usize) -> Vec<u8> {
    std::iter::repeat_with(|| random.u8(..)).take(count).collect()
}

//! Names the pair of a VM build and a JDK. Records are shared only within such a pair.

use std::ffi::{c_int, c_void};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, slice};

use crate::{Digest, encode};

/// `modules` is the JDK's `lib/modules`.
pub fn identity(modules: &Path) -> Option<Digest> {
    let build = build_notes().map(<[u8]>::to_vec).or_else(|| stamp(Path::new("/proc/self/exe")))?;
    Some(Digest::of_parts([&build[..], &stamp(modules)?]))
}

/// Changes whenever the file does: no program can set the time of the last change of status.
fn stamp(file: &Path) -> Option<Vec<u8>> {
    let it = fs::metadata(file).ok()?;
    Some(encode(&(it.ino(), it.size(), it.mtime(), it.ctime(), it.ctime_nsec())))
}

/// The executable's notes that hold its build id, a hash that the linker made of its contents.
fn build_notes() -> Option<&'static [u8]> {
    const BUILD_ID: &[u8] = b"\x03\0\0\0GNU\0";
    extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the C library describes the executable first, whose segments stay mapped. `found` is the caller's.
        unsafe {
            let headers = slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
            *found.cast() = headers
                .iter()
                .filter(|it| it.p_type == libc::PT_NOTE)
                .map(|it| slice::from_raw_parts(((*object).dlpi_addr + it.p_vaddr) as *const u8, it.p_memsz as usize))
                .find(|notes| notes.windows(BUILD_ID.len()).any(|it| it == BUILD_ID));
        }
        1
    }
    let mut found: Option<&'static [u8]> = None;
    // SAFETY: `visit` stores a value of this type.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

//! Satisfies the `JVM_*` imports that the executable does not export.
//!
//! The JDK's libraries bind eagerly, so one missing symbol would stop a whole library from loading. Before one
//! loads, a filler library made in memory defines each missing `JVM_*` import as a stub that reports the name and aborts.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{BootError, Library, elf, map_file};

macro_rules! stub_table {
    ($($row:literal)* ; $columns:tt) => { [$(stub_table!(@row $row $columns)),*] };
    (@row $row:literal [$($column:literal)*]) => { [$(stub::<{ $row * 16 + $column }>),*] };
}

/// JDK 25 imports about 200 symbols in all.
static STUBS: [[extern "C" fn() -> !; 16]; 24] = stub_table!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23; [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15]
);

/// The name that each stub in use stands for.
static FILLED: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

fn filled() -> MutexGuard<'static, Vec<Vec<u8>>> {
    FILLED.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn stub<const INDEX: usize>() -> ! {
    report(INDEX)
}

#[inline(never)]
fn report(index: usize) -> ! {
    let name = filled()[index].escape_ascii().to_string();
    report_missing_import(&name)
}

#[inline(never)]
pub fn report_missing_import(name: &str) -> ! {
    eprintln!("Error: a native library called {name}, which Tubruk does not implement");
    std::process::abort()
}

/// Returns whether the library had imports that were not covered yet. Judging a bad file is left to the linker.
pub(crate) fn cover_imports_of(library: &Path) -> Result<bool, BootError> {
    let Ok(file) = map_file(library) else { return Ok(false) };
    let mut names = elf::imports(&file).unwrap_or_default();
    let mut filled = filled();
    names.retain(|name| name.starts_with(b"JVM_") && !filled.iter().any(|known| known == name) && !is_defined(name));
    if names.is_empty() {
        return Ok(false);
    }
    let failure = |cause| BootError::Library(format!("{}: cannot supply its JVM_ imports: {cause}", library.display()));
    let stubs = STUBS.as_flattened().get(filled.len()..filled.len() + names.len());
    let stubs = stubs.ok_or_else(|| failure("there are too many".to_owned()))?;
    let symbols: Vec<_> = names.iter().zip(stubs).map(|(&name, &stub)| (name, stub as usize)).collect();
    let filler = memory_file(&elf::library_defining(&symbols)).map_err(|error| failure(error.to_string()))?;
    // The linker knows a library by its path, and descriptor numbers recur: the dots make each path unique.
    let path = format!("/proc/self/fd/./{}{}", "./".repeat(filled.len()), filler.as_raw_fd());
    Library::load(Path::new(&path), libc::RTLD_LAZY | libc::RTLD_GLOBAL).map_err(failure)?;
    filled.extend(names.into_iter().map(Vec::from));
    Ok(true)
}

fn is_defined(name: &[u8]) -> bool {
    // SAFETY: the name is a C string.
    CString::new(name).is_ok_and(|name| !unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.is_null())
}

fn memory_file(contents: &[u8]) -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"tubruk-filler".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so the file is its only owner.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(contents)?;
    Ok(file)
}

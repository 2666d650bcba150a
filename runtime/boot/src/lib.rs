//! What the VM needs from outside before it can start: a JDK, its boot classes, its native libraries, and the size
//! of the machine.

mod class_path;
mod classes;
mod elf;
mod filler;
pub mod home;
mod image;
mod jar;
mod jdk;
mod libjimage;
mod library;
pub mod machine;
pub mod malloc;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub use class_path::{ClassPath, Root};
pub use classes::BootClasses;
pub use filler::report_missing_import;
pub use jar::{Jar, Packed};
pub use jdk::Jdk;
pub use library::Library;

#[derive(Debug, thiserror::Error)]
pub enum BootError {
    #[error("no JDK 25 found: install one (package openjdk-25-jdk or java-25-openjdk-devel), or pass --jdk DIR")]
    NoJdk,
    #[error("{} is not a JDK: it needs lib/modules and a release file that gives JAVA_VERSION", .0.display())]
    NotAJdk(PathBuf),
    #[error("{} is JDK {version}, and Tubruk needs JDK 25", home.display())]
    UnsupportedJdk { home: PathBuf, version: String },
    #[error("the JDK of {} has gone from {}: restore it, or run `tubrukctl home {0}`", home.display(), origin.display())]
    JdkGone { home: PathBuf, origin: PathBuf },
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is not a valid {format}", path.display())]
    Malformed { path: PathBuf, format: &'static str },
    /// The dynamic linker's own message, which names the library.
    #[error("{0}")]
    Library(String),
}

fn map_file(path: &Path) -> Result<memmap2::Mmap, BootError> {
    File::open(path)
        // SAFETY: as in any JVM, the JDK and the boot class path must not be rewritten while the VM runs.
        .and_then(|file| unsafe { memmap2::Mmap::map(&file) })
        .map_err(|cause| BootError::Unreadable { path: path.into(), cause })
}

/// The `N` bytes at `offset`, ready for `from_ne_bytes`.
fn bytes_at<const N: usize>(data: &[u8], offset: usize) -> Option<[u8; N]> {
    data.get(offset..)?.first_chunk().copied()
}

/// The NUL-terminated string at `offset`, without the NUL.
fn string_at(data: &[u8], offset: usize) -> Option<&[u8]> {
    Some(std::ffi::CStr::from_bytes_until_nul(data.get(offset..)?).ok()?.to_bytes())
}

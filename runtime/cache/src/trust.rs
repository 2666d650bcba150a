//! The cache holds code, so nothing is read that another user could have written.

use std::fs::{self, DirBuilder, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

const ROOT: u32 = 0;

fn user() -> u32 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::geteuid() }
}

fn has_trusted_owner(metadata: &Metadata) -> bool {
    metadata.uid() == ROOT || metadata.uid() == user()
}

/// Whether only this user and root can write to a file or folder.
pub(crate) fn is_trusted(metadata: &Metadata) -> bool {
    has_trusted_owner(metadata) && metadata.mode() & (libc::S_IWGRP | libc::S_IWOTH) == 0
}

/// Whether no other user can replace what this user keeps in a folder. Many systems give each user a group of the same
/// number, and let it write.
fn protects_children(folder: &Metadata) -> bool {
    let strangers = if folder.gid() == user() { libc::S_IWOTH } else { libc::S_IWGRP | libc::S_IWOTH };
    has_trusted_owner(folder) && (folder.mode() & strangers == 0 || folder.mode() & libc::S_ISVTX != 0)
}

/// The path without links, if the folder and all above it can be trusted.
pub(crate) fn check(folder: &Path) -> io::Result<PathBuf> {
    let folder = folder.canonicalize()?;
    for (depth, path) in folder.ancestors().enumerate() {
        let metadata = fs::symlink_metadata(path)?;
        if !(metadata.is_dir() && if depth == 0 { is_trusted(&metadata) } else { protects_children(&metadata) }) {
            let problem = if metadata.is_dir() { "can be written by another user" } else { "is not a folder" };
            return Err(io::Error::new(ErrorKind::PermissionDenied, format!("{} {problem}", path.display())));
        }
    }
    Ok(folder)
}

/// As [`check`], and makes the folder if it is absent. Root leaves nothing of its own in another user's folders.
pub(crate) fn check_or_create(folder: &Path) -> io::Result<PathBuf> {
    match check(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let nearest = folder.ancestors().find_map(|path| fs::metadata(path).ok());
            if !nearest.is_some_and(|it| protects_children(&it)) {
                let problem = format!("a folder above {} can be written by another user", folder.display());
                return Err(io::Error::new(ErrorKind::PermissionDenied, problem));
            }
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            check(folder)
        }
        checked => checked,
    }
}

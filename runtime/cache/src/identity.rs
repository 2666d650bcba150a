//! Names the pair of a VM build and a JDK. Records are shared only within such a pair.
//!
//! A JDK's `lib/modules` is too large to hash at each start, so it goes by its *stamp*, which changes whenever the file
//! does. A stamp also changes when the file is merely copied, as into a container. So a cache that is meant to travel
//! has a *seal*, which lends the old stamp to any file with the same content.

use std::ffi::{c_int, c_void};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::slice;

use zlib_rs::crc32::crc32;

use crate::{Digest, decode, encode, segment, trust};

/// The folder, in the cache's or in an image's, for seals and for the contents that stamps are known to have.
pub(crate) const SEALS: &str = "seals";

/// Names the running executable.
pub fn this_build() -> Option<Digest> {
    build_notes().map(Digest::of).or_else(|| Some(Modules::at(Path::new("/proc/self/exe")).ok()?.stamp))
}

pub(crate) struct Modules<'a> {
    path: &'a Path,
    size: u64,
    /// Includes the time of the last change of status, which no program can set.
    pub stamp: Digest,
}

impl<'a> Modules<'a> {
    pub fn at(path: &'a Path) -> io::Result<Self> {
        let it = fs::metadata(path)?;
        let stamp = Digest::of(&encode(&(it.ino(), it.size(), it.mtime(), it.ctime(), it.ctime_nsec())));
        Ok(Modules { path, size: it.size(), stamp })
    }

    fn seal_in(&self, folder: &Path) -> PathBuf {
        folder.join(SEALS).join(self.size.to_string())
    }

    /// The stamp under which `folder` was sealed, if that was for a file with this content. `root` saves hashing again.
    pub fn sealed_stamp(&self, folder: &Path, root: Option<&Path>) -> Option<Digest> {
        let [stamp, content] = read_digests(&self.seal_in(folder))?;
        (stamp == self.stamp || self.remembered_content(root)? == content).then_some(stamp)
    }

    fn remembered_content(&self, root: Option<&Path>) -> Option<Digest> {
        let memo = root.map(|root| root.join(SEALS).join(self.stamp.to_string()));
        if let Some([_, content]) = memo.as_deref().and_then(read_digests) {
            return Some(content);
        }
        let content = self.content().ok()?;
        let _ = memo.map(|memo| write_digests(&memo, [self.stamp, content]));
        Some(content)
    }

    /// Hashes the checksums of pieces, which is several times as fast as hashing the pieces.
    fn content(&self) -> io::Result<Digest> {
        const PIECE: u64 = 128 << 10;
        let (file, mut piece, mut checksums) = (File::open(self.path)?, Vec::with_capacity(PIECE as usize), Vec::new());
        while (&file).take(PIECE).read_to_end(&mut piece)? != 0 {
            checksums.extend(crc32(0, &piece).to_le_bytes());
            piece.clear();
        }
        Ok(Digest::of(&checksums))
    }
}

/// Makes an image or a cache folder serve any copy of this JDK. `modules` is its `lib/modules`.
pub fn seal(folder: &Path, modules: &Path) -> io::Result<()> {
    let (folder, modules) = (trust::check_or_create(folder)?, Modules::at(modules)?);
    match modules.sealed_stamp(&folder, None) {
        Some(_) => Ok(()),
        None => write_digests(&modules.seal_in(&folder), [modules.stamp, modules.content()?]),
    }
}

fn read_digests(path: &Path) -> Option<[Digest; 2]> {
    let (mut file, mut bytes) = (segment::open_plain(path, File::options().read(true)).ok()?, [0; 48]);
    file.read_exact(&mut bytes).ok()?;
    let (digests, checksum): ([Digest; 2], Digest) = decode(&bytes)?;
    (trust::is_trusted(&file.metadata().ok()?) && checksum == Digest::of(&encode(&digests))).then_some(digests)
}

fn write_digests(path: &Path, digests: [Digest; 2]) -> io::Result<()> {
    path.parent().map(trust::check_or_create).transpose()?;
    let mut file = segment::open_plain(path, File::options().write(true).create(true).mode(0o600))?;
    let bytes = encode(&(digests, Digest::of(&encode(&digests))));
    if crate::writer::room_for(&file) < bytes.len() as u64 {
        return Err(io::ErrorKind::StorageFull.into());
    }
    file.write_all(&bytes)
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

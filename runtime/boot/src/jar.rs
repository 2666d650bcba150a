//! Reads the class files and the manifest of a jar.

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use rawzip::{CompressionMethod, FileReader, ReaderAt, ZipArchive, ZipArchiveEntryWayfinder};
use rustc_hash::{FxHashMap, FxHashSet};
use zlib_rs::{Inflate, InflateFlush, Status};

use crate::{BootError, map_file};

/// Deflate cannot expand its input more than this, so a larger claim is a lie and is not allocated for.
const MAX_EXPANSION: usize = 1032;
const DEFLATE_WINDOW_BITS: u8 = 15;
const MANIFEST: &[u8] = b"META-INF/MANIFEST.MF";

/// The hash of an entry's name. A class file repeats its name, so a collision cannot pass one class for another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Name(u64);

impl Name {
    pub fn of(name: &[u8]) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::new().hash_one(name))
    }
}

/// The file is read and not mapped, so it takes no memory, and cutting it short does no harm.
pub struct Jar {
    archive: ZipArchive<FileReader>,
    size: u64,
    entries: FxHashMap<Name, (ZipArchiveEntryWayfinder, CompressionMethod)>,
    /// Names that occur twice, or also under `META-INF/versions`.
    ambiguous: FxHashSet<Name>,
    is_signed: bool,
}

/// An entry's bytes as the jar has them.
pub struct Packed {
    pub bytes: Vec<u8>,
    /// `None` unless the bytes are compressed.
    pub inflated_size: Option<usize>,
}

impl Jar {
    pub fn open(path: &Path) -> Result<Self, BootError> {
        let file = File::open(path).map_err(|cause| BootError::Unreadable { path: path.into(), cause })?;
        Self::index(file).map_err(|_| malformed(path))
    }

    /// Reads the directory only as far as the manifest, which comes first in most jars.
    pub fn has_manifest(path: &Path) -> Result<bool, BootError> {
        let archive = ZipArchive::from_slice(map_file(path)?).map_err(|_| malformed(path))?;
        let mut entries = archive.entries().map_while(Result::ok);
        Ok(entries.any(|entry| entry.file_path().as_bytes() == MANIFEST))
    }

    fn index(file: File) -> Result<Self, rawzip::Error> {
        let (size, mut buffer) = (file.metadata()?.len(), vec![0; rawzip::RECOMMENDED_BUFFER_SIZE]);
        let archive = ZipArchive::from_file(file, &mut buffer)?;
        let (mut entries, mut ambiguous, mut is_signed) = (FxHashMap::default(), FxHashSet::default(), false);
        entries.reserve(archive.entries_hint().min(u16::MAX.into()) as usize);
        let mut directory = archive.entries(&mut buffer);
        while let Some(entry) = directory.next_entry()? {
            let path = entry.file_path();
            let name = if path.as_bytes().eq_ignore_ascii_case(MANIFEST) { MANIFEST } else { path.as_bytes() };
            if name.get(..9).is_some_and(|start| start.eq_ignore_ascii_case(b"META-INF/")) {
                is_signed |= name[name.len() - 3..].eq_ignore_ascii_case(b".SF");
                let versioned = name.splitn(4, |&byte| byte == b'/').nth(3);
                ambiguous.extend(versioned.map(Name::of));
            }
            if name.ends_with(b".class") || name == MANIFEST {
                let name = Name::of(name);
                let earlier = entries.insert(name, (entry.wayfinder(), entry.compression_method()));
                ambiguous.extend(earlier.map(|_| name));
            }
        }
        Ok(Self { archive, size, entries, ambiguous, is_signed })
    }

    /// `None` for an entry that is missing or damaged.
    pub fn read(&self, name: &[u8]) -> Option<Vec<u8>> {
        self.read_packed(Name::of(name))?.unpack()
    }

    pub(crate) fn has(&self, name: Name) -> bool {
        self.entries.contains_key(&name)
    }

    pub(crate) fn is_ambiguous(&self, name: Name) -> bool {
        self.ambiguous.contains(&name)
    }

    pub(crate) fn is_signed(&self) -> bool {
        self.is_signed
    }

    /// Empty if the jar has none, and `None` if it cannot be read.
    pub(crate) fn manifest(&self) -> Option<Vec<u8>> {
        let name = Name::of(MANIFEST);
        if self.has(name) { self.read(MANIFEST).filter(|_| !self.is_ambiguous(name)) } else { Some(Vec::new()) }
    }

    pub(crate) fn read_packed(&self, name: Name) -> Option<Packed> {
        let &(wayfinder, method) = self.entries.get(&name)?;
        let (start, end) = self.archive.get_entry(wayfinder).ok()?.compressed_data_range();
        let mut bytes = vec![0; usize::try_from(end - start).ok().filter(|_| end <= self.size)?];
        self.archive.get_ref().read_exact_at(&mut bytes, start).ok()?;
        let size = usize::try_from(wayfinder.uncompressed_size_hint()).ok()?;
        let inflated_size = match method {
            CompressionMethod::STORE => None,
            CompressionMethod::DEFLATE if size / MAX_EXPANSION <= bytes.len() => Some(size),
            _ => return None,
        };
        Some(Packed { bytes, inflated_size })
    }
}

impl Packed {
    /// `None` if the bytes are damaged.
    pub fn unpack(self) -> Option<Vec<u8>> {
        let Some(size) = self.inflated_size else { return Some(self.bytes) };
        let mut bytes = vec![0; size];
        let mut stream = Inflate::new(false, DEFLATE_WINDOW_BITS);
        let status = stream.decompress(&self.bytes, &mut bytes, InflateFlush::Finish).ok()?;
        (status == Status::StreamEnd && stream.total_out() == size as u64).then_some(bytes)
    }
}

fn malformed(path: &Path) -> BootError {
    BootError::Malformed { path: path.into(), format: "jar file" }
}

//! Reads the class files and the manifest of a jar.

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::NonZeroU32;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rawzip::{CompressionMethod, ZipArchive, ZipFileHeaderRecord};
use rustc_hash::{FxHashMap, FxHashSet};
use zlib_rs::{Inflate, InflateFlush, Status};

use crate::{BootError, bytes_at, map_file};

/// Deflate cannot expand its input more than this, so a larger claim is a lie and is not allocated for.
const MAX_EXPANSION: u64 = 1032;
const DEFLATE_WINDOW_BITS: u8 = 15;
const LOCAL_HEADER_SIZE: usize = 30;
const MANIFEST: &[u8] = b"META-INF/MANIFEST.MF";

/// The hash of an entry's name. A class file repeats its name, so a collision cannot pass one class for another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Name([u32; 2]);

impl Name {
    pub fn of(name: &[u8]) -> Self {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(name);
        Self([hash as u32, (hash >> 32) as u32])
    }
}

/// The file is read and not mapped, so it takes no memory, and cutting it short does no harm.
pub struct Jar {
    file: File,
    entries: FxHashMap<Name, Entry>,
    /// Names that cannot be read, occur twice, or also occur under `META-INF/versions`.
    ambiguous: FxHashSet<Name>,
    is_signed: bool,
}

/// It is small, as a large class path has hundreds of thousands.
#[derive(Clone, Copy)]
struct Entry {
    header: u32,
    packed_size: u32,
    inflated_size: Option<NonZeroU32>,
}

impl Entry {
    fn new(record: &ZipFileHeaderRecord, file_size: u64) -> Option<Self> {
        let (packed_size, size) = (record.compressed_size_hint(), record.uncompressed_size_hint());
        let inflated_size = match record.compression_method() {
            CompressionMethod::STORE => None,
            CompressionMethod::DEFLATE if size / MAX_EXPANSION <= packed_size => {
                Some(NonZeroU32::new(size.try_into().ok()?)?)
            }
            _ => return None,
        };
        let packed_size = packed_size.try_into().ok().filter(|_| packed_size <= file_size)?;
        Some(Self { header: record.local_header_offset().try_into().ok()?, packed_size, inflated_size })
    }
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
        let archive = ZipArchive::from_file(file.try_clone()?, &mut buffer)?;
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
                if Entry::new(&entry, size).is_none_or(|entry| entries.insert(name, entry).is_some()) {
                    ambiguous.insert(name);
                }
            }
        }
        Ok(Self { file, entries, ambiguous, is_signed })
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
        let manifest = if self.has(name) { self.read(MANIFEST) } else { Some(Vec::new()) };
        manifest.filter(|_| !self.is_ambiguous(name))
    }

    pub(crate) fn read_packed(&self, name: Name) -> Option<Packed> {
        let (entry, mut header) = (self.entries.get(&name)?, [0; LOCAL_HEADER_SIZE]);
        self.file
            .read_exact_at(&mut header, entry.header.into())
            .ok()
            .filter(|()| header.starts_with(b"PK\x03\x04"))?;
        // The header ends with the lengths of the name and the extra field, which follow it.
        let length = |offset| bytes_at(&header, offset).map(u16::from_le_bytes).map(u64::from);
        let start = u64::from(entry.header) + LOCAL_HEADER_SIZE as u64 + length(26)? + length(28)?;
        let mut bytes = vec![0; entry.packed_size as usize];
        self.file.read_exact_at(&mut bytes, start).ok()?;
        Some(Packed { bytes, inflated_size: entry.inflated_size.map(|size| size.get() as usize) })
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

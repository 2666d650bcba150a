//! Reads entries of a jar, for the boot class path and for the launcher.

use std::path::Path;

use memmap2::Mmap;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder, ZipSliceArchive};
use rustc_hash::FxHashMap;
use zlib_rs::{Inflate, InflateFlush, Status};

use crate::{BootError, map_file};

/// Deflate cannot expand its input more than this, so a larger claim is a lie and is not allocated for.
const MAX_EXPANSION: usize = 1032;
const DEFLATE_WINDOW_BITS: u8 = 15;

pub struct Jar {
    archive: ZipSliceArchive<Mmap>,
    entries: FxHashMap<Box<[u8]>, (ZipArchiveEntryWayfinder, CompressionMethod)>,
}

impl Jar {
    pub fn open(path: &Path) -> Result<Self, BootError> {
        Self::index(map_file(path)?).map_err(|_| malformed(path))
    }

    /// Reads the directory only as far as the manifest, which comes first in most jars.
    pub fn has_manifest(path: &Path) -> Result<bool, BootError> {
        let archive = ZipArchive::from_slice(map_file(path)?).map_err(|_| malformed(path))?;
        let mut entries = archive.entries().map_while(Result::ok);
        Ok(entries.any(|entry| entry.file_path().as_bytes() == b"META-INF/MANIFEST.MF"))
    }

    fn index(data: Mmap) -> Result<Self, rawzip::Error> {
        let archive = ZipArchive::from_slice(data)?;
        let mut entries = FxHashMap::default();
        for entry in archive.entries() {
            let entry = entry?;
            entries.insert(entry.file_path().as_bytes().into(), (entry.wayfinder(), entry.compression_method()));
        }
        Ok(Self { archive, entries })
    }

    /// `None` for an entry that is missing or damaged.
    pub fn read(&self, name: &[u8]) -> Option<Vec<u8>> {
        let &(wayfinder, method) = self.entries.get(name)?;
        let stored = self.archive.get_entry(wayfinder).ok()?.data();
        let size = usize::try_from(wayfinder.uncompressed_size_hint()).ok()?;
        match method {
            CompressionMethod::STORE => Some(stored.to_vec()),
            CompressionMethod::DEFLATE if size / MAX_EXPANSION <= stored.len() => inflate(stored, size),
            _ => None,
        }
    }
}

fn malformed(path: &Path) -> BootError {
    BootError::Malformed { path: path.into(), format: "jar file" }
}

fn inflate(deflated: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; size];
    let mut stream = Inflate::new(false, DEFLATE_WINDOW_BITS);
    let status = stream.decompress(deflated, &mut bytes, InflateFlush::Finish).ok()?;
    (status == Status::StreamEnd && stream.total_out() == size as u64).then_some(bytes)
}

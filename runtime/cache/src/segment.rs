//! Reads a segment file, which is mapped.

use std::fs::{self, File, OpenOptions};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::MmapOptions;

use crate::format::{Entry, HEADER_SIZE, Header, Key, PREFIX_SIZE, Prefix};
use crate::{Digest, lease, trust};

pub(crate) const EXTENSION: &str = "records";

/// A segment that is open and has a valid header.
pub(crate) struct SegmentFile {
    pub path: PathBuf,
    pub file: File,
    pub identity: Digest,
    inode: u64,
    /// Where the indexes lie, newest first. There is at least one.
    indexes: Vec<Range<usize>>,
}

pub(crate) struct Segment {
    pub path: PathBuf,
    map: &'static [u8],
    /// Opened for the first copy. The mapping has a file description of its own, whose lease ends with it.
    file: OnceLock<Option<File>>,
    inode: u64,
    /// Newest first.
    indexes: Vec<Index>,
}

struct Index {
    bytes: Range<usize>,
    /// A bit for each entry, set when this process reads its record.
    read: Box<[AtomicU64]>,
}

/// The segment files of a shelf, newest first.
pub(crate) fn list(shelf: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(shelf).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == EXTENSION)).collect();
    files.sort_by(|a, b| b.as_os_str().cmp(a.as_os_str()));
    files
}

/// Neither follows a link nor waits for a pipe.
pub(crate) fn open_plain(path: &Path, options: &mut OpenOptions) -> std::io::Result<File> {
    options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

fn intact(key: Key, record: &[u8]) -> Option<&[u8]> {
    Prefix::split(record).filter(|(prefix, _)| prefix.key == key).map(|(_, bytes)| bytes)
}

impl SegmentFile {
    pub fn open(path: &Path) -> Option<SegmentFile> {
        let file = open_plain(path, File::options().read(true)).ok()?;
        let mut header = [0; HEADER_SIZE];
        file.read_exact_at(&mut header, 0).ok()?;
        let Header { identity, indexes } = Header::parse(&header)?;
        // The size is taken after the header, as the file may be growing.
        let metadata = file.metadata().ok().filter(|it| it.is_file() && trust::is_trusted(it))?;
        let range = |&(offset, count)| offset as usize..offset as usize + count as usize * size_of::<Entry>();
        let indexes: Vec<_> = indexes.iter().rev().map(range).collect();
        let is_whole = indexes.first()?.end as u64 <= metadata.len();
        is_whole.then(|| SegmentFile { path: path.to_owned(), file, identity, inode: metadata.ino(), indexes })
    }

    pub fn size(&self) -> u64 {
        self.indexes[0].end as u64
    }

    /// Of two entries for one key, the one that counts comes first.
    pub fn read_entries(&self) -> std::io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for index in &self.indexes {
            let mut bytes = vec![0; index.len()];
            self.file.read_exact_at(&mut bytes, index.start as u64)?;
            entries.extend(bytes.as_chunks().0.iter().map(Entry::from_array));
        }
        Ok(entries)
    }

    /// The mapping lasts as long as the process.
    pub fn map(self) -> Option<Segment> {
        // SAFETY: the file is private, and its writer only appends to it and overwrites the header, which is not read
        // through the mapping.
        let map = unsafe { MmapOptions::new().len(self.size() as usize).map(&self.file) }.ok()?;
        let map: &[u8] = Box::leak(Box::new(map));
        lease::protect(&self.file, map);
        let indexes = self.indexes.into_iter().map(|bytes| {
            let read = (0..(bytes.len() / size_of::<Entry>()).div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
            Index { bytes, read }
        });
        Some(Segment { path: self.path, map, file: OnceLock::new(), inode: self.inode, indexes: indexes.collect() })
    }
}

impl Segment {
    pub fn size(&self) -> u64 {
        self.map.len() as u64
    }

    fn locate(&self, hash: u64) -> Option<(&Entry, &AtomicU64, u64)> {
        self.indexes.iter().find_map(|index| {
            let entries = Entry::from_bytes(self.map.get(index.bytes.clone())?);
            Entry::position(entries, hash).map(|at| (&entries[at], &index.read[at / 64], 1 << (at % 64)))
        })
    }

    /// The entry that counts for a key, which is from now on taken to have been read.
    pub fn find(&self, key: Key) -> Option<&Entry> {
        let (entry, read, bit) = self.locate(key.hash())?;
        read.fetch_or(bit, Relaxed);
        Some(entry)
    }

    /// None if the record is damaged.
    pub fn bytes(&self, key: Key, entry: &Entry) -> Option<&'static [u8]> {
        intact(key, self.map.get(entry.range()?)?)
    }

    /// As [`Segment::bytes`], without touching the mapping if the file is still there.
    pub fn copy(&self, key: Key, entry: &Entry) -> Option<Vec<u8>> {
        let range = entry.range().filter(|range| range.end <= self.map.len())?;
        let mut record = vec![0; range.len()];
        match self.file.get_or_init(|| self.reopen()) {
            Some(file) => file.read_exact_at(&mut record, range.start as u64).ok()?,
            None => record.copy_from_slice(&self.map[range]),
        }
        intact(key, &record)?;
        record.drain(..PREFIX_SIZE);
        Some(record)
    }

    pub fn has_read(&self, hash: u64) -> bool {
        self.locate(hash).is_some_and(|(_, read, bit)| read.load(Relaxed) & bit != 0)
    }

    /// The file, unless it has been deleted.
    pub fn reopen(&self) -> Option<File> {
        let file = open_plain(&self.path, File::options().read(true)).ok()?;
        (file.metadata().ok()?.ino() == self.inode).then_some(file)
    }

    pub fn offset_of(&self, record: &[u8]) -> u64 {
        (record.as_ptr() as usize - self.map.as_ptr() as usize) as u64
    }
}

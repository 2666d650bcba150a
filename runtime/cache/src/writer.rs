//! Writes a segment file. Nothing is synchronised with the disk: what a power cut damages fails its checksum.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::mem;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::Digest;
use crate::format::{self, ALIGNMENT, Entry, HEADER_SIZE, Header, Key, LARGE_RECORD, PREFIX_SIZE, Prefix};
use crate::segment::{self, EXTENSION};

const BUFFER_SIZE: usize = 64 << 10;
/// An index takes in the one before it unless that is this many times as long. So there are few to search, and a
/// late save does not write every entry again.
const INDEX_RATIO: usize = 4;

pub(crate) struct Writer {
    path: PathBuf,
    /// Locked for as long as it may grow.
    file: File,
    inode: u64,
    buffer: Vec<u8>,
    /// Where the buffer belongs in the file.
    written: u64,
    capacity: u64,
    header: Header,
    /// The entries of each of the header's indexes.
    indexes: Vec<Vec<Entry>>,
    unlisted: Vec<Entry>,
}

/// Names sort by `rank`, which is the time at which the segment's newest part was begun.
pub(crate) fn file_name(rank: u64) -> String {
    format!("{rank:016x}-{:x}-{:x}.{EXTENSION}", std::process::id(), format::now().subsec_nanos())
}

pub(crate) fn rank_of(segment: &Path) -> Option<u64> {
    u64::from_str_radix(segment.file_name()?.to_str()?.get(..16)?, 16).ok()
}

pub(crate) fn is_being_written(segment: &Path) -> bool {
    let file = segment::open_plain(segment, File::options().read(true));
    file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// How large a file may grow: it leaves the program half of the free space, and a process is killed for passing its
/// limit on the size of files.
pub(crate) fn room_for(file: &File) -> u64 {
    // SAFETY: all zeros is valid for both structures, which the calls fill.
    unsafe {
        let (mut limit, mut disk): (libc::rlimit, libc::statvfs) = mem::zeroed();
        libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit);
        let is_known = libc::fstatvfs(file.as_raw_fd(), &mut disk) == 0 && disk.f_blocks != 0;
        limit.rlim_cur.min(if is_known { disk.f_bavail.saturating_mul(disk.f_frsize) / 2 } else { u64::MAX })
    }
}

fn page_size() -> u64 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

impl Writer {
    pub fn create(path: PathBuf, identity: Digest, capacity: u64) -> io::Result<Writer> {
        let file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        let _ = file.try_lock();
        Ok(Writer {
            path,
            capacity: capacity.min(room_for(&file)).min(u32::MAX.into()),
            inode: file.metadata()?.ino(),
            file,
            buffer: Vec::new(),
            written: HEADER_SIZE as u64,
            header: Header { identity, indexes: Vec::new() },
            indexes: Vec::new(),
            unlisted: Vec::new(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn size(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    /// Whether another process has merged, evicted or truncated the file.
    pub fn is_lost(&self) -> bool {
        let is_whole = |length| length >= self.written || self.written == HEADER_SIZE as u64;
        !self.file.metadata().is_ok_and(|it| it.ino() == self.inode && it.nlink() != 0 && is_whole(it.len()))
    }

    /// A record that would leave no room for the index is dropped.
    pub fn add(&mut self, prefix: Prefix, bytes: &[u8]) -> io::Result<()> {
        let is_large = bytes.len() >= LARGE_RECORD;
        let offset =
            (self.size() + PREFIX_SIZE as u64).next_multiple_of(if is_large { page_size() } else { ALIGNMENT });
        let entries = self.indexes.iter().map(Vec::len).sum::<usize>() + self.unlisted.len() + 2;
        if offset + (bytes.len() + entries * size_of::<Entry>()) as u64 > self.capacity {
            return Ok(());
        }
        self.buffer.resize((offset - self.written) as usize - PREFIX_SIZE, 0);
        self.buffer.extend(prefix.to_bytes());
        self.append(bytes)?;
        self.unlisted.push(Entry { hash: prefix.key.hash(), offset: offset as u32, length: bytes.len() as u32 });
        Ok(())
    }

    pub fn add_removal(&mut self, hash: u64) {
        self.unlisted.push(Entry { hash, offset: 0, length: 0 });
    }

    pub fn apply(&mut self, key: Key, bytes: Option<&[u8]>) -> io::Result<()> {
        match bytes {
            Some(bytes) => self.add(Prefix::new(key, bytes), bytes)?,
            None => self.add_removal(key.hash()),
        }
        Ok(())
    }

    /// Makes what has been added visible to processes that open the file from now on.
    pub fn commit(&mut self) -> io::Result<()> {
        if self.unlisted.is_empty() {
            return Ok(());
        }
        let mut index = mem::take(&mut self.unlisted);
        // The sort is stable, so the newest entry for a key stays in front.
        index.reverse();
        while let Some(older) = self.indexes.pop_if(|older| older.len() < index.len() * INDEX_RATIO) {
            index.extend(older);
        }
        index.sort_by_key(|entry| entry.hash);
        index.dedup_by_key(|entry| entry.hash);
        let offset = self.size().next_multiple_of(ALIGNMENT);
        self.buffer.resize((offset - self.written) as usize, 0);
        self.append(Entry::as_bytes(&index))?;
        self.flush()?;
        self.header.indexes.truncate(self.indexes.len());
        self.header.indexes.push((offset as u32, index.len() as u32));
        self.indexes.push(index);
        self.write_at(&self.header.to_bytes(), 0)?;
        self.buffer = Vec::new();
        Ok(())
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.buffer.len() + bytes.len() > BUFFER_SIZE {
            self.flush()?;
        }
        if bytes.len() > BUFFER_SIZE {
            self.write_at(bytes, self.written)?;
            self.written += bytes.len() as u64;
        } else {
            self.buffer.extend_from_slice(bytes);
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        let buffer = mem::take(&mut self.buffer);
        self.write_at(&buffer, self.written)?;
        self.written += buffer.len() as u64;
        self.buffer = buffer;
        self.buffer.clear();
        Ok(())
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        if offset + bytes.len() as u64 > self.capacity {
            return Err(ErrorKind::StorageFull.into());
        }
        self.file.write_all_at(bytes, offset)
    }
}

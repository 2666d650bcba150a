//! A shelf: records that earlier runs saved, and those that this run adds for later ones.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::{iter, mem};

use parking_lot::Mutex;

use crate::format::{self, Entry, Key};
use crate::merge::Merge;
use crate::segment::{self, Segment, SegmentFile};
use crate::writer::{self, Writer};
use crate::{Digest, Kind, folder, trust};

/// More are opened only after they have been merged.
const MOST_SEGMENTS: usize = 48;
const MOST_LENDERS: usize = 3;
/// Between saves, the records of a kind are written in batches of this size. They are read together, and the kernel
/// maps the neighbours of each page that is touched.
const BATCH: usize = 256 << 10;
/// With this many bytes waiting, the saving thread is too slow, and the thread that adds more writes them.
const LONGEST_BACKLOG: usize = 2 << 20;

/// Where a record was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Own,
    /// The home's image, which later runs will find too.
    Image,
    /// Another program's shelf. Later runs will not look there, so put the record in this shelf if it is of use.
    Borrowed,
}

#[derive(Clone, Copy)]
pub struct Record {
    /// Aligned to 8 bytes, and to a page if there are 64 KB or more.
    pub bytes: &'static [u8],
    pub source: Source,
    segment: &'static Segment,
}

impl Record {
    /// The file that holds the bytes and their offset in it, for mapping them elsewhere.
    pub fn file(&self) -> Option<(File, u64)> {
        Some((self.segment.reopen()?, self.segment.offset_of(self.bytes)))
    }
}

/// What the shelves of a store have in common.
pub(crate) struct Shared {
    pub identity: Digest,
    pub image: &'static [Segment],
    /// The most bytes that one shelf should hold.
    pub capacity: u64,
    pub saver: OnceLock<Thread>,
    /// Counts the records that failed their checksum and the files that could not be used.
    pub damaged: AtomicU32,
}

pub struct Shelf {
    shared: Arc<Shared>,
    /// None if there is nowhere to write.
    folder: Option<PathBuf>,
    own: &'static [Segment],
    /// How many files there were at the start, usable or not.
    files: usize,
    /// None unless the shelf borrows.
    borrowed: Option<OnceLock<Vec<&'static [Segment]>>>,
    backlog: Mutex<[Batch; Kind::ALL.len()]>,
    output: Mutex<Output>,
    has_failed: AtomicBool,
}

#[derive(Default)]
struct Batch {
    /// No bytes stand for a removal.
    changes: Vec<(Key, Option<Vec<u8>>)>,
    bytes: usize,
}

#[derive(Default)]
struct Output {
    writer: Option<Writer>,
    /// The bytes in segments that have been given up.
    earlier: u64,
}

/// The usable segments of a shelf, which stay mapped for good, and the number of all its files.
pub(crate) fn map(folder: &Path, identity: Digest) -> (&'static [Segment], usize) {
    let files = segment::list(folder);
    // The oldest are the largest.
    let chosen = files.iter().skip(files.len().saturating_sub(MOST_SEGMENTS));
    let usable = chosen.filter_map(|path| SegmentFile::open(path)).filter(|it| it.identity == identity);
    (usable.filter_map(SegmentFile::map).collect::<Vec<_>>().leak(), files.len())
}

impl Shelf {
    pub(crate) fn open(shared: Arc<Shared>, folder: Option<PathBuf>, borrows_while_new: bool) -> Shelf {
        let is_safe = |folder: &Path| fs::symlink_metadata(folder).ok().is_none_or(|it| trust::is_trusted(&it));
        let folder = folder.filter(|folder| folder.ancestors().take(2).all(is_safe));
        let (own, files) = folder.as_ref().map_or((&[][..], 0), |folder| map(folder, shared.identity));
        if let Some(folder) = folder.as_ref().filter(|_| files != 0) {
            folder::mark_used(folder);
        }
        shared.damaged.fetch_add((files.min(MOST_SEGMENTS) - own.len()) as u32, Relaxed);
        Shelf {
            shared,
            own,
            files,
            borrowed: (borrows_while_new && own.is_empty()).then(OnceLock::new),
            backlog: Mutex::new(std::array::from_fn(|_| Batch::default())),
            output: Mutex::default(),
            has_failed: AtomicBool::new(folder.is_none()),
            folder,
        }
    }

    /// The first of [`Shelf::candidates`]. It does not see what this run has put.
    pub fn get(&self, kind: Kind, key: Digest) -> Option<&'static [u8]> {
        self.find(kind, key).map(|record| record.bytes)
    }

    /// As [`Shelf::get`], and says where the record is from.
    pub fn find(&self, kind: Kind, key: Digest) -> Option<Record> {
        self.candidates(kind, key).next()
    }

    /// The shelf's own record, then the image's, then those of other programs. A removal hides all that follow it.
    pub fn candidates(&self, kind: Kind, key: Digest) -> impl Iterator<Item = Record> {
        let key = Key::new(kind, key);
        self.entries(key).filter_map(move |(segment, entry, source)| {
            Some(Record { bytes: self.intact(segment.bytes(key, entry))?, source, segment })
        })
    }

    /// As [`Shelf::find`], for a record that is needed only for a moment. It costs a system call, but no mapped pages
    /// are left in the process's memory.
    pub fn copy(&self, kind: Kind, key: Digest) -> Option<(Vec<u8>, Source)> {
        let key = Key::new(kind, key);
        self.entries(key).find_map(|(segment, entry, source)| Some((self.intact(segment.copy(key, entry))?, source)))
    }

    fn entries(&self, key: Key) -> impl Iterator<Item = (&'static Segment, &'static Entry, Source)> {
        let places = [(self.own, Source::Own), (self.shared.image, Source::Image)].into_iter();
        let lenders = iter::once_with(|| self.borrowed()).flatten().map(|&lender| (lender, Source::Borrowed));
        let newest = move |(segments, source): (&'static [Segment], Source)| {
            segments.iter().find_map(|segment| Some((segment, segment.find(key)?, source)))
        };
        places.chain(lenders).filter_map(newest).take_while(|(_, entry, _)| !entry.is_removal())
    }

    fn intact<T>(&self, record: Option<T>) -> Option<T> {
        if record.is_none() {
            self.shared.damaged.fetch_add(1, Relaxed);
        }
        record
    }

    fn borrowed(&self) -> &[&'static [Segment]] {
        let (Some(borrowed), Some(folder)) = (&self.borrowed, &self.folder) else { return &[] };
        borrowed.get_or_init(|| {
            let lenders = folder::other_programs(folder).into_iter().take(MOST_LENDERS);
            lenders.map(|lender| map(&lender, self.shared.identity).0).collect()
        })
    }

    /// Whether no earlier run has saved anything here.
    pub fn is_new(&self) -> bool {
        self.own.is_empty()
    }

    /// If not, making records is wasted work.
    pub fn is_writable(&self) -> bool {
        !self.has_failed.load(Relaxed)
    }

    /// Saves a record for later runs, in place of any with the same kind and key.
    pub fn put(&self, kind: Kind, key: Digest, bytes: Vec<u8>) {
        self.change(Key::new(kind, key), Some(bytes));
    }

    /// Hides a record from later runs, even if it is the image's.
    pub fn remove(&self, kind: Kind, key: Digest) {
        self.change(Key::new(kind, key), None);
    }

    fn change(&self, key: Key, bytes: Option<Vec<u8>>) {
        if !self.is_writable() {
            return;
        }
        let mut backlog = self.backlog.lock();
        let batch = &mut backlog[usize::from(key.kind)];
        let before = batch.bytes;
        batch.bytes += format::PREFIX_SIZE + bytes.as_ref().map_or(0, Vec::len);
        batch.changes.push((key, bytes));
        let is_filled = before < BATCH && batch.bytes >= BATCH;
        drop(backlog);
        if before >= LONGEST_BACKLOG {
            self.write(false);
        } else if let Some(saver) = self.shared.saver.get().filter(|_| is_filled) {
            saver.unpark();
        }
    }

    /// Writes the full batches, or for a commit all. Other processes see them only after a commit.
    pub(crate) fn write(&self, commit: bool) {
        let mut output = self.output.lock();
        let mut backlog = self.backlog.lock();
        let due = backlog.iter_mut().filter(|batch| commit || batch.bytes >= BATCH);
        let changes: Vec<_> = due.flat_map(|batch| mem::take(batch).changes).collect();
        drop(backlog);
        if !self.is_writable() || changes.is_empty() && output.writer.is_none() {
            return;
        }
        if let Some(lost) = output.writer.take_if(|writer| !changes.is_empty() && writer.is_lost()) {
            output.earlier += lost.size();
        }
        let result = self.write_to(&mut output.writer, &changes, commit);
        self.has_failed.store(result.is_err(), Relaxed);
    }

    fn write_to(
        &self,
        writer: &mut Option<Writer>,
        changes: &[(Key, Option<Vec<u8>>)],
        commit: bool,
    ) -> io::Result<()> {
        let writer = match writer {
            Some(writer) => writer,
            None => writer.insert(self.begin_segment()?),
        };
        changes.iter().try_for_each(|(key, bytes)| writer.apply(*key, bytes.as_deref()))?;
        if commit { writer.commit() } else { Ok(()) }
    }

    fn begin_segment(&self) -> io::Result<Writer> {
        let folder = trust::check_or_create(self.folder.as_ref().ok_or(ErrorKind::Unsupported)?)?;
        // The clock may have been set back.
        let newest = self.own.first().and_then(|segment| writer::rank_of(&segment.path)).unwrap_or_default();
        let rank = (format::now().as_nanos() as u64).max(newest.saturating_add(1));
        Writer::create(folder.join(writer::file_name(rank)), self.shared.identity, self.shared.capacity)
    }

    /// How many bytes this run has written or is about to.
    pub(crate) fn added(&self) -> u64 {
        let output = self.output.lock();
        let waiting: usize = self.backlog.lock().iter().map(|batch| batch.bytes).sum();
        output.earlier + output.writer.as_ref().map_or(0, Writer::size) + waiting as u64
    }

    /// Whether the shelf began with more than so many files, with one that is of no use, or with too many bytes.
    pub(crate) fn is_untidy(&self, most_files: usize) -> bool {
        self.files > most_files.min(self.own.len())
            || self.own.iter().map(Segment::size).sum::<u64>() > self.shared.capacity
    }

    /// Merges the segments of earlier runs, as far as copying `effort` bytes allows.
    pub(crate) fn merge(&self, effort: u64) {
        let Some(shelf) = &self.folder else { return };
        let in_use = self.output.lock().writer.as_ref().map(|writer| writer.path().to_owned());
        let has_read = &|hash| self.own.iter().any(|segment| segment.has_read(hash));
        let Shared { identity, capacity, .. } = *self.shared;
        let _ =
            Merge { shelf, identity, in_use: in_use.as_deref(), effort, capacity, is_thorough: false, has_read }.run();
    }
}

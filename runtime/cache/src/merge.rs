//! Merges a shelf's segments, so that there are few to open and search, and drops what is dead or long unread.
//!
//! A process that has mapped a merged segment keeps it. One that was writing to it begins another.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustc_hash::FxHashSet;

use crate::Digest;
use crate::format::{Entry, PREFIX_SIZE, Prefix, today};
use crate::segment::{self, SegmentFile};
use crate::writer::{self, Writer};

const DRAFT: &str = "merging";
/// Each takes a file descriptor from the program for a moment.
const MOST_FILES: usize = 64;
/// A merging run may have only just begun, and not read all that it will. So records expire only where they fill this
/// part of the capacity.
const EXPIRY_SHARE: u64 = 8;
const DAYS_KEPT_UNREAD: u16 = 30;
/// A segment is left alone while it is this many times as large as all newer ones together.
const SIZE_RATIO: u64 = 2;

pub(crate) struct Merge<'a> {
    pub shelf: &'a Path,
    pub identity: Digest,
    /// This process's own segment, which is left alone.
    pub in_use: Option<&'a Path>,
    /// The most bytes to copy.
    pub effort: u64,
    /// A shelf that is larger is cut down to half of this.
    pub capacity: u64,
    /// Whether to merge even a segment that dwarfs the newer ones.
    pub is_thorough: bool,
    /// Whether this process has read the record with this hash.
    pub has_read: &'a dyn Fn(u64) -> bool,
}

impl Merge<'_> {
    pub fn run(&self) -> io::Result<()> {
        let lock = File::open(self.shelf)?;
        lock.try_lock()?;
        let mut segments = Vec::new();
        let files = segment::list(self.shelf);
        for path in files.iter().filter(|&path| Some(path.as_path()) != self.in_use).take(MOST_FILES) {
            match SegmentFile::open(path).filter(|segment| segment.identity == self.identity) {
                Some(segment) => segments.push(segment),
                None if writer::is_being_written(path) => {}
                None => _ = fs::remove_file(path),
            }
        }
        let is_overfull = segments.iter().map(SegmentFile::size).sum::<u64>() > self.capacity;
        let count = self.worth_merging(&segments, is_overfull);
        let is_whole = count == segments.len();
        if count == 0 || count == 1 && !(is_whole && (is_overfull || self.is_thorough)) {
            return Ok(());
        }
        let (segments, draft) = (&segments[..count], self.shelf.join(DRAFT));
        let _ = fs::remove_file(&draft);
        let room = if is_overfull && is_whole { self.capacity / 2 } else { u64::MAX };
        self.copy(segments, &draft, room).inspect_err(|_| _ = fs::remove_file(&draft))?;
        let rank = writer::rank_of(&segments[0].path).unwrap_or_default();
        fs::rename(draft, self.shelf.join(writer::file_name(rank)))?;
        segments.iter().try_for_each(|segment| fs::remove_file(&segment.path))
    }

    /// How many of the newest segments.
    fn worth_merging(&self, segments: &[SegmentFile], is_overfull: bool) -> usize {
        let (mut count, mut newer) = (0, 0);
        for (index, size) in segments.iter().map(SegmentFile::size).enumerate() {
            if newer + size > self.effort {
                break;
            }
            if index < 2 || size < newer * SIZE_RATIO || is_overfull || self.is_thorough {
                count = index + 1;
            }
            newer += size;
        }
        count
    }

    /// Keeps the records of a kind together, in the order of their writing: they are read in much the same order.
    fn copy(&self, segments: &[SegmentFile], draft: &Path, room: u64) -> io::Result<()> {
        let mut writer = Writer::create(draft.to_owned(), self.identity, u64::MAX)?;
        let mut seen = FxHashSet::default();
        let mut live: Vec<(usize, Entry)> = Vec::new();
        for (age, segment) in segments.iter().enumerate() {
            live.extend(segment.read_entries()?.into_iter().filter(|it| seen.insert(it.hash)).map(|it| (age, it)));
        }
        // Where room is short, what this process has read stays, and then the newest.
        live.sort_by_cached_key(|(age, entry)| (!(self.has_read)(entry.hash), *age, !entry.offset));
        let mut total = 0;
        live.retain(|(_, entry)| {
            total += u64::from(entry.length) + (PREFIX_SIZE + size_of::<Entry>()) as u64;
            total <= room
        });
        live.sort_by_key(|(age, entry)| (entry.kind(), !age, entry.offset));
        let days_kept = if total > self.capacity / EXPIRY_SHARE { DAYS_KEPT_UNREAD } else { u16::MAX };
        for group in live.chunk_by(|a, b| a.0 == b.0 && a.1.kind() == b.1.kind()) {
            self.copy_from(&segments[group[0].0], group.iter().map(|(_, entry)| entry), days_kept, &mut writer)?;
        }
        writer.commit()
    }

    /// Reads the file, since pages that are touched through a mapping count as the process's memory.
    fn copy_from<'a>(
        &self,
        segment: &SegmentFile,
        entries: impl Iterator<Item = &'a Entry>,
        days_kept: u16,
        writer: &mut Writer,
    ) -> io::Result<()> {
        const WINDOW: usize = 64 << 10;
        let (file, size, today) = (&segment.file, segment.size() as usize, today());
        let (mut window, mut start) = (Vec::new(), 0);
        for entry in entries {
            if entry.is_removal() {
                // It may hide a record of an older segment or of the image.
                writer.add_removal(entry.hash);
            }
            let Some(range) = entry.range().filter(|range| range.end <= size) else { continue };
            if range.end > start + window.len() {
                start = range.start;
                window.resize(range.len().max(WINDOW).min(size - start), 0);
                file.read_exact_at(&mut window, start as u64)?;
            }
            let Some((mut prefix, bytes)) = Prefix::split(&window[range.start - start..range.end - start]) else {
                continue;
            };
            if (self.has_read)(entry.hash) {
                prefix.day = today;
            }
            if prefix.key.hash() == entry.hash && today.saturating_sub(prefix.day) <= days_kept {
                writer.add(prefix, bytes)?;
            }
        }
        Ok(())
    }
}

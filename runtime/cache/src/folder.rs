//! The user's cache folder. It has a folder for each pair of a VM build and a JDK, and in that one for each shelf.
//! A shelf's time of modification says when it was last used.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use crate::format::Key;
use crate::merge::Merge;
use crate::segment::{self, SegmentFile};
use crate::{Digest, Kind, Report, decode, shelf, trust};

pub const DEFAULT_LIMIT: u64 = 1 << 30;
pub(crate) const JDK_SHELF: &str = "jdk";

/// `$XDG_CACHE_HOME/tubruk`, or else `~/.cache/tubruk`.
pub fn of_user() -> Option<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("tubruk"))
}

/// Says why a run would ignore this folder.
pub fn check(folder: &Path) -> io::Result<()> {
    trust::check(folder).map(drop)
}

/// The folder's name for a program: something to read, and something to tell programs apart.
pub(crate) fn shelf_name(program: &str) -> String {
    let readable = program.chars().map(|it| if it.is_ascii_alphanumeric() || "._-".contains(it) { it } else { '_' });
    format!("{}-{:.8}", readable.take(120).collect::<String>(), Digest::of(program.as_bytes()).to_string())
}

pub(crate) fn mark_used(shelf: &Path) {
    let _ = File::open(shelf).and_then(|folder| folder.set_modified(SystemTime::now()));
}

pub struct ShelfFolder {
    pub path: PathBuf,
    pub last_used: SystemTime,
}

impl ShelfFolder {
    /// None for the JDK's shelf.
    pub fn program(&self) -> Option<&str> {
        Some(self.path.file_name()?.to_str()?.rsplit_once('-')?.0)
    }

    /// The name of the pair of a VM build and a JDK.
    pub fn identity(&self) -> Option<Digest> {
        self.path.parent()?.file_name()?.to_str()?.parse().ok()
    }

    pub fn size(&self) -> u64 {
        children(&self.path).map(|(_, metadata)| metadata.len()).sum()
    }

    /// What the last run that saved something here did.
    pub fn report(&self) -> Option<Report> {
        let (segments, _) = shelf::map(&self.path, self.identity()?);
        let key = Key::new(Kind::Report, Digest::default());
        decode(segments.iter().find_map(|segment| segment.bytes(key, segment.find(key)?))?)
    }

    pub fn remove(&self) -> io::Result<()> {
        fs::remove_dir_all(&self.path)?;
        // This fails while other shelves remain.
        let _ = self.path.parent().map(fs::remove_dir);
        Ok(())
    }
}

fn children(folder: &Path) -> impl Iterator<Item = (PathBuf, fs::Metadata)> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|it| Some((it.path(), it.metadata().ok()?)))
}

fn shelves_in(parents: impl Iterator<Item = PathBuf>) -> Vec<ShelfFolder> {
    let folders = parents.flat_map(|parent| children(&parent)).filter(|(_, it)| it.is_dir() && trust::is_trusted(it));
    let shelves = folders.filter_map(|(path, it)| Some(ShelfFolder { path, last_used: it.modified().ok()? }));
    let mut shelves: Vec<_> = shelves.filter(|shelf| shelf.identity().is_some()).collect();
    shelves.sort_by_key(|shelf| Reverse(shelf.last_used));
    shelves
}

/// The most recently used come first.
pub fn shelves(root: &Path) -> Vec<ShelfFolder> {
    shelves_in(children(root).filter(|(_, it)| it.is_dir()).map(|(path, _)| path))
}

/// The shelves beside this one, the most recently used first.
pub(crate) fn other_programs(shelf: &Path) -> Vec<PathBuf> {
    let all = shelves_in(shelf.parent().map(Path::to_owned).into_iter());
    all.into_iter().filter(|it| it.program().is_some() && it.path != shelf).map(|it| it.path).collect()
}

/// Removes the least recently used shelves until the rest fit.
pub(crate) fn evict(root: &Path, limit: u64) {
    let mut total = 0;
    for shelf in shelves(root) {
        total += shelf.size();
        if total > limit {
            let _ = shelf.remove();
        }
    }
}

/// Empties the cache. Running programs are not disturbed.
pub fn clear(root: &Path) -> io::Result<()> {
    match fs::symlink_metadata(root) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        _ => fs::read_dir(root)?.try_for_each(|entry| {
            let path = entry?.path();
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
        }),
    }
}

fn identity_of(shelf: &Path) -> Option<Digest> {
    segment::list(shelf).iter().find_map(|path| Some(SegmentFile::open(path)?.identity))
}

/// Rewrites a shelf as one segment.
pub fn compact(shelf: &Path) -> io::Result<()> {
    let Some(identity) = identity_of(shelf) else { return Ok(()) };
    let (effort, capacity) = (u64::MAX, u64::MAX);
    Merge { shelf, identity, in_use: None, effort, capacity, is_thorough: true, has_read: &|_| false }.run()
}

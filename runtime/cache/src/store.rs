//! The cache as one run sees it: its two shelves, and their upkeep.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};

use crate::identity::Modules;
use crate::report::Notes;
use crate::shelf::{self, Shared};
use crate::{Digest, Kind, Outcome, Report, Shelf, encode, folder, format, trust};

/// A run merges a shelf that has more files than this in the background.
const TIDY_FILES: usize = 3;
/// A run that is too short for that merges at its exit, when there are more than this, and copies only so many bytes.
const TIDY_FILES_AT_EXIT: usize = 6;
const EFFORT_AT_EXIT: u64 = 1 << 20;
/// The cache is measured whenever about this part of its limit has been written.
const EVICTION_STEPS: u64 = 256;

pub struct Config {
    /// See [`crate::this_build`].
    pub build: Digest,
    /// The JDK's `lib/modules`.
    pub modules: PathBuf,
    /// The user's cache folder.
    pub root: Option<PathBuf>,
    /// The most bytes that the folder may hold.
    pub limit: u64,
    /// A shelf to fall back on, which is only read.
    pub image: Option<PathBuf>,
    /// Both shelves are the image itself, and `root` is not used.
    pub trains_image: bool,
    pub program: String,
    /// The report names every subject.
    pub explains: bool,
}

pub struct Store {
    shared: Arc<Shared>,
    jdk: Shelf,
    /// None while the image is trained.
    program: Option<Shelf>,
    root: Option<PathBuf>,
    limit: u64,
    notes: Notes,
    /// Why folders are ignored.
    problems: Vec<String>,
    has_other_jdk: bool,
    has_merged: AtomicBool,
    /// How many bytes this run will have added when it next measures the cache.
    next_eviction: AtomicU64,
}

impl Store {
    /// None if the JDK cannot be read.
    pub fn open(config: Config) -> Option<Store> {
        let Config { build, modules, root, limit, image, trains_image, program, explains } = config;
        let mut problems = Vec::new();
        let mut usable = |what: &str, checked: std::io::Result<PathBuf>| {
            checked.inspect_err(|error| problems.push(format!("The {what} is ignored: {error}."))).ok()
        };
        let image = image.and_then(|image| usable("image", trust::check(&image)));
        let root =
            root.filter(|_| !trains_image).and_then(|root| usable("cache folder", trust::check_or_create(&root)));
        let modules = Modules::at(&modules).ok()?;
        let sealed_stamp = |folder: &Option<PathBuf>| modules.sealed_stamp(folder.as_ref()?, root.as_deref());
        let image_stamp = sealed_stamp(&image);
        let has_other_jdk = image.is_some() && image_stamp.is_none();
        let stamp = image_stamp.or_else(|| sealed_stamp(&root)).unwrap_or(modules.stamp);
        let identity = Digest::of_parts([&build.0[..], &stamp.0]);
        let fallback = image.as_ref().filter(|_| !trains_image).map(|image| shelf::map(image, identity).0);
        if fallback.is_some_and(<[_]>::is_empty) {
            problems.push("The image is ignored: it is damaged, or is for another JDK or build of Tubruk.".into());
        }
        let (image_segments, damaged) = (fallback.unwrap_or_default(), AtomicU32::new(0));
        let shared =
            Arc::new(Shared { identity, image: image_segments, capacity: limit / 4, saver: OnceLock::new(), damaged });
        let open = |name: &str, borrows| {
            Shelf::open(shared.clone(), root.as_ref().map(|root| root.join(identity.to_string()).join(name)), borrows)
        };
        let (jdk, program) = match trains_image {
            true => (Shelf::open(shared.clone(), image, false), None),
            false => (open(folder::JDK_SHELF, false), Some(open(&folder::shelf_name(&program), true))),
        };
        // Runs that write little take turns at measuring, by chance.
        let next_eviction = AtomicU64::new(format::now().as_micros() as u64 % (limit / EVICTION_STEPS).max(1));
        let (notes, has_merged) = (Notes::new(explains), AtomicBool::new(false));
        let has_other_jdk = has_other_jdk && image_segments.is_empty();
        Some(Store { shared, jdk, program, root, limit, notes, problems, has_other_jdk, has_merged, next_eviction })
    }

    /// Whether the JDK is no longer the one that the image was made for.
    pub fn is_image_outdated(&self) -> bool {
        self.has_other_jdk
    }

    /// What depends on the JDK and the VM alone. All programs share it.
    pub fn jdk(&self) -> &Shelf {
        &self.jdk
    }

    pub fn program(&self) -> &Shelf {
        self.program.as_ref().unwrap_or(&self.jdk)
    }

    /// Whether this run is one of those that make a home's image.
    pub fn trains_image(&self) -> bool {
        self.program.is_none()
    }

    fn shelves(&self) -> impl Iterator<Item = &Shelf> {
        std::iter::once(&self.jdk).chain(&self.program)
    }

    /// Counts an outcome. `subject` is seldom called, and must not itself take a note.
    #[inline]
    pub fn note(&self, kind: Kind, outcome: Outcome, subject: impl FnOnce() -> String) {
        self.notes.add(kind, outcome, subject);
    }

    pub fn report(&self) -> Report {
        let mut remarks = self.problems.clone();
        if self.root.is_some() && !self.shelves().all(Shelf::is_writable) {
            remarks.push("The cache folder cannot be written, or can be by another user.".into());
        }
        match self.shared.damaged.load(Relaxed) {
            0 => {}
            count => remarks.push(format!("Files and records rejected as damaged or not private: {count}.")),
        }
        self.notes.report(remarks)
    }

    /// The current thread will be unparked whenever it should call [`Store::write_backlog`].
    pub fn appoint_saver(&self) {
        self.shared.saver.get_or_init(std::thread::current);
    }

    /// Frees the memory of the records that have been put.
    pub fn write_backlog(&self) {
        self.shelves().for_each(|shelf| shelf.write(false));
    }

    /// Makes all that has been put visible to later runs.
    pub fn save(&self) {
        self.shelves().for_each(|shelf| shelf.write(true));
    }

    /// Merges segments and evicts shelves where that is due. It may take a while, and may be cut short at any point.
    pub fn tidy(&self) {
        self.merge(TIDY_FILES, u64::MAX);
        self.evict();
    }

    /// The last save of a run.
    pub fn close(&self) {
        if self.added() != 0 && !self.trains_image() {
            self.program().put(Kind::Report, Digest::default(), encode(&self.report()));
        }
        self.save();
        self.merge(TIDY_FILES_AT_EXIT, EFFORT_AT_EXIT);
        self.evict();
    }

    fn added(&self) -> u64 {
        self.shelves().map(Shelf::added).sum()
    }

    fn merge(&self, most_files: usize, effort: u64) {
        if !self.has_merged.swap(true, Relaxed) {
            self.shelves().filter(|shelf| shelf.is_untidy(most_files)).for_each(|shelf| shelf.merge(effort));
        }
    }

    fn evict(&self) {
        let added = self.added();
        if let Some(root) = self.root.as_ref().filter(|_| added > self.next_eviction.load(Relaxed)) {
            self.next_eviction.store(added + self.limit / EVICTION_STEPS, Relaxed);
            folder::evict(root, self.limit);
        }
    }
}

//! Where the boot loader finds class files: module patches, the JDK's image, and `-Xbootclasspath/a`.
//!
//! Class and package names are in internal form, as in `java/lang/String`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tubruk_options::ModulePatch;

use crate::image::Image;
use crate::{BootError, Jar, Jdk};

const CLASS_SUFFIX: &[u8] = b".class";

pub struct BootClasses {
    image: Image,
    appended: Vec<PathEntry>,
    patches: Vec<(String, Vec<PathEntry>)>,
}

impl BootClasses {
    pub fn open(jdk: &Jdk, append: &[PathBuf], patches: &[ModulePatch]) -> Result<Self, BootError> {
        let entries = |paths: &[PathBuf]| paths.iter().cloned().map(PathEntry::new).collect();
        Ok(Self {
            image: Image::open(jdk)?,
            appended: entries(append),
            patches: patches.iter().map(|patch| (patch.module.clone(), entries(&patch.paths))).collect(),
        })
    }

    /// A class of one of the JDK's modules, taken from a patch of that module where one has it.
    pub fn find_in_module(&self, module: &str, class_name: &[u8]) -> Option<Vec<u8>> {
        let patch = self.patches.iter().find(|(patched, _)| patched == module);
        match patch.and_then(|(_, entries)| search(entries, class_name)) {
            Some((bytes, _)) => Some(bytes),
            None => self.image.read(module, class_name, CLASS_SUFFIX),
        }
    }

    /// A class on the appended boot class path, with the folder or jar that holds it.
    pub fn find_appended(&self, class_name: &[u8]) -> Option<(Vec<u8>, &Path)> {
        search(&self.appended, class_name)
    }

    /// All of the JDK's `lib/modules`, which stays mapped.
    pub fn image_bytes(&self) -> &'static [u8] {
        self.image.bytes
    }

    /// The module of the JDK's image that holds a package, whichever loader it belongs to. Patches do not count.
    pub fn module_of_package(&self, package: &[u8]) -> Option<&'static str> {
        self.image.module_of_package(package)
    }
}

fn search<'a>(entries: &'a [PathEntry], class_name: &[u8]) -> Option<(Vec<u8>, &'a Path)> {
    // No class is named so, and such a name would lead out of a folder.
    if entries.is_empty() || class_name.starts_with(b"/") || class_name.contains(&b'.') {
        return None;
    }
    let file_name = [class_name, CLASS_SUFFIX].concat();
    entries.iter().find_map(|entry| Some((entry.read(&file_name)?, entry.path.as_path())))
}

/// A folder or a jar. As in `java`, one that is missing or damaged holds no classes.
struct PathEntry {
    path: PathBuf,
    jar: OnceLock<Option<Jar>>,
}

impl PathEntry {
    fn new(path: PathBuf) -> Self {
        Self { path, jar: OnceLock::new() }
    }

    fn read(&self, file_name: &[u8]) -> Option<Vec<u8>> {
        match self.jar.get_or_init(|| Jar::open(&self.path).ok()) {
            Some(jar) => jar.read(file_name),
            None => fs::read(self.path.join(OsStr::from_bytes(file_name))).ok(),
        }
    }
}

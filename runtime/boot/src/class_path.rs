//! The application's class path, searched as the JDK's loader searches it.
//!
//! Where it is not plain what that loader would do, a search finds nothing, and the VM asks the loader itself.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use crate::jar::Name;
use crate::{Jar, Packed};

pub struct ClassPath {
    search: Mutex<Search>,
}

struct Search {
    opened: Vec<&'static Root>,
    /// The next one is last.
    unopened: Vec<Unopened>,
}

enum Unopened {
    /// As the command line gives it.
    Given(PathBuf),
    /// From a manifest.
    Named { path: PathBuf, is_folder: bool },
    /// Something that only the JDK understands. No search gets past it.
    Obstacle,
}

/// A folder or a jar of the class path.
pub struct Root {
    path: PathBuf,
    contents: Contents,
    stamp: Option<Stamp>,
    is_confirmed: OnceLock<bool>,
    /// This root, or one before it, is a folder.
    pub is_behind_folder: bool,
}

enum Contents {
    Folder,
    Jar(Jar),
    Missing,
}

/// Tells whether a file has been touched within this run.
type Stamp = [i64; 4];

fn stamp(file: &Metadata) -> Stamp {
    [file.ino() as i64, file.size() as i64, file.ctime(), file.ctime_nsec()]
}

impl ClassPath {
    /// Opens nothing yet.
    pub fn new<'a>(entries: impl DoubleEndedIterator<Item = &'a str>) -> Self {
        let given = |entry: &str| Unopened::Given(if entry.is_empty() { "." } else { entry }.into());
        Self { search: Mutex::new(Search { opened: Vec::new(), unopened: entries.rev().map(given).collect() }) }
    }

    /// The first root that has the file. Unless it `may_open` more, the search ends with the roots that are open.
    pub fn find(&self, file_name: &[u8], may_open: bool) -> Option<&'static Root> {
        let (mut search, name) = (self.search.lock().ok()?, Name::of(file_name));
        let mut index = 0;
        loop {
            let root = if may_open { search.root(index)? } else { *search.opened.get(index)? };
            match &root.contents {
                Contents::Jar(jar) if jar.is_ambiguous(name) => return None,
                Contents::Jar(jar) if jar.has(name) => return Some(root),
                Contents::Folder if root.file(file_name).exists() => return Some(root),
                _ => index += 1,
            }
        }
    }

    /// For when the JDK's loader has found a class in `last`: whether it has opened the same files as this search.
    pub fn confirm(&self, last: &'static Root) -> bool {
        let is_untouched = |root: &Root| {
            matches!(root.contents, Contents::Folder) || fs::metadata(&root.path).ok().as_ref().map(stamp) == root.stamp
        };
        let Ok(search) = self.search.lock() else { return false };
        let earlier = search.opened.iter().take_while(|root| !std::ptr::eq(**root, last));
        earlier.chain([&last]).all(|root| *root.is_confirmed.get_or_init(|| is_untouched(root)))
    }
}

impl Search {
    fn root(&mut self, index: usize) -> Option<&'static Root> {
        while self.opened.len() <= index {
            let (path, is_folder) = match self.unopened.pop()? {
                Unopened::Given(path) => (fs::canonicalize(&path).unwrap_or_else(|_| path.clone()), path.is_dir()),
                Unopened::Named { path, is_folder } => (path, is_folder),
                Unopened::Obstacle => break,
            };
            if self.opened.iter().all(|root| root.path != path) && self.open(path, is_folder).is_none() {
                break;
            }
        }
        if self.opened.len() <= index {
            self.unopened.clear();
        }
        self.opened.get(index).copied()
    }

    fn open(&mut self, path: PathBuf, is_folder: bool) -> Option<()> {
        let file = fs::metadata(&path);
        let contents = match &file {
            _ if is_folder => Contents::Folder,
            Ok(file) if file.is_file() => {
                let jar = Jar::open(&path).ok()?;
                let names = class_path_attribute(&jar.manifest()?)?;
                self.unopened.extend(names.split_ascii_whitespace().rev().map(|name| resolve(&path, name)));
                Contents::Jar(jar)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Contents::Missing,
            _ => return None,
        };
        let is_behind_folder = is_folder || self.opened.last().is_some_and(|root| root.is_behind_folder);
        let root = Root {
            path,
            contents,
            is_behind_folder,
            stamp: file.ok().as_ref().map(stamp),
            is_confirmed: OnceLock::new(),
        };
        self.opened.push(Box::leak(Box::new(root)));
        Some(())
    }
}

impl Root {
    fn file(&self, file_name: &[u8]) -> PathBuf {
        self.path.join(OsStr::from_bytes(file_name))
    }

    pub fn read(&self, file_name: &[u8]) -> Option<Packed> {
        match &self.contents {
            Contents::Jar(jar) => jar.read_packed(Name::of(file_name)),
            _ => Some(Packed { bytes: fs::read(self.file(file_name)).ok()?, inflated_size: None }),
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.contents, Contents::Folder)
    }

    pub fn is_signed(&self) -> bool {
        matches!(&self.contents, Contents::Jar(jar) if jar.is_signed())
    }

    pub fn has_url(&self, url: &str) -> bool {
        url.strip_prefix("file:").and_then(unescape).is_some_and(|path| path == self.path)
    }
}

/// Empty if the manifest has none, and `None` unless it is written plainly.
fn class_path_attribute(manifest: &[u8]) -> Option<String> {
    const KEY: &[u8] = b"Class-Path: ";
    let lines = manifest.split_inclusive(|&byte| byte == b'\n');
    let (mut value, mut is_within) = (None::<Vec<u8>>, false);
    for line in lines {
        // The JDK ignores a last line that has no end.
        let Some(line) = line.strip_suffix(b"\n").map(|line| line.strip_suffix(b"\r").unwrap_or(line)) else {
            return (value.is_none() && !line.contains(&b'\r')).then(String::new);
        };
        match line {
            [] => break,
            _ if line.contains(&b'\r') => return None,
            [b' ', rest @ ..] => value.iter_mut().filter(|_| is_within).for_each(|value| value.extend(rest)),
            _ => {
                is_within = line.get(..KEY.len()).is_some_and(|key| key.eq_ignore_ascii_case(KEY));
                if is_within && value.replace(line[KEY.len()..].into()).is_some() {
                    return None;
                }
            }
        }
    }
    String::from_utf8(value.unwrap_or_default()).ok()
}

/// What a URL in a jar's `Class-Path` names.
fn resolve(jar: &Path, url: &str) -> Unopened {
    let url = url.strip_prefix("file:").filter(|rest| rest.starts_with('/')).unwrap_or(url);
    let is_plain = !url.contains([':', '?', '#']) && !url.contains("//");
    let Some(relative) = unescape(url).filter(|_| is_plain) else { return Unopened::Obstacle };
    let mut path = jar.parent().unwrap_or(jar).to_owned();
    for component in relative.components() {
        match component {
            // The JDK leaves an absolute path as it is, and a link may then lead elsewhere.
            Component::ParentDir if relative.is_absolute() || !path.pop() => return Unopened::Obstacle,
            Component::ParentDir | Component::CurDir => {}
            _ => path.push(component),
        }
    }
    Unopened::Named { path, is_folder: matches!(url.rsplit('/').next(), Some("" | "." | "..")) }
}

fn unescape(url: &str) -> Option<PathBuf> {
    let mut parts = url.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    Some(OsStr::from_bytes(&bytes).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_class_path_of_the_main_section() {
        let read = |manifest: &str| class_path_attribute(manifest.as_bytes());
        assert_eq!(read("A: b\r\n c\r\nclass-path: a.jar b\r\n .jar\r\nD: e\r\n f\r\n").unwrap(), "a.jar b.jar");
        assert_eq!(read("A: b\n\nClass-Path: a.jar\n").unwrap(), "");
        assert_eq!(read("Class-Path: a.jar\nClass-Path: b.jar\n"), None);
        assert_eq!(read("A: b\rClass-Path: a.jar\r"), None);
    }

    #[test]
    fn resolves_only_plain_urls() {
        let named = |url| match resolve(Path::new("/app/lib/main.jar"), url) {
            Unopened::Named { path, is_folder } => Some((path.display().to_string(), is_folder)),
            _ => None,
        };
        assert_eq!(named("../my%20x/./a.jar"), Some(("/app/my x/a.jar".into(), false)));
        assert_eq!(named("file:/classes/"), Some(("/classes".into(), true)));
        assert_eq!(named("."), Some(("/app/lib".into(), true)));
        assert_eq!(["jar:a.jar", "//host/a.jar", "/a/../b.jar", "a%2"].map(named), [None, None, None, None]);
    }
}

//! `tubrukctl home`: lays out a [home](tubruk_boot::home) and has its image trained.
//!
//! Links to the JDK are absolute and those within the home relative, so the home can be moved.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use indicatif::HumanBytes;
use tubruk_boot::Jdk;
use tubruk_boot::home::{IMAGE, ORIGIN, Tool};
use tubruk_cache::folder;

use crate::runs::vm_executable;
use crate::{Result, cannot, training};

/// The folders that are the home's own, and what each leaves out of the JDK's.
const FOLDERS: [(&str, &[&str]); 3] = [("", &["bin", "lib"]), ("bin", &["java"]), ("lib", &["server"])];

pub fn make(home: &Path, jdk: Option<&Path>, flags: &[String]) -> Result {
    let earlier = Jdk::find(Some(home)).ok().and_then(|home| home.origin);
    let found = Jdk::find(jdk.or(earlier.as_deref()))?;
    let jdk = Jdk::find(Some(found.origin.as_ref().unwrap_or(&found.home)))?;
    let is_occupied = fs::read_dir(home).is_ok_and(|mut entries| entries.next().is_some());
    if is_occupied && !home.join(ORIGIN).is_symlink() {
        return Err(format!("{} is neither empty nor a home of Tubruk's", home.display()).into());
    }
    let vm = vm_executable()?;
    // Other users may run the home, and its image is trusted only if none of them can write to it.
    // SAFETY: the call has no preconditions.
    unsafe { libc::umask(0o022) };
    let home = lay_out(home, &jdk.home, &vm).map_err(cannot("make a home in", home))?;
    let (image, java) = (home.join(IMAGE), home.join("bin/java"));
    tubruk_cache::seal(&image, &jdk.image()).map_err(cannot("keep an image in", &home))?;
    training::run(&java, flags)?;
    let size = folder::compact(&image).and_then(|()| publish(&image)).map_err(cannot("finish", &image))?;
    Ok(writeln!(
        io::stdout(),
        "{} is Tubruk on JDK {}, with an image of {}.",
        java.display(),
        jdk.version,
        HumanBytes(size)
    )?)
}

/// Returns the home's absolute path.
fn lay_out(home: &Path, jdk: &Path, vm: &Path) -> io::Result<PathBuf> {
    let (image, origin) = (home.join(IMAGE), home.join(ORIGIN));
    if image.exists() {
        fs::remove_dir_all(&image)?;
    }
    fs::create_dir_all(&image)?;
    let _ = fs::remove_file(&origin);
    symlink(jdk, origin)?;
    for (name, left_out) in FOLDERS {
        let (ours, theirs) = (home.join(name), jdk.join(name));
        fs::create_dir_all(&ours)?;
        entries(&ours)?.iter().filter(|path| path.is_symlink()).try_for_each(fs::remove_file)?;
        for path in entries(&theirs)? {
            let Some(entry) = path.file_name().filter(|&it| !left_out.iter().any(|&name| name == it)) else { continue };
            let is_tool = name == "bin" && Tool::named(entry).is_some();
            // A file that the user has put in a link's place stays.
            if !ours.join(entry).exists() {
                symlink(if is_tool { Path::new("java") } else { &path }, ours.join(entry))?;
            }
        }
    }
    install(vm, &home.join("bin/java"))?;
    install(&std::env::current_exe()?, &home.join("bin/tubrukctl"))?;
    home.canonicalize()
}

/// A JDK that is only a class library may have no `bin`.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    if folder.exists() { fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect() } else { Ok(Vec::new()) }
}

/// A copy, since the image fits one build only. The old file may be running.
fn install(executable: &Path, place: &Path) -> io::Result<()> {
    let draft = place.with_extension("new");
    fs::copy(executable, &draft)?;
    fs::set_permissions(&draft, Permissions::from_mode(0o755))?;
    fs::rename(draft, place)
}

/// Lets all users read a file or a tree, and returns its size.
fn publish(path: &Path) -> io::Result<u64> {
    let metadata = fs::metadata(path)?;
    fs::set_permissions(path, Permissions::from_mode(if metadata.is_dir() { 0o755 } else { 0o644 }))?;
    if metadata.is_dir() { entries(path)?.iter().map(|child| publish(child)).sum() } else { Ok(metadata.len()) }
}

//! Expands the `*` and `folder/*` entries of a class path.

use std::fs;
use std::path::Path;

pub(crate) fn expand_wildcards(path: &str) -> String {
    let entries = path.split(':').map(|entry| jars_of(entry).unwrap_or_else(|| entry.to_owned()));
    entries.collect::<Vec<_>>().join(":")
}

/// In the folder's own order, which is the one that `java` uses.
fn jars_of(entry: &str) -> Option<String> {
    let folder = entry.strip_suffix('*').filter(|folder| folder.is_empty() || folder.ends_with('/'))?;
    if Path::new(entry).exists() {
        return None;
    }
    let files = fs::read_dir(Path::new(".").join(folder)).ok()?;
    let names = files.flatten().map(|file| crate::text(file.file_name()));
    let is_jar = |name: &String| (name.ends_with(".jar") || name.ends_with(".JAR")) && !name.contains(':');
    let jars: Vec<_> = names.filter(is_jar).map(|name| format!("{folder}{name}")).collect();
    (!jars.is_empty()).then(|| jars.join(":"))
}

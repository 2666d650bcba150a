//! Finds the JDK whose class library the VM runs.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{BootError, home};

const SUPPORTED_FEATURE: &str = "25";

/// Folders whose children are JDKs.
const SYSTEM_FOLDERS: [&str; 5] = ["/usr/lib/jvm", "/usr/lib64/jvm", "/usr/java", "/opt/java", "/opt"];
const FOLDERS_IN_HOME: [&str; 2] = [".jdks", ".sdkman/candidates/java"];

#[derive(Clone, Debug)]
pub struct Jdk {
    /// Absolute, with no symbolic links.
    pub home: PathBuf,
    /// As in `java.version`, such as `25.0.3`.
    pub version: String,
    /// If `home` is a [home](crate::home) of Tubruk's, the JDK that it links to.
    pub origin: Option<PathBuf>,
}

impl Jdk {
    /// The JDK at `chosen`, else the first supported one of `JAVA_HOME`, `java` on `PATH` and the install folders.
    pub fn find(chosen: Option<&Path>) -> Result<Self, BootError> {
        match chosen {
            Some(home) => Self::at(home),
            None => candidates().find_map(|home| Self::at(&home).ok()).ok_or(BootError::NoJdk),
        }
    }

    fn at(home: &Path) -> Result<Self, BootError> {
        let origin = fs::read_link(home.join(home::ORIGIN)).ok();
        let not_a_jdk = || match origin.clone() {
            Some(origin) => BootError::JdkGone { home: home.into(), origin },
            None => BootError::NotAJdk(home.into()),
        };
        let release = fs::read_to_string(home.join("release")).map_err(|_| not_a_jdk())?;
        let quoted = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=")).ok_or_else(not_a_jdk)?;
        let version = quoted.trim_matches('"').to_owned();
        if version.split(['.', '-', '+']).next() != Some(SUPPORTED_FEATURE) {
            return Err(BootError::UnsupportedJdk { home: home.into(), version });
        }
        let jdk = Self { home: home.canonicalize().map_err(|_| not_a_jdk())?, version, origin: origin.clone() };
        if jdk.image().is_file() { Ok(jdk) } else { Err(not_a_jdk()) }
    }

    /// The first number of the version.
    pub fn feature(&self) -> &str {
        SUPPORTED_FEATURE
    }

    /// The path of a native library: `library("java")` is `lib/libjava.so`.
    pub fn library(&self, name: &str) -> PathBuf {
        self.home.join(format!("lib/lib{name}.so"))
    }

    pub fn image(&self) -> PathBuf {
        self.home.join("lib/modules")
    }
}

/// Lazy, so that a start pays only for the places up to the first hit.
fn candidates() -> impl Iterator<Item = PathBuf> {
    let java_home = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let on_path = path.into_iter().map(|folder| folder.join("java")).filter(|java| java.exists());
    let homes_on_path = on_path.filter_map(|java| Some(java.canonicalize().ok()?.parent()?.parent()?.to_owned()));
    let in_home = FOLDERS_IN_HOME.into_iter().filter_map(|folder| Some(env::home_dir()?.join(folder)));
    let installed = SYSTEM_FOLDERS.into_iter().map(PathBuf::from).chain(in_home).flat_map(sorted_children);
    java_home.into_iter().chain(homes_on_path).chain(installed)
}

fn sorted_children(folder: PathBuf) -> Vec<PathBuf> {
    let mut children: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    children.sort();
    children
}

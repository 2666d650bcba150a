//! A folder with the program and a cache of its own.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{self, Outcome, files, jdk, jdk_tool, overwrite, succeed};

const LIBRARY: &str = include_str!("Library.java");
const LEDGER: &str = include_str!("Ledger.java");

/// The classes of the program, after replacing some text in the library's source.
pub fn classes(edit: Option<(&str, &str)>) -> PathBuf {
    let library = edit.map_or(LIBRARY.into(), |(old, new)| LIBRARY.replace(old, new));
    assert_eq!(edit.is_some(), library != LIBRARY);
    let sources = [("Ledger.java", LEDGER), ("Library.java", &library)];
    let folder = common::cached(sources, |to| sources.iter().for_each(|it| fs::write(to.join(it.0), it.1).unwrap()));
    common::compile(&sources.map(|(name, _)| folder.join(name)), &[])
}

/// Replaces each occurrence of some bytes in a file with as many others.
pub fn patch(path: &Path, old: &[u8], new: &[u8]) {
    let mut bytes = fs::read(path).unwrap();
    let places: Vec<_> = memchr::memmem::find_iter(&bytes, old).collect();
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| bytes[at..at + old.len()].copy_from_slice(new));
    overwrite(path, &bytes);
}

/// Whether the run's log shows code for a method of `Ledger` that came from the cache.
pub fn used_cached(outcome: &Outcome, method: &str) -> bool {
    outcome.stderr.lines().any(|line| line.contains(&format!(" Ledger::{method}")) && line.contains(" cached"))
}

pub fn is_emulated() -> bool {
    std::env::var_os("TEST_EMULATOR").is_some()
}

/// How the program is started.
#[derive(Clone, Default)]
pub struct Launch {
    /// For both VMs. They may replace the class path, which is the folder `classes`.
    pub flags: Vec<String>,
    pub variables: Vec<(&'static str, &'static str)>,
    pub plugins: Vec<&'static str>,
}

impl Launch {
    pub fn with(flags: &str) -> Launch {
        Launch { flags: flags.split_whitespace().map(Into::into).collect(), ..Launch::default() }
    }
}

pub struct Site {
    folder: tempfile::TempDir,
    /// How long a run lasts. It grows if the machine is too slow to get code from the cache in that time.
    pub milliseconds: Cell<u32>,
}

impl Site {
    pub fn new() -> Site {
        let site = Site { folder: tempfile::tempdir().unwrap(), milliseconds: Cell::new(100) };
        site.install("classes", None);
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn cache(&self) -> PathBuf {
        self.path("xdg/tubruk")
    }

    /// Makes a folder hold a version of the classes. Those that were there are edited in place.
    pub fn install(&self, folder: &str, edit: Option<(&str, &str)>) {
        let (from, to) = (classes(edit), self.path(folder));
        fs::create_dir_all(&to).unwrap();
        let is_dropped = |file: &&PathBuf| !from.join(file.file_name().unwrap()).exists();
        files(&to).iter().filter(is_dropped).for_each(|file| fs::remove_file(file).unwrap());
        files(&from).iter().for_each(|it| overwrite(&to.join(it.file_name().unwrap()), &fs::read(it).unwrap()));
    }

    /// Runs a command in this folder and with its cache.
    pub fn enter(&self, mut command: Command) -> Command {
        command.current_dir(&self.folder).env("XDG_CACHE_HOME", self.path("xdg"));
        command
    }

    /// Adds the program to the command of a VM.
    pub fn command(&self, vm: Command, launch: &Launch, milliseconds: u32) -> Command {
        let mut command = self.enter(vm);
        command.args(["-cp", "classes"]).args(&launch.flags).envs(launch.variables.iter().copied());
        command.args(["Ledger", &milliseconds.to_string()]).args(&launch.plugins);
        command
    }

    /// What HotSpot prints.
    pub fn expected(&self, launch: &Launch) -> String {
        let mut java = jdk_tool("java");
        java.args(["-XX:+IgnoreUnrecognizedVMOptions", "-XX:TieredStopAtLevel=1"]);
        succeed(&mut self.command(java, launch, 0)).stdout
    }

    pub fn run_on(&self, mut vm: Command, launch: &Launch) -> Outcome {
        vm.arg("--print-compilation");
        succeed(&mut self.command(vm, launch, self.milliseconds.get()))
    }

    pub fn run(&self, launch: &Launch) -> Outcome {
        self.run_on(common::tubruk(), launch)
    }

    /// Runs the program until its hot code comes from the cache, and returns what it rightly prints.
    pub fn warm(&self, launch: &Launch) -> String {
        let expected = self.expected(launch);
        self.warm_on(common::tubruk, launch, &expected);
        expected
    }

    pub fn warm_on(&self, vm: impl Fn() -> Command, launch: &Launch, expected: &str) {
        for attempt in 0..if is_emulated() { 9 } else { 6 } {
            let outcome = self.run_on(vm(), launch);
            assert_eq!(outcome.stdout, expected, "run {attempt}");
            // The first three may be part of the fourth.
            if ["library", "settings", "text"].iter().all(|it| used_cached(&outcome, it))
                || used_cached(&outcome, "round")
            {
                return;
            }
            if attempt > 0 {
                self.milliseconds.update(|time| time * 2);
            }
        }
        let log = self.run_on(vm(), launch).stderr;
        let lines: String = log.split_inclusive('\n').filter(|line| line.contains("Ledger")).collect();
        panic!("no run with {:?} uses cached code:\n{lines}", launch.flags);
    }

    /// Makes a JDK that has its own copy of `lib/modules`, and links to the installed one for the rest.
    pub fn copy_jdk(&self) -> PathBuf {
        let copy = self.path("jdk");
        succeed(Command::new("cp").arg("-Rs").arg(&jdk().home).arg(&copy));
        fs::remove_file(copy.join("lib/modules")).unwrap();
        fs::copy(jdk().image(), copy.join("lib/modules")).unwrap();
        copy
    }
}

/// Changes a message that `Ledger` sums, keeping the size and the time of modification.
pub fn edit_jdk(copy: &Path) {
    patch(&copy.join("lib/modules"), b"For input string", b"For other string");
}

//! What the integration tests share: the JDK's tools, a cache of compiled classes, and running a VM with a time limit.
//!
//! To test another architecture, `TEST_EXECUTABLE` names Tubruk's build for it, `TEST_EMULATOR` the program that runs
//! that, and `TEST_TOOL_PREFIX` what precedes the names of its `gcc` and `objdump`. HotSpot stays the host's.

#![allow(dead_code, reason = "each test program uses a part")]

pub mod shuffle;

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, thread};

use tubruk_boot::Jdk;

/// Each is chosen by `-XX:+Use<name>GC`.
pub const COLLECTORS: [&str; 5] = ["Serial", "Parallel", "ParNew", "ConcMarkSweep", "G1"];

const DEFAULT_TIME_LIMIT_SECONDS: u64 = 180;
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub fn jdk() -> &'static Jdk {
    static JDK: LazyLock<Jdk> = LazyLock::new(|| Jdk::find(None).unwrap_or_else(|error| panic!("{error}")));
    &JDK
}

/// One of the JDK's programs. `jdk_tool("java")` is HotSpot, the reference.
pub fn jdk_tool(name: &str) -> Command {
    isolated(jdk().home.join("bin").join(name))
}

pub fn executable() -> PathBuf {
    env::var_os("TEST_EXECUTABLE").unwrap_or(env!("CARGO_BIN_EXE_tubruk").into()).into()
}

pub fn tubruk() -> Command {
    tubruk_at(&executable())
}

pub fn tubruk_at(executable: &Path) -> Command {
    let Some(emulator) = env::var_os("TEST_EMULATOR") else { return isolated(executable.into()) };
    let mut command = isolated(emulator.into());
    command.arg(executable);
    command
}

/// A build tool for the architecture of the executable under test.
pub fn target_tool(name: &str) -> Command {
    Command::new(env::var("TEST_TOOL_PREFIX").unwrap_or_default() + name)
}

/// The user's settings and cache are out of reach: a test that wants a cache names a folder for it.
pub fn isolated(program: PathBuf) -> Command {
    let mut command = Command::new(program);
    for name in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "TUBRUK_CACHE_SIZE"] {
        command.env_remove(name);
    }
    command.env("JAVA_HOME", &jdk().home).env("LC_ALL", "C.UTF-8").env("TZ", "UTC");
    command.env("XDG_CACHE_HOME", "/dev/null");
    command
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The exit status, or the negated number of the signal that killed the process.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Panics after the time limit, which `TEST_TIME_LIMIT` can set in seconds.
pub fn run(command: &mut Command) -> Outcome {
    Running::start(command).finish()
}

/// Panics unless the command exits with 0.
pub fn succeed(command: &mut Command) -> Outcome {
    let outcome = run(command);
    assert!(outcome.status == 0, "{command:?} ended with {}:\n{}{}", outcome.status, outcome.stdout, outcome.stderr);
    outcome
}

/// A process, killed when this is dropped.
pub struct Running {
    child: Child,
    stdout: tempfile::NamedTempFile,
    stderr: File,
    description: String,
    deadline: Instant,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) = (tempfile::NamedTempFile::new().unwrap(), tempfile::tempfile().unwrap());
        command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.try_clone().unwrap());
        let description = format!("{command:?}");
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {description}: {error}"));
        let seconds = env::var("TEST_TIME_LIMIT").map_or(DEFAULT_TIME_LIMIT_SECONDS, |text| text.parse().unwrap());
        Self { child, stdout, stderr, description, deadline: Instant::now() + Duration::from_secs(seconds) }
    }

    /// Sends a signal once the process has printed a line.
    pub fn signal_when_ready(&mut self, signal: i32) {
        while !self.printed().contains('\n') {
            assert!(self.child.try_wait().unwrap().is_none(), "{} ended before it printed", self.description);
            self.pause();
        }
        // SAFETY: `kill` touches no memory, and the id is still the child's, as it has not been reaped.
        assert_eq!(unsafe { libc::kill(self.child.id() as libc::pid_t, signal) }, 0);
    }

    pub fn finish(mut self) -> Outcome {
        let status = loop {
            match self.child.try_wait().unwrap() {
                Some(status) => break status.code().or(status.signal().map(|signal| -signal)).unwrap(),
                None => self.pause(),
            }
        };
        let mut stderr = Vec::new();
        self.stderr.rewind().and_then(|()| self.stderr.read_to_end(&mut stderr)).unwrap();
        Outcome { status, stdout: self.printed(), stderr: String::from_utf8_lossy(&stderr).into_owned() }
    }

    fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stdout).unwrap()).into_owned()
    }

    fn pause(&self) {
        assert!(Instant::now() < self.deadline, "{} timed out after printing:\n{}", self.description, self.printed());
        thread::sleep(POLL_INTERVAL);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// A folder under `target` that `fill` fills once for each `key` and JDK.
pub fn cached(key: impl Hash, fill: impl FnOnce(&Path)) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (key, &jdk().home, &jdk().version).hash(&mut hasher);
    let root = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let folder = root.join(format!("{:016x}", hasher.finish()));
    if !folder.exists() {
        fs::create_dir_all(root).unwrap();
        let draft = tempfile::tempdir_in(root).unwrap();
        fill(draft.path());
        // Another test may have got there first, with the same contents.
        let renamed = fs::rename(&draft, &folder);
        assert!(folder.exists(), "cannot make {}: {renamed:?}", folder.display());
    }
    folder
}

/// A path in the repository.
/// The files in and beneath a folder.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let mut files: Vec<_> = children.flat_map(|it| if it.is_dir() { files(&it) } else { vec![it] }).collect();
    files.sort();
    files
}

/// Keeps the file's inode and its time of modification.
pub fn overwrite(path: &Path, bytes: &[u8]) {
    let time = fs::metadata(path).and_then(|it| it.modified()).ok();
    let mut file = File::create(path).unwrap();
    file.write_all(bytes).unwrap();
    time.inspect(|&time| file.set_modified(time).unwrap());
}

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The folder of classes that javac makes of these files.
pub fn compile(sources: &[PathBuf], javac_flags: &[&str]) -> PathBuf {
    let texts: Vec<_> = sources.iter().map(|source| (source.file_name(), fs::read(source).unwrap())).collect();
    cached((texts, javac_flags), |classes| {
        let quick_start = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-proc:none"];
        succeed(jdk_tool("javac").args(quick_start).args(javac_flags).arg("-d").arg(classes).args(sources));
    })
}

/// The folder that holds `libName.so`, made of `Name.c`.
pub fn compile_jni(source: &Path, mut cc: Command) -> PathBuf {
    let shared_header = fs::read(source.with_file_name("jni_report.h")).ok();
    cached((source.file_name(), fs::read(source).unwrap(), shared_header, cc.get_program().to_owned()), |folder| {
        let library = folder.join(format!("lib{}.so", source.file_stem().unwrap().display()));
        for headers in ["include", "include/linux"] {
            cc.arg("-I").arg(jdk().home.join(headers));
        }
        succeed(cc.args(["-shared", "-fPIC", "-pthread", "-O1", "-o"]).arg(library).arg(source));
    })
}

/// The jar `GROUP:ARTIFACT:VERSION`, which Maven downloads the first time.
pub fn maven_jar(coordinates: &str) -> PathBuf {
    let folder = cached(coordinates, |folder| {
        let mut maven = isolated("mvn".into());
        maven.args(["-B", "-q", "dependency:copy", &format!("-Dartifact={coordinates}")]).current_dir(folder);
        succeed(maven.arg(format!("-DoutputDirectory={}", folder.display())));
    });
    let files = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    files.into_iter().find(|file| file.extension().is_some_and(|it| it == "jar")).unwrap()
}

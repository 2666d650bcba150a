//! Classes that come from the cache or are prepared ahead. Each test warms a cache, changes something, and expects of
//! the next process what HotSpot does.

mod common;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use common::{cached, compile, jdk_tool, project_file, succeed, tubruk};

const USES: &str = "value derived rare";
const ORIGINS: &str = "origin=lib.Library origin=lib.Value origin=lib.User origin=lib.more.Extra value";

/// Folders `one` and `two` with the library's versions, `client` with the program, and jars of those.
static FIXTURES: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = |name: &str| project_file(&format!("tests/classes/{name}.java"));
    let (one, two) =
        (compile(&["Client", "one/Library", "one/Extra"].map(source), &[]), compile(&[source("two/Changed")], &[]));
    cached((&one, &two, include_str!("classes.rs")), |folder| {
        copy(&one.join("lib"), &folder.join("one/lib"));
        copy(&two.join("lib"), &folder.join("two/lib"));
        copy(&one, &folder.join("client"));
        fs::remove_dir_all(folder.join("client/lib")).unwrap();
        fs::write(folder.join("sealed"), "Sealed: true\nImplementation-Version: 7\n").unwrap();
        fs::write(folder.join("linking"), "Class-Path: absent.jar two.jar one.jar\n").unwrap();
        let kept = "-C one lib/Library.class -C one lib/Base.class -C one lib/User.class";
        let key = "-keystore keys -storepass secret";
        for line in [
            "jar cf one.jar -C one .",
            "jar cf two.jar -C two .",
            &format!("jar cf changed.jar {kept} -C two ."),
            "jar cfm sealed.jar sealed -C one .",
            "jar cfm linking.jar linking -C two lib/Value.class",
            "jar cf versions.jar -C one . --release 25 -C two lib/Value.class",
            &format!("keytool -genkeypair -keyalg EC -alias me -dname CN=me {key}"),
            &format!("jarsigner {key} -signedjar signed.jar one.jar me"),
        ] {
            let (tool, arguments) = line.split_once(' ').unwrap();
            succeed(jdk_tool(tool).arg("-J-XX:TieredStopAtLevel=1").args(arguments.split(' ')).current_dir(folder));
        }
    })
});

fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        fs::read_dir(from).unwrap().flatten().for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())));
    } else {
        fs::copy(from, to).unwrap();
    }
}

/// A copy of the fixtures, with a cache of its own.
struct Site(tempfile::TempDir);

impl Site {
    fn new() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        copy(&FIXTURES, site.0.path());
        site
    }

    /// The second run has replayed the first, and saved what only a replay does.
    fn warmed(path: &str, actions: &str) -> Self {
        let site = Self::new();
        assert_eq!(site.run(path, actions).stdout, site.check(path, actions));
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn launch(&self, mut vm: Command, path: &str, actions: &str) -> common::Outcome {
        vm.args(["--add-opens=java.base/java.lang=ALL-UNNAMED", "-XX:ActiveProcessorCount=2", "-cp"]);
        vm.arg(format!("client:{path}")).arg("Client").args(actions.split(' '));
        succeed(vm.current_dir(&self.0).env("XDG_CACHE_HOME", self.path("cache")))
    }

    fn run(&self, path: &str, actions: &str) -> common::Outcome {
        let mut vm = tubruk();
        vm.arg("--explain-cache");
        self.launch(vm, path, actions)
    }

    fn check(&self, path: &str, actions: &str) -> String {
        let printed = self.run(path, actions).stdout;
        assert_eq!(printed, self.launch(jdk_tool("java"), path, actions).stdout, "{path}: {actions}");
        printed
    }

    /// Gives a jar a comment that brings it to a fixed size.
    fn pad(&self, jar: &str) -> Vec<u8> {
        const SIZE: usize = 20_000;
        let mut bytes = fs::read(self.path(jar)).unwrap();
        let end = bytes.len();
        bytes[end - 2..].copy_from_slice(&((SIZE - end) as u16).to_le_bytes());
        bytes.resize(SIZE, b' ');
        bytes
    }
}

#[test]
fn a_warm_run_uses_the_cache_and_loads_nothing_early() {
    let actions = "loaded value loaded derived loaded rare loaded";
    let report = Site::warmed("one.jar", actions).run("one.jar", actions).stderr;
    for kind in ["class files", "verifications", "plans of loading"] {
        assert!(report.contains(&format!("{kind} used")) && !report.contains(&format!("{kind} rejected")), "{report}");
    }
}

#[test]
fn a_jar_changes_but_keeps_its_size_and_time() {
    let site = Site::new();
    let (jar, before, after) = (site.path("lib.jar"), site.pad("one.jar"), site.pad("changed.jar"));
    fs::write(&jar, before).unwrap();
    let time = fs::metadata(&jar).unwrap().modified().unwrap();
    site.run("lib.jar", USES);
    assert!(site.run("lib.jar", USES).stdout.contains("first one"));
    fs::write(&jar, after).unwrap();
    File::open(&jar).unwrap().set_modified(time).unwrap();
    let printed = site.check("lib.jar", USES);
    assert!(printed.contains("value: second two\nderived: class java.lang.VerifyError"), "{printed}");
    assert!(printed.contains("before the rare class\nrare: class java.lang.NoClassDefFoundError"), "{printed}");
}

#[test]
fn the_class_path_decides_between_versions() {
    let site = Site::warmed("one.jar:two.jar", USES);
    for path in ["two.jar:one.jar", "two:one.jar", "linking.jar", "versions.jar"] {
        assert!(site.check(path, &format!("{USES} {ORIGINS}")).contains("second two"));
    }
    assert!(site.check("one:two.jar", ORIGINS).contains("first one"));
}

#[test]
fn seals_and_signers_hold() {
    let site = Site::warmed("sealed.jar", ORIGINS);
    assert!(site.check("signed.jar", ORIGINS).contains("true true null false"));
    for path in ["two.jar:sealed.jar", "two.jar:signed.jar"] {
        assert!(site.check(path, "value").contains("SecurityException"));
    }
}

#[test]
fn the_program_defines_a_class_that_it_loaded_last_time() {
    let site = Site::warmed("one.jar", USES);
    let printed = site.check("one.jar", "define=two/lib/Value.class define=two/lib/Derived.class value derived rare");
    assert!(printed.contains("value: second two\nderived: class java.lang.VerifyError"), "{printed}");
    let next = site.run("one.jar", "define=two/lib/Value.class define=two/lib/Derived.class value derived rare");
    assert!(next.stdout == printed && next.stderr.contains("plans of loading used"), "{next:?}");
    assert!(site.check("one.jar", "value define=two/lib/Value.class").contains("LinkageError"));
}

#[test]
fn the_program_writes_to_a_folder_of_its_class_path() {
    for (path, target) in [("one", "one"), ("client:one.jar", "client")] {
        let site = Site::warmed(path, USES);
        fs::create_dir(site.path("client/lib")).unwrap();
        let actions = format!("derived copy=two/lib/Value.class={target}/lib/Value.class value");
        assert!(site.check(path, &actions).contains("second two"));
    }
}

#[test]
fn a_loader_of_the_program_is_asked_for_the_same_classes() {
    let site = Site::warmed("one.jar", "own=one.jar");
    assert!(site.check("one.jar", "value delegate=lib.more.Extra delegate=lib.Rare loaded").contains("one.jar"));
    assert!(site.check("one.jar", "own=changed.jar own=one.jar").contains("VerifyError"));
}

//! A run that restores the boot image must be indistinguishable from one that boots afresh.

mod common;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use common::{COLLECTORS, Outcome, jdk_tool, run, succeed, tubruk};
use tempfile::TempDir;

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let flags = ["--add-exports", "java.base/jdk.internal.misc=ALL-UNNAMED"];
    common::compile(&[common::project_file("tests/boot_image/BootState.java")], &flags)
});

const ADJUSTMENTS: &str = "--add-opens java.base/java.lang=ALL-UNNAMED --add-reads java.sql=ALL-UNNAMED \
    --add-exports java.base/jdk.internal.misc=ALL-UNNAMED --add-opens absent/none=ALL-UNNAMED \
    --enable-native-access=ALL-UNNAMED,java.sql";

fn with_program(mut command: Command, flags: &str) -> Command {
    command.args(flags.split_whitespace()).arg("-cp").arg(&*CLASSES).arg("BootState");
    command
}

struct Cache(TempDir);

impl Cache {
    fn new() -> Cache {
        Cache(tempfile::tempdir().unwrap())
    }

    fn command(&self, flags: &str) -> Command {
        let mut command = with_program(tubruk(), flags);
        command.env("XDG_CACHE_HOME", self.0.path());
        command
    }

    /// Runs the program, and checks what the run did with the image: `used`, `saved` or `rejected`.
    fn run(&self, flags: &str, expected: &str) -> Outcome {
        let mut outcome = succeed(&mut self.command(&format!("--explain-cache {flags}")));
        assert!(outcome.stderr.contains(&format!("boot images {expected}")), "{flags}:\n{}", outcome.stderr);
        assert!(!outcome.stderr.contains("constant classes rejected"), "{flags}:\n{}", outcome.stderr);
        let warnings = outcome.stderr.lines().filter(|line| line.starts_with("WARNING"));
        outcome.stderr = warnings.flat_map(|line| [line, "\n"]).collect();
        outcome
    }
}

fn reference(flags: &str) -> Outcome {
    succeed(&mut with_program(jdk_tool("java"), &format!("-Xshare:off {flags}")))
}

#[test]
fn one_image_serves_every_collector_and_heap() {
    let (cache, expected) = (Cache::new(), reference(""));
    assert_eq!(cache.run("", "saved"), expected);
    for collector in COLLECTORS {
        assert_eq!(cache.run(&format!("-XX:+Use{collector}GC -Xmx16m"), "used"), expected);
    }
    assert_eq!(cache.run("-esa -Xint", "used"), expected);
    for outcome in ["saved", "used"] {
        assert_eq!(cache.run("-XX:-UseCompressedOops", outcome), expected);
    }
}

#[test]
fn constant_classes_are_restored() {
    let cache = Cache::new();
    cache.run("", "saved");
    let report = succeed(&mut cache.command("--explain-cache")).stderr;
    for class in ["CharacterData00", "BigDecimal", "MathUtils", "CLDRBaseLocaleDataMetaInfo", "ZoneInfoFile"] {
        let mut used = report.split("\n\n").filter(|part| part.starts_with("constant classes used"));
        assert!(used.any(|part| part.contains(class)), "{report}");
    }
}

#[test]
fn adjustments_apply_to_their_own_run_alone() {
    let (plain, adjusted) = (reference(""), reference(ADJUSTMENTS));
    let cache = Cache::new();
    assert_eq!(cache.run(ADJUSTMENTS, "saved"), adjusted);
    assert_eq!(cache.run(ADJUSTMENTS, "used"), adjusted);
    assert_eq!(cache.run("--enable-native-access=java.sql", "saved"), reference("--enable-native-access=java.sql"));
    assert_eq!(cache.run("", "used"), plain);
    assert_eq!(cache.run(ADJUSTMENTS, "used"), adjusted);
    let malformed = "--add-opens java.base=ALL-UNNAMED";
    assert_eq!(run(&mut cache.command(malformed)), run(&mut with_program(jdk_tool("java"), malformed)));
}

#[test]
fn other_modules_have_an_image_of_their_own_or_none() {
    let cache = Cache::new();
    cache.run("", "saved");
    let incubating = "--add-modules jdk.incubator.vector";
    let expected = reference(incubating);
    for outcome in ["saved", "used"] {
        assert_eq!(cache.run(incubating, outcome), expected);
    }
    for flags in ["--limit-modules java.sql", "-p absent", "--patch-module java.sql=absent"] {
        assert_eq!(cache.run(flags, "rejected"), reference(flags));
    }
}

#[test]
fn the_box_cache_has_the_size_that_each_run_asks_for() {
    let (cache, flag) = (Cache::new(), "-XX:AutoBoxCacheMax=1000");
    assert!(succeed(&mut cache.command(flag)).stdout.contains("1000 is cached: true"));
    assert!(cache.run("", "saved").stdout.contains("1000 is cached: false"));
    assert!(cache.run(flag, "used").stdout.contains("1000 is cached: true"));
}

#[test]
fn hashes_are_those_of_a_fresh_boot_and_the_salt_still_varies() {
    let cache = Cache::new();
    let runs: Vec<String> = (0..8).map(|_| succeed(cache.command("").arg("hashes")).stdout).collect();
    let distinct = |line| runs.iter().map(|printed| printed.lines().nth(line)).collect::<HashSet<_>>().len();
    assert_eq!(distinct(0), 1, "{runs:?}");
    assert!(distinct(1) > 2, "{runs:?}");
}

fn contains(path: &Path, text: &str) -> bool {
    match fs::read_dir(path) {
        Ok(mut entries) => entries.any(|entry| contains(&entry.unwrap().path(), text)),
        Err(_) => fs::read(path).unwrap().windows(text.len()).any(|bytes| bytes == text.as_bytes()),
    }
}

#[test]
fn nothing_of_the_saving_run_is_kept() {
    let (cache, secret) = (Cache::new(), "never-on-disk");
    succeed(cache.command(&format!("-Dsecret={secret} -Duser.name={secret}")).env("SECRET", secret));
    assert!(contains(cache.0.path(), "jrt:/java.sql") && !contains(cache.0.path(), secret));
    assert_eq!(cache.run("", "used"), reference(""));
}

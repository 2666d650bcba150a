//! Compiled code from the cache, in a run where what it rests on is different or comes at another time.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{compile, jdk_tool, project_file, succeed, tubruk};

/// Runs a case of `Stored.java` both ways in turn, on one cache.
fn check(case: &str) {
    let classes = compile(&[project_file("tests/stored_code/Stored.java")], &[]);
    let run = |command: &mut Command, is_second: bool| {
        succeed(command.arg(format!("-Dsecond={is_second}")).arg("-cp").arg(&classes).args(["Stored", case]))
    };
    let expected = [false, true].map(|is_second| run(&mut jdk_tool("java"), is_second).stdout);
    assert_ne!(expected[0], expected[1]);
    let cache = tempfile::tempdir().unwrap();
    // Without `-Xbatch`, a thread of its own installs the code.
    for (flag, is_second, is_repeat) in [
        ("-Xbatch", false, false),
        ("-Xbatch", false, true),
        ("-Xmixed", true, false),
        ("-Xbatch", true, false),
        ("-Xbatch", true, true),
        ("-Xmixed", false, false),
    ] {
        let outcome = run(tubruk().env("XDG_CACHE_HOME", cache.path()).args([flag, "--print-compilation"]), is_second);
        assert_eq!(outcome.stdout, expected[usize::from(is_second)], "{flag}, second: {is_second}");
        let is_cached = |line: &str| line.contains(" Stored") && line.contains(" cached, ");
        assert!(!is_repeat || outcome.stderr.lines().any(is_cached), "second: {is_second}\n{}", outcome.stderr);
    }
}

#[test]
fn a_class_is_initialised_when_the_program_first_uses_it() {
    check("initialization");
}

#[test]
fn a_class_whose_initialiser_fails_stays_unusable() {
    check("failedInitialization");
}

#[test]
fn an_initialiser_sees_its_fields_unset() {
    check("recursiveInitialization");
}

#[test]
fn constant_objects_keep_their_identities_and_classes() {
    check("identities");
}

#[test]
fn constant_arrays_may_have_other_lengths() {
    check("lengths");
}

#[test]
fn constant_handles_may_have_other_targets() {
    check("handles");
}

#[test]
fn a_late_override_discards_stored_code() {
    check("hierarchy");
}

fn is_in_files(folder: &Path, wanted: &[u8]) -> bool {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| match fs::read(&path) {
        Ok(bytes) => bytes.windows(wanted.len()).any(|window| window == wanted),
        Err(_) => is_in_files(&path, wanted),
    })
}

#[test]
fn a_property_that_merges_with_literals_is_not_folded() {
    let classes = compile(&[project_file("tests/stored_code/Stored.java")], &[]);
    let (cache, secrets) = (tempfile::tempdir().unwrap(), [0x5ec2_e7d1_9a3b_64f7_i64, 0x1234_5678_9abc_def1]);
    for secret in secrets {
        let mut command = tubruk();
        command.env("XDG_CACHE_HOME", cache.path()).args(["-Xbatch", "--print-compilation", "-cp"]).arg(&classes);
        let log = succeed(command.arg(format!("-Dsecret={secret}")).args(["Stored", "secrets"])).stderr;
        let is_cached = log.lines().any(|line| line.contains(" Stored::repeat ") && line.contains(" cached, "));
        assert_eq!(is_cached, secret == secrets[1], "{log}");
        assert!(!is_in_files(cache.path(), &secret.to_le_bytes()));
    }
}

//! The classes that the JDK spins come from the cache in a second process, and only while they are still right.

mod common;

use std::path::{Path, PathBuf};
use std::process::Command;

use common::{compile, jdk_tool, project_file, succeed, tubruk};

/// The class that the class-file API writes every class with.
const CLASS_WRITER: &str = "jdk.internal.classfile.impl.DirectClassBuilder ";

fn classes_of(sources: &[&str]) -> PathBuf {
    compile(&sources.iter().map(|source| project_file(&format!("tests/{source}.java"))).collect::<Vec<_>>(), &[])
}

/// Checks the output against HotSpot's, and says whether the run wrote a class.
fn spins(cache: &Path, flags: &[&str], class_path: &[&Path], main: &str) -> bool {
    let class_path = std::env::join_paths(class_path).unwrap();
    let output = |command: &mut Command| succeed(command.args(flags).arg("-cp").arg(&class_path).arg(main)).stdout;
    let log = tempfile::NamedTempFile::new().unwrap();
    let logging = format!("-Xlog:class+load:file={}", log.path().display());
    assert_eq!(output(tubruk().env("XDG_CACHE_HOME", cache).arg(logging)), output(&mut jdk_tool("java")));
    std::fs::read_to_string(log.path()).unwrap().contains(CLASS_WRITER)
}

#[test]
fn a_changed_library_gives_what_hotspot_gives() {
    let (cache, before) =
        (tempfile::tempdir().unwrap(), classes_of(&["call_sites/Client", "call_sites/before/Library"]));
    let after = classes_of(&["call_sites/after/Library"]);
    let run = |class_path: &[&Path]| spins(cache.path(), &[], class_path, "Client");
    assert!(run(&[&before]));
    assert!(!run(&[&before]));
    assert!(run(&[&after, &before]));
    run(&[&after, &before]);
    assert!(!run(&[&before]));
}

#[test]
fn sites_and_forms_behave_the_same_from_the_cache() {
    for program in ["CallSites", "ReflectiveCalls"] {
        let (cache, classes) = (tempfile::tempdir().unwrap(), classes_of(&[&format!("programs/{program}")]));
        let run = || spins(cache.path(), &[], &[&classes], program);
        assert!(run());
        run();
    }
}

#[test]
fn the_jdk_links_all_sites_when_a_property_tunes_it() {
    let (cache, classes) =
        (tempfile::tempdir().unwrap(), classes_of(&["call_sites/Client", "call_sites/before/Library"]));
    let run = |flags| spins(cache.path(), flags, &[&classes], "Client");
    assert!(run(&[]));
    assert!(run(&["-Djdk.internal.lambda.disableEagerInitialization=true"]));
}

//! What the compiler does to running programs, as `--print-compilation` shows it.

mod common;

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use common::{Outcome, compile, jdk_tool, project_file, succeed, tubruk};

const INTERNALS: &str = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED";

/// `main` and the methods whose names start with `interpreted` are neither compiled nor inlined. Promotion is off, as
/// it goes by time and would add events on a slow machine.
fn run_logged(class: &str, flags: &[&str]) -> Outcome {
    let mut command = tubruk();
    command.args(["-Xbatch", "--promotion=off", "--print-compilation", INTERNALS]).args(flags);
    command.args(["interpreted*", "main"].map(|name| format!("-XX:CompileCommand=exclude,{class}::{name}")));
    succeed(command.arg("-cp").arg(classes(class)).arg(class))
}

fn classes(class: &str) -> std::path::PathBuf {
    compile(&[project_file(&format!("tests/compiler/{class}.java"))], &[INTERNALS])
}

/// What happened to a method, in order: the part of each line after the size of its bytecode.
fn events<'a>(outcome: &'a Outcome, method: &str) -> Vec<&'a str> {
    let parts = outcome.stderr.lines().filter_map(|line| line.split_once(" bytes) "));
    parts.filter(|(head, _)| head.contains(&format!(" {method} "))).map(|(_, event)| event).collect()
}

#[test]
fn a_collection_moves_an_object_that_only_a_compiled_frame_refers_to() {
    let outcome = run_logged("MovedObject", &["-Xmn8m"]);
    let expected = ["young", "full", "poll"].map(|case| format!("{case}: moved true, value 42\n"));
    assert_eq!(outcome.stdout, expected.concat());
    for method in ["MovedObject::acrossCall", "MovedObject::inLoop"] {
        let events = events(&outcome, method);
        assert!(matches!(events[..], [only] if only.starts_with("compiled")), "{method}: {events:?}");
    }
}

#[test]
fn methods_change_tier_without_changing_results() {
    let outcome = run_logged("Tiers", &[]);
    assert_eq!(outcome.stdout, succeed(jdk_tool("java").arg("-cp").arg(classes("Tiers")).arg("Tiers")).stdout);
    assert_eq!(events(&outcome, "Tiers::invalidated")[1..], ["deoptimised: a new subtype"]);
    assert!(events(&outcome, "Tiers::trapped")[1].starts_with("deoptimised: Unreached at Tiers::trapped @ "));
    assert!(events(&outcome, "Tiers::looping @")[0].starts_with("compiled"));
    assert_eq!(events(&outcome, "Tiers::main"), [""; 0]);
}

#[test]
fn a_field_is_the_same_field_when_it_is_reached_by_its_offset() {
    let outcome = run_logged("RawFields", &[]);
    assert_eq!(outcome.stdout, "mixed 21\npart of a field 7\nconstant first, by offset first\n");
    assert!(events(&outcome, "RawFields::mixed")[0].starts_with("compiled"));
}

#[test]
fn the_interpreter_alone_compiles_nothing() {
    assert_eq!(run_logged("Tiers", &["-Xint"]).stderr, "");
}

#[test]
fn the_perf_map_names_compiled_code() {
    let mut command = tubruk();
    let mut child = command.args(["-Xbatch", "--perf-map", "-cp"]).arg(classes("Tiers")).arg("Tiers").spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let path = format!("/tmp/perf-{}.map", child.id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let line = map.lines().find_map(|line| line.strip_suffix(" Tiers::trapped [1]")).unwrap();
    assert_eq!(line.split(' ').filter(|number| u64::from_str_radix(number, 16).is_ok()).count(), 2);
}

#[test]
fn the_peak_tier_gives_each_caller_of_shared_code_its_own_receiver() {
    let mut command = tubruk();
    command.args([
        "--print-compilation",
        "--print-inlining=Contexts::callers",
        "-XX:CompileCommand=dontinline,*::callers",
    ]);
    command.arg("-cp").arg(classes("Contexts")).arg("Contexts");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let log: Vec<_> = lines.by_ref().take_while(|line| !line.contains(" 3 Contexts::callers ")).collect();
    drop(child.stdin.take());
    lines.for_each(drop);
    assert_eq!(child.wait_with_output().unwrap().stdout, b"");
    let last_tree = &log[log.iter().rposition(|line| line.starts_with("== ")).unwrap()..];
    let count = |part: &str| last_tree.iter().filter(|line| line.starts_with("  ") && line.contains(part)).count();
    assert_eq!((count("Contexts::lambda$static$"), count("called")), (4, 0), "{}", last_tree.join("\n"));
}

//! A short run of the random programs, and the tools' own verdicts on a VM that is wrong.

mod common;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use common::{Outcome, compile, jdk_tool, project_file, run, tubruk};

fn words(command: &Command) -> impl Iterator<Item = &OsStr> {
    [command.get_program()].into_iter().chain(command.get_args())
}

fn fuzz(count: u32, folder: &Path, vm: &Command) -> Outcome {
    let mut java = jdk_tool("java");
    java.args(["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]).arg(project_file("tools/fuzz/Fuzz.java"));
    run(java.args(["1", &count.to_string()]).arg(folder).args(words(vm)))
}

#[test]
fn random_programs_agree_with_hotspot() {
    let count = if std::env::var_os("TEST_EMULATOR").is_some() { 60 } else { 250 };
    let outcome = fuzz(count, &Path::new(env!("CARGO_TARGET_TMPDIR")).join("fuzz"), &tubruk());
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    assert!(outcome.stdout.contains(&format!("{count} programs, 0 failures")), "{}", outcome.stdout);
}

#[test]
fn a_wrong_result_names_its_seed_and_leaves_its_program() {
    let (folder, mut vm) = (tempfile::tempdir().unwrap(), Command::new("sh"));
    vm.args(["-c", r#""$@" | sed 's/^2 /2 0/'"#, "sh"]).args(words(&tubruk()));
    let Outcome { status, stdout, .. } = fuzz(3, folder.path(), &vm);
    assert!(status == 1 && stdout.contains("3 programs, 3 failures"), "{stdout}");
    assert!(
        stdout.contains("seed 2, interpreted: wrong result")
            && stdout.contains("seed 2, compiled-counted: wrong result")
    );
    let program = stdout.lines().find_map(|line| line.strip_prefix("  program: ")).unwrap();
    assert!(std::fs::read_to_string(program).unwrap().contains("class Program2 "));
}

fn bisect(wrapper: Option<&Path>) -> Outcome {
    let classes = compile(&[project_file("tests/compiler/Watched.java")], &[]);
    let mut command = common::isolated(project_file("tools/bisect"));
    command.args(wrapper).args(words(&tubruk()));
    run(command.arg("-cp").arg(classes).arg("Watched"))
}

#[test]
fn bisection_finds_the_methods_and_the_pass() {
    let Outcome { status, stdout, stderr } = bisect(Some(&project_file("tests/compiler/faulty-vm")));
    let lines: Vec<_> = stdout.lines().collect();
    assert_eq!((status, lines.first()), (0, Some(&"method: Watched::outer, Watched::recursive")), "{stderr}");
    assert!(lines[1].starts_with("pass: ") && lines[1].ends_with(", barriers"), "{stdout}");
}

#[test]
fn bisection_refuses_a_command_that_works() {
    let outcome = bisect(None);
    assert!(outcome.status == 1 && outcome.stderr.contains("the same with and without compiling"), "{outcome:?}");
}

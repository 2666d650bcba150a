//! The flags that watch and steer the compiler.

mod common;

use common::{Outcome, compile, project_file, run, tubruk};

fn run_watched(flags: &[&str]) -> Outcome {
    let classes = compile(&[project_file("tests/compiler/Watched.java")], &[]);
    run(tubruk().args(["-Xbatch", "--verify-ir", "--promotion=off"]).args(flags).arg("-cp").arg(classes).arg("Watched"))
}

/// What the VM prints when it compiles nothing but `outer`.
fn report(flags: &[&str]) -> String {
    let outcome = run_watched(&[&["-XX:CompileCommand=compileonly,Watched::outer"], flags].concat());
    assert_eq!((outcome.status, &*outcome.stdout), (0, "419085408\n"), "{}", outcome.stderr);
    outcome.stderr
}

/// The lines under the last heading that ends with `subject`.
fn section<'a>(report: &'a str, subject: &str) -> &'a str {
    let (_, rest) = report.rsplit_once(&format!("{subject}\n")).unwrap_or_else(|| panic!("no {subject}:\n{report}"));
    rest.split("== ").next().unwrap()
}

/// The depth and the decision of each call of a method.
fn decisions<'a>(report: &'a str, callee: &str) -> Vec<(usize, &'a str)> {
    let lines =
        section(report, "Watched::outer: inlining").lines().filter(|line| line.contains(&format!(" {callee} ")));
    lines.map(|line| (line.find('@').unwrap() / 2, line.split_once(") ").unwrap().1)).collect()
}

fn inlined(report: &str, callee: &str) -> Vec<bool> {
    decisions(report, callee).iter().map(|(_, decision)| decision.starts_with("inlined: ")).collect()
}

#[test]
fn inlining_is_printed_as_a_tree_with_reasons() {
    let report = report(&["--print-inlining"]);
    assert_eq!(decisions(&report, "Watched::small"), [(1, "inlined: trivial"); 2]);
    assert_eq!(decisions(&report, "java.lang.Record::<init>"), [(2, "inlined: trivial")]);
    assert_eq!(decisions(&report, "Watched::recursive").last().unwrap().1, "called: recursive");
}

#[test]
fn commands_steer_inlining() {
    let with = |commands: &[&str], callee| {
        let flags: Vec<_> = commands.iter().map(|command| format!("-XX:CompileCommand={command}")).collect();
        inlined(&report(&flags.iter().map(|flag| &**flag).chain(["--print-inlining"]).collect::<Vec<_>>()), callee)
    };
    assert_eq!(with(&["quiet", "dontinline,Watched::small"], "Watched::small"), [false, false]);
    assert_eq!(with(&["exclude Watched.small(J)J"], "Watched::small"), [true, false]);
    assert_eq!(with(&["DontInline,*::*", "inline,*ched::sm*(I)"], "Watched::small"), [true, false]);
    assert!(with(&["inline,Watched::recursive"], "Watched::recursive").len() > with(&[], "Watched::recursive").len());
}

#[test]
fn commands_choose_what_is_compiled() {
    let compiled = |flags: &[&str]| {
        let log = run_watched(&[&["--print-compilation"], flags].concat()).stderr;
        ["outer", "small", "recursive"].map(|name| log.contains(&format!(" Watched::{name} (")))
    };
    assert_eq!(compiled(&["-XX:CompileOnly=Watched::outer,*::recursive"]), [true, false, true]);
    let restricted = ["-XX:CompileOnly=*::outer,*::small", "--restrict-compilation=*::outer,*::recursive"];
    assert_eq!(compiled(&restricted), [true, false, false]);
    assert_eq!(compiled(&["-XX:CompileCommand=exclude,Watched::outer"]), [false, true, true]);
}

#[test]
fn the_graph_is_printed_after_each_pass() {
    let report = report(&["--print-ir=Watched::outer"]);
    assert!(section(&report, "graph after build").contains("Watched$Point"));
    assert!(section(&report, "graph after build").contains(" = New"));
    assert!(!section(&report, "graph after barriers").contains(" = New"));
    assert!(section(&report, "graph after barriers").contains("Call(Direct(Watched::recursive))"));
}

#[test]
fn passes_are_skipped_by_name_and_by_number() {
    for skipped in ["escape", "1-"] {
        let report = report(&["--print-ir", &format!("--skip-passes={skipped}")]);
        assert!(report.lines().any(|line| line.contains("skipping pass") && line.ends_with(", escape")));
        assert!(report.rsplit("graph after").next().unwrap().contains(" = New"), "{report}");
        assert_eq!(report.contains("running pass"), skipped == "escape");
    }
    assert_eq!(report(&["--print-ir", "--skip-passes=2"]).matches("skipping pass").count(), 1);
}

#[test]
fn machine_code_is_printed_with_names() {
    let report = report(&["--print-assembly=Watched::outer"]);
    let listing = section(&report, "Watched::outer: machine code");
    assert!(listing.contains("ret") && listing.contains("Watched::recursive"), "{listing}");
}

#[test]
fn other_methods_are_not_reported() {
    assert_eq!(report(&["--print-ir=Watched::small", "--print-assembly=Other::*", "--print-inlining=*::outer(J)"]), "");
}

#[test]
fn malformed_values_are_refused() {
    for (flag, message) in [
        ("-XX:CompileCommand=exclude", "needs a method pattern"),
        ("--print-ir=a*b::c", "needs a method pattern"),
        ("--skip-passes=escape,nothing", "'nothing' is not a pass"),
        ("--skip-passes=3-2", "is not a pass"),
    ] {
        let outcome = run_watched(&[flag]);
        assert!(outcome.status == 1 && outcome.stderr.contains(message), "{flag}: {outcome:?}");
    }
}

#[test]
fn counted_promotion_takes_a_method_through_every_tier() {
    let report = report(&["--print-compilation", "--promotion=counted", "-XX:CompileThresholdScaling=0.3"]);
    let tiers: Vec<_> =
        report.lines().filter_map(|line| line.split_once(" Watched::outer (")?.0.chars().last()).collect();
    assert!(matches!(tiers[..], ['1', '2', .., '3']), "{report}");
}

#[test]
fn thresholds_scale() {
    let is_compiled = |factor| {
        let scaling = format!("-XX:CompileThresholdScaling={factor}");
        report(&["--print-compilation", &scaling]).contains(" Watched::outer (")
    };
    assert_eq!(["0", "0.001", "1", "50", "1e30"].map(is_compiled), [false, true, true, false, false]);
}

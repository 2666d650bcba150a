//! The command as a user meets it. Most cases run `java` too, and must print the same and exit alike.

mod common;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use common::{Outcome, Running, jdk_tool, run, succeed};

/// The folder that the cases run in.
static FIXTURES: LazyLock<PathBuf> =
    LazyLock::new(|| common::cached((include_str!("launcher.rs"), APP), make_fixtures));

const APP: &str = include_str!("launcher/App.java");

fn make_fixtures(root: &Path) {
    let write = |path: &str, contents: &[u8]| {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), contents).unwrap();
    };
    let tool = |name, line: &str| succeed(jdk_tool(name).current_dir(root).args(line.split_whitespace()));
    let edition = |text| format!("class Edition {{ static String name() {{ return \"{text}\"; }} }}");
    write("src/App.java", APP.as_bytes());
    write("src/Edition.java", edition("base").as_bytes());
    write("src21/Edition.java", edition("21").as_bytes());
    write("module/module-info.java", b"module app {}");
    write("module/p/Main.java", b"package p; class Main { void main() { IO.println(getClass().getModule()); } }");
    write("script", b"#!/usr/bin/env java\nvoid main(String[] words) { IO.println(words[0]); }");
    write("Wrong.java", b"class Wrong { int main( }");
    write("linked.mf", b"Main-Class: App\nClass-Path: lib/app.jar\nAdd-Opens: java.base/java.lang\n");
    write("flags", b"# settings\r\n-cp \"cla\\\r\n   sses\"\r\n-Dtext='two\\twords' App\r\nproperty text");
    tool("javac", "--release 17 -d classes src/App.java src/Edition.java");
    tool("javac", "--release 21 -d classes21 src21/Edition.java");
    tool("javac", "-d mods/app module/module-info.java module/p/Main.java");
    fs::create_dir(root.join("lib")).unwrap();
    tool("jar", "-c -f lib/app.jar -e App -C classes .");
    tool("jar", "-c -f linked.jar -m linked.mf");
    tool("jar", "-c -f no-main.jar -C classes .");
    tool("jar", "-c -M -f no-manifest.jar -C classes .");
    tool("jar", "-c -f multi.jar -e App -C classes . --release 21 -C classes21 .");
    let (jar, class) = (fs::read(root.join("lib/app.jar")).unwrap(), fs::read(root.join("classes/App.class")).unwrap());
    write("truncated.jar", &jar[..jar.len() / 2]);
    write("empty.jar", b"");
    write("truncated/App.class", &class[..class.len() / 2]);
    write("magic/App.class", &[b"JUNK", &class[4..]].concat());
    write("future/App.class", &[&class[..6], &[0, 70], &class[8..]].concat());
    write("renamed/Other.class", &class);
}

fn in_fixtures(mut command: Command, line: &str) -> Command {
    command.current_dir(&*FIXTURES).args(line.split_whitespace());
    command
}

fn ours(line: &str) -> Outcome {
    run(&mut in_fixtures(common::tubruk(), line))
}

/// The status is checked too, so that a case cannot pass by failing alike on both.
fn same_with(status: i32, line: &str, execute: impl Fn(&mut Command) -> Outcome) -> Outcome {
    let [expected, actual] = [jdk_tool("java"), common::tubruk()].map(|vm| execute(&mut in_fixtures(vm, line)));
    assert_eq!(expected.status, status, "java {line}: {expected:#?}");
    assert_eq!(actual, expected, "{line}");
    actual
}

fn same(status: i32, lines: &[&str]) {
    for line in lines {
        same_with(status, line, run);
    }
}

#[test]
fn class_paths() {
    let shown = "App property java.class.path sun.java.command sun.java.launcher";
    same(
        0,
        &[&format!("-cp absent:classes {shown}"), &format!("--class-path=lib/* {shown}"), "--dry-run -cp classes App"],
    );
    same_with(0, shown, |vm| run(vm.env("CLASSPATH", "lib/*")));
    same_with(0, shown, |vm| run(vm.current_dir(FIXTURES.join("classes"))));
    same(0, &["-Xbootclasspath/a:classes App loader", "-Xbootclasspath/a:lib/app.jar App loader"]);
}

#[test]
fn jars_and_manifests() {
    same(0, &["-cp ignored -jar lib/app.jar property java.class.path", "-jar linked.jar opens"]);
    assert_eq!(same_with(0, "-jar multi.jar edition", run).stdout, "21\n");
}

#[test]
fn bad_jars() {
    same(1, &["-jar absent.jar", "-jar truncated.jar", "-jar empty.jar", "-jar lib", "-jar no-manifest.jar"]);
    same(1, &["-jar no-main.jar", "-cp truncated.jar App"]);
}

#[test]
fn bad_main_classes() {
    same(
        1,
        &["Absent", "Absent.java", "-cp classes Edition", "-cp renamed Other", "-cp truncated App", "-cp magic App"],
    );
    same(1, &["-cp future App"]);
}

#[test]
fn modules() {
    same(0, &["-p mods -m app/p.Main", "-p mods -d app", "--limit-modules java.sql --list-modules"]);
    same(0, &["-p mods --validate-modules", "--add-opens java.base/java.lang=ALL-UNNAMED -cp classes App opens"]);
    same(1, &["-p mods -m app", "-m absent/p.Main", "--add-modules absent -cp classes App", "-d absent"]);
}

#[test]
fn source_files() {
    same(0, &["src/App.java edition", "--source 25 script word"]);
    same(1, &["Wrong.java"]);
    let example = succeed(common::tubruk().arg(common::project_file("examples/Hello.java")));
    assert!(example.stdout.starts_with("Hello, world, from "), "{example:?}");
}

#[test]
fn argument_files_and_variables() {
    assert_eq!(same_with(0, "@flags", run).stdout, "two\twords\n");
    let variables =
        [("JDK_JAVA_OPTIONS", "-cp classes -Da=2"), ("JAVA_TOOL_OPTIONS", "-Da=1 -Db=1"), ("_JAVA_OPTIONS", "-Dc=3")];
    same_with(0, "-Dc=0 App property a b c", |vm| run(vm.envs(variables)));
    same_with(1, "App", |vm| run(vm.env("JDK_JAVA_OPTIONS", "-jar")));
    same(1, &["@absent", "@lib", "@@flags"]);
}

#[test]
fn arguments_reach_main_unchanged() {
    let words = [&b""[..], b"two words", b"@flags", b"-version", "h\u{e9}\u{1f600}".as_bytes(), b"a\xffb"];
    same_with(0, "-cp classes App echo", |vm| run(vm.args(words.map(OsStr::from_bytes))));
}

#[test]
fn assertions() {
    for flags in ["", "-ea", "-ea -da:App", "-ea:...", "-esa"] {
        same_with(0, &format!("{flags} -cp classes App assertions"), run);
    }
}

#[test]
fn bad_flags() {
    same(1, &["-foo", "--foo", "-XX:+Foo", "-XX:UseSerialGC", "-Xmxfoo", "-Xss2g"]);
    // Tubruk adds a line that names the flags.
    for line in ["-Xmx1m", "-Xms64m -Xmx32m", "-XX:+UseSerialGC -XX:+UseG1GC"] {
        same_with(1, line, |vm| Outcome { stderr: String::new(), ..run(vm.arg("App")) });
    }
    same(1, &["-cp", "-m", "--add-opens", "--patch-module x", "--finalization=x", "-Xbootclasspath/p:x"]);
    same(0, &["-XX:+Foo -XX:+IgnoreUnrecognizedVMOptions -XX:+UseSerialGC -Xshare:off -cp classes App echo x"]);
}

#[test]
fn exit_statuses() {
    same(7, &["-cp classes App exit 7", "-cp classes App halt 7"]);
    same(255, &["-cp classes App exit -1"]);
    same(1, &["-cp classes App throw"]);
}

#[test]
fn signals_run_the_hooks() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let outcome = same_with(128 + signal, "-cp classes App wait", |vm| {
            // A background job inherits some of these as ignored, and a VM then leaves them so.
            let restore = move || {
                // SAFETY: the default disposition runs no code of this process.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
                Ok(())
            };
            // SAFETY: `signal` may be called between `fork` and `exec`.
            let mut running = Running::start(unsafe { vm.pre_exec(restore) });
            running.signal_when_ready(signal);
            running.finish()
        });
        assert_eq!(outcome.stdout, "ready\nhook\n");
    }
}

#[test]
fn version_and_help_go_to_the_stream_that_their_spelling_picks() {
    for (short, long, text) in [("-version", "--version", &*common::jdk().version), ("-help", "--help", "--gc-stress")]
    {
        let (short, long) = (ours(short), ours(long));
        assert!(short.status == 0 && short.stdout.is_empty() && short.stderr.contains(text), "{short:?}");
        assert!(long.status == 0 && long.stderr.is_empty() && long.stdout.contains(text), "{long:?}");
    }
    let bare = ours("");
    assert!(bare.status == 1 && bare.stderr.starts_with("Usage: tubruk"), "{bare:?}");
}

#[test]
fn class_loading_is_reported() {
    let outcome = ours("-verbose:class -cp classes App echo");
    for class in [" java.lang.Object source: ", " App source: "] {
        assert!(outcome.stdout.contains(class), "no line has{class}");
    }
}

#[test]
fn a_wrong_jdk_gets_one_line() {
    let outcome = ours("--jdk lib App");
    assert!(outcome.status == 1 && outcome.stderr.starts_with("Error: lib is not a JDK"), "{outcome:?}");
    assert_eq!(outcome.stderr.lines().count(), 1);
}

#[test]
fn hotspot_is_never_loaded() {
    let maps = ours("-cp classes App libraries").stdout;
    let libraries: String = maps.split_inclusive('\n').filter(|line| line.contains(".so")).collect();
    assert!(libraries.contains("libjava.so") && !libraries.contains("libjvm.so"), "{libraries}");
}

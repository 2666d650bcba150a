//! What a user sees of the collectors and the method area: flags, logs, beans and running out of memory.

mod common;

use std::fs;
use std::process::Command;

use common::{COLLECTORS, Outcome};

const GCTOOLKIT: [&str; 2] =
    ["com.microsoft.gctoolkit:gctoolkit-api:3.5.0", "com.microsoft.gctoolkit:gctoolkit-parser:3.5.0"];
const GUAVA: &str = "com.google.guava:guava:33.5.0-jre";

/// The class path of a source file and its libraries.
fn class_path(source: &str, libraries: &[&str]) -> String {
    let jars: Vec<_> = libraries.iter().map(|library| common::maven_jar(library).display().to_string()).collect();
    let classes = common::compile(&[common::project_file(source)], &["-cp", &jars.join(":")]);
    [vec![classes.display().to_string()], jars].concat().join(":")
}

fn memory(mut vm: Command, flags: &str, job: &str) -> Outcome {
    let classes = class_path("tests/collectors/Memory.java", &[]);
    common::succeed(vm.args(flags.split_whitespace()).args(["-cp", &classes, "Memory", job]))
}

fn ours(flags: &str, job: &str) -> Outcome {
    memory(common::tubruk(), flags, job)
}

#[test]
fn gctoolkit_finds_every_collection_in_the_logs() {
    let folder = tempfile::tempdir().unwrap();
    let mut logs = Vec::new();
    for name in COLLECTORS {
        let [unified, classic] =
            ["unified", "classic"].map(|form| format!("{}/{name}-{form}", folder.path().display()));
        let flags = format!("-Xmx48m -XX:+Use{name}GC -Xlog:gc*:file={unified} -XX:+PrintGCDetails -Xloggc:{classic}");
        assert_eq!(ours(&flags, "churn").stdout, "");
        let text = fs::read_to_string(&unified).unwrap();
        let count = |kind: &str| text.lines().filter(|line| line.contains(kind) && line.ends_with("ms")).count();
        let collections = count("Pause Young") + count("Pause Full");
        assert!(collections > 4, "{text}");
        logs.push((unified, collections));
        // It does not read JDK 8's full collections of the others.
        logs.extend(matches!(name, "Parallel" | "G1").then_some((classic, collections)));
    }
    let reader = class_path("tests/collectors/ReadLog.java", &GCTOOLKIT);
    let found =
        common::succeed(common::jdk_tool("java").args(["-cp", &reader, "ReadLog"]).args(logs.iter().map(|it| &it.0)));
    for (log, collections) in logs {
        let is_collection = |line: &&str| {
            let words: Vec<_> = line.split(' ').collect();
            words[0] == log && !["InitialMark", "Remark", "G1GCRemark", "G1GCCleanup"].contains(&words[1])
        };
        let events: Vec<_> = found.stdout.lines().filter(is_collection).collect();
        assert_eq!(events.len(), collections, "{}\n{events:#?}\n{}", fs::read_to_string(&log).unwrap(), found.stderr);
        let live: usize = events[collections - 1].rsplit(' ').next().unwrap().parse().unwrap();
        assert!((9_000..13_000).contains(&live), "{log}: {live} KB");
    }
}

#[test]
fn a_log_takes_decorators_and_rotates() {
    let line = ours("-Xlog:gc::pid,tags,utctime", "churn").stdout.lines().next().unwrap().to_owned();
    assert!(line.starts_with("[20") && line.contains("+0000][") && line.contains("][gc] Using "), "{line}");

    let folder = tempfile::tempdir().unwrap();
    ours(&format!("-Xmx32m -Xlog:gc*:{}/log:none:filecount=2,filesize=1k", folder.path().display()), "churn");
    let mut names: Vec<_> = fs::read_dir(&folder).unwrap().map(|it| it.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["log", "log.0", "log.1"]);

    let outcome = common::run(common::tubruk().args(["-Xlog:gc:/absent/log", "-version"]));
    assert!(outcome.status == 1 && outcome.stdout.contains("Could not open the log file '/absent/log'"), "{outcome:?}");
}

#[test]
fn beans_have_the_names_of_hotspot_and_send_notifications() {
    for name in COLLECTORS {
        let flags = format!("-Xmx64m -XX:+Use{name}GC");
        let young = "ParNew: Par Eden Space, Par Survivor Space";
        let of_jdk_8 = |old: &str, pool: &str| {
            format!("{young}\n{old}: Par Eden Space, Par Survivor Space, {pool}\nParNew\n{old}, end of major GC\n")
        };
        let expected = match name {
            "ParNew" => of_jdk_8("MarkSweepCompact", "Tenured Gen"),
            "ConcMarkSweep" => of_jdk_8("ConcurrentMarkSweep", "CMS Old Gen"),
            _ => memory(common::jdk_tool("java"), &flags, "beans").stdout,
        };
        assert_eq!(ours(&flags, "beans").stdout, expected);
    }
}

#[test]
fn a_thrashing_heap_ends_in_an_error() {
    for name in COLLECTORS {
        assert_eq!(
            ours(&format!("-Xmx16m -XX:+Use{name}GC"), "thrash").stdout,
            "GC overhead limit exceeded\n",
            "{name}"
        );
    }
    assert_eq!(ours("-Xmx4m -XX:+UseSerialGC -XX:-UseGCOverheadLimit", "thrash").stdout, "Java heap space\n");
}

#[test]
fn explicit_collections_can_be_disabled() {
    assert!(ours("-verbose:gc", "churn").stdout.contains("Pause Full (System.gc())"));
    assert!(!ours("-verbose:gc -XX:+DisableExplicitGC", "churn").stdout.contains("System.gc()"));
}

#[test]
fn classes_are_unloaded_when_metaspace_fills() {
    for flag in ["MetaspaceSize=4m", "PermSize=4m", "MaxMetaspaceSize=24m", "MaxPermSize=24m"] {
        let printed = ours(&format!("-verbose:gc -XX:+UseSerialGC -XX:MetaspaceSize=1g -XX:{flag}"), "classes").stdout;
        assert!(printed.contains("(Metadata GC Threshold)") && printed.ends_with("true\n"), "{flag}: {printed}");
    }
}

#[test]
fn a_full_code_cache_evicts_cold_code_and_goes_on_compiling() {
    let outcome = ours("-XX:ReservedCodeCacheSize=64k -Xbatch --print-compilation", "phases");
    assert_eq!(outcome.stdout, ours("-Xint", "phases").stdout);
    let (_, later) = outcome.stderr.split_once("evicted from the full code cache").unwrap();
    assert!(later.contains("compiled to") && !later.contains("failed"), "{later}");
}

#[test]
fn concurrent_marking_keeps_what_the_program_moves() {
    for name in COLLECTORS.into_iter().filter(|&name| matches!(name, "G1" | "ConcMarkSweep")) {
        for mode in ["-Xint", "-Xbatch"] {
            let printed = ours(&format!("-XX:+Use{name}GC {mode} --gc-stress=500 -verbose:gc"), "shuffle").stdout;
            assert!(printed.contains("Pause Remark") && printed.contains("\n-600000\n"), "{name} {mode}");
        }
    }
}

#[test]
fn a_thread_that_blocks_in_a_critical_region_stops_no_other() {
    let library = common::compile_jni(&common::project_file("tests/collectors/Critical.c"), common::target_tool("gcc"));
    let classes = class_path("tests/collectors/Critical.java", &[]);
    for name in COLLECTORS {
        let mut command = common::tubruk();
        command.args(["-Xmx256m", &format!("-XX:+Use{name}GC"), "--enable-native-access=ALL-UNNAMED", "-cp", &classes]);
        let outcome =
            common::succeed(command.arg(format!("-Djava.library.path={}", library.display())).arg("Critical"));
        assert_eq!(outcome.stdout, "fillWhenReleased\n[1, 2, 3, 4] null\n", "{name}");
    }
}

#[test]
fn the_example_promotes_until_the_heap_is_full() {
    let classes = class_path("examples/HeapOverflow.java", &[GUAVA]);
    let flags = ["-Xmx30m", "-XX:+UseParallelGC", "-XX:+PrintGCDetails", "-cp", &classes, "HeapOverflow"];
    let Outcome { status, stdout, stderr } = common::run(common::tubruk().args(flags));
    assert_eq!(status, 1);
    assert!(stderr.contains("OutOfMemoryError: Java heap space\n\tat HeapOverflow$Picture.<init>"), "{stderr}");
    let manual = fs::read_to_string(common::project_file("docs/gc-logs.md")).unwrap();
    let mut rest = stdout.as_str();
    for part in [
        "[GC (Allocation Failure) [PSYoungGen: ",
        "K(9216K)] ",
        "K(29696K), ",
        "[Full GC (Ergonomics) [PSYoungGen: ",
        "[Full GC (Allocation Failure) [PSYoungGen: ",
        "Heap\n PSYoungGen      total ",
        "  eden space ",
        "  from space ",
        "  to   space ",
        " ParOldGen       total ",
        " Metaspace       used ",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part} in its place in\n{stdout}")).1;
        assert!(manual.contains(part), "the manual lacks {part}");
    }
}

#[test]
fn a_heap_beyond_compressed_references_has_wide_ones() {
    for name in COLLECTORS {
        let printed = ours(&format!("-Xmx40g -XX:+Use{name}GC -Xlog:gc+init"), "shuffle").stdout;
        assert!(printed.contains("Compressed Oops: Disabled") && printed.ends_with("\n-600000\n"), "{printed}");
    }
}

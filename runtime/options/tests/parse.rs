//! Command lines and what they mean. The expected values and messages are those of JDK 25's `java`.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;

use tubruk_options::{
    Action, Collector, Decorator, Destination, Host, Launch, Mode, Options, Stream, Target, UsageError,
};

#[derive(Default)]
struct FakeHost<'a> {
    variables: &'a [(&'a str, &'a str)],
    notes: Vec<String>,
}

impl Host for FakeHost<'_> {
    fn variable(&self, name: &str) -> Option<OsString> {
        self.variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into())
    }

    fn note(&mut self, line: &str) {
        self.notes.push(line.to_owned());
    }
}

fn parse_in(host: &mut FakeHost, line: &str) -> Result<(Options, Launch), UsageError> {
    tubruk_options::parse(line.split_whitespace().map(Into::into), host)
}

fn parse(line: &str) -> (Options, Launch) {
    parse_in(&mut FakeHost::default(), line).unwrap()
}

fn first_error_line(variables: &[(&str, &str)], line: &str) -> String {
    let error = parse_in(&mut FakeHost { variables, ..FakeHost::default() }, line).unwrap_err();
    (error.stdout + &error.stderr).lines().next().unwrap().to_owned()
}

/// The program's arguments, when an argument file holds `Main` and then this text.
fn words_of_file(text: &str) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!("Main {text}")).unwrap();
    parse(&format!("@{}", file.path().display())).1.arguments
}

#[test]
fn each_kind_of_target_sets_its_class_path_and_command() {
    let source_launcher = "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher script a";
    for (line, target, class_path, command) in [
        ("Main -x @y", Target::Class("Main".into()), ".", "Main -x @y"),
        ("Absent.java", Target::Class("Absent.java".into()), ".", "Absent.java"),
        ("-cp a --class-path=b:c Main", Target::Class("Main".into()), "b:c", "Main"),
        ("-cp a -jar -Dx=1 app.jar z", Target::Jar("app.jar".into()), "app.jar", "app.jar z"),
        ("--module=app/p.Main -cp @z", Target::Module("app/p.Main".into()), "", "app/p.Main -cp @z"),
        ("-m app @z", Target::Module("app".into()), "", "app @z"),
        ("--source 25 script a", Target::Source("script".into()), "", source_launcher),
    ] {
        let (options, launch) = parse(line);
        assert_eq!(launch.action, Action::Run(target));
        assert_eq!(options.property("java.class.path"), Some(class_path), "{line}");
        assert_eq!(options.property("sun.java.command"), Some(command));
    }
}

#[test]
fn module_flags_become_numbered_properties() {
    let (options, _) =
        parse("-p mods --add-opens a/b=c --add-opens=d/e=f --patch-module m=x:y -Djdk.module.path=z -m m/C");
    for (name, value) in
        [("path", "mods"), ("addopens.0", "a/b=c"), ("addopens.1", "d/e=f"), ("patch.0", "m=x:y"), ("main", "m")]
    {
        assert_eq!(options.property(&format!("jdk.module.{name}")), Some(value));
    }
    assert_eq!(options.patch_modules[0].paths.len(), 2);
    assert_eq!(options.vm_arguments[..2], ["--module-path=mods", "--add-opens=a/b=c"]);
}

#[test]
fn vm_flags_reach_the_options() {
    let (options, _) = parse(
        "-Xmx1G -Xms0x200000 -XX:ThreadStackSize=512 -XX:MaxDirectMemorySize=16m -Xint --gc-stress --jdk /j \
         -XX:+PrintCompilation -XX:+DisableExplicitGC -XX:-DisableExplicitGC -ea -da:a.b... -ea:a.b.C \
         -XX:CompileCommand=exclude,a.B::c -XX:+UseG1GC -XX:TieredStopAtLevel=1 -Xshare:off -Xlog:disable Main",
    );
    assert_eq!((options.memory.max_heap, options.memory.initial_heap), (Some(1 << 30), Some(2 << 20)));
    assert_eq!((options.stack_size, options.mode, options.gc_stress), (Some(512 << 10), Mode::Interpret, Some(1)));
    assert_eq!(options.property("sun.nio.MaxDirectMemorySize"), Some("16777216"));
    assert_eq!(options.jdk, Some("/j".into()));
    assert!(options.print_compilation && !options.disable_explicit_gc);
    assert_eq!(
        ["x.Y", "a.b.D", "a.b.C"].map(|class| options.assertions.enabled_for(class, false)),
        [true, false, true]
    );
    let method = |name| tubruk_options::MethodName { class: b"a/B", name, descriptor: b"()V" };
    assert!(!options.compiler.may_compile(method(b"c")) && options.compiler.may_compile(method(b"d")));
}

#[test]
fn version_and_help_end_the_flags() {
    let (_, launch) = parse("-version -unknown");
    assert_eq!((launch.action, launch.show_version), (Action::Exit, Some(Stream::Stderr)));
    assert!(matches!(parse("--help").1.action, Action::Print { stream: Stream::Stdout, status: 0, .. }));
    assert!(matches!(parse("-Xint").1.action, Action::Print { stream: Stream::Stderr, status: 1, .. }));
}

#[test]
fn the_environment_surrounds_the_command_line() {
    let variables = &[
        ("JAVA_TOOL_OPTIONS", "-Da=1 '-Db=x y'"),
        ("JDK_JAVA_OPTIONS", "-Da=2 -p m"),
        ("_JAVA_OPTIONS", "-Dx=3"),
        ("CLASSPATH", "classes"),
    ];
    let mut host = FakeHost { variables, ..FakeHost::default() };
    let (options, _) = parse_in(&mut host, "-Dx=1 Main").unwrap();
    assert_eq!(options.vm_arguments, ["-Da=1", "-Db=x y", "-Da=2", "--module-path=m", "-Dx=1", "-Dx=3"]);
    assert_eq!(["a", "x", "java.class.path"].map(|name| options.property(name).unwrap()), ["2", "3", "classes"]);
    let notes = [
        "NOTE: Picked up JDK_JAVA_OPTIONS: -Da=2 -p m",
        "Picked up JAVA_TOOL_OPTIONS: -Da=1 '-Db=x y'",
        "Picked up _JAVA_OPTIONS: -Dx=3",
    ];
    assert_eq!(host.notes, notes);
}

#[test]
fn a_wildcard_stands_for_the_jars_of_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path().display();
    for name in ["a.JAR", "b.Jar", "c.zip"] {
        fs::write(folder.path().join(name), "").unwrap();
    }
    let (options, _) = parse(&format!("-cp {at}/*::{at}/absent/*:{at}/a* Main"));
    assert_eq!(options.property("java.class.path").unwrap(), format!("{at}/a.JAR::{at}/absent/*:{at}/a*"));
}

#[test]
fn argument_files_have_quotes_comments_and_continued_lines() {
    let cases: [(&str, &[&str]); 9] = [
        ("a 'b\\", &["a"]),
        ("a\r\nb\tc # d\r\n#e\nf", &["a", "b", "c", "f"]),
        ("a'b c'\"d#'\"e", &["ab cd#'e"]),
        (r#"a\n "\n\t\\\q""#, &["a\\n", "\n\t\\q"]),
        ("\"a\\\r\n   b\" c", &["ab", "c"]),
        ("\"open\nnext", &["open", "next"]),
        ("'' a", &["", "a"]),
        ("a#b\nc", &["c"]),
        ("@nested", &["@nested"]),
    ];
    for (text, words) in cases {
        assert_eq!(words_of_file(text), words, "{text:?}");
    }
    assert_eq!(parse("@@x").1.action, Action::Run(Target::Class("@x".into())));
    assert_eq!(parse("--disable-@files @x").1.action, Action::Run(Target::Class("@x".into())));
}

#[test]
fn bad_flags_get_the_messages_of_java() {
    for (line, message) in [
        ("-foo", "Unrecognized option: -foo"),
        ("-eax", "Unrecognized option: -eax"),
        ("-XX:+Foo", "Unrecognized VM option 'Foo'"),
        ("-XX:UseSerialGC", "Missing +/- setting for VM option 'UseSerialGC'"),
        ("-XX:+MaxHeapSize", "Unexpected +/- setting in VM option 'MaxHeapSize'"),
        ("-XX:MaxMetaspaceSize=x", "Improperly specified VM option 'MaxMetaspaceSize=x'"),
        ("-Xmx99999999999t", "Invalid maximum heap size: -Xmx99999999999t"),
        ("-Xms64m -Xmx32m", "Error occurred during initialization of VM"),
        ("-cp -Dx Main", "Error: -cp requires class path specification"),
        ("--source 25 -jar x", "Error: Option -jar is not allowed with --source"),
        ("@absent", "Error: could not open `absent'"),
    ] {
        assert_eq!(first_error_line(&[], line), message);
    }
    for (value, fault) in [("Main", "Cannot specify main class"), ("-jar", "Option -jar is not allowed")] {
        let message = format!("Error: {fault} in environment variable JDK_JAVA_OPTIONS");
        assert_eq!(first_error_line(&[("JDK_JAVA_OPTIONS", value)], "Main"), message);
    }
    assert_eq!(first_error_line(&[("JAVA_TOOL_OPTIONS", "-cp x")], "Main"), "Unrecognized option: -cp");
}

#[test]
fn leniency_covers_everything_but_agents() {
    assert!(first_error_line(&[], "-Xcheck:jni Main").starts_with("Tubruk does not support -Xcheck:jni"));
    assert_eq!(parse("-foo -Xcheck:jni -XX:+IgnoreUnrecognizedVMOptions Main").0.vm_arguments.len(), 3);
    let agent = first_error_line(&[], "-XX:+IgnoreUnrecognizedVMOptions -javaagent:a.jar Main");
    assert_eq!(agent, "Tubruk does not support agents: -javaagent:a.jar");
}

#[test]
fn bytes_that_are_not_utf8_are_replaced() {
    let arguments = [&b"-Da=\xff"[..], b"Main", b"x\xfey"].map(|bytes| OsString::from_vec(bytes.to_vec()));
    let (options, launch) = tubruk_options::parse(arguments, &mut FakeHost::default()).unwrap();
    assert_eq!((options.property("a"), &*launch.arguments[0]), (Some("\u{fffd}"), "x\u{fffd}y"));
}

#[test]
fn the_last_word_on_each_collector_counts() {
    for (line, collector) in [
        ("-XX:-UseG1GC", None),
        ("-XX:+UseG1GC -XX:+UseSerialGC -XX:-UseG1GC", Some(Collector::Serial)),
        ("-XX:+UseParallelGC -XX:+UseParallelOldGC", Some(Collector::Parallel)),
        ("-XX:+UseParNewGC", Some(Collector::ParNew)),
        ("-XX:+UseConcMarkSweepGC -XX:+UseParNewGC", Some(Collector::ConcMarkSweep)),
    ] {
        assert_eq!(parse(&format!("{line} Main")).0.memory.collector, collector, "{line}");
    }
}

#[test]
fn flags_that_cannot_hold_together_are_named_in_one_line() {
    for line in [
        "-XX:+UseSerialGC -XX:+UseG1GC",
        "-XX:+UseParallelGC -XX:+UseParNewGC",
        "-Xms2g -XX:MaxHeapSize=1g",
        "-Xmn64m -Xmx64m",
        "-XX:NewSize=8m -XX:MaxNewSize=4m",
        "-Xmx1m",
        "-XX:ReservedCodeCacheSize=1k",
    ] {
        let error = parse_in(&mut FakeHost::default(), line).unwrap_err().stderr;
        assert!(error.lines().count() == 1 && line.split(' ').all(|flag| error.contains(flag)), "{error}");
    }
}

#[test]
fn the_default_heap_is_a_share_of_the_memory() {
    for (line, megabytes, heap) in [
        ("", 4096, 1024),
        ("", 400, 126),
        ("", 128, 64),
        ("-XX:MaxRAMPercentage=75", 1024, 768),
        ("-XX:MaxRAM=2g", 100, 512),
        ("-Xms3g", 4096, 3072),
    ] {
        assert_eq!(parse(&format!("{line} Main")).0.memory.max_heap_for(megabytes << 20), heap << 20, "{line}");
    }
}

#[test]
fn log_flags_add_up_for_each_output() {
    let mut host = FakeHost::default();
    let line =
        r#"-Xlog:gc -Xlog:disable -Xlog:gc+heap*,safepoint:file="a:b":tags,t -Xlog:gc+exit*=off,gc=debug:"a:b" M"#;
    let [log] = &parse_in(&mut host, line).unwrap().0.logs[..] else { panic!("not one output") };
    assert_eq!((&log.destination, &log.selected[..]), (&Destination::File("a:b".into()), &["gc,heap", "gc"][..]));
    assert_eq!(log.decorators, [Decorator::Time, Decorator::Tags]);
    assert_eq!(host.notes, ["Tubruk VM warning: There are no messages for -Xlog:safepoint"]);
    assert_eq!(first_error_line(&[], "-Xlog:gc::colour"), "Invalid decorator 'colour' in -Xlog:gc::colour");
    assert_eq!(first_error_line(&[], "-Xlog:gc=loud"), "Invalid level 'loud' in -Xlog:gc=loud");
}

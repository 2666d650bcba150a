//! Runs Java programs in each mode of the VM. Their standard output and exit status must be HotSpot's.
//!
//! - `probes/NAME/workload.toml` gives `sources`, `args` and, unless it is 0, `exit_code`.
//! - `programs/Name.java` holds the class `Name`. A first line `// flags: ...` gives flags for the VM, and
//!   each following line `// also: FLAG` adds a mode with that flag. A `Name.c` beside it becomes the library that `System.loadLibrary("Name")` loads.
//!   With a line `// prints its C: ARGUMENT`, that source is what the program prints when HotSpot runs it with the argument.
//!
//! Every program also runs with wide references, and every probe under each collector, with and without stress.
//! Those modes have the cache off. `cache-warm` runs a program three times from an empty cache, and `cache-stale` runs
//! it on the cache of a version in which every other class has its members in reverse order.
//!
//! A test is named like `programs/Name/interpret`, so a filter can pick programs or a mode. `TEST_PROGRAMS` can
//! list the beginnings of the names to keep.

mod common;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use common::Outcome;
use common::shuffle::reverse_members;
use libtest_mimic::{Arguments, Failed, Trial};

const STRESS: &str = "--gc-stress=1000";
const MODES: [(&str, &str); 4] = [("default", ""), ("interpret", "-Xint"), ("compile", "-Xcomp"), ("stress", STRESS)];
/// The flags of successive runs on one cache.
const WARMING: [&str; 3] = ["", "", ""];
const WARMING_UNDER_STRESS: [&str; 2] = ["", STRESS];
const STDERR_LINES_SHOWN: usize = 30;

struct Program {
    name: String,
    sources: Vec<PathBuf>,
    native_source: Option<PathBuf>,
    /// Makes the program print its native source.
    generating_argument: Option<String>,
    /// Flags, then the main class.
    arguments: Vec<String>,
    /// The flag of each mode that only this program runs in.
    own_modes: Vec<String>,
    required_status: Option<i32>,
    prepared: OnceLock<Prepared>,
}

enum Mode {
    Uncached(String),
    Warming(&'static [&'static str]),
    Stale,
}

struct Prepared {
    classes: PathBuf,
    arguments: Vec<String>,
    status: i32,
    stdout: String,
}

fn main() -> ExitCode {
    let probes = children("tests/probes").into_iter().map(|folder| probe(&folder));
    let sources = children("tests/programs").into_iter().filter(|file| file.extension().is_some_and(|it| it == "java"));
    let trials = probes.chain(sources.map(single_file)).filter(is_chosen).map(Arc::new).flat_map(|program| {
        program.modes().into_iter().map(move |(name, mode)| {
            let program = program.clone();
            Trial::test(format!("{}/{name}", program.name), move || program.test(&mode))
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn is_chosen(program: &Program) -> bool {
    let Ok(chosen) = env::var("TEST_PROGRAMS") else { return true };
    chosen.split_whitespace().any(|start| program.name.starts_with(start))
}

fn children(folder: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(common::project_file(folder)).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}

fn probe(folder: &Path) -> Program {
    let manifest: toml::Table = fs::read_to_string(folder.join("workload.toml")).unwrap().parse().unwrap();
    let strings = |key: &str| manifest[key].as_array().unwrap().iter().map(|value| value.as_str().unwrap());
    Program {
        name: format!("probes/{}", folder.file_name().unwrap().display()),
        sources: strings("sources").map(|name| folder.join(name)).collect(),
        native_source: None,
        generating_argument: None,
        arguments: strings("args").map(Into::into).collect(),
        own_modes: Vec::new(),
        required_status: Some(manifest.get("exit_code").map_or(0, |code| code.as_integer().unwrap() as i32)),
        prepared: OnceLock::new(),
    }
}

fn single_file(source: PathBuf) -> Program {
    let class = source.file_stem().unwrap().to_str().unwrap();
    let text = fs::read_to_string(&source).unwrap();
    let flags = text.lines().next().and_then(|line| line.strip_prefix("// flags:")).unwrap_or_default();
    Program {
        name: format!("programs/{class}"),
        native_source: Some(source.with_extension("c")).filter(|file| file.exists()),
        arguments: flags.split_whitespace().chain([class]).map(Into::into).collect(),
        generating_argument: text.lines().find_map(|line| line.strip_prefix("// prints its C: ")).map(Into::into),
        sources: vec![source],
        own_modes: text.lines().filter_map(|line| line.strip_prefix("// also: ")).map(Into::into).collect(),
        required_status: None,
        prepared: OnceLock::new(),
    }
}

impl Program {
    fn modes(&self) -> Vec<(String, Mode)> {
        let mut modes: Vec<_> =
            self.flag_sets().into_iter().map(|(name, flags)| (name, Mode::Uncached(flags))).collect();
        modes.extend([("cache-warm".into(), Mode::Warming(&WARMING)), ("cache-stale".into(), Mode::Stale)]);
        if self.name.starts_with("probes/") {
            modes.push(("cache-warm-stress".into(), Mode::Warming(&WARMING_UNDER_STRESS)));
        }
        modes
    }

    /// The name and flags of each mode that has the cache off.
    fn flag_sets(&self) -> Vec<(String, String)> {
        let mut modes = Vec::from(MODES.map(|(mode, flags)| (mode.into(), flags.into())));
        modes.extend(self.own_modes.iter().map(|flag| (flag.clone(), flag.clone())));
        if self.name.starts_with("probes/") {
            for name in common::COLLECTORS {
                modes.push((format!("use-{name}"), format!("-XX:+Use{name}GC")));
                modes.push((format!("use-{name}-stress"), format!("-XX:+Use{name}GC {STRESS}")));
            }
        }
        modes.push(("use-wide".into(), "-XX:-UseCompressedOops".into()));
        modes
    }

    fn test(&self, mode: &Mode) -> Result<(), Failed> {
        let (expected, scratch) = (self.prepared.get_or_init(|| self.prepare()), tempfile::tempdir().unwrap());
        let command = |flags: &str, classes: &Path| {
            let mut command = common::tubruk();
            command.env("XDG_CACHE_HOME", scratch.path()).args(flags.split_whitespace()).arg("-cp").arg(classes);
            command.args(&expected.arguments);
            command
        };
        match mode {
            Mode::Uncached(flags) => expected.check(&mut command(&format!("--no-cache {flags}"), &expected.classes), 1),
            Mode::Warming(runs) => runs
                .iter()
                .zip(1..)
                .try_for_each(|(flags, run)| expected.check(&mut command(flags, &expected.classes), run)),
            Mode::Stale => {
                let classes = scratch.path().join("classes");
                common::succeed(Command::new("cp").arg("-R").arg(&expected.classes).arg(&classes));
                // The main class tends to come last, and stays as it is.
                let edited: Vec<_> = common::files(&classes).into_iter().rev().skip(1).step_by(2).collect();
                let reverse = |file: &PathBuf| common::overwrite(file, &reverse_members(&fs::read(file).unwrap()));
                edited.iter().for_each(reverse);
                // Reflection can see the order, so this run may print something else.
                run_in_empty_folder(&mut command("", &classes));
                edited.iter().for_each(reverse);
                expected.check(&mut command("", &classes), 2)
            }
        }
    }

    fn prepare(&self) -> Prepared {
        let classes = common::compile(&self.sources, &self.javac_flags());
        let native_source = self.native_source.clone().or_else(|| self.generate_native_source(&classes));
        let [reference, arguments] = [Command::new("gcc"), common::target_tool("gcc")].map(|cc| {
            let mut arguments = Vec::new();
            if let Some(source) = &native_source {
                arguments.push(format!("-Djava.library.path={}", common::compile_jni(source, cc).display()));
                arguments.push("--enable-native-access=ALL-UNNAMED".into());
            }
            [arguments, self.arguments.clone()].concat()
        });
        let reference = [vec![format!("--class-path={}", classes.display())], reference].concat();
        let record = common::cached(&reference, |record| {
            let outcome = self.run_on_hotspot(&reference);
            fs::write(record.join("status"), outcome.status.to_string()).unwrap();
            fs::write(record.join("stdout"), outcome.stdout).unwrap();
        });
        let read = |name| fs::read_to_string(record.join(name)).unwrap();
        Prepared { classes, arguments, status: read("status").parse().unwrap(), stdout: read("stdout") }
    }

    fn generate_native_source(&self, classes: &Path) -> Option<PathBuf> {
        let (argument, class) = (self.generating_argument.as_ref()?, self.arguments.last()?);
        let file = format!("{class}.c");
        let folder = common::cached((classes, &file), |folder| {
            let printed = common::succeed(common::jdk_tool("java").arg("-cp").arg(classes).args([class, argument]));
            fs::write(folder.join(&file), printed.stdout).unwrap();
        });
        Some(folder.join(file))
    }

    fn javac_flags(&self) -> Vec<&str> {
        let for_javac = |flag: &&str| flag.starts_with("--add-exports=") || flag.starts_with("--add-modules=");
        let mut flags: Vec<_> = self.arguments.iter().map(String::as_str).filter(for_javac).collect();
        if self.arguments.iter().any(|flag| flag == "--enable-preview") {
            flags.extend(["--enable-preview", "--source=25"]);
        }
        flags
    }

    /// Refuses a program that shows nothing, so that two VMs cannot pass by failing alike.
    fn run_on_hotspot(&self, arguments: &[String]) -> Outcome {
        let outcome =
            run_in_empty_folder(common::jdk_tool("java").arg("-XX:+IgnoreUnrecognizedVMOptions").args(arguments));
        let ended_well = match self.required_status {
            Some(status) => outcome.status == status,
            None => outcome.status == 0 || outcome.status > 0 && !outcome.stderr.contains("Exception in thread \"main"),
        };
        assert!(ended_well && !outcome.stdout.is_empty(), "{} fails on HotSpot: {outcome:#?}", self.name);
        outcome
    }
}

impl Prepared {
    fn check(&self, command: &mut Command, run: u32) -> Result<(), Failed> {
        let actual = run_in_empty_folder(command);
        if (actual.status, &actual.stdout) == (self.status, &self.stdout) {
            return Ok(());
        }
        let mut report = format!("run {run}: {command:?}\nstatus {}, HotSpot's {}\n", actual.status, self.status);
        let (ours, theirs): (Vec<_>, Vec<_>) =
            (actual.stdout.split_inclusive('\n').collect(), self.stdout.split_inclusive('\n').collect());
        if let Some(at) = (0..ours.len().max(theirs.len())).find(|&at| ours.get(at) != theirs.get(at)) {
            report += &format!("line {}: {:?}\nHotSpot: {:?}\n", at + 1, ours.get(at), theirs.get(at));
        }
        report.extend(actual.stderr.split_inclusive('\n').take(STDERR_LINES_SHOWN));
        Err(report.into())
    }
}

fn run_in_empty_folder(command: &mut Command) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    common::run(command.current_dir(&folder))
}

//! Runs Java programs in each mode of the VM. Their standard output and exit status must be HotSpot's.
//!
//! - `probes/NAME/workload.toml` gives `sources`, `args` and, unless it is 0, `exit_code`.
//! - `programs/Name.java` holds the class `Name`. A first line `// flags: ...` gives flags for the VM, and
//!   each following line `// also: FLAG` adds a mode with that flag. A `Name.c` beside it becomes the library that `System.loadLibrary("Name")` loads.
//!
//! Every program also runs with wide references, and every probe under each collector, with and without stress.
//!
//! A test is named like `programs/Name/interpret`, so a filter can pick programs or a mode. `TEST_PROGRAMS` can
//! list the beginnings of the names to keep.

mod common;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use common::Outcome;
use libtest_mimic::{Arguments, Failed, Trial};

const STRESS: &str = "--gc-stress=1000";
const MODES: [(&str, &str); 4] = [("default", ""), ("interpret", "-Xint"), ("compile", "-Xcomp"), ("stress", STRESS)];
const STDERR_LINES_SHOWN: usize = 30;

struct Program {
    name: String,
    sources: Vec<PathBuf>,
    native_source: Option<PathBuf>,
    /// Flags, then the main class.
    arguments: Vec<String>,
    /// The flag of each mode that only this program runs in.
    own_modes: Vec<String>,
    required_status: Option<i32>,
    prepared: OnceLock<Prepared>,
}

struct Prepared {
    arguments: Vec<String>,
    status: i32,
    stdout: String,
}

fn main() -> ExitCode {
    let probes = children("tests/probes").into_iter().map(|folder| probe(&folder));
    let sources = children("tests/programs").into_iter().filter(|file| file.extension().is_some_and(|it| it == "java"));
    let trials = probes.chain(sources.map(single_file)).filter(is_chosen).map(Arc::new).flat_map(|program| {
        program.modes().into_iter().map(move |(mode, flags)| {
            let program = program.clone();
            Trial::test(format!("{}/{mode}", program.name), move || program.check(&flags))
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
        sources: vec![source],
        own_modes: text.lines().filter_map(|line| line.strip_prefix("// also: ")).map(Into::into).collect(),
        required_status: None,
        prepared: OnceLock::new(),
    }
}

impl Program {
    /// Each mode's name and flags.
    fn modes(&self) -> Vec<(String, String)> {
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

    fn check(&self, flags: &str) -> Result<(), Failed> {
        let expected = self.prepared.get_or_init(|| self.prepare());
        let mut command = common::tubruk();
        let actual = run_in_empty_folder(command.args(flags.split_whitespace()).args(&expected.arguments));
        if (actual.status, &actual.stdout) == (expected.status, &expected.stdout) {
            return Ok(());
        }
        let mut report = format!("{command:?}\nstatus {}, HotSpot's {}\n", actual.status, expected.status);
        let (ours, theirs): (Vec<_>, Vec<_>) =
            (actual.stdout.split_inclusive('\n').collect(), expected.stdout.split_inclusive('\n').collect());
        if let Some(at) = (0..ours.len().max(theirs.len())).find(|&at| ours.get(at) != theirs.get(at)) {
            report += &format!("line {}: {:?}\nHotSpot: {:?}\n", at + 1, ours.get(at), theirs.get(at));
        }
        report.extend(actual.stderr.split_inclusive('\n').take(STDERR_LINES_SHOWN));
        Err(report.into())
    }

    fn prepare(&self) -> Prepared {
        let classes = common::compile(&self.sources, &self.javac_flags());
        let [reference, arguments] = [Command::new("gcc"), common::target_tool("gcc")].map(|cc| {
            let mut arguments = vec![format!("--class-path={}", classes.display())];
            if let Some(source) = &self.native_source {
                arguments.push(format!("-Djava.library.path={}", common::compile_jni(source, cc).display()));
                arguments.push("--enable-native-access=ALL-UNNAMED".into());
            }
            [arguments, self.arguments.clone()].concat()
        });
        let record = common::cached(&reference, |record| {
            let outcome = self.run_on_hotspot(&reference);
            fs::write(record.join("status"), outcome.status.to_string()).unwrap();
            fs::write(record.join("stdout"), outcome.stdout).unwrap();
        });
        let read = |name| fs::read_to_string(record.join(name)).unwrap();
        Prepared { arguments, status: read("status").parse().unwrap(), stdout: read("stdout") }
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

fn run_in_empty_folder(command: &mut Command) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    common::run(command.current_dir(&folder))
}

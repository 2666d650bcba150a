//! Fills a home's image by running the program in `training/`, which uses the common parts of the class library.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::runs::Runs;
use crate::{Result, cannot};

macro_rules! sources {
    ($($class:literal),*) => {
        [$((concat!($class, ".java"), include_str!(concat!("training/", $class, ".java")))),*]
    };
}

const SOURCES: [(&str, &str); 8] =
    sources!["Training", "Containers", "Text", "Functions", "Storage", "Introspection", "Threads", "Numbers"];
/// Each run adds the code that the one before had no time to compile.
const RUNS: u32 = 3;

pub fn run(java: &Path, flags: &[String]) -> Result {
    let scratch = tempfile::tempdir().map_err(cannot("write in", &std::env::temp_dir()))?;
    let command = |mode: &str| {
        let mut command = Command::new(java);
        for variable in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
            command.env_remove(variable);
        }
        command.current_dir(&scratch).args(flags).arg(mode);
        command
    };
    let modules = command("--no-cache").arg("--list-modules").output().map_err(cannot("run", java))?;
    if !modules.status.success() {
        let complaint = String::from_utf8_lossy(&[modules.stdout, modules.stderr].concat()).into_owned();
        return Err(format!("{} does not start:\n{}", java.display(), complaint.trim_end()).into());
    }
    if !String::from_utf8_lossy(&modules.stdout).lines().any(|module| module.starts_with("jdk.compiler@")) {
        eprintln!("This JDK has no compiler for the training program, so the image covers only the VM's start.");
        let runs = Runs::new(RUNS);
        return (0..RUNS).try_for_each(|_| runs.run("starting the VM", command("--train-image").arg("-version"), None));
    }
    for (name, text) in SOURCES {
        fs::write(scratch.path().join(name), text).map_err(cannot("write in", scratch.path()))?;
    }
    let runs = Runs::new(RUNS + 2);
    let mut javac = command("--no-cache");
    javac.args(["-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none", "-encoding", "UTF-8", "-d", "classes"]);
    runs.run("compiling the training program", javac.args(SOURCES.map(|(name, _)| name)), None)?;
    let mut pack = command("--no-cache");
    runs.run("packing the training program", pack.args(["-cp", "classes", "training.Training", "pack"]), None)?;
    (0..RUNS).try_for_each(|_| {
        runs.run(
            "training the image",
            command("--train-image").args(["-cp", "training.jar", "training.Training"]),
            None,
        )
    })
}

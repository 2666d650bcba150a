//! The `tubrukctl` command: the tools around the VM.

mod cache;
mod home;
mod runs;
mod training;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Tools for the Tubruk virtual machine
#[derive(Parser)]
#[command(name = "tubrukctl", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Inspect, fill or empty the cache of classes and compiled code
    #[command(subcommand)]
    Cache(cache::Command),
    /// Make a JDK-shaped home whose bin/java is Tubruk, with an image that speeds up each program's first run
    Home {
        /// A folder that is absent, empty or an earlier home
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// The JDK to link to [default: that of the earlier home, or else the one that tubruk finds]
        #[arg(long, value_name = "DIR")]
        jdk: Option<PathBuf>,
        /// Flags that programs will run with, such as -XX:+UseG1GC: the image's code is compiled for them
        #[arg(last = true)]
        flags: Vec<String>,
    },
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Cache(command) => command.run(),
        Command::Home { folder, jdk, flags } => home::make(&folder, jdk.as_deref(), &flags),
    };
    match result {
        Err(error) if error.downcast_ref::<io::Error>().is_none_or(|it| it.kind() != ErrorKind::BrokenPipe) => {
            eprintln!("tubrukctl: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Adds what was being done, and to which file, to an error of the system.
fn cannot(verb: &str, path: &Path) -> impl Fn(io::Error) -> String + use<> {
    let attempt = format!("cannot {verb} {}", path.display());
    move |error| format!("{attempt}: {error}")
}

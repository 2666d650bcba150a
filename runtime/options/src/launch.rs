//! What the launcher does once the VM is up.

use std::io::{self, Write};

/// Where a message goes: `-version` and `-help` use standard error, `--version` and `--help` standard output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    /// A closed stream is no reason to stop, so failures are ignored.
    pub fn print(self, text: &str) {
        let _ = match self {
            Self::Stdout => io::stdout().write_all(text.as_bytes()),
            Self::Stderr => io::stderr().write_all(text.as_bytes()),
        };
    }
}

/// The program to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Class(String),
    Jar(String),
    /// `module` or `module/class`.
    Module(String),
    /// A source file, which is also the first of [`Launch::arguments`]: the JDK's source launcher expects it there.
    Source(String),
}

impl Target {
    /// The `mode` and `what` of `sun.launcher.LauncherHelper.checkAndLoadMain`.
    pub fn mode_and_name(&self) -> (i32, &str) {
        match self {
            Self::Class(name) => (1, name),
            Self::Jar(path) => (2, path),
            Self::Module(name) => (3, name),
            Self::Source(_) => (4, "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Run(Target),
    /// Load the main class and stop.
    DryRun(Target),
    ListModules,
    DescribeModule(String),
    /// Booting does the check, as `jdk.module.validation` is set.
    ValidateModules,
    /// Print this text, which ends in a newline, and exit with this status.
    Print {
        text: String,
        stream: Stream,
        status: i32,
    },
    /// Nothing more than what the other fields of [`Launch`] ask for, as with `-version`.
    Exit,
}

/// The steps happen in the order of the fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The whole `-XshowSettings[:section]` flag, as `LauncherHelper.showSettings` takes it.
    pub show_settings: Option<String>,
    pub show_version: Option<Stream>,
    pub action: Action,
    /// The arguments of `main`.
    pub arguments: Vec<String>,
}

//! The command line of `java`, parsed: [`Options`] says how the VM behaves and [`Launch`] what it runs.
//!
//! As in `java`, there are three steps. `expand` reads `JDK_JAVA_OPTIONS` and argument files, `command` picks out what
//! to launch, and `settings` applies the remaining flags between those of `JAVA_TOOL_OPTIONS` and `_JAVA_OPTIONS`.
//! All of them, and `help`, look flags up in `table`.

mod assertions;
mod cache;
mod class_path;
mod command;
mod compiler;
mod error;
mod expand;
mod flag;
mod help;
mod launch;
mod log;
mod memory;
mod options;
mod pattern;
mod settings;
mod table;
mod tuning;
mod words;

use std::ffi::OsString;

pub use assertions::{AssertionDirective, AssertionScope, Assertions};
pub use cache::CacheOptions;
pub use compiler::{CompilerOptions, Promotion};
pub use error::UsageError;
pub use launch::{Action, Launch, Stream, Target};
pub use log::{ClassicLog, Decorator, Destination, LogOutput};
pub use memory::{Collector, Memory};
pub use options::{Mode, ModulePatch, Options, Verify};
pub use pattern::{MethodName, MethodSet};

/// What the parser needs from the process, apart from its arguments and files.
pub trait Host {
    fn variable(&self, name: &str) -> Option<OsString>;
    /// Prints a line on standard error.
    fn note(&mut self, line: &str);
}

/// `arguments` come without the program's name. Bytes that are not UTF-8 become U+FFFD, as they do in `java`.
pub fn parse(
    arguments: impl IntoIterator<Item = OsString>,
    host: &mut dyn Host,
) -> Result<(Options, Launch), UsageError> {
    let words = expand::expand(arguments.into_iter().map(text), host)?;
    let (flags, launch) = command::split(words, host)?;
    let mut options = settings::apply(flags, host)?;
    options.cache.complete(&launch, host)?;
    Ok((options, launch))
}

fn text(raw: OsString) -> String {
    raw.into_string().unwrap_or_else(|raw| raw.to_string_lossy().into_owned())
}

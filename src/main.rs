//! The `tubruk` command: reads the command line, finds a JDK and hands over to the VM.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use tubruk_boot::{BootError, Jar, Jdk, home};
use tubruk_options::{Action, Host, Launch, Stream, Target, UsageError};

struct Process;

impl Host for Process {
    fn variable(&self, name: &str) -> Option<OsString> {
        env::var_os(name)
    }

    fn note(&mut self, line: &str) {
        Stream::Stderr.print(&format!("{line}\n"));
    }
}

fn main() -> ExitCode {
    launch().unwrap_or_else(|error| {
        Stream::Stdout.print(&error.stdout);
        Stream::Stderr.print(&error.stderr);
        ExitCode::FAILURE
    })
}

/// Returns only if no VM is started.
fn launch() -> Result<ExitCode, UsageError> {
    let own_home = home::of_this_process();
    let mut arguments = env::args_os();
    let tool = arguments
        .next()
        .filter(|_| own_home.is_some())
        .and_then(|name| home::Tool::named(Path::new(&name).file_name()?));
    let arguments = match tool {
        Some(tool) => tool.command_line(arguments),
        None => arguments.collect(),
    };
    let (options, launch) = tubruk_options::parse(arguments, &mut Process)?;
    match &launch {
        // Help must work where there is no JDK.
        Launch { action: Action::Print { text, stream, status }, show_version: None, show_settings: None, .. } => {
            stream.print(text);
            return Ok(ExitCode::from(*status as u8));
        }
        Launch { action: Action::Run(Target::Jar(path)) | Action::DryRun(Target::Jar(path)), .. } => check_jar(path)?,
        _ => {}
    }
    tubruk_tiers::check_options(&options)?;
    let jdk = Jdk::find(options.jdk.as_deref().or(own_home.as_deref())).map_err(UsageError::launcher)?;
    tubruk_jdk::run(options, launch, jdk, tubruk_tiers::start)
}

fn check_jar(path: &str) -> Result<(), UsageError> {
    match Jar::has_manifest(Path::new(path)) {
        Ok(true) => Ok(()),
        Err(BootError::Unreadable { .. }) if !Path::new(path).is_dir() => {
            Err(UsageError::launcher(format_args!("Unable to access jarfile {path}")))
        }
        _ => Err(UsageError::launcher(format_args!("Invalid or corrupt jarfile {path}"))),
    }
}

//! `tubrukctl cache`.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{env, process};

use clap::Subcommand;
use indicatif::{HumanBytes, HumanDuration};
use tubruk_boot::{Jdk, home};
use tubruk_cache::folder::{self, ShelfFolder};
use tubruk_options::Host;

use crate::runs::{Runs, vm_executable};
use crate::{Result, cannot};

#[derive(Subcommand)]
pub enum Command {
    /// List the programs in the cache, the most recently used first
    List,
    /// Empty the cache, or remove one program from it
    Clear {
        /// As `list` names it
        program: Option<String>,
    },
    /// Say what a run used, saved and rejected, and why
    Explain {
        /// Report on this program's last run that saved something [default: the program that ran last]
        #[arg(conflicts_with = "arguments")]
        program: Option<String>,
        /// Arguments of java: run this now, and report on it in full
        #[arg(last = true, value_name = "ARGS")]
        arguments: Vec<OsString>,
    },
    /// Run a program until the cache holds all that it needs, as in the build of a container
    Warm {
        #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
        /// How often to run it
        runs: u32,
        /// Stop each run after this long, for a server
        #[arg(long, value_name = "N")]
        seconds: Option<u64>,
        /// Arguments of java
        #[arg(last = true, required = true, value_name = "ARGS")]
        arguments: Vec<OsString>,
    },
}

impl Command {
    pub fn run(self) -> Result {
        let root = || folder::of_user().ok_or("there is no cache: neither XDG_CACHE_HOME nor HOME is an absolute path");
        match self {
            Self::List => list(&root()?),
            Self::Clear { program } => clear(&root()?, program.as_deref()),
            Self::Explain { program, arguments } if arguments.is_empty() => explain(&root()?, program.as_deref()),
            Self::Explain { arguments, .. } => {
                let vm = vm_executable()?;
                Err(cannot("run", &vm)(process::Command::new(&vm).arg("--explain-cache").args(arguments).exec()).into())
            }
            Self::Warm { runs, seconds, arguments } => {
                warm(&root()?, runs, seconds.map(Duration::from_secs), arguments)
            }
        }
    }
}

/// Fails if runs ignore the cache, and says why.
fn usable_shelves(root: &Path) -> Result<Vec<ShelfFolder>> {
    match folder::check(root) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(format!("the cache in {} is ignored: {error}", root.display()).into())
        }
        _ => Ok(folder::shelves(root)),
    }
}

fn list(root: &Path) -> Result {
    let (shelves, mut out, mut total) = (usable_shelves(root)?, io::stdout(), 0);
    if shelves.is_empty() {
        return Ok(writeln!(out, "The cache in {} is empty.", root.display())?);
    }
    writeln!(out, "{:>11}  {:<16}  {:<10}  Program", "Size", "Last used", "VM and JDK")?;
    for shelf in &shelves {
        let (size, age) = (shelf.size(), HumanDuration(shelf.last_used.elapsed().unwrap_or_default()));
        total += size;
        let (size, age) = (HumanBytes(size).to_string(), format!("{age} ago"));
        let (identity, program) = (shelf.identity().unwrap_or_default().to_string(), shelf.program());
        writeln!(out, "{size:>11}  {age:<16}  {identity:<10.8}  {}", program.unwrap_or("(the JDK)"))?;
    }
    Ok(writeln!(out, "{:>11}  in {}", HumanBytes(total).to_string(), root.display())?)
}

/// The shelves of the named program, or of all programs. There is at least one.
fn shelves_of(root: &Path, program: Option<&str>) -> Result<Vec<ShelfFolder>> {
    let mut shelves = usable_shelves(root)?;
    shelves.retain(|shelf| shelf.program().is_some_and(|name| program.is_none_or(|program| program == name)));
    match (shelves.is_empty(), program) {
        (true, Some(program)) => {
            Err(format!("the cache holds no program {program}: see `tubrukctl cache list`").into())
        }
        _ => Ok(shelves),
    }
}

fn clear(root: &Path, program: Option<&str>) -> Result {
    let size = || folder::shelves(root).iter().map(ShelfFolder::size).sum::<u64>();
    let before = size();
    match program {
        Some(_) => shelves_of(root, program)?.iter().try_for_each(ShelfFolder::remove),
        None => folder::clear(root),
    }
    .map_err(cannot("clear", root))?;
    Ok(writeln!(io::stdout(), "Removed {} from {}.", HumanBytes(before.saturating_sub(size())), root.display())?)
}

fn explain(root: &Path, program: Option<&str>) -> Result {
    let shelves = shelves_of(root, program)?;
    let text = match shelves.first().and_then(|shelf| Some((shelf.program()?, shelf.report()?))) {
        Some((program, report)) => format!("The last run of {program} that saved something:\n\n{report}"),
        None => "There is no report of a run. To make one: tubrukctl cache explain -- ARGS\n".into(),
    };
    Ok(io::stdout().write_all(text.as_bytes())?)
}

/// The VM prints the notes itself.
struct QuietHost;

impl Host for QuietHost {
    fn variable(&self, name: &str) -> Option<OsString> {
        env::var_os(name)
    }

    fn note(&mut self, _: &str) {}
}

fn warm(root: &Path, count: u32, limit: Option<Duration>, arguments: Vec<OsString>) -> Result {
    let (options, _) =
        tubruk_options::parse(arguments.clone(), &mut QuietHost).map_err(|error| error.stdout + &error.stderr)?;
    if !options.cache.is_enabled {
        return Err("a run with --no-cache cannot warm the cache".into());
    }
    let jdk = Jdk::find(options.jdk.or_else(home::of_this_process).as_deref())?;
    tubruk_cache::seal(root, &jdk.image()).map_err(cannot("use the cache in", root))?;
    // The file system's clock is a coarse one.
    let started = SystemTime::now() - Duration::from_millis(20);
    let (vm, runs, program) = (vm_executable()?, Runs::new(count), options.cache.program);
    (0..count).try_for_each(|_| runs.run(&program, process::Command::new(&vm).args(&arguments), limit))?;
    drop(runs);
    let mut size = 0;
    for shelf in folder::shelves(root).iter().filter(|shelf| shelf.last_used >= started) {
        // A program that is running may be merging it.
        let _ = folder::compact(&shelf.path);
        size += shelf.size();
    }
    Ok(writeln!(io::stdout(), "The cache in {} holds {} for {program}.", root.display(), HumanBytes(size))?)
}

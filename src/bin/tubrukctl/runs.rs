//! Runs the VM for the sake of what it saves, behind a progress bar.

use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use indicatif::{ProgressBar, ProgressStyle};

use crate::{Result, cannot};

const TICK: Duration = Duration::from_millis(20);
/// How long a program has to end once it is asked to.
const GRACE: Duration = Duration::from_secs(10);
const LINES_SHOWN: usize = 20;

/// The VM beside this program, which is called `java` in a home.
pub fn vm_executable() -> Result<PathBuf> {
    let own = env::current_exe()?;
    let name = if tubruk_boot::home::of_this_process().is_some() { "java" } else { "tubruk" };
    let vm = own.with_file_name(name);
    if vm.is_file() { Ok(vm) } else { Err(format!("there is no {name} beside {}", own.display()).into()) }
}

pub struct Runs(ProgressBar);

impl Runs {
    pub fn new(count: u32) -> Runs {
        let style = ProgressStyle::with_template("{spinner} [{bar:30}] {pos}/{len} {msg} ({elapsed})");
        let style = style.expect("the template is valid").progress_chars("=> ");
        Runs(ProgressBar::new(count.into()).with_style(style))
    }

    /// Shows the program's output only if it fails. To be stopped at `limit` is no failure.
    pub fn run(&self, title: &str, command: &mut Command, limit: Option<Duration>) -> Result {
        let bar = &self.0;
        bar.set_message(title.to_owned());
        if bar.is_hidden() {
            eprintln!("[{}/{}] {title}", bar.position() + 1, bar.length().unwrap_or_default());
        }
        let mut output = tempfile::tempfile().map_err(cannot("write in", &env::temp_dir()))?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let mut child = command.spawn().map_err(cannot("run", command.get_program().as_ref()))?;
        let (started, mut is_stopped) = (Instant::now(), false);
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            match limit.and_then(|limit| started.elapsed().checked_sub(limit)) {
                Some(overdue) if overdue > GRACE => child.kill()?,
                Some(_) if !is_stopped => {
                    // SAFETY: `kill` touches no memory, and the id is still the child's, as it has not been reaped.
                    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
                    is_stopped = true;
                }
                _ => {}
            }
            bar.tick();
            thread::sleep(TICK);
        };
        bar.inc(1);
        if status.success() || is_stopped {
            return Ok(());
        }
        let mut printed = Vec::new();
        output.rewind().and_then(|()| output.read_to_end(&mut printed))?;
        let printed = String::from_utf8_lossy(&printed);
        let lines: Vec<_> = printed.lines().collect();
        Err(format!("{title} ended with {status}\n{}", lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n"))
            .into())
    }
}

impl Drop for Runs {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

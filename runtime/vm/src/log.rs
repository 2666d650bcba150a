//! The outputs of `-Xlog`: decorating messages, and rotating files.

use std::fmt::{self, Write as _};
use std::fs::{self, File};
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::path::Path;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;
use tubruk_options::{Decorator, Destination, LogOutput};

use crate::vm;

pub const GC: &str = "gc";
pub const CLASS_LOAD: &str = "class,load";

pub struct Log(Mutex<Vec<Output>>);

pub(crate) struct Output {
    settings: LogOutput,
    file: Option<OpenFile>,
    /// The widest that each decoration has been. Later ones are padded to it.
    widths: Vec<usize>,
}

struct OpenFile {
    path: String,
    file: File,
    written: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("Could not open the log file '{0}': {1}")]
pub struct LogError(String, io::Error);

impl Log {
    pub(crate) fn open(outputs: &[LogOutput]) -> Result<Self, LogError> {
        let has_stdout = outputs.iter().any(|it| it.destination == Destination::Stdout);
        let stdout = (!has_stdout).then(|| LogOutput::new(Destination::Stdout));
        Ok(Self(Mutex::new(outputs.iter().cloned().chain(stdout).map(Output::open).collect::<Result<_, _>>()?)))
    }

    pub fn is_on(&self, tags: &str) -> bool {
        self.0.lock().iter().any(|output| output.selects(tags))
    }

    /// Whether any message that has this tag is wanted.
    pub fn has_any(&self, tag: &str) -> bool {
        self.0.lock().iter().flat_map(|it| &it.settings.selected).any(|tags| tags.split(',').any(|it| it == tag))
    }

    /// Whether standard output gets the messages with these tags.
    pub fn is_verbose(&self, tags: &str) -> bool {
        self.0.lock().iter().any(|it| it.settings.destination == Destination::Stdout && it.selects(tags))
    }

    pub fn set_verbose(&self, tags: &'static str, is_on: bool) {
        for output in self.0.lock().iter_mut().filter(|it| it.settings.destination == Destination::Stdout) {
            output.settings.selected.retain(|&it| it != tags);
            output.settings.selected.extend(is_on.then_some(tags));
        }
    }

    pub fn print(&self, tags: &str, message: fmt::Arguments) {
        self.print_dated(Instant::now(), tags, message);
    }

    /// For a message about something that happened earlier.
    pub fn print_dated(&self, moment: Instant, tags: &str, message: fmt::Arguments) {
        for output in self.0.lock().iter_mut().filter(|output| output.selects(tags)) {
            let mut line = String::new();
            for (&decorator, width) in output.settings.decorators.iter().zip(&mut output.widths) {
                let text = decoration(decorator, moment, tags);
                *width = text.len().max(*width);
                _ = write!(line, "[{text:width$}]", width = *width);
            }
            let gap = if line.is_empty() { "" } else { " " };
            _ = writeln!(line, "{gap}{message}");
            output.write(&line);
        }
    }
}

impl Output {
    pub(crate) fn open(settings: LogOutput) -> Result<Self, LogError> {
        let file = match &settings.destination {
            Destination::File(pattern) => {
                let started = format_time(SystemTime::now(), libc::localtime_r, c"%Y-%m-%d_%H-%M-%S");
                let path = pattern.replace("%p", &std::process::id().to_string()).replace("%t", &started);
                Some(OpenFile::create(&path, settings.file_count).map_err(|error| LogError(path, error))?)
            }
            _ => None,
        };
        Ok(Self { widths: vec![0; settings.decorators.len()], settings, file })
    }

    fn selects(&self, tags: &str) -> bool {
        self.settings.selected.contains(&tags)
    }

    /// A log that cannot be written must not stop the program, so errors are dropped.
    pub(crate) fn write(&mut self, text: &str) {
        let LogOutput { file_count, file_size, .. } = self.settings;
        match &mut self.file {
            Some(open) => {
                _ = open.file.write_all(text.as_bytes());
                open.written += text.len();
                if file_count > 0 && file_size > 0 && open.written >= file_size {
                    _ = OpenFile::create(&open.path, file_count).map(|next| *open = next);
                }
            }
            None if self.settings.destination == Destination::Stderr => _ = io::stderr().write_all(text.as_bytes()),
            None => _ = io::stdout().write_all(text.as_bytes()),
        }
    }
}

impl OpenFile {
    /// A plain file that is there already becomes `path.N`, for the first unused `N` or else the oldest.
    fn create(path: &str, kept: usize) -> io::Result<Self> {
        let modified = |name: &String| fs::metadata(name).and_then(|it| it.modified()).ok();
        if Path::new(path).symlink_metadata().is_ok_and(|it| it.is_file()) {
            let digits = kept.saturating_sub(1).to_string().len();
            if let Some(archive) = (0..kept).map(|index| format!("{path}.{index:0digits$}")).min_by_key(modified) {
                fs::rename(path, archive)?;
            }
        }
        Ok(Self { path: path.to_owned(), file: File::create(path)?, written: 0 })
    }
}

pub(crate) fn decoration(decorator: Decorator, moment: Instant, tags: &str) -> String {
    let (uptime, time) = (moment - vm().started, SystemTime::now() - moment.elapsed());
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let date = |split| {
        let [seconds, zone] = [c"%Y-%m-%dT%H:%M:%S", c"%z"].map(|format| format_time(time, split, format));
        format!("{seconds}.{:03}{zone}", since_epoch.subsec_millis())
    };
    match decorator {
        Decorator::Time => date(libc::localtime_r as SplitTime),
        Decorator::UtcTime => date(libc::gmtime_r),
        Decorator::Uptime => format!("{:.3}s", uptime.as_secs_f64()),
        Decorator::TimeMillis => format!("{}ms", since_epoch.as_millis()),
        Decorator::UptimeMillis => format!("{}ms", uptime.as_millis()),
        Decorator::TimeNanos => format!("{}ns", since_epoch.as_nanos()),
        Decorator::UptimeNanos => format!("{}ns", uptime.as_nanos()),
        Decorator::Hostname => fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into(),
        Decorator::Pid => std::process::id().to_string(),
        // SAFETY: `gettid` always succeeds.
        Decorator::Tid => unsafe { libc::gettid() }.to_string(),
        Decorator::Level => "info".into(),
        Decorator::Tags => tags.into(),
    }
}

type SplitTime = unsafe extern "C" fn(*const libc::time_t, *mut libc::tm) -> *mut libc::tm;

fn format_time(time: SystemTime, split: SplitTime, format: &std::ffi::CStr) -> String {
    let seconds = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs() as libc::time_t;
    let (mut parts, mut text) = (MaybeUninit::zeroed(), [0u8; 64]);
    // SAFETY: `split` fills the parts, and `strftime` writes no more than the buffer holds.
    let length = unsafe {
        split(&seconds, parts.as_mut_ptr());
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), parts.as_ptr())
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}

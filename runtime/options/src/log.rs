//! `-Xlog:SELECTIONS:OUTPUT:DECORATORS:OPTIONS`: which messages go where, and in what form.

use crate::UsageError;
use crate::error::Outcome;
use crate::settings::bytes;

/// The tags of each kind of message that the VM has.
const TAG_SETS: &str = "gc gc,init gc,start gc,heap gc,metaspace gc,cpu gc,task gc,phases gc,marking gc,promotion \
    gc,exit gc,heap,exit class,load";
const LEVELS: [&str; 6] = ["trace", "debug", "info", "warning", "error", "off"];
/// Every message has this level.
const INFO: usize = 2;

/// In the order in which they are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decorator {
    Time,
    UtcTime,
    Uptime,
    TimeMillis,
    UptimeMillis,
    TimeNanos,
    UptimeNanos,
    Hostname,
    Pid,
    Tid,
    Level,
    Tags,
}

const DECORATORS: [(&str, &str, Decorator); 12] = [
    ("time", "t", Decorator::Time),
    ("utctime", "utc", Decorator::UtcTime),
    ("uptime", "u", Decorator::Uptime),
    ("timemillis", "tm", Decorator::TimeMillis),
    ("uptimemillis", "um", Decorator::UptimeMillis),
    ("timenanos", "tn", Decorator::TimeNanos),
    ("uptimenanos", "un", Decorator::UptimeNanos),
    ("hostname", "hn", Decorator::Hostname),
    ("pid", "p", Decorator::Pid),
    ("tid", "ti", Decorator::Tid),
    ("level", "l", Decorator::Level),
    ("tags", "tg", Decorator::Tags),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Stdout,
    Stderr,
    /// `%p` stands for the process's id, and `%t` for the time of its start.
    File(String),
}

#[derive(Clone, Debug)]
pub struct LogOutput {
    pub destination: Destination,
    /// The sets of tags that it prints, each joined by commas.
    pub selected: Vec<&'static str>,
    pub decorators: Vec<Decorator>,
    /// A file is set aside when it reaches `file_size`, and this many are kept. Zero never sets one aside.
    pub file_count: usize,
    pub file_size: usize,
}

impl LogOutput {
    pub fn new(destination: Destination) -> Self {
        let decorators = vec![Decorator::Uptime, Decorator::Level, Decorator::Tags];
        Self { destination, selected: Vec::new(), decorators, file_count: 5, file_size: 20 << 20 }
    }

    /// Applies a selection such as `gc+heap*=debug`. Says whether the VM has what it asks for.
    fn select(&mut self, selection: &str) -> Result<bool, String> {
        let (tags, level) = selection.split_once('=').unwrap_or((selection, LEVELS[INFO]));
        let level = LEVELS.iter().position(|it| it.eq_ignore_ascii_case(level)).ok_or(format!("level '{level}'"))?;
        let tags = tags.to_ascii_lowercase();
        let is_open = tags == "all" || tags.ends_with('*');
        let wanted: Vec<_> = tags.trim_end_matches('*').split('+').filter(|&tag| tag != "all").collect();
        if wanted.contains(&"") {
            return Err(format!("selection '{selection}'"));
        }
        let mut is_known = level > INFO;
        for set in TAG_SETS.split(' ') {
            let has: Vec<_> = set.split(',').collect();
            if wanted.iter().all(|tag| has.contains(tag)) && (is_open || wanted.len() == has.len()) {
                is_known = true;
                self.selected.retain(|&it| it != set);
                self.selected.extend((level <= INFO).then_some(set));
            }
        }
        Ok(is_known)
    }

    fn set_decorators(&mut self, list: &str) -> Result<(), String> {
        let find = |name: &str| {
            let is_named = |it: &str| it.eq_ignore_ascii_case(name);
            let found = DECORATORS.iter().find(|(long, short, _)| is_named(long) || is_named(short));
            found.map(|it| it.2).ok_or(format!("decorator '{name}'"))
        };
        self.decorators = list.split(',').filter(|&it| it != "none").map(find).collect::<Result<_, _>>()?;
        self.decorators.sort();
        self.decorators.dedup();
        Ok(())
    }

    fn set_option(&mut self, option: &str) -> Option<()> {
        match option.split_once('=')? {
            ("filecount", count) => self.file_count = count.parse().ok().filter(|&count| count <= 1000)?,
            ("filesize", size) => self.file_size = bytes(size)?,
            ("foldmultilines", "true" | "false") => {}
            _ => return None,
        }
        Some(())
    }
}

/// Applies what follows `-Xlog:`. Gives the selections that the VM has no messages for.
pub(crate) fn configure<'a>(outputs: &mut Vec<LogOutput>, word: &str, text: &'a str) -> Outcome<Vec<&'a str>> {
    apply(outputs, text).map_err(|part| UsageError::flag(format_args!("Invalid {part} in {word}")))
}

fn apply<'a>(outputs: &mut Vec<LogOutput>, text: &'a str) -> Result<Vec<&'a str>, String> {
    let mut is_quoted = false;
    let mut parts = text.split(|letter| {
        is_quoted ^= letter == '"';
        letter == ':' && !is_quoted
    });
    let [selections, output, decorators, options, surplus] = std::array::from_fn(|_| parts.next().unwrap_or(""));
    let destination = match output.split_once('=') {
        _ if !surplus.is_empty() => return Err(format!("part '{surplus}'")),
        _ if matches!(output, "" | "stdout") => Destination::Stdout,
        _ if output == "stderr" => Destination::Stderr,
        Some(("file", name)) if !name.is_empty() => Destination::File(name.replace('"', "")),
        None => Destination::File(output.replace('"', "")),
        Some(_) => return Err(format!("output '{output}'")),
    };
    let output = output_to(outputs, destination);
    if !decorators.is_empty() {
        output.set_decorators(decorators)?;
    }
    for option in options.split(',').filter(|it| !it.is_empty()) {
        output.set_option(option).ok_or(format!("option '{option}'"))?;
    }
    let mut unknown = Vec::new();
    for selection in if selections.is_empty() { "all" } else { selections }.split(',') {
        if !output.select(selection)? {
            unknown.push(selection);
        }
    }
    Ok(unknown)
}

pub(crate) fn output_to(outputs: &mut Vec<LogOutput>, destination: Destination) -> &mut LogOutput {
    let index = outputs.iter().position(|it| it.destination == destination).unwrap_or_else(|| {
        outputs.push(LogOutput::new(destination));
        outputs.len() - 1
    });
    &mut outputs[index]
}

/// The log of collections in the form of JDK 8.
#[derive(Clone, Debug, Default)]
pub struct ClassicLog {
    pub is_on: bool,
    pub has_time_stamps: bool,
    pub has_date_stamps: bool,
    /// From `-Xloggc`.
    pub file: Option<String>,
}

impl ClassicLog {
    pub fn output(&self) -> Option<LogOutput> {
        let destination = self.file.clone().map_or(Destination::Stdout, Destination::File);
        self.is_on.then(|| LogOutput { file_count: 0, ..LogOutput::new(destination) })
    }
}

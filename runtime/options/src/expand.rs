//! The first step: puts `JDK_JAVA_OPTIONS` before the arguments, and each `@file`'s words in its place.

use std::fs::File;
use std::io::Read;

use crate::error::Outcome;
use crate::flag::{self, Effect};
use crate::{Host, UsageError, words};

const VARIABLE: &str = "JDK_JAVA_OPTIONS";
const MAX_FILE_SIZE: u64 = i32::MAX as u64;

pub(crate) fn expand(arguments: impl Iterator<Item = String>, host: &mut dyn Host) -> Outcome<Vec<String>> {
    let mut line = Line::default();
    if let Some(value) = host.variable(VARIABLE).map(crate::text) {
        host.note(&format!("NOTE: Picked up {VARIABLE}: {value}"));
        let refuse = |what: &str| UsageError::launcher(format_args!("{what} in environment variable {VARIABLE}"));
        for argument in words::of_variable(&value).ok_or_else(|| refuse("Unmatched quote"))? {
            let start = line.words.len();
            line.add(argument.clone())?;
            let is_action =
                |word: &&String| flag::find(word).is_some_and(|it| matches!(it.effect(), Effect::Action(_)));
            if let Some(word) = line.words[start..].iter().find(is_action) {
                let place = if *word == argument { String::new() } else { format!(" in {argument}") };
                return Err(refuse(&format!("Option {word}{place} is not allowed")));
            }
            if line.has_target {
                return Err(refuse("Cannot specify main class"));
            }
        }
    }
    for argument in arguments {
        line.add(argument)?;
    }
    Ok(line.words)
}

#[derive(Default)]
struct Line {
    words: Vec<String>,
    /// What follows belongs to the program.
    has_target: bool,
    files_disabled: bool,
    awaits_value: bool,
}

impl Line {
    fn add(&mut self, argument: String) -> Outcome {
        match argument.strip_prefix('@').filter(|name| !name.is_empty() && !self.has_target && !self.files_disabled) {
            Some(escaped) if escaped.starts_with('@') => self.push(escaped.to_owned()),
            Some(path) => words::of_file(&read(path)?).into_iter().for_each(|word| self.push(word)),
            None => self.push(argument),
        }
        Ok(())
    }

    fn push(&mut self, word: String) {
        if !self.has_target {
            let found = flag::find(&word);
            let names_module = found.is_some_and(|it| it.flag.names[0] == "--module");
            self.has_target = if word.starts_with('-') { word.starts_with("--module=") } else { !self.awaits_value };
            self.awaits_value = !names_module && found.is_some_and(|it| it.awaits_value());
            self.files_disabled |= word == "--disable-@files";
        }
        self.words.push(word);
    }
}

fn read(path: &str) -> Outcome<String> {
    let file = File::open(path).map_err(|_| UsageError::launcher(format_args!("could not open `{path}'")))?;
    let mut bytes = Vec::new();
    let read = file.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes);
    if read.map_err(|_| UsageError::launcher(format_args!("Failed to read {path}")))? as u64 > MAX_FILE_SIZE {
        return Err(UsageError::launcher(format_args!(
            "Argument file size should not be larger than {MAX_FILE_SIZE}."
        )));
    }
    if bytes.contains(&0) {
        return Err(UsageError::launcher(format_args!("argument file `{path}' is not plain text; save it as UTF-8")));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

//! What a row of the flag table is, and how an argument is matched to one.

use crate::command::Command;
use crate::error::Outcome;
use crate::settings::Settings;
use crate::table::SECTIONS;

pub(crate) struct Flag {
    /// The first is the one that the VM is given.
    pub names: &'static [&'static str],
    pub form: Form,
    pub help: &'static str,
    pub effect: Effect,
}

/// How a flag takes its value. Each string but `missing` is the value's name in the help.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// No value. A name `-XX:+Name` also matches `-XX:-Name`.
    Switch,
    /// Straight after the name, as in `-Xmx1g`.
    Joined(&'static str),
    /// After this separator, or left out.
    Optional(char, &'static str),
    /// In the next argument, or after `=` if the name starts with `--`.
    Separate { value: &'static str, missing: &'static str },
}

#[derive(Clone, Copy)]
pub(crate) enum Effect {
    /// Says what to launch, so it may not come from the environment.
    Action(fn(&mut Command, Found) -> Outcome),
    Launcher(fn(&mut Command, Found)),
    Set(fn(&mut Settings, Found)),
    /// As `Set`, for a value that can be wrong.
    Parse(fn(&mut Settings, Found) -> Outcome),
}

/// An argument with its row.
#[derive(Clone, Copy)]
pub(crate) struct Found<'a> {
    pub flag: &'static Flag,
    pub word: &'a str,
    pub value: &'a str,
}

impl Found<'_> {
    pub fn effect(&self) -> Effect {
        self.flag.effect
    }

    pub fn awaits_value(&self) -> bool {
        matches!(self.flag.form, Form::Separate { .. }) && !self.word.contains('=')
    }

    /// Whether a toggle is on. A switch is.
    pub fn is_on(&self) -> bool {
        !self.word.starts_with("-XX:-")
    }
}

pub(crate) fn find(word: &str) -> Option<Found<'_>> {
    let mut flags = SECTIONS.iter().flat_map(|(_, flags)| *flags);
    flags.find_map(|flag| {
        let value = flag.names.iter().find_map(|name| value_in(word, name, flag.form))?;
        Some(Found { flag, word, value })
    })
}

/// The name of `-XX:+Name` or `-XX:-Name`.
pub(crate) fn toggle_name(word: &str) -> Option<&str> {
    word.strip_prefix("-XX:")?.strip_prefix(['+', '-'])
}

fn value_in<'a>(word: &'a str, name: &str, form: Form) -> Option<&'a str> {
    if let Some(toggle) = toggle_name(name) {
        return (toggle_name(word)? == toggle).then_some("");
    }
    let rest = word.strip_prefix(name)?;
    match form {
        Form::Joined(_) => Some(rest),
        _ if rest.is_empty() => Some(rest),
        Form::Optional(separator, _) => rest.strip_prefix(separator),
        Form::Separate { .. } if name.starts_with("--") => rest.strip_prefix('='),
        _ => None,
    }
}

//! The last step: applies the VM's flags, with those of the environment, to [`Options`].

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::str::FromStr;

use crate::error::Outcome;
use crate::flag::{self, Effect, Found};
use crate::memory::Given;
use crate::{AssertionDirective, AssertionScope, Destination, Host, ModulePatch, Options, UsageError, Verify};
use crate::{log, tuning, words};

const MIN_STACK: usize = 136 << 10;
const MAX_STACK: usize = 1 << 30;

/// These describe the launch, so `RuntimeMXBean.getInputArguments` leaves them out.
const LAUNCH_PROPERTIES: [&str; 3] = ["-Djava.class.path", "-Dsun.java.command", "-Dsun.java.launcher"];
/// Under `jdk.module.`, the properties that only the module flags may set.
const RESERVED: [&str; 10] = [
    "addexports",
    "addmods",
    "addopens",
    "addreads",
    "enable.native.access",
    "illegal.native.access",
    "limitmods",
    "patch",
    "path",
    "upgrade.path",
];

#[derive(Default)]
pub(crate) struct Settings {
    pub options: Options,
    properties: BTreeMap<String, String>,
    /// How often each repeatable module flag has come.
    counts: HashMap<&'static str, usize>,
    warnings: Vec<String>,
    given: Given,
    pub verbose_gc: bool,
}

pub(crate) fn apply(command_line: Vec<String>, host: &mut dyn Host) -> Outcome<Options> {
    let before = flags_in_variable("JAVA_TOOL_OPTIONS", host)?;
    let after = flags_in_variable("_JAVA_OPTIONS", host)?;
    let mut flags = Vec::new();
    for word in before.into_iter().chain(command_line).chain(after) {
        match word.strip_prefix("-XX:VMOptionsFile=") {
            Some(path) => flags.extend(flags_in_file(path)?),
            None => flags.push(word),
        }
    }
    let leniency = flags.iter().rfind(|word| flag::toggle_name(word) == Some("IgnoreUnrecognizedVMOptions"));
    let lenient = leniency.is_some_and(|word| word.starts_with("-XX:+"));

    let mut settings = Settings::default();
    settings.set_property("java.class.path", "");
    for word in &flags {
        let found = flag::find(word).filter(|found| !found.awaits_value());
        found.inspect(|&found| settings.given.note(found));
        match found.map(|found| (found, found.effect())) {
            Some((found, Effect::Set(apply))) => apply(&mut settings, found),
            Some((found, Effect::Parse(apply))) => apply(&mut settings, found)?,
            _ if lenient => {}
            _ => tuning::accept(word)?,
        }
    }
    for warning in &settings.warnings {
        host.note(&format!("Tubruk VM warning: {warning}"));
    }
    settings.options.memory.collector = settings.given.collector()?;
    settings.given.check(&settings.options.memory)?;
    settings.choose_gc_log();
    flags.retain(|word| !LAUNCH_PROPERTIES.iter().any(|prefix| word.starts_with(prefix)));
    Ok(Options { properties: settings.properties.into_iter().collect(), vm_arguments: flags, ..settings.options })
}

fn flags_in_variable(name: &str, host: &mut dyn Host) -> Outcome<Vec<String>> {
    let Some(value) = host.variable(name).map(crate::text) else { return Ok(Vec::new()) };
    host.note(&format!("Picked up {name}: {value}"));
    split_flags(&value, name)
}

fn flags_in_file(path: &str) -> Outcome<Vec<String>> {
    let bytes = fs::read(path).map_err(|_| UsageError::flag(format_args!("Could not open options file '{path}'")))?;
    split_flags(&String::from_utf8_lossy(&bytes), path)
}

fn split_flags(text: &str, origin: &str) -> Outcome<Vec<String>> {
    words::of_variable(text).ok_or_else(|| UsageError::flag(format_args!("Unmatched quote in {origin}")))
}

impl Settings {
    pub fn set_property(&mut self, name: &str, value: &str) {
        self.properties.insert(name.to_owned(), value.to_owned());
    }

    /// Sets the next of `jdk.module.<name>.0`, `jdk.module.<name>.1` and so on.
    pub fn add_module_property(&mut self, name: &'static str, value: &str) {
        let count = self.counts.entry(name).or_default();
        self.properties.insert(format!("jdk.module.{name}.{count}"), value.to_owned());
        *count += 1;
    }

    pub fn define(&mut self, flag: Found) -> Outcome {
        let (name, value) = flag.value.split_once('=').unwrap_or((flag.value, ""));
        let is_reserved = |rest: &str| {
            RESERVED.iter().filter_map(|it| rest.strip_prefix(it)).any(|end| end.is_empty() || end.starts_with('.'))
        };
        if name.strip_prefix("jdk.module.").is_some_and(is_reserved) {
            self.warn("Ignoring -Djdk.module.* properties whose names are reserved for internal use.");
        } else if name == "java.ext.dirs" && !value.is_empty() {
            return Err(UsageError::flag_on_stdout(format_args!(
                "{} is not supported.  Use -classpath instead.",
                flag.word
            )));
        } else if !name.is_empty() {
            self.set_property(name, value);
        }
        Ok(())
    }

    pub fn patch_module(&mut self, flag: Found) -> Outcome {
        let no_equals = || UsageError::flag_on_stdout("Missing '=' in --patch-module specification");
        let (module, paths) = flag.value.split_once('=').ok_or_else(no_equals)?;
        if module == "java.base" && self.options.patch_modules.iter().any(|patch| patch.module == module) {
            return Err(UsageError::initialization("Cannot specify java.base more than once to --patch-module"));
        }
        let paths = paths.split(':').map(Into::into).collect();
        self.options.patch_modules.push(ModulePatch { module: module.to_owned(), paths });
        self.add_module_property("patch", flag.value);
        Ok(())
    }

    pub fn append_boot_path(&mut self, flag: Found) {
        self.options.boot_append.extend(flag.value.split(':').filter(|path| !path.is_empty()).map(Into::into));
        let path = self.properties.entry("jdk.boot.class.path.append".into()).or_default();
        *path = if path.is_empty() { flag.value.to_owned() } else { format!("{path}:{}", flag.value) };
    }

    pub fn set_assertions(&mut self, flag: Found, enabled: bool) {
        let assertions = &mut self.options.assertions;
        let (scope, name) = match flag.value.strip_suffix("...") {
            Some(package) => (AssertionScope::Package, package),
            None if flag.value.is_empty() => return assertions.user_default = enabled,
            None => (AssertionScope::Class, flag.value),
        };
        assertions.directives.push(AssertionDirective { scope, name: name.replace('/', "."), enabled });
    }

    pub fn set_verify(&mut self, flag: Found) -> Outcome {
        self.options.verify = match flag.value {
            "" | "all" => Verify::All,
            "remote" => Verify::Remote,
            "none" => self.no_verification(),
            _ => return Err(UsageError::flag(format_args!("Unrecognized verification option: {}", flag.word))),
        };
        Ok(())
    }

    pub fn no_verification(&mut self) -> Verify {
        self.warn("Options -Xverify:none and -noverify were deprecated in JDK 13.");
        Verify::None
    }

    pub fn set_finalization(&mut self, Found { value, .. }: Found) -> Outcome {
        if !matches!(value, "enabled" | "disabled") {
            let choices = "must be 'disabled' or 'enabled'";
            return Err(UsageError::flag(format_args!("Invalid finalization value '{value}', {choices}.")));
        }
        self.options.finalization = value == "enabled";
        Ok(())
    }

    pub fn set_unsafe_access(&mut self, Found { value, .. }: Found) -> Outcome {
        if !matches!(value, "allow" | "warn" | "debug" | "deny") {
            let name = "--sun-misc-unsafe-memory-access";
            return Err(UsageError::flag(format_args!("Value specified to {name} not recognized: '{value}'")));
        }
        self.set_property("sun.misc.unsafe.memory.access", value);
        Ok(())
    }

    pub fn set_gc_stress(&mut self, flag: Found) -> Outcome {
        let interval = if flag.word.contains('=') { flag.value.parse().ok().filter(|&it| it > 0) } else { Some(1) };
        let invalid = || UsageError::flag(format_args!("Invalid interval: {}; it must be at least 1", flag.word));
        self.options.gc_stress = Some(interval.ok_or_else(invalid)?);
        Ok(())
    }

    pub fn set_max_heap(&mut self, flag: Found) -> Outcome {
        let size = bytes(flag.value).filter(|&size| size > 0);
        self.options.memory.max_heap = Some(size.ok_or_else(|| invalid_size("maximum heap", flag))?);
        Ok(())
    }

    /// The flag's number counts in `unit` bytes.
    pub fn set_stack_size(&mut self, flag: Found, unit: usize) -> Outcome {
        let size = optional_size(flag, "thread stack")?.map(|size| size.saturating_mul(unit));
        match size {
            Some(..MIN_STACK) => Err(UsageError::flag_on_stdout(format_args!(
                "\nThe Java thread stack size specified is too small. Specify at least {}k",
                MIN_STACK >> 10
            ))),
            Some(size) if size > MAX_STACK => Err(UsageError::flag(format_args!(
                "Invalid thread stack size: {}\nThe specified size exceeds the maximum representable size.",
                flag.word
            ))),
            _ => {
                self.options.stack_size = size;
                Ok(())
            }
        }
    }

    pub fn add_log(&mut self, flag: Found) -> Outcome {
        match flag.value {
            "disable" => self.options.logs.clear(),
            async_mode if async_mode.starts_with("async") => {}
            text => {
                let unknown = log::configure(&mut self.options.logs, flag.word, text)?;
                if !unknown.is_empty() {
                    self.warn(&format!("There are no messages for -Xlog:{}", unknown.join(",")));
                }
            }
        }
        Ok(())
    }

    /// Prints the messages with just these tags, or stops printing them.
    pub fn set_verbose(&mut self, destination: Destination, tags: &'static str, is_on: bool) {
        let selected = &mut log::output_to(&mut self.options.logs, destination).selected;
        selected.retain(|&it| it != tags);
        selected.extend(is_on.then_some(tags));
    }

    /// `-verbose:gc` and `-Xloggc` ask for whichever form of log the other flags choose.
    fn choose_gc_log(&mut self) {
        let classic = &self.options.classic_log;
        if !classic.is_on && (self.verbose_gc || classic.file.is_some()) {
            self.set_verbose(classic.file.clone().map_or(Destination::Stdout, Destination::File), "gc", true);
        }
    }

    fn warn(&mut self, warning: &str) {
        if !self.warnings.iter().any(|it| it == warning) {
            self.warnings.push(warning.into());
        }
    }
}

/// A decimal or `0x` number with an optional `k`, `m`, `g` or `t`.
pub(crate) fn bytes(text: &str) -> Option<usize> {
    let text = text.to_ascii_lowercase();
    let mut units = ['k', 'm', 'g', 't'].into_iter().zip(1..);
    let (number, power) = units.find_map(|(unit, power)| Some((text.strip_suffix(unit)?, power))).unwrap_or((&text, 0));
    let (digits, radix) = number.strip_prefix("0x").map_or((number, 10), |digits| (digits, 16));
    usize::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?.checked_mul(1 << (10 * power))
}

/// Zero leaves the choice to the VM.
pub(crate) fn optional_size(flag: Found, what: &str) -> Outcome<Option<usize>> {
    bytes(flag.value).map(|size| (size > 0).then_some(size)).ok_or_else(|| invalid_size(what, flag))
}

pub(crate) fn size(flag: Found) -> Outcome<usize> {
    bytes(flag.value).ok_or_else(|| tuning::improper(flag.word))
}

pub(crate) fn number<T: FromStr + PartialOrd>(flag: Found, min: T, max: T) -> Outcome<T> {
    flag.value.parse().ok().filter(|value| (min..=max).contains(value)).ok_or_else(|| tuning::improper(flag.word))
}

fn invalid_size(what: &str, flag: Found) -> UsageError {
    UsageError::flag(format_args!("Invalid {what} size: {}", flag.word))
}

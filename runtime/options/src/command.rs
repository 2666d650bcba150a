//! The second step: separates what to launch from the flags for the VM.

use std::path::Path;

use crate::error::Outcome;
use crate::flag::{self, Effect, Form, Found};
use crate::{Action, Host, Launch, Stream, Target, UsageError, class_path, help};

/// Old spellings, each with today's. The first three take a size.
const DEPRECATED: [(&str, &str); 8] = [
    ("-mx", "-Xmx"),
    ("-ms", "-Xms"),
    ("-ss", "-Xss"),
    ("-verbosegc", "-verbose:gc"),
    ("-noclassgc", "-Xnoclassgc"),
    ("-verify", "-Xverify:all"),
    ("-verifyremote", "-Xverify:remote"),
    ("-debug", "-Xdebug"),
];

const JAR_MISSING: &str = "Error: -jar requires jar file specification\n";

#[derive(Default)]
pub(crate) struct Command {
    vm_flags: Vec<String>,
    /// Set by `-jar` and `--source`: what the first argument that is no flag stands for.
    kind: Option<fn(String) -> Target>,
    has_source_version: bool,
    target: Option<Target>,
    /// No more flags are read.
    finished: bool,
    /// Takes the place of running the target.
    pub action: Option<Action>,
    pub dry_run: bool,
    pub show_settings: Option<String>,
    pub show_version: Option<Stream>,
}

/// Returns the VM's flags, each as one word.
pub(crate) fn split(words: Vec<String>, host: &mut dyn Host) -> Outcome<(Vec<String>, Launch)> {
    let mut command = Command::default();
    if let Some(path) = host.variable("CLASSPATH") {
        command.set_class_path(&crate::text(path));
    }
    let mut words = words.into_iter();
    while !command.finished
        && let Some(word) = words.next()
    {
        if word.starts_with('-') {
            command.read_flag(modernise(word, host), &mut words)?;
        } else {
            command.set_target(word);
        }
    }
    Ok(command.into_launch(words.collect()))
}

fn modernise(word: String, host: &mut dyn Host) -> String {
    for (old, new) in DEPRECATED {
        if let Some(size) = word.strip_prefix(old).filter(|size| size.is_empty() != (old.len() == 3)) {
            host.note(&format!("Warning: {old} option is deprecated and may be removed in a future release."));
            return format!("{new}{size}");
        }
    }
    word
}

impl Command {
    fn read_flag(&mut self, word: String, rest: &mut impl Iterator<Item = String>) -> Outcome {
        let Some(mut found) = flag::find(&word) else {
            self.vm_flags.push(word);
            return Ok(());
        };
        let next;
        if let Form::Separate { missing, .. } = found.flag.form {
            let absent = || UsageError::launcher(format_args!("{word} requires {missing}"));
            if found.awaits_value() {
                next = rest.next().filter(|value| !value.starts_with('-')).ok_or_else(absent)?;
                found.value = &next;
            }
            if found.value.is_empty() && found.flag.names[0] != "--class-path" {
                return Err(absent());
            }
        }
        match found.effect() {
            Effect::Action(apply) => apply(self, found)?,
            Effect::Launcher(apply) => apply(self, found),
            _ if found.awaits_value() => self.vm_flags.push(format!("{}={}", found.flag.names[0], found.value)),
            _ => self.vm_flags.push(word),
        }
        Ok(())
    }

    pub fn set_property(&mut self, name: &str, value: &str) {
        self.vm_flags.push(format!("-D{name}={value}"));
    }

    pub fn set_class_path(&mut self, path: &str) {
        self.set_property("java.class.path", &class_path::expand_wildcards(path));
    }

    pub fn expect_jar(&mut self, flag: Found) -> Outcome {
        self.refuse_with_source(flag)?;
        self.kind = Some(Target::Jar);
        Ok(())
    }

    pub fn expect_source(&mut self, version: Found) {
        self.set_property("jdk.internal.javac.source", version.value);
        self.kind = Some(Target::Source);
        self.has_source_version = true;
    }

    pub fn set_module(&mut self, flag: Found) -> Outcome {
        self.refuse_with_source(flag)?;
        self.set_property("jdk.module.main", flag.value.split('/').next().unwrap_or_default());
        self.kind = Some(Target::Module);
        self.set_target(flag.value.to_owned());
        Ok(())
    }

    pub fn print_version(&mut self, stream: Stream) -> Outcome {
        self.show_version = Some(stream);
        self.finish_with(Action::Exit)
    }

    pub fn print_help(&mut self, stream: Stream) -> Outcome {
        self.finish_with(Action::Print { text: help::full(), stream, status: 0 })
    }

    fn finish_with(&mut self, action: Action) -> Outcome {
        self.action.get_or_insert(action);
        self.finished = true;
        Ok(())
    }

    fn refuse_with_source(&self, flag: Found) -> Outcome {
        match self.has_source_version {
            true => Err(UsageError::launcher(format_args!("Option {} is not allowed with --source", flag.word))),
            false => Ok(()),
        }
    }

    fn set_target(&mut self, name: String) {
        let kind = self.kind.unwrap_or_else(|| {
            if !self.vm_flags.iter().any(|flag| flag.starts_with("-Djava.class.path=")) {
                self.set_class_path(".");
            }
            if name.ends_with(".java") && Path::new(&name).exists() { Target::Source } else { Target::Class }
        });
        self.target = Some(kind(name));
        self.finished = true;
    }

    fn into_launch(mut self, mut arguments: Vec<String>) -> (Vec<String>, Launch) {
        let target = self.target.take();
        match &target {
            Some(Target::Jar(path)) => self.set_property("java.class.path", path),
            Some(Target::Source(path)) => {
                self.vm_flags.push("--add-modules=ALL-DEFAULT".into());
                self.set_property("sun.java.launcher.mode", "source");
                arguments.insert(0, path.clone());
            }
            _ => {}
        }
        if let Some(target) = &target {
            let words: Vec<_> =
                [target.mode_and_name().1].into_iter().chain(arguments.iter().map(|it| &**it)).collect();
            self.set_property("sun.java.command", &words.join(" "));
        }
        self.set_property("sun.java.launcher", "SUN_STANDARD");
        let action = self.action.unwrap_or_else(|| match target {
            Some(target) if self.dry_run => Action::DryRun(target),
            Some(target) => Action::Run(target),
            None => {
                let fault = if self.kind.is_some() && !self.has_source_version { JAR_MISSING } else { "" };
                Action::Print { text: format!("{fault}{}", help::brief()), stream: Stream::Stderr, status: 1 }
            }
        });
        let Self { vm_flags, show_settings, show_version, .. } = self;
        (vm_flags, Launch { show_settings, show_version, action, arguments })
    }
}

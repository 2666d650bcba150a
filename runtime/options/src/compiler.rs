//! The flags that steer and watch the compiler method by method.

use std::ops::RangeInclusive;

use crate::UsageError;
use crate::error::Outcome;
use crate::flag::Found;
use crate::pattern::{MethodName, MethodSet};

/// When compiled methods go on to the upper tiers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Promotion {
    Off,
    #[default]
    Sampled,
    /// At the first sample, and samples come more often.
    Eager,
    /// Every compilation is for the peak tier, without probes. It is repeatable.
    Peak,
    /// After a fixed amount of interpretation, so that runs repeat.
    Counted,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CompilerOptions {
    pub promotion: Promotion,
    pub compile_only: MethodSet,
    pub exclude: MethodSet,
    /// As `compile_only`, but a method must be in both, so a bisection can narrow any command.
    pub restriction: MethodSet,
    /// Whether to inline the methods of each set. The last that holds a method decides.
    inlining: Vec<(MethodSet, bool)>,
    pub print_inlining: MethodSet,
    pub print_ir: MethodSet,
    pub print_assembly: MethodSet,
    pub verify_ir: bool,
    pub threshold_scaling: Option<f64>,
    skipped_names: Vec<String>,
    skipped_numbers: Vec<RangeInclusive<u32>>,
}

impl CompilerOptions {
    pub fn may_compile(&self, method: MethodName) -> bool {
        [&self.compile_only, &self.restriction].iter().all(|only| only.is_empty() || only.contains(method))
            && !self.exclude.contains(method)
    }

    /// Whether someone wants to see compilations happen, or is narrowing down a fault.
    pub fn is_examined(&self) -> bool {
        [&self.print_inlining, &self.print_ir, &self.print_assembly, &self.restriction].iter().any(|it| !it.is_empty())
            || !(self.skipped_names.is_empty() && self.skipped_numbers.is_empty())
    }

    /// Whether the method must be inlined or must not, if a command says. As in HotSpot, `compileonly` does not.
    pub fn inlines<'a>(&self, name: impl FnOnce() -> MethodName<'a>) -> Option<bool> {
        let method = (!self.exclude.is_empty() || !self.inlining.is_empty()).then(name)?;
        let last_command = || self.inlining.iter().rfind(|(methods, _)| methods.contains(method)).map(|found| found.1);
        self.exclude.contains(method).then_some(false).or_else(last_command)
    }

    /// `number` counts a compilation's optional passes from 1.
    pub fn skips_pass(&self, name: &str, number: u32) -> bool {
        self.skipped_names.iter().any(|skipped| skipped == name)
            || self.skipped_numbers.iter().any(|range| range.contains(&number))
    }

    pub fn skipped_names(&self) -> &[String] {
        &self.skipped_names
    }

    /// The other commands only steer HotSpot's compilers, or like `quiet` its echo of the commands.
    pub(crate) fn add_command(&mut self, flag: Found) -> Outcome {
        let (command, pattern) = flag.value.split_once([',', ' ']).unwrap_or((flag.value, ""));
        match &*command.to_ascii_lowercase() {
            "compileonly" => self.compile_only.add(pattern, flag),
            "exclude" => self.exclude.add(pattern, flag),
            command @ ("inline" | "dontinline") => {
                let mut methods = MethodSet::default();
                methods.add(pattern, flag)?;
                self.inlining.push((methods, command == "inline"));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn set_promotion(&mut self, flag: Found) -> Outcome {
        self.promotion = match flag.value {
            "off" => Promotion::Off,
            "sampled" => Promotion::Sampled,
            "peak" => Promotion::Peak,
            "eager" => Promotion::Eager,
            "counted" => Promotion::Counted,
            _ => {
                return Err(UsageError::flag(format_args!(
                    "{} must be off, sampled, eager, counted or peak",
                    flag.word
                )));
            }
        };
        Ok(())
    }

    pub(crate) fn skip_passes(&mut self, flag: Found) -> Outcome {
        for item in flag.value.split(',') {
            if item.starts_with(|first: char| first.is_ascii_alphabetic()) {
                self.skipped_names.push(item.to_owned());
            } else {
                let fault = || UsageError::flag(format_args!("'{item}' is not a pass, N, N-M or N- in {}", flag.word));
                self.skipped_numbers.push(number_range(item).ok_or_else(fault)?);
            }
        }
        Ok(())
    }
}

fn number_range(text: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = first.parse().ok()?..=if last.is_empty() { u32::MAX } else { last.parse().ok()? };
    (!range.is_empty()).then_some(range)
}

//! The settings of the on-disk cache.

use std::path::Path;

use crate::{Action, Host, Launch, Target, UsageError, settings};

const SIZE_VARIABLE: &str = "TUBRUK_CACHE_SIZE";

#[derive(Clone, Debug)]
pub struct CacheOptions {
    pub is_enabled: bool,
    /// The most bytes that the user's cache may hold.
    pub limit: Option<usize>,
    pub explains: bool,
    pub trains_image: bool,
    /// Runs that have this name in common share a shelf.
    pub program: String,
}

impl Default for CacheOptions {
    fn default() -> Self {
        Self { is_enabled: true, limit: None, explains: false, trains_image: false, program: String::new() }
    }
}

impl CacheOptions {
    /// Adds what does not come from flags.
    pub(crate) fn complete(&mut self, launch: &Launch, host: &dyn Host) -> Result<(), UsageError> {
        self.program = program_name(launch);
        if let Some(size) = host.variable(SIZE_VARIABLE).filter(|size| self.limit.is_none() && !size.is_empty()) {
            let invalid = || UsageError::launcher(format_args!("{SIZE_VARIABLE} is not a size: {}", size.display()));
            self.limit = Some(size.to_str().and_then(settings::bytes).ok_or_else(invalid)?);
        }
        Ok(())
    }
}

/// It leaves out the class path and the arguments, so that a change to them keeps what does not depend on it.
fn program_name(launch: &Launch) -> String {
    match &launch.action {
        Action::Run(target) | Action::DryRun(target) => match target {
            Target::Class(name) | Target::Module(name) => name.clone(),
            Target::Jar(path) | Target::Source(path) => {
                Path::new(path).file_name().unwrap_or_default().display().to_string()
            }
        },
        _ => "launcher".into(),
    }
}

//! The settings of the on-disk cache.

use std::path::Path;

use crate::{Action, Launch, Target};

#[derive(Clone, Debug)]
pub struct CacheOptions {
    pub is_enabled: bool,
    /// The most bytes that the user's cache may hold.
    pub limit: usize,
    pub explains: bool,
    /// Runs that have this name in common share a shelf.
    pub program: String,
}

impl Default for CacheOptions {
    fn default() -> Self {
        Self { is_enabled: true, limit: 1 << 30, explains: false, program: String::new() }
    }
}

/// It leaves out the class path and the arguments, so that a change to them keeps what does not depend on it.
pub(crate) fn program_name(launch: &Launch) -> String {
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

//! The command line of `java`, parsed: [`Options`] says how the VM behaves and [`Launch`] what it runs.

mod assertions;
mod launch;
mod options;
mod pattern;

pub use assertions::{AssertionDirective, AssertionScope, Assertions};
pub use launch::{Action, Launch, Stream, Target};
pub use options::{Mode, ModulePatch, Options, Verify};

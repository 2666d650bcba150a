//! A refused command line, in the four forms that `java` reports one.

use std::fmt::Display;

const VM_NOT_CREATED: &str = "Error: Could not create the Java Virtual Machine.\n\
                              Error: A fatal exception has occurred. Program will exit.\n";

/// The text for each stream. The exit status is 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UsageError {
    pub stdout: String,
    pub stderr: String,
}

pub(crate) type Outcome<T = ()> = Result<T, UsageError>;

impl UsageError {
    /// A fault that is found before any VM flag is looked at.
    pub fn launcher(message: impl Display) -> Self {
        Self { stdout: String::new(), stderr: format!("Error: {message}\n") }
    }

    pub(crate) fn flag(message: impl Display) -> Self {
        Self { stdout: String::new(), stderr: format!("{message}\n{VM_NOT_CREATED}") }
    }

    pub(crate) fn flag_on_stdout(message: impl Display) -> Self {
        Self { stdout: format!("{message}\n"), stderr: VM_NOT_CREATED.into() }
    }

    /// One line that names the flags at fault. Where `java` refuses them too, its words go to standard output.
    pub(crate) fn conflict(of_java: Option<&str>, fault: impl Display) -> Self {
        Self { stderr: format!("Error: {fault}\n"), ..of_java.map(Self::initialization).unwrap_or_default() }
    }

    /// Flags that are well formed but cannot be honoured.
    pub(crate) fn initialization(message: impl Display) -> Self {
        Self { stdout: format!("Error occurred during initialization of VM\n{message}\n"), stderr: String::new() }
    }
}

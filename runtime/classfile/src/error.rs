//! Why a class file was refused.

/// A refusal, with the message that the Java exception carries.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    pub kind: ParseErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseErrorKind {
    ClassFormat,
    UnsupportedClassVersion,
    NoClassDefFound,
}

impl ParseErrorKind {
    /// The internal name of the exception class.
    pub fn exception(self) -> &'static str {
        match self {
            Self::ClassFormat => "java/lang/ClassFormatError",
            Self::UnsupportedClassVersion => "java/lang/UnsupportedClassVersionError",
            Self::NoClassDefFound => "java/lang/NoClassDefFoundError",
        }
    }
}

impl ParseError {
    #[cold]
    pub(crate) fn format(message: impl Into<String>) -> Self {
        Self { kind: ParseErrorKind::ClassFormat, message: message.into() }
    }
}

/// The bytes ended too soon.
pub(crate) struct Truncated;

impl From<Truncated> for ParseError {
    fn from(_: Truncated) -> Self {
        Self::format("Truncated class file")
    }
}

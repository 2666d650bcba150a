//! Finding a JDK and reading its boot classes and libraries.

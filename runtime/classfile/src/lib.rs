//! Parsing, checking and analysing class files.

//! Layouts and conventions that the runtime shares with generated code.

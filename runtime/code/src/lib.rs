//! The code cache and what the runtime knows about compiled frames.

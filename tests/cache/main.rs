//! The cache as a user meets it. Each case runs `Ledger.java` in several processes, whose addresses differ.

#[path = "../common/mod.rs"]
mod common;

mod changes;
mod commands;
mod mishaps;
mod site;

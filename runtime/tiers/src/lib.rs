//! Choosing, compiling and installing hot methods.

/// Leaves the VM to its interpreter.
pub fn start(_: &'static tubruk_vm::Vm) {}

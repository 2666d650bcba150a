//! Choosing, compiling and installing hot methods.
//!
//! The interpreter reports each budget that a method spends to the [`policy`], which puts hot methods in the [`queue`].
//! A background thread takes the hottest and runs the [`pipeline`], whose optimiser sees the VM through the [`oracle`].

mod events;
mod oracle;
mod pipeline;
mod policy;
mod queue;

use tubruk_options::Mode;
use tubruk_vm::Vm;

/// Gives the VM its compiler, unless it is only to interpret. No thread starts before a method is hot.
pub fn start(vm: &'static Vm) {
    if vm.options.mode != Mode::Interpret {
        vm.compiler.get_or_init(|| Box::new(policy::Policy));
    }
}

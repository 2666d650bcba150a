//! Choosing, compiling and installing hot methods.
//!
//! The interpreter reports each budget that a method spends to the [`policy`], which puts hot methods in the [`queue`].
//! A background thread takes the hottest and runs the [`pipeline`], whose optimiser sees the VM through the [`oracle`].
//! With the queue empty, it takes what [`promotion`] has chosen for the upper tiers by [`sampling`]. Those go by what
//! [`rounds`] of probing have counted in each of a method's [`contexts`], and by where the samples found [`dispatches`].
//! Code and profiles are [`stored`] for later runs.

mod contexts;
mod dispatches;
mod events;
mod oracle;
mod pipeline;
mod policy;
mod promotion;
mod queue;
mod rounds;
mod sampling;
mod stored;
mod timetable;

use tubruk_ir::OPTIONAL_PASSES;
use tubruk_options::{Mode, Options, UsageError};
use tubruk_vm::Vm;

/// Refuses what only the compiler can tell is wrong with the flags.
pub fn check_options(options: &Options) -> Result<(), UsageError> {
    let is_unknown = |name: &&String| !OPTIONAL_PASSES.split(' ').any(|known| known == *name);
    match options.compiler.skipped_names().iter().find(is_unknown) {
        Some(name) => Err(UsageError::launcher(format_args!("'{name}' is not a pass. These are: {OPTIONAL_PASSES}"))),
        None => Ok(()),
    }
}

/// Gives the VM its compiler, unless it is only to interpret. No thread starts before a method is hot.
pub fn start(vm: &'static Vm) {
    if vm.options.mode != Mode::Interpret {
        vm.compiler.get_or_init(|| Box::new(policy::Policy));
        stored::open();
    }
}

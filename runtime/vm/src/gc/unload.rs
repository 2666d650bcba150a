//! Unloading the domains that a full collection did not reach.

use crate::class::hierarchy;
use crate::loader::domain::DOMAINS;
use crate::loader::{self, Domain, constraints};
use crate::{Class, exec};

/// Removes every weak mention of the dead domains, and returns them.
pub(super) fn unlink_dead() -> Vec<&'static Domain> {
    let mut domains = DOMAINS.lock();
    let dead: Vec<_> = domains.extract_if(.., |domain| domain.is_dead()).collect();
    if !dead.is_empty() {
        let is_dead = |class: &Class| class.domain.is_dead();
        hierarchy::forget(is_dead);
        constraints::forget_dead();
        for class in domains.iter().flat_map(|domain| domain.classes()) {
            class.forget_answers();
            for state in class.methods.iter().filter_map(|method| method.existing_state()) {
                exec::forget_classes(&state.exec, &is_dead);
            }
        }
    }
    dead
}

/// # Safety
/// Nothing may refer to these domains, which are all the dead ones.
pub(super) unsafe fn free(dead: Vec<&'static Domain>) {
    if !dead.is_empty() {
        // SAFETY: the caller vouches for that. Loaders go first, as they look at their domains.
        unsafe {
            loader::free_dead_loaders();
            dead.into_iter().for_each(|domain| domain.free());
        }
    }
}

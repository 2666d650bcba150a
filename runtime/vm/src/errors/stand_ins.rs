//! Exceptions that compiled code passes to a handler that never looks at them, so that it need not make real ones.

use std::sync::OnceLock;

use tubruk_abi::Fault;

use crate::object::allocate;
use crate::{Handle, Loader, Thread};

static STAND_INS: [OnceLock<Handle>; Fault::COUNT] = [const { OnceLock::new() }; _];

/// A blank instance of the fault's exception class. There is one once the fault has been raised.
pub fn stand_in(fault: Fault) -> Option<Handle> {
    STAND_INS[fault as usize].get().copied()
}

/// `class` is that of the fault's exception, which is pending.
pub(crate) fn provide_stand_in(thread: &mut Thread, fault: Fault, class: &crate::known::KnownClass) {
    let Some(class) = class.if_loaded().filter(|class| stand_in(fault).is_none() && class.is_initialized()) else {
        return;
    };
    // If memory runs out, that error takes the exception's place.
    if let Ok(blank) = allocate::instance(thread, class) {
        STAND_INS[fault as usize].get_or_init(|| Loader::boot().domain.root(blank));
    }
}

//! Exceptions that compiled code passes to a handler that never looks at them, so that it need not make real ones.

use std::sync::OnceLock;

use tubruk_abi::Fault;

use crate::object::allocate;
use crate::{ClassRef, Handle, Loader, Result, Thread};

static STAND_INS: [OnceLock<Handle>; Fault::COUNT] = [const { OnceLock::new() }; _];

/// A blank instance of the fault's exception class. There is one once the fault has been raised.
pub fn stand_in(fault: Fault) -> Option<Handle> {
    STAND_INS[fault as usize].get().copied()
}

/// `class` is that of the fault's exception, which is pending.
pub(crate) fn provide_stand_in(thread: &mut Thread, fault: Fault, class: &crate::known::KnownClass) {
    if let Some(class) = class.if_loaded().filter(|class| class.is_initialized()) {
        // If memory runs out, that error takes the exception's place.
        let _ = make_stand_in(thread, fault, class);
    }
}

/// `class` is that of the fault's exception, and is initialised.
pub fn make_stand_in(thread: &mut Thread, fault: Fault, class: ClassRef) -> Result<Handle> {
    let make = |thread: &mut Thread| {
        let blank = allocate::instance(thread, class)?;
        Ok(*STAND_INS[fault as usize].get_or_init(|| Loader::boot().domain.root(blank)))
    };
    stand_in(fault).map_or_else(|| make(thread), Ok)
}

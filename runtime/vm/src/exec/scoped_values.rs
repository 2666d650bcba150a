//! Scoped values after the stack or the heap has run out, which may keep the library from ending a binding.
//!
//! The thread then forgets its bindings, and the library asks for those of the newest frame that has made some.

use std::sync::atomic::Ordering::Relaxed;

use tubruk_code::SlotValue;

use super::frames::{Physical, Stack, running};
use crate::known::THREAD;
use crate::{Handle, MethodRef, Thread, known};

known! {
    THREAD {
        field BINDINGS: Handle = "scopedValueBindings";
    }
    CARRIER = "java/lang/ScopedValue$Carrier" {}
}

/// The local in which a `runWith` keeps its bindings alive.
const SLOT: u16 = 1;

pub(crate) fn forget_bindings(thread: &Thread) {
    if let Some(current) = CARRIER.if_loaded().and_then(|_| thread.current_object()) {
        BINDINGS.set(current, None);
        thread.head.scoped_value_cache.store(0, Relaxed);
    }
}

/// `Thread.findScopedValueBindings`.
pub fn find_bindings(thread: &Thread) -> Option<Handle> {
    let holders = [THREAD.if_loaded(), CARRIER.if_loaded()];
    let binds = |method: MethodRef| holders.contains(&Some(method.holder())) && method.name() == "runWith";
    let address = Stack::current(thread).physical().find_map(|physical| match physical {
        Physical::Interpreted(frame) if binds(running(frame.method())) => {
            let (wanted, mut found) = (frame.slots().wrapping_add(SLOT.into()).cast(), None);
            // SAFETY: the slot is in the frame.
            physical.visit_references(&mut |slot| found = found.or((slot == wanted).then(|| unsafe { *slot })));
            found
        }
        Physical::Interpreted(_) => None,
        Physical::Compiled { site, frame_pointer } => {
            let frames = site.frames().filter(|frame| binds(running(frame.method())));
            // SAFETY: the frame is suspended at this site.
            frames.flat_map(|frame| unsafe { frame.slots(frame_pointer) }).find_map(|slot| match slot {
                (SLOT, SlotValue::Reference(address)) => Some(address),
                _ => None,
            })
        }
    });
    // SAFETY: the address is from a frame's root.
    unsafe { thread.adopt(address?) }
}

//! Structured locking (JVMS 2.11.10) for the rare methods whose monitor instructions may be unbalanced.
//!
//! A frame may exit only the monitors that it entered, and must exit them all.

use std::cell::RefCell;

use tubruk_classfile::Instruction;
use tubruk_interpreter::Frame;

use super::frames::running;
use super::{prepare, reserved_stack};
use crate::{Result, Thread, errors, monitor};

/// The entries that such frames hold, oldest first. The objects are roots.
#[derive(Default)]
pub(super) struct Entered(RefCell<Vec<(Frame, usize)>>);

impl Entered {
    pub fn visit_roots(&self, visit: &mut impl FnMut(*mut usize)) {
        self.0.borrow_mut().iter_mut().for_each(|(_, object)| visit(object));
    }

    /// Whether a frame that is newer than the one at `address` holds an entry.
    pub fn has_any_below(&self, address: usize) -> bool {
        self.0.borrow().last().is_some_and(|(frame, _)| (frame.slots() as usize) < address)
    }

    /// Removes the newest entry of `frame` whose object is `wanted`.
    fn take(&self, frame: Frame, wanted: impl Fn(usize) -> bool) -> Option<usize> {
        let mut entries = self.0.borrow_mut();
        let index = entries.iter().rposition(|&(owner, object)| owner == frame && wanted(object))?;
        Some(entries.remove(index).1)
    }
}

/// Does a `monitorenter` or `monitorexit` of `operand`, or checks a return.
pub(super) fn track(thread: &mut Thread, frame: Frame, operand: u64) -> Result<()> {
    let method = running(frame.method());
    let (body, position) = method.body().zip(prepare::code(method).position(frame)).expect("the frame is in bytecode");
    let is_balanced = match body.at(position).0 {
        Instruction::Return(_) => {
            reserved_stack::check_return(thread, method)?;
            !release_all(thread, frame)
        }
        instruction => {
            // SAFETY: a monitor instruction takes a reference.
            let object = unsafe { thread.adopt(operand as usize) };
            let object = errors::non_null(thread, object)?;
            if instruction == Instruction::MonitorEnter {
                monitor::enter(thread, object);
                thread.exec.monitors.0.borrow_mut().push((frame, object.address()));
                return Ok(());
            }
            thread.exec.monitors.take(frame, |held| held == object.address()).is_some()
                && monitor::try_exit(thread, object)
        }
    };
    if is_balanced { Ok(()) } else { errors::ILLEGAL_MONITOR_STATE.throw_plain(thread) }
}

/// Exits the monitors that a frame still holds. Yields whether there were any.
pub(super) fn release_all(thread: &Thread, frame: Frame) -> bool {
    let mut any = false;
    while let Some(object) = thread.exec.monitors.take(frame, |_| true) {
        // SAFETY: the entry was a root.
        monitor::try_exit(thread, unsafe { thread.adopt_object(object) });
        any = true;
    }
    any
}

//! Which of a stopped thread's frames locked which object, for thread dumps.
//!
//! Frames keep no record of their `synchronized` blocks. But a compiler keeps each block's object in a local, for a
//! handler that unlocks it, and that handler gives the local away.

use tubruk_classfile::{Body, Instruction};
use tubruk_code::SlotValue;

use super::frames::{Physical, Stack, running};
use super::prepare;
use crate::{Handle, MethodRef, Thread};

/// The local that the handler at `target` unlocks, if that is the first thing it does.
fn unlocked_local(body: &Body, target: u32) -> Option<u16> {
    let mut code = body.range(target, body.end()).map(|(_, instruction)| instruction);
    match code.find(|instruction| !matches!(instruction, Instruction::Store { .. })).zip(code.next())? {
        (Instruction::Load { index, .. }, Instruction::MonitorExit) => Some(index),
        _ => None,
    }
}

/// The locals with the objects of the `synchronized` blocks around a position, innermost first.
pub(super) fn block_slots(method: MethodRef, position: u32) -> Vec<u16> {
    let Some(body) = method.body() else { return Vec::new() };
    let handlers = body.handlers().filter(|handler| handler.catch_type.is_none() && handler.covers(position));
    handlers.filter_map(|handler| unlocked_local(&body, handler.target)).collect()
}

/// The slots with the objects that a method has locked at a position, innermost first.
fn lock_slots(method: MethodRef, position: u32) -> Vec<u16> {
    let own = method.body().filter(|_| method.is_synchronized()).map(|body| body.max_locals());
    block_slots(method, position).into_iter().chain(own).collect()
}

/// For each of [`Stack::frames`], the objects that it has locked or is waiting to, innermost first.
pub fn frame_locks(thread: &Thread, stack: Stack) -> Vec<Vec<Handle>> {
    let mut locks = Vec::new();
    let mut add = |method, position, references: Vec<(u16, usize)>| {
        let address = |slot| references.iter().find(|reference| reference.0 == slot).map(|reference| reference.1);
        let addresses = lock_slots(method, position).into_iter().filter_map(address);
        // SAFETY: the addresses come from the frame's roots.
        locks.push(addresses.filter_map(|address| unsafe { thread.adopt(address) }).collect());
    };
    for frame in stack.physical() {
        match frame {
            Physical::Interpreted(frame) => {
                let (method, mut references) = (running(frame.method()), Vec::new());
                let code = prepare::code(method);
                code.visit_references(method.declaration(), frame, |slot| {
                    let index = (std::ptr::from_mut(slot) as usize - frame.slots() as usize) / size_of::<u64>();
                    references.push((index as u16, *slot));
                });
                add(method, code.position(frame).unwrap_or(0), references);
            }
            Physical::Compiled { site, frame_pointer } => site.frames().for_each(|frame| {
                // SAFETY: the frame is suspended at this site.
                let references = unsafe { frame.slots(frame_pointer) }.filter_map(|(slot, value)| match value {
                    SlotValue::Reference(address) => Some((slot, address)),
                    _ => None,
                });
                add(running(frame.method()), frame.bci(), references.collect());
            }),
        }
    }
    locks
}

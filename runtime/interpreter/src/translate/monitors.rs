//! Whether a method's monitor instructions are balanced, as a compiler's `synchronized` blocks are.
//!
//! They are if every instruction has one count of held monitors, which never goes below zero, and is zero wherever
//! control can leave the method. And an exit must not name another local than its entry did.
//! Frames of such a method need no record of what they hold.

use tubruk_classfile::{BinaryOp, Body, Instruction};

/// The innermost monitor that is held.
#[derive(Clone, Copy, Default)]
struct Held {
    count: u32,
    /// The local that the object is in, if that is plain to see.
    local: Option<u16>,
    /// The index of the monitor around this one.
    outer: usize,
}

pub(super) fn are_balanced(body: &Body) -> bool {
    let mut counts = vec![None; body.end() as usize + 1];
    let mut monitors = vec![Held::default()];
    // A position, the index of what is held there, and the local that the instruction before it used.
    let mut pending = vec![(0, 0, None)];
    while let Some((position, mut index, local)) = pending.pop() {
        let held = monitors[index];
        match counts[position as usize].replace(held.count) {
            Some(before) if before == held.count => continue,
            Some(_) => return false,
            None => {}
        }
        let (instruction, next) = body.at(position);
        if can_throw(instruction) {
            let mut covering = body.handlers().filter(|handler| handler.covers(position));
            let is_caught = covering.any(|handler| {
                pending.push((handler.target, index, None));
                handler.catch_type.is_none()
            });
            if !is_caught && held.count != 0 {
                return false;
            }
        }
        let mut used = None;
        match instruction {
            Instruction::Load { index, .. } | Instruction::Store { index, .. } => used = Some(index),
            Instruction::MonitorEnter => {
                monitors.push(Held { count: held.count + 1, local, outer: index });
                index = monitors.len() - 1;
            }
            Instruction::MonitorExit if held.count > 0 && local.zip(held.local).is_none_or(|(a, b)| a == b) => {
                index = held.outer;
            }
            Instruction::MonitorExit => return false,
            Instruction::Return(_) if held.count > 0 => return false,
            _ => {}
        }
        let successors = instruction.targets().chain(instruction.falls_through().then_some(next));
        pending.extend(successors.map(|successor| (successor, index, used)));
    }
    true
}

/// A balanced `monitorexit` is taken to succeed.
fn can_throw(instruction: Instruction) -> bool {
    use Instruction as I;
    match instruction {
        I::Binary { op, .. } => matches!(op, BinaryOp::Div | BinaryOp::Rem),
        I::Nop | I::ConstNull | I::ConstInt(_) | I::ConstLong(_) | I::ConstFloat(_) | I::ConstDouble(_) => false,
        I::Load { .. } | I::Store { .. } | I::Increment { .. } | I::Shuffle(_) => false,
        I::Negate(_) | I::Convert { .. } | I::Compare { .. } => false,
        I::If { .. } | I::IfCompare { .. } | I::Goto(_) | I::Switch(_) | I::Return(_) | I::MonitorExit => false,
        _ => true,
    }
}

//! Whether a method's monitor instructions are balanced, as a compiler's `synchronized` blocks are.
//!
//! They are if every instruction has one count of held monitors, which never goes below zero, and is zero wherever
//! control can leave the method. Frames of such a method need no record of what they hold.

use tubruk_classfile::{BinaryOp, Body, Instruction};

pub(super) fn are_balanced(body: &Body) -> bool {
    let mut known = vec![None; body.end() as usize + 1];
    let mut pending = vec![(0, 0u32)];
    while let Some((position, held)) = pending.pop() {
        match known[position as usize].replace(held) {
            Some(before) if before == held => continue,
            Some(_) => return false,
            None => {}
        }
        let (instruction, next) = body.at(position);
        if can_throw(instruction) {
            let mut covering = body.handlers().filter(|handler| handler.covers(position));
            let is_caught = covering.any(|handler| {
                pending.push((handler.target, held));
                handler.catch_type.is_none()
            });
            if !is_caught && held != 0 {
                return false;
            }
        }
        let held = match instruction {
            Instruction::MonitorEnter => held + 1,
            Instruction::MonitorExit if held > 0 => held - 1,
            Instruction::MonitorExit => return false,
            Instruction::Return(_) if held > 0 => return false,
            _ => held,
        };
        let successors = instruction.targets().chain(instruction.falls_through().then_some(next));
        pending.extend(successors.map(|successor| (successor, held)));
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

//! What linking handlers needs to know about aarch64 machine code.

use crate::assembly::{MachineCode, Port};

pub const PORT: Port = Port { reference, remove_frame };

/// `stp x29, x30, [sp, -16]!; mov x29, sp`
const PROLOGUE: [u32; 2] = [0xa9bf_7bfd, 0x9100_03fd];
/// `ldp x29, x30, [sp], 16`
const EPILOGUE: u32 = 0xa8c1_7bfd;
const BREAKPOINT: u32 = 0xd420_0000;
const RETURN: u32 = 0xd65f_03c0;
/// What tells `bl` from `b`.
const LINK: u32 = 1 << 31;
const INSTRUCTION: usize = size_of::<u32>();

/// The reference is the whole instruction.
fn reference(symbol: &str, instruction: u32) -> String {
    format!("{} {symbol}", if instruction & LINK == 0 { "b" } else { "bl" })
}

/// Each jump or return moves up over its epilogue. The link register then still leads to the entry stub, which leaves
/// the interpreter's frame.
fn remove_frame(code: &mut MachineCode, jumps: usize) {
    let mut words: Vec<u32> = code.bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    assert!(words.starts_with(&PROLOGUE));
    code.entry = size_of_val(&PROLOGUE);
    let mut removed = 0;
    for exit in 1..words.len() {
        if words[exit - 1] == EPILOGUE {
            removed += usize::from(words[exit] != RETURN);
            words[exit - 1] = std::mem::replace(&mut words[exit], BREAKPOINT);
            for (offset, _) in code.references.iter_mut().filter(|(offset, _)| *offset == exit * INSTRUCTION) {
                *offset -= INSTRUCTION;
            }
        }
    }
    assert_eq!(removed, jumps, "each jump has one epilogue");
    code.bytes = words.into_iter().flat_map(u32::to_le_bytes).collect();
}

//! What linking handlers needs to know about x86-64 machine code.

use crate::assembly::{MachineCode, Port};

pub const PORT: Port = Port { reference, remove_frame };

/// `push rbp; mov rbp, rsp`
const PROLOGUE: [u8; 4] = [0x55, 0x48, 0x89, 0xe5];
/// `mov rsp, rbp; pop rbp`
const EPILOGUE: [u8; 4] = [0x48, 0x89, 0xec, 0x5d];
const BREAKPOINT: u8 = 0xcc;

/// The operand of a direct jump or call.
fn reference(symbol: &str, _operand: u32) -> String {
    format!(".long {symbol}-.-4")
}

/// Each of the `jumps` moves up over its epilogue, so no branch target changes.
///
/// A return keeps its epilogue, which then leaves the interpreter's frame and goes straight to the method's caller.
fn remove_frame(code: &mut MachineCode, jumps: usize) {
    assert!(code.bytes.starts_with(&PROLOGUE));
    code.entry = PROLOGUE.len();
    let mut removed = 0;
    for start in 0..code.bytes.len() {
        let length = match code.bytes[start..].strip_prefix(&EPILOGUE) {
            Some([0x41, 0xff, 0xe2, ..]) => 3, // jmp r10
            Some([0xe9, ..]) => 5,             // jmp rel32
            _ => continue,
        };
        let exit = start..start + EPILOGUE.len() + length;
        code.bytes[exit.clone()][..EPILOGUE.len()].fill(BREAKPOINT);
        code.bytes[exit.clone()].rotate_left(EPILOGUE.len());
        for (offset, _) in code.references.iter_mut().filter(|(offset, _)| exit.contains(offset)) {
            *offset -= EPILOGUE.len();
        }
        removed += 1;
    }
    assert_eq!(removed, jumps, "each jump has one epilogue");
}

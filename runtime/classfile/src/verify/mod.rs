//! Bytecode verification (JVMS 4.10).

mod hierarchy;

pub use hierarchy::{Hierarchy, VerifyFailure};

use crate::ClassFile;

/// Verifies every method of a class. Only the decoding of instructions is checked so far.
pub fn verify<H: Hierarchy>(class: &ClassFile, _hierarchy: &mut H) -> Result<(), VerifyFailure<H::Error>> {
    let mut bodies = (0..class.method_count()).filter_map(|method| crate::Body::new(class, method));
    if bodies.any(|body| body.instructions().any(|(_, instruction)| instruction == crate::Instruction::Illegal)) {
        return Err(VerifyFailure::Verify("Bad instruction".into()));
    }
    Ok(())
}

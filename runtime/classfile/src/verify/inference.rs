//! Verification by type inference (JVMS 4.10.2), for classes without stack maps.
//!
//! It runs on the [`Body`], where subroutines are already inlined, so what is proved is exactly what will run.

use std::collections::BTreeSet;

use super::frame::{BAD_OPERAND, Frame};
use super::types::Type;
use super::{Hierarchy, Verified, Verifier, refusal};
use crate::bytecode::{Raw, decode_all};
use crate::{Blocks, Body, Handler, Instruction, InvokeKind, Kind};

/// The frame at the start of each block that has been reached, and the blocks to visit again.
struct Flow {
    blocks: Blocks,
    frames: Vec<Option<Frame>>,
    pending: BTreeSet<usize>,
}

impl<H: Hierarchy> Verifier<'_, '_, H> {
    pub fn infer(&mut self) -> Verified<(), H> {
        self.find_instructions()?;
        self.check_all_operands()?;
        self.check_exception_table()?;
        let Some(body) = Body::new(self.class, self.method.index()) else { return Ok(()) };
        if let Some(fault) = body.fault() {
            return Err(refusal(format_args!("{fault}")));
        }
        let blocks = Blocks::new(&body);
        let mut flow = Flow { frames: vec![None; blocks.len()], blocks, pending: BTreeSet::new() };
        self.flow_to(&mut flow, 0, None)?;
        while let Some(block) = flow.pending.pop_first() {
            self.run_block(&body, &mut flow, block)?;
        }
        Ok(())
    }

    /// Covers unreachable instructions too.
    fn check_all_operands(&mut self) -> Verified<(), H> {
        for (bci, raw, _) in decode_all(self.code.bytes) {
            self.bci = bci;
            let instruction = match raw {
                Raw::Plain(instruction) => instruction,
                Raw::Jsr(target) => Instruction::Goto(target),
                Raw::Ret(index) => Instruction::Load { kind: Kind::Reference, index },
            };
            self.check_operands(&instruction)?;
            require!(instruction.targets().all(|target| self.is_start(target)), "Illegal target of jump or branch");
        }
        Ok(())
    }

    fn run_block(&mut self, body: &Body, flow: &mut Flow, block: usize) -> Verified<(), H> {
        let (start, end) = (flow.blocks[block].start, flow.blocks[block].end);
        self.frame = flow.frames[block].clone().unwrap_or_default();
        let handlers: Vec<_> = body.handlers().filter(|handler| handler.covers(start)).collect();
        let mut merged_version = None;
        for (position, instruction) in body.range(start, end) {
            self.bci = body.original_bci(position);
            self.flow_to_handlers(flow, &handlers, &mut merged_version)?;
            if matches!(instruction, Instruction::ConstNull) && body.pushes_return_address(position) {
                self.push(Type::ReturnAddress)?;
            } else {
                self.execute(&instruction)?;
            }
            if let Instruction::Invoke { kind: InvokeKind::Special, .. } = instruction {
                self.flow_to_handlers(flow, &handlers, &mut merged_version)?;
            }
            for target in instruction.targets() {
                self.flow_to(flow, target, None)?;
            }
            if !instruction.falls_through() {
                return Ok(());
            }
        }
        require!(end < body.end(), "Falling off the end of the code");
        self.flow_to(flow, end, None)
    }

    fn flow_to_handlers(
        &mut self,
        flow: &mut Flow,
        handlers: &[Handler],
        merged_version: &mut Option<u32>,
    ) -> Verified<(), H> {
        if merged_version.replace(self.locals_version) != Some(self.locals_version) {
            for handler in handlers {
                let caught = self.caught_type(handler.catch_type);
                self.flow_to(flow, handler.target, Some(caught))?;
            }
        }
        Ok(())
    }

    /// Merges the current frame into the one at `position`. With `caught`, that is the whole stack.
    fn flow_to(&mut self, flow: &mut Flow, position: u32, caught: Option<Type>) -> Verified<(), H> {
        let block = flow.blocks.index_of(position);
        let stack = if caught.is_some() { caught.as_slice() } else { &self.frame.stack };
        require!(stack.len() <= self.code.max_stack.into(), "Stack size too large");
        let Some(known) = &mut flow.frames[block] else {
            flow.frames[block] = Some(Frame { stack: stack.to_vec(), ..self.frame.clone() });
            flow.pending.insert(block);
            return Ok(());
        };
        require!(
            known.stack.len() == stack.len(),
            "Inconsistent stack height {} != {}",
            stack.len(),
            known.stack.len()
        );
        let mut changed = self.frame.this_uninitialized && !std::mem::replace(&mut known.this_uninitialized, true);
        for (slot, &incoming) in known.stack.iter_mut().zip(stack) {
            let merged = self.types.merge(*slot, incoming)?;
            require!(merged != Type::Top, "Mismatched stack types");
            changed |= std::mem::replace(slot, merged) != merged;
        }
        for (index, slot) in known.locals.iter_mut().enumerate() {
            let merged = self.types.merge(*slot, self.frame.local(index))?;
            changed |= std::mem::replace(slot, merged) != merged;
        }
        if changed {
            flow.pending.insert(block);
        }
        Ok(())
    }
}

/// HotSpot words the common faults differently in classes without stack maps.
pub(super) fn reword(headline: &str, reason: &str) -> String {
    const WORDINGS: [(&str, &str); 9] = [
        ("Operand stack underflow", "Unable to pop operand off an empty stack"),
        ("Operand stack overflow", "Stack size too large"),
        ("Local variable table overflow", "Illegal local variable number"),
        ("Illegal type at constant pool entry", "Illegal type in constant pool"),
        ("Illegal constant pool index", "Illegal constant pool index"),
        ("Bad invokespecial instruction", "Illegal use of nonvirtual function call"),
        ("Bad return type", "Wrong return type in function"),
        ("Method ", "Wrong return type in function"),
        ("Constructor must call", "Constructor must call super() or this()"),
    ];
    match (headline, reason.rsplit_once(" is not assignable to ")) {
        (BAD_OPERAND, Some((_, wanted @ ("integer" | "long" | "float" | "double")))) => {
            format!("Expecting to find {wanted} on stack")
        }
        (BAD_OPERAND, Some((_, "reference type"))) => "Expecting to find object/array on stack".into(),
        _ => WORDINGS.iter().find(|(start, _)| headline.starts_with(start)).map_or(headline, |(_, old)| old).into(),
    }
}

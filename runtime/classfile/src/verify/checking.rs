//! Verification by type checking (JVMS 4.10.1): one pass, against the frames that the class file states.

use super::stack_map::{MappedFrame, StackMap};
use super::types::Type;
use super::{Hierarchy, STACK_MAPS, Verified, Verifier, refusal};
use crate::bytecode::{Raw, decode_all};
use crate::{Handler, Instruction, InvokeKind};

impl<H: Hierarchy> Verifier<'_, '_, H> {
    pub fn check(&mut self) -> Verified<(), H> {
        self.find_instructions()?;
        self.check_exception_table()?;
        // Inference, which the first version falls back on, ignores this table.
        if self.class.version().major > STACK_MAPS {
            self.check_variable_ranges()?;
        }
        let map = self.read_stack_map()?;
        let mut stated = map.frames.iter().peekable();
        // Each handler, with the version of the locals that it was last checked against.
        let mut handlers: Vec<_> = self.code.handlers().map(|handler| (handler, None)).collect();
        let mut reachable = true;
        for (bci, raw, _) in decode_all(self.code.bytes) {
            self.bci = bci;
            match stated.next_if(|frame| frame.bci == bci) {
                Some(frame) => {
                    require!(!reachable || self.fits(&map, frame, None)?, "Instruction type does not match stack map");
                    self.adopt(&map, frame);
                }
                None => require!(reachable, "Expecting a stack map frame\nExpected stackmap frame at this location."),
            }
            let Raw::Plain(instruction) = raw else {
                return Err(refusal(format_args!("Bad instruction: {:x}", self.code.bytes[bci as usize])));
            };
            let was_uninitialized = self.frame.this_uninitialized;
            self.check_handlers(&map, &mut handlers)?;
            self.check_operands(&instruction)?;
            self.execute(&instruction)?;
            if let Instruction::Invoke { kind: InvokeKind::Special, .. } = instruction {
                // A constructor may throw when it has initialised the object, and then `this` must not be returned.
                let is_uninitialized = std::mem::replace(&mut self.frame.this_uninitialized, was_uninitialized);
                self.check_handlers(&map, &mut handlers)?;
                self.frame.this_uninitialized = is_uninitialized;
            }
            for target in instruction.targets() {
                require!(
                    self.fits(&map, frame_at::<H>(&map, target)?, None)?,
                    "Inconsistent stackmap frames at branch target {target}"
                );
            }
            reachable = instruction.falls_through();
        }
        require!(!reachable, "Control flow falls through code end");
        Ok(())
    }

    fn check_variable_ranges(&self) -> Verified<(), H> {
        for variable in self.code.local_variables() {
            if !self.is_start(variable.start) {
                return Err(self.bad_table(format_args!("Illegal local variable table start_pc {}", variable.start)));
            }
            if !self.is_boundary(variable.end) {
                return Err(self
                    .bad_table(format_args!("Illegal local variable table length {}", variable.end - variable.start)));
            }
        }
        Ok(())
    }

    #[inline]
    fn check_handlers(&mut self, map: &StackMap, handlers: &mut [(Handler, Option<u32>)]) -> Verified<(), H> {
        for (handler, checked) in handlers {
            if handler.covers(self.bci) && checked.replace(self.locals_version) != Some(self.locals_version) {
                let (caught, target) = (self.caught_type(handler.catch_type), handler.target);
                require!(
                    self.fits(map, frame_at::<H>(map, target)?, Some(caught))?,
                    "Stack map does not match the one at exception handler {target}"
                );
            }
        }
        Ok(())
    }

    /// Whether the current frame is assignable to `stated`. With `caught`, that is the whole stack.
    fn fits(&mut self, map: &StackMap, stated: &MappedFrame, caught: Option<Type>) -> Verified<bool, H> {
        let stack = if caught.is_some() { caught.as_slice() } else { &self.frame.stack };
        if stack.len() != map.stack(stated).len() {
            return Ok(false);
        }
        let locals = map.locals(stated).iter().enumerate().map(|(index, to)| (self.frame.local(index), to));
        for (from, &to) in locals.chain(stack.iter().copied().zip(map.stack(stated))) {
            if !self.types.is_assignable(from, to)? {
                return Ok(false);
            }
        }
        Ok(stated.this_uninitialized || !self.frame.this_uninitialized)
    }

    fn adopt(&mut self, map: &StackMap, stated: &MappedFrame) {
        map.locals(stated).clone_into(&mut self.frame.locals);
        map.stack(stated).clone_into(&mut self.frame.stack);
        self.frame.this_uninitialized = stated.this_uninitialized;
        self.locals_version += 1;
    }
}

fn frame_at<H: Hierarchy>(map: &StackMap, target: u32) -> Verified<&MappedFrame, H> {
    map.at(target).ok_or_else(|| {
        refusal(format_args!(
            "Expecting a stackmap frame at branch target {}\nExpected stackmap frame at this location.",
            target as i32
        ))
    })
}

//! A method's instructions as the interpreter and the compiler see them: without `jsr` and `ret`.

use super::Instruction;
use super::decode::{Raw, decode, skip_straight, uses_subroutines};
use super::subroutines::Inlined;
use crate::{ClassFile, Code, Handler, Method};

/// Instructions are named by *position*. A position is the bci, unless the method has subroutines: then each call of
/// one has its own copy, and [`Body::original_bci`] leads back. The same method always gets the same positions.
pub struct Body<'a> {
    method: Method<'a>,
    code: Code<'a>,
    inlined: Option<Box<Inlined>>,
}

impl<'a> Body<'a> {
    /// The body of the method at this index; `None` if it is abstract or native.
    pub fn new(class: &'a ClassFile, method: u16) -> Option<Self> {
        let method = class.method(method);
        let code = method.code()?;
        let has_subroutines = class.version.major < 51 && uses_subroutines(code.bytes);
        Some(Self { method, code, inlined: has_subroutines.then(|| Box::new(Inlined::new(class, code))) })
    }

    #[inline]
    pub fn class(&self) -> &'a ClassFile {
        self.method.class()
    }

    #[inline]
    pub fn method(&self) -> Method<'a> {
        self.method
    }

    #[inline]
    pub fn code(&self) -> Code<'a> {
        self.code
    }

    #[inline]
    pub fn max_locals(&self) -> u16 {
        self.code.max_locals
    }

    #[inline]
    pub fn max_stack(&self) -> u16 {
        self.code.max_stack
    }

    /// Whether positions differ from bcis.
    #[inline]
    pub fn has_subroutines(&self) -> bool {
        self.inlined.is_some()
    }

    /// The position after the last instruction.
    #[inline]
    pub fn end(&self) -> u32 {
        self.inlined.as_ref().map_or(self.code.bytes.len(), |inlined| inlined.steps.len()) as u32
    }

    /// The instruction at `position`, and the next one's position.
    pub fn at(&self, position: u32) -> (Instruction<'_>, u32) {
        self.at_inline(position)
    }

    /// [`Body::at`] for a hot loop, whose own match on the instruction then merges with the decoder's.
    #[inline(always)]
    pub fn at_inline(&self, position: u32) -> (Instruction<'_>, u32) {
        match &self.inlined {
            Some(inlined) => (inlined.instruction(self.code.bytes, position), position + 1),
            None => match decode(self.code.bytes, position) {
                (Raw::Plain(instruction), next) => (instruction, next),
                (_, next) => (Instruction::Illegal, next),
            },
        }
    }

    /// Every instruction with its position.
    pub fn instructions(&self) -> impl Iterator<Item = (u32, Instruction<'_>)> {
        self.range(0, self.end())
    }

    /// Every branch, switch and monitor instruction with its position, and maybe others. It is quicker than decoding all.
    pub fn control_instructions(&self) -> impl Iterator<Item = (u32, Instruction<'_>)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let position = if self.has_subroutines() { next } else { skip_straight(self.code.bytes, next) };
            let instruction;
            (instruction, next) = (position < self.end()).then(|| self.at(position))?;
            Some((position, instruction))
        })
    }

    /// The instructions from `start` up to `end`, with their positions.
    pub fn range(&self, start: u32, end: u32) -> impl Iterator<Item = (u32, Instruction<'_>)> {
        let (mut position, end) = (start, end.min(self.end()));
        std::iter::from_fn(move || {
            (position < end).then(|| {
                let (instruction, next) = self.at(position);
                (std::mem::replace(&mut position, next), instruction)
            })
        })
    }

    #[inline]
    pub fn original_bci(&self, position: u32) -> u32 {
        self.inlined.as_ref().and_then(|inlined| inlined.steps.get(position as usize)).map_or(position, |step| step.bci)
    }

    /// Why the subroutines could not be inlined.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        self.inlined.as_ref()?.fault
    }

    /// Whether the instruction at `position` stands for a `jsr`'s push.
    pub(crate) fn pushes_return_address(&self, position: u32) -> bool {
        let step = self.inlined.as_ref().and_then(|inlined| inlined.steps.get(position as usize));
        step.is_some_and(|step| !step.is_link && matches!(decode(self.code.bytes, step.bci).0, Raw::Jsr(_)))
    }

    /// The exception handlers, in positions and in the order of matching.
    pub fn handlers(&self) -> impl Iterator<Item = Handler> + Clone {
        let (original, moved) = match &self.inlined {
            Some(inlined) => (0, &inlined.handlers[..]),
            None => (usize::MAX, &[][..]),
        };
        self.code.handlers().take(original).chain(moved.iter().copied())
    }
}

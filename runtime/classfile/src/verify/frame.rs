//! The types of the locals and the stack, and the checked ways to read and change them.

use super::types::Type;
use super::{Hierarchy, Verified, Verifier, VerifyFailure, refusal};
use crate::{Kind, Shuffle};

#[derive(Clone, Default)]
pub(super) struct Frame {
    /// Locals beyond the end are `Top`.
    pub locals: Vec<Type>,
    pub stack: Vec<Type>,
    /// Whether this is a constructor that has yet to call another.
    pub this_uninitialized: bool,
}

impl Frame {
    #[inline]
    pub fn local(&self, index: usize) -> Type {
        self.locals.get(index).copied().unwrap_or(Type::Top)
    }
}

pub(super) const BAD_OPERAND: &str = "Bad type on operand stack";

impl<H: Hierarchy> Verifier<'_, '_, H> {
    #[cold]
    pub fn mismatch(&self, headline: &str, found: Type, wanted: Option<Type>) -> Box<VerifyFailure<H::Error>> {
        let wanted = wanted.map_or("reference type".into(), |wanted| self.types.describe(wanted));
        refusal(format_args!("{headline}\nType {} is not assignable to {wanted}", self.types.describe(found)))
    }

    fn check_depth(&self) -> Verified<(), H> {
        require!(
            self.frame.stack.len() <= self.code.max_stack.into(),
            "Operand stack overflow\nExceeded max stack size."
        );
        Ok(())
    }

    #[inline]
    pub fn push(&mut self, value: Type) -> Verified<(), H> {
        self.frame.stack.push(value);
        if value.is_wide() {
            self.frame.stack.push(Type::High);
        }
        self.check_depth()
    }

    #[inline]
    fn pop_slot(&mut self) -> Verified<Type, H> {
        self.frame
            .stack
            .pop()
            .ok_or_else(|| refusal(format_args!("Operand stack underflow\nAttempt to pop empty stack.")))
    }

    /// Pops a value that is assignable to `wanted`, and returns its own type.
    #[inline]
    pub fn pop(&mut self, wanted: Type) -> Verified<Type, H> {
        let mut found = self.pop_slot()?;
        if wanted.is_wide() {
            if found != Type::High {
                return Err(self.mismatch(BAD_OPERAND, found, Some(wanted)));
            }
            found = self.pop_slot()?;
        }
        if self.types.is_assignable(found, wanted)? {
            Ok(found)
        } else {
            Err(self.mismatch(BAD_OPERAND, found, Some(wanted)))
        }
    }

    /// Pops a value of this kind. A reference may be uninitialised.
    #[inline]
    pub fn pop_kind(&mut self, kind: Kind) -> Verified<Type, H> {
        if kind != Kind::Reference {
            return self.pop(Type::of_kind(kind));
        }
        let found = self.pop_slot()?;
        if found.is_reference() { Ok(found) } else { Err(self.mismatch(BAD_OPERAND, found, None)) }
    }

    pub fn shuffle(&mut self, shuffle: Shuffle) -> Verified<(), H> {
        let (popped, _) = shuffle.pattern();
        let moved =
            if matches!(shuffle, Shuffle::Pop2 | Shuffle::Dup2 | Shuffle::Dup2X1 | Shuffle::Dup2X2) { 2 } else { 1 };
        for depth in 1..=popped {
            let slot = self.frame.stack.len().checked_sub(depth).map(|slot| self.frame.stack[slot]);
            require!(slot.is_some(), "Operand stack underflow\nAttempt to pop empty stack.");
            let splits_a_value = slot == Some(Type::High) && (depth == moved || depth == popped);
            require!(!splits_a_value && slot != Some(Type::Top), "{BAD_OPERAND}");
        }
        shuffle.apply(&mut self.frame.stack);
        self.check_depth()
    }

    #[inline]
    pub fn read_local(&self, kind: Kind, index: u16) -> Verified<Type, H> {
        let found = self.frame.local(index.into());
        let wanted = (kind != Kind::Reference).then(|| Type::of_kind(kind));
        if wanted.map_or(found.is_reference(), |wanted| found == wanted) {
            return Ok(found);
        }
        Err(self.mismatch("Bad local variable type", found, wanted))
    }

    pub fn write_local(&mut self, index: u16, value: Type) {
        let (index, locals) = (usize::from(index), &mut self.frame.locals);
        let end = index + 1 + usize::from(value.is_wide());
        if locals.len() < end {
            locals.resize(end, Type::Top);
        }
        // Overwriting half of a long or double spoils the other half.
        if index > 0 && locals[index - 1].is_wide() {
            locals[index - 1] = Type::Top;
        }
        if locals.get(end) == Some(&Type::High) {
            locals[end] = Type::Top;
        }
        locals[end - 1] = Type::High;
        locals[index] = value;
        self.locals_version += 1;
    }

    /// Marks every copy of an object as constructed.
    pub fn initialize(&mut self, uninitialized: Type, class: Type) {
        let Frame { locals, stack, this_uninitialized } = &mut self.frame;
        locals.iter_mut().chain(stack).filter(|slot| **slot == uninitialized).for_each(|slot| *slot = class);
        *this_uninitialized &= uninitialized != Type::UninitializedThis;
        self.locals_version += 1;
    }
}

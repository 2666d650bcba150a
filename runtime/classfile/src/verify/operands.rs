//! The static constraints (JVMS 4.9.1): what can be checked of an instruction without knowing the frame.

use super::types::Type;
use super::{Hierarchy, Verified, Verifier, refusal};
use crate::bytecode::{Raw, decode_all};
use crate::pool::tag;
use crate::{Instruction, InvokeKind, Kind, MethodDescriptor, Switch};

impl<H: Hierarchy> Verifier<'_, '_, H> {
    pub fn find_instructions(&mut self) -> Verified<(), H> {
        for (bci, raw, _) in decode_all(self.code.bytes) {
            self.bci = bci;
            if let Raw::Plain(Instruction::Illegal) = raw {
                const NEWARRAY: u8 = 188;
                const LAST_OPCODE: u8 = 201;
                return Err(match self.code.bytes[bci as usize..] {
                    [NEWARRAY, _, ..] => refusal(format_args!("Illegal newarray instruction")),
                    [opcode, ..] if opcode > LAST_OPCODE => refusal(format_args!("Bad instruction: {opcode:x}")),
                    _ => refusal(format_args!("Bad instruction")),
                });
            }
            self.starts.set(bci as usize, true);
        }
        self.bci = 0;
        Ok(())
    }

    pub fn is_start(&self, bci: u32) -> bool {
        self.starts.contains(bci as usize)
    }

    pub fn is_boundary(&self, bci: u32) -> bool {
        self.is_start(bci) || bci as usize == self.code.bytes.len()
    }

    pub fn caught_type(&mut self, catch_type: Option<u16>) -> Type {
        catch_type.map_or(Type::THROWABLE, |index| self.types.class_constant(index))
    }

    pub fn check_exception_table(&mut self) -> Verified<(), H> {
        for handler in self.code.handlers() {
            let checks = [
                ("start_pc", handler.start, self.is_start(handler.start)),
                ("end_pc", handler.end, self.is_boundary(handler.end)),
                ("handler_pc", handler.target, self.is_start(handler.target)),
            ];
            if let Some((what, bci, _)) = checks.into_iter().find(|&(_, _, legal)| !legal) {
                return Err(self.bad_table(format_args!("Illegal exception table {what} {bci}")));
            }
            let caught = self.caught_type(handler.catch_type);
            require!(
                self.types.is_assignable(caught, Type::THROWABLE)?,
                "Catch type is not a subclass of Throwable in exception handler {}",
                handler.target
            );
        }
        Ok(())
    }

    fn check_local_index(&self, index: u16, kind: Kind) -> Verified<(), H> {
        require!(
            u32::from(index) + u32::from(kind.slots()) <= self.code.max_locals.into(),
            "Local variable table overflow"
        );
        Ok(())
    }

    #[inline]
    pub fn check_operands(&mut self, instruction: &Instruction) -> Verified<(), H> {
        use Instruction::*;
        match *instruction {
            Load { kind, index } | Store { kind, index } => self.check_local_index(index, kind),
            Increment { index, .. } => self.check_local_index(index, Kind::Int),
            LoadConstant { index, wide } => self.check_loadable(index, wide),
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => {
                self.check_tag(index, |tag| tag == tag::FIELD)?;
                let holder = self.types.class_constant(self.class.member_class(index));
                require!(
                    holder.dimensions() == 0,
                    "Expecting reference to class in class {} at constant pool index {index}",
                    self.class.name().dotted()
                );
                Ok(())
            }
            Invoke { kind, index } => self.check_invoke(kind, index),
            New(index) => {
                require!(self.class_operand(index)?.dimensions() == 0, "Illegal new instruction");
                Ok(())
            }
            NewReferenceArray(index) => {
                require!(
                    self.class_operand(index)?.array().is_some(),
                    "Illegal anewarray instruction, array has more than 255 dimensions"
                );
                Ok(())
            }
            NewMultiArray { index, dimensions } => {
                let available = self.class_operand(index)?.dimensions();
                require!(available > 0, "Illegal constant pool index {index} in multianewarray instruction");
                require!(
                    (1..=available).contains(&dimensions),
                    "Illegal dimension in multianewarray instruction: {dimensions}"
                );
                Ok(())
            }
            CheckCast(index) | InstanceOf(index) => self.class_operand(index).map(drop),
            Switch(switch) => self.check_switch(switch),
            _ => Ok(()),
        }
    }

    fn check_tag(&self, index: u16, is_legal: impl Fn(u8) -> bool) -> Verified<(), H> {
        if is_legal(self.class.tag(index)) {
            return Ok(());
        }
        let class = self.class.name().dotted();
        require!(
            (1..self.class.constant_count()).contains(&index),
            "Illegal constant pool index {index} in class {class}"
        );
        Err(refusal(format_args!("Illegal type at constant pool entry {index} in class {class}")))
    }

    fn class_operand(&mut self, index: u16) -> Verified<Type, H> {
        self.check_tag(index, |tag| tag == tag::CLASS)?;
        Ok(self.types.class_constant(index))
    }

    fn check_loadable(&mut self, index: u16, wide: bool) -> Verified<(), H> {
        self.check_tag(index, |tag| match tag {
            tag::LONG | tag::DOUBLE => wide,
            tag::INTEGER | tag::FLOAT | tag::STRING | tag::METHOD_HANDLE | tag::METHOD_TYPE => !wide,
            tag::CLASS => !wide && self.class.version().major >= 49,
            _ => tag == tag::DYNAMIC,
        })?;
        require!(self.constant_type(index).is_wide() == wide, "Invalid type in ldc");
        Ok(())
    }

    fn check_invoke(&self, kind: InvokeKind, index: u16) -> Verified<(), H> {
        self.check_tag(index, |tag| match kind {
            InvokeKind::Interface => tag == tag::INTERFACE_METHOD,
            InvokeKind::Dynamic => tag == tag::INVOKE_DYNAMIC,
            InvokeKind::Virtual => tag == tag::METHOD,
            _ => tag == tag::METHOD || tag == tag::INTERFACE_METHOD && self.class.version().major >= 52,
        })?;
        let member = self.class.member_ref(index);
        let extra = |offset: usize| self.code.bytes[self.bci as usize + offset];
        if kind == InvokeKind::Interface {
            let slots = MethodDescriptor::new(member.descriptor).parameter_slots();
            require!(
                u16::from(extra(3)).checked_sub(1) == Some(slots),
                "Inconsistent args count operand in invokeinterface"
            );
            require!(extra(4) == 0, "Fourth operand byte of invokeinterface must be zero");
        } else if kind == InvokeKind::Dynamic {
            require!(extra(3) == 0 && extra(4) == 0, "Third and fourth operand bytes of invokedynamic must be zero");
        }
        let is_internal = member.name.as_bytes().starts_with(b"<");
        require!(
            !is_internal || kind == InvokeKind::Special && member.name == "<init>",
            "Illegal call to internal method"
        );
        Ok(())
    }

    fn check_switch(&self, switch: Switch) -> Verified<(), H> {
        let after_opcode = self.bci as usize + 1;
        let padding = &self.code.bytes[after_opcode..after_opcode.next_multiple_of(4)];
        require!(
            self.class.version().major >= 51 || padding.iter().all(|&byte| byte == 0),
            "Nonzero padding byte in lookupswitch or tableswitch"
        );
        require!(switch.cases().is_sorted_by(|left, right| left.0 < right.0), "Bad lookupswitch instruction");
        Ok(())
    }
}

//! The effects of field accesses and calls, with the rules for constructors and protected members.

use super::types::Type;
use super::{Hierarchy, Verified, Verifier, refusal};
use crate::reader::u16_at;
use crate::{InvokeKind, Kind, MemberRef};

impl<H: Hierarchy> Verifier<'_, '_, H> {
    /// The type of a field or dynamic constant.
    pub fn value_type(&mut self, index: u16) -> Type {
        self.types.signature(index).value.unwrap_or(Type::Top)
    }

    fn holder(&mut self, index: u16) -> Type {
        self.types.class_constant(self.class.member_class(index))
    }

    pub fn access_static(&mut self, index: u16, writes: bool) -> Verified<(), H> {
        let value = self.value_type(index);
        if writes { self.pop(value).map(drop) } else { self.push(value) }
    }

    pub fn get_field(&mut self, index: u16) -> Verified<(), H> {
        let (holder, value) = (self.holder(index), self.value_type(index));
        let receiver = self.pop(holder)?;
        self.check_protected(index, receiver, false)?;
        self.push(value)
    }

    pub fn put_field(&mut self, index: u16) -> Verified<(), H> {
        let (holder, value) = (self.holder(index), self.value_type(index));
        self.pop(value)?;
        // A constructor may set its own class's fields before it calls another.
        if self.frame.stack.last() == Some(&Type::UninitializedThis) && holder == self.types.this {
            let MemberRef { name, descriptor, .. } = self.class.member_ref(index);
            if self.class.fields().any(|field| field.name() == name && field.descriptor() == descriptor) {
                return self.pop(Type::UninitializedThis).map(drop);
            }
        }
        let receiver = self.pop(holder)?;
        self.check_protected(index, receiver, false)
    }

    fn check_protected(&mut self, index: u16, receiver: Type, is_method: bool) -> Verified<(), H> {
        if receiver == self.types.this {
            return Ok(());
        }
        let member = self.class.member_ref(index);
        if !self.types.is_protected_elsewhere(member, is_method)? {
            return Ok(());
        }
        // An array's `clone` is public.
        let clones_array = receiver.dimensions() > 0 && member.name == "clone" && self.holder(index) == Type::OBJECT;
        if clones_array || self.types.may_use_protected(receiver)? {
            return Ok(());
        }
        let headline = match is_method {
            true if member.name == "<init>" => "Bad access to protected <init> method",
            true => "Bad access to protected data in invokevirtual",
            false => "Bad access to protected data in getfield",
        };
        Err(self.mismatch(headline, receiver, Some(self.types.this)))
    }

    pub fn invoke(&mut self, kind: InvokeKind, index: u16) -> Verified<(), H> {
        let signature = self.types.signature(index);
        let constructs = kind == InvokeKind::Special && self.class.member_ref(index).name == "<init>";
        if kind == InvokeKind::Special && !constructs {
            self.check_special_holder(index)?;
        }
        for parameter in signature.parameters.rev() {
            self.pop(self.types.parameters[parameter as usize])?;
        }
        match kind {
            InvokeKind::Special if constructs => {
                self.construct(index)?;
                require!(signature.value.is_none(), "Return type must be void in <init> method");
            }
            InvokeKind::Special => drop(self.pop(self.types.this)?),
            InvokeKind::Virtual | InvokeKind::Interface => {
                let holder = self.holder(index);
                let receiver = self.pop(holder)?;
                if kind == InvokeKind::Virtual {
                    self.check_protected(index, receiver, true)?;
                }
            }
            InvokeKind::Static | InvokeKind::Dynamic => {}
        }
        signature.value.map_or(Ok(()), |result| self.push(result))
    }

    fn is_this_or_superclass(&mut self, holder: Type) -> bool {
        holder == self.types.this
            || self.class.super_class().is_some_and(|index| self.types.class_constant(index) == holder)
    }

    fn check_special_holder(&mut self, index: u16) -> Verified<(), H> {
        let holder = self.holder(index);
        if self.is_this_or_superclass(holder)
            || self.class.interfaces().any(|index| self.types.class_constant(index) == holder)
        {
            return Ok(());
        }
        require!(
            self.types.is_assignable(self.types.this, holder)?,
            "Bad invokespecial instruction: current class isn't assignable to reference class."
        );
        require!(
            !self.class.member_ref(index).is_interface,
            "Bad invokespecial instruction: interface method reference is in an indirect superinterface."
        );
        Ok(())
    }

    fn construct(&mut self, index: u16) -> Verified<(), H> {
        let holder = self.holder(index);
        let object = self.pop_kind(Kind::Reference)?;
        let class = match object {
            Type::UninitializedThis => {
                require!(self.is_this_or_superclass(holder), "Bad <init> method call");
                self.types.this
            }
            Type::Uninitialized(bci) => {
                let created = self.types.class_constant(u16_at(self.code.bytes, usize::from(bci) + 1));
                require!(created == holder, "Call to wrong <init> method");
                self.check_protected(index, holder, true)?;
                holder
            }
            _ => return Err(refusal(format_args!("Bad operand type when invoking <init>"))),
        };
        self.initialize(object, class);
        Ok(())
    }
}

//! Checks the constant pool (JVMS 4.4): first each entry, then what it refers to, then the names in it.

use super::names::is_legal_text;
use super::{Checked, Checker};
use crate::pool::tag;
use crate::reader::u16_at;
use crate::{Constant, HandleKind, MemberRef, Mutf8};

impl Checker<'_> {
    pub(super) fn constants(&self) -> Checked {
        let mut indices = 1..self.class.constant_count();
        indices.clone().try_for_each(|index| self.entry(index))?;
        indices.clone().try_for_each(|index| self.references(index))?;
        indices.try_for_each(|index| self.names(index))
    }

    /// Run after the class's flags are checked, so that a module is reported as one.
    pub(super) fn no_module_constants(&self) -> Checked {
        for tag in (1..self.class.constant_count()).rev().map(|index| self.class.tag(index)) {
            require!(self, !matches!(tag, tag::MODULE | tag::PACKAGE), "Unknown constant tag {tag} in class file");
        }
        Ok(())
    }

    fn entry(&self, index: u16) -> Checked {
        let tag = self.class.tag(index);
        let first_major = match tag {
            tag::UTF8 => {
                let legal = is_legal_text(self.class.utf8(index).as_bytes(), self.major);
                require!(self, legal, "Illegal UTF8 string in constant pool in class file");
                return Ok(());
            }
            tag::MODULE | tag::PACKAGE => {
                require!(self, self.major >= 53, "Unknown constant tag {tag} in class file");
                return Ok(());
            }
            tag::METHOD_HANDLE | tag::METHOD_TYPE | tag::INVOKE_DYNAMIC => 51,
            tag::DYNAMIC => 55,
            _ => return Ok(()),
        };
        require!(
            self,
            self.major >= first_major,
            "Class file version does not support constant tag {tag} in class file"
        );
        Ok(())
    }

    fn references(&self, index: u16) -> Checked {
        let (tag, data) = self.class.entry(index);
        let expect = |at: usize, wanted: u8| {
            let target = u16_at(data, at);
            require!(self, self.class.tag(target) == wanted, "Invalid constant pool index {target} in class file");
            Ok(())
        };
        match tag {
            tag::CLASS | tag::STRING | tag::METHOD_TYPE => expect(0, tag::UTF8),
            tag::FIELD | tag::METHOD | tag::INTERFACE_METHOD => {
                expect(0, tag::CLASS).and_then(|()| expect(2, tag::NAME_AND_TYPE))
            }
            tag::NAME_AND_TYPE => expect(0, tag::UTF8).and_then(|()| expect(2, tag::UTF8)),
            tag::DYNAMIC | tag::INVOKE_DYNAMIC => expect(2, tag::NAME_AND_TYPE),
            tag::METHOD_HANDLE => self.handle_target(index, HandleKind::from_number(data[0]), u16_at(data, 1)),
            _ => Ok(()),
        }
    }

    fn handle_target(&self, index: u16, kind: Option<HandleKind>, member: u16) -> Checked {
        require!(
            self,
            (1..self.class.constant_count()).contains(&member),
            "Invalid constant pool index {member} in class file"
        );
        let Some(kind) = kind else {
            return Err(self.fault(format_args!("Bad method handle kind at constant pool index {index} in class file")));
        };
        let tag = self.class.tag(member);
        let (legal, wanted) = match kind {
            HandleKind::InvokeInterface => (tag == tag::INTERFACE_METHOD, "an interface method"),
            HandleKind::InvokeStatic | HandleKind::InvokeSpecial if self.major >= 52 => {
                (matches!(tag, tag::METHOD | tag::INTERFACE_METHOD), "a method")
            }
            _ if kind.is_field() => (tag == tag::FIELD, "a field"),
            _ => (tag == tag::METHOD, "a method"),
        };
        if legal {
            return Ok(());
        }
        let mut error = self.fault(format_args!("Invalid constant pool index {member} in class file"));
        error.message += &format!(" (not {wanted})");
        Err(error)
    }

    fn names(&self, index: u16) -> Checked {
        let is_method = |descriptor: &Mutf8| descriptor.as_bytes().starts_with(b"(");
        match self.class.constant(index) {
            Constant::Class(name) => self.class_name(name)?,
            Constant::NameAndType { name, descriptor } => {
                for (at, text) in [(0, name), (2, descriptor)] {
                    let target = u16_at(self.class.entry(index).1, at);
                    require!(self, !text.is_empty(), "Illegal zero length constant pool entry at {target} in class");
                }
                if is_method(descriptor) {
                    self.method_name(name)?;
                    self.method_descriptor(name, descriptor)?;
                } else {
                    self.field_name(name)?;
                    self.field_descriptor(name, descriptor)?;
                }
            }
            Constant::Field(MemberRef { name, descriptor, .. }) | Constant::Dynamic { name, descriptor, .. }
                if is_method(descriptor) =>
            {
                return Err(self.illegal_descriptor("Field", name, descriptor));
            }
            Constant::Method(MemberRef { name, descriptor, .. })
            | Constant::InterfaceMethod(MemberRef { name, descriptor, .. })
            | Constant::InvokeDynamic { name, descriptor, .. }
                if !is_method(descriptor) =>
            {
                return Err(self.illegal_descriptor("Method", name, descriptor));
            }
            Constant::Method(MemberRef { name, descriptor, .. }) if name.as_bytes().starts_with(b"<") => {
                require!(
                    self,
                    name == "<init>",
                    "Bad method name at constant pool index {} in class file",
                    self.name_index(index)
                );
                self.initialiser_descriptor(name, descriptor)?;
            }
            Constant::MethodHandle { kind, member } if !kind.is_field() && kind != HandleKind::InvokeInterface => {
                let constructs = kind == HandleKind::NewInvokeSpecial;
                let (what, at) = (if constructs { "constructor" } else { "method" }, self.name_index(member));
                require!(
                    self,
                    (self.class.utf8(at) == "<init>") == constructs,
                    "Bad {what} name at constant pool index {at} in class file"
                );
            }
            Constant::MethodType(descriptor) => self.method_descriptor(Mutf8::new(b""), descriptor)?,
            _ => {}
        }
        Ok(())
    }

    fn name_index(&self, member: u16) -> u16 {
        u16_at(self.class.entry(u16_at(self.class.entry(member).1, 2)).1, 0)
    }
}

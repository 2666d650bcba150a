//! Checks fields and methods (JVMS 4.5 and 4.6).

use rustc_hash::FxHashSet;

use super::attributes::{Owner, is_table};
use super::{Checked, Checker};
use crate::attribute::Attribute;
use crate::pool::tag;
use crate::reader::{Reader, indices, u16_at};
use crate::{Kind, MethodDescriptor, Mutf8, ParseError, access};

const MAX_ARGUMENT_SLOTS: u16 = 255;

type NameAndDescriptor<'a> = (&'a Mutf8, &'a Mutf8);

impl<'a> Checker<'a> {
    pub(super) fn fields(&self, reader: &mut Reader<'a>) -> Checked {
        self.members(reader, "field", Self::field)
    }

    pub(super) fn methods(&self, reader: &mut Reader<'a>) -> Checked {
        self.members(reader, "method", Self::method)
    }

    fn members(
        &self,
        reader: &mut Reader<'a>,
        what: &str,
        check: impl Fn(&Self, &mut Reader<'a>) -> Checked<NameAndDescriptor<'a>>,
    ) -> Checked {
        let count = reader.u16()?;
        let mut seen = FxHashSet::with_capacity_and_hasher(count.into(), Default::default());
        for _ in 0..count {
            let (name, descriptor) = check(self, reader)?;
            require!(
                self,
                seen.insert((name, descriptor)),
                "Duplicate {what} name \"{name}\" with signature \"{descriptor}\" in class file"
            );
        }
        Ok(())
    }

    fn field(&self, reader: &mut Reader<'a>) -> Checked<NameAndDescriptor<'a>> {
        let (flags, name, descriptor) = (reader.u16()? & access::OF_FIELD, reader.u16()?, reader.u16()?);
        self.field_flags(flags)?;
        require!(self, self.is_utf8(name), "Invalid constant pool index {name} for field name in class file");
        let name = self.class.utf8(name);
        self.field_name(name)?;
        require!(
            self,
            self.is_utf8(descriptor),
            "Invalid constant pool index {descriptor} for field signature in class file"
        );
        let descriptor = self.class.utf8(descriptor);
        self.field_descriptor(name, descriptor)?;
        self.attributes(reader, Owner::Field, |attribute, contents, seen| {
            if attribute == Attribute::ConstantValue && flags & access::STATIC != 0 {
                require!(self, !seen.has(attribute), "Duplicate ConstantValue attribute in class file");
                self.constant_value(descriptor, contents)?;
            }
            Ok(())
        })?;
        Ok((name, descriptor))
    }

    fn constant_value(&self, descriptor: &Mutf8, contents: &[u8]) -> Checked {
        let (index, length) = (u16_at(contents, 0), contents.len());
        require!(self, length == 2, "Invalid ConstantValue field attribute length {length} in class file");
        let in_range = (1..self.class.constant_count()).contains(&index);
        require!(self, in_range, "Bad initial value index {index} in ConstantValue attribute in class file");
        let tag = self.class.tag(index);
        let wanted = match Kind::of(descriptor).stack_kind() {
            Kind::Int => tag::INTEGER,
            Kind::Long => tag::LONG,
            Kind::Float => tag::FLOAT,
            Kind::Double => tag::DOUBLE,
            _ => {
                require!(
                    self,
                    !descriptor.as_bytes().starts_with(b"["),
                    "Unable to set initial value {index} in class file"
                );
                require!(
                    self,
                    tag == tag::STRING && descriptor == "Ljava/lang/String;",
                    "Bad string initial value in class file"
                );
                tag::STRING
            }
        };
        require!(self, tag == wanted, "Inconsistent constant value type in class file");
        Ok(())
    }

    fn method(&self, reader: &mut Reader<'a>) -> Checked<NameAndDescriptor<'a>> {
        let (mut flags, name, descriptor) = (reader.u16()?, reader.u16()?, reader.u16()?);
        require!(self, self.is_utf8(name), "Illegal constant pool index {name} for method name in class file");
        let name = self.class.utf8(name);
        self.method_name(name)?;
        require!(
            self,
            self.is_utf8(descriptor),
            "Illegal constant pool index {descriptor} for method signature in class file"
        );
        let descriptor = self.class.utf8(descriptor);
        if name == "<clinit>" {
            require!(
                self,
                self.major < 51 || flags & access::STATIC != 0,
                "Method <clinit> is not static in class file"
            );
            flags = access::STATIC;
        } else {
            self.method_flags(flags, name)?;
        }
        require!(
            self,
            !(name == "<init>" && self.class.is_interface()),
            "Interface cannot have a method named <init> in class file"
        );
        self.initialiser_descriptor(name, descriptor)?;
        self.method_descriptor(name, descriptor)?;
        let slots =
            MethodDescriptor::new(descriptor).parameter_slots().saturating_add((flags & access::STATIC == 0).into());
        require!(self, slots <= MAX_ARGUMENT_SLOTS, "Too many arguments in method signature in class file");
        self.method_attributes(reader, flags & (access::NATIVE | access::ABSTRACT) == 0, slots)?;
        Ok((name, descriptor))
    }

    fn method_attributes(&self, reader: &mut Reader<'a>, has_code: bool, argument_slots: u16) -> Checked {
        let seen = self.attributes(reader, Owner::Method, |attribute, contents, seen| {
            match attribute {
                Attribute::Code => {
                    require!(self, has_code, "Code attribute in native or abstract methods in class file");
                    require!(self, !seen.has(attribute), "Multiple Code attributes in class file");
                    self.code(contents, argument_slots)?;
                }
                Attribute::Exceptions => {
                    require!(self, !seen.has(attribute), "Multiple Exceptions attributes in class file");
                    for index in indices(contents) {
                        require!(
                            self,
                            self.is_class(index),
                            "Exception name has bad type at constant pool {index} in class file"
                        );
                    }
                    require!(self, is_table(contents, 2), "Exceptions attribute has wrong length in class file");
                }
                Attribute::MethodParameters => {
                    require!(self, !seen.has(attribute), "Multiple MethodParameters attributes in class file");
                    let length = contents.len();
                    if contents.first().is_none_or(|&count| length != 1 + 4 * usize::from(count)) {
                        return Err(ParseError::format(format!(
                            "Invalid MethodParameters method attribute length {length} in class file"
                        )));
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
        require!(
            self,
            !has_code || seen.has(Attribute::Code),
            "Absent Code attribute in method that is not native or abstract in class file"
        );
        Ok(())
    }
}

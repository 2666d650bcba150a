//! Checks the attributes of the class itself (JVMS 4.7).

use rustc_hash::FxHashSet;

use super::attributes::{Owner, Seen, is_table};
use super::{Checked, Checker};
use crate::access;
use crate::attribute::Attribute::{self, *};
use crate::pool::tag;
use crate::reader::{Reader, indices, rows, u16_at};

impl<'a> Checker<'a> {
    pub(super) fn class_attributes(&self, reader: &mut Reader<'a>) -> Checked {
        let seen = self.attributes(reader, Owner::Class, |attribute, contents, seen| {
            self.class_attribute_is_allowed(attribute, seen)?;
            self.class_attribute(attribute, contents)
        })?;
        require!(
            self,
            seen.has(BootstrapMethods) || self.highest_bootstrap_method().is_none(),
            "Missing BootstrapMethods attribute in class file"
        );
        Ok(())
    }

    fn class_attribute_is_allowed(&self, attribute: Attribute, seen: Seen) -> Checked {
        let is_single = matches!(
            attribute,
            SourceFile
                | SourceDebugExtension
                | InnerClasses
                | EnclosingMethod
                | BootstrapMethods
                | NestHost
                | NestMembers
                | Record
                | PermittedSubclasses
        );
        require!(self, !(is_single && seen.has(attribute)), "Multiple {} attributes in class file", attribute.name());
        match attribute {
            NestHost => {
                require!(self, !seen.has(NestMembers), "Conflicting NestMembers and NestHost attributes in class file")
            }
            NestMembers => {
                require!(self, !seen.has(NestHost), "Conflicting NestHost and NestMembers attributes in class file")
            }
            PermittedSubclasses => require!(
                self,
                self.class.flags() & access::FINAL == 0,
                "PermittedSubclasses attribute in final class in class file"
            ),
            _ => {}
        }
        Ok(())
    }

    fn class_attribute(&self, attribute: Attribute, contents: &'a [u8]) -> Checked {
        let (name, length, first) = (attribute.name(), contents.len(), u16_at(contents, 0));
        match attribute {
            SourceFile => {
                require!(self, length == 2, "Wrong SourceFile attribute length in class file");
                require!(
                    self,
                    self.is_utf8(first),
                    "Invalid SourceFile attribute at constant pool index {first} in class file"
                );
            }
            EnclosingMethod => {
                require!(self, length == 4, "Wrong EnclosingMethod attribute length {length} in class file");
                require!(self, first != 0, "Invalid class index in EnclosingMethod attribute in class file");
                require!(
                    self,
                    self.is_class(first),
                    "Invalid or out-of-bounds class index in EnclosingMethod attribute in class file"
                );
                let method = u16_at(contents, 2);
                let legal = method == 0 || self.class.tag(method) == tag::NAME_AND_TYPE;
                require!(
                    self,
                    legal,
                    "Invalid or out-of-bounds method index in EnclosingMethod attribute in class file"
                );
            }
            NestHost => {
                require!(self, length == 2, "Wrong NestHost attribute length in class file");
                require!(
                    self,
                    self.is_class(first),
                    "Nest-host class_info_index {first} has bad constant type in class file"
                );
            }
            NestMembers | PermittedSubclasses => {
                let what = if attribute == NestMembers { "Nest member" } else { "Permitted subclass" };
                for index in indices(contents) {
                    require!(
                        self,
                        self.is_class(index),
                        "{what} class_info_index {index} has bad constant type in class file"
                    );
                }
                require!(self, is_table(contents, 2), "Wrong {name} attribute length in class file");
            }
            InnerClasses => self.inner_classes(contents)?,
            BootstrapMethods => self.bootstrap_methods(contents)?,
            Record => self.record(contents)?,
            _ => {}
        }
        Ok(())
    }

    fn inner_classes(&self, table: &[u8]) -> Checked {
        let mut seen = FxHashSet::default();
        for [inner, outer, name, flags] in rows(table) {
            require!(self, self.is_class(inner), "inner_class_info_index {inner} has bad constant type in class file");
            require!(
                self,
                outer == 0 || self.is_class(outer),
                "outer_class_info_index {outer} has bad constant type in class file"
            );
            require!(self, !self.is_array(outer), "Outer class is an array class in class file");
            require!(
                self,
                name == 0 || self.is_utf8(name),
                "inner_name_index {name} has bad constant type in class file"
            );
            require!(self, inner != outer, "Class is both outer and inner class in class file");
            self.class_flags(flags, access::OF_INNER_CLASS)?;
            let is_new = seen.insert([inner, outer, name, flags & access::OF_INNER_CLASS]);
            require!(self, is_new || self.major < 49, "Duplicate entry in InnerClasses attribute in class file");
        }
        let whole =
            if self.major < 49 { rows::<4>(table).len() == usize::from(u16_at(table, 0)) } else { is_table(table, 8) };
        require!(self, whole, "Wrong InnerClasses attribute length in class file");
        Ok(())
    }

    fn highest_bootstrap_method(&self) -> Option<u16> {
        let entries = (1..self.class.constant_count()).map(|index| self.class.entry(index));
        entries
            .filter(|&(tag, _)| matches!(tag, tag::DYNAMIC | tag::INVOKE_DYNAMIC))
            .map(|(_, data)| u16_at(data, 0))
            .max()
    }

    fn bootstrap_methods(&self, table: &[u8]) -> Checked {
        require!(self, table.len() >= 2, "Invalid BootstrapMethods attribute length {} in class file", table.len());
        let mut reader = Reader::new(table, 0);
        let count = reader.u16()?;
        require!(self, self.highest_bootstrap_method() < Some(count), "Short length on BootstrapMethods in class file");
        let mut next = || {
            let message = format_args!(
                "Invalid BootstrapMethods num_bootstrap_methods or num_bootstrap_arguments value in class file"
            );
            reader.u16().map_err(|_| self.fault(message))
        };
        for _ in 0..count {
            let handle = next()?;
            require!(
                self,
                self.class.tag(handle) == tag::METHOD_HANDLE,
                "bootstrap_method_index {handle} has bad constant type in class file"
            );
            for _ in 0..next()? {
                let argument = next()?;
                let loadable =
                    matches!(self.class.tag(argument), tag::INTEGER..=tag::STRING | tag::METHOD_HANDLE..=tag::DYNAMIC);
                require!(self, loadable, "argument_index {argument} has bad constant type in class file");
            }
        }
        require!(self, reader.position == table.len(), "Bad length on BootstrapMethods in class file");
        Ok(())
    }

    fn record(&self, table: &'a [u8]) -> Checked {
        let mut reader = Reader::new(table, 0);
        for _ in 0..reader.u16()? {
            let (name, descriptor) = (reader.u16()?, reader.u16()?);
            require!(
                self,
                self.is_utf8(name),
                "Invalid constant pool index {name} for name in Record attribute in class file"
            );
            self.field_name(self.class.utf8(name))?;
            require!(
                self,
                self.is_utf8(descriptor),
                "Invalid constant pool index {descriptor} for descriptor in Record attribute in class file"
            );
            self.field_descriptor(self.class.utf8(name), self.class.utf8(descriptor))?;
            self.attributes(&mut reader, Owner::Component, |_, _, _| Ok(()))?;
        }
        require!(self, reader.position == table.len(), "Record attribute has wrong length in class file");
        Ok(())
    }
}

//! Walks an attribute table, and checks the attributes that several kinds of declaration share.

use super::{Checked, Checker};
use crate::attribute::Attribute::{self, *};
use crate::reader::{Reader, u16_at};

/// What an attribute table belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Class,
    Field,
    Method,
    Code,
    Component,
}

/// The kinds of attribute met so far in one table.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen(u32);

impl Seen {
    pub fn has(self, attribute: Attribute) -> bool {
        self.0 >> attribute as u32 & 1 != 0
    }
}

/// Whether `contents` is exactly a two-byte count and that many rows.
pub(super) fn is_table(contents: &[u8], row_size: usize) -> bool {
    contents.len() == 2 + row_size * usize::from(u16_at(contents, 0))
}

impl<'a> Checker<'a> {
    /// Calls `check` with each known attribute, its contents, and the attributes before it.
    pub(super) fn attributes(
        &self,
        reader: &mut Reader<'a>,
        owner: Owner,
        mut check: impl FnMut(Attribute, &'a [u8], Seen) -> Checked,
    ) -> Checked<Seen> {
        let mut seen = Seen::default();
        for _ in 0..reader.u16()? {
            let (name, length) = (reader.u16()?, reader.u32()?);
            match owner {
                _ if self.is_utf8(name) => {}
                Owner::Class => {
                    require!(self, false, "Attribute name has bad constant pool index {name} in class file")
                }
                Owner::Field => require!(self, false, "Invalid field attribute index {name} in class file"),
                Owner::Method => require!(self, false, "Invalid method attribute name index {name} in class file"),
                Owner::Code => require!(self, false, "Invalid code attribute name index {name} in class file"),
                Owner::Component => require!(self, false, "Invalid Record attribute name index {name} in class file"),
            }
            let contents = reader.take(length as usize)?;
            if let Some(attribute) = Attribute::recognise(self.class.utf8(name), self.major) {
                if owner != Owner::Code {
                    self.shared_attribute(owner, attribute, contents, seen.has(attribute))?;
                }
                check(attribute, contents, seen)?;
                seen.0 |= 1 << attribute as u32;
            }
        }
        Ok(seen)
    }

    fn shared_attribute(&self, owner: Owner, attribute: Attribute, contents: &[u8], repeated: bool) -> Checked {
        let (name, length) = (attribute.name(), contents.len());
        let (whose, kind) = match owner {
            Owner::Field => (" for field", "field"),
            Owner::Method => (" for method", "method"),
            Owner::Component => (" for Record component", "Record component"),
            Owner::Class | Owner::Code => ("", "classfile"),
        };
        let is_single = match attribute {
            Signature
            | RuntimeVisibleAnnotations
            | RuntimeInvisibleAnnotations
            | RuntimeVisibleTypeAnnotations
            | RuntimeInvisibleTypeAnnotations => true,
            RuntimeVisibleParameterAnnotations | RuntimeInvisibleParameterAnnotations | AnnotationDefault => {
                owner == Owner::Method
            }
            _ => false,
        };
        require!(self, !(is_single && repeated), "Multiple {name} attributes{whose} in class file");
        match attribute {
            Synthetic | Deprecated if owner != Owner::Component => {
                require!(self, length == 0, "Invalid {name} {kind} attribute length {length} in class file");
            }
            Signature => {
                let index = u16_at(contents, 0);
                match owner {
                    _ if length == 2 => {}
                    Owner::Class => require!(self, false, "Wrong Signature attribute length {length} in class file"),
                    Owner::Field => {
                        require!(self, false, "Wrong size {length} for field's Signature attribute in class file")
                    }
                    _ => require!(self, false, "Invalid Signature attribute length {length} in class file"),
                }
                require!(
                    self,
                    self.is_utf8(index) || owner != Owner::Class,
                    "Invalid constant pool index {index} in Signature attribute in class file"
                );
                require!(
                    self,
                    self.is_utf8(index),
                    "Invalid Signature attribute at constant pool index {index} in class file"
                );
            }
            _ => {}
        }
        Ok(())
    }
}

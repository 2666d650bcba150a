//! Checks a `Code` attribute and its tables (JVMS 4.7.3). The instructions are the verifier's business.

use super::attributes::{Owner, is_table};
use super::{Checked, Checker};
use crate::attribute::Attribute;
use crate::reader::{Reader, rows};
use crate::{Kind, ParseError};

#[derive(Clone, Copy)]
struct Limits {
    code_length: u32,
    max_locals: u16,
}

/// What identifies a row of a local variable table: start, length, name and slot.
type Variable = [u16; 4];

impl<'a> Checker<'a> {
    pub(super) fn code(&self, contents: &'a [u8], argument_slots: u16) -> Checked {
        // Reads on past the stated length, so that a wrong length is reported as one.
        let start = self.class.offset_of(contents);
        let mut reader = Reader::new(self.class.bytes(), start);
        let (_max_stack, max_locals, code_length) = (reader.u16()?, reader.u16()?, reader.u32()?);
        require!(self, argument_slots <= max_locals, "Arguments can't fit into locals in class file");
        require!(self, (1..=0xffff).contains(&code_length), "Invalid method Code length {code_length} in class file");
        reader.take(code_length as usize)?;
        self.handlers(&mut reader, code_length)?;
        let limits = Limits { code_length, max_locals };
        let (mut variables, mut generic_variables) = (Vec::new(), Vec::new());
        self.attributes(&mut reader, Owner::Code, |attribute, table, seen| match attribute {
            Attribute::LineNumberTable => self.line_numbers(table, code_length),
            Attribute::LocalVariableTable => self.variables(attribute, table, limits, &mut variables),
            Attribute::LocalVariableTypeTable => self.variables(attribute, table, limits, &mut generic_variables),
            Attribute::StackMapTable if seen.has(attribute) => {
                Err(self.fault(format_args!("Multiple StackMapTable attributes in class file")))
            }
            _ => Ok(()),
        })?;
        require!(self, reader.position - start == contents.len(), "Code segment has wrong length in class file");
        self.match_variables(variables, generic_variables)
    }

    fn handlers(&self, reader: &mut Reader, code_length: u32) -> Checked {
        for _ in 0..reader.u16()? {
            let (start, end, target, class) = (reader.u16()?, reader.u16()?, reader.u16()?, reader.u16()?);
            require!(self, start < end && u32::from(end) <= code_length, "Illegal exception table range in class file");
            require!(self, u32::from(target) < code_length, "Illegal exception table handler in class file");
            require!(
                self,
                class == 0 || self.is_class(class),
                "Catch type in exception table has bad constant type in class file"
            );
        }
        Ok(())
    }

    fn line_numbers(&self, table: &[u8], code_length: u32) -> Checked {
        require!(self, is_table(table, 4), "LineNumberTable attribute has wrong length in class file");
        require!(
            self,
            rows(table).all(|[start, _]| u32::from(start) < code_length),
            "Invalid pc in LineNumberTable in class file"
        );
        Ok(())
    }

    fn variables(&self, attribute: Attribute, table: &[u8], limits: Limits, found: &mut Vec<Variable>) -> Checked {
        let what = attribute.name();
        require!(self, is_table(table, 10), "{what} has wrong length in class file");
        for [start, length, name, descriptor, slot] in rows(table) {
            require!(self, u32::from(start) < limits.code_length, "Invalid start_pc {start} in {what} in class file");
            require!(
                self,
                u32::from(start) + u32::from(length) <= limits.code_length,
                "Invalid length {length} in {what} in class file"
            );
            require!(self, self.is_utf8(name), "Name index {name} in {what} has bad constant type in class file");
            require!(
                self,
                self.is_utf8(descriptor),
                "Signature index {descriptor} in {what} has bad constant type in class file"
            );
            self.field_name(self.class.utf8(name))?;
            let mut slots = 1;
            if attribute == Attribute::LocalVariableTable {
                self.field_descriptor(self.class.utf8(name), self.class.utf8(descriptor))?;
                slots = Kind::of(self.class.utf8(descriptor)).slots();
            }
            require!(
                self,
                slot.checked_add(slots).is_some_and(|end| end <= limits.max_locals),
                "Invalid index {slot} in {what} in class file"
            );
            found.push([start, length, name, slot]);
        }
        Ok(())
    }

    fn match_variables(&self, mut variables: Vec<Variable>, mut generic: Vec<Variable>) -> Checked {
        if variables.is_empty() || self.major < 49 {
            return Ok(());
        }
        for (what, table) in [("LocalVariableTable", &mut variables), ("LocalVariableTypeTable", &mut generic)] {
            table.sort_unstable();
            for pair in table.windows(2) {
                require!(
                    self,
                    pair[0] != pair[1],
                    "Duplicated {what} attribute entry for '{}' in class file",
                    self.class.utf8(pair[0][2])
                );
            }
        }
        let Some(unmatched) = generic.iter().find(|variable| variables.binary_search(variable).is_err()) else {
            return Ok(());
        };
        let (name, class) = (self.class.utf8(unmatched[2]), self.name);
        Err(ParseError::format(format!("LVTT entry for '{name}' in class file {class} does not match any LVT entry")))
    }
}

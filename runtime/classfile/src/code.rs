//! A view of a method's `Code` attribute.

use crate::attribute::{Attribute, Attributes};
use crate::error::Truncated;
use crate::reader::{Reader, optional, rows, tail, u16_at};
use crate::{ClassFile, Mutf8};

#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytes: &'a [u8],
    class: &'a ClassFile,
    /// The exception table, then the attributes.
    tables: &'a [u8],
}

/// An exception handler. It covers `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    /// A class constant; `None` catches everything.
    pub catch_type: Option<u16>,
}

impl Handler {
    #[inline]
    pub fn covers(&self, position: u32) -> bool {
        (self.start..self.end).contains(&position)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalVariable<'a> {
    pub start: u32,
    pub end: u32,
    pub name: &'a Mutf8,
    pub descriptor: &'a Mutf8,
    pub slot: u16,
}

impl<'a> Code<'a> {
    #[inline]
    pub(crate) fn read(class: &'a ClassFile, contents: &'a [u8]) -> Result<Self, Truncated> {
        let mut reader = Reader::new(contents, 0);
        let (max_stack, max_locals, length) = (reader.u16()?, reader.u16()?, reader.u32()?);
        let bytes = reader.take(length as usize)?;
        Ok(Self { max_stack, max_locals, bytes, class, tables: tail(contents, reader.position) })
    }

    /// The exception table, in the order of matching.
    pub fn handlers(&self) -> impl ExactSizeIterator<Item = Handler> + Clone + use<'a> {
        rows(self.tables).map(|[start, end, target, class]| Handler {
            start: start.into(),
            end: end.into(),
            target: target.into(),
            catch_type: optional(class),
        })
    }

    fn attributes(&self) -> Attributes<'a> {
        Attributes { class: self.class, bytes: tail(self.tables, 2 + 8 * usize::from(u16_at(self.tables, 0))) }
    }

    /// The source line: of the first row that starts at `bci`, or else of the last of the nearest rows before it.
    pub fn line_at(&self, bci: u32) -> Option<u16> {
        let mut best = None;
        for [start, line] in self.attributes().all(Attribute::LineNumberTable).flat_map(rows) {
            if u32::from(start) == bci {
                return Some(line);
            }
            if u32::from(start) < bci && best.is_none_or(|(nearest, _)| start >= nearest) {
                best = Some((start, line));
            }
        }
        best.map(|(_, line)| line)
    }

    pub fn local_variables(&self) -> impl Iterator<Item = LocalVariable<'a>> + use<'a> {
        let class = self.class;
        self.attributes().all(Attribute::LocalVariableTable).flat_map(rows).map(
            move |[start, length, name, descriptor, slot]| LocalVariable {
                start: start.into(),
                end: u32::from(start) + u32::from(length),
                name: class.utf8(name),
                descriptor: class.utf8(descriptor),
                slot,
            },
        )
    }

    /// The contents of `StackMapTable`.
    pub fn stack_map(&self) -> Option<&'a [u8]> {
        self.attributes().find(Attribute::StackMapTable)
    }
}

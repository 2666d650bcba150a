//! Expands a `StackMapTable` (JVMS 4.7.4) into frames.

use std::ops::Range;

use super::types::Type;
use super::{Hierarchy, STACK_MAPS, Verified, Verifier, VerifyFailure, refusal};
use crate::Instruction;
use crate::bytecode::{Raw, decode};
use crate::error::Truncated;
use crate::pool::tag;
use crate::reader::Reader;

/// The ranges index [`StackMap::slots`]. Frames with the same locals share them.
#[derive(Clone)]
pub(super) struct MappedFrame {
    pub bci: u32,
    locals: Range<usize>,
    stack: Range<usize>,
    pub this_uninitialized: bool,
}

#[derive(Default)]
pub(super) struct StackMap {
    pub frames: Vec<MappedFrame>,
    slots: Vec<Type>,
}

impl StackMap {
    pub fn at(&self, bci: u32) -> Option<&MappedFrame> {
        self.frames.binary_search_by_key(&bci, |frame| frame.bci).ok().map(|index| &self.frames[index])
    }

    pub fn locals(&self, frame: &MappedFrame) -> &[Type] {
        &self.slots[frame.locals.clone()]
    }

    pub fn stack(&self, frame: &MappedFrame) -> &[Type] {
        &self.slots[frame.stack.clone()]
    }
}

fn bad<E>(what: &str) -> Box<VerifyFailure<E>> {
    Box::new(VerifyFailure::ClassFormat(format!("StackMapTable format error: {what}")))
}

impl<E> From<Truncated> for Box<VerifyFailure<E>> {
    fn from(_: Truncated) -> Self {
        bad("access beyond the end of attribute")
    }
}

impl<H: Hierarchy> Verifier<'_, '_, H> {
    /// The frame must be the one at the method's entry.
    pub fn read_stack_map(&mut self) -> Verified<StackMap, H> {
        let Some(bytes @ [_, ..]) = self.code.stack_map() else { return Ok(StackMap::default()) };
        let mut reader = Reader::new(bytes, 0);
        let count = reader.u16()?;
        let mut map = StackMap { frames: Vec::with_capacity(count.into()), slots: self.frame.locals.clone() };
        let (mut locals, mut next_bci) = (0..map.slots.len(), 0);
        for _ in 0..count {
            let (delta, stack) = self.read_frame(&mut reader, &mut map.slots, &mut locals)?;
            let bci = next_bci + u32::from(delta);
            require!(self.is_start(bci), "StackMapTable error: bad offset");
            let this_uninitialized = map.slots[locals.clone()].contains(&Type::UninitializedThis);
            map.frames.push(MappedFrame { bci, locals: locals.clone(), stack, this_uninitialized });
            next_bci = bci + 1;
        }
        if reader.position == bytes.len() { Ok(map) } else { Err(bad("wrong attribute size")) }
    }

    /// A well-formed map that does not fit the code. The first version falls back on inference for this too.
    fn misfit(&self, what: &str) -> Box<VerifyFailure<H::Error>> {
        let fault = format_args!("StackMapTable format error: {what}");
        if self.class.version().major == STACK_MAPS { refusal(fault) } else { self.bad_table(fault) }
    }

    /// Updates `locals`, and returns the offset delta and the stack.
    fn read_frame(
        &mut self,
        reader: &mut Reader,
        slots: &mut Vec<Type>,
        locals: &mut Range<usize>,
    ) -> Verified<(u16, Range<usize>), H> {
        let form = reader.u8()?;
        let delta = match form {
            0..128 => u16::from(form % 64),
            128..247 => return Err(bad("reserved frame type")),
            _ => reader.u16()?,
        };
        let mut stack_count = 0;
        match form {
            64..128 | 247 => stack_count = 1,
            248..=250 => {
                for _ in form..251 {
                    let last = *slots[locals.clone()].last().ok_or_else(|| bad("bad chop"))?;
                    locals.end -= 1 + usize::from(last == Type::High);
                }
            }
            252..=254 => {
                if locals.end != slots.len() {
                    let start = slots.len();
                    slots.extend_from_within(locals.clone());
                    locals.start = start;
                }
                locals.end = self.read_types(reader, slots, u16::from(form - 251))?.end;
            }
            255 => {
                let count = reader.u16()?;
                *locals = self.read_types(reader, slots, count)?;
                stack_count = reader.u16()?;
            }
            _ => {}
        }
        let stack = self.read_types(reader, slots, stack_count)?;
        if locals.len() > self.code.max_locals.into() || stack.len() > self.code.max_stack.into() {
            return Err(self.misfit("bad type array size"));
        }
        Ok((delta, stack))
    }

    fn read_types(&mut self, reader: &mut Reader, slots: &mut Vec<Type>, count: u16) -> Verified<Range<usize>, H> {
        let start = slots.len();
        for _ in 0..count {
            slots.extend(self.read_type(reader)?.slots());
        }
        Ok(start..slots.len())
    }

    fn read_type(&mut self, reader: &mut Reader) -> Verified<Type, H> {
        const SIMPLE: [Type; 7] =
            [Type::Top, Type::Int, Type::Float, Type::Double, Type::Long, Type::Null, Type::UninitializedThis];
        match reader.u8()? {
            form @ 0..7 => Ok(SIMPLE[usize::from(form)]),
            7 => match reader.u16()? {
                index if self.class.tag(index) == tag::CLASS => Ok(self.types.class_constant(index)),
                _ => Err(bad("bad class index")),
            },
            8 => {
                let bci = reader.u16()?;
                let creates = matches!(decode(self.code.bytes, bci.into()).0, Raw::Plain(Instruction::New(_)));
                if creates && self.is_start(bci.into()) {
                    Ok(Type::Uninitialized(bci))
                } else {
                    Err(self.misfit("bad offset for Uninitialized"))
                }
            }
            _ => Err(bad("bad verification type")),
        }
    }
}

//! The encoding of instructions (JVMS chapter 6).

use super::{BinaryOp, Condition, Instruction, InvokeKind, Shuffle, Switch};
use crate::Kind::{self, Boolean, Byte, Char, Double, Float, Int, Long, Reference, Short, Void};
use crate::error::Truncated;
use crate::reader::Reader;

/// An instruction as the class file has it.
#[derive(Clone, Copy)]
pub(crate) enum Raw<'a> {
    Plain(Instruction<'a>),
    Jsr(u32),
    Ret(u16),
}

/// The order of kinds within most families of opcodes.
const KINDS: [Kind; 8] = [Int, Long, Float, Double, Reference, Byte, Char, Short];

/// The instruction at `bci` and where the next one starts. A malformed one is `Illegal` and ends the code.
#[inline(always)]
pub(crate) fn decode(code: &[u8], bci: u32) -> (Raw<'_>, u32) {
    let mut reader = Reader::new(code, bci as usize);
    match read(&mut reader, bci) {
        Ok(raw) => (raw, reader.position as u32),
        Err(Truncated) => (Raw::Plain(Instruction::Illegal), code.len() as u32),
    }
}

/// The length of an instruction that neither jumps nor uses a monitor, and zero for the rest and for `wide`.
const STRAIGHT_LENGTHS: [u8; 256] = {
    let (mut lengths, mut opcode) = ([0; 256], 0);
    while opcode < lengths.len() {
        lengths[opcode] = match opcode {
            16 | 18 | 21..=25 | 54..=58 | 188 => 2,
            17 | 19 | 20 | 132 | 178..=184 | 187 | 189 | 192 | 193 => 3,
            197 => 4,
            185 | 186 => 5,
            153..=171 | 194.. => 0,
            _ => 1,
        };
        opcode += 1;
    }
    lengths
};

/// The bci of the first instruction from `bci` on that may jump or use a monitor, or one past the code.
#[inline]
pub(crate) fn skip_straight(code: &[u8], mut bci: u32) -> u32 {
    while let Some(length @ 1..) = code.get(bci as usize).map(|&opcode| STRAIGHT_LENGTHS[usize::from(opcode)]) {
        bci += u32::from(length);
    }
    bci
}

pub(crate) fn uses_subroutines(code: &[u8]) -> bool {
    let mut bci = skip_straight(code, 0);
    while (bci as usize) < code.len() {
        let (Raw::Plain(_), next) = decode(code, bci) else { return true };
        bci = skip_straight(code, next);
    }
    false
}

/// Each instruction with its bci and the next one's.
pub(crate) fn decode_all(code: &[u8]) -> impl Iterator<Item = (u32, Raw<'_>, u32)> {
    let mut bci = 0;
    std::iter::from_fn(move || {
        ((bci as usize) < code.len()).then(|| {
            let (raw, next) = decode(code, bci);
            (std::mem::replace(&mut bci, next), raw, next)
        })
    })
}

#[inline(always)]
fn read<'a>(reader: &mut Reader<'a>, bci: u32) -> Result<Raw<'a>, Truncated> {
    use BinaryOp::*;
    use Instruction as I;
    let opcode = reader.u8()?;
    let from = |first: u8| usize::from(opcode - first);
    let near = |reader: &mut Reader| Ok(bci.wrapping_add(reader.u16()? as i16 as u32));
    Ok(Raw::Plain(match opcode {
        0 => I::Nop,
        1 => I::ConstNull,
        2..=8 => I::ConstInt(i32::from(opcode) - 3),
        9..=10 => I::ConstLong(from(9) as i64),
        11..=13 => I::ConstFloat(from(11) as f32),
        14..=15 => I::ConstDouble(from(14) as f64),
        16 => I::ConstInt((reader.u8()? as i8).into()),
        17 => I::ConstInt((reader.u16()? as i16).into()),
        18 => I::LoadConstant { index: reader.u8()?.into(), wide: false },
        19..=20 => I::LoadConstant { index: reader.u16()?, wide: opcode == 20 },
        21..=25 => I::Load { kind: KINDS[from(21)], index: reader.u8()?.into() },
        26..=45 => I::Load { kind: KINDS[from(26) / 4], index: from(26) as u16 % 4 },
        46..=53 => I::ArrayLoad(KINDS[from(46)]),
        54..=58 => I::Store { kind: KINDS[from(54)], index: reader.u8()?.into() },
        59..=78 => I::Store { kind: KINDS[from(59) / 4], index: from(59) as u16 % 4 },
        79..=86 => I::ArrayStore(KINDS[from(79)]),
        87..=95 => {
            use Shuffle::*;
            I::Shuffle([Pop, Pop2, Dup, DupX1, DupX2, Dup2, Dup2X1, Dup2X2, Swap][from(87)])
        }
        96..=115 => I::Binary { op: [Add, Sub, Mul, Div, Rem][from(96) / 4], kind: KINDS[from(96) % 4] },
        116..=119 => I::Negate(KINDS[from(116)]),
        120..=131 => I::Binary { op: [Shl, Shr, Ushr, And, Or, Xor][from(120) / 2], kind: KINDS[from(120) % 2] },
        132 => I::Increment { index: reader.u8()?.into(), amount: (reader.u8()? as i8).into() },
        133..=144 => {
            // Each of the four kinds converts to the other three, in order.
            let (source, other) = (from(133) / 3, from(133) % 3);
            I::Convert { from: KINDS[source], to: KINDS[other + usize::from(other >= source)] }
        }
        145..=147 => I::Convert { from: Int, to: [Byte, Char, Short][from(145)] },
        148..=152 => {
            I::Compare { kind: [Long, Float, Float, Double, Double][from(148)], unordered: [1, -1][from(148) % 2] }
        }
        153..=158 => I::If { kind: Int, cond: Condition::ALL[from(153)], target: near(reader)? },
        159..=164 => I::IfCompare { kind: Int, cond: Condition::ALL[from(159)], target: near(reader)? },
        165..=166 => I::IfCompare { kind: Reference, cond: Condition::ALL[from(165)], target: near(reader)? },
        167 => I::Goto(near(reader)?),
        168 => return Ok(Raw::Jsr(near(reader)?)),
        169 => return Ok(Raw::Ret(reader.u8()?.into())),
        170..=171 => I::Switch(read_switch(reader, bci, opcode == 170)?),
        172..=176 => I::Return(KINDS[from(172)]),
        177 => I::Return(Void),
        178 => I::GetStatic(reader.u16()?),
        179 => I::PutStatic(reader.u16()?),
        180 => I::GetField(reader.u16()?),
        181 => I::PutField(reader.u16()?),
        182..=186 => {
            use InvokeKind::*;
            let index = reader.u16()?;
            reader.take(if opcode >= 185 { 2 } else { 0 })?;
            I::Invoke { kind: [Virtual, Special, Static, Interface, Dynamic][from(182)], index }
        }
        187 => I::New(reader.u16()?),
        188 => {
            let kinds = [Boolean, Char, Float, Double, Byte, Short, Int, Long];
            I::NewPrimitiveArray(*kinds.get(usize::from(reader.u8()?).wrapping_sub(4)).ok_or(Truncated)?)
        }
        189 => I::NewReferenceArray(reader.u16()?),
        190 => I::ArrayLength,
        191 => I::Throw,
        192 => I::CheckCast(reader.u16()?),
        193 => I::InstanceOf(reader.u16()?),
        194 => I::MonitorEnter,
        195 => I::MonitorExit,
        196 => match (usize::from(reader.u8()?), reader.u16()?) {
            (opcode @ 21..=25, index) => I::Load { kind: KINDS[opcode - 21], index },
            (opcode @ 54..=58, index) => I::Store { kind: KINDS[opcode - 54], index },
            (132, index) => I::Increment { index, amount: reader.u16()? as i16 },
            (169, index) => return Ok(Raw::Ret(index)),
            _ => return Err(Truncated),
        },
        197 => I::NewMultiArray { index: reader.u16()?, dimensions: reader.u8()? },
        198..=199 => I::If { kind: Reference, cond: Condition::ALL[from(198)], target: near(reader)? },
        200 => I::Goto(bci.wrapping_add(reader.u32()?)),
        201 => return Ok(Raw::Jsr(bci.wrapping_add(reader.u32()?))),
        _ => return Err(Truncated),
    }))
}

fn read_switch<'a>(reader: &mut Reader<'a>, bci: u32, is_table: bool) -> Result<Switch<'a>, Truncated> {
    reader.position = reader.position.next_multiple_of(4);
    let default = bci.wrapping_add(reader.u32()?);
    let (low, length) = if is_table {
        let (low, high) = (reader.u32()? as i32, reader.u32()? as i32);
        if low > high {
            return Err(Truncated);
        }
        (Some(low), 4 * (high.abs_diff(low) as usize + 1))
    } else {
        (None, 8 * reader.u32()? as usize)
    };
    Ok(Switch { default, low, bci, rows: reader.take(length)?, moved: None })
}

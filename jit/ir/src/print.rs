//! A graph as text, for people and for snapshot tests.

use crate::{Access, Address, Constant, Graph, OnThrow, Op, Order, Resume, State, Ty, Value};
use std::fmt::{Display, Formatter, Result};

impl Display for Graph {
    fn fmt(&self, out: &mut Formatter) -> Result {
        for block in self.reverse_postorder() {
            let data = &self[block];
            write!(out, "{block}:")?;
            if data.predecessors.len() > 1 {
                write!(out, " from {:?}", data.predecessors)?;
            }
            writeln!(out, " ({:.2})", data.frequency)?;
            for &value in data.phis.iter().chain(&data.nodes) {
                self.write_node(out, value)?;
                if self[value].op.is_terminator() && !data.successors.is_empty() {
                    write!(out, " -> {:?}", data.successors)?;
                }
                writeln!(out)?;
            }
        }
        Ok(())
    }
}

impl Graph {
    fn write_node(&self, out: &mut Formatter, value: Value) -> Result {
        let node = &self[value];
        write!(out, "  ")?;
        if node.ty != Ty::Void {
            write!(out, "{value}: {:?} = ", node.ty)?;
        }
        match node.op {
            Op::Unary(op) => write!(out, "{op:?}"),
            Op::Vector(op) => write!(out, "{op:?}"),
            Op::Binary(op) => write!(out, "{op:?}"),
            Op::Load(access) => write_access(out, "Load", access),
            Op::Store { access, barrier } => write_access(out, if barrier { "StoreMarking" } else { "Store" }, access),
            Op::Atomic(op, access) => write_access(out, &format!("{op:?}"), access),
            Op::Guard(relation, trap) => write!(out, "Guard({relation:?}, {:?})", trap.reason),
            Op::Deoptimize(trap) => write!(out, "Deoptimize({:?})", trap.reason),
            Op::Box(_) => write!(out, "Box"),
            Op::Switch(table) => write!(out, "Switch{:?}", self.tables[table]),
            op => write!(out, "{op:?}"),
        }?;
        for &input in &node.inputs {
            write!(out, " ")?;
            self.write_operand(out, input)?;
        }
        if node.on_throw == OnThrow::Deoptimize {
            write!(out, " or deoptimize")?;
        }
        node.state.map_or(Ok(()), |state| self.write_state(out, state))
    }

    fn write_operand(&self, out: &mut Formatter, value: Value) -> Result {
        match self[value].op {
            Op::Constant(Constant::Int(number)) => write!(out, "{number}"),
            Op::Constant(Constant::Long(number)) => write!(out, "{number}L"),
            Op::Constant(Constant::Float(bits)) => write!(out, "{:?}F", f32::from_bits(bits)),
            Op::Constant(Constant::Double(bits)) => write!(out, "{:?}", f64::from_bits(bits)),
            Op::Constant(Constant::Null) => write!(out, "null"),
            Op::Constant(Constant::Object(object)) => write!(out, "{object}"),
            Op::Constant(Constant::Class(class)) => write!(out, "{class}"),
            Op::Constant(Constant::Method(method)) => write!(out, "{method}"),
            Op::Virtual(layout) => {
                write!(out, "{}@{}(", self.layouts[layout].class, self.layouts[layout].identity.as_u32())?;
                for (index, (field, &input)) in self.layouts[layout].fields.iter().zip(&self[value].inputs).enumerate()
                {
                    write!(out, "{}{}=", if index == 0 { "" } else { " " }, field.0)?;
                    self.write_operand(out, input)?;
                }
                write!(out, ")")
            }
            _ => write!(out, "{value}"),
        }
    }

    fn write_state(&self, out: &mut Formatter, state: State) -> Result {
        for frame in self.frames(state) {
            let place = if frame.resume == Resume::Reexecute { "at" } else { "in" };
            write!(out, " {{{} {place} {}", frame.method, frame.bci)?;
            for &(slot, value) in &frame.slots {
                match slot {
                    crate::FrameState::ELIDED_LOCK => write!(out, " lock:"),
                    _ => write!(out, " {slot}:"),
                }?;
                self.write_operand(out, value)?;
            }
            write!(out, "}}")?;
        }
        Ok(())
    }
}

fn write_access(out: &mut Formatter, name: &str, access: Access) -> Result {
    write!(out, "{name}({:?}, ", access.storage)?;
    match access.address {
        Address::Field(offset) => write!(out, "+{offset}"),
        address => write!(out, "{address:?}"),
    }?;
    if access.order != Order::Plain {
        write!(out, ", {:?}", access.order)?;
    }
    write!(out, ")")
}

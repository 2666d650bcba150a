//! Translating the edges between blocks: labels, branches, switches and returns.

use std::cmp::Reverse;
use std::mem::offset_of;

use tubruk_classfile::{Condition, Instruction, Kind};

use super::instructions::{relation, return_handler};
use super::{Location, Previous, Translator};
use crate::code::SiteKind;
use crate::format::handler::{Comparison, Direction, Handler};
use crate::format::operands::{Branch, Case, Immediate, Jump, Slot, Slots, Switch};

#[derive(Clone, Copy, Default)]
pub(super) struct Label {
    pub offset: u32,
    /// Of the operand stack.
    pub depth: u16,
    pub is_target: bool,
    pub is_loop_header: bool,
    pub is_reached: bool,
    pub is_placed: bool,
}

/// The `i32` at the byte `field` must become the distance from `operation` to the label at `target`.
pub(super) struct Fixup {
    operation: u32,
    field: u32,
    target: u32,
}

impl Translator<'_> {
    pub(super) fn mark_target(&mut self, position: u32, target: u32) {
        let label = &mut self.labels[target as usize];
        label.is_target = true;
        label.is_loop_header |= target <= position;
    }

    pub(super) fn reach(&mut self, target: u32, depth: usize) {
        let label = &mut self.labels[target as usize];
        if !label.is_reached {
            *label = Label { depth: depth as u16, is_target: true, is_reached: true, ..*label };
            self.pending.push(Reverse(target));
        }
    }

    /// Starts the block at the current position. Yields false if control went to it in another way.
    pub(super) fn enter_block(&mut self, falling_in: bool) -> bool {
        let position = self.position;
        if falling_in && self.return_early(position) {
            return false;
        }
        self.settle_below(0);
        let label = self.labels[position as usize];
        if label.is_placed {
            self.jump(Handler::Jump(Direction::Forward), Jump::default(), position);
            return false;
        }
        if label.is_loop_header {
            if self.output.has_open_site() {
                // Two headers must not share an operation, for their frames may differ.
                self.copy(self.layout.spare, Location::Constant(0));
            }
            self.output.add_site(position, SiteKind::LoopHeader);
        }
        self.labels[position as usize] =
            Label { offset: self.output.offset(), is_reached: true, is_placed: true, ..label };
        // Other edges may have a value where this one has the unused half of a long.
        self.reset_stack(self.stack.len() as u16);
        true
    }

    /// Returns here if all that the block at `target` does is to return.
    fn return_early(&mut self, target: u32) -> bool {
        let Instruction::Return(kind) = self.body.at(target).0 else { return false };
        if self.has_epilogue() {
            return false;
        }
        // Deoptimisation may still resume there.
        self.reach(target, self.stack.len());
        self.return_value(kind);
        true
    }

    /// Notes an edge from the operation at `offset`, whose `field` is the distance.
    fn edge(&mut self, offset: u32, field: usize, target: u32) {
        self.reach(target, self.stack.len());
        self.fixups.push(Fixup { operation: offset, field: offset + field as u32, target });
    }

    pub(super) fn fix_branches(&mut self) {
        for &Fixup { operation, field, target } in &self.fixups {
            self.output.write(field as usize, self.labels[target as usize].offset.wrapping_sub(operation) as i32);
        }
    }

    fn direction(&self, target: u32) -> Direction {
        if target <= self.position { Direction::Backward } else { Direction::Forward }
    }

    fn jump(&mut self, handler: Handler, operands: Jump, target: u32) {
        let offset = self.output.emit(handler, operands);
        self.edge(offset, offset_of!(Jump, target), target);
    }

    pub(super) fn goto(&mut self, target: u32) {
        if self.return_early(target) {
            return;
        }
        let (handler, operands) = match (*self.previous(), self.direction(target)) {
            (Previous::Increment { offset, counter, increment }, Direction::Backward) => {
                self.fuse_with(offset);
                (Handler::IncrementAndLoop, Jump { counter, increment, ..Default::default() })
            }
            (_, direction) => (Handler::Jump(direction), Jump::default()),
        };
        self.settle_below(0);
        self.jump(handler, operands, target);
    }

    /// A branch on one value.
    pub(super) fn branch_on_zero(&mut self, kind: Kind, condition: Condition, target: u32) {
        let (comparison, left, right) = match *self.previous() {
            Previous::Compare { offset, comparison, left, right } => {
                self.fuse_with(offset);
                (comparison, left, right)
            }
            _ => (integer_comparison(kind), self.operand(1), Location::Constant(0)),
        };
        self.branch(comparison, (left, right), 1, condition, target);
    }

    pub(super) fn branch_on_pair(&mut self, kind: Kind, condition: Condition, target: u32) {
        let operands = (self.operand(2), self.branch_operand(1));
        self.branch(integer_comparison(kind), operands, 2, condition, target);
    }

    /// The entry as an integer branch can take it on the right.
    pub(super) fn branch_operand(&mut self, slots: u16) -> Location {
        match self.peek(slots) {
            constant @ Location::Constant(value) if i16::try_from(value).is_ok() => constant,
            _ => Location::Slot(self.operand(slots)),
        }
    }

    fn branch(
        &mut self,
        comparison: Comparison,
        operands: (Slot, Location),
        popped: u16,
        condition: Condition,
        target: u32,
    ) {
        let (comparison, right) = match (comparison, operands.1) {
            (_, Location::Slot(slot)) => (comparison, slot),
            (Comparison::Int, Location::Constant(value)) => (Comparison::IntImmediate, value as Slot),
            (Comparison::Long, Location::Constant(value)) => (Comparison::LongImmediate, value as Slot),
            _ => unreachable!("only integers have immediates"),
        };
        self.settle_below(popped);
        let handler = Handler::Branch(comparison, relation(condition), self.direction(target));
        let offset =
            self.emit_at_site(SiteKind::Branch, handler, Branch { left: operands.0, right, ..Default::default() });
        self.pop(popped);
        self.edge(offset, offset_of!(Branch, target), target);
    }

    pub(super) fn switch(&mut self, switch: tubruk_classfile::Switch) {
        let (key, cases) = (self.operand(1), switch.cases().len());
        self.settle_below(1);
        let handler = if switch.low.is_some() { Handler::TableSwitch } else { Handler::LookupSwitch };
        let operands = Switch { handler: 0, key, low: switch.low.unwrap_or(0), cases: cases as u32 };
        let offset = self.emit_at_site(SiteKind::Switch, handler, operands);
        self.pop(1);

        let case = |index: usize| size_of::<Switch>() + index * size_of::<Case>();
        let keys = offset as usize + case(cases + 1);
        self.output.extend_to(keys);
        if switch.low.is_none() {
            self.output.extend_to(keys + cases * size_of::<i32>());
            for (index, (key, _)) in switch.cases().enumerate() {
                self.output.write(keys + index * size_of::<i32>(), key);
            }
        }
        for (index, target) in switch.cases().map(|(_, target)| target).chain([switch.default]).enumerate() {
            let field = case(index) + offset_of!(Case, target);
            if self.direction(target) == Direction::Forward {
                self.edge(offset, field, target);
            } else {
                // A switch does not poll, so it leaves a back edge to a jump.
                self.output.write(offset as usize + field, (self.output.offset() - offset) as i32);
                self.jump(Handler::Jump(Direction::Backward), Jump::default(), target);
            }
        }
    }

    fn constructs_object(&self) -> bool {
        self.body.class().super_class().is_none() && self.body.method().name().as_bytes() == b"<init>"
    }

    /// The VM may have an exception to throw at the method's return.
    fn reports_return(&self) -> bool {
        const RESERVED: &str = "Ljdk/internal/vm/annotation/ReservedStackAccess;";
        self.tracks_monitors || self.body.method().annotations().any(|it| it.descriptor == RESERVED)
    }

    fn has_epilogue(&self) -> bool {
        self.is_synchronized || self.reports_return() || self.constructs_object()
    }

    pub(super) fn leave(&mut self, kind: Kind) {
        for (needed, handler, object) in [
            (self.constructs_object(), Handler::RegisterFinalizer, 0),
            (self.reports_return(), Handler::TrackMonitors, self.layout.spare),
            (self.is_synchronized, Handler::UnlockMethod, self.layout.lock),
        ] {
            if needed {
                self.emit_at_site(
                    SiteKind::Epilogue,
                    handler,
                    Slots { a: self.layout.spare, b: object, ..Default::default() },
                );
            }
        }
        self.return_value(kind);
    }

    fn return_value(&mut self, kind: Kind) {
        let declared = if kind == Kind::Int { self.return_kind() } else { kind };
        let constant = match self.peek(kind.slots()) {
            _ if kind == Kind::Void => Some(0),
            Location::Constant(bit @ (0 | 1)) => Some(bit as i32),
            Location::Constant(value) if declared == declared.stack_kind() => i32::try_from(value).ok(),
            _ => None,
        };
        if let Some(value) = constant {
            self.output.emit(Handler::ReturnConstant, Immediate { value, ..Default::default() });
        } else {
            let a = self.operand(kind.slots());
            self.output.emit(return_handler(declared), Slots { a, ..Default::default() });
        }
    }
}

fn integer_comparison(kind: Kind) -> Comparison {
    if kind == Kind::Int { Comparison::Int } else { Comparison::Long }
}

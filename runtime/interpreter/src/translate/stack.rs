//! The translator's operand stack: where each entry is, and the moves that put it elsewhere.
//!
//! An entry is in its own slot, in a local, in the slot of an entry below it, or is a constant. So popping never
//! disturbs another entry, and only a write to a local or a shuffle has to move any.

use smallvec::SmallVec;
use tubruk_classfile::{Kind, Shuffle};

use super::{Previous, Translator};
use crate::format::handler::Handler;
use crate::format::operands::{DESTINATION, Immediate, Slot, Slots, Wide};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Slot(Slot),
    /// The bits of a constant. Those of an `int` or a `float` are sign-extended.
    Constant(i64),
    /// The second half of a `long` or a `double`.
    Unused,
}

impl Translator<'_> {
    #[inline]
    pub(super) fn push(&mut self, location: Location, kind: Kind) {
        self.stack.push(location);
        if kind.slots() == 2 {
            self.stack.push(Location::Unused);
        }
    }

    /// The depth of the entry that is `slots` from the top. Code that the verifier found unreachable may underflow.
    #[inline]
    pub(super) fn depth(&self, slots: u16) -> usize {
        self.stack.len().saturating_sub(slots.into())
    }

    #[inline]
    pub(super) fn pop(&mut self, slots: u16) {
        self.stack.truncate(self.depth(slots));
    }

    #[inline]
    pub(super) fn peek(&self, slots: u16) -> Location {
        self.stack.get(self.depth(slots)).copied().unwrap_or(Location::Unused)
    }

    /// The entry's own slot, which is also where a result goes after `slots` are popped.
    #[inline]
    pub(super) fn own_slot(&self, slots: u16) -> Slot {
        self.layout.stack(self.depth(slots))
    }

    /// A slot that holds the entry `slots` from the top.
    #[inline]
    pub(super) fn operand(&mut self, slots: u16) -> Slot {
        match self.peek(slots) {
            Location::Slot(slot) => return slot,
            Location::Constant(_) => self.settle(self.depth(slots)),
            Location::Unused => {}
        }
        self.own_slot(slots)
    }

    /// Pops the operands of the operation at `offset` and pushes its result, if it has one.
    #[inline]
    pub(super) fn produced(&mut self, offset: u32, operands: u16, result: Kind) {
        self.pop(operands);
        if result != Kind::Void {
            self.push(Location::Slot(self.own_slot(0)), result);
            self.leave_for_next(Previous::Producer { offset });
        }
    }

    pub(super) fn copy(&mut self, destination: Slot, source: Location) {
        match source {
            Location::Slot(source) if source != destination => {
                self.output.emit(Handler::Move, Slots { a: destination, b: source, ..Default::default() });
            }
            Location::Constant(bits) => {
                match i32::try_from(bits) {
                    Ok(value) => {
                        self.output.emit(Handler::Constant, Immediate { destination, value, ..Default::default() })
                    }
                    Err(_) => {
                        self.output.emit(Handler::WideConstant, Wide { handler: 0, destination, value: bits as u64 })
                    }
                };
            }
            _ => {}
        }
    }

    /// Puts an entry in its own slot.
    pub(super) fn settle(&mut self, depth: usize) {
        let (own, location) = (self.layout.stack(depth), self.stack[depth]);
        if location != Location::Unused {
            self.copy(own, location);
            self.stack[depth] = Location::Slot(own);
        }
    }

    /// Settles all but the top `slots`, as the edge of a block needs.
    #[inline]
    pub(super) fn settle_below(&mut self, slots: u16) {
        (0..self.depth(slots)).for_each(|depth| self.settle(depth));
    }

    pub(super) fn reset_stack(&mut self, depth: u16) {
        let layout = self.layout;
        self.stack.clear();
        self.stack.extend((0..depth.into()).map(|depth| Location::Slot(layout.stack(depth))));
        self.previous = Previous::Other;
    }

    /// Settles the entries that live in locals which are about to be overwritten. Yields whether there were any.
    pub(super) fn release_locals(&mut self, first: Slot, kind: Kind) -> bool {
        let mut released = false;
        for depth in 0..self.stack.len() {
            if matches!(self.stack[depth], Location::Slot(slot) if slot.wrapping_sub(first) < kind.slots()) {
                self.settle(depth);
                released = true;
            }
        }
        released
    }

    pub(super) fn store(&mut self, local: Slot, kind: Kind) {
        let value = self.peek(kind.slots());
        self.pop(kind.slots());
        let released = self.release_locals(local, kind);
        match *self.previous() {
            Previous::Producer { offset } if !released => {
                self.output.write(offset as usize + DESTINATION, local);
                // After a `dup`, the other copy of the result is now in the local too.
                self.stack.iter_mut().filter(|entry| **entry == value).for_each(|entry| *entry = Location::Slot(local));
            }
            _ => self.copy(local, value),
        }
    }

    pub(super) fn shuffle(&mut self, shuffle: Shuffle) {
        let (popped, pushed) = shuffle.pattern();
        let Some(base) = self.stack.len().checked_sub(popped) else { return };
        let old: SmallVec<[Location; 4]> = self.stack.drain(base..).collect();
        let copies_one_value = shuffle == Shuffle::Dup || shuffle == Shuffle::Dup2 && old[1] == Location::Unused;
        if copies_one_value && matches!(self.previous(), Previous::Producer { .. }) {
            self.previous_for = self.next;
        }
        // A value in one of the shuffled slots moves to the slot of its lowest new entry.
        let mut moves = SmallVec::<[(Slot, Slot); 4]>::new();
        for &index in pushed {
            let location = match old[index] {
                Location::Slot(source) if source >= self.layout.stack(base) => {
                    let earlier =
                        moves.iter().find(|&&(_, moved)| moved == source).map(|&(destination, _)| destination);
                    Location::Slot(earlier.unwrap_or_else(|| {
                        moves.push((self.own_slot(0), source));
                        self.own_slot(0)
                    }))
                }
                elsewhere => elsewhere,
            };
            self.stack.push(location);
        }
        self.move_at_once(moves);
    }

    /// Does `(destination, source)` moves as if all sources were read first.
    fn move_at_once(&mut self, mut moves: SmallVec<[(Slot, Slot); 4]>) {
        moves.retain(|(destination, source)| destination != source);
        while !moves.is_empty() {
            let is_free = |&(destination, _): &(Slot, Slot)| moves.iter().all(|&(_, source)| source != destination);
            let (destination, source) = match moves.iter().position(is_free) {
                Some(free) => moves.remove(free),
                None => (self.layout.spare, std::mem::replace(&mut moves[0].1, self.layout.spare)),
            };
            self.copy(destination, Location::Slot(source));
        }
    }
}

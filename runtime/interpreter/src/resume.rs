//! Deoptimisation: from the state of the bytecode machine to frames of the register form.
//!
//! The two differ in that a value on the operand stack may live in a local or in no slot at all, and in that some
//! instructions have no operation of their own. Those are run here, until an instruction is reached that has one.

use std::cell::RefCell;

use tubruk_abi::Completion;
use tubruk_classfile::{BitSet, Blocks, Body, Instruction, Liveness, Method, Shuffle};

use crate::code::{Code, SiteKind};
use crate::format::frame::{Header, LEAVING, RebuiltFrame};
use crate::format::operands::{Branch, Linked};
use crate::translate::{Location, ObservedSite, observe, relation};

/// A running method, as compiled code describes it.
pub struct Activation<'a> {
    /// The address of the method, which is prepared.
    pub address: u32,
    pub method: Method<'a>,
    pub code: &'a Code,
    pub position: u32,
    /// The invocation at `position` is under way, and its arguments are popped. Otherwise the instruction is yet to run.
    pub in_call: bool,
    /// Part of what its handlers need could not be rebuilt. The frame can only pass an exception on.
    pub is_lost: bool,
    /// The live slots: the locals, the lock object, then the operand stack.
    pub slots: Vec<(u16, u64)>,
}

impl Activation<'_> {
    /// Whether a handler of the present instruction may read one of these slots.
    pub fn handlers_read_any(&self, slots: &[u16]) -> bool {
        let needed = self.handlers_locals();
        slots.iter().any(|&slot| slot < self.code.layout.lock && needed.contains(slot.into()))
    }

    fn handlers_at(&self, position: u32) -> impl Iterator<Item = u32> {
        self.code.catches.iter().filter(move |it| it.handler.covers(position)).map(|it| it.handler.target)
    }

    fn handlers_locals(&self) -> BitSet {
        let body = Body::new(self.method.class(), self.method.index()).expect("a compiled method has bytecode");
        let blocks = Blocks::new(&body);
        let (liveness, mut locals) = (Liveness::new(&body, &blocks), BitSet::new(body.max_locals().into()));
        for target in self.handlers_at(self.position) {
            locals.union_with(liveness.at_block(blocks.index_of(target)));
        }
        locals
    }
}

type Description = (Vec<RebuiltFrame>, Vec<Vec<u64>>);

thread_local! {
    /// The thread's last description and the slots that it points to. The stubs have read it before Java code runs again.
    static DESCRIPTION: RefCell<Description> = RefCell::default();
}

/// Describes the frames, given outermost first, for the `deoptimize` stub. `completion` is how the innermost one's call
/// ended, or says that its instruction threw. The thread must reach the stub without passing a safepoint.
pub fn rebuild(activations: &[Activation], completion: Completion) -> usize {
    let describe = |(frames, slots): &mut Description| {
        slots.clear();
        frames.clear();
        // Frames point to each other, so the vector must not grow.
        frames.reserve(activations.len());
        for (index, activation) in activations.iter().enumerate() {
            let is_innermost = index + 1 == activations.len();
            let mut machine = Machine::new(activation);
            let Continuation { operation, destination, next } = machine.prepare(is_innermost && completion.thrown != 0);
            frames.push(RebuiltFrame {
                header: Header { method: activation.address as usize, operation },
                slots: machine.slots.as_ptr(),
                slot_count: machine.slots.len(),
                callee: if is_innermost { std::ptr::null() } else { frames.as_ptr().wrapping_add(index + 1) },
                value: completion.value,
                thrown: completion.thrown,
                destination: destination.into(),
                next,
            });
            slots.push(machine.slots);
        }
        frames.as_ptr() as usize
    };
    // A thread of C's that detaches as it ends runs Java code after its thread-local values are gone.
    DESCRIPTION
        .try_with(|kept| describe(&mut kept.borrow_mut()))
        .unwrap_or_else(|_| describe(Box::leak(Box::default())))
}

struct Continuation {
    /// Where the frame is while it calls or throws.
    operation: usize,
    destination: u16,
    next: usize,
}

struct Machine<'a> {
    activation: &'a Activation<'a>,
    body: Body<'a>,
    /// The frame. Dead slots are zero, which is safe whatever a collection takes them for.
    slots: Vec<u64>,
    /// The operand stack, with `None` for a dead entry.
    stack: Vec<Option<u64>>,
}

impl<'a> Machine<'a> {
    fn new(activation: &'a Activation<'a>) -> Self {
        let Activation { method, code, .. } = activation;
        let body = Body::new(method.class(), method.index()).expect("a compiled method has bytecode");
        let (mut slots, mut stack) = (vec![0; code.layout.slot_count()], vec![None; body.max_stack().into()]);
        for &(slot, value) in &activation.slots {
            match slot.checked_sub(code.layout.stack(0)) {
                Some(depth) => stack[usize::from(depth)] = Some(value),
                None => slots[usize::from(slot)] = value,
            }
        }
        Self { activation, body, slots, stack }
    }

    fn prepare(&mut self, thrown: bool) -> Continuation {
        let &Activation { code, position, in_call, is_lost, .. } = self.activation;
        let spare = code.layout.spare;
        let leaving = Continuation { operation: LEAVING, destination: spare, next: 0 };
        if is_lost {
            return leaving;
        }
        if !in_call && !thrown {
            let next = code.start() + self.start_of(position) as usize;
            return Continuation { operation: next, destination: spare, next };
        }
        let own = code.observe(&self.body, position).site.clone().map(|site| (position, site));
        assert!(thrown || own.is_some(), "a call has a site");
        let is_return = matches!(self.body.at(position).0, Instruction::Return(_));
        let Some((position, site)) = own.filter(|_| !is_return).or_else(|| self.stand_in()) else { return leaving };
        let operands = self.body.at(position).0.stack_effect(self.body.class()).pops;
        self.place_stack(&site.stack[..site.stack.len() - usize::from(operands)]);
        // SAFETY: no operation is shorter, and the destination never changes.
        let destination = if in_call { unsafe { (*code.operation::<Linked>(site.offset)).value } } else { spare };
        let [operation, next] = [site.offset, site.end].map(|offset| code.start() + offset as usize);
        Continuation { operation, destination, next }
    }

    /// Memory can run out at an instruction that has no operation to throw from. Any other with the same handlers will
    /// do, in a frame that holds only what they read.
    fn stand_in(&mut self) -> Option<(u32, ObservedSite)> {
        let activation = self.activation;
        activation.handlers_at(activation.position).next()?;
        let needed = activation.handlers_locals();
        (0..activation.code.layout.lock.into()).filter(|&it| !needed.contains(it)).for_each(|it| self.slots[it] = 0);
        self.stack.clear();
        let sites = activation.code.sites.iter();
        sites
            .filter(|site| !matches!(site.kind, SiteKind::LoopHeader | SiteKind::Prologue | SiteKind::Epilogue))
            .filter(|site| activation.handlers_at(site.position).eq(activation.handlers_at(activation.position)))
            .find_map(|site| Some((site.position, observe(&self.body, site.position).site?)))
    }

    /// Sets the frame up to run the instruction at `position`. Yields the offset of the operation to start with.
    fn start_of(&mut self, mut position: u32) -> u32 {
        let code = self.activation.code;
        if position == 0 && code.is_synchronized && self.slots[usize::from(code.layout.lock)] == 0 {
            return 0;
        }
        loop {
            let seen = code.observe(&self.body, position);
            self.stack.resize(seen.stack.len(), None);
            let (instruction, next) = self.body.at(position);
            position = match instruction {
                Instruction::Store { kind, index } => {
                    let depth = self.stack.len() - usize::from(kind.slots());
                    self.slots[usize::from(index)] = self.stack[depth].unwrap_or(0);
                    next
                }
                Instruction::Shuffle(shuffle @ (Shuffle::Dup | Shuffle::Dup2)) => {
                    shuffle.apply(&mut self.stack);
                    next
                }
                Instruction::Goto(target) if seen.fused => target,
                Instruction::If { cond, target, .. } if seen.fused => {
                    let taken = relation(cond).holds(self.stack.pop().flatten().unwrap_or(0) as i32, 0);
                    self.count_branch(position, taken);
                    if taken { target } else { next }
                }
                _ => {
                    self.place_stack(&seen.stack);
                    return seen.offset;
                }
            };
        }
    }

    /// Puts each live entry of the operand stack where the operations expect it.
    fn place_stack(&mut self, locations: &[Location]) {
        for (&location, &value) in locations.iter().zip(&self.stack) {
            if let (Location::Slot(slot), Some(value)) = (location, value) {
                self.slots[usize::from(slot)] = value;
            }
        }
    }

    fn count_branch(&self, position: u32, taken: bool) {
        let code = self.activation.code;
        let site = code.sites.iter().find(|site| site.position == position && site.kind == SiteKind::Branch);
        let branch = code.operation::<Branch>(site.expect("a branch has a site").offset);
        // SAFETY: the operation has this layout, and a lost count does no harm.
        unsafe {
            let count = if taken { &raw mut (*branch).taken } else { &raw mut (*branch).not_taken };
            count.write_volatile(count.read_volatile().wrapping_add(1));
        }
    }
}

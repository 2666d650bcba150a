//! From bytecode to the register form, in one pass after finding the branch targets.
//!
//! The translator keeps a [`Location`] for each slot of the operand stack. A load or a constant only pushes a location,
//! and its user names that directly. At the edges of basic blocks every entry is in its own slot. What the translator
//! knew at an instruction is not stored: [`observe`] translates again to find out.

mod control;
mod instructions;
mod monitors;
mod output;
mod stack;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::AtomicBool;

use smallvec::SmallVec;
use tubruk_classfile::{Body, Instruction, Kind, Method, MethodDescriptor, access};

use crate::code::{Catch, Code, Layout, SiteKind};
use crate::format::handler::{Comparison, Handler, Owner};
use crate::format::operands::{Native, Slot, Slots};
use control::{Fixup, Label};
pub(crate) use instructions::{relation, storage};
use output::Output;
pub(crate) use stack::Location;

/// What the translator knew at one instruction.
#[derive(Default)]
pub(crate) struct Observation {
    /// The operand stack before the instruction, and the offset of the first operation that runs from there.
    pub stack: Vec<Location>,
    pub offset: u32,
    /// The instruction became part of the operation before it, so that offset means nothing.
    pub fused: bool,
    pub site: Option<ObservedSite>,
}

/// The instruction's first operation that has a site.
#[derive(Clone)]
pub(crate) struct ObservedSite {
    /// The operand stack while the operation runs, with its operands.
    pub stack: Vec<Location>,
    pub offset: u32,
    pub end: u32,
}

/// The operation that the previous instruction ended with, which the current one may change.
#[derive(Clone, Copy)]
enum Previous {
    Other,
    /// It put the top of the stack in its own slot.
    Producer {
        offset: u32,
    },
    Compare {
        offset: u32,
        comparison: Comparison,
        left: Slot,
        right: Location,
    },
    Increment {
        offset: u32,
        counter: Slot,
        increment: i16,
    },
}

struct Translator<'a> {
    body: &'a Body<'a>,
    layout: Layout,
    boolean_class: u32,
    is_synchronized: bool,
    tracks_monitors: bool,
    output: Output,
    /// One for each position.
    labels: SmallVec<[Label; 128]>,
    fixups: SmallVec<[Fixup; 16]>,
    /// Labels that are reached. Some may have been placed since.
    pending: BinaryHeap<Reverse<u32>>,
    stack: SmallVec<[Location; 16]>,
    position: u32,
    next: u32,
    /// What an instruction left, and the position of the one that may use it.
    previous: Previous,
    previous_for: u32,
    watched: u32,
    observation: Observation,
}

pub(crate) fn translate(method: Method, boolean_class: u32) -> Code {
    let fits = |body: &Body| usize::from(body.max_locals()) + usize::from(body.max_stack()) < usize::from(Slot::MAX);
    let Some(body) = Body::new(method.class(), method.index()).filter(fits) else { return without_bytecode(method) };
    let mut translator = Translator::new(&body, boolean_class, u32::MAX);
    translator.run();
    let catches = body.handlers().map(|handler| Catch {
        handler,
        offset: translator.labels[handler.target as usize].offset,
        entered: AtomicBool::new(false),
    });
    let catches = catches.collect();
    let (layout, is_synchronized) = (translator.layout, translator.is_synchronized);
    let bcis =
        (0..if body.has_subroutines() { body.end() } else { 0 }).map(|at| body.original_bci(at) as u16).collect();
    Code {
        catches,
        bcis,
        tracks_monitors: translator.tracks_monitors,
        ..translator.output.finish(layout, is_synchronized)
    }
}

/// What the translator knows at a reachable position.
pub(crate) fn observe(body: &Body, position: u32) -> Observation {
    let mut translator = Translator::new(body, 0, position);
    translator.run();
    translator.observation
}

fn is_synchronized(method: Method) -> bool {
    method.flags() & access::SYNCHRONIZED != 0 && method.name().as_bytes() != b"<clinit>"
}

fn lock_method(output: &mut Output, method: Method, layout: Layout) {
    let owner = if method.is_static() { Owner::Class } else { Owner::Instance };
    output.add_site(0, SiteKind::Prologue);
    output.emit(Handler::LockMethod(owner), Slots { a: layout.spare, b: layout.lock, ..Default::default() });
}

pub(crate) fn without_bytecode(method: Method) -> Code {
    let lock = method.argument_slots();
    let (layout, locked) = (Layout { lock, spare: lock + 2 }, is_synchronized(method));
    let mut output = Output::default();
    if locked {
        lock_method(&mut output, method, layout);
    }
    output.add_site(0, SiteKind::Native { locked });
    output.emit(Handler::Resolve, Native { destination: layout.stack(0), ..Default::default() });
    if locked {
        // Unlocking reaches a safepoint only to throw, so the result need not be a root.
        output.add_site(0, SiteKind::Native { locked });
        output.emit(Handler::UnlockMethod, Slots { a: layout.spare, b: lock, ..Default::default() });
        output.emit(instructions::return_handler(Kind::Long), Slots { a: layout.stack(0), ..Default::default() });
    }
    output.finish(layout, locked)
}

impl<'a> Translator<'a> {
    fn new(body: &'a Body<'a>, boolean_class: u32, watched: u32) -> Self {
        Translator {
            body,
            layout: Layout { lock: body.max_locals(), spare: body.max_locals() + 1 + body.max_stack() },
            boolean_class,
            is_synchronized: is_synchronized(body.method()),
            tracks_monitors: false,
            output: Output::default(),
            labels: SmallVec::new(),
            fixups: SmallVec::new(),
            pending: BinaryHeap::new(),
            stack: SmallVec::new(),
            position: 0,
            previous: Previous::Other,
            previous_for: 0,
            next: 0,
            watched,
            observation: Observation::default(),
        }
    }

    fn run(&mut self) {
        self.survey();
        if self.is_synchronized {
            lock_method(&mut self.output, self.body.method(), self.layout);
        }
        for handler in self.body.handlers() {
            self.reach(handler.target, 1);
        }
        self.translate_from(0);
        while let Some(Reverse(position)) = self.pending.pop() {
            let label = self.labels[position as usize];
            if !label.is_placed {
                self.reset_stack(label.depth);
                self.translate_from(position);
            }
        }
        self.fix_branches();
    }

    /// Finds the branch targets, and whether the monitors are balanced.
    fn survey(&mut self) {
        self.labels.resize(self.body.end() as usize + 1, Label::default());
        let mut has_monitors = false;
        for (position, instruction) in self.body.control_instructions() {
            match instruction {
                Instruction::If { target, .. } | Instruction::IfCompare { target, .. } | Instruction::Goto(target) => {
                    self.mark_target(position, target);
                }
                Instruction::Switch(_) => instruction.targets().for_each(|target| self.mark_target(position, target)),
                Instruction::MonitorEnter | Instruction::MonitorExit => has_monitors = true,
                _ => {}
            }
        }
        self.tracks_monitors = has_monitors && !monitors::are_balanced(self.body);
    }

    /// Translates instructions until control does not fall through.
    fn translate_from(&mut self, start: u32) {
        self.position = start;
        loop {
            if self.labels[self.position as usize].is_target && !self.enter_block(self.position != start) {
                return;
            }
            if self.position == self.watched {
                self.observation.stack = self.stack.to_vec();
                self.observation.offset = self.output.offset();
            }
            let (instruction, next) = self.body.at_inline(self.position);
            self.next = next;
            if !self.instruction(instruction) {
                return;
            }
            self.position = self.next;
        }
    }

    /// Emits an operation with a site. Its operands are still on the stack.
    #[inline]
    fn emit_at_site<T>(&mut self, kind: SiteKind, handler: Handler, operands: T) -> u32 {
        self.output.add_site(self.position, kind);
        let offset = self.output.emit(handler, operands);
        self.observe_site(offset);
        offset
    }

    /// Notes the operation that starts at `offset` and has just been completed.
    #[inline]
    fn observe_site(&mut self, offset: u32) {
        if self.position == self.watched && self.observation.site.is_none() {
            self.observation.site =
                Some(ObservedSite { stack: self.stack.to_vec(), offset, end: self.output.offset() });
        }
    }

    #[inline]
    fn previous(&self) -> &Previous {
        if self.previous_for == self.position { &self.previous } else { &Previous::Other }
    }

    #[inline]
    fn leave_for_next(&mut self, operation: Previous) {
        (self.previous, self.previous_for) = (operation, self.next);
    }

    /// Takes back the previous instruction's operation, so that the current one can do the work of both.
    fn fuse_with(&mut self, offset: u32) {
        self.output.truncate(offset);
        self.observation.fused |= self.position == self.watched;
    }

    fn return_kind(&self) -> Kind {
        MethodDescriptor::new(self.body.method().descriptor()).return_type().kind
    }
}

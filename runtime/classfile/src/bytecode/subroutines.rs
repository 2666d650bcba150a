//! Removes `jsr` and `ret` by copying subroutines.
//!
//! An instruction is copied once for each *context* that reaches it: the return addresses that are still needed, and
//! the slots that hold them. So every `ret` has one target and becomes a `goto`, and a `jsr` pushes null and jumps.
//! Code that leaves a subroutine some other way no longer needs the address, and rejoins the caller's copy.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Instruction;
use super::decode::{Raw, decode, decode_all};
use crate::{BitSet, ClassFile, Code, Handler, Kind};

/// Nesting multiplies the copies, so a small method could otherwise ask for any amount of work.
const MAX_WORK: usize = 1 << 22;

#[derive(Default)]
pub(crate) struct Inlined {
    pub steps: Vec<Step>,
    targets: Vec<u32>,
    pub handlers: Vec<Handler>,
    /// Why the subroutines are illegal. Then there are no steps.
    pub fault: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub bci: u32,
    /// Where this step's entries in `targets` start.
    targets: u32,
    /// A jump that stands for falling through, or for the second half of a `jsr`.
    pub is_link: bool,
}

impl Inlined {
    pub fn new(class: &ClassFile, code: Code) -> Self {
        let explored = Explorer::new(class, code).and_then(Explorer::explore);
        explored
            .map_or_else(|fault| Self { fault: Some(fault), ..Self::default() }, |copies| Self::lay_out(code, &copies))
    }

    pub fn instruction<'a>(&'a self, code: &'a [u8], position: u32) -> Instruction<'a> {
        let Some(step) = self.steps.get(position as usize) else { return Instruction::Illegal };
        let targets = &self.targets[step.targets as usize..];
        let mut instruction = match decode(code, step.bci).0 {
            Raw::Plain(instruction) if !step.is_link => instruction,
            Raw::Jsr(_) if !step.is_link => Instruction::ConstNull,
            _ => Instruction::Goto(0),
        };
        match &mut instruction {
            Instruction::If { target, .. } | Instruction::IfCompare { target, .. } | Instruction::Goto(target) => {
                *target = targets[0]
            }
            Instruction::Switch(switch) => (switch.default, switch.moved) = (targets[0], Some(&targets[1..])),
            _ => {}
        }
        instruction
    }

    fn lay_out(code: Code, copies: &[Replica]) -> Self {
        let mut order: Vec<usize> = (0..copies.len()).collect();
        order.sort_by_key(|&copy| (copies[copy].context, copies[copy].bci));
        let mut inlined = Self::default();
        let mut spans = vec![(0, 0); copies.len()];
        for (rank, &number) in order.iter().enumerate() {
            let copy = &copies[number];
            let start = inlined.steps.len() as u32;
            inlined.push(copy.bci, false, &copy.jumps);
            if let Some(next) = copy.next.filter(|&next| order.get(rank + 1) != Some(&(next as usize))) {
                inlined.push(copy.bci, true, &[next]);
            }
            spans[number] = (start, start + 1);
        }
        for target in &mut inlined.targets {
            *target = spans[*target as usize].0;
        }
        let mut ranges = vec![Vec::<Handler>::new(); code.handlers().len()];
        let originals: Vec<_> = code.handlers().collect();
        for &number in &order {
            let (start, end) = spans[number];
            for &(handler, target) in &copies[number].handlers {
                let target = spans[target as usize].0;
                match ranges[handler].last_mut() {
                    Some(last) if last.end == start && last.target == target => last.end = end,
                    _ => ranges[handler].push(Handler { start, end, target, ..originals[handler] }),
                }
            }
        }
        inlined.handlers = ranges.concat();
        inlined
    }

    fn push(&mut self, bci: u32, is_link: bool, targets: &[u32]) {
        self.steps.push(Step { bci, targets: self.targets.len() as u32, is_link });
        self.targets.extend(targets);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Place {
    Local(u16),
    /// Counted from the top.
    Stack(u16),
}

/// Where a return address is, and the bci of the `jsr` that made it.
type Context = SmallVec<[(Place, u32); 4]>;

/// One instruction in one context. Its successors are numbers of copies.
#[derive(Default)]
struct Replica {
    bci: u32,
    context: u32,
    next: Option<u32>,
    jumps: SmallVec<[u32; 2]>,
    /// Rows of the exception table, and where each leads.
    handlers: Vec<(usize, u32)>,
}

struct Explorer<'a> {
    class: &'a ClassFile,
    code: Code<'a>,
    /// For each local that some `ret` reads, the bcis from which that read may lie ahead.
    needed: FxHashMap<u16, BitSet>,
    contexts: Vec<Context>,
    context_numbers: FxHashMap<Context, u32>,
    copies: Vec<Replica>,
    copy_numbers: FxHashMap<(u32, u32), u32>,
    work: usize,
}

impl<'a> Explorer<'a> {
    fn new(class: &'a ClassFile, code: Code<'a>) -> Result<Self, &'static str> {
        let mut explorer = Self {
            class,
            code,
            needed: FxHashMap::default(),
            contexts: Vec::new(),
            context_numbers: FxHashMap::default(),
            copies: Vec::new(),
            copy_numbers: FxHashMap::default(),
            work: 0,
        };
        explorer.find_needed_addresses()?;
        Ok(explorer)
    }

    fn spend(&mut self, work: usize) -> Result<(), &'static str> {
        self.work += work;
        if self.work > MAX_WORK { Err("Subroutines are too complex") } else { Ok(()) }
    }

    fn find_needed_addresses(&mut self) -> Result<(), &'static str> {
        let code = self.code;
        let mut predecessors = vec![SmallVec::<[u32; 2]>::new(); code.bytes.len()];
        let mut returns = Vec::new();
        for (bci, raw, next) in decode_all(code.bytes) {
            let mut successors: SmallVec<[u32; 8]> =
                code.handlers().filter(|h| h.covers(bci)).map(|h| h.target).collect();
            match raw {
                Raw::Plain(plain) => successors.extend(plain.targets().chain(plain.falls_through().then_some(next))),
                Raw::Jsr(target) => successors.extend([target, next]),
                Raw::Ret(local) => returns.push((local, bci)),
            }
            self.spend(successors.len())?;
            for successor in successors {
                if let Some(list) = predecessors.get_mut(successor as usize) {
                    list.push(bci);
                }
            }
        }
        for (local, bci) in returns {
            let needed = self.needed.entry(local).or_insert_with(|| BitSet::new(code.bytes.len()));
            let (mut pending, mut work) = (vec![bci], 0);
            while let Some(bci) = pending.pop() {
                work += 1;
                let overwrites =
                    matches!(decode(code.bytes, bci).0, Raw::Plain(Instruction::Store { index, .. }) if index == local);
                if !overwrites && !needed.contains(bci as usize) {
                    needed.set(bci as usize, true);
                    pending.extend(&predecessors[bci as usize]);
                }
            }
            self.spend(work)?;
        }
        Ok(())
    }

    /// The addresses that may be used from `bci` on, or after returning through another such address.
    fn still_needed(&self, mut unneeded: Context, bci: u32) -> Context {
        let mut kept = Context::new();
        let (mut from, mut followed) = (Some(bci), 0);
        while let Some(bci) = from {
            kept.extend(unneeded.iter().copied().filter(|&(place, _)| match place {
                Place::Local(local) => self.needed.get(&local).is_some_and(|needed| needed.contains(bci as usize)),
                Place::Stack(depth) => depth < self.code.max_stack,
            }));
            unneeded.retain(|address| !kept.contains(address));
            from = kept.get(followed).map(|&(_, call)| decode(self.code.bytes, call).1);
            followed += 1;
        }
        kept.sort_unstable();
        kept
    }

    /// The number of the copy of `bci` for this context.
    fn reach(&mut self, bci: u32, context: Context) -> Result<u32, &'static str> {
        self.spend(4 + context.len().pow(2))?;
        if bci as usize >= self.code.bytes.len() {
            return Err("Falling off the end of the code");
        }
        let context = self.still_needed(context, bci);
        let context = *self.context_numbers.entry(context).or_insert_with_key(|context| {
            self.contexts.push(context.clone());
            self.contexts.len() as u32 - 1
        });
        Ok(*self.copy_numbers.entry((bci, context)).or_insert_with(|| {
            self.copies.push(Replica { bci, context, ..Replica::default() });
            self.copies.len() as u32 - 1
        }))
    }

    fn explore(mut self) -> Result<Vec<Replica>, &'static str> {
        self.reach(0, Context::new())?;
        let mut done = 0;
        while let Some(&Replica { bci, context, .. }) = self.copies.get(done) {
            self.copies[done] = self.connect(bci, context)?;
            done += 1;
        }
        Ok(self.copies)
    }

    fn connect(&mut self, bci: u32, context: u32) -> Result<Replica, &'static str> {
        let code = self.code;
        let mut copy = Replica { bci, context, ..Replica::default() };
        let before = self.contexts[context as usize].clone();
        match decode(code.bytes, bci) {
            (Raw::Plain(instruction), next) => {
                let after = self.step(&before, instruction);
                if instruction.falls_through() {
                    copy.next = Some(self.reach(next, after.clone())?);
                }
                for target in instruction.targets() {
                    copy.jumps.push(self.reach(target, after.clone())?);
                }
            }
            (Raw::Jsr(target), _) => {
                let calls_target = |call| matches!(decode(code.bytes, call).0, Raw::Jsr(entry) if entry == target);
                if before.iter().any(|&(_, call)| calls_target(call)) {
                    return Err("Recursive call to jsr entry");
                }
                let mut after = self.step(&before, Instruction::ConstNull);
                after.push((Place::Stack(0), bci));
                copy.next = Some(self.reach(target, after)?);
            }
            (Raw::Ret(local), _) => {
                let address = before.iter().find(|&&(place, _)| place == Place::Local(local));
                let call = address.ok_or("Register does not contain return address")?.1;
                // An address serves once.
                let after = before.iter().copied().filter(|&(_, other)| other != call).collect();
                copy.jumps.push(self.reach(decode(code.bytes, call).1, after)?);
            }
        }
        for (row, handler) in code.handlers().enumerate().filter(|(_, handler)| handler.covers(bci)) {
            let locals = before.iter().copied().filter(|(place, _)| matches!(place, Place::Local(_))).collect();
            copy.handlers.push((row, self.reach(handler.target, locals)?));
        }
        Ok(copy)
    }

    /// Where the return addresses are after an instruction.
    fn step(&self, before: &Context, instruction: Instruction) -> Context {
        let effect = instruction.stack_effect(self.class);
        let mut after = Context::new();
        for &(place, call) in before {
            match (place, instruction) {
                (Place::Local(local), Instruction::Store { kind, index })
                    if local.wrapping_sub(index) < kind.slots() => {}
                (Place::Local(_), _) => after.push((place, call)),
                (Place::Stack(depth), _) if depth >= effect.pops => {
                    after.push((Place::Stack((depth - effect.pops).saturating_add(effect.pushes)), call));
                }
                (Place::Stack(_), Instruction::Store { kind: Kind::Reference, index }) => {
                    after.push((Place::Local(index), call))
                }
                (Place::Stack(depth), Instruction::Shuffle(shuffle)) => {
                    let (popped, pushed) = shuffle.pattern();
                    let copies =
                        (0..).zip(pushed.iter().rev()).filter(|&(_, &slot)| slot == popped - 1 - usize::from(depth));
                    after.extend(copies.map(|(depth, _)| (Place::Stack(depth), call)));
                }
                (Place::Stack(_), _) => {}
            }
        }
        after
    }
}

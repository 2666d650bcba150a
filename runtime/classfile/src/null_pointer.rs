//! The message of a `NullPointerException` that the VM threw (JEP 358): what failed, and which expression was null.

use rustc_hash::FxHashMap;

use crate::bytecode::{Raw, decode, decode_all};
use crate::{ClassFile, Code, FieldType, Instruction, InvokeKind, Kind, Method, MethodDescriptor, Mutf8};

/// How many fields and arrays deep an expression is spelled out.
const MAX_DETAIL: u32 = 5;

/// Bounds the memory for a method with a huge stack.
const MAX_SLOTS: usize = 1_000_000;

/// Bounds the nesting of indices, which does not count as detail.
const MAX_NESTING: u32 = 256;

/// The message for the instruction at `bci` of the method at this index; `None` if that instruction does not
/// dereference anything, as when the program made the exception itself.
pub fn null_pointer_message(class: &ClassFile, method: u16, bci: u32) -> Option<String> {
    let method = class.method(method);
    let code = method.code()?;
    let Raw::Plain(instruction) = decode(code.bytes, bci).0 else { return None };
    let action = action(class, instruction)?;
    let sources = Sources::trace(method, code, bci);
    let depth = usize::from(instruction.stack_effect(class).pops) - 1;
    Some(match (sources.source(bci, depth), sources.describe(bci, depth, MAX_DETAIL, 0)) {
        (Some((_, Instruction::Invoke { .. })), Some(call)) => {
            format!("{action} because the return value of \"{call}\" is null")
        }
        (_, Some(expression)) => format!("{action} because \"{expression}\" is null"),
        // HotSpot opens the quotation before it finds that it cannot describe the source.
        (Some(_), None) => format!("{action} because \""),
        (None, None) => action,
    })
}

fn action(class: &ClassFile, instruction: Instruction) -> Option<String> {
    let elements = |kind: Kind| if kind == Kind::Byte { "byte/boolean" } else { kind.name() };
    Some(match instruction {
        Instruction::ArrayLoad(kind) => format!("Cannot load from {} array", elements(kind)),
        Instruction::ArrayStore(kind) => format!("Cannot store to {} array", elements(kind)),
        Instruction::ArrayLength => "Cannot read the array length".into(),
        Instruction::Throw => "Cannot throw exception".into(),
        Instruction::MonitorEnter => "Cannot enter synchronized block".into(),
        Instruction::MonitorExit => "Cannot exit synchronized block".into(),
        Instruction::GetField(index) => format!("Cannot read field \"{}\"", class.member_ref(index).name),
        Instruction::PutField(index) => format!("Cannot assign field \"{}\"", class.member_ref(index).name),
        Instruction::Invoke { kind, index } if kind.has_receiver() && class.member_ref(index).name != "<init>" => {
            format!("Cannot invoke \"{}\"", method_name(class, index))
        }
        _ => return None,
    })
}

fn class_name(name: &Mutf8) -> String {
    match name.as_bytes() {
        b"java/lang/Object" => "Object".into(),
        b"java/lang/String" => "String".into(),
        _ => name.dotted(),
    }
}

/// Unlike a class, a parameter is shortened if its name merely starts with `Object` or `String`.
fn parameter_name(parameter: FieldType) -> String {
    let name = parameter.java_name();
    let short =
        name.strip_prefix("java.lang.").filter(|short| short.starts_with("Object") || short.starts_with("String"));
    short.unwrap_or(&name).into()
}

fn method_name(class: &ClassFile, index: u16) -> String {
    let member = class.member_ref(index);
    let parameters: Vec<_> = MethodDescriptor::new(member.descriptor).parameters().map(parameter_name).collect();
    format!("{}.{}({})", class_name(class.class_name(member.class)), member.name, parameters.join(", "))
}

#[derive(Clone, Default)]
struct State {
    /// The bci that pushed each slot, unless paths disagree.
    stack: Vec<Option<u32>>,
    /// Which of the first 64 locals have been stored to.
    written: u64,
}

/// Where the values on the stack came from, before each instruction.
struct Sources<'a> {
    method: Method<'a>,
    code: Code<'a>,
    states: FxHashMap<u32, State>,
}

impl<'a> Sources<'a> {
    /// Sweeps the code in order until `goal` has been reached.
    fn trace(method: Method<'a>, code: Code<'a>, goal: u32) -> Self {
        let handlers = code.handlers().map(|handler| (handler.target, State { stack: vec![None], written: 0 }));
        let mut sources = Self { method, code, states: handlers.chain([(0, State::default())]).collect() };
        let mut slots = 0;
        loop {
            let known = sources.states.len();
            for (bci, raw, next) in decode_all(code.bytes) {
                if bci == goal && sources.states.contains_key(&goal) || slots > MAX_SLOTS {
                    return sources;
                }
                slots += sources.step(bci, raw, next);
            }
            if sources.states.len() == known {
                return sources;
            }
        }
    }

    /// Passes the state at `bci` on to its successors. Returns the slots newly recorded.
    fn step(&mut self, bci: u32, raw: Raw, next: u32) -> usize {
        let Some(mut state) = self.states.get(&bci).cloned() else { return 0 };
        let instruction = match raw {
            Raw::Plain(instruction) => instruction,
            Raw::Jsr(target) => {
                state.stack.push(None);
                Instruction::Goto(target)
            }
            Raw::Ret(_) => return 0,
        };
        match instruction {
            Instruction::Shuffle(shuffle) => shuffle.apply(&mut state.stack),
            Instruction::CheckCast(_) => {}
            _ => {
                let effect = instruction.stack_effect(self.method.class());
                state.stack.truncate(state.stack.len().saturating_sub(effect.pops.into()));
                state.stack.extend((0..effect.pushes).map(|_| Some(bci)));
            }
        }
        if let Instruction::Store { kind, index } = instruction {
            state.written |= ((1u64 << kind.slots()) - 1).unbounded_shl(index.into());
        }
        let mut recorded = 0;
        for successor in instruction.falls_through().then_some(next).into_iter().chain(instruction.targets()) {
            match self.states.get(&successor) {
                Some(known) => {
                    state
                        .stack
                        .iter_mut()
                        .zip(&known.stack)
                        .filter(|(ours, theirs)| ours != theirs)
                        .for_each(|(ours, _)| *ours = None);
                    state.written |= known.written;
                }
                None => recorded += state.stack.len(),
            }
            self.states.insert(successor, state.clone());
        }
        recorded
    }

    /// The instruction that pushed the slot `depth` below the top of the stack at `bci`.
    fn source(&self, bci: u32, depth: usize) -> Option<(u32, Instruction<'a>)> {
        let source = (*self.states.get(&bci)?.stack.iter().nth_back(depth)?)?;
        let Raw::Plain(instruction) = decode(self.code.bytes, source).0 else { return None };
        Some((source, instruction))
    }

    fn describe(&self, bci: u32, depth: usize, detail: u32, nesting: u32) -> Option<String> {
        let class = self.method.class();
        let (source, instruction) = self.source(bci, depth).filter(|_| detail > 0 && nesting < MAX_NESTING)?;
        let operand = |depth, detail| self.describe(source, depth, detail, nesting + 1);
        Some(match instruction {
            Instruction::Load { kind: Kind::Int | Kind::Reference, index } => {
                self.local_name(source, index, self.states[&bci].written)
            }
            Instruction::ConstNull => "null".into(),
            Instruction::ConstInt(value) => value.to_string(),
            Instruction::ArrayLoad(Kind::Int | Kind::Reference) => {
                let array = operand(1, detail - 1).unwrap_or("<array>".into());
                let index = operand(0, detail).unwrap_or("...".into());
                format!("{array}[{index}]")
            }
            Instruction::GetStatic(index) => {
                let field = class.member_ref(index);
                format!("{}.{}", class_name(class.class_name(field.class)), field.name)
            }
            Instruction::GetField(index) => {
                let name = class.member_ref(index).name;
                operand(0, detail - 1).map_or(name.to_string(), |object| format!("{object}.{name}"))
            }
            Instruction::Invoke { kind, index } if kind != InvokeKind::Dynamic => method_name(class, index),
            _ => return None,
        })
    }

    fn local_name(&self, bci: u32, slot: u16, written: u64) -> String {
        let mut variables = self.code.local_variables();
        if let Some(variable) =
            variables.find(|variable| variable.slot == slot && (variable.start..=variable.end).contains(&bci))
        {
            return variable.name.to_string();
        }
        if slot < 64 && written >> slot & 1 == 0 {
            let mut end = u16::from(!self.method.is_static());
            if slot < end {
                return "this".into();
            }
            for (number, parameter) in (1..).zip(MethodDescriptor::new(self.method.descriptor()).parameters()) {
                end += parameter.kind.slots();
                if slot < end {
                    return format!("<parameter{number}>");
                }
            }
        }
        format!("<local{slot}>")
    }
}

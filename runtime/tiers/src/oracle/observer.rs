//! `--print-inlining`, `--print-ir`, `--print-assembly`, `--verify-ir` and `--skip-passes`.
//!
//! Each report is written whole and as soon as it is ready, so a later stage that crashes does not lose it.

use std::fmt::Write;

use cranelift_entity::EntityRef;
use tubruk_ir::{CallNote, ClassId, Graph, MethodId, ObjectId, Observer, verify};
use tubruk_options::MethodSet;
use tubruk_vm::vm;

use super::{Symbols, VmOracle, traits};
use crate::events::{self, Name, Title};
use crate::queue::Request;

/// What the flags ask of one compilation.
pub struct Watch {
    title: Title,
    prints_ir: bool,
    /// `None` unless they are to be printed.
    calls: Option<Vec<CallNote>>,
    optional_passes: u32,
}

impl Watch {
    pub fn new(id: u32, request: Request) -> Watch {
        let flags = &vm().options.compiler;
        let is_in = |methods: &MethodSet| methods.contains(traits::name(request.method));
        let calls = is_in(&flags.print_inlining).then(Vec::new);
        Watch { title: Title { id, request }, prints_ir: is_in(&flags.print_ir), calls, optional_passes: 0 }
    }
}

impl Observer for VmOracle<'_> {
    fn start_building(&mut self) {
        self.watch.calls.iter_mut().for_each(Vec::clear);
        self.inlined.clear();
    }

    fn note_call(&mut self, note: CallNote) {
        self.watch.calls.iter_mut().for_each(|calls| calls.push(note));
        if note.verdict.is_ok() && !self.inlined.contains(&note.callee) {
            self.inlined.push(note.callee);
        }
    }

    fn allows_pass(&mut self, name: &'static str) -> bool {
        self.thread.poll();
        self.watch.optional_passes += 1;
        let number = self.watch.optional_passes;
        let skipped = vm().options.compiler.skips_pass(name, number);
        if self.watch.prints_ir {
            let verb = if skipped { "skipping" } else { "running" };
            events::report(self.watch.title, format_args!("{verb} pass {number}, {name}"), "");
        }
        !skipped
    }

    fn after_stage(&mut self, name: &'static str, graph: &Graph) {
        self.thread.poll();
        let (title, symbols) = (self.watch.title, &self.symbols);
        if let Some(calls) = self.watch.calls.take() {
            events::report(title, format_args!("inlining"), &call_tree(&calls, symbols));
        }
        if self.watch.prints_ir {
            events::report(title, format_args!("graph after {name}"), &symbols.spell_out(&graph.to_string()));
        }
        if (cfg!(debug_assertions) || vm().options.compiler.verify_ir)
            && let Err(broken) = verify(graph)
        {
            let text = symbols.spell_out(&format!("{broken}\n{graph}"));
            events::report(title, format_args!("invalid graph after {name}"), &text);
            std::process::abort();
        }
    }
}

fn call_tree(calls: &[CallNote], symbols: &Symbols) -> String {
    let mut tree = String::new();
    for &CallNote { depth, bci, callee, frequency, verdict } in calls {
        let (callee, indent) = (symbols.methods[callee], 2 * depth + 2);
        let size = callee.body().map_or(0, |body| body.end());
        let (outcome, why) = verdict.map_or_else(|why| ("called", why), |why| ("inlined", why));
        let _ =
            writeln!(tree, "{:indent$}@ {bci} {} ({size} bytes, {frequency:.2}) {outcome}: {why}", "", Name(callee));
    }
    tree
}

impl Symbols {
    /// Replaces each word such as `class3` by the name of what it stands for.
    pub fn spell_out(&self, text: &str) -> String {
        let is_separator = |letter: char| !letter.is_ascii_alphanumeric();
        let mut spelled = String::new();
        for piece in text.split_inclusive(is_separator) {
            let word = piece.trim_end_matches(is_separator);
            spelled += self.name_of(word).as_deref().unwrap_or(word);
            spelled += &piece[word.len()..];
        }
        spelled
    }

    fn name_of(&self, symbol: &str) -> Option<String> {
        let (kind, number) = symbol.split_at(symbol.find(|letter: char| letter.is_ascii_digit())?);
        let index = number.parse::<u16>().ok()?.into();
        match kind {
            "class" => self.classes.get(ClassId::new(index)).map(ToString::to_string),
            "method" => self.methods.get(MethodId::new(index)).map(|&method| Name(method).to_string()),
            "object" => self.objects.get(ObjectId::new(index)).map(|object| format!("{}#{index}", object.class())),
            _ => None,
        }
    }
}

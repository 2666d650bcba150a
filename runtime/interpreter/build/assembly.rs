//! Writes compiled handlers as assembler directives, so that they are linked, and named, like any other function.

use std::collections::BTreeSet;
use std::fmt::Write;

use cranelift_codegen::ir::{ExternalName, Opcode};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{Context, FinalizedRelocTarget};
use tubruk_abi::Format;

use crate::builder::RESUME_ENTRY;
use crate::format::handler::Handler;
use crate::{aarch64, x86_64};

/// What differs between architectures.
pub struct Port {
    /// The directive that replaces the 32 bits at a reference.
    pub reference: fn(symbol: &str, bits: u32) -> String,
    /// Cranelift gives every function a frame, which doubles the cost of a short handler. This removes it from one that
    /// has no use for it.
    pub remove_frame: fn(code: &mut MachineCode, jumps: usize),
}

/// Machine code that is ready to be written out.
pub struct MachineCode {
    pub bytes: Vec<u8>,
    /// Where the handler starts.
    pub entry: usize,
    /// The offset of each direct jump's or call's operand, and the symbol that it names.
    pub references: Vec<(usize, String)>,
}

pub struct Output {
    port: Port,
    text: String,
    /// Of each single handler.
    symbols: Vec<String>,
    /// The symbol for each entry of the table.
    table: Vec<String>,
    /// The handlers that are jumped to directly, each with the suffix of the one that jumps.
    targets: BTreeSet<(String, String)>,
}

/// `Binary(Int, ShiftLeft)` becomes `tubruk_op_binary_int_shift_left`.
fn symbol(handlers: &[Handler]) -> String {
    let mut name = String::from("tubruk_op");
    let names: Vec<String> = handlers.iter().map(|handler| format!("{handler:?}")).collect();
    for letter in names.join("Then").chars().filter(char::is_ascii_alphabetic) {
        if letter.is_ascii_uppercase() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// What the name of a handler for this format ends in.
fn suffix(format: Format) -> String {
    [(format.wide, "_wide"), (format.snapshot, "_snapshot")].iter().filter(|it| it.0).map(|it| it.1).collect()
}

fn opcodes(context: &Context) -> impl Iterator<Item = Opcode> {
    let function = &context.func;
    let instructions = function.layout.blocks().flat_map(|block| function.layout.block_insts(block));
    instructions.map(|instruction| function.dfg.insts[instruction].opcode())
}

pub fn needs_frame(context: &Context) -> bool {
    let layout = context.compiled_code().and_then(|code| code.buffer.frame_layout()).expect("it was compiled");
    layout.frame_to_fp_offset != 0 || opcodes(context).any(|opcode| opcode.is_call() && !opcode.is_return())
}

pub fn returns(context: &Context) -> bool {
    opcodes(context).any(|opcode| opcode == Opcode::Return)
}

impl Output {
    pub fn new(isa: &dyn TargetIsa) -> Output {
        let port = match isa.name() {
            "x64" => x86_64::PORT,
            "aarch64" => aarch64::PORT,
            other => panic!("the interpreter has no port to {other}"),
        };
        let text = String::from(".pushsection .text.tubruk_op,\"ax\",%progbits\n");
        Output {
            port,
            text,
            symbols: Handler::all().into_iter().map(|handler| symbol(&[handler])).collect(),
            table: Vec::new(),
            targets: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, handlers: &[Handler], format: Format, context: &Context) {
        let (function, buffer) = (&context.func, &context.compiled_code().expect("it was compiled").buffer);
        let references = buffer.relocs().iter().map(|relocation| {
            let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = relocation.target else {
                panic!("{handlers:?} refers to {:?}", relocation.target);
            };
            let name = match function.params.user_named_funcs()[name].index {
                RESUME_ENTRY => "tubruk_resume_entry".to_owned(),
                index => {
                    let target = &self.symbols[index as usize];
                    self.targets.insert((target.clone(), suffix(format)));
                    format!("{target}{}", suffix(format))
                }
            };
            (relocation.offset as usize, name)
        });
        let mut code = MachineCode { bytes: buffer.data().to_vec(), entry: 0, references: references.collect() };

        if needs_frame(context) {
            assert!(!returns(context), "{handlers:?} has a frame, so it must not return by itself");
        } else {
            (self.port.remove_frame)(&mut code, opcodes(context).filter(|opcode| opcode.is_call()).count());
        }
        let name = symbol(handlers) + &suffix(format);
        self.write(&name, &code).expect("a string takes any text");
        self.table.push(name);
    }

    /// For a handler that has no code.
    pub fn skip(&mut self) {
        self.table.extend(self.table.last().cloned());
    }

    fn write(&mut self, name: &str, code: &MachineCode) -> std::fmt::Result {
        let text = &mut self.text;
        // A handler starts a cache line. What precedes its entry keeps its constants aligned.
        writeln!(text, ".balign 64\n.fill {}", code.entry)?;
        writeln!(text, ".globl {name}\n.hidden {name}\n.type {name},%function\n{name}:")?;
        let mut written = code.entry;
        let mut write_until = |text: &mut String, end: usize, skipped: usize| {
            let bytes: Vec<String> = code.bytes[written..end].iter().map(u8::to_string).collect();
            written = end + skipped;
            writeln!(text, ".byte {}", bytes.join(","))
        };
        for (offset, target) in &code.references {
            write_until(text, *offset, size_of::<u32>())?;
            let bits = code.bytes[*offset..].first_chunk().expect("a reference has 32 bits");
            writeln!(text, "{}", (self.port.reference)(target, u32::from_le_bytes(*bits)))?;
        }
        write_until(text, code.bytes.len(), 0)?;
        writeln!(text, ".size {name},.-{name}")
    }

    /// Adds the table of each handler's distance from the table.
    pub fn finish(mut self) -> String {
        for (target, suffix) in self.targets.iter().filter(|it| !self.table.contains(&format!("{}{}", it.0, it.1))) {
            self.text += &format!(".set {target}{suffix},{target}\n");
        }
        self.text += ".balign 4\n.globl tubruk_handlers\n.hidden tubruk_handlers\ntubruk_handlers:\n";
        for name in &self.table {
            self.text += &format!(".long {name}-tubruk_handlers\n");
        }
        self.text + ".popsection\n"
    }
}

//! Code that compiled methods share, built once through cranelift-jit. A routine ends in a tail call, so no stack walk
//! meets its frame.

use std::io;
use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::Context;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{BranchProtection, JITBuilder, JITMemoryKind, JITMemoryProvider, JITModule};
use cranelift_module::{Module, ModuleResult, default_libcall_names};
use tubruk_abi::call::REGISTER_ARGUMENTS;
use tubruk_abi::{Fault, Helper, MethodHead, ThreadHead};
use tubruk_code::{Routine, Target};
use tubruk_emit::{Emitter, TRUSTED, java_signature};

use crate::Error;

/// Called like Java code, with the interface's method plus a [`selector_addend`].
pub const INTERFACE_CALL: Target = Target::Routine(0);

const ENTRY_SHIFT: i64 = 32;
const SLOT_SHIFT: i64 = 44;

/// Carries the byte offsets of a method in its interface's table, and of its entry in a class's `answers`.
pub fn selector_addend(slot: u32, entry: u16) -> i64 {
    i64::from(slot) << SLOT_SHIFT | i64::from(entry) << ENTRY_SHIFT
}

/// Runs a method in the interpreter, whatever its entry.
pub const INTERPRET: Target = Target::Routine(1);

/// In the order of their targets.
const ROUTINES: [(&str, Build); 2] = [("interface call", interface_call), ("interpret", interpret)];

/// Takes the arguments, and the address of the interpreter's entry.
type Build = fn(&mut Emitter, Vec<Value>, usize);

pub fn name(index: u16) -> &'static str {
    ROUTINES[usize::from(index)].0
}

pub fn install(
    isa: &OwnedTargetIsa,
    context: &mut Context,
    builder: &mut FunctionBuilderContext,
    interpreter: usize,
) -> Result<Vec<(&'static str, Range<usize>)>, Error> {
    let mut settings = JITBuilder::with_isa(isa.clone(), default_libcall_names());
    settings.memory_provider(Box::new(CacheMemory));
    let mut module = JITModule::new(settings);
    let install = |(name, build): (&'static str, Build)| {
        context.clear();
        context.func.signature = java_signature(REGISTER_ARGUMENTS);
        let id = module.declare_anonymous_function(&context.func.signature).map_err(Error::new)?;
        let mut emitter = Emitter::new(FunctionBuilder::new(&mut context.func, builder), &**isa);
        let entry = emitter.create_block();
        emitter.append_block_params_for_function_params(entry);
        emitter.switch_to_block(entry);
        let arguments = emitter.block_params(entry).to_vec();
        build(&mut emitter, arguments, interpreter);
        emitter.finish();
        module.define_function(id, context).map_err(Error::new)?;
        module.finalize_definitions().map_err(Error::new)?;
        let size = context.compiled_code().map_or(0, |code| code.code_buffer().len());
        let start =
            Routine { writable: module.get_finalized_function(id).cast_mut() }.publish(size).map_err(Error::new)?;
        Ok((name, start..start + size))
    };
    ROUTINES.into_iter().map(install).collect()
}

fn interpret(emit: &mut Emitter, arguments: Vec<Value>, interpreter: usize) {
    let (code, signature) = (emit.int(I64, interpreter as i64), emit.java_signature(REGISTER_ARGUMENTS));
    emit.ins().return_call_indirect(signature, code, &arguments);
}

fn interface_call(emit: &mut Emitter, mut arguments: Vec<Value>, _interpreter: usize) {
    let missing = emit.cold_block();
    let (selector, class) = (arguments[0], emit.class_of(arguments[1]));
    let word = emit.ins().ireduce(I32, selector);
    let method = emit.widen(word);
    let interface = emit.load_word(method, offset_of!(MethodHead, holder));
    let hash = emit.interface_hash(interface);
    let table = emit.find_interface(class, interface, hash, missing);
    let slot = emit.ins().ushr_imm_u(selector, SLOT_SHIFT);
    arguments[0] = emit.interface_method(table, slot);

    let offset = emit.ins().ushr_imm_u(selector, ENTRY_SHIFT);
    let offset = emit.ins().band_imm_u(offset, (1 << (SLOT_SHIFT - ENTRY_SHIFT)) - 1);
    let (entry, done) = (emit.ins().iadd(class, offset), emit.create_block());
    // Replacing another method would have threads fight for the cache line.
    let taken = emit.ins().load(I64, TRUSTED, entry, 0);
    emit.branch_if(taken, done);
    let upper = emit.ins().ishl_imm_u(arguments[0], 32);
    let pair = emit.ins().bor(upper, method);
    emit.ins().store(TRUSTED, pair, entry, 0);
    emit.ins().jump(done, &[]);
    emit.switch_to_block(done);
    let (code, signature) = (emit.method_entry(arguments[0]), emit.java_signature(REGISTER_ARGUMENTS));
    emit.ins().return_call_indirect(signature, code, &arguments);

    emit.switch_to_block(missing);
    let (fault, class) = (emit.int(I64, Fault::NotImplemented as i64), emit.class_of(arguments[1]));
    let arguments = emit.helper_arguments(Helper::Throw, &[fault, class, interface]);
    let (code, signature) = (emit.load_thread(offset_of!(ThreadHead, runtime_call)), emit.java_signature(3));
    emit.ins().return_call_indirect(signature, code, &arguments);
}

/// Gives cranelift-jit the writable view of the code cache. Routines have no relocations, so they run from the other.
struct CacheMemory;

impl JITMemoryProvider for CacheMemory {
    fn allocate(&mut self, size: usize, _align: u64, _kind: JITMemoryKind) -> io::Result<*mut u8> {
        Routine::allocate(size).map(|routine| routine.writable).map_err(io::Error::other)
    }

    unsafe fn free_memory(&mut self) {}

    fn finalize(&mut self, _protection: BranchProtection) -> ModuleResult<()> {
        Ok(())
    }
}

//! The C function that stands for a method handle. It lays its arguments out as Java's slots and calls the runtime.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    AbiParam, ArgumentPurpose, ExternalName, GlobalValueData, InstBuilder, StackSlotData, StackSlotKind,
    UserExternalName, Value,
};
use cranelift_codegen::isa::CallConv;
use tubruk_emit::{Emitter, TRUSTED};

use super::downcall::{call, integer_signature};
use super::{Place, Shape, WORD, to_place};
use crate::{Backend, Error};

/// The machine code of all the stubs of one shape, which differ in one word.
pub struct UpcallTemplate {
    code: Vec<u8>,
    context_offset: usize,
}

impl UpcallTemplate {
    /// Code that runs at any address, and passes this context to the runtime.
    pub fn with_context(&self, context: usize) -> Vec<u8> {
        let mut code = self.code.clone();
        code[self.context_offset..][..WORD].copy_from_slice(&context.to_le_bytes());
        code
    }
}

impl Backend {
    /// `runtime` is a C function `(context, address of the slots) -> the bits of a single result`.
    pub fn compile_upcall(&mut self, shape: &Shape, runtime: usize) -> Result<UpcallTemplate, Error> {
        let call_conv = self.isa.default_call_conv();
        let (mut signature, mut places) = (shape.signature(call_conv), shape.parameters());
        // Only the address for a large result arrives there.
        if shape.arguments.iter().any(|argument| argument.1 == Place::Extra) {
            signature.params.insert(0, AbiParam::special(I64, ArgumentPurpose::StructReturn));
            places.insert(0, Place::Extra);
        }
        let code = self.compile_stub(signature, |emit, parameters| {
            build(emit, shape, places.into_iter().zip(parameters).collect(), runtime, call_conv);
        })?;
        match code.buffer.relocs() {
            [context] if context.kind == Reloc::Abs8 => {
                Ok(UpcallTemplate { code: code.code_buffer().to_vec(), context_offset: context.offset as usize })
            }
            others => Err(Error::new(format_args!("unexpected relocations: {others:?}"))),
        }
    }
}

fn build(emit: &mut Emitter, shape: &Shape, mut values: Vec<(Place, Value)>, runtime: usize, call_conv: CallConv) {
    let offsets = shape.result_offsets();
    let buffer = (shape.results.len() > 1).then(|| reserve(emit, offsets[shape.results.len()] as usize));
    values.extend(buffer.map(|buffer| (Place::ResultBuffer, buffer)));
    let slots = reserve(emit, shape.arguments.iter().map(|argument| argument.0.slots() * WORD).sum());
    for (slot, _, place) in shape.slotted() {
        let value = values.iter().find(|value| value.0 == place).expect("C passes each argument of an upcall").1;
        emit.ins().store(TRUSTED, value, slots, (slot * WORD) as i32);
    }
    let name = ExternalName::User(emit.func.declare_imported_user_function(UserExternalName::new(0, 0)));
    let context =
        emit.create_global_value(GlobalValueData::Symbol { name, offset: 0.into(), colocated: false, tls: false });
    let (context, runtime) = (emit.ins().symbol_value(I64, context), emit.int(I64, runtime as i64));
    let single = call(emit, integer_signature(call_conv, 2, 1), runtime, &[context, slots])[0];
    let fetch = |(&place, offset): (&Place, i32)| {
        let bits = buffer.map_or(single, |buffer| emit.ins().load(I64, TRUSTED, buffer, offset));
        to_place(emit, place, bits)
    };
    let results: Vec<_> = shape.results.iter().zip(offsets).map(fetch).collect();
    emit.ins().return_(&results);
}

/// The address of this many bytes in the frame.
fn reserve(emit: &mut Emitter, bytes: usize) -> Value {
    let slot = emit.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, 4));
    emit.ins().stack_addr(I64, slot, 0)
}

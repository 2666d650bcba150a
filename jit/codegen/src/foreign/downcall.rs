//! The stub through which Java calls a C function. It is called like a method, and its frame record is the anchor.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Signature, Value};
use cranelift_codegen::isa::CallConv;
use tubruk_abi::ThreadHead;
use tubruk_abi::call::REGISTER_ARGUMENTS;
use tubruk_abi::thread::POLL_ARMED;
use tubruk_emit::{Emitter, TRUSTED, java_signature};

use super::{Carrier, Place, Shape, WORD, to_place};
use crate::lower::thread_argument;
use crate::{Backend, Error};

/// How a thread starts to block, and resumes.
#[derive(Clone, Copy)]
pub struct Transition {
    /// The offset in the thread of the byte that says whether it is running.
    pub running: usize,
    /// Resuming takes the processor's fence.
    pub needs_fence: bool,
    /// A C function `(thread, result) -> Completion`, for when a stop is wanted or an exception is pending.
    pub finish_slowly: usize,
}

pub struct Downcall<'a> {
    pub shape: &'a Shape,
    /// `None` for a critical call, during which nothing moves.
    pub transition: Option<Transition>,
    /// A C function that gives the address of `errno`.
    pub errno_location: usize,
    /// Code that jumps to the first word of the thread's `result`, with the second in [`Place::Extra`].
    pub call_with_extra: usize,
}

impl Backend {
    /// Machine code that runs at any address.
    pub fn compile_downcall(&mut self, downcall: &Downcall) -> Result<Vec<u8>, Error> {
        let call_conv = self.isa.default_call_conv();
        let build = |emit: &mut Emitter, parameters: Vec<Value>| downcall.build(emit, &parameters[1..], call_conv);
        Ok(self.compile_stub(java_signature(REGISTER_ARGUMENTS), build)?.code_buffer().to_vec())
    }
}

impl Downcall<'_> {
    fn build(&self, emit: &mut Emitter, registers: &[Value], call_conv: CallConv) {
        let values: Vec<_> =
            self.shape.slotted().map(|(slot, carrier, place)| (place, read(emit, registers, slot, carrier))).collect();
        let value_in = |place| values.iter().find(|value| value.0 == place).map(|value| value.1);
        let pass = |place| {
            let bits = value_in(place).unwrap_or_else(|| emit.int(I64, 0));
            to_place(emit, place, bits)
        };
        let arguments: Vec<_> = self.shape.parameters().into_iter().map(pass).collect();
        let mut function = value_in(Place::Function).expect("a downcall has a target");
        if let Some(extra) = value_in(Place::Extra) {
            emit.store_thread(offset_of!(ThreadHead, result), function);
            emit.store_thread(offset_of!(ThreadHead, result) + WORD, extra);
            function = emit.int(I64, self.call_with_extra as i64);
        }
        self.transition.inspect(|transition| transition.suspend(emit));
        let results = call(emit, self.shape.signature(call_conv), function, &arguments);

        if let Some(destination) = value_in(Place::Errno) {
            let function = emit.int(I64, self.errno_location as i64);
            let location = call(emit, integer_signature(call_conv, 0, 1), function, &[])[0];
            let errno = emit.ins().load(I32, TRUSTED, location, 0);
            emit.ins().store(TRUSTED, errno, destination, 0);
        }
        if let Some(buffer) = value_in(Place::ResultBuffer) {
            for (&result, offset) in results.iter().zip(self.shape.result_offsets()) {
                emit.ins().store(TRUSTED, result, buffer, offset);
            }
        }
        let result = if let [single] = results[..] { emit.bits_of(single) } else { emit.int(I64, 0) };
        self.transition.inspect(|transition| transition.resume(emit, result, call_conv));
        let thrown = emit.int(I64, 0);
        emit.ins().return_(&[result, thrown]);
    }
}

/// An argument as 64 bits. An `int` is extended, for programs that pass one where C takes a `size_t`.
fn read(emit: &mut Emitter, registers: &[Value], slot: usize, carrier: Carrier) -> Value {
    let bits = registers.get(slot).copied().unwrap_or_else(|| emit.load_thread(thread_argument(slot)));
    match carrier {
        Carrier::Narrow => {
            let narrow = emit.ins().ireduce(I32, bits);
            emit.ins().sextend(I64, narrow)
        }
        Carrier::Wide => bits,
        Carrier::Based => {
            let offset = read(emit, registers, slot + 1, Carrier::Wide);
            emit.ins().iadd(bits, offset)
        }
    }
}

pub(super) fn integer_signature(call_conv: CallConv, parameters: usize, results: usize) -> Signature {
    let words = |count| vec![cranelift_codegen::ir::AbiParam::new(I64); count];
    Signature { params: words(parameters), returns: words(results), call_conv }
}

pub(super) fn call(emit: &mut Emitter, signature: Signature, function: Value, arguments: &[Value]) -> Vec<Value> {
    let signature = emit.import_signature(signature);
    let call = emit.ins().call_indirect(signature, function, arguments);
    emit.inst_results(call).to_vec()
}

/// The steps and orderings of `Thread::suspend` and `Thread::try_resume`.
impl Transition {
    fn suspend(self, emit: &mut Emitter) {
        let anchor = emit.ins().get_frame_pointer(I64);
        emit.store_thread(offset_of!(ThreadHead, anchor), anchor);
        let no = emit.int(I8, 0);
        emit.release_fence();
        emit.store_thread(self.running, no);
    }

    /// Goes on only where the call has ended normally.
    fn resume(self, emit: &mut Emitter, result: Value, call_conv: CallConv) {
        let (yes, slow) = (emit.int(I8, 1), emit.cold_block());
        emit.store_thread(self.running, yes);
        if self.needs_fence {
            emit.ins().fence();
        }
        let thread = emit.thread();
        let place = emit.ins().iadd_imm_s(thread, offset_of!(ThreadHead, poll) as i64);
        let (poll, armed) = (emit.ins().atomic_load(I64, TRUSTED, place), emit.int(I64, POLL_ARMED as i64));
        emit.branch_on(IntCC::Equal, poll, armed, slow);
        // The function may have used JNI.
        let (exception, done) = (emit.load_thread(offset_of!(ThreadHead, exception)), emit.create_block());
        emit.ins().brif(exception, slow, &[], done, &[]);

        emit.switch_to_block(slow);
        let (function, thread) = (emit.int(I64, self.finish_slowly as i64), emit.thread());
        let completion = call(emit, integer_signature(call_conv, 2, 2), function, &[thread, result]);
        emit.ins().return_(&completion);
        emit.switch_to_block(done);
    }
}

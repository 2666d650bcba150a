//! The thread, the calling convention and calls into the runtime.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{AbiParam, Inst, InstBuilder, MemFlagsData, SigRef, Signature, Type, Value};
use cranelift_codegen::isa::CallConv;
use tubruk_abi::call::REGISTER_ARGUMENTS;
use tubruk_abi::{Helper, Leaf, MethodHead, ThreadHead};

use crate::{Emitter, TRUSTED};

/// `(method, the first `slots` argument slots) -> (value, thrown)`. A caller passes only the slots that it has.
pub fn java_signature(slots: usize) -> Signature {
    let mut signature = Signature::new(CallConv::Tail);
    signature.params = vec![AbiParam::new(I64); 1 + slots.min(REGISTER_ARGUMENTS)];
    signature.returns = vec![AbiParam::new(I64); 2];
    signature
}

/// The signatures that the function has imported, each with its convention and the pattern of its integer parameters.
pub(crate) type Signatures = Vec<(CallConv, u32, SigRef)>;

impl Emitter<'_> {
    pub fn thread(&mut self) -> Value {
        self.ins().get_pinned_reg(I64)
    }

    /// Reads the word at `offset` in the [`ThreadHead`].
    pub fn load_thread(&mut self, offset: usize) -> Value {
        let thread = self.thread();
        self.ins().load(I64, TRUSTED, thread, offset as i32)
    }

    pub fn store_thread(&mut self, offset: usize, value: Value) {
        let thread = self.thread();
        self.ins().store(TRUSTED, value, thread, offset as i32);
    }

    /// Whether `stack_pointer` is below the poll word: the stack is full, or a safepoint is wanted.
    pub fn below_poll(&mut self, stack_pointer: Value) -> Value {
        let limit = self.poll_word();
        self.ins().icmp(IntCC::UnsignedLessThan, stack_pointer, limit)
    }

    /// Whether a safepoint is wanted: no stack limit has its top bit set.
    pub fn stop_wanted(&mut self) -> Value {
        let word = self.poll_word();
        self.ins().icmp_imm_s(IntCC::SignedLessThan, word, 0)
    }

    fn poll_word(&mut self) -> Value {
        let offset = offset_of!(ThreadHead, poll);
        if !self.target.optimizes_memory {
            return self.load_thread(offset);
        }
        // The optimiser would read a plain word only once in a loop without stores.
        let thread = self.thread();
        let address = self.ins().iadd_imm_s(thread, offset as i64);
        self.ins().atomic_load(I64, TRUSTED, address)
    }

    /// [`Self::below_poll`] for the current stack pointer.
    pub fn poll_wanted(&mut self) -> Value {
        let stack_pointer = self.ins().get_stack_pointer(I64);
        self.below_poll(stack_pointer)
    }

    /// A value as the 64 bits of an argument slot or a result.
    pub fn pack(&mut self, value: Value) -> Value {
        let bits = self.bits_of(value);
        self.widen(bits)
    }

    /// The value of type `ty` in an argument slot or a result.
    pub fn unpack(&mut self, ty: Type, slot: Value) -> Value {
        let bits = if ty.bits() == 64 { slot } else { self.ins().ireduce(I32, slot) };
        self.with_bits(ty, bits)
    }

    /// A float as the integer of its bits; an integer as it is.
    pub fn bits_of(&mut self, value: Value) -> Value {
        match self.type_of(value) {
            ty @ (F32 | F64) => self.ins().bitcast(ty.as_int(), MemFlagsData::new(), value),
            _ => value,
        }
    }

    /// The inverse of [`Self::bits_of`].
    pub fn with_bits(&mut self, ty: Type, bits: Value) -> Value {
        if ty.is_float() { self.ins().bitcast(ty, MemFlagsData::new(), bits) } else { bits }
    }

    /// The imported [`java_signature`].
    pub fn java_signature(&mut self, slots: usize) -> SigRef {
        self.integer_signature(CallConv::Tail, &[I64; 1 + REGISTER_ARGUMENTS][..=slots])
    }

    /// The signature for these arguments of a Java call (`Tail`) or of `preserving_call` (`PreserveAll`). An `I32` may
    /// stand in a slot as it is, as the upper half means nothing.
    pub fn signature_for(&mut self, call_conv: CallConv, arguments: &[Value]) -> SigRef {
        let mut types = [I64; 1 + REGISTER_ARGUMENTS];
        for (ty, &argument) in types.iter_mut().zip(arguments) {
            *ty = self.type_of(argument);
        }
        self.integer_signature(call_conv, &types[..arguments.len()])
    }

    fn integer_signature(&mut self, call_conv: CallConv, types: &[Type]) -> SigRef {
        let pattern = types.iter().fold(1, |pattern, &ty| pattern << 1 | u32::from(ty == I32));
        if let Some(known) = self.signatures.iter().find(|known| (known.0, known.1) == (call_conv, pattern)) {
            return known.2;
        }
        let params = types.iter().map(|&ty| AbiParam::new(ty)).collect();
        let returns = if call_conv == CallConv::Tail { java_signature(0).returns } else { Vec::new() };
        let signature = self.import_signature(Signature { params, returns, call_conv });
        self.signatures.push((call_conv, pattern, signature));
        signature
    }

    pub fn method_entry(&mut self, method: Value) -> Value {
        self.load_metadata(I64, method, offset_of!(MethodHead, entry))
    }

    /// Calls `code` as Java code. `arguments` are the method and the register slots.
    pub fn call_code(&mut self, code: Value, arguments: &[Value]) -> Inst {
        let signature = self.signature_for(CallConv::Tail, arguments);
        self.ins().call_indirect(signature, code, arguments)
    }

    /// Calls a method through its entry word. `arguments` are the method and the register slots.
    pub fn call_method(&mut self, arguments: &[Value]) -> Inst {
        let entry = self.method_entry(arguments[0]);
        self.call_code(entry, arguments)
    }

    /// The value and the thrown flag of a Java call.
    pub fn completion(&self, call: Inst) -> (Value, Value) {
        let results = self.inst_results(call);
        (results[0], results[1])
    }

    /// Calls a helper through `runtime_call`. The outcome is its [`Self::completion`].
    pub fn call_helper(&mut self, helper: Helper, arguments: &[Value]) -> Inst {
        let arguments = self.helper_arguments(helper, arguments);
        let stub = self.load_thread(offset_of!(ThreadHead, runtime_call));
        self.call_code(stub, &arguments)
    }

    /// Calls a helper through `preserving_call`. The outcome is in [`Self::preserved_value`] and
    /// [`Self::preserved_thrown`].
    pub fn call_preserving(&mut self, helper: Helper, arguments: &[Value]) -> Inst {
        let arguments = self.helper_arguments(helper, arguments);
        let signature = self.signature_for(CallConv::PreserveAll, &arguments);
        let stub = self.load_thread(offset_of!(ThreadHead, preserving_call));
        self.ins().call_indirect(signature, stub, &arguments)
    }

    pub fn preserved_value(&mut self) -> Value {
        self.load_thread(offset_of!(ThreadHead, result))
    }

    pub fn preserved_thrown(&mut self) -> Value {
        self.load_thread(offset_of!(ThreadHead, result) + size_of::<u64>())
    }

    /// The helper's number, then the arguments as slots.
    pub fn helper_arguments(&mut self, helper: Helper, arguments: &[Value]) -> Vec<Value> {
        let number = self.int(I64, helper as i64);
        [number].into_iter().chain(arguments.iter().map(|&argument| self.pack(argument))).collect()
    }

    /// Calls a C function of the runtime, whose signature follows from the arguments' types.
    pub fn call_leaf(&mut self, leaf: Leaf, arguments: &[Value], result: Option<Type>) -> Option<Value> {
        let function = self.load_thread(offset_of!(ThreadHead, leaves) + leaf as usize * size_of::<usize>());
        self.call_c(function, arguments, result)
    }

    /// As [`Self::call_leaf`], for the kernel with this number.
    pub fn call_kernel(&mut self, number: u16, arguments: &[Value], result: Option<Type>) -> Option<Value> {
        let table = self.load_thread(offset_of!(ThreadHead, kernels));
        let function = self.ins().load(I64, crate::TRUSTED, table, i32::from(number) * size_of::<usize>() as i32);
        self.call_c(function, arguments, result)
    }

    fn call_c(&mut self, function: Value, arguments: &[Value], result: Option<Type>) -> Option<Value> {
        let params = arguments.iter().map(|&argument| AbiParam::new(self.type_of(argument))).collect();
        let returns = result.into_iter().map(AbiParam::new).collect();
        let call_conv = self.config.default_call_conv;
        let signature = self.import_signature(Signature { params, returns, call_conv });
        let call = self.ins().call_indirect(signature, function, arguments);
        self.inst_results(call).first().copied()
    }
}

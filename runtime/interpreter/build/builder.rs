//! What every handler does: read operands and slots, go on to the next operation, and leave for a slow path.
//!
//! A handler is `(operation, slots) -> (value, thrown)`. It makes no call unless it must, so that it needs no frame:
//! slow paths are tail calls to shared handlers.

use std::mem::offset_of;
use std::ops::{Deref, DerefMut};

use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{
    Block, ExtFuncData, ExternalName, FuncRef, Function, InstBuilder, Type, UserExternalName, Value,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use tubruk_abi::{Fault, Helper, ThreadHead};
use tubruk_emit::{Emitter, Kind, TRUSTED, java_signature};

use crate::format::frame::{FRAME_RECORD, HOLDS_OPERANDS, Header};
use crate::format::handler::{Handler, Number, Storage};
use crate::format::operands::{DESTINATION, WORD};

/// The offsets of a frame's header from its slots.
pub const METHOD: i32 = offset_of!(Header, method) as i32 - size_of::<Header>() as i32;
pub const OPERATION: i32 = offset_of!(Header, operation) as i32 - size_of::<Header>() as i32;

/// The name under which handlers call the stub that makes a rebuilt frame. Other names are handlers' indices.
pub const RESUME_ENTRY: u32 = Handler::COUNT as u32;

pub struct Builder<'f> {
    emitter: Emitter<'f>,
    pub isa: &'f dyn TargetIsa,
    pub operation: Value,
    pub slots: Value,
    /// The arguments after those two.
    pub extra: Vec<Value>,
    /// In a pair, the block of the second operation. It takes the operation and the slots.
    pub second: Option<Block>,
    /// The handler keeps its frame.
    pub has_frame: bool,
    /// Blocks that only jump to another handler. They are filled in last.
    exits: Vec<Exit>,
}

struct Exit {
    block: Block,
    handler: Handler,
    arguments: Vec<Argument>,
}

/// An argument of a slow path. All but `Value` cost the fast path nothing.
#[derive(Clone, Copy)]
pub enum Argument {
    Value(Value),
    Constant(i64),
    /// The address this many bytes after the value.
    Past(Value, usize),
}

fn extra_arguments(handler: Handler) -> usize {
    match handler {
        Handler::Fault => 3,
        Handler::SlowPath | Handler::Link(_) => 4,
        _ => 0,
    }
}

pub fn value_type(number: Number) -> Type {
    [I32, I64, F32, F64][number as usize]
}

pub fn kind(storage: Storage) -> Kind {
    [Kind::Boolean, Kind::Byte, Kind::Char, Kind::Short, Kind::Int, Kind::Long, Kind::Reference][storage as usize]
}

impl<'f> Builder<'f> {
    pub fn new(
        handler: Handler,
        function: &'f mut Function,
        scratch: &'f mut FunctionBuilderContext,
        isa: &'f dyn TargetIsa,
    ) -> Self {
        function.signature = java_signature(1 + extra_arguments(handler));
        let mut emitter = Emitter::new(FunctionBuilder::new(function, scratch), isa);
        let entry = emitter.create_block();
        emitter.append_block_params_for_function_params(entry);
        emitter.switch_to_block(entry);
        let parameters = emitter.block_params(entry).to_vec();
        let extra = parameters[2..].to_vec();
        Builder {
            emitter,
            isa,
            operation: parameters[0],
            slots: parameters[1],
            extra,
            second: None,
            has_frame: false,
            exits: Vec::new(),
        }
    }

    pub fn finish(mut self) {
        for Exit { block, handler, arguments } in std::mem::take(&mut self.exits) {
            self.switch_to_block(block);
            let arguments = arguments.into_iter().map(|argument| match argument {
                Argument::Value(value) => self.widen(value),
                Argument::Constant(constant) => self.int(I64, constant),
                Argument::Past(value, bytes) => self.ins().iadd_imm_s(value, bytes as i64),
            });
            let arguments: Vec<Value> = arguments.collect();
            self.tail_call(handler, &arguments);
        }
        self.emitter.finish();
    }

    pub fn operand(&mut self, ty: Type, offset: usize) -> Value {
        let operation = self.operation;
        self.ins().load(ty, TRUSTED, operation, offset as i32)
    }

    /// A `u32` operand, as 64 bits.
    pub fn word_operand(&mut self, offset: usize) -> Value {
        let operation = self.operation;
        self.load_word(operation, offset)
    }

    pub fn set_operand(&mut self, offset: usize, value: Value) {
        let operation = self.operation;
        self.ins().store(TRUSTED, value, operation, offset as i32);
    }

    /// Orders the reading of operands after the reading of the handler, which another thread may just have rewritten.
    pub fn acquire_operands(&mut self) {
        let operation = self.operation;
        self.acquire(operation);
    }

    /// Adds one to the `u32` at `offset` from `base`. Threads may lose counts to each other.
    pub fn count(&mut self, base: Value, offset: usize) {
        let count = self.ins().load(I32, TRUSTED, base, offset as i32);
        let count = self.ins().iadd_imm_s(count, 1);
        self.ins().store(TRUSTED, count, base, offset as i32);
    }

    /// The address `index` elements of `size` bytes after `base`.
    pub fn indexed(&mut self, base: Value, index: Value, size: usize) -> Value {
        let bytes = self.ins().ishl_imm_u(index, i64::from(size.ilog2()));
        self.ins().iadd(base, bytes)
    }

    /// The address of the slot whose index is at `offset` from `base`.
    pub fn slot_named_at(&mut self, base: Value, offset: usize) -> Value {
        let index = self.ins().uload16(I64, TRUSTED, base, offset as i32);
        self.indexed(self.slots, index, WORD)
    }

    /// Reads the slot that the operand at `offset` names.
    pub fn get(&mut self, ty: Type, offset: usize) -> Value {
        let slot = self.slot_named_at(self.operation, offset);
        self.ins().load(ty, TRUSTED, slot, 0)
    }

    pub fn get_non_null(&mut self, offset: usize) -> Value {
        let object = self.get(I64, offset);
        self.check_null(object);
        object
    }

    pub fn check_null(&mut self, object: Value) {
        let null = self.fault(Fault::NullPointer, &[]);
        self.branch_unless(object, null);
    }

    pub fn set(&mut self, offset: usize, value: Value) {
        let whole = if self.type_of(value) == F64 { value } else { self.pack(value) };
        let slot = self.slot_named_at(self.operation, offset);
        self.ins().store(TRUSTED, whole, slot, 0);
    }

    /// Stores the result of an operation of layout `T`, and goes on.
    pub fn produce<T>(&mut self, value: Value) {
        self.set(DESTINATION, value);
        self.next::<T>();
    }

    /// Goes on after an operation of layout `T`.
    pub fn next<T>(&mut self) {
        self.advance(size_of::<T>());
    }

    pub fn advance(&mut self, bytes: usize) {
        let operation = self.operation;
        let next = self.ins().iadd_imm_s(operation, bytes as i64);
        let slots = self.slots;
        match self.second {
            Some(second) => _ = self.ins().jump(second, &[next.into(), slots.into()]),
            None => self.dispatch(next),
        }
    }

    /// Defines one operation that falls through to another.
    pub fn pair(&mut self, first: impl FnOnce(&mut Self), second: impl FnOnce(&mut Self)) {
        let block = self.create_block();
        let parameters = [(); 2].map(|()| self.append_block_param(block, I64));
        self.acquire_operands();
        self.second = Some(block);
        first(self);
        self.second = None;
        self.switch_to_block(block);
        [self.operation, self.slots] = parameters;
        second(self);
    }

    pub fn dispatch(&mut self, operation: Value) {
        let handler = self.ins().load(I64, TRUSTED, operation, 0);
        self.run(handler, operation);
    }

    pub fn run(&mut self, handler: Value, operation: Value) {
        let (signature, slots) = (self.java_signature(1), self.slots);
        self.ins().return_call_indirect(signature, handler, &[operation, slots]);
    }

    pub fn import(&mut self, name: u32, arguments: usize) -> FuncRef {
        let name = ExternalName::user(self.func.declare_imported_user_function(UserExternalName::new(0, name)));
        let signature = self.java_signature(arguments - 1);
        self.import_function(ExtFuncData { name, signature, colocated: true, patchable: false })
    }

    fn tail_call(&mut self, handler: Handler, arguments: &[Value]) {
        let callee = self.import(handler.index() as u32, arguments.len());
        self.ins().return_call(callee, arguments);
    }

    /// Ends the method from a handler that has made a call. A port may give a frameless handler a shorter way out.
    pub fn leave_method(&mut self, value: Value, thrown: Value) {
        self.tail_call(Handler::Leave, &[value, thrown]);
    }

    /// A block that jumps to `handler` with `operation`.
    pub fn exit_with(&mut self, handler: Handler, operation: Value, extra: &[Argument]) -> Block {
        let block = self.cold_block();
        let mut arguments = [&[Argument::Value(operation), Argument::Value(self.slots)], extra].concat();
        arguments.resize(2 + extra_arguments(handler), Argument::Constant(0));
        self.exits.push(Exit { block, handler, arguments });
        block
    }

    /// A block that hands this operation to `handler`.
    pub fn exit(&mut self, handler: Handler) -> Block {
        self.exit_with(handler, self.operation, &[])
    }

    /// A block that throws.
    pub fn fault(&mut self, fault: Fault, operands: &[Value]) -> Block {
        let mut arguments = vec![Argument::Constant(fault as i64)];
        arguments.extend(operands.iter().map(|&operand| Argument::Value(operand)));
        self.exit_with(Handler::Fault, self.operation, &arguments)
    }

    /// A block that has `helper` complete this operation, which is `size` bytes long.
    pub fn slow_path(&mut self, helper: Helper, operands: &[Value], size: usize) -> Block {
        let operand = |index| operands.get(index).map_or(Argument::Constant(0), |&value| Argument::Value(value));
        let next = Argument::Past(self.operation, size);
        let arguments = [Argument::Constant(helper as i64), operand(0), operand(1), next];
        self.exit_with(Handler::SlowPath, self.operation, &arguments)
    }

    pub fn method(&mut self) -> Value {
        let slots = self.slots;
        self.ins().load(I64, TRUSTED, slots, METHOD)
    }

    /// Tells the frame walker where the frame is.
    pub fn record(&mut self, position: Value) {
        let slots = self.slots;
        self.ins().store(TRUSTED, position, slots, OPERATION);
    }

    pub fn record_operation(&mut self, marks: usize) {
        let operation = self.operation;
        let marked = if marks == 0 { operation } else { self.ins().iadd_imm_s(operation, marks as i64) };
        self.record(marked);
    }

    /// Finds the frame and the operation again after a call, which is cheaper than saving registers.
    pub fn reload(&mut self, marks: usize) {
        let frame_pointer = self.ins().get_frame_pointer(I64);
        let slots = self.ins().iadd_imm_s(frame_pointer, (FRAME_RECORD + size_of::<Header>()) as i64);
        let marked = self.ins().load(I64, TRUSTED, slots, OPERATION);
        self.slots = slots;
        self.operation = if marks == 0 { marked } else { self.ins().iadd_imm_s(marked, -(marks as i64)) };
    }

    /// Calls a helper or a service by its number. Yields the value and the thrown flag.
    pub fn call_runtime(&mut self, number: Value, arguments: &[Value]) -> (Value, Value) {
        let stub = self.load_thread(offset_of!(ThreadHead, runtime_call));
        let call = self.call_code(stub, &[&[number], arguments].concat());
        self.completion(call)
    }

    /// Calls the runtime on behalf of the current operation, and goes on if nothing was thrown.
    pub fn call_for_operation(&mut self, number: Value, arguments: &[Value]) -> Value {
        self.record_operation(HOLDS_OPERANDS);
        let (value, thrown) = self.call_runtime(number, arguments);
        self.reload(HOLDS_OPERANDS);
        self.unwind_if(thrown);
        value
    }

    pub fn unwind_if(&mut self, thrown: Value) {
        let unwind = self.exit(Handler::Unwind);
        self.branch_if(thrown, unwind);
    }

    pub fn go_to(&mut self, block: Block) {
        self.ins().jump(block, &[]);
    }
}

impl<'f> Deref for Builder<'f> {
    type Target = Emitter<'f>;

    fn deref(&self) -> &Self::Target {
        &self.emitter
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.emitter
    }
}

//! Entering and leaving the method, and the calls after which every value is at home.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, ExtFuncData, InstBuilder};
use cranelift_codegen::isa::CallConv;
use smallvec::{SmallVec, smallvec};
use tubruk_abi::call::REGISTER_ARGUMENTS;
use tubruk_abi::{Helper, ThreadHead};
use tubruk_code::{SiteKind, Target};
use tubruk_emit::TRUSTED;
use tubruk_ir::{Callee, Constant, MethodId, Node, Op, Ty, Value};

use super::homes::Place;
use super::{Lowering, value_type};
use crate::routines::{INTERFACE_CALL, INTERPRET, selector_addend};

const EXCEPTION: usize = offset_of!(ThreadHead, exception);

type Arguments = SmallVec<[clif::Value; 1 + REGISTER_ARGUMENTS]>;

pub fn thread_argument(slot: usize) -> usize {
    offset_of!(ThreadHead, arguments) + slot * size_of::<u64>()
}

impl Lowering<'_> {
    pub fn parameter(&mut self, slot: usize, ty: Ty) -> clif::Value {
        let (emit, ty) = (&mut self.emit, value_type(ty));
        let registers = emit.block_params(emit.func.layout.entry_block().expect("the entry comes first"));
        if self.graph.loop_entry.is_some() {
            let slots = registers[1];
            emit.ins().load(ty, TRUSTED, slots, (slot * size_of::<u64>()) as i32)
        } else if let Some(&bits) = registers.get(1 + slot) {
            emit.with_bits(ty, bits)
        } else {
            let thread = emit.thread();
            emit.ins().load(ty, TRUSTED, thread, thread_argument(slot) as i32)
        }
    }

    /// Tail-calls the interpreter with the arguments that the method got.
    pub fn pass_to_interpreter(&mut self) {
        let entry = self.emit.func.layout.entry_block().expect("the entry comes first");
        let (signature, arguments) = (self.emit.func.signature.clone(), Arguments::from(self.emit.block_params(entry)));
        let (signature, name) = (self.emit.import_signature(signature), self.name(INTERPRET));
        let function = self.emit.import_function(ExtFuncData { name, signature, colocated: true, patchable: false });
        self.emit.ins().return_call(function, &arguments);
    }

    pub fn leave(&mut self, node: &Node) {
        let value = node.inputs.first().map(|&value| self.value(value));
        let bits = value.map(|value| self.emit.bits_of(value));
        self.complete(bits, false);
    }

    fn complete(&mut self, value: Option<clif::Value>, thrown: bool) {
        let ty = self.emit.func.signature.returns[0].value_type;
        let completion = [value.unwrap_or_else(|| self.emit.int(ty, 0)), self.emit.int(I64, thrown.into())];
        self.emit.ins().return_(&completion);
    }

    pub fn throw(&mut self, node: &Node) {
        self.set_exception(node.inputs[0]);
        let exit = self.propagation();
        self.emit.ins().jump(exit, &[]);
    }

    pub fn set_exception(&mut self, exception: Value) {
        let exception = self.value(exception);
        self.emit.store_thread(EXCEPTION, exception);
    }

    pub fn take_exception(&mut self) -> clif::Value {
        let (exception, null) = (self.emit.load_thread(EXCEPTION), self.emit.int(I64, 0));
        self.emit.store_thread(EXCEPTION, null);
        exception
    }

    /// The block that leaves the method with an exception pending.
    pub fn propagation(&mut self) -> clif::Block {
        *self.propagate.get_or_insert_with(|| self.emit.cold_block())
    }

    pub fn finish_propagation(&mut self) {
        if let Some(block) = self.propagate {
            self.emit.switch_to_block(block);
            self.complete(None, true);
        }
    }

    pub fn call_leaf(&mut self, routine: tubruk_ir::Routine, node: &Node) -> Option<clif::Value> {
        let arguments: Arguments = node.inputs.iter().map(|&input| self.value(input)).collect();
        let result = (node.ty != Ty::Void).then(|| value_type(node.ty));
        match routine {
            tubruk_ir::Routine::Runtime(leaf) => self.emit.call_leaf(leaf, &arguments, result),
            tubruk_ir::Routine::Kernel(number) => self.emit.call_kernel(number, &arguments, result),
        }
    }

    /// Calls something in the code cache directly.
    pub fn call_target(&mut self, target: Target, convention: CallConv, arguments: &[clif::Value]) -> clif::Inst {
        let signature = self.emit.signature_for(convention, arguments);
        let function = self.functions.get(&(target, signature)).copied().unwrap_or_else(|| {
            let data = ExtFuncData { name: self.name(target), signature, colocated: true, patchable: false };
            let function = self.emit.import_function(data);
            self.functions.insert((target, signature), function);
            function
        });
        self.emit.ins().call(function, arguments)
    }

    /// A call of Java code or of a helper.
    pub fn call(&mut self, value: Value) -> Option<clif::Value> {
        let (node, live) = (&self.graph[value], self.liveness.across(value));
        live.iter().for_each(|&value| self.send_home(value));
        let call = match node.op {
            Op::Call(callee) => self.call_java(callee, node),
            _ => self.call_helper(node),
        };
        self.mark_safepoint(call, SiteKind::Call, value);
        live.iter().for_each(|&value| self.places[value] = Place::home_only());
        let (result, thrown) = self.emit.completion(call);
        self.check_thrown(thrown, node);
        (node.ty != Ty::Void).then(|| self.emit.unpack(value_type(node.ty), result))
    }

    fn call_java(&mut self, callee: Callee, node: &Node) -> clif::Inst {
        let mut arguments = self.pass(&node.inputs[usize::from(callee == Callee::Indirect)..]);
        let method = match callee {
            Callee::Direct(method) => self.wide_constant(Constant::Method(method)),
            Callee::Indirect => self.metadata(node.inputs[0]),
            Callee::Virtual { slot } => {
                let (class, slot) = (self.emit.class_of(arguments[0]), self.emit.int(I64, slot.into()));
                self.emit.virtual_method(class, slot)
            }
            Callee::Interface { method, slot, answer } => {
                let (method, code) = self.select_implementation(arguments[0], method, slot, answer);
                arguments.insert(0, method);
                return self.emit.call_code(code, &arguments);
            }
        };
        arguments.insert(0, method);
        self.emit.call_method(&arguments)
    }

    /// The method argument and the code for an interface call: from the class's entry for it, or else the routine's.
    fn select_implementation(
        &mut self,
        receiver: clif::Value,
        method: MethodId,
        slot: u32,
        answer: u16,
    ) -> (clif::Value, clif::Value) {
        let (wanted, class) = (self.constant(Constant::Method(method)), self.emit.class_of(receiver));
        let (missed, chosen) = (self.emit.cold_block(), self.emit.next_block());
        let entry = self.emit.ins().load(I64, TRUSTED, class, i32::from(answer));
        let found = self.emit.ins().ireduce(I32, entry);
        self.emit.branch_on(IntCC::NotEqual, found, wanted, missed);
        let target = self.emit.ins().ushr_imm_u(entry, 32);
        let code = self.emit.method_entry(target);
        self.emit.ins().jump(chosen, &[target.into(), code.into()]);

        self.emit.switch_to_block(missed);
        let method = Target::Method(self.records.methods.index(method));
        let (selector, code) = (self.symbol(method, selector_addend(slot, answer)), self.symbol(INTERFACE_CALL, 0));
        self.emit.ins().jump(chosen, &[selector.into(), code.into()]);
        self.emit.switch_to_block(chosen);
        (self.emit.append_block_param(chosen, I64), self.emit.append_block_param(chosen, I64))
    }

    /// Gives the register slots, and stores the others in the thread.
    fn pass(&mut self, inputs: &[Value]) -> Arguments {
        let (mut registers, mut slot) = (Arguments::new(), 0);
        for &input in inputs {
            let value = self.value(input);
            if slot < REGISTER_ARGUMENTS {
                if registers.len() < slot {
                    registers.push(self.emit.int(I32, 0));
                }
                registers.push(self.emit.bits_of(value));
            } else {
                self.emit.store_thread(thread_argument(slot), value);
            }
            slot += self.graph[input].ty.slots();
        }
        registers
    }

    fn call_helper(&mut self, node: &Node) -> clif::Inst {
        let mut arguments: Arguments = node.inputs.iter().map(|&input| self.value(input)).collect();
        let helper = match node.op {
            Op::Helper(helper) => helper,
            Op::Raise(fault) => {
                arguments.insert(0, self.emit.int(I64, fault as i64));
                Helper::Throw
            }
            _ => {
                for (slot, &length) in arguments[1..].iter().enumerate() {
                    let length = self.emit.pack(length);
                    self.emit.store_thread(thread_argument(slot), length);
                }
                arguments = smallvec![arguments[0], self.emit.int(I64, arguments.len() as i64 - 1)];
                Helper::NewMultiArray
            }
        };
        self.emit.call_helper(helper, &arguments)
    }
}

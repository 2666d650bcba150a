//! Handlers that call Java methods and native methods' functions.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use tubruk_abi::call::REGISTER_ARGUMENTS;
use tubruk_abi::{ClassHead, Fault, Helper, ThreadHead};
use tubruk_emit::{TRUSTED, java_signature};

use crate::arithmetic::B;
use crate::builder::Builder;
use crate::format::frame::HOLDS_OPERANDS;
use crate::format::handler::{Arity, Dispatch};
use crate::format::operands::{
    CALL_ARGUMENTS, Call, DESTINATION, Native, PROFILED_CALL_ARGUMENTS, ProfiledCall, Slot, Slots, WORD, call_size,
};

const SLOT: usize = size_of::<Slot>();
pub const THREAD_ARGUMENTS: usize = offset_of!(ThreadHead, arguments);

impl Builder<'_> {
    pub fn call(&mut self, dispatch: Dispatch, arity: Arity) {
        let plain = matches!(dispatch, Dispatch::Static | Dispatch::Special);
        let list = if plain { CALL_ARGUMENTS } else { PROFILED_CALL_ARGUMENTS };
        self.acquire_operands();
        let receiver = (!matches!(dispatch, Dispatch::Static | Dispatch::Dynamic)).then(|| self.get_non_null(list));
        let mut arguments = vec![self.callee(dispatch, receiver)];
        self.record_operation(0);

        if arity == Arity::Many {
            self.pass_overflow(list);
        }
        let mut appendix = None;
        if matches!(dispatch, Dispatch::Dynamic | Dispatch::Polymorphic) {
            appendix = self.pass_appendix(list, arity);
        }
        for index in 0..REGISTER_ARGUMENTS.min(arity as usize) {
            arguments.push(receiver.filter(|_| index == 0).unwrap_or_else(|| self.get(I64, list + index * SLOT)));
        }
        arguments.extend(appendix);
        let call = self.call_method(&arguments);

        let (value, thrown) = self.completion(call);
        self.reload(0);
        self.unwind_if(thrown);
        self.set(DESTINATION, value);
        if arity != Arity::Many {
            return self.advance(call_size(list, arity as usize));
        }
        let count = self.argument_count(list);
        let end = self.indexed(self.operation, count, SLOT);
        let end = self.ins().iadd_imm_s(end, (list + SLOT + WORD - 1) as i64);
        let next = self.ins().band_imm_s(end, -(WORD as i64));
        self.dispatch(next);
    }

    /// Selects the method and profiles the call.
    fn callee(&mut self, dispatch: Dispatch, receiver: Option<Value>) -> Value {
        let (Dispatch::Virtual | Dispatch::Interface, Some(receiver)) = (dispatch, receiver) else {
            self.count(self.operation, offset_of!(Call, count));
            return self.word_operand(offset_of!(Call, target));
        };
        let class = self.class_of(receiver);
        self.profile_receiver(class);
        if dispatch == Dispatch::Virtual {
            let slot = self.word_operand(offset_of!(Call, target));
            return self.virtual_method(class, slot);
        }
        let entry = self.implemented(class, offset_of!(ProfiledCall, extra));
        let slot = self.word_operand(offset_of!(Call, target));
        self.interface_method(entry, slot)
    }

    /// The entry of `class` for the interface in the operand at `offset`.
    pub fn implemented(&mut self, class: Value, offset: usize) -> Value {
        let interface = self.word_operand(offset);
        let hash = self.interface_hash(interface);
        let missing = self.fault(Fault::NotImplemented, &[class, interface]);
        self.find_interface(class, interface, hash, missing)
    }

    fn profile_receiver(&mut self, class: Value) {
        let (operation, word, done) = (self.operation, self.word_of(class), self.create_block());
        for row in 0..2 {
            let offset = row * size_of::<u32>();
            let (hit, differs, claim, next) =
                (self.next_block(), self.cold_block(), self.cold_block(), self.cold_block());
            let seen = self.operand(self.type_of(word), offset_of!(ProfiledCall, classes) + offset);
            let same = self.ins().icmp(IntCC::Equal, seen, word);
            self.ins().brif(same, hit, &[], differs, &[]);
            self.switch_to_block(differs);
            self.ins().brif(seen, next, &[], claim, &[]);
            self.switch_to_block(claim);
            self.set_operand(offset_of!(ProfiledCall, classes) + offset, word);
            self.go_to(hit);
            self.switch_to_block(hit);
            self.count(operation, offset_of!(ProfiledCall, counts) + offset);
            self.go_to(done);
            self.switch_to_block(next);
        }
        self.count(operation, offset_of!(ProfiledCall, count));
        self.go_to(done);
        self.switch_to_block(done);
    }

    fn argument_count(&mut self, list: usize) -> Value {
        let operation = self.operation;
        self.ins().uload16(I64, TRUSTED, operation, (list + REGISTER_ARGUMENTS * SLOT) as i32)
    }

    /// Copies the arguments for which there is no register to the thread.
    fn pass_overflow(&mut self, list: usize) {
        let (copy, done) = (self.create_block(), self.create_block());
        let end = self.append_block_param(copy, I64);
        let count = self.argument_count(list);
        self.ins().jump(copy, &[count.into()]);

        self.switch_to_block(copy);
        // The list's length comes before these entries, so the one for argument `end - 1` is at `end`.
        let entry = self.indexed(self.operation, end, SLOT);
        let slot = self.slot_named_at(entry, list);
        let value = self.ins().load(I64, TRUSTED, slot, 0);
        let index = self.ins().iadd_imm_s(end, -1);
        self.pass_in_thread(index, value);
        let more = self.ins().icmp_imm_u(IntCC::NotEqual, index, REGISTER_ARGUMENTS as i64);
        self.ins().brif(more, copy, &[index.into()], done, &[]);
        self.switch_to_block(done);
    }

    fn pass_in_thread(&mut self, index: Value, value: Value) {
        let thread = self.thread();
        let place = self.indexed(thread, index, WORD);
        self.ins().store(TRUSTED, value, place, THREAD_ARGUMENTS as i32);
    }

    /// Yields the appendix if it goes in a register.
    fn pass_appendix(&mut self, list: usize, arity: Arity) -> Option<Value> {
        let root = self.operand(I64, offset_of!(ProfiledCall, extra));
        let appendix = self.ins().load(I64, TRUSTED, root, 0);
        if (arity as usize) < REGISTER_ARGUMENTS {
            return Some(appendix);
        }
        let index = if arity == Arity::Many { self.argument_count(list) } else { self.int(I64, arity as i64) };
        self.pass_in_thread(index, appendix);
        None
    }

    pub fn initialize_object(&mut self) {
        self.count(self.operation, offset_of!(Call, count));
        self.register_if_finalizable(CALL_ARGUMENTS, call_size(CALL_ARGUMENTS, 1));
    }

    pub fn register_finalizer(&mut self) {
        self.register_if_finalizable(B, size_of::<Slots>());
    }

    fn register_if_finalizable(&mut self, operand: usize, size: usize) {
        let object = self.get_non_null(operand);
        let class = self.class_of(object);
        let finalizable = self.load_metadata(I8, class, offset_of!(ClassHead, has_finalizer));
        let register = self.slow_path(Helper::RegisterFinalizer, &[object], size);
        self.branch_if(finalizable, register);
        self.advance(size);
    }

    pub fn native(&mut self) {
        let (value, thrown) = self.call_native();
        self.leave_method(value, thrown);
    }

    pub fn locked_native(&mut self) {
        let (value, thrown) = self.call_native();
        self.reload(HOLDS_OPERANDS);
        self.unwind_if(thrown);
        self.produce::<Native>(value);
    }

    /// This handler's own frame record serves as the anchor, which saves a stub.
    fn call_native(&mut self) -> (Value, Value) {
        self.acquire_operands();
        self.record_operation(HOLDS_OPERANDS);
        let anchor = self.ins().get_frame_pointer(I64);
        self.store_thread(offset_of!(ThreadHead, anchor), anchor);
        let arguments = [self.thread(), self.slots, self.operand(I64, offset_of!(Native, data))];
        let function = self.operand(I64, offset_of!(Native, function));
        let mut signature = java_signature(arguments.len() - 1);
        signature.call_conv = self.isa.default_call_conv();
        let signature = self.import_signature(signature);
        let call = self.ins().call_indirect(signature, function, &arguments);
        self.completion(call)
    }
}

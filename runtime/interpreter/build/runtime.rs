//! Handlers that call the VM: resolution and its guards, slow paths, unwinding, and changing tiers.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use tubruk_abi::call::REGISTER_ARGUMENTS;
use tubruk_abi::{ClassHead, Helper, MethodHead};
use tubruk_emit::TRUSTED;

use crate::builder::{Builder, RESUME_ENTRY};
use crate::format::frame::{AT_LOOP, ENTERING, FINISHED, HIDDEN, HOLDS_OPERANDS, RebuiltFrame, Service};
use crate::format::handler::Handler;
use crate::format::operands::{
    DESTINATION, GUARD_ORIGIN, GUARD_UNIT, Linked, PROFILED_CALL_ARGUMENTS, ProfiledCall, WORD,
};

impl Builder<'_> {
    fn call_service(&mut self, service: Service) -> (Value, Value) {
        let number = self.int(I64, service as i64);
        self.call_runtime(number, &[self.slots])
    }

    pub fn resolve(&mut self) {
        let service = self.int(I64, Service::Resolve as i64);
        self.call_for_operation(service, &[self.slots]);
        self.dispatch(self.operation);
    }

    pub fn guard_class(&mut self) {
        self.acquire_operands();
        let class = self.word_operand(offset_of!(Linked, target));
        self.guard_initialization(class);
    }

    pub fn guard_method(&mut self) {
        self.acquire_operands();
        let method = self.word_operand(offset_of!(Linked, target));
        let class = self.load_word(method, offset_of!(MethodHead, holder));
        self.guard_initialization(class);
    }

    fn guard_initialization(&mut self, class: Value) {
        let initializer = self.load_metadata(I64, class, offset_of!(ClassHead, initializer));
        let (thread, resolve) = (self.thread(), self.exit(Handler::Resolve));
        self.branch_on(IntCC::NotEqual, initializer, thread, resolve);
        self.run_guarded();
    }

    pub fn guard_receiver(&mut self) {
        self.acquire_operands();
        let receiver = self.get_non_null(PROFILED_CALL_ARGUMENTS);
        let class = self.class_of(receiver);
        self.implemented(class, offset_of!(ProfiledCall, extra) + size_of::<u32>());
        self.run_guarded();
    }

    /// While a guard passes, no other thread replaces it. So the operation still starts with the guard's address.
    fn run_guarded(&mut self) {
        let operation = self.operation;
        let guard = self.operand(I64, 0);
        let distance = self.ins().sload16(I64, TRUSTED, operation, offset_of!(Linked, guarded) as i32);
        let origin = self.int(I64, GUARD_ORIGIN as i64);
        let origin = self.ins().iadd(guard, origin);
        let handler = self.indexed(origin, distance, GUARD_UNIT as usize);
        self.run(handler, operation);
    }

    pub fn raise_fault(&mut self) {
        let helper = self.int(I64, Helper::Throw as i64);
        self.record_operation(0);
        self.call_runtime(helper, &self.extra.clone());
        self.reload(0);
        let unwind = self.exit(Handler::Unwind);
        self.go_to(unwind);
    }

    pub fn complete_in_runtime(&mut self) {
        let [helper, a, b, next] = self.extra[..] else { unreachable!("the signature has four more arguments") };
        let value = self.call_for_operation(helper, &[a, b]);
        self.set(DESTINATION, value);
        self.dispatch(next);
    }

    pub fn unwind(&mut self) {
        self.record_operation(0);
        let (handler, thrown) = self.call_service(Service::Unwind);
        self.return_if(thrown, handler, thrown);
        self.reload(0);
        self.dispatch(handler);
    }

    fn return_if(&mut self, condition: Value, value: Value, thrown: Value) {
        let (leave, stay) = (self.create_block(), self.create_block());
        self.ins().brif(condition, leave, &[], stay, &[]);
        self.switch_to_block(leave);
        self.leave_method(value, thrown);
        self.switch_to_block(stay);
    }

    pub fn slow_entry(&mut self) {
        let entering = self.int(I64, ENTERING as i64);
        self.record(entering);
        let (code, thrown) = self.call_service(Service::Enter);
        let (finished, value) = (self.ins().icmp_imm_u(IntCC::Equal, code, FINISHED as i64), self.preserved_value());
        let finished = self.ins().uextend(I64, finished);
        let ended = self.ins().bor(finished, thrown);
        self.return_if(ended, value, thrown);
        self.hand_over(code, |b| {
            let slots = b.slots;
            (0..REGISTER_ARGUMENTS).map(|index| b.ins().load(I64, TRUSTED, slots, (index * WORD) as i32)).collect()
        });
    }

    pub fn slow_loop(&mut self) {
        self.record_operation(AT_LOOP | HOLDS_OPERANDS);
        let (code, _) = self.call_service(Service::Loop);
        self.hand_over(code, |b| vec![b.slots]);
    }

    /// Lets `code` finish the method, or goes on with the current operation if it is zero.
    fn hand_over(&mut self, code: Value, arguments: impl FnOnce(&mut Self) -> Vec<Value>) {
        let interpret = self.create_block();
        self.branch_unless(code, interpret);
        let hidden = self.int(I64, HIDDEN as i64);
        self.record(hidden);
        let arguments = [vec![self.method()], arguments(self)].concat();
        let call = self.call_code(code, &arguments);
        let (value, thrown) = self.completion(call);
        self.leave_method(value, thrown);

        self.switch_to_block(interpret);
        self.dispatch(self.operation);
    }

    /// Everything is read from the description before the callee runs, because the next deoptimisation replaces it.
    pub fn resume(&mut self) {
        let position = self.operand(I64, offset_of!(RebuiltFrame, header.operation));
        self.record(position);
        self.fill_slots();
        let destination = self.operand(I64, offset_of!(RebuiltFrame, destination));
        let next = self.operand(I64, offset_of!(RebuiltFrame, next));
        let callee = self.operand(I64, offset_of!(RebuiltFrame, callee));
        let outcome = [offset_of!(RebuiltFrame, value), offset_of!(RebuiltFrame, thrown)];
        let outcome = outcome.map(|offset| self.operand(I64, offset).into());
        let (call, completed) = (self.create_block(), self.create_block());
        let (value, thrown) = (self.append_block_param(completed, I64), self.append_block_param(completed, I64));
        self.ins().brif(callee, call, &[], completed, &outcome);

        self.switch_to_block(call);
        let entry = self.import(RESUME_ENTRY, 1);
        let call = self.ins().call(entry, &[callee]);
        let outcome = self.completion(call);
        self.ins().jump(completed, &[outcome.0.into(), outcome.1.into()]);

        self.switch_to_block(completed);
        self.reload(0);
        self.unwind_if(thrown);
        let slot = self.indexed(self.slots, destination, WORD);
        self.ins().store(TRUSTED, value, slot, 0);
        self.dispatch(next);
    }

    fn fill_slots(&mut self) {
        let source = self.operand(I64, offset_of!(RebuiltFrame, slots));
        let count = self.operand(I64, offset_of!(RebuiltFrame, slot_count));
        let (copy, done) = (self.create_block(), self.create_block());
        let end = self.append_block_param(copy, I64);
        self.ins().jump(copy, &[count.into()]);

        self.switch_to_block(copy);
        let index = self.ins().iadd_imm_s(end, -1);
        let (from, to) = (self.indexed(source, index, WORD), self.indexed(self.slots, index, WORD));
        let value = self.ins().load(I64, TRUSTED, from, 0);
        self.ins().store(TRUSTED, value, to, 0);
        self.ins().brif(index, copy, &[index.into()], done, &[]);
        self.switch_to_block(done);
    }
}

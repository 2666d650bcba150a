//! The entries of `MethodHandle`'s intrinsic methods. Each finds the real callee and jumps to it with the same
//! arguments, so it never appears on the stack. The callee ignores the trailing `MemberName` or `NativeEntryPoint`.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use tubruk_abi::object::{member_name, native_entry_point};
use tubruk_abi::{Fault, Helper, MethodHead, ThreadHead};
use tubruk_emit::{Kind, TRUSTED};

use crate::builder::Builder;
use crate::calls::THREAD_ARGUMENTS;
use crate::format::handler::Linker;
use crate::format::operands::WORD;

impl Builder<'_> {
    pub fn link(&mut self, linker: Linker) {
        let (method, receiver) = (self.operation, self.slots);
        let mut arguments = [&[method, receiver], &self.extra[..]].concat();
        if !matches!(linker, Linker::Static | Linker::Native) {
            let (null, present) = (self.cold_block(), self.create_block());
            self.ins().brif(receiver, present, &[], null, &[]);
            self.throw_from(null, Fault::NullPointer, &[]);
            self.switch_to_block(present);
        }
        let member = if linker == Linker::InvokeBasic {
            let form = self.follow_field(receiver, offset_of!(ThreadHead, method_handle_form));
            self.follow_field(form, offset_of!(ThreadHead, lambda_form_entry))
        } else {
            self.last_argument(method, &arguments[1..])
        };
        arguments[0] = self.select_target(linker, member, receiver);
        let (entry, signature) = (self.method_entry(arguments[0]), self.java_signature(arguments.len() - 1));
        self.ins().return_call_indirect(signature, entry, &arguments);
    }

    fn select_target(&mut self, linker: Linker, member: Value, receiver: Value) -> Value {
        if linker == Linker::Native {
            return self.load_word(member, native_entry_point::STUB);
        } else if !matches!(linker, Linker::Virtual | Linker::Interface) {
            return self.load_word(member, member_name::TARGET);
        }
        let (class, slot) = (self.class_of(receiver), self.load_word(member, member_name::SLOT));
        if linker == Linker::Virtual {
            return self.virtual_method(class, slot);
        }
        let declared = self.load_word(member, member_name::TARGET);
        let interface = self.load_word(declared, offset_of!(MethodHead, holder));
        let (hash, missing, found) = (self.interface_hash(interface), self.cold_block(), self.create_block());
        let entry = self.find_interface(class, interface, hash, missing);
        self.go_to(found);
        self.throw_from(missing, Fault::NotImplemented, &[class, interface]);
        self.switch_to_block(found);
        self.interface_method(entry, slot)
    }

    /// Reads the reference field whose offset the thread keeps at `offset`.
    fn follow_field(&mut self, object: Value, offset: usize) -> Value {
        let thread = self.thread();
        let offset = self.ins().load(I32, TRUSTED, thread, offset as i32);
        let field = self.field(object, offset);
        self.load(Kind::Reference, field)
    }

    /// With the register arguments stored before the others, one load finds any of them.
    fn last_argument(&mut self, method: Value, registers: &[Value]) -> Value {
        let thread = self.thread();
        for (index, &argument) in registers.iter().enumerate() {
            self.ins().store(TRUSTED, argument, thread, (THREAD_ARGUMENTS + index * WORD) as i32);
        }
        let count = self.ins().uload16(I64, TRUSTED, method, offset_of!(MethodHead, argument_slots) as i32);
        let end = self.indexed(thread, count, WORD);
        self.ins().load(I64, TRUSTED, end, (THREAD_ARGUMENTS - WORD) as i32)
    }

    /// Fills `block` with a throw on the caller's behalf.
    fn throw_from(&mut self, block: Block, fault: Fault, operands: &[Value]) {
        self.switch_to_block(block);
        let arguments = [&[self.int(I64, Helper::Throw as i64), self.int(I64, fault as i64)], operands].concat();
        let stub = self.load_thread(offset_of!(ThreadHead, runtime_call));
        let signature = self.java_signature(arguments.len() - 1);
        self.ins().return_call_indirect(signature, stub, &arguments);
    }
}

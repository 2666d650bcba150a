//! Long pattern switches. The library makes a method that tests one class after another. Its answer depends on the
//! object's class alone, so that class remembers it.

use crate::analysis::fold::Test;
use crate::build::calls::Call;
use crate::build::{Builder, Step};
use crate::oracle::MethodInfo;
use crate::{Access, Address, Alias, Binary, Callee, Constant, MethodId, Op, Order, Relation, Storage, Ty, Unary};
use tubruk_abi::class::answer_offset;
use tubruk_classfile::{Body, Instruction, InvokeKind};

/// Fewer tests than this are quicker in line, where each leads straight to its case.
const LONG: usize = 12;
const LIKELY: f32 = 0.99;

/// Whether the method takes an object and a case to start from, and does nothing but many type tests.
pub fn is_long_type_switch(info: &MethodInfo) -> bool {
    let (method, file) = (info.declaration, info.declaration.class());
    if method.name() != "typeSwitch" || method.descriptor() != "(Ljava/lang/Object;I)I" || !method.is_static() {
        return false;
    }
    let Some(body) = Body::new(file, method.index()) else { return false };
    let instructions = || body.range(0, body.end()).map(|(_, instruction)| instruction);
    let is_pure = |instruction| match instruction {
        Instruction::Invoke { kind: InvokeKind::Static, index } => {
            let callee = file.member_ref(index);
            file.class_name(callee.class) == "java/util/Objects" && callee.name == "checkIndex"
        }
        Instruction::ConstInt(_) | Instruction::Load { .. } | Instruction::Shuffle(_) | Instruction::InstanceOf(_) => {
            true
        }
        Instruction::If { .. } | Instruction::Goto(_) | Instruction::Switch(_) | Instruction::Return(_) => true,
        _ => false,
    };
    instructions().all(is_pure) && instructions().filter(|it| matches!(it, Instruction::InstanceOf(_))).count() >= LONG
}

impl<'a> Builder<'a, '_> {
    /// Goes on where the object is null or the search starts at a later case.
    pub(in crate::build) fn recall_case(&mut self, call: &mut Call<'a>, method: MethodId) -> Step {
        let (object, restart, mut others) = (call.arguments[0], call.arguments[1], Vec::new());
        let (is_object, is_start) = (self.zero_test(object, Relation::Ne), self.zero_test(restart, Relation::Eq));
        let is_usual = self.continue_if(is_object, LIKELY, &mut others);
        if is_usual.and_then(|()| self.continue_if(is_start, LIKELY, &mut others)).is_ok() {
            // All these methods have one name, so the switch's place picks the entry.
            let user = self.frames().filter(|frame| !frame.info.is_system).last().unwrap_or(&self.frame);
            let address = Address::Metadata(answer_offset(user.info.declaration.name().as_bytes(), user.bci));
            let access = Access { address, storage: Storage::I64, alias: Alias::OffHeap, order: Order::Plain };
            let (class, question) = (self.class_of(object), self.graph.constant(Constant::Method(method)));
            let entry = self.load(access, &[class]);
            let asked = self.unary(Unary::Convert, Ty::Int, entry);
            let [known, unknown] = self.split(Test::new(asked, Relation::Eq, question), LIKELY);
            if let Some(known) = known {
                self.enter(known);
                let upper = self.immediate(Binary::UShr, entry, 32);
                let case = self.unary(Unary::Convert, Ty::Int, upper);
                call.returns.push(self.leave_with(Some(case)));
            }
            if let Some(unknown) = unknown {
                self.enter(unknown);
                self.emit_call(call, Callee::Direct(method));
                let returned = call.returns.pop().expect("a call returns");
                let case = self.enter(returned)[0].expect("with its result");
                let is_free = self.zero_test(entry, Relation::Eq);
                let mut done = Vec::new();
                if self.continue_if(is_free, 0.5, &mut done).is_ok() {
                    let [question, case] = [question, case].map(|half| self.unary(Unary::ZeroExtend, Ty::Long, half));
                    let upper = self.immediate(Binary::Shl, case, 32);
                    let pair = self.binary(Binary::Or, upper, question);
                    self.append(Op::Store { access, barrier: false }, Ty::Void, &[class, pair], None);
                    done.push(self.leave_with(None));
                }
                self.merge(done)?;
                call.returns.push(self.leave_with(Some(case)));
            }
        }
        self.merge(others).map(drop)
    }
}

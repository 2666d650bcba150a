//! Handlers for branches, switches, returns and `athrow`.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use tubruk_abi::{MethodHead, ThreadHead};
use tubruk_emit::TRUSTED;

use crate::arithmetic::{A, compared_type, nan_is_greater};
use crate::builder::{Builder, kind};
use crate::format::handler::{Comparison, Direction, Handler, Relation, Storage};
use crate::format::operands::{Branch, Case, Jump, Switch};

fn integer_condition(relation: Relation) -> IntCC {
    match relation {
        Relation::Equal => IntCC::Equal,
        Relation::NotEqual => IntCC::NotEqual,
        Relation::Less => IntCC::SignedLessThan,
        Relation::GreaterOrEqual => IntCC::SignedGreaterThanOrEqual,
        Relation::Greater => IntCC::SignedGreaterThan,
        Relation::LessOrEqual => IntCC::SignedLessThanOrEqual,
    }
}

fn float_condition(relation: Relation, nan_is_greater: bool) -> FloatCC {
    let (ordered, unordered) = match relation {
        Relation::Equal => return FloatCC::Equal,
        Relation::NotEqual => return FloatCC::NotEqual,
        Relation::Less => (FloatCC::LessThan, FloatCC::UnorderedOrLessThan),
        Relation::GreaterOrEqual => (FloatCC::GreaterThanOrEqual, FloatCC::UnorderedOrGreaterThanOrEqual),
        Relation::Greater => (FloatCC::GreaterThan, FloatCC::UnorderedOrGreaterThan),
        Relation::LessOrEqual => (FloatCC::LessThanOrEqual, FloatCC::UnorderedOrLessThanOrEqual),
    };
    if relation.holds(if nan_is_greater { 1 } else { -1 }, 0) { unordered } else { ordered }
}

impl Builder<'_> {
    pub fn branch(&mut self, comparison: Comparison, relation: Relation, direction: Direction) {
        let (ty, operation) = (compared_type(comparison), self.operation);
        let left = self.get(ty, offset_of!(Branch, left));
        let right = if matches!(comparison, Comparison::IntImmediate | Comparison::LongImmediate) {
            self.ins().sload16(ty, TRUSTED, operation, offset_of!(Branch, right) as i32)
        } else {
            self.get(ty, offset_of!(Branch, right))
        };
        let holds = if ty.is_float() {
            self.ins().fcmp(float_condition(relation, nan_is_greater(comparison)), left, right)
        } else {
            self.ins().icmp(integer_condition(relation), left, right)
        };
        let taken = self.create_block();
        self.branch_if(holds, taken);
        self.count(operation, offset_of!(Branch, not_taken));
        self.next::<Branch>();

        self.switch_to_block(taken);
        self.count(operation, offset_of!(Branch, taken));
        self.follow(operation, offset_of!(Branch, target), direction);
    }

    pub fn jump(&mut self, direction: Direction) {
        self.follow(self.operation, offset_of!(Jump, target), direction);
    }

    pub fn increment_and_loop(&mut self) {
        let operation = self.operation;
        let counter = self.slot_named_at(operation, offset_of!(Jump, counter));
        let value = self.ins().load(I32, TRUSTED, counter, 0);
        let increment = self.ins().sload16(I32, TRUSTED, operation, offset_of!(Jump, increment) as i32);
        let sum = self.ins().iadd(value, increment);
        let sum = self.pack(sum);
        self.ins().store(TRUSTED, sum, counter, 0);
        self.jump(Direction::Backward);
    }

    /// Goes to the target that is stored at `offset` from `base`.
    fn follow(&mut self, base: Value, offset: usize, direction: Direction) {
        let operation = self.operation;
        let distance = self.ins().sload32(TRUSTED, base, offset as i32);
        let target = self.ins().iadd(operation, distance);
        if direction == Direction::Backward {
            const BUDGET: i32 = offset_of!(MethodHead, budget) as i32;
            let slow = self.exit_with(Handler::SlowLoop, target, &[]);
            let method = self.method();
            let budget = self.ins().load(I32, TRUSTED, method, BUDGET);
            let budget = self.ins().iadd_imm_s(budget, -1);
            self.ins().store(TRUSTED, budget, method, BUDGET);
            // A stack limit is a positive address and an armed poll is negative, so one test serves both.
            let budget = self.ins().sextend(I64, budget);
            let poll = self.load_thread(offset_of!(ThreadHead, poll));
            let either = self.ins().bor(budget, poll);
            let wanted = self.ins().icmp_imm_s(IntCC::SignedLessThan, either, 0);
            self.branch_if(wanted, slow);
        }
        self.dispatch(target);
    }

    pub fn table_switch(&mut self) {
        let key = self.get(I32, offset_of!(Switch, key));
        let low = self.operand(I32, offset_of!(Switch, low));
        let cases = self.operand(I32, offset_of!(Switch, cases));
        let index = self.ins().isub(key, low);
        let index = self.ins().umin(index, cases);
        let index = self.widen(index);
        self.take_case(index);
    }

    pub fn lookup_switch(&mut self) {
        let key = self.get(I32, offset_of!(Switch, key));
        let cases = self.word_operand(offset_of!(Switch, cases));
        let keys = self.indexed(self.operation, cases, size_of::<Case>());
        let (search, chosen) = (self.create_block(), self.create_block());
        let (low, high) = (self.append_block_param(search, I64), self.append_block_param(search, I64));
        let index = self.append_block_param(chosen, I64);
        let zero = self.int(I64, 0);
        self.ins().jump(search, &[zero.into(), cases.into()]);

        self.switch_to_block(search);
        let (probe, differs, missing) = (self.create_block(), self.create_block(), self.create_block());
        let exhausted = self.ins().icmp(IntCC::Equal, low, high);
        self.ins().brif(exhausted, missing, &[], probe, &[]);

        self.switch_to_block(probe);
        let sum = self.ins().iadd(low, high);
        let middle = self.ins().ushr_imm_u(sum, 1);
        let at = self.indexed(keys, middle, size_of::<i32>());
        let candidate = self.ins().load(I32, TRUSTED, at, (size_of::<Switch>() + size_of::<Case>()) as i32);
        let found = self.ins().icmp(IntCC::Equal, key, candidate);
        self.ins().brif(found, chosen, &[middle.into()], differs, &[]);

        self.switch_to_block(differs);
        let above = self.ins().iadd_imm_s(middle, 1);
        let less = self.ins().icmp(IntCC::SignedLessThan, key, candidate);
        self.ins().brif(less, search, &[low.into(), middle.into()], search, &[above.into(), high.into()]);

        self.switch_to_block(missing);
        let default = self.word_operand(offset_of!(Switch, cases));
        self.ins().jump(chosen, &[default.into()]);

        self.switch_to_block(chosen);
        self.take_case(index);
    }

    fn take_case(&mut self, index: Value) {
        let case = self.indexed(self.operation, index, size_of::<Case>());
        self.count(case, size_of::<Switch>() + offset_of!(Case, count));
        self.follow(case, size_of::<Switch>() + offset_of!(Case, target), Direction::Forward);
    }

    pub fn return_value(&mut self, storage: Storage) {
        let value = self.get(kind(storage).value_type(), A);
        let value = self.narrow(kind(storage), value);
        self.return_normally(value);
    }

    /// A constructor ends here too, and its final fields must be visible before its object is.
    pub fn return_constant(&mut self) {
        self.release_fence();
        let value = self.immediate(I64);
        self.return_normally(value);
    }

    pub fn return_arguments(&mut self) {
        let completion = [self.operation, self.slots];
        self.ins().return_(&completion);
    }

    fn return_normally(&mut self, value: Value) {
        let (value, thrown) = (self.pack(value), self.int(I64, 0));
        if self.has_frame {
            self.leave_method(value, thrown);
        } else {
            self.ins().return_(&[value, thrown]);
        }
    }

    pub fn throw(&mut self) {
        let exception = self.get_non_null(A);
        self.store_thread(offset_of!(ThreadHead, exception), exception);
        let unwind = self.exit(Handler::Unwind);
        self.go_to(unwind);
    }
}

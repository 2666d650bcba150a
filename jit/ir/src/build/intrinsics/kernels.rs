//! Calls of the runtime's kernels. Each takes its method's arguments and checks them itself.

use super::Expansion;
use crate::analysis::fold::Test;
use crate::build::calls::Call;
use crate::build::frame::type_of;
use crate::build::{Builder, Step};
use crate::{Alias, Op, Reason, Relation, Routine, Ty, Unary, Value};
use tubruk_abi::call::{DECLINED, KernelCall, Writes};
use tubruk_classfile::Kind;

/// The share of the calls that a kernel is thought to take, at a site where it has declined.
const ACCEPTED: f32 = 0.9;

impl Builder<'_, '_> {
    pub(super) fn expand_kernel(&mut self, kernel: KernelCall, call: &mut Call) -> Step<Expansion> {
        let (writes, output) = match kernel.writes {
            Writes::Nothing => (None, None),
            Writes::Elements(index) => {
                let array = call.arguments[usize::from(index)];
                (Some(self.array_type(array).map_or(Alias::Any, |array| Alias::Elements(array.1))), Some(array))
            }
            Writes::Anything => (Some(Alias::Any), None),
        };
        let ty = if kernel.may_decline { Ty::Long } else { type_of(call.result.kind) };
        let outcome = self.append(Op::Leaf { leaf: Routine::Kernel(kernel.number), writes }, ty, &call.arguments, None);
        if !kernel.may_decline {
            return Ok(Expansion::Result(self.kernel_result(outcome, output, call.result.kind)));
        }
        let accepted = Test::new(outcome, Relation::Ne, self.graph.integer(Ty::Long, DECLINED));
        if !self.has_failed(Reason::Intrinsic) {
            self.guard(accepted, Reason::Intrinsic)?;
            return Ok(Expansion::Result(self.kernel_result(outcome, output, call.result.kind)));
        }
        let mut declined = Vec::new();
        self.continue_if(accepted, ACCEPTED, &mut declined)?;
        let result = self.kernel_result(outcome, output, call.result.kind);
        call.returns.push(self.leave_with(result));
        self.merge(declined).map(|_| Expansion::Declined)
    }

    fn kernel_result(&mut self, outcome: Value, output: Option<Value>, kind: Kind) -> Option<Value> {
        let result = match kind {
            Kind::Void => return None,
            Kind::Reference => return output,
            _ if self.graph[outcome].ty == type_of(kind) => outcome,
            _ => self.unary(Unary::Convert, Ty::Int, outcome),
        };
        self.limit_to_kind(result, kind);
        Some(result)
    }
}

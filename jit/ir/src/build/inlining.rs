//! Which calls are inlined, and how.
//!
//! Compile time is as scarce as run time, so the size that a callee may have grows with how often the call runs, and
//! shrinks as the graph fills its budget.

use super::Builder;
use super::calls::Call;
use super::flow::Flow;
use super::frame::{Frame, type_of};
use super::method::Exits;
use crate::oracle::{Inlining, MethodInfo};
use crate::{CallNote, MethodId, Op, Ty, Value, Verdict};
use std::mem::replace;
use std::rc::Rc;
use tubruk_classfile::MethodDescriptor;

/// Sizes of bytecode: no larger than the call, worth it unless the call is cold, and worth it if the call is hot.
const TRIVIAL_SIZE: usize = 12;
const SMALL_SIZE: usize = 40;
const HOT_SIZE: usize = 325;
/// Runs of a call for each entry to the root.
const COLD: f32 = 0.02;
const HOT: f32 = 0.3;
/// In nodes. Past the first, only the calls in loops are hot. Past the second, only trivial and forced ones are inlined.
const SOFT_BUDGET: usize = 300;
const BUDGET: usize = 1200;
const FORCED_BUDGET: usize = 8000;
/// A callee whose own machine code is larger gains little from being copied.
const LARGE_CODE: u32 = 1800;
const MAX_DEPTH: usize = 12;
const MAX_FORCED_DEPTH: usize = 60;

impl<'a> Builder<'a, '_> {
    /// Whether knowing that a call runs `method`, in this share of its runs, would save more than the dispatch.
    pub(super) fn gains_from_binding(&mut self, method: MethodId, share: f32) -> bool {
        let info = self.oracle.method(method);
        super::intrinsics::find(&info).is_some() || self.judge(method, &info, self.frequency() * share, false).is_ok()
    }

    /// `informed` says that an argument is a new object or a constant one, which the callee's code may fold away.
    fn judge(&self, method: MethodId, info: &MethodInfo, frequency: f32, informed: bool) -> Verdict {
        let code = info.declaration.code().filter(|_| info.compilable).ok_or("not compilable, or never run")?;
        if info.inlining == Inlining::Never || self.never_inline.contains(&method) {
            return Err("forbidden");
        }
        if self.size > FORCED_BUDGET || self.callers.len() >= MAX_FORCED_DEPTH {
            return Err("the graph is full");
        }
        let unless_cold = |is_warm: bool, why| is_warm.then_some(why).ok_or("too cold");
        let recursion = self.frames().filter(|frame| frame.method == method).count();
        let size = code.bytes.len();
        if info.inlining == Inlining::Forced {
            return unless_cold(frequency >= COLD / 4.0 || size <= TRIVIAL_SIZE, "forced");
        }
        if size <= TRIVIAL_SIZE && recursion == 0 {
            return unless_cold(frequency >= COLD / 4.0 || size <= TRIVIAL_SIZE / 2, "trivial");
        }
        let depth = self.frames().filter(|frame| frame.info.inlining != Inlining::Forced).count();
        let pressure = (self.size as f32 / SOFT_BUDGET as f32).max(1.0).powi(2);
        let frequency = frequency / pressure * if informed { 2.0 } else { 1.0 };
        match size {
            _ if recursion > 1 => Err("recursive"),
            _ if depth > MAX_DEPTH => Err("too deep"),
            _ if self.size > BUDGET => Err("the graph is full"),
            _ if info.compiled_size > LARGE_CODE * if informed { 2 } else { 1 } => Err("its machine code is large"),
            _ if size <= SMALL_SIZE => unless_cold(frequency >= COLD, "small"),
            ..=HOT_SIZE => unless_cold(frequency >= HOT, "hot"),
            _ => Err("too large"),
        }
    }

    pub(super) fn flow_to_inline(&mut self, method: MethodId, arguments: &[Value]) -> Option<Rc<Flow<'a>>> {
        let info = self.oracle.method(method);
        let informed = arguments.iter().any(|&argument| matches!(self.graph[argument].op, Op::New { .. }));
        let verdict = self.judge(method, &info, self.frequency(), informed);
        let flow = (verdict.is_ok() && self.accepts(&info, arguments))
            .then(|| self.flows.entry(method).or_insert_with(|| Flow::new(&info, None).map(Rc::new)).clone())
            .flatten();
        self.note_call(method, verdict.and_then(|why| flow.as_ref().map(|_| why).ok_or("not compilable here")));
        flow
    }

    /// For `--print-inlining`.
    pub(super) fn note_call(&mut self, callee: MethodId, verdict: Verdict) {
        let (depth, bci, frequency) = (self.callers.len(), self.frame.bci, self.frequency());
        self.oracle.note_call(CallNote { depth, bci, callee, frequency, verdict });
    }

    /// On a path that can never run, a method handle may be called with the arguments of another.
    pub(super) fn accepts(&self, info: &MethodInfo, arguments: &[Value]) -> bool {
        let receiver = (!info.declaration.is_static()).then_some(Ty::Ref);
        let parameters = MethodDescriptor::new(info.declaration.descriptor()).parameters();
        let types = receiver.into_iter().chain(parameters.map(|parameter| type_of(parameter.kind)));
        types.eq(arguments.iter().map(|&argument| self.graph[argument].ty))
    }

    pub(super) fn inline(&mut self, call: &mut Call<'a>, method: MethodId, flow: Rc<Flow<'a>>) {
        let (info, frequency) = (self.oracle.method(method), self.frequency());
        let frame = Frame::new(method, info, flow, self.block());
        self.callers.push(replace(&mut self.frame, frame));
        let entered = self.receive(&call.arguments);
        let Exits { mut returns, throws } = self.parse_body(entered);
        self.frame = self.callers.pop().expect("pushed above");
        if let Ok(Some(exception)) = self.merge_results(throws) {
            self.dispatch_exception(exception);
        }
        // Pruned paths and guessed trip counts must not change how often the code after the call is thought to run.
        let returned: f32 = returns.iter().map(|edge| self.graph[edge.block].frequency).sum();
        for edge in &mut returns {
            self.graph[edge.block].frequency *= frequency / returned.max(f32::MIN_POSITIVE);
            if call.result.kind.slots() == 0 {
                edge.values[0] = None;
            }
        }
        call.returns.append(&mut returns);
    }
}

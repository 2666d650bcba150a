//! Which calls are inlined, and how.
//!
//! Compile time is as scarce as run time, so the size that a callee may have grows with how often the call runs, and
//! shrinks as the graph fills its budget. The first tier knows only how often that is for each entry to the root. The
//! upper tiers also know how often it is in a millisecond, and spend more where that pays.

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

/// Sizes of bytecode: no larger than the call, and worth it unless the call is cold.
const TRIVIAL_SIZE: usize = 12;
const SMALL_SIZE: usize = 40;
/// In nodes. Nothing at all is inlined past this.
const FORCED_BUDGET: usize = 8000;
const MAX_FORCED_DEPTH: usize = 60;
/// A call that runs less often than this in a millisecond costs nothing.
const SELDOM: f32 = 2.0;

struct Limits {
    /// The heat that a small callee needs, and that which one of up to `hot_size` bytes does.
    warm: f32,
    hot: f32,
    hot_size: usize,
    /// In nodes. Past the first, a call must be ever hotter. Past the second, only trivial and forced ones are inlined.
    soft_budget: usize,
    budget: usize,
    /// A callee whose own machine code is larger gains little from being copied.
    large_code: u32,
    /// How many times hotter a call seems, and smaller its callee's code, if it is passed a new object.
    escape_bonus: f32,
    depth: usize,
}

/// Heat is in runs for each entry to the root.
const BY_FREQUENCY: Limits = Limits {
    warm: 0.02,
    hot: 0.3,
    hot_size: 325,
    soft_budget: 300,
    budget: 1200,
    large_code: 1800,
    escape_bonus: 2.0,
    depth: 12,
};
/// The first tier leaves the larger callees to the upper ones, and so compiles about a sixth faster.
const FIRST_TIER: Limits = Limits { hot_size: 130, soft_budget: 180, ..BY_FREQUENCY };
/// Heat is in runs for each millisecond.
const BY_RATE: Limits = Limits {
    warm: 20.0,
    hot: 150.0,
    hot_size: 500,
    soft_budget: 600,
    budget: 3000,
    large_code: 3000,
    escape_bonus: 4.0,
    depth: 24,
};
/// For a call that leads to hot dispatches, however seldom it runs itself.
const FOR_CONTEXT: Limits = Limits {
    warm: 0.0,
    hot: 0.0,
    hot_size: 600,
    soft_budget: 4000,
    budget: 4000,
    large_code: u32::MAX,
    escape_bonus: 1.0,
    depth: 24,
};

/// The verdicts that only the upper tiers give.
const FREQUENT: &str = "frequent";
const SPECIALISES: &str = "leads to hot dispatches";

/// A call that might be inlined.
struct Candidate {
    size: usize,
    compiled_size: u32,
    depth: usize,
    /// An argument is a new object, which the callee's code may keep from escaping.
    informed: bool,
}

impl Limits {
    fn admit(&self, call: &Candidate, heat: f32, nodes: usize) -> Verdict {
        let pressure = (nodes as f32 / self.soft_budget as f32).max(1.0).powi(2);
        let bonus = if call.informed { self.escape_bonus } else { 1.0 };
        let heat = heat / pressure * bonus;
        match call.size {
            _ if call.depth > self.depth => Err("too deep"),
            _ if nodes > self.budget => Err("the graph is full"),
            _ if call.compiled_size as f32 / bonus > self.large_code as f32 => Err("its machine code is large"),
            size if size <= SMALL_SIZE => unless_cold(heat >= self.warm, "small"),
            size if size <= self.hot_size => unless_cold(heat >= self.hot, "hot"),
            _ => Err("too large"),
        }
    }
}

fn unless_cold(is_warm: bool, why: &'static str) -> Verdict {
    is_warm.then_some(why).ok_or("too cold")
}

impl<'a> Builder<'a, '_> {
    /// Whether knowing that a call runs `method`, in this share of its runs, would save more than the dispatch.
    pub(super) fn gains_from_binding(&mut self, method: MethodId, share: f32) -> bool {
        let info = self.oracle.method(method);
        super::intrinsics::find(&info).is_some() || self.judge(method, &info, self.frequency() * share, false).is_ok()
    }

    fn judge(&self, method: MethodId, info: &MethodInfo, frequency: f32, informed: bool) -> Verdict {
        let code = info.declaration.code().filter(|_| info.compilable).ok_or("not compilable, or never run")?;
        if info.inlining == Inlining::Never || self.never_inline.contains(&method) {
            return Err("forbidden");
        }
        if self.size > FORCED_BUDGET || self.callers.len() >= MAX_FORCED_DEPTH {
            return Err("the graph is full");
        }
        let recursion = self.frames().filter(|frame| frame.method == method).count();
        let (size, is_ever_run) = (code.bytes.len(), frequency >= BY_FREQUENCY.warm / 4.0);
        if info.inlining == Inlining::Forced {
            return unless_cold(is_ever_run || size <= TRIVIAL_SIZE, "forced");
        }
        if size <= TRIVIAL_SIZE && recursion == 0 {
            return unless_cold(is_ever_run || size <= TRIVIAL_SIZE / 2, "trivial");
        }
        if recursion > 1 {
            return Err("recursive");
        }
        let depth = self.frames().filter(|frame| frame.info.inlining != Inlining::Forced).count();
        let call = Candidate { size, compiled_size: info.compiled_size, depth, informed };
        let Some(site) = self.site(self.frame.bci) else { return FIRST_TIER.admit(&call, frequency, self.size) };
        let usual = BY_FREQUENCY.admit(&call, frequency, self.size - self.earned_size);
        let rate = frequency * self.plan.entry_rate;
        if recursion == 0
            && self.oracle.leads_to_dispatch(site, method)
            && FOR_CONTEXT.admit(&call, 0.0, self.size).is_ok()
        {
            return Ok(SPECIALISES);
        }
        if self.plan.has_seen_all && rate < SELDOM {
            return Err("too seldom");
        }
        usual.or_else(|_| BY_RATE.admit(&call, rate, self.size).map(|_| FREQUENT))
    }

    /// Tells whether it has inlined the call.
    pub(super) fn try_inlining(&mut self, call: &mut Call<'a>, method: MethodId) -> bool {
        let info = self.oracle.method(method);
        let informed = call.arguments.iter().any(|&argument| matches!(self.graph[argument].op, Op::New { .. }));
        let verdict = self.judge(method, &info, self.frequency(), informed);
        let flow = (verdict.is_ok() && self.accepts(&info, &call.arguments))
            .then(|| self.flows.entry(method).or_insert_with(|| Flow::new(&info, None).map(Rc::new)).clone())
            .flatten();
        self.note_call(method, verdict.and_then(|why| flow.as_ref().map(|_| why).ok_or("not compilable here")));
        let Some(flow) = flow else { return false };
        let ordinary_size = self.size - self.earned_size;
        self.inline(call, method, flow, verdict == Ok(SPECIALISES));
        if matches!(verdict, Ok(FREQUENT | SPECIALISES)) {
            self.earned_size = self.size - ordinary_size;
        }
        true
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

    fn inline(&mut self, call: &mut Call<'a>, method: MethodId, flow: Rc<Flow<'a>>, specialises: bool) {
        let (info, frequency) = (self.oracle.method(method), self.frequency());
        let mut frame = Frame::new(method, info, flow, self.block());
        frame.specialises = specialises;
        frame.context = self.site(self.frame.bci).map(|site| self.oracle.inlined_context(site, method));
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

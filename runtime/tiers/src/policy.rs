//! When a method or one of its loops is worth compiling.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tubruk_abi::memory::CODE;
use tubruk_code::{Code, Trap};
use tubruk_ir::Reason;
use tubruk_ir::probe::Tier;
use tubruk_options::Mode;
use tubruk_vm::compiled::{self, Cause, Compiler};
use tubruk_vm::{ClassRef, Method, MethodRef, Thread, vm};

use crate::queue::{self, Request};
use crate::{events, pipeline, promotion, stored, timetable};

/// The calls and back edges in one budget. A prime, so that budgets do not keep ending at one place in a loop nest.
const BUDGET: i32 = 61;
/// The budgets that make a method hot.
const HOT: u32 = 16;
/// A method that is still in use this many milliseconds after its first call is likely to stay so, and has had time to
/// show its habits. An idle compiler takes it without waiting for it to get hot.
const LASTING: u32 = 50;
/// A program that ends within this many milliseconds would gain nothing from code, compiled or stored.
const TOO_SOON: u32 = 25;
/// For this many milliseconds a run is taken to go the way of the earlier ones.
const RETRACING: u32 = 3000;
/// The budgets that loops spend, once their method has compiled code, before one of them gets its own.
const HOT_LOOP: u32 = 96;
/// Discarded code is replaced after this many budgets at first, and as many more for each further time.
const REPROFILE: u32 = 8;
/// A method whose code has been discarded this often stays interpreted.
const MAX_DISCARDS: u32 = 400;
/// Under `-Xcomp`, a method is compiled again at its next call until its code has been discarded this often.
const EAGER_DISCARDS: u32 = 3;

/// Deoptimising one frame takes about as long as compiling this much code again.
const BYTES_PER_FAILURE: usize = 400;

pub struct Policy;

/// Every threshold is a number of budgets, so this scales them all.
fn budget() -> i32 {
    vm().options.compiler.threshold_scaling.map_or(BUDGET, |scaling| (f64::from(BUDGET) * scaling) as i32 | 1)
}

/// The calls and back edges that the interpreter has counted in a method, wrapping.
pub fn activity(method: MethodRef) -> u32 {
    let spent = budget() - method.head.budget.load(Relaxed).clamp(0, budget());
    method.state().compiled.budgets.load(Relaxed).wrapping_mul(budget() as u32).wrapping_add(spent as u32)
}

/// Leaves the method to the interpreter for good.
pub fn refuse(method: MethodRef) {
    method.state().compiled.is_refused.store(true, Relaxed);
}

/// Makes a method that has cooled down earn its place in the queue again.
pub fn cool(method: MethodRef) {
    method.state().compiled.budgets.store(HOT / 2, Relaxed);
}

pub fn is_compiled(method: MethodRef) -> bool {
    CODE.contains(&method.head.entry.load(Relaxed))
}

fn is_eager(method: MethodRef) -> bool {
    vm().options.mode == Mode::CompileAll && method.state().compiled.discards() < EAGER_DISCARDS
}

/// Starts a new budget. Tells whether the method is hot.
fn refill(method: MethodRef) -> bool {
    let state = &method.state().compiled;
    let refused = state.is_refused.load(Relaxed);
    method.head.budget.store(if refused && !timetable::is_in_use() { i32::MAX } else { budget() }, Relaxed);
    if is_too_soon() {
        return false;
    }
    let budgets = state.budgets.load(Relaxed).saturating_add(1);
    state.budgets.store(budgets, Relaxed);
    !refused && (budgets >= HOT + state.discards() * REPROFILE || is_eager(method) || is_lasting(method))
}

/// Whether threads wait for compilations, and so expect each run to go the same way.
pub fn is_synchronous() -> bool {
    vm().options.batch || vm().options.mode == Mode::CompileAll
}

fn is_too_soon() -> bool {
    vm().started.elapsed() < Duration::from_millis(TOO_SOON.into()) && !is_synchronous()
}

fn milliseconds() -> u32 {
    vm().started.elapsed().as_millis() as u32
}

/// Whether earlier runs have probably been here. Counts alone then decide what is compiled, so that the cache settles.
pub fn is_retracing() -> bool {
    stored::shelf().is_some_and(|shelf| !shelf.is_new()) && milliseconds() < RETRACING
}

fn is_lasting(method: MethodRef) -> bool {
    let state = &method.state().compiled;
    let age = milliseconds().wrapping_sub(state.first_call_time.load(Relaxed));
    state.discards() == 0 && age >= LASTING && !vm().options.batch && !is_retracing() && queue::is_empty()
}

pub fn may_compile(method: MethodRef) -> bool {
    let is_refused = method.state().compiled.is_refused.load(Relaxed);
    !is_refused && method.has_code() && vm().options.compiler.may_compile(crate::oracle::name(method))
}

fn request(thread: &mut Thread, method: MethodRef, loop_entry: Option<u32>) {
    if !may_compile(method) {
        return refuse(method);
    }
    queue::submit(thread, Request { method, loop_entry, tier: Tier::First }, is_synchronous());
}

/// Installs stored code, if there is any that can run. A check that fails is repeated ever less often.
fn take_stored(thread: &mut Thread, method: MethodRef, loop_entry: Option<u32>) -> bool {
    if is_too_soon() {
        return false;
    }
    stored::begin(thread);
    let budgets = method.state().compiled.budgets.load(Relaxed);
    let is_due = budgets.is_power_of_two() || budgets % HOT == HOT - REPROFILE + 1;
    is_due && stored::has_code(thread, method) && stored::supply(thread, method, loop_entry, true)
}

impl Compiler for Policy {
    fn class_defined(&self, class: ClassRef) {
        stored::class_defined(class);
    }

    fn class_initialized(&self, class: ClassRef) {
        stored::class_initialized(class);
    }

    fn first_call(&self, thread: &mut Thread, method: MethodRef) {
        method.head.budget.store(budget(), Relaxed);
        method.state().compiled.first_call_time.store(milliseconds(), Relaxed);
        // Compiled callers do the work of `Object.<init>` themselves.
        if !crate::oracle::is_all_bytecode(method) {
            refuse(method);
        } else if !(stored::has_code(thread, method) && stored::supply(thread, method, None, false)) && is_eager(method)
        {
            request(thread, method, None);
        }
    }

    fn hot_method(&self, thread: &mut Thread, method: MethodRef) {
        timetable::advance(thread);
        let is_hot = refill(method);
        if !is_compiled(method) && !take_stored(thread, method, None) && is_hot {
            request(thread, method, None);
        }
    }

    fn hot_loop(&self, thread: &mut Thread, method: MethodRef, bci: u32) -> Option<usize> {
        timetable::advance(thread);
        let is_hot = refill(method);
        if !is_compiled(method) {
            take_stored(thread, method, None);
        }
        if take_stored(thread, method, Some(bci)) || !is_hot {
            let has_stored_code = method.state().compiled.has_stored_code.load(Relaxed);
            return has_stored_code.then(|| compiled::loop_code(thread, method, bci))?;
        }
        // Most loops end soon, and the method's next call does the rest.
        if !is_compiled(method) {
            request(thread, method, None);
        }
        let loop_budgets = &method.state().compiled.loop_budgets;
        compiled::loop_code(thread, method, bci).or_else(|| {
            if loop_budgets.fetch_add(1, Relaxed) < HOT_LOOP || !is_compiled(method) {
                return None;
            }
            request(thread, method, Some(bci));
            compiled::loop_code(thread, method, bci)
        })
    }

    fn sample(&self, thread: &mut Thread) {
        promotion::sample(thread);
    }

    fn tolerates(&self, code: &Code, trap: Trap, failures: u32) -> bool {
        // These would leave a hot loop to the interpreter.
        let in_loop = code.loop_entry().is_some() || trap.reason == Reason::LoopPredicate as u8;
        !in_loop && failures as usize <= code.size() / BYTES_PER_FAILURE
    }

    fn replaced(&self, method: MethodRef, code: &Code, successor: &Code) {
        stored::replaced(method, code, successor);
    }

    fn discarded(&self, code: &Code, cause: Cause) {
        events::discarded(code, cause);
        promotion::discarded(code, cause);
        // SAFETY: code is discarded before its method is unloaded.
        let method = unsafe { Method::from_word(code.method()) };
        stored::discarded(method, code, cause);
        let state = &method.state().compiled;
        state.budgets.store(HOT - REPROFILE, Relaxed);
        state.loop_budgets.store(0, Relaxed);
        method.head.budget.store(if is_eager(method) { 0 } else { budget() }, Relaxed);
        if state.discards() == MAX_DISCARDS {
            refuse(method);
        }
    }

    fn forget_unloaded(&self) {
        queue::retain(|method| !method.holder().domain.is_dead());
        promotion::forget_unloaded();
        timetable::forget_unloaded();
        stored::forget_unloaded();
    }

    fn total_time(&self) -> Duration {
        pipeline::total_time()
    }
}

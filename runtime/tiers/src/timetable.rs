//! `--promotion=counted`: all code goes on to the next tier after the interpreter has spent a number of budgets, in any
//! methods. No clock and no sample takes part, so with `-Xbatch` a run reaches the peak tier in the same way each time.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tubruk_code::Code;
use tubruk_ir::probe::{Plan, Tier};
use tubruk_options::Promotion;
use tubruk_vm::{MethodRef, Thread, compiled, vm};

use crate::queue::{self, Request};

/// The budgets for which code below the peak tier runs.
const STAY: u64 = 16;
/// The entries in a millisecond that each method is taken to have.
const ENTRY_RATE: f32 = 5000.0;

struct Timetable {
    budgets: u64,
    /// Each with the count of budgets at which it is due.
    waiting: VecDeque<(u64, Request)>,
}

static TIMETABLE: Mutex<Timetable> = Mutex::new(Timetable { budgets: 0, waiting: VecDeque::new() });

pub fn is_in_use() -> bool {
    vm().options.compiler.promotion == Promotion::Counted
}

pub fn adjust(plan: Plan) -> Plan {
    if is_in_use() { Plan { entry_rate: ENTRY_RATE, ..plan } } else { plan }
}

pub fn installed(method: MethodRef, code: &Code) {
    if is_in_use() && code.tier() != Tier::Peak as u8 {
        let timetable = &mut *TIMETABLE.lock();
        let request = Request { method, loop_entry: code.loop_entry(), tier: Tier::Probing };
        timetable.waiting.push_back((timetable.budgets + STAY, request));
    }
}

/// Counts a budget. May collect.
pub fn advance(thread: &mut Thread) {
    if !is_in_use() {
        return;
    }
    let due = {
        let Timetable { budgets, waiting } = &mut *TIMETABLE.lock();
        *budgets += 1;
        waiting.pop_front_if(|(due, _)| due <= budgets)
    };
    let Some((_, request)) = due else { return };
    if compiled::code_for(thread, request.method, request.loop_entry).is_some() {
        thread.scope(|thread| {
            thread.keep(request.method.holder());
            queue::submit(thread, request, true);
        });
    }
}

pub fn forget_unloaded() {
    TIMETABLE.lock().waiting.retain(|(_, request)| !request.method.holder().domain.is_dead());
}

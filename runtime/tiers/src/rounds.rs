//! The rounds of probing that are under way, and when each is over.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tubruk_ir::probe::ProbeKind;
use tubruk_vm::MethodRef;

use crate::contexts::Probes;
use crate::queue::Request;
use crate::sampling::{is_eager, running_time};

/// The milliseconds of running that a round takes at least. Receivers need longer, as each caller may bring its own.
const FOR_BRANCHES: f64 = 8.0;
const FOR_RECEIVERS: f64 = 30.0;
/// It goes on until some probe has counted this far.
const ENOUGH: u32 = 2000;

static ROUNDS: Mutex<Vec<Round>> = Mutex::new(Vec::new());

struct Round {
    request: Request,
    counters: Arc<[AtomicU32]>,
    /// The counters that hold counts and not classes.
    counts: Vec<u32>,
    started: f64,
    next_look: f64,
}

pub fn start(request: Request, Probes { counters, probes, started, .. }: &Probes) {
    let has_receivers = probes.iter().any(|probe| probe.kind == ProbeKind::Classes);
    let length = if has_receivers { FOR_RECEIVERS } else { FOR_BRANCHES };
    let counts = probes.iter().filter(|it| it.kind != ProbeKind::Classes).flat_map(|it| it.first..it.end()).collect();
    let next_look = started + if is_eager() { 0.0 } else { length };
    ROUNDS.lock().push(Round { request, counters: counters.clone(), counts, started: *started, next_look });
}

/// The request that ends a round which is over. That is asked for again until the method has new code.
pub fn finished() -> Option<Request> {
    let (now, enough) = (running_time(), if is_eager() { ENOUGH / 100 } else { ENOUGH });
    ROUNDS.lock().iter_mut().filter(|round| round.next_look <= now).find_map(|round| {
        round.next_look = now + (now - round.started) / 2.0;
        round.counts.iter().any(|&at| round.counters[at as usize].load(Relaxed) >= enough).then_some(round.request)
    })
}

pub fn forget(is_over: impl Fn(MethodRef, Option<u32>) -> bool) {
    ROUNDS.lock().retain(|round| !is_over(round.request.method, round.request.loop_entry));
}

//! Which compiled methods are worth compiling again, at a higher tier.
//!
//! Running threads are sampled. The newest frames of each sample earn credit for their code. Older ones do too where the
//! time goes into dispatching, as only a caller's compilation can specialise shared code to its context.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use tubruk_code::Code;
use tubruk_ir::probe::{Plan, Tier};
use tubruk_options::Promotion;
use tubruk_vm::thread::safepoint;
use tubruk_vm::{Class, Method, MethodRef, Thread, compiled, exec, vm};

use crate::queue::Request;
use crate::{contexts, policy, samples};

/// The time between samples while methods are being promoted, and the most that it grows to after that.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);
const LONGEST_INTERVAL: Duration = Duration::from_millis(8);
/// The same while no thread runs, and for each thread that has to be looked at.
const IDLE_INTERVAL: Duration = Duration::from_millis(250);
const INTERVAL_PER_THREAD: Duration = Duration::from_micros(10);
/// The newest frames earn a sample's whole time. At a dispatched call, more frames earn a share of it.
const NEAREST: usize = 2;
const FURTHEST: usize = 16;
const CONTEXT_SHARE: f32 = 0.5;
/// The milliseconds of credit after which a method is probed, and the share of all sampled time that is added to them.
const WORTH_PROBING: f32 = 10.0;
const WORTH_PROBING_SHARE: f32 = 0.001;
/// The runs that show a method's habits.
const REPEATED: u32 = 3;
/// The credit and the sampled time that a round of probing needs. A shorter one would see only some of the callers.
const PROBED: f32 = 3.0;
const PROBING_TIME: f32 = 30.0;
/// Each round can uncover one more level of calls whose receivers depend on the context.
const MAX_ROUNDS: u32 = 8;
/// Once this much peak code of a method has been discarded, it bets on nothing that the interpreter has seen fail.
const MAX_LOST_BETS: u32 = 2;
/// Frames of old code that are sampled this often are in a long loop, and are moved out of it.
const LINGERING: u32 = 3;

static STANDINGS: Mutex<Standings> = Mutex::new(Standings {
    methods: FxHashMap::with_hasher(FxBuildHasher),
    ripe: Vec::new(),
    sampled: 0.0,
    interval: SHORTEST_INTERVAL,
    next_sample: None,
});

struct Standings {
    methods: FxHashMap<u32, Standing>,
    ripe: Vec<Request>,
    /// In milliseconds.
    sampled: f32,
    interval: Duration,
    next_sample: Option<Instant>,
}

#[derive(Clone, Copy, Default)]
struct Standing {
    credit: f32,
    /// The sampled time at which it last got code of an upper tier.
    since: f32,
    /// How often frames of code that the method no longer has were sampled.
    lingering: u32,
    rounds: u32,
    lost_bets: u32,
    /// Its probes' counts are from before a speculation failed.
    is_outdated: bool,
}

/// A method that has been promoted once stays in the upper tiers.
pub fn plan(request: Request) -> Plan {
    let standing = STANDINGS.lock().methods.get(&request.method.word()).copied().unwrap_or_default();
    let may_probe = standing.rounds < MAX_ROUNDS;
    let is_promoted = standing.rounds > 0 || request.tier != Tier::First;
    let usage = is_promoted.then(|| contexts::read_probes(request.method.word(), sampled_time())).flatten();
    let tier = match usage.filter(|_| !standing.is_outdated) {
        _ if !is_promoted => Tier::First,
        None if may_probe => Tier::Probing,
        _ => Tier::Peak,
    };
    Plan {
        tier,
        entry_rate: usage.map_or(0.0, |usage| usage.entries / usage.duration),
        has_seen_all: request.loop_entry.is_none() && usage.is_some_and(|usage| usage.entries >= REPEATED as f32),
        may_probe,
        trusts_contexts: standing.lost_bets < MAX_LOST_BETS,
    }
}

/// The milliseconds for which all threads have run, by their samples.
pub fn sampled_time() -> f32 {
    STANDINGS.lock().sampled
}

/// Asks the running threads for samples if it is time, and tells when to call again.
pub fn tick(thread: &mut Thread) -> Instant {
    let now = Instant::now();
    if let Some(next) = STANDINGS.lock().next_sample.filter(|&next| next > now) {
        return next;
    }
    let (asked, threads) = safepoint::request_samples(thread);
    let standings = &mut *STANDINGS.lock();
    let grown = if asked == 0 { IDLE_INTERVAL.min(standings.interval * 9 / 8) } else { standings.interval * 65 / 64 };
    standings.interval = if asked == 0 { grown } else { grown.min(LONGEST_INTERVAL) };
    let wait =
        if vm().options.compiler.promotion == Promotion::Eager { SHORTEST_INTERVAL / 10 } else { standings.interval };
    *standings.next_sample.insert(now + wait.max(INTERVAL_PER_THREAD * threads as u32))
}

/// May collect.
pub fn sample(thread: &mut Thread) {
    let depth = if samples::record(thread) { FURTHEST } else { NEAREST };
    let mut seen = SmallVec::<[(MethodRef, Option<&Code>, bool, f32); FURTHEST]>::new();
    for (depth, (method, code)) in exec::activations(thread).take(depth).enumerate() {
        // Compiled code that is stopped at its entry leaves that to the interpreter.
        let is_left_behind = depth > 0 && code.is_none() && policy::is_compiled(method);
        // The library's own methods are what contexts share.
        let is_shared = depth > NEAREST && method.holder().loader.is_boot();
        if !is_left_behind && !is_shared && !seen.iter().any(|seen| seen.0 == method) {
            let credit = if depth < NEAREST { 1.0 } else { CONTEXT_SHARE };
            seen.push((method, code, code.is_none_or(compiled::is_current), credit));
        }
    }
    let (mut standings, mut lingering) = (STANDINGS.lock(), None);
    let time = standings.interval.min(LONGEST_INTERVAL).as_secs_f32() * 1e3;
    standings.sampled += time;
    for (method, code, is_current, credit) in seen {
        if is_current {
            standings.credit(method, code.or_else(|| compiled::current_code(thread, method)), credit * time);
        } else if let Some(standing) = standings.methods.get_mut(&method.word()).filter(|it| it.rounds > 0) {
            standing.lingering += 1;
            lingering = lingering.or(code.filter(|code| standing.lingering >= LINGERING && !code.is_patched()));
        }
    }
    drop(standings);
    if let Some(code) = lingering {
        compiled::evict_frames(thread, code);
    }
}

impl Standings {
    /// An interpreted method earns credit too: one that is seldom called may still be where a hot context starts.
    fn credit(&mut self, method: MethodRef, code: Option<&Code>, credit: f32) {
        let is_eager = vm().options.compiler.promotion == Promotion::Eager;
        let needed = match code.map(Code::tier) {
            Some(tier) if tier == Tier::Peak as u8 => return,
            None if !policy::may_compile(method) || exec::kernel(method).is_some() => return,
            None if policy::activity(method) < REPEATED => return,
            _ if is_eager => 0.0,
            Some(tier) if tier == Tier::Probing as u8 => PROBED,
            _ => WORTH_PROBING + WORTH_PROBING_SHARE * self.sampled,
        };
        let standing = self.methods.entry(method.word()).or_default();
        standing.credit += credit;
        let is_due = standing.credit >= needed && (is_eager || self.sampled >= standing.since + PROBING_TIME);
        if is_due && !self.ripe.iter().any(|request| request.method == method) {
            self.ripe.push(Request { method, loop_entry: code.and_then(Code::loop_entry), tier: Tier::Probing });
        }
    }
}

/// The method with the most credit, now marked as queued.
pub fn take_ripest() -> Option<Request> {
    let standings = &mut *STANDINGS.lock();
    let credit = |index: &usize| standings.methods[&standings.ripe[*index].method.word()].credit;
    let ripest = (0..standings.ripe.len()).max_by(|a, b| credit(a).total_cmp(&credit(b)))?;
    let request = standings.ripe.swap_remove(ripest);
    standings.interval = SHORTEST_INTERVAL;
    (!request.method.state().compiled.is_queued.swap(true, Relaxed)).then_some(request)
}

pub fn installed(method: MethodRef, code: &Code) {
    if code.tier() != Tier::First as u8 {
        let standings = &mut *STANDINGS.lock();
        standings.ripe.retain(|request| request.method != method);
        let standing = standings.methods.entry(method.word()).or_default();
        let rounds = standing.rounds + u32::from(code.tier() == Tier::Probing as u8);
        *standing = Standing { since: standings.sampled, rounds, lost_bets: standing.lost_bets, ..Standing::default() };
    } else if code.loop_entry().is_none() {
        method.state().compiled.first_size.store(code.size() as u32, Relaxed);
    }
}

/// The method keeps the code that it has.
pub fn failed(method: MethodRef) {
    let standings = &mut *STANDINGS.lock();
    standings.ripe.retain(|request| request.method != method);
    standings.methods.insert(method.word(), Standing { credit: f32::NEG_INFINITY, ..Standing::default() });
}

/// A speculation of this code has failed.
pub fn lost_bet(code: &Code) {
    if let Some(standing) = STANDINGS.lock().methods.get_mut(&code.method()) {
        standing.is_outdated = true;
        standing.lost_bets += u32::from(code.tier() == Tier::Peak as u8);
    }
}

fn is_unloaded(method: u32) -> bool {
    // SAFETY: the methods that have a standing or a tree are forgotten in the collection that finds them dead.
    unsafe { Method::from_word(method) }.holder().domain.is_dead()
}

/// All threads are stopped.
pub fn forget_unloaded() {
    let standings = &mut *STANDINGS.lock();
    standings.methods.retain(|&method, _| !is_unloaded(method));
    standings.ripe.retain(|request| !is_unloaded(request.method.word()));
    // SAFETY: as above, for the classes in the trees.
    contexts::forget_unloaded(is_unloaded, |class| unsafe { Class::from_word(class) }.domain.is_dead());
}

//! Which compiled methods are worth compiling again, at a higher tier.
//!
//! Running threads are sampled. The newest frames of each sample earn credit for their code. Older ones do too where the
//! time goes into dispatching, as only a caller's compilation can specialise shared code to its context.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use tubruk_code::Code;
use tubruk_ir::probe::{Plan, Tier};
use tubruk_options::Promotion;
use tubruk_vm::compiled::Cause;
use tubruk_vm::{Class, Method, MethodRef, Thread, compiled, exec, vm};

use crate::queue::Request;
use crate::sampling::{self, is_eager, running_time};
use crate::{contexts, dispatches, policy, rounds};

/// The newest frames earn a sample's whole time. At a dispatched call, a few of the program's own earn a share.
const NEAREST: usize = 2;
const FURTHEST: usize = 16;
const CONTEXTS: usize = 2;
const CONTEXT_SHARE: f32 = 0.5;
/// The milliseconds of credit after which a method is probed, and the share of the running time that is added to them.
const WORTH_PROBING: f32 = 10.0;
const WORTH_PROBING_SHARE: f32 = 0.001;
/// Each millisecond more pays for this much machine code. Bytecode that has none is taken to grow by the second.
const BYTES_PER_CREDIT: f32 = 500.0;
const GROWTH: usize = 20;
/// The credit after which peak code is probed again, in case the program has changed its ways. It doubles with each round.
const WORTH_REVIEWING: f32 = 500.0;
/// Peak code from the cache needs this much more.
const STORED_GRACE: f32 = 1000.0;
/// So, to a lesser degree, does code that this many runs have probed in vain.
const MAX_PROBINGS: u8 = 3;
/// The runs that show a method's habits.
const REPEATED: u32 = 3;
/// Each round can uncover one more level of calls whose receivers depend on the context.
const MAX_ROUNDS: u32 = 10;
/// Once this much peak code of a method has been discarded, it bets on nothing that the interpreter has seen fail.
const MAX_LOST_BETS: u32 = 2;
/// Frames of old code that are sampled this often are in a long loop, and are moved out of it.
const LINGERING: u32 = 3;
/// No method starts to be probed while the upper tiers have taken more than these milliseconds plus this share of the
/// running time.
const ALLOWANCE: f64 = 40.0;
const ALLOWANCE_SHARE: f64 = 0.15;

static STANDINGS: Mutex<Standings> =
    Mutex::new(Standings { methods: FxHashMap::with_hasher(FxBuildHasher), ripe: Vec::new(), spent: 0.0 });

struct Standings {
    methods: FxHashMap<u32, Standing>,
    ripe: Vec<Request>,
    /// The milliseconds that the upper tiers have taken to compile.
    spent: f64,
}

#[derive(Clone, Copy, Default)]
struct Standing {
    credit: f32,
    /// How often frames of code that the method no longer has were sampled.
    lingering: u32,
    rounds: u32,
    lost_bets: u32,
    /// Its probes' counts are old, or from before a speculation failed.
    is_outdated: bool,
}

/// A method that has been promoted once stays in the upper tiers.
pub fn plan(request: Request) -> Plan {
    let standing = STANDINGS.lock().methods.get(&request.method.word()).copied().unwrap_or_default();
    let may_probe = standing.rounds < MAX_ROUNDS;
    let is_promoted = standing.rounds > 0 || request.tier != Tier::First;
    let usage = is_promoted.then(|| contexts::read_probes(request.method.word(), running_time())).flatten();
    let tier = match usage.filter(|_| !standing.is_outdated) {
        _ if vm().options.compiler.promotion == Promotion::Peak => Tier::Peak,
        _ if !is_promoted => Tier::First,
        None if may_probe => Tier::Probing,
        _ => Tier::Peak,
    };
    Plan {
        tier,
        entry_rate: usage.map_or(0.0, |usage| usage.entries / usage.duration),
        has_seen_all: request.loop_entry.is_none() && usage.is_some_and(|usage| usage.entries >= REPEATED as f32),
        rounds: standing.rounds,
        may_probe,
        trusts_contexts: standing.lost_bets < MAX_LOST_BETS,
    }
}

/// May collect.
pub fn sample(thread: &mut Thread) {
    let depth = if dispatches::record(thread) { FURTHEST } else { NEAREST };
    let (mut seen, mut contexts) = (SmallVec::<[(MethodRef, Option<&Code>, bool, f32); NEAREST + CONTEXTS]>::new(), 0);
    for (depth, (method, code)) in exec::activations(thread).take(depth).enumerate() {
        // Compiled code that is stopped at its entry leaves that to the interpreter.
        let is_left_behind = depth > 0 && code.is_none() && policy::is_compiled(method);
        let is_near = depth < NEAREST;
        let is_context = contexts < CONTEXTS && !method.holder().loader.is_boot();
        if (is_near || is_context) && !is_left_behind && !seen.iter().any(|seen| seen.0 == method) {
            contexts += usize::from(!is_near);
            seen.push((method, code, code.is_none_or(compiled::is_current), if is_near { 1.0 } else { CONTEXT_SHARE }));
        }
    }
    let (now, mut standings, mut lingering) = (running_time(), STANDINGS.lock(), None);
    for (method, code, is_current, share) in seen {
        if is_current {
            standings.credit(method, code.or_else(|| compiled::current_code(thread, method)), share, now);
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
    fn credit(&mut self, method: MethodRef, code: Option<&Code>, share: f32, now: f64) {
        let may_start = || policy::may_compile(method) && exec::kernel(method).is_none();
        if code.is_none() && !(policy::activity(method) >= REPEATED && may_start()) {
            return;
        }
        let standing = self.methods.entry(method.word()).or_default();
        standing.credit += share * sampling::interval(now);
        let [is_probing, is_peak] =
            [Tier::Probing, Tier::Peak].map(|tier| code.is_some_and(|it| it.tier() == tier as u8));
        let bytecode = || method.declaration().code().map_or(0, |code| code.bytes.len());
        let size = code.map_or_else(|| bytecode() * GROWTH, Code::size);
        let needed = match standing.rounds {
            MAX_ROUNDS.. if is_peak => return,
            rounds if is_peak => WORTH_REVIEWING * (1 << rounds) as f32,
            _ if is_probing => return,
            _ if is_eager() => 0.0,
            _ => worth_probing(size, now),
        };
        if standing.credit >= needed && !self.ripe.iter().any(|ripe| ripe.method == method) {
            standing.is_outdated |= is_peak;
            self.ripe.push(Request { method, loop_entry: code.and_then(Code::loop_entry), tier: Tier::Probing });
        }
    }
}

/// Marks as queued a method whose probing is over, or else the one with the most credit.
pub fn take_ripest() -> Option<Request> {
    let request = rounds::finished().or_else(|| {
        let (now, standings) = (running_time(), &mut *STANDINGS.lock());
        let may_start = is_eager() || standings.spent <= ALLOWANCE + ALLOWANCE_SHARE * now;
        let credit = |&index: &usize| standings.methods[&standings.ripe[index].method.word()].credit as u32;
        let ripest = (0..standings.ripe.len()).max_by_key(credit).filter(|_| may_start)?;
        Some(standings.ripe.swap_remove(ripest))
    })?;
    (!request.method.state().compiled.is_queued.swap(true, Relaxed)).then_some(request)
}

pub fn charge(time: Duration) {
    STANDINGS.lock().spent += time.as_secs_f64() * 1e3;
}

pub fn installed(method: MethodRef, code: &Code) {
    ended(code);
    if code.tier() != Tier::First as u8 {
        let standings = &mut *STANDINGS.lock();
        standings.ripe.retain(|ripe| ripe.method != method);
        let standing = standings.methods.entry(method.word()).or_default();
        let rounds = standing.rounds + u32::from(code.tier() == Tier::Probing as u8);
        *standing = Standing { rounds, lost_bets: standing.lost_bets, ..Standing::default() };
    } else if code.loop_entry().is_none() {
        method.state().compiled.first_size.store(code.size() as u32, Relaxed);
    }
}

/// Takes up where earlier runs have left off with this stored code, after so many that probed it in vain.
pub fn resume(method: MethodRef, code: &Code, probings: u8) {
    let credit = match probings {
        _ if code.tier() == Tier::Peak as u8 => -STORED_GRACE,
        0 => return,
        // The probes came too late, so they start at the first sample.
        1..MAX_PROBINGS => worth_probing(code.size(), running_time()),
        _ => -STORED_GRACE / 4.0,
    };
    STANDINGS.lock().methods.entry(method.word()).or_default().credit = credit;
}

fn worth_probing(size: usize, now: f64) -> f32 {
    WORTH_PROBING + WORTH_PROBING_SHARE * now as f32 + size as f32 / BYTES_PER_CREDIT
}

/// The method keeps the code that it has.
pub fn failed(method: MethodRef) {
    rounds::forget(|probed, _| probed == method);
    let standings = &mut *STANDINGS.lock();
    standings.ripe.retain(|ripe| ripe.method != method);
    standings.methods.insert(method.word(), Standing { credit: f32::NEG_INFINITY, ..Standing::default() });
}

/// Ends the round of the code that has this one's place.
fn ended(code: &Code) {
    rounds::forget(|method, loop_entry| (method.word(), loop_entry) == (code.method(), code.loop_entry()));
}

pub fn discarded(code: &Code, cause: Cause) {
    ended(code);
    let standings = &mut *STANDINGS.lock();
    let Some(standing) = standings.methods.get_mut(&code.method()) else { return };
    // Stored code takes its grace with it.
    if standing.credit.is_finite() && standing.credit < 0.0 {
        standing.credit = WORTH_PROBING / 2.0;
    }
    if let Cause::Trap(_) = cause {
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
    rounds::forget(|method, _| is_unloaded(method.word()));
    let standings = &mut *STANDINGS.lock();
    standings.methods.retain(|&method, _| !is_unloaded(method));
    standings.ripe.retain(|ripe| !is_unloaded(ripe.method.word()));
    // SAFETY: as above, for the classes in the trees.
    contexts::forget_unloaded(is_unloaded, |class| unsafe { Class::from_word(class) }.domain.is_dead());
}

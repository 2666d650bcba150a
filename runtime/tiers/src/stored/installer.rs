//! Installs stored code: on a thread of its own as soon as it can run, or for a thread that is about to interpret it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustc_hash::{FxBuildHasher, FxHashMap};
use tubruk_cache::{Kind, Outcome};
use tubruk_vm::compiled::{self, InstallError};
use tubruk_vm::{ClassRef, MethodRef, Thread, exec};

use super::names;
use super::replay::{self, Obstacle};
use super::versions::{self, Use, Version};
use crate::events::{self, Name};
use crate::{pipeline, policy, promotion};

/// Waking a thread would cost the program more than a class does, so this one looks for news while there has been some.
const LOOK_INTERVAL: Duration = Duration::from_micros(400);
const LOOKS_BEFORE_SLEEP: u32 = 50;
/// Code that waits for something unannounced is tried again after this long, and then after ever longer.
const FIRST_RETRY: Duration = Duration::from_millis(4);
const MAX_RETRIES: u32 = 12;

static AGENDA: Mutex<Agenda> = Mutex::new(Agenda {
    ready: VecDeque::new(),
    waiting: FxHashMap::with_hasher(FxBuildHasher),
    retries: BTreeMap::new(),
});
static NEWS: Mutex<News> = Mutex::new(News { initialized: Vec::new(), is_asleep: false });
static WAKE_UP: Condvar = Condvar::new();

struct News {
    initialized: Vec<ClassRef>,
    is_asleep: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    method: MethodRef,
    version: Version,
    retries: u32,
}

struct Agenda {
    ready: VecDeque<Candidate>,
    waiting: FxHashMap<Obstacle, Vec<Candidate>>,
    /// By the time at which they are due.
    retries: BTreeMap<Instant, Vec<Candidate>>,
}

/// A class has been defined, or the given one initialised.
pub fn announce(initialized: Option<ClassRef>) {
    let mut news = NEWS.lock();
    news.initialized.extend(initialized);
    if std::mem::take(&mut news.is_asleep) {
        WAKE_UP.notify_one();
    }
}

/// Finds the stored code of the classes that have been defined. Tells whether there were any. May collect.
pub fn catch_up(thread: &mut Thread) -> bool {
    let mut has_found = false;
    while let Some((class, is_new)) = names::list_next() {
        let mut agenda = AGENDA.lock();
        let woken = agenda.waiting.remove(&Obstacle::Undefined(class.fingerprint()));
        agenda.ready.extend(woken.into_iter().flatten());
        drop(agenda);
        if is_new {
            adopt(class);
        }
        has_found = true;
        thread.poll();
    }
    has_found
}

fn adopt(class: ClassRef) {
    let (stored, mut candidates) = (versions::of_class(class), Vec::new());
    for own in stored.chunk_by(|one, other| one.method == other.method) {
        let method = &class.methods[usize::from(own[0].method)];
        let state = &method.state().compiled;
        state.has_stored_code.store(true, Relaxed);
        state.first_size.fetch_max(own[0].first_size, Relaxed);
        // A method that spends its time in one long loop gets to its best code through the interpreter.
        let least_tier = own.iter().filter(|it| it.loop_entry.is_some()).map(|it| it.tier).max().unwrap_or(0);
        let is_wanted = |it: &&Version| it.loop_entry.is_none() && !it.is_borrowed && it.tier >= least_tier;
        if super::is_installed_early() && exec::kernel(method).is_none() {
            candidates.extend(own.iter().filter(is_wanted).map(|&version| Candidate { method, version, retries: 0 }));
        }
    }
    AGENDA.lock().ready.extend(candidates);
}

/// Installs the best version that can run now. May collect.
pub fn supply(thread: &mut Thread, method: MethodRef, loop_entry: Option<u32>, may_borrow: bool) -> bool {
    let mut versions = versions::untried(method, loop_entry).into_iter().filter(|it| may_borrow || !it.is_borrowed);
    versions.any(|version| thread.scope(|thread| attempt(thread, method, version)) == Ok(true))
}

fn is_improvement(thread: &Thread, method: MethodRef, version: Version) -> bool {
    compiled::code_for(thread, method, version.loop_entry).is_none_or(|code| versions::rank_of(code) < version.rank())
}

/// Tells whether it has installed the version, unless that has to wait. Makes local handles.
fn attempt(thread: &mut Thread, method: MethodRef, version: Version) -> Result<bool, Obstacle> {
    if !is_improvement(thread, method, version) || versions::has_had_turn(method, version) {
        return Ok(false);
    }
    thread.keep(method.holder());
    match install(thread, method, version) {
        Err(Obstacle::Contradicted(why)) => {
            versions::take_turn(method, version, Use::Rejected);
            super::note(Kind::Code, Outcome::Rejected(why), &Name(method));
            Ok(false)
        }
        outcome => outcome.inspect_err(|obstacle| versions::held_up(method, version, obstacle.describe())),
    }
}

fn install(thread: &mut Thread, method: MethodRef, version: Version) -> Result<bool, Obstacle> {
    let shelf = super::shelf().filter(|_| policy::may_compile(method));
    let (shelf, routines) = shelf.zip(pipeline::routines()).ok_or(Obstacle::Contradicted("it may not be compiled"))?;
    let (record, _) = shelf.copy(Kind::Code, version.key).ok_or(Obstacle::Contradicted("its record is gone"))?;
    let (image, bindings) = replay::check(thread, method, &record)?;
    if !is_improvement(thread, method, version) || !versions::take_turn(method, version, Use::Installed) {
        return Ok(false);
    }
    // The code may pass a call on to the interpreter.
    exec::code(method);
    let code =
        match compiled::install(thread, pipeline::next_number(), image, compiled::Bindings { routines, ..bindings }) {
            Ok(code) => code,
            Err(InstallError::Outdated) => {
                versions::spoil(method, version);
                return Err(Obstacle::Contradicted("a method that it calls has a new override"));
            }
            Err(InstallError::Cache(_)) => return Err(Obstacle::Contradicted("the code cache is full")),
        };
    if version.is_borrowed {
        shelf.put(Kind::Code, version.key, record);
    }
    versions::installed(method, &code, version);
    promotion::installed(method, &code);
    promotion::resume(method, &code, version.probings);
    crate::timetable::installed(method, &code);
    events::cached(method, &code);
    super::note(Kind::Code, Outcome::Used, &Name(method));
    Ok(true)
}

/// The body of the installing thread.
pub fn serve(thread: &mut Thread) {
    let mut idle_looks = 0;
    loop {
        let has_news = catch_up(thread) | take_news();
        idle_looks = if has_news { 0 } else { idle_looks + 1 };
        let next = AGENDA.lock().ready.pop_front();
        match next {
            Some(candidate) => {
                idle_looks = 0;
                thread.scope(|thread| pursue(thread, candidate));
            }
            None if idle_looks < LOOKS_BEFORE_SLEEP => thread.blocking(|| std::thread::sleep(LOOK_INTERVAL)),
            None => thread.blocking(sleep),
        }
        thread.poll();
    }
}

fn take_news() -> bool {
    let (initialized, now) = (std::mem::take(&mut NEWS.lock().initialized), Instant::now());
    let Agenda { ready, waiting, retries } = &mut *AGENDA.lock();
    ready.extend(initialized.iter().filter_map(|class| waiting.remove(&Obstacle::Uninitialized(class))).flatten());
    while let Some(due) = retries.first_entry().filter(|first| *first.key() <= now) {
        ready.extend(due.remove());
    }
    !initialized.is_empty()
}

fn sleep() {
    let next_retry = AGENDA.lock().retries.keys().next().copied();
    let mut news = NEWS.lock();
    news.is_asleep = news.initialized.is_empty() && !names::has_unlisted();
    match next_retry {
        Some(time) => drop(WAKE_UP.wait_while_until(&mut news, |news| news.is_asleep, time)),
        None => WAKE_UP.wait_while(&mut news, |news| news.is_asleep),
    }
    news.is_asleep = false;
}

fn pursue(thread: &mut Thread, candidate: Candidate) {
    let Err(obstacle) = attempt(thread, candidate.method, candidate.version) else { return };
    let mut agenda = AGENDA.lock();
    let is_unannounced = match obstacle {
        // Another thread may have listed the class meanwhile.
        Obstacle::Undefined(fingerprint) => names::is_loaded(fingerprint),
        Obstacle::Uninitialized(class) => class.is_initialized() || class.initializer().is_none(),
        _ => true,
    };
    if is_unannounced && candidate.retries < MAX_RETRIES {
        let time = Instant::now() + FIRST_RETRY * (1 << candidate.retries);
        agenda.retries.entry(time).or_default().push(Candidate { retries: candidate.retries + 1, ..candidate });
    } else {
        agenda.waiting.entry(obstacle).or_default().push(candidate);
    }
}

pub fn forget_unloaded() {
    let is_live = |candidate: &Candidate| !candidate.method.holder().domain.is_dead();
    let names_dead = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Uninitialized(class) if class.domain.is_dead());
    NEWS.lock().initialized.retain(|class| !class.domain.is_dead());
    let agenda = &mut *AGENDA.lock();
    agenda.ready.retain(is_live);
    agenda.retries.values_mut().for_each(|due| due.retain(is_live));
    agenda.waiting.retain(|obstacle, candidates| {
        candidates.retain(is_live);
        !candidates.is_empty() && !names_dead(obstacle)
    });
}

//! Repeats the last run's loading, verifying, translating and resolving on a thread of its own, ahead of the program.
//!
//! The [`journal`] notes what the program does, and saves that as a [`Plan`]. The next run's replay follows the plan,
//! but works on what the JDK and the class path hold now, so a stale plan only wastes time. It runs no Java code, and
//! what it makes for the platform and application loaders stays latent until the program asks for it.

mod journal;
mod plan;

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use tubruk_classfile::Mutf8;

pub(crate) use journal::{Event, note};

use crate::cache::{Digest, Kind, Outcome, Record, Source, decode};
use crate::{ClassRef, Result, Thread, errors, exec, log, thread, vm};
use plan::{Plan, Step};

/// A program has one plan.
const KEY: Digest = Digest([0; 16]);

/// With the program fewer than so many methods behind it, the replay leaps further ahead. Side by side, the two would do
/// the same work and wait for each other's locks.
const LEAST_LEAD: usize = 16;
const LEAP: usize = 128;
const OVERTAKEN: usize = usize::MAX / 2;

/// Held during each step, and waited for only by a blocking thread.
static STEP: Mutex<()> = Mutex::new(());
static SUPPLIED: OnceLock<FxHashSet<&[u8]>> = OnceLock::new();
static IS_STOPPED: AtomicBool = AtomicBool::new(false);
/// How many methods the start-up ran.
static BOOTED: OnceLock<usize> = OnceLock::new();

/// Starts the journal and the replay, once the first classes are loaded.
pub fn start(thread: &mut Thread) {
    let vm = vm();
    // A log would show the classes of the boot loader coming early, and a limit would be reached early.
    let is_watched = vm.log.is_on(log::CLASS_LOAD) || vm.options.memory.max_metaspace.is_some();
    let Some(cache) = vm.cache.as_ref().filter(|_| !is_watched && vm.processor_count() > 1) else { return };
    let saved = cache.program().find(Kind::Plan, KEY);
    journal::open(cache, saved.is_some_and(|record| record.source == Source::Own));
    if let Some(record) = saved.filter(|_| errors::prepare_for_replay(thread).is_ok()) {
        let _ =
            thread::spawn(Some(thread), None, thread::DEFAULT_STACK_SIZE, |_| {}, move |thread| follow(thread, record));
    }
}

/// The modules and the loaders are in place.
pub fn booted() {
    note(Event::Booted);
    BOOTED.get_or_init(journal::methods);
}

/// Returns when the replay has taken its last step.
pub(crate) fn stop(thread: &mut Thread) {
    IS_STOPPED.store(true, Relaxed);
    thread.blocking(|| drop(STEP.lock()));
}

/// Whether the last run defined a class by this name from bytes of its own.
pub(crate) fn is_supplied(name: &Mutf8) -> bool {
    SUPPLIED.get().is_some_and(|names| names.contains(name.as_bytes()))
}

fn follow(thread: &mut Thread, record: Record) {
    // SAFETY: the name is a C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"Replay".as_ptr()) };
    tubruk_boot::malloc::prefault();
    let Some(mut plan) = decode::<Plan>(record.bytes) else { return };
    if record.source == Source::Own {
        journal::expect(plan.method_count());
    } else {
        // Programs have only the boot in common.
        plan.program.clear();
    }
    SUPPLIED.get_or_init(|| plan.supplied.iter().copied().collect());
    thread.is_replaying.set(true);
    let mut replay = Replay { classes: vec![None; plan.classes.len()], failed: FxHashSet::default(), plan: &plan };
    let mut passed = replay.lead(thread, &plan.boot, || BOOTED.get().map_or(journal::methods(), |_| OVERTAKEN));
    passed.extend(replay.lead(thread, &plan.program, || BOOTED.get().map_or(0, |boot| journal::methods() - boot)));
    // The program has taken most of these itself, but its order may differ from the plan's.
    passed.into_iter().for_each(|step| replay.take(thread, step));
    thread.is_replaying.set(false);
    journal::note_replay_finished();
    if let Some(cache) = &vm().cache {
        let outcome =
            if IS_STOPPED.load(Relaxed) { Outcome::Rejected("a class was defined otherwise") } else { Outcome::Used };
        cache.note(Kind::Plan, outcome, || format!("{} classes, {} methods", plan.classes.len(), plan.method_count()));
    }
}

struct Replay<'a> {
    plan: &'a Plan<'static>,
    classes: Vec<Option<ClassRef>>,
    /// The classes that could not be loaded or linked.
    failed: FxHashSet<usize>,
}

impl Replay<'_> {
    /// Takes steps ahead of the program, and gives those that it leapt over. `reached` counts the program's methods.
    fn lead<'a>(&mut self, thread: &mut Thread, steps: &'a [Step], reached: impl Fn() -> usize) -> Vec<&'a Step<'a>> {
        let (mut passed, mut methods, mut landing) = (Vec::new(), 0, 0);
        for step in steps {
            if methods >= landing && reached() != 0 && methods < reached() + LEAST_LEAD {
                landing = reached() + LEAP;
            }
            if methods < landing {
                passed.push(step)
            } else {
                self.take(thread, step)
            }
            methods += usize::from(matches!(step, Step::Run { .. }));
        }
        passed
    }

    fn take(&mut self, thread: &mut Thread, step: &Step) {
        thread.poll();
        if BOOTED.get().is_none() && !self.plan.is_of_boot_loader(step) {
            thread.blocking(|| BOOTED.wait());
        }
        let _step = STEP.try_lock().unwrap_or_else(|| thread.blocking(|| STEP.lock()));
        if !IS_STOPPED.load(Relaxed)
            && !self.failed.contains(&step.class())
            && thread.scope(|thread| thread.ahead(|thread| self.try_step(thread, step))).is_none()
            && BOOTED.get().is_some()
        {
            self.failed.insert(step.class());
        }
    }

    fn try_step(&mut self, thread: &mut Thread, step: &Step) -> Result<()> {
        let Some(class) = self.class(thread, step.class())? else { return Ok(()) };
        if !matches!(step, Step::Load(_)) {
            class.link(thread)?;
        }
        if let Step::Run { method, operations, .. } = *step
            && let Some(method) = class.methods.get(usize::from(method))
        {
            exec::prepare_early(thread, method, operations);
        }
        Ok(())
    }

    fn class(&mut self, thread: &mut Thread, number: usize) -> Result<Option<ClassRef>> {
        let Some((class, &(loader, name))) = self.classes.get_mut(number).zip(self.plan.classes.get(number)) else {
            return Ok(None);
        };
        if let Some(loader) = loader.get().filter(|_| class.is_none()) {
            *class = loader.try_load(thread, Mutf8::new(name))?;
        }
        Ok(*class)
    }
}

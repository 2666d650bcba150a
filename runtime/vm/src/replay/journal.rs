//! Notes what the program does, and saves it as the next run's plan if the present one has served badly.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;

use super::KEY;
use super::plan::Plan;
use crate::cache::{Cache, Kind, Outcome};
use crate::{ClassRef, MethodRef, exec};

/// A plan stays unless this share of the methods that ran is missing from it, or this share of it did not run.
const MISSING_PERCENT: usize = 3;
const UNUSED_PERCENT: usize = 15;

#[derive(Clone, Copy)]
pub(crate) enum Event {
    Booted,
    Defined(ClassRef),
    /// The bytes of a class that has been defined came from the program, and not from the loader's search.
    Supplied(ClassRef),
    Linked(ClassRef),
    Prepared(MethodRef),
}

struct Journal {
    events: Vec<Event>,
    plan: Saved,
}

/// The plan on disk, with how many methods it has.
#[derive(Clone, Copy)]
enum Saved {
    Nothing,
    Unread,
    Replaying(usize),
    Replayed(usize),
    ByThisRun(usize),
}

static IS_OPEN: AtomicBool = AtomicBool::new(false);
/// Changed only with the journal locked.
static METHODS: AtomicUsize = AtomicUsize::new(0);
static JOURNAL: Mutex<Journal> = Mutex::new(Journal { events: Vec::new(), plan: Saved::Nothing });

pub(super) fn open(cache: &'static Cache, has_plan: bool) {
    if cache.program().is_writable() {
        JOURNAL.lock().plan = if has_plan { Saved::Unread } else { Saved::Nothing };
        IS_OPEN.store(true, Relaxed);
        cache.on_save(move |_, is_exit| save(cache, is_exit));
    }
}

pub(crate) fn note(event: Event) {
    let is_named = |class: ClassRef| class.loader.is_builtin() && !class.is_hidden && !class.is_array();
    let is_wanted = match event {
        _ if !IS_OPEN.load(Relaxed) => false,
        Event::Booted => true,
        Event::Defined(class) | Event::Linked(class) => is_named(class),
        Event::Supplied(class) => is_named(class) && !class.loader.is_boot(),
        Event::Prepared(method) => method.has_code() && is_named(method.holder()),
    };
    if is_wanted {
        let mut journal = JOURNAL.lock();
        METHODS.store(methods() + usize::from(matches!(event, Event::Prepared(_))), Relaxed);
        journal.events.push(event);
    }
}

/// How many methods the program has run.
pub(super) fn methods() -> usize {
    METHODS.load(Relaxed)
}

pub(super) fn expect(methods: usize) {
    JOURNAL.lock().plan = Saved::Replaying(methods);
}

pub(super) fn note_replay_finished() {
    let plan = &mut JOURNAL.lock().plan;
    if let Saved::Replaying(methods) = *plan {
        *plan = Saved::Replayed(methods);
    }
}

impl Journal {
    fn beats_plan(&self, is_exit: bool) -> bool {
        let is_much = |part: usize, percent: usize| part * 100 > methods() * percent;
        let is_missing = |event: &&Event| matches!(event, Event::Prepared(method) if !exec::is_planned(method));
        match self.plan {
            Saved::Nothing => true,
            Saved::Unread => false,
            Saved::Replaying(_) | Saved::Replayed(_) if super::IS_STOPPED.load(Relaxed) => true,
            Saved::ByThisRun(planned) => is_much(methods() - planned, MISSING_PERCENT),
            Saved::Replaying(planned) | Saved::Replayed(planned) if planned > methods() && !is_exit => false,
            Saved::Replaying(planned) => is_much(planned.abs_diff(methods()), UNUSED_PERCENT),
            Saved::Replayed(planned) => {
                is_much(planned.saturating_sub(methods()), UNUSED_PERCENT)
                    || is_much(self.events.iter().filter(is_missing).count(), MISSING_PERCENT)
            }
        }
    }
}

fn save(cache: &Cache, is_exit: bool) {
    let mut journal = JOURNAL.lock();
    if journal.beats_plan(is_exit) && super::BOOTED.get().is_some() {
        let (events, methods) = (journal.events.clone(), methods());
        journal.plan = Saved::ByThisRun(methods);
        drop(journal);
        cache.program().put(Kind::Plan, KEY, Plan::encode(&events));
        cache.note(Kind::Plan, Outcome::Saved, || format!("{methods} methods"));
    }
}

//! The log of collections, in both of HotSpot's forms.

mod classic;
mod summary;
mod unified;

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tubruk_heap::{Collector, ConcurrentEvent, ConcurrentPhase, Pause, PauseKind};
use tubruk_options::ClassicLog;

use super::names;
use crate::log::{LogError, Output};
use crate::vm;

pub struct Journal(Mutex<State>);

struct State {
    classic: Option<Output>,
    next_number: u64,
    /// The number of the latest concurrent cycle.
    cycle: u64,
    /// Its phases that have not ended, each with the time and the processor time at its start.
    open_phases: Vec<(ConcurrentPhase, Instant, [f64; 2])>,
    /// During a collection, what the background thread has reported. It is printed after the pauses.
    held_back: Option<Vec<ConcurrentEvent>>,
}

/// A pause, with what the heap does not know of it.
struct Entry<'a> {
    pause: &'a Pause,
    cause: &'static str,
    /// G1 shows a young pause and the initial mark after it as one.
    starts_cycle: bool,
    duration: Duration,
    /// In bytes, before and after.
    metaspace: [usize; 2],
    /// Seconds of user and system time.
    processor_time: [f64; 2],
}

/// What was measured before a collection.
pub(super) struct Start {
    metaspace: usize,
    processor_time: Option<[f64; 2]>,
}

fn is_g1() -> bool {
    vm().heap_config.collector() == Collector::G1
}

fn metaspace() -> usize {
    crate::loader::metaspace::usage().bytes
}

fn processor_time() -> [f64; 2] {
    let mut usage = std::mem::MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: `getrusage` only writes the structure, for which zeros are valid too.
    let usage = unsafe {
        libc::getrusage(libc::RUSAGE_SELF, usage.as_mut_ptr());
        usage.assume_init()
    };
    [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
}

fn processor_time_since([user, system]: [f64; 2]) -> [f64; 2] {
    let now = processor_time();
    [now[0] - user, now[1] - system]
}

impl Journal {
    pub(crate) fn open(settings: &ClassicLog) -> Result<Self, LogError> {
        let classic = settings.output().map(Output::open).transpose()?;
        Ok(Self(Mutex::new(State { classic, next_number: 0, cycle: 0, open_phases: Vec::new(), held_back: None })))
    }

    pub(super) fn begin(&self) -> Start {
        let mut state = self.0.lock();
        state.held_back = Some(Vec::new());
        let is_timed = state.classic.is_some() || vm().log.is_on("gc,cpu");
        Start { metaspace: metaspace(), processor_time: is_timed.then(processor_time) }
    }

    pub(super) fn end(&self, start: Start, pauses: &[Pause], requested: &'static str) {
        let state = &mut *self.0.lock();
        let used = start.processor_time.map_or([0.0; 2], processor_time_since);
        let total: Duration = pauses.iter().map(|pause| pause.duration).sum();
        let mut pauses = pauses.iter().peekable();
        let mut metaspace_before = start.metaspace;
        while let Some(pause) = pauses.next() {
            let initial_mark = pauses.next_if(|next| is_g1() && next.kind == PauseKind::InitialMark);
            let duration = pause.duration + initial_mark.map_or(Duration::ZERO, |it| it.duration);
            let unloads = matches!(pause.kind, PauseKind::Full | PauseKind::Remark);
            let metaspace = [metaspace_before, if unloads { metaspace() } else { metaspace_before }];
            metaspace_before = metaspace[1];
            let share = duration.as_secs_f64() / total.as_secs_f64().max(f64::MIN_POSITIVE);
            state.print(&Entry {
                pause,
                cause: names::cause(pause, requested),
                starts_cycle: initial_mark.is_some() || pause.kind == PauseKind::InitialMark,
                duration,
                metaspace,
                processor_time: used.map(|seconds| seconds * share),
            });
        }
        for event in state.held_back.take().into_iter().flatten() {
            state.print_event(event);
        }
    }

    pub(super) fn concurrent(&self, event: ConcurrentEvent) {
        let mut state = self.0.lock();
        match &mut state.held_back {
            Some(events) => events.push(event),
            None => state.print_event(event),
        }
    }

    pub(crate) fn print_heading(&self) {
        unified::heading();
    }

    /// Prints the summary of the heap, as the process ends.
    pub fn close(&self) {
        let (lines, log) = (summary::lines(), &vm().log);
        // JDK 25 dropped `heap` from the tags.
        let tags = if log.is_on("gc,exit") { "gc,exit" } else { "gc,heap,exit" };
        lines.iter().for_each(|line| log.print(tags, format_args!("{line}")));
        if let Some(output) = &mut self.0.lock().classic {
            output.write(&(lines.join("\n") + "\n"));
        }
    }
}

impl State {
    fn print(&mut self, entry: &Entry) {
        let mut take_number = || {
            self.next_number += 1;
            self.next_number - 1
        };
        let is_in_cycle = matches!(entry.pause.kind, PauseKind::Remark | PauseKind::Cleanup);
        let number = if is_in_cycle { self.cycle } else { take_number() };
        if entry.starts_cycle {
            self.cycle = if is_g1() { take_number() } else { number };
        }
        unified::pause(number, entry);
        if let Some(output) = &mut self.classic {
            output.write(&classic::pause(entry));
        }
    }

    fn print_event(&mut self, event: ConcurrentEvent) {
        let mut used = [0.0; 2];
        match event {
            ConcurrentEvent::Started(phase) => self.open_phases.push((phase, Instant::now(), processor_time())),
            ConcurrentEvent::Ended(..) => used = self.open_phases.pop().map_or(used, |it| processor_time_since(it.2)),
            // Analysers wait for the end of each phase.
            ConcurrentEvent::Aborted => {
                while let Some(&(phase, started, _)) = self.open_phases.last() {
                    self.print_event(ConcurrentEvent::Ended(phase, started.elapsed()));
                }
            }
        }
        unified::event(self.cycle, event, used);
        if let (Some(output), Some(line)) = (&mut self.classic, classic::event(event)) {
            output.write(&line);
        }
    }
}

/// The bytes in use in part of the heap before and after a pause, and its capacity afterwards.
#[derive(Clone, Copy)]
struct Change {
    before: usize,
    after: usize,
    capacity_before: usize,
    capacity: usize,
}

impl Entry<'_> {
    fn change(&self, part: impl Fn(&tubruk_heap::Usage) -> (usize, usize)) -> Change {
        let ((before, capacity_before), (after, capacity)) = (part(&self.pause.before), part(&self.pause.after));
        Change { before, after, capacity_before, capacity }
    }

    fn young(&self) -> Change {
        self.change(|it| (it.eden.used + it.survivor.used, it.eden.committed + it.survivor.committed))
    }

    fn eden(&self) -> Change {
        self.change(|it| (it.eden.used, it.eden.committed))
    }

    fn survivor(&self) -> Change {
        self.change(|it| (it.survivor.used, it.survivor.committed))
    }

    fn old(&self) -> Change {
        self.change(|it| (it.old.used, it.old.committed.max(it.old.used)))
    }

    fn heap(&self) -> Change {
        self.change(|it| (it.used(), it.committed().max(it.used())))
    }

    fn metaspace(&self) -> Change {
        let [before, after] = self.metaspace;
        Change { before, after, capacity_before: before, capacity: before.max(after) }
    }
}

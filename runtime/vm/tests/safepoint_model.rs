//! Checks a model of `thread/safepoint.rs` in every interleaving of two threads of the VM and the heap's own.
//!
//! A thread's store to its `running` flag may stay in its processor's buffer until a fence or a lock drains it. The
//! check is that no other thread touches the heap during a stop, and that every stop can end.

use std::collections::HashMap;

const MUTATORS: usize = 2;
const ACTORS: usize = MUTATORS + 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Step {
    #[default]
    Blocking,
    /// It has set `running`, and is about to read its poll word.
    Resuming,
    InHeap,
    /// It has seen a request for a sample, and is about to take it.
    Sampling,
    /// In `stop`, waiting for the stop to end.
    Parked,
    /// In `lock_threads`: waiting for the lock, then holding it and resuming.
    Locking,
    Locked,
    Unlocking,
    /// Each of these goes through the threads in turn.
    Arming(usize),
    Fencing,
    Awaiting(usize),
    Stopped,
    Disarming(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Poll {
    #[default]
    Resting,
    Sample,
    Armed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct State {
    steps: [Step; ACTORS],
    polls: [Poll; MUTATORS],
    running: [bool; MUTATORS],
    /// The oldest and the newest store to `running` that others cannot see yet.
    buffers: [[Option<bool>; 2]; MUTATORS],
    is_locked: bool,
}

/// The protocol, or a version with one of its precautions left out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    Real,
    NoHeavyFence,
    NoCheckOnResume,
    SampleOverwritesPoll,
}

impl State {
    fn drain_one(&mut self, thread: usize) {
        let [oldest, newest] = self.buffers[thread];
        self.running[thread] = oldest.unwrap_or(self.running[thread]);
        self.buffers[thread] = [newest, None];
    }

    fn drain(&mut self, thread: usize) {
        self.drain_one(thread);
        self.drain_one(thread);
    }

    fn set_running(&mut self, thread: usize, value: bool) {
        if self.buffers[thread][1].is_some() {
            self.drain_one(thread);
        }
        let free = usize::from(self.buffers[thread][0].is_some());
        self.buffers[thread][free] = Some(value);
    }

    /// Taking and releasing the lock are fences.
    fn set_lock(&mut self, actor: usize, is_locked: bool) {
        self.is_locked = is_locked;
        if actor < MUTATORS {
            self.drain(actor);
        }
    }

    fn successors(self, me: usize, version: Version) -> Vec<State> {
        let go = |step, change: &dyn Fn(&mut State)| {
            let mut next = self;
            next.steps[me] = step;
            change(&mut next);
            next
        };
        let plain = |step| go(step, &|_| {});
        let suspend = |step| go(step, &|next| next.set_running(me, false));
        let release = |step| go(step, &|next| next.set_lock(me, false));
        let (is_mutator, afterwards) = if me < MUTATORS { (true, Step::InHeap) } else { (false, Step::Blocking) };
        let is_armed = is_mutator && self.polls[me] == Poll::Armed;
        match self.steps[me] {
            Step::Blocking if is_mutator => vec![go(Step::Resuming, &|next| next.set_running(me, true))],
            Step::Blocking => vec![plain(Step::Locking)],
            Step::Resuming if is_armed && version != Version::NoCheckOnResume => vec![suspend(Step::Parked)],
            Step::Resuming => vec![plain(Step::InHeap)],
            Step::InHeap => {
                let polled = match self.polls[me] {
                    Poll::Resting => self,
                    Poll::Sample => plain(Step::Sampling),
                    Poll::Armed => suspend(Step::Parked),
                };
                vec![polled, suspend(Step::Blocking), suspend(Step::Locking)]
            }
            Step::Sampling if is_armed && version != Version::SampleOverwritesPoll => vec![plain(Step::InHeap)],
            Step::Sampling => vec![go(Step::InHeap, &|next| next.polls[me] = Poll::Resting)],
            Step::Parked if self.is_stopping() => Vec::new(),
            Step::Parked => vec![plain(Step::Blocking)],
            Step::Locking if self.is_locked => Vec::new(),
            Step::Locking => vec![go(Step::Locked, &|next| next.set_lock(me, true))],
            Step::Unlocking => vec![go(Step::InHeap, &|next| {
                next.set_running(me, true);
                next.set_lock(me, false);
            })],
            Step::Locked if is_mutator => {
                let stop = go(Step::Arming(0), &|next| next.set_running(me, true));
                let sample = go(Step::Unlocking, &|next| next.polls[1 - me] = Poll::Sample);
                vec![stop, sample]
            }
            Step::Locked => vec![plain(Step::Arming(0))],
            Step::Arming(MUTATORS) => vec![plain(Step::Fencing)],
            Step::Arming(other) if other == me => vec![plain(Step::Arming(other + 1))],
            Step::Arming(other) => vec![go(Step::Arming(other + 1), &|next| next.polls[other] = Poll::Armed)],
            Step::Fencing if version == Version::NoHeavyFence => vec![plain(Step::Awaiting(0))],
            Step::Fencing => vec![go(Step::Awaiting(0), &|next| (0..MUTATORS).for_each(|thread| next.drain(thread)))],
            Step::Awaiting(MUTATORS) => vec![plain(Step::Stopped)],
            Step::Awaiting(other) if other != me && self.running[other] => Vec::new(),
            Step::Awaiting(other) => vec![plain(Step::Awaiting(other + 1))],
            Step::Stopped => vec![plain(Step::Disarming(0))],
            Step::Disarming(MUTATORS) => vec![release(afterwards)],
            Step::Disarming(other) if other == me => vec![plain(Step::Disarming(other + 1))],
            Step::Disarming(other) => vec![go(Step::Disarming(other + 1), &|next| next.polls[other] = Poll::Resting)],
        }
    }

    fn is_stopping(&self) -> bool {
        use Step::*;
        self.steps.iter().any(|it| matches!(it, Arming(_) | Fencing | Awaiting(_) | Stopped | Disarming(_)))
    }

    fn is_unsafe(&self) -> bool {
        self.steps.contains(&Step::Stopped) && self.steps.iter().any(|it| matches!(it, Step::InHeap | Step::Sampling))
    }

    /// A thread in an endless loop would hold this stop up for good.
    fn has_lost_request(&self) -> bool {
        let is_awaited = self.steps.iter().any(|it| matches!(it, Step::Awaiting(_)));
        is_awaited && (0..MUTATORS).any(|it| self.steps[it] == Step::InHeap && self.polls[it] != Poll::Armed)
    }
}

/// Gives the number of states, or the first fault.
fn explore(version: Version) -> Result<usize, &'static str> {
    let mut predecessors: HashMap<State, Vec<State>> = HashMap::from([(State::default(), Vec::new())]);
    let mut pending = vec![State::default()];
    while let Some(state) = pending.pop() {
        if state.is_unsafe() {
            return Err("a thread runs during a stop");
        } else if state.has_lost_request() {
            return Err("a request to stop is lost");
        }
        let drained = (0..MUTATORS).map(|thread| {
            let mut next = state;
            next.drain_one(thread);
            next
        });
        for next in (0..ACTORS).flat_map(|actor| state.successors(actor, version)).chain(drained) {
            pending.extend((!predecessors.contains_key(&next)).then_some(next));
            predecessors.entry(next).or_default().push(state);
        }
    }
    let count = predecessors.len();
    pending.push(State::default());
    while let Some(state) = pending.pop() {
        pending.extend(predecessors.remove(&state).into_iter().flatten());
    }
    if predecessors.is_empty() { Ok(count) } else { Err("the threads cannot all get back to blocking") }
}

#[test]
fn a_stop_excludes_every_other_thread_and_ends() {
    assert!(explore(Version::Real).unwrap() > 1000);
}

#[test]
fn each_precaution_is_needed() {
    assert_eq!(explore(Version::NoHeavyFence), Err("a thread runs during a stop"));
    assert_eq!(explore(Version::NoCheckOnResume), Err("a thread runs during a stop"));
    assert_eq!(explore(Version::SampleOverwritesPoll), Err("a request to stop is lost"));
}

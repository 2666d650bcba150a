//! Work stealing with private stacks: a worker that runs dry says so, and the next one to look gives up half of its
//! work. So pushing and popping cost no synchronisation. The pool also decides when all the work is done.

use crate::sync::{AtomicBool, Condvar, Mutex, lock, spin_until, wait};
use std::sync::atomic::Ordering::Relaxed;

struct State<T> {
    offered: Vec<T>,
    /// Workers that have work or may find some.
    busy: usize,
    waiting: usize,
    interrupted: bool,
}

pub struct Pool<T> {
    state: Mutex<State<T>>,
    /// More workers wait than there are offers.
    hungry: AtomicBool,
    changed: Condvar,
}

impl<T> Pool<T> {
    /// The caller counts as its first worker.
    pub fn new(offered: Vec<T>) -> Self {
        let state = Mutex::new(State { offered, busy: 1, waiting: 0, interrupted: false });
        Self { state, hungry: AtomicBool::new(false), changed: Condvar::new() }
    }

    /// Adds a worker, which must call [`Pool::next`] until that gives nothing, or else [`Pool::interrupt`].
    pub fn join(&self) {
        lock(&self.state).busy += 1;
    }

    #[inline(always)]
    pub fn is_hungry(&self) -> bool {
        self.hungry.load(Relaxed)
    }

    pub fn offer(&self, work: T) {
        let mut state = lock(&self.state);
        state.offered.push(work);
        self.hungry.store(state.waiting > state.offered.len(), Relaxed);
        self.changed.notify_one();
    }

    /// For a worker that has run dry: more work, or `None` once all have run dry.
    pub fn next(&self) -> Option<T> {
        let (mut state, mut has_spun) = (lock(&self.state), false);
        state.busy -= 1;
        loop {
            let work = if state.interrupted { None } else { state.offered.pop() };
            if work.is_some() {
                state.busy += 1;
                self.hungry.store(state.waiting > state.offered.len(), Relaxed);
                return work;
            } else if state.busy == 0 || state.interrupted {
                self.hungry.store(false, Relaxed);
                self.changed.notify_all();
                return None;
            }
            state.waiting += 1;
            self.hungry.store(true, Relaxed);
            if std::mem::replace(&mut has_spun, true) {
                state = wait(&self.changed, state);
            } else {
                drop(state);
                spin_until(|| !self.is_hungry());
                state = lock(&self.state);
            }
            state.waiting -= 1;
        }
    }

    /// Leaves a worker's remaining work for another time, and sends the waiting workers away.
    pub fn interrupt(&self, remaining: T) {
        let mut state = lock(&self.state);
        state.offered.push(remaining);
        state.interrupted = true;
        self.changed.notify_all();
    }

    /// What an interruption has left.
    pub fn remaining(&self) -> Vec<T> {
        std::mem::take(&mut lock(&self.state).offered)
    }
}

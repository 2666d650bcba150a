//! Threads that help with a job. They start when first needed, and a job never waits for one that has not joined it.

use crate::sync::{AtomicUsize, Condvar, Mutex, lock, spin_until, wait};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};

type Job<'a> = &'a (dyn Fn() + Sync);

#[derive(Default)]
struct Posting {
    job: Option<Job<'static>>,
    /// How many more helpers may join.
    seats: usize,
    disbanded: bool,
}

#[derive(Default)]
struct Board {
    posting: Mutex<Posting>,
    /// Changes only under the lock.
    helping: AtomicUsize,
    posted: Condvar,
    finished: Condvar,
}

#[derive(Default)]
pub struct Gang {
    board: Arc<Board>,
    helpers: Vec<JoinHandle<()>>,
}

/// The other workers would wait for ever for one that has panicked.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if thread::panicking() {
            std::process::abort();
        }
    }
}

impl Gang {
    /// Runs `lead` here, and `help` on up to `workers - 1` other threads, until all of them have returned.
    pub fn run<R>(&mut self, workers: usize, help: Job, lead: impl FnOnce() -> R) -> R {
        if workers <= 1 {
            return lead();
        }
        self.hire(workers - 1);
        let (board, _guard) = (&self.board, AbortOnPanic);
        // SAFETY: the job is withdrawn, and its helpers have returned, before this function does.
        let job = Some(unsafe { std::mem::transmute::<Job, Job<'static>>(help) });
        *lock(&board.posting) = Posting { job, seats: workers - 1, disbanded: false };
        (1..workers).for_each(|_| board.posted.notify_one());
        let result = lead();
        *lock(&board.posting) = Posting::default();
        spin_until(|| board.helping.load(Relaxed) == 0);
        let mut posting = lock(&board.posting);
        while board.helping.load(Relaxed) != 0 {
            posting = wait(&board.finished, posting);
        }
        result
    }

    /// Runs `task` once for each index below `count`, starting them in order.
    pub fn for_each(&mut self, workers: usize, count: usize, task: impl Fn(usize) + Sync) {
        let next = AtomicUsize::new(0);
        let work =
            || std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&at| at < count).for_each(&task);
        self.run(workers.min(count), &work, work);
    }

    /// If the system refuses a thread, the others do its share.
    fn hire(&mut self, helpers: usize) {
        for number in self.helpers.len()..helpers {
            let board = self.board.clone();
            self.helpers
                .extend(thread::Builder::new().name(format!("GC Thread#{number}")).spawn(move || serve(&board)));
        }
    }
}

fn serve(board: &Board) {
    let _guard = AbortOnPanic;
    let mut posting = lock(&board.posting);
    while !posting.disbanded {
        let Some(job) = posting.job.filter(|_| posting.seats > 0) else {
            posting = wait(&board.posted, posting);
            continue;
        };
        posting.seats -= 1;
        board.helping.fetch_add(1, Relaxed);
        drop(posting);
        job();
        posting = lock(&board.posting);
        if board.helping.fetch_sub(1, Relaxed) == 1 {
            board.finished.notify_one();
        }
    }
}

impl Drop for Gang {
    fn drop(&mut self) {
        lock(&self.board.posting).disbanded = true;
        self.board.posted.notify_all();
        self.helpers.drain(..).for_each(|helper| _ = helper.join());
    }
}

//! The methods that wait to be compiled, and the threads that take them.
//!
//! The method that the interpreter has lately run most goes first. One that it has stopped running, perhaps because its
//! callers have inlined it, is dropped.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tubruk_ir::probe::Tier;
use tubruk_options::Promotion;
use tubruk_vm::{MethodRef, Thread, thread, vm};

use crate::pipeline::Pipeline;
use crate::{policy, promotion, sampling};

/// The time in which a method's past activity loses half its weight.
const HALF_LIFE: Duration = Duration::from_millis(30);
/// The weighted activity with which a method joins the queue, and that below which it leaves.
const FIRST_HEAT: f32 = 200.0;
const STALE_HEAT: f32 = 10.0;
/// Another thread starts, if there are processors for it, when this many methods wait for each.
const BACKLOG: usize = 16;
const MAX_THREADS: usize = 4;
const STACK_SIZE: usize = 16 << 20;

#[derive(Clone, Copy)]
pub struct Request {
    pub method: MethodRef,
    /// The loop header for on-stack replacement.
    pub loop_entry: Option<u32>,
    /// The lowest that will do.
    pub tier: Tier,
}

struct Waiting {
    request: Request,
    /// The method's activity when `heat` was last brought up to date.
    activity: u32,
    heat: f32,
}

struct Queue {
    waiting: Vec<Waiting>,
    weighed: Option<Instant>,
    threads: usize,
    thread_limit: usize,
}

static QUEUE: Mutex<Queue> = Mutex::new(Queue { waiting: Vec::new(), weighed: None, threads: 0, thread_limit: 1 });
static SUBMITTED: Condvar = Condvar::new();
static FINISHED: Condvar = Condvar::new();

/// Does nothing while the method has another request. With `wait`, returns when it has none.
pub fn submit(thread: &mut Thread, request: Request, wait: bool) {
    let is_queued = &request.method.state().compiled.is_queued;
    if !is_queued.swap(true, Relaxed) {
        let mut queue = QUEUE.lock();
        let heat = if wait { f32::INFINITY } else { FIRST_HEAT };
        queue.waiting.push(Waiting { request, activity: policy::activity(request.method), heat });
        let is_short = queue.threads < queue.thread_limit && queue.waiting.len() > queue.threads * BACKLOG;
        queue.threads += usize::from(is_short);
        drop(queue);
        SUBMITTED.notify_one();
        if is_short && thread::spawn(Some(thread), None, STACK_SIZE, |_| (), serve).is_err() {
            // The methods stay interpreted, and the next request tries again.
            QUEUE.lock().threads -= 1;
            retain(|_| false);
        }
    }
    if wait {
        thread.blocking(|| FINISHED.wait_while(&mut QUEUE.lock(), |_| is_queued.load(Relaxed)));
    }
}

pub fn is_empty() -> bool {
    QUEUE.lock().waiting.is_empty()
}

pub fn retain(keep: impl Fn(MethodRef) -> bool) {
    for dropped in QUEUE.lock().waiting.extract_if(.., |waiting| !keep(waiting.request.method)) {
        dropped.request.method.state().compiled.is_queued.store(false, Relaxed);
    }
    FINISHED.notify_all();
}

fn await_request(deadline: Option<Instant>) {
    let (queue, is_empty) = (&mut QUEUE.lock(), |queue: &mut Queue| queue.waiting.is_empty());
    match deadline {
        Some(deadline) => drop(SUBMITTED.wait_while_until(queue, is_empty, deadline)),
        None => SUBMITTED.wait_while(queue, is_empty),
    }
}

/// The first thread also takes the samples and the promotions, so those never hold up more than one thread.
fn serve(thread: &mut Thread) {
    let processors = vm().processor_count();
    let is_first = {
        let queue = &mut *QUEUE.lock();
        queue.thread_limit = (processors / 2 + 1).min(MAX_THREADS);
        queue.threads == 1
    };
    let promotes = matches!(vm().options.compiler.promotion, Promotion::Sampled | Promotion::Eager);
    let mut pipeline = thread.blocking(Pipeline::new);
    loop {
        let next_sample = (is_first && promotes).then(|| sampling::tick(thread));
        let hottest = QUEUE.lock().take_hottest();
        let Some(request) = hottest.or_else(|| next_sample.and_then(|_| promotion::take_ripest())) else {
            thread.blocking(|| await_request(next_sample));
            continue;
        };
        thread.scope(|thread| {
            thread.keep(request.method.holder());
            pipeline.run(thread, request);
            let _queue = QUEUE.lock();
            request.method.state().compiled.is_queued.store(false, Relaxed);
        });
        FINISHED.notify_all();
    }
}

impl Queue {
    fn take_hottest(&mut self) -> Option<Request> {
        let now = Instant::now();
        let elapsed = now - self.weighed.replace(now).unwrap_or(now);
        // A long compilation or an idle spell must not age a request that has only just come.
        let decay = 0.5f32.powf(elapsed.div_duration_f32(HALF_LIFE).min(1.0));
        let is_for_next_run = policy::is_retracing();
        self.waiting.retain_mut(|waiting| {
            let method = waiting.request.method;
            let before = std::mem::replace(&mut waiting.activity, policy::activity(method));
            waiting.heat = waiting.heat * decay + (waiting.activity.wrapping_sub(before) as i32).max(0) as f32;
            let is_stale = waiting.heat < STALE_HEAT && !is_for_next_run;
            if is_stale {
                policy::cool(method);
                method.state().compiled.is_queued.store(false, Relaxed);
            }
            !is_stale
        });
        let heat = |index: usize| self.waiting[index].heat;
        let hottest = (0..self.waiting.len()).max_by(|&a, &b| heat(a).total_cmp(&heat(b)))?;
        Some(self.waiting.swap_remove(hottest).request)
    }
}

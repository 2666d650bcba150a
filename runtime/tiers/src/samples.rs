//! The tops of the stacks that running threads have lately had. They show which calls lead to hot dispatches.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tubruk_vm::{Thread, exec};

const KEPT: usize = 512;
const DEPTH: usize = 32;

/// Method words, which are only ever compared, with the position in each.
pub type Stack = Vec<(u32, u32)>;

/// Newest frame first, and whether that was being entered by a dispatched call.
static SAMPLES: Mutex<VecDeque<(Stack, bool)>> = Mutex::new(VecDeque::new());

/// Tells whether the thread is entering a method from a call that has had several receivers.
pub fn record(thread: &Thread) -> bool {
    let is_entry = exec::activations(thread).next().is_some_and(|(_, code)| code.is_none());
    let call = exec::frames(thread).nth(1).filter(|_| is_entry);
    let receivers = call.and_then(|call| exec::existing_code(call.method)?.profile().call(call.bci));
    let is_dispatch = receivers.is_some_and(|seen| seen.receivers.len() > 1);
    let stack = exec::frames(thread).take(DEPTH).map(|frame| (frame.method.word(), frame.bci)).collect();
    let mut samples = SAMPLES.lock();
    samples.truncate(KEPT - 1);
    samples.push_front((stack, is_dispatch));
    is_dispatch
}

/// The samples of dispatches that have `method`, from its newest activation inwards, and how many samples have it.
pub fn dispatches_within(method: u32) -> (Vec<Stack>, usize) {
    let (mut stacks, mut count) = (Vec::new(), 0);
    for (stack, is_dispatch) in SAMPLES.lock().iter() {
        if let Some(depth) = stack.iter().position(|frame| frame.0 == method) {
            stacks.extend(is_dispatch.then(|| stack[..=depth].iter().rev().copied().collect()));
            count += 1;
        }
    }
    (stacks, count)
}

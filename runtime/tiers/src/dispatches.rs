//! The stacks of the recent samples that were at dispatched calls. They show which calls lead to hot dispatches.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tubruk_code::Code;
use tubruk_vm::{Thread, exec};

const KEPT: usize = 512;
/// The share of them that makes dispatches hot.
const SIGNIFICANT: f32 = 0.015;
const DEPTH: usize = 40;

/// Method words, which are only ever compared, with the position in each.
pub type Stack = Vec<(u32, u32)>;

/// Each has its newest frame first. Those of the other samples are empty.
static STACKS: Mutex<VecDeque<Stack>> = Mutex::new(VecDeque::new());

/// Tells whether the thread is at a call that has had several receivers, or in a loop with one.
pub fn record(thread: &Thread) -> bool {
    let newest = exec::activations(thread).next().and_then(|(_, code)| code);
    let call = exec::frames(thread).nth(1).filter(|_| newest.is_none());
    let receivers = call.and_then(|call| exec::existing_code(call.method)?.profile().call(call.bci));
    let is_dispatch =
        receivers.is_some_and(|seen| seen.receivers.len() > 1) || newest.is_some_and(Code::loops_over_dispatch);
    let frames = exec::frames(thread).take(if is_dispatch { DEPTH } else { 0 });
    let stack = frames.map(|frame| (frame.method.word(), frame.bci)).collect();
    let mut stacks = STACKS.lock();
    stacks.truncate(KEPT - 1);
    stacks.push_front(stack);
    is_dispatch
}

/// The stacks that have `method`, from its newest activation inwards.
pub fn within(method: u32) -> Vec<Stack> {
    let inside = |stack: &Stack| {
        let depth = stack.iter().position(|frame| frame.0 == method)?;
        Some(stack[..=depth].iter().rev().copied().collect())
    };
    STACKS.lock().iter().filter_map(inside).collect()
}

/// How many stacks must pass through a call for it to lead to hot dispatches.
pub fn significant_count() -> usize {
    ((STACKS.lock().len() as f32 * SIGNIFICANT) as usize).max(2)
}

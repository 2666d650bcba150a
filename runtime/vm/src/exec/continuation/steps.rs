//! The [switching calls](switching) that enter a continuation, yield from it, and block a virtual thread on a monitor.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tubruk_abi::Completion;
use tubruk_interpreter::stubs::{self, RuntimeFunction};
use tubruk_interpreter::{Service, switching};

use super::chunk::{Chunk, Survey};
use super::{ENTER, Entry, is_own_native};
use crate::monitor::{self, Blocked, SetAside, virtual_thread};
use crate::{Handle, MethodRef, Result, Thread, ThreadData, errors};

const DONE: Completion = Completion { value: 0, thrown: 0 };
const THROWN: Completion = Completion { value: 0, thrown: 1 };

/// How far below the stack's limit frames may be put back: the last carrier may have entered them higher up.
const SLACK: usize = 64 << 10;

/// The step for a function of the thread, the argument and the frame.
macro_rules! step {
    ($function:ident) => {{
        unsafe extern "C" fn step(data: &'static ThreadData, argument: u64, frame: u64, _: u64, _: u64) -> Completion {
            // SAFETY: generated code passes the current thread, and was itself called with it borrowed.
            let mut thread = unsafe { Thread::from_data(data) };
            thread.scope(|thread| $function(thread, argument as usize, frame as usize)).unwrap_or(THROWN)
        }
        step as RuntimeFunction<ThreadData>
    }};
}

pub(in crate::exec) fn install() {
    // SAFETY: `ThreadData` starts with the head.
    unsafe {
        stubs::install(Service::Lock as usize, step!(lock));
        stubs::install(Service::Finish as usize, step!(finish));
    }
    switching::install_lock();
}

/// For the native methods that are switching calls.
pub(in crate::exec) fn first_step(method: MethodRef) -> Option<RuntimeFunction<ThreadData>> {
    match method.name().as_bytes() {
        b"enterSpecial" if is_own_native(method) => Some(step!(enter)),
        b"doYield" if is_own_native(method) => Some(step!(yield_now)),
        b"wait0" if method.holder().superclass.is_none() => Some(step!(wait)),
        _ => None,
    }
}

/// The first arguments of the native method that has these slots.
fn arguments<const N: usize>(slots: usize) -> &'static [AtomicUsize; N] {
    // SAFETY: the handler passes the slots of its frame, of which every frame has five.
    unsafe { &*(slots as *const _) }
}

/// Makes the caller of the switching call at `frame` the newest frame.
fn anchor_at(thread: &Thread, frame: usize) {
    // SAFETY: the call's record leads to that of the stub or the handler that made it.
    thread.head.anchor.set(unsafe { *(frame as *const usize) });
}

/// `Continuation.enterSpecial`.
fn enter(thread: &mut Thread, slots: usize, frame: usize) -> Result<Completion> {
    let [continuation, _, is_virtual] = arguments(slots);
    let continuation = errors::non_null(thread, Handle::of_root(continuation))?;
    let is_virtual = is_virtual.load(Relaxed) as u8 != 0;
    let Some(chunk) = Chunk::of(thread, continuation) else {
        let method = ENTER.get(thread)?;
        mount(thread, frame, continuation, is_virtual);
        thread.head.arguments[0].set(continuation.address() as u64);
        return Ok(switching::call(&method.head));
    };
    let top = frame.saturating_sub(chunk.size());
    if top == frame {
        return errors::ILLEGAL_STATE.throw(thread, "Continuation has no frames");
    } else if top + SLACK < thread.head.stack_limit.get() {
        return Err(errors::stack_overflow(thread));
    } else if chunk.blocked().is_some_and(|blocked| !blocked.acquire_or_block()) {
        return Ok(DONE);
    }
    mount(thread, frame, continuation, is_virtual);
    Ok(switching::go_to(top, step!(resume)))
}

#[inline]
fn mount(thread: &mut Thread, frame: usize, continuation: Handle, is_virtual: bool) {
    let held = monitor::count_held(thread);
    let mounted = &thread.data().exec.continuations;
    if is_virtual {
        mounted.virtual_entry.set(frame);
        if held != 0 {
            mounted.carrier_locks.replace(Some(SetAside::new(thread)));
        }
    }
    mounted.entries.borrow_mut().push(Entry {
        frame,
        continuation,
        shared_locks: (!is_virtual).then_some(held),
        pins: 0,
    });
}

/// Fills the stack between this step's frame and the entry.
fn resume(thread: &mut Thread, _: usize, frame: usize) -> Result<Completion> {
    let entry = thread.exec.continuations.innermost().expect("the last step mounted one");
    let chunk = Chunk::of(thread, entry.continuation).expect("the last step found its frames");
    // SAFETY: the last step went to a frame that far below the entry.
    let blocked = unsafe { chunk.thaw(thread, entry.frame) };
    anchor_at(thread, frame);
    blocked.map_or(Ok(()), |blocked| blocked.finish(thread)).map(|()| DONE)
}

/// The continuation has returned or thrown.
fn finish(thread: &mut Thread, thrown: usize, frame: usize) -> Result<Completion> {
    if thread.exec.continuations.virtual_entry() == frame && monitor::count_held(thread) != 0 {
        monitor::release_all(thread);
    }
    unmount(thread, 0, frame).map(|_| if thrown == 0 { DONE } else { THROWN })
}

/// Returns from the entry at `frame`.
#[inline]
fn unmount(thread: &mut Thread, _: usize, frame: usize) -> Result<Completion> {
    anchor_at(thread, frame);
    let mounted = &thread.exec.continuations;
    mounted.entries.borrow_mut().pop();
    if mounted.virtual_entry() == frame {
        mounted.virtual_entry.set(0);
        if let Some(locks) = mounted.carrier_locks.take() {
            locks.restore(thread);
        }
    }
    Ok(DONE)
}

/// `Continuation.doYield`. Its value is zero once it is resumed, or else the reason why it is pinned.
fn yield_now(thread: &mut Thread, _: usize, frame: usize) -> Result<Completion> {
    let Some(entry) = thread.exec.continuations.innermost() else {
        return errors::ILLEGAL_STATE.throw(thread, "Not in a continuation");
    };
    let mut survey = Survey::new(frame, entry);
    Ok(match survey.prepare(thread, entry)? {
        Ok(chunk) => {
            chunk.freeze(thread, &survey, entry.shared_locks.is_none(), None);
            switching::go_to(entry.frame, step!(unmount))
        }
        Err(reason) => Completion { value: reason as u64, thrown: 0 },
    })
}

/// The entry of the virtual thread that is running, unless it is within another continuation or is already yielding.
#[inline]
fn running_virtual_thread(thread: &Thread) -> Option<(Entry, Handle)> {
    let entry = thread.exec.continuations.innermost().filter(|entry| entry.shared_locks.is_none())?;
    Some((entry, thread.current_object().filter(|&current| virtual_thread::is_running(current))?))
}

/// Unmounts the virtual thread if `block` says what for. `None` if it is pinned, as it is for want of memory too.
fn try_blocking(
    thread: &mut Thread,
    entry: Entry,
    frame: usize,
    block: impl FnOnce(&mut Thread) -> Option<Blocked>,
) -> Option<Completion> {
    let mut survey = Survey::new(frame, entry);
    let chunk = survey.prepare(thread, entry).map_err(|thrown| thread.catch(thrown)).ok()?.ok()?;
    let Some(blocked) = block(thread) else { return Some(DONE) };
    chunk.freeze(thread, &survey, true, Some(blocked));
    Some(switching::go_to(entry.frame, step!(unmount)))
}

/// The `MonitorEnter` helper.
fn lock(thread: &mut Thread, object: usize, frame: usize) -> Result<Completion> {
    // SAFETY: generated code passes an object.
    let object = unsafe { thread.adopt_object(object) };
    if let Some((entry, current)) = running_virtual_thread(thread) {
        if monitor::try_enter(thread, object) {
            return Ok(DONE);
        } else if let Some(next) = try_blocking(thread, entry, frame, |it| Blocked::entering(it, object, current)) {
            return Ok(next);
        }
    }
    monitor::enter(thread, object);
    Ok(DONE)
}

/// `Object.wait0`.
fn wait(thread: &mut Thread, slots: usize, frame: usize) -> Result<Completion> {
    let [object, milliseconds] = arguments(slots);
    let object = errors::non_null(thread, Handle::of_root(object))?;
    let Ok(milliseconds) = u64::try_from(milliseconds.load(Relaxed) as i64) else {
        return errors::ILLEGAL_ARGUMENT.throw(thread, "timeout value is negative");
    };
    if let Some((entry, current)) = running_virtual_thread(thread)
        && monitor::holds_lock(thread, object)
        && !thread.is_interrupted()
        && let Some(next) =
            try_blocking(thread, entry, frame, |it| Some(Blocked::waiting(it, object, current, milliseconds)))
    {
        return Ok(next);
    }
    monitor::wait(thread, object, (milliseconds != 0).then(|| Duration::from_millis(milliseconds))).map(|()| DONE)
}

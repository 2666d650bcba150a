//! Dispatching an exception in an interpreter frame.

use tubruk_interpreter::Frame;

use super::frames::running;
use super::{monitors, prepare, reserved_stack};
use crate::{Result, Thread, Thrown, errors, monitor, resolve};

/// Finds the operation that handles the thread's exception. If there is none, releases the frame's locks and throws.
pub(super) fn dispatch(thread: &mut Thread, frame: Frame) -> Result<usize> {
    // A handler that covers itself is a loop without a back edge.
    thread.poll();
    let method = running(frame.method());
    let code = prepare::code(method);
    let mut exception = thread.catch(Thrown);
    for catch in code.catches(frame) {
        match catch.class().map(|index| resolve::class(thread, method.holder(), index)).transpose() {
            Ok(class) if class.is_none_or(|class| exception.is_instance_of(class)) => {
                return Ok(code.enter_catch(frame, catch, exception.address()));
            }
            Ok(_) => {}
            // The failure to load a handler's class takes the exception's place.
            Err(thrown) => exception = thread.catch(thrown),
        }
    }
    reserved_stack::leave(thread, method);
    let leaked = code.tracks_monitors() && monitors::release_all(thread, frame);
    // SAFETY: the lock slot is a root.
    let unlocked = unsafe { thread.adopt(code.lock(frame)) }.is_none_or(|lock| monitor::try_exit(thread, lock));
    if leaked || !unlocked { errors::ILLEGAL_MONITOR_STATE.throw_plain(thread) } else { Err(thread.throw(exception)) }
}

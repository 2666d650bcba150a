//! `@ReservedStackAccess`: the library's locks must not be left half updated. So their marked methods may overflow the
//! stack a little, and the error is thrown when the outermost of them returns.

use tubruk_interpreter::stubs;

use super::frames::{Frame, Physical, frames, physical_frames, running};
use crate::class::Annotation;
use crate::compiled::{self, Cause};
use crate::thread::safepoint::stop_world;
use crate::{MethodRef, Result, Thread, errors};

/// How many calls deep a marked method may go beyond the limit.
const DEPTH: usize = 64;

fn is_marked(method: MethodRef) -> bool {
    method.has(Annotation::ReservedStackAccess)
}

fn has_marked_caller(thread: &Thread) -> bool {
    frames(thread).skip(1).take(DEPTH).any(|frame: Frame| is_marked(frame.method))
}

/// Whether the newest frame may go on although it lies `excess` bytes beyond the limit.
pub(super) fn admit(thread: &mut Thread, excess: usize) -> bool {
    let is_admitted = excess < stubs::RESERVED_STACK && has_marked_caller(thread);
    if is_admitted {
        thread.exec.owes_overflow.set(true);
        interpret_marked_frames(thread);
    }
    is_admitted
}

/// Only the interpreter reports the return of a marked method.
fn interpret_marked_frames(thread: &mut Thread) {
    let marked = |frame| match frame {
        Physical::Compiled { site, .. } if site.frames().any(|it| is_marked(running(it.method()))) => Some(site.code),
        _ => None,
    };
    let codes: Vec<_> =
        physical_frames(thread).take(1 + DEPTH).filter_map(marked).filter(|it| !it.is_patched()).collect();
    if !codes.is_empty() {
        stop_world(thread, |_, world| {
            codes.iter().for_each(|code| compiled::invalidate(world, code, Cause::StackOverflow))
        });
    }
}

/// The newest frame, of `method`, is ending. Says whether that ends a use of the reserve.
#[inline]
pub(super) fn leave(thread: &Thread, method: MethodRef) -> bool {
    thread.exec.owes_overflow.get()
        && is_marked(method)
        && !has_marked_caller(thread)
        && thread.exec.owes_overflow.take()
}

pub(super) fn check_return(thread: &mut Thread, method: MethodRef) -> Result<()> {
    if leave(thread, method) { Err(errors::delayed_stack_overflow(thread)) } else { Ok(()) }
}

//! The errors that must be thrown when there is no memory or stack left to construct them.

use std::io::Write;
use std::sync::OnceLock;

use super::{OUT_OF_MEMORY, STACK_OVERFLOW};
use crate::gc::Place;
use crate::known::{self, KnownClass};
use crate::object::{allocate, string};
use crate::{Handle, Loader, Result, Thread, Thrown, backtrace, vm};

pub(crate) const HEAP_SPACE: &str = "Java heap space";

/// It has no stack trace, and its null `stackTrace` and `suppressedExceptions` make it immutable.
static LAST_RESORT: OnceLock<Handle> = OnceLock::new();
static EARLY_ERROR: OnceLock<Handle> = OnceLock::new();

/// Initialises the error classes, while there is room to.
pub fn prepare(thread: &mut Thread) -> Result<()> {
    STACK_OVERFLOW.initialized(thread)?;
    let error = bare(thread, &OUT_OF_MEMORY, Some(HEAP_SPACE))?;
    LAST_RESORT.get_or_init(|| Loader::boot().domain.root(error));
    Ok(())
}

/// Lets the replay work ahead before any error class can be initialised. No Java code sees what it throws.
pub(crate) fn prepare_for_replay(thread: &mut Thread) -> Result<()> {
    let error = allocate::instance(thread, known::VIRTUAL_MACHINE_ERROR.loaded())?;
    EARLY_ERROR.get_or_init(|| Loader::boot().domain.root(error));
    Ok(())
}

pub(crate) fn are_prepared() -> bool {
    LAST_RESORT.get().is_some()
}

/// Throws an `OutOfMemoryError` that needs no memory.
pub(crate) fn last_resort(thread: &mut Thread) -> Thrown {
    let Some(&error) = LAST_RESORT.get().or(EARLY_ERROR.get()) else { unreachable!("the callers have checked") };
    thread.throw(error)
}

fn bare(thread: &mut Thread, class: &KnownClass, message: Option<&str>) -> Result<Handle> {
    let error = class.allocate(thread)?;
    known::THROWABLE_MESSAGE.set(error, message.map(|message| string::new(thread, message)).transpose()?);
    Ok(error)
}

/// Runs no Java code.
fn throw_with_trace(thread: &mut Thread, class: &KnownClass, message: Option<&str>) -> Thrown {
    thread.scope(|thread| {
        crate::exec::scoped_values::forget_bindings(thread);
        let made = bare(thread, class, message).and_then(|error| backtrace::fill(thread, error).map(|()| error));
        made.map_or_else(|thrown| thrown, |error| thread.throw(error))
    })
}

pub fn stack_overflow(thread: &mut Thread) -> Thrown {
    throw_with_trace(thread, &STACK_OVERFLOW, None)
}

pub fn delayed_stack_overflow(thread: &mut Thread) -> Thrown {
    let message = "Delayed StackOverflowError due to ReservedStackAccess annotated method";
    throw_with_trace(thread, &STACK_OVERFLOW, Some(message))
}

pub fn out_of_memory(thread: &mut Thread, message: &str) -> Thrown {
    if !are_prepared() {
        exit(1, format_args!("Error occurred during initialization of VM\njava.lang.OutOfMemoryError: {message}"));
    }
    if vm().options.exit_on_out_of_memory && !thread.is_ahead.get() {
        exit(3, format_args!("Terminating due to java.lang.OutOfMemoryError: {message}"));
    }
    if thread.shortage.get().is_some() || thread.is_ahead.get() {
        return last_resort(thread);
    }
    thread.shortage.set(Some(Place::Overflow));
    let thrown = throw_with_trace(thread, &OUT_OF_MEMORY, Some(message));
    thread.shortage.set(None);
    thrown
}

fn exit(status: i32, message: std::fmt::Arguments) -> ! {
    let _ = writeln!(std::io::stdout(), "{message}");
    std::process::exit(status)
}

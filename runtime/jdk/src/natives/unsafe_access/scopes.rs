//! Closing a shared arena while other threads may be using its memory.

use std::time::Duration;

use tubruk_vm::class::Annotation;
use tubruk_vm::compiled::{self, Cause};
use tubruk_vm::thread::safepoint::{World, stop_world};
use tubruk_vm::{Method, Result, Thread, ThreadData, exec, known};

known! {
    SESSION = "jdk/internal/foreign/MemorySessionImpl" {}
}

const RETRY_DELAY: Duration = Duration::from_micros(50);

/// A scoped method checks its arena and then uses the memory. The arena is marked closed already, so a thread that has
/// once been seen outside all such methods cannot reach the memory again.
pub fn close(thread: &mut Thread) -> Result<()> {
    let is_inside = |other: &&ThreadData| exec::frames(other).any(|frame| frame.method.has(Annotation::Scoped));
    let mut inside: Vec<_> = stop_world(thread, |thread, world| {
        let others = || world.threads().filter(|other| other.address() != thread.address());
        others().for_each(|other| forget_checks(world, other));
        others().filter(is_inside).collect()
    });
    while !inside.is_empty() {
        thread.blocking(|| std::thread::sleep(RETRY_DELAY));
        stop_world(thread, |_, _| inside.retain(is_inside));
    }
    Ok(())
}

/// Compiled code may check an arena once for a whole loop. It checks again after any call, so only the newest frame
/// can be relying on an old answer.
fn forget_checks(world: &World, thread: &ThreadData) {
    let checks_arenas = |&word: &u32| {
        // SAFETY: code with a frame keeps its methods loaded.
        let method = unsafe { Method::from_word(word) };
        method.has(Annotation::Scoped) || Some(method.holder()) == SESSION.if_loaded()
    };
    if let Some(code) = exec::compiled_code(thread).next().filter(|code| code.methods().iter().any(checks_arenas)) {
        compiled::invalidate(world, code, Cause::ArenaClosed);
    }
}

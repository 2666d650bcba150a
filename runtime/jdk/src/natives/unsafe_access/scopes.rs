//! Closing a shared arena while other threads may be using its memory.

use std::time::Duration;

use tubruk_vm::class::Annotation;
use tubruk_vm::thread::safepoint::stop_world;
use tubruk_vm::{Result, Thread, ThreadData, exec};

const RETRY_DELAY: Duration = Duration::from_micros(50);

/// A scoped method checks its arena and then uses the memory. The arena is marked closed already, so a thread that has
/// once been seen outside all such methods cannot reach the memory again.
pub fn close(thread: &mut Thread) -> Result<()> {
    let is_inside = |other: &&ThreadData| exec::frames(other).any(|frame| frame.method.has(Annotation::Scoped));
    let mut inside: Vec<_> = stop_world(thread, |thread, world| {
        world.threads().filter(|other| other.address() != thread.address()).filter(is_inside).collect()
    });
    while !inside.is_empty() {
        thread.blocking(|| std::thread::sleep(RETRY_DELAY));
        stop_world(thread, |_, _| inside.retain(is_inside));
    }
    Ok(())
}

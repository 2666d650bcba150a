//! Taking a Java thread's locks off a platform thread, and putting them on another.
//!
//! Only a bias names the platform thread. Any other lock is held by whichever lock stack it is on, or by the identity
//! for which its monitor counts.

use std::sync::atomic::Ordering::Relaxed;

use super::{LockStack, State, identity_hash, new_identity};
use crate::gc::{Global, Strength};
use crate::{Handle, Thread, ThreadData};

/// The monitors that count a Java thread's entries.
#[derive(Clone, Copy)]
pub(crate) struct Counted {
    identity: u64,
    monitors: usize,
}

/// Zero if the thread holds no lock.
#[inline]
pub(crate) fn count_held(thread: &ThreadData) -> usize {
    thread.head.lock_count.get() + thread.locker.counted.get()
}

/// Empties the lock stack into `keep`, oldest first. The locks stay held. It is no safepoint.
#[inline]
pub(crate) fn hand_over(thread: &mut Thread, mut keep: impl FnMut(&Thread, usize)) -> Option<Counted> {
    if count_held(thread) == 0 {
        return None;
    }
    end_biases(thread);
    thread.lock_stack().iter().for_each(|entry| keep(thread, entry.get()));
    thread.head.lock_count.set(0);
    let monitors = thread.locker.counted.take();
    (monitors != 0).then(|| Counted { identity: thread.locker.identity.replace(new_identity()), monitors })
}

fn end_biases(thread: &mut Thread) {
    // SAFETY: the lock stack is a root.
    let adopt = |thread: &Thread, address| unsafe { thread.adopt_object(address) };
    let is_biased = |thread: &Thread, address| {
        matches!(State::of(adopt(thread, address).mark(thread).load(Relaxed)), State::Biased)
    };
    if thread.lock_stack().iter().any(|entry| is_biased(thread, entry.get())) {
        // The biases are the thread's own, so hashing stops nobody.
        for address in LockStack::of(thread).objects() {
            identity_hash(thread, adopt(thread, address));
        }
    }
}

/// Adds what [`hand_over`] gave to a thread that holds no lock, or adds nothing.
#[inline]
pub(crate) fn take_on(thread: &Thread, objects: impl Iterator<Item = usize>, counted: Option<Counted>) {
    for object in objects {
        thread.head.lock_count.update(|count| count + 1);
        thread.head.locks[thread.head.lock_count.get()].set(object);
    }
    if let Some(counted) = counted {
        thread.locker.identity.set(counted.identity);
        thread.locker.counted.set(counted.monitors);
    }
}

/// A carrier's own locks, while it runs a virtual thread.
pub(crate) struct SetAside(Vec<Global>, Option<Counted>);

impl SetAside {
    pub fn new(thread: &mut Thread) -> Self {
        let mut objects = Vec::new();
        let counted = hand_over(thread, |thread, address| {
            // SAFETY: the lock stack is a root.
            objects.push(Global::new(unsafe { thread.adopt_object(address) }, Strength::Strong));
        });
        Self(objects, counted)
    }

    pub fn restore(self, thread: &Thread) {
        take_on(thread, self.0.iter().map(|object| Handle::address_of(object.handle())), self.1);
    }
}

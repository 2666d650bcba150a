//! The list of attached threads.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Mutex, MutexGuard};

use super::{Thread, ThreadData, stack};

pub struct Threads {
    attached: Vec<&'static ThreadData>,
    spare: Vec<&'static ThreadData>,
    /// Of other threads and of those started from Java. Counted apart, the VM's own shift no identity hashes.
    attachments: [u32; 2],
    /// What the threads that have ended allocated.
    pub retired_bytes: u64,
}

impl Threads {
    pub fn iter(&self) -> impl Iterator<Item = &'static ThreadData> + Clone {
        self.attached.iter().copied()
    }
}

/// Whoever stops the world holds this lock throughout, so only a blocking thread may wait for it.
pub(super) static THREADS: Mutex<Threads> =
    Mutex::new(Threads { attached: Vec::new(), spare: Vec::new(), attachments: [0; 2], retired_bytes: 0 });

thread_local! {
    static CURRENT: Cell<Option<&'static ThreadData>> = const { Cell::new(None) };
}

/// While this lives, no thread attaches or detaches, and nothing is collected.
pub type LockedThreads = MutexGuard<'static, Threads>;

pub fn lock_threads(thread: &mut Thread) -> LockedThreads {
    thread.blocking(|| THREADS.lock())
}

impl ThreadData {
    pub fn current() -> Option<&'static Self> {
        CURRENT.get()
    }

    /// Lists a thread that has yet to start. It counts as blocking.
    pub(super) fn register(threads: &mut Threads, is_started_from_java: bool) -> &'static Self {
        let data = threads.spare.pop().unwrap_or_else(|| Box::leak(Box::new(Self::new())));
        let count = &mut threads.attachments[usize::from(is_started_from_java)];
        *count = count.wrapping_add(1);
        data.hash_seed.set((*count << 1 | u32::from(is_started_from_java)).wrapping_mul(0x9e37_79b9) | 1);
        crate::exec::tell_method_handle_offsets(data);
        crate::monitor::admit(data);
        crate::gc::snapshot::arm(data);
        threads.attached.push(data);
        data
    }

    pub(super) fn unregister(&'static self, threads: &mut Threads) {
        self.retire_buffer();
        crate::gc::snapshot::flush(self);
        threads.retired_bytes += self.taken_bytes.swap(0, Relaxed);
        self.handles.clear();
        for cell in [&self.head.exception, &self.head.java_thread, &self.head.lock_count, &self.buffer_size] {
            cell.set(0);
        }
        for slot in [&self.head.carrier, &self.head.scoped_value_cache, &self.native_id] {
            slot.store(0, Relaxed);
        }
        self.has_access_fault.store(false, Relaxed);
        self.waits.reset();
        crate::monitor::dismiss(self);
        threads.attached.retain(|other| !std::ptr::eq(*other, self));
        threads.spare.push(self);
    }
}

impl Thread {
    /// Makes the calling operating-system thread a thread of the VM, with no `java.lang.Thread` yet.
    pub fn attach() -> Self {
        let data = ThreadData::register(&mut THREADS.lock(), false);
        Self::enter(data)
    }

    pub(super) fn enter(data: &'static ThreadData) -> Self {
        assert!(CURRENT.replace(Some(data)).is_none(), "a thread attaches once");
        // SAFETY: `pthread_self` always succeeds.
        data.native_id.store(unsafe { libc::pthread_self() } as usize, Relaxed);
        // SAFETY: the data is this thread's, and this is its first `Thread`.
        let mut thread = unsafe { Self::from_data(data) };
        thread.resume();
        data.head.stack_limit.set(stack::limit());
        data.update_poll();
        thread
    }

    pub fn detach(mut self) {
        crate::gc::critical::leave_all(&mut self);
        crate::monitor::release_all(&mut self);
        self.suspend();
        CURRENT.set(None);
        self.data.unregister(&mut THREADS.lock());
    }
}

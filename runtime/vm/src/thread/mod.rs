//! Threads as the VM knows them. Each is an operating-system thread with a stack of local handles.

pub(crate) mod access_fault;
mod ahead;
pub(crate) mod fence;
mod futex;
mod handles;
mod parker;
mod registry;
pub mod safepoint;
mod spinner;
mod stack;
mod status;

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use tubruk_abi::ThreadHead;
use tubruk_classfile::Mutf8;

pub use handles::HandleMark;
pub use parker::Parker;
pub use registry::{Threads, lock_threads};
pub(crate) use spinner::Spinner;
pub use stack::{DEFAULT_STACK_SIZE, spawn};
pub use status::{Delays, Status, Waits};

use crate::{ClassRef, Handle, Loader, Thrown, exec, monitor};
use handles::HandleStack;

/// A thread's state. It is reused but never freed, so waking a thread that has just ended does no harm.
///
/// The `Cell`s are for the thread itself, and for whoever has stopped it.
#[repr(C)]
pub struct ThreadData {
    pub head: ThreadHead,
    /// A `JNIEnv*` points here, at the address of the JNI function table.
    pub jni_functions: usize,
    pub exec: exec::ThreadState,
    /// The thread may touch the heap, so a safepoint must wait for it.
    running: AtomicBool,
    /// A copy of [`fence::is_needed`] that is at hand.
    needs_fence: bool,
    /// The thread has skipped a memory access, and has yet to throw for it.
    has_access_fault: AtomicBool,
    /// See [`Thread::ahead`].
    pub(crate) is_ahead: Cell<bool>,
    /// This is the thread of the [replay](crate::replay), which alone sees latent classes.
    pub(crate) is_replaying: Cell<bool>,
    handles: HandleStack,
    /// The object whose monitor the thread is entering or waiting on. A root.
    pub(crate) blocker: AtomicUsize,
    /// Behind `LockSupport.park`.
    pub permit: Parker,
    /// Behind `sleep`, `wait` and contended monitors.
    pub(crate) wake_up: Parker,
    pub(crate) locker: monitor::Locker,
    pub waits: Waits,
    /// The `pthread_t`.
    pub native_id: AtomicUsize,
    pub(crate) buffer_size: Cell<usize>,
    pub(crate) taken_bytes: AtomicU64,
    pub(crate) hash_seed: Cell<u32>,
    /// The classes whose supertypes this thread is loading.
    pub(crate) defining: RefCell<Vec<(&'static Loader, Box<Mutf8>)>>,
    pub(crate) critical_regions: Cell<u32>,
    /// Where to allocate, without collecting, an `OutOfMemoryError` or what a frame needs to take one.
    pub(crate) shortage: Cell<Option<crate::gc::Place>>,
}

// SAFETY: other threads use only the atomics and parkers, unless this thread is stopped at a safepoint.
unsafe impl Sync for ThreadData {}

impl ThreadData {
    fn new() -> Self {
        Self {
            head: exec::new_thread_head(),
            jni_functions: crate::native::JNI_FUNCTIONS.load(Ordering::Relaxed),
            exec: exec::ThreadState::default(),
            running: AtomicBool::default(),
            needs_fence: fence::is_needed(),
            has_access_fault: AtomicBool::default(),
            is_ahead: Cell::default(),
            is_replaying: Cell::default(),
            handles: HandleStack::default(),
            blocker: AtomicUsize::default(),
            permit: Parker::default(),
            wake_up: Parker::default(),
            locker: monitor::Locker::default(),
            waits: Waits::default(),
            native_id: AtomicUsize::default(),
            buffer_size: Cell::default(),
            taken_bytes: AtomicU64::default(),
            hash_seed: Cell::default(),
            defining: RefCell::default(),
            critical_regions: Cell::default(),
            shortage: Cell::default(),
        }
    }

    #[inline]
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// # Safety
    /// `address` must come from [`ThreadData::address`].
    #[inline]
    pub unsafe fn from_address(address: usize) -> &'static Self {
        // SAFETY: thread data is never freed.
        unsafe { &*(address as *const Self) }
    }

    /// The `java.lang.Thread`. The compiler's thread has none.
    pub fn object(&'static self) -> Option<Handle> {
        Handle::of_root(&self.head.carrier)
    }

    pub fn blocker(&'static self) -> Option<Handle> {
        Handle::of_root(&self.blocker)
    }

    /// Ends a `park`, `sleep` or `wait`, so that the thread looks at its interrupt flag.
    pub fn wake(&self) {
        self.permit.unpark();
        self.wake_up.unpark();
    }

    /// Exact for the current thread and for a stopped one.
    pub fn allocated_bytes(&self) -> u64 {
        let unused = self.head.allocation_end.get().saturating_sub(self.head.allocation_top.get());
        self.taken_bytes.load(Ordering::Relaxed).saturating_sub(unused as u64)
    }

    pub(crate) fn retire_buffer(&self) {
        let unused = self.head.allocation_end.take() - self.head.allocation_top.take();
        self.taken_bytes.fetch_sub(unused as u64, Ordering::Relaxed);
    }

    /// The objects that the thread has locked, oldest first.
    pub(crate) fn lock_stack(&self) -> &[Cell<usize>] {
        &self.head.locks[1..=self.head.lock_count.get()]
    }

    /// Every root of a stopped thread but those in its frames.
    pub(crate) fn visit_roots(&self, visit: &mut impl FnMut(*mut usize)) {
        let cells = [&self.head.exception, &self.head.java_thread].into_iter().chain(self.lock_stack());
        cells.for_each(|cell| visit(cell.as_ptr()));
        let slots =
            [&self.head.carrier, &self.head.scoped_value_cache, &self.blocker].into_iter().chain(self.handles.slots());
        slots.for_each(|slot| visit(slot.as_ptr()));
    }
}

/// The right to use the heap, which only the current thread has, and only while it is not blocking.
#[repr(transparent)]
pub struct Thread {
    data: &'static ThreadData,
    not_send: std::marker::PhantomData<*const ()>,
}

impl Deref for Thread {
    type Target = ThreadData;

    #[inline]
    fn deref(&self) -> &ThreadData {
        self.data
    }
}

impl Thread {
    /// # Safety
    /// `data` must be the current thread's, and any other `Thread` for it must be mutably borrowed by a caller.
    #[inline]
    pub unsafe fn from_data(data: &'static ThreadData) -> Self {
        Self { data, not_send: std::marker::PhantomData }
    }

    #[inline]
    pub fn data(&self) -> &'static ThreadData {
        self.data
    }

    /// Makes this the thread of a `java.lang.Thread`.
    pub fn set_object(&self, object: Handle) {
        self.head.carrier.store(object.address(), Ordering::Relaxed);
        self.head.java_thread.set(object.address());
    }

    /// What `Thread.currentThread` returns: the virtual thread, if one is mounted.
    #[inline]
    pub fn current_object(&self) -> Option<Handle> {
        // SAFETY: the cell is a root.
        unsafe { self.adopt(self.head.java_thread.get()) }
    }

    /// Whether native code or the runtime has left something with this platform thread that its frames must see to.
    pub(crate) fn has_unfinished_business(&self) -> bool {
        self.critical_regions.get() != 0 || self.has_access_fault.load(Ordering::Relaxed)
    }

    /// A local handle for the object at `address`, or `None` for zero.
    ///
    /// # Safety
    /// `address` must be zero or an object's present address.
    #[inline]
    pub unsafe fn adopt(&self, address: usize) -> Option<Handle> {
        (address != 0).then(|| self.handles.push(address))
    }

    /// # Safety
    /// `address` must be an object's present address.
    #[inline]
    pub unsafe fn adopt_object(&self, address: usize) -> Handle {
        self.handles.push(address)
    }

    /// A new local handle for the same object.
    #[inline]
    pub fn local(&self, object: Handle) -> Handle {
        self.handles.push(object.address())
    }

    /// Keeps a class loaded until the current scope ends.
    #[inline]
    pub fn keep(&self, class: ClassRef) {
        if class.head.shape.unloadable {
            self.local(class.mirror());
        }
    }

    /// Runs `action`, then drops the local handles that it made.
    #[inline]
    pub fn scope<R>(&mut self, action: impl FnOnce(&mut Self) -> R) -> R {
        let mark = self.handles.mark();
        let result = action(self);
        self.handles.release(mark);
        result
    }

    /// For scopes that do not nest as Rust's do, such as JNI's local frames.
    #[inline]
    pub fn handle_mark(&self) -> HandleMark {
        self.handles.mark()
    }

    /// Drops the local handles made since `mark`.
    #[inline]
    pub fn release_handles(&mut self, mark: HandleMark) {
        self.handles.release(mark);
    }

    /// Runs `action`, within which the local references of native code start above all present handles.
    #[inline]
    pub fn with_own_locals<R>(&mut self, action: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.handles.begin_locals();
        let result = action(self);
        self.handles.end_locals(outer);
        result
    }

    /// Drops the local references of a native method that has returned, unless it has left a local frame pushed.
    #[inline]
    pub fn try_drop_locals(&mut self) -> bool {
        self.handles.try_drop_locals()
    }

    pub fn push_local_frame(&self) {
        self.handles.push_frame();
    }

    /// Does nothing if the running native code has pushed none.
    pub fn pop_local_frame(&mut self) {
        self.handles.pop_frame();
    }

    /// Drops one local reference. Its slot is reused if no live one of the local frame lies above it.
    pub fn delete_local(&mut self, handle: Handle) {
        self.handles.delete(handle);
    }

    pub fn is_local(&self, handle: Handle) -> bool {
        self.handles.contains(handle)
    }

    pub fn throw(&self, exception: Handle) -> Thrown {
        self.head.exception.set(exception.address());
        Thrown
    }

    #[inline]
    pub fn has_exception(&self) -> bool {
        self.head.exception.get() != 0
    }

    #[inline]
    pub fn exception(&self) -> Option<Handle> {
        // SAFETY: the cell is a root.
        unsafe { self.adopt(self.head.exception.get()) }
    }

    /// Takes the exception that `Thrown` stands for.
    pub fn catch(&self, _: Thrown) -> Handle {
        let exception = self.exception().expect("a failed call leaves its exception in the thread");
        self.head.exception.set(0);
        exception
    }
}

//! The life of a `java.lang.Thread`.

use std::sync::OnceLock;

use parking_lot::{Condvar, Mutex};
use tubruk_vm::class::Signature;
use tubruk_vm::exec::continuation::is_carrying;
use tubruk_vm::known::{self, THREAD, THREAD_FIELDS, THREAD_HOLDER, THREAD_STATUS};
use tubruk_vm::monitor::virtual_thread::CARRIER;
use tubruk_vm::object::string;
use tubruk_vm::thread::{self, Status, lock_threads};
use tubruk_vm::{Handle, Loader, Result, Thread, ThreadData, Thrown, errors, monitor, values};

tubruk_vm::known! {
    THREAD {
        field NATIVE_THREAD: usize = "eetop";
        method RUN = "run" "()V";
        method EXIT = "exit" "()V";
        method DISPATCH_UNCAUGHT = "dispatchUncaughtException" "(Ljava/lang/Throwable;)V";
    }
    THREAD_FIELDS {
        field DAEMON: u8 = "daemon";
        field STACK_SIZE: i64 = "stackSize";
    }
}

const NAMED: &str = "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";

/// Of platform threads.
#[derive(Clone, Copy, Debug)]
pub struct Counts {
    pub live: usize,
    pub daemon: usize,
    pub peak: usize,
    pub started: u64,
}

static COUNTS: Mutex<Counts> = Mutex::new(Counts { live: 0, daemon: 0, peak: 0, started: 0 });
static ENDED: Condvar = Condvar::new();
/// The system and the main thread group.
static GROUPS: OnceLock<[Handle; 2]> = OnceLock::new();

pub fn counts() -> Counts {
    *COUNTS.lock()
}

pub fn reset_peak() {
    let mut counts = COUNTS.lock();
    counts.peak = counts.live;
}

pub fn set_groups(system: Handle, main: Handle) {
    GROUPS.get_or_init(|| [system, main].map(|group| Loader::boot().domain.root(group)));
}

fn groups() -> [Handle; 2] {
    *GROUPS.get().expect("booting makes the groups before any thread")
}

/// `None` unless the thread is alive.
pub fn data_of(object: Handle) -> Option<&'static ThreadData> {
    // SAFETY: only this module writes the field, with zero or a thread's address.
    Some(NATIVE_THREAD.get(object)).filter(|&address| address != 0).map(|it| unsafe { ThreadData::from_address(it) })
}

/// The platform thread on whose stack a virtual thread's frames are. That thread, if any, must be stopped.
pub fn carrier_of(thread: &Thread, object: Handle) -> Option<&'static ThreadData> {
    let is_running_it = |data: &&ThreadData| is_carrying(data) && data.head.java_thread.get() == object.address();
    CARRIER.get(thread, object).and_then(data_of).filter(is_running_it)
}

/// The live platform threads.
pub fn java_threads(thread: &mut Thread) -> Vec<Handle> {
    let threads = lock_threads(thread);
    let is_listed = |&object: &Handle| data_of(object).is_some();
    threads.iter().filter_map(ThreadData::object).filter(is_listed).map(|object| thread.local(object)).collect()
}

fn fields(thread: &Thread, object: Handle) -> Handle {
    THREAD_HOLDER.get(thread, object).expect("a thread with an operating-system thread has its fields")
}

/// Counts a thread in, with the data that runs it.
fn begin(object: Handle, fields: Handle, data: &ThreadData) {
    NATIVE_THREAD.set(object, data.address());
    THREAD_STATUS.set(fields, Status::Runnable as i32);
    let mut counts = COUNTS.lock();
    counts.live += 1;
    counts.daemon += usize::from(DAEMON.get(fields));
    counts.peak = counts.peak.max(counts.live);
    counts.started += 1;
}

fn end(object: Handle, fields: Handle, status: Status) {
    THREAD_STATUS.set(fields, status as i32);
    NATIVE_THREAD.set(object, 0);
    let mut counts = COUNTS.lock();
    counts.live -= 1;
    counts.daemon -= usize::from(DAEMON.get(fields));
    ENDED.notify_all();
}

/// Gives the current thread a new `java.lang.Thread`. With no group it joins the main one.
pub fn adopt(thread: &mut Thread, name: Option<&str>, group: Option<Handle>, daemon: bool) -> Result<()> {
    let object = THREAD.allocate(thread)?;
    // The constructor asks for the current thread.
    thread.set_object(object);
    let name = name.map(|name| string::new(thread, name)).transpose()?;
    let descriptor = if name.is_some() { NAMED } else { "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V" };
    let constructor = errors::non_null(thread, object.class().find_method(Signature::of("<init>", descriptor)))?;
    constructor.invoke(thread, values![object, group.unwrap_or(groups()[1]), name])?;
    let fields = fields(thread, object);
    DAEMON.set(fields, daemon.into());
    begin(object, fields, thread);
    Ok(())
}

/// `Thread.start0`.
pub fn start(thread: &mut Thread, object: Handle) -> Result<()> {
    start_with(thread, object, |thread| _ = RUN.call(thread, values![thread.data().object()]))
}

/// Starts a daemon of the system group that runs Rust code.
pub fn start_service(thread: &mut Thread, name: &str, body: fn(&mut Thread)) -> Result<()> {
    let name = string::new(thread, name)?;
    let object = THREAD.construct(thread, NAMED, values![groups()[0], name])?;
    DAEMON.set(fields(thread, object), true.into());
    start_with(thread, object, body)
}

fn start_with(thread: &mut Thread, object: Handle, body: fn(&mut Thread)) -> Result<()> {
    let fields = fields(thread, object);
    let stack_size = usize::try_from(STACK_SIZE.get(fields)).unwrap_or(0);
    let run = move |thread: &mut Thread| {
        if let Some(name) = thread.data().object().and_then(|object| known::THREAD_NAME.get(thread, object)) {
            set_native_name(thread, name);
        }
        thread.scope(body);
        finish(thread);
    };
    thread::spawn(Some(thread), Some(object), stack_size, |data| begin(object, fields, data), run).map_err(|_| {
        end(object, fields, Status::New);
        let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
        errors::out_of_memory(thread, message)
    })
}

/// Names the current thread for `top` and `perf`. Linux keeps 15 bytes.
pub fn set_native_name(thread: &Thread, name: Handle) {
    let name = string::to_mutf8(thread, name);
    let terminated = [name.as_bytes(), b"\0"].concat();
    // SAFETY: the name is a C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, terminated.as_ptr()) };
}

/// Ends the current `java.lang.Thread`: reports a pending exception and wakes those who have joined it.
pub fn finish(thread: &mut Thread) {
    let Some(object) = thread.data().object().filter(|&object| data_of(object).is_some()) else { return };
    if thread.has_exception() {
        let exception = thread.catch(Thrown);
        if let Err(thrown) = DISPATCH_UNCAUGHT.call(thread, values![object, exception]) {
            let class = thread.catch(thrown).class();
            let name = known::THREAD_NAME.get(thread, object).map(|it| string::to_rust(thread, it)).unwrap_or_default();
            let text = format!("\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\"\n");
            tubruk_options::Stream::Stderr.print(&text);
        }
    }
    if let Err(thrown) = EXIT.call(thread, values![object]) {
        thread.catch(thrown);
    }
    monitor::synchronized(thread, object, |thread| {
        end(object, fields(thread, object), Status::Terminated);
        monitor::notify(thread, object, usize::MAX).expect("the thread holds the monitor");
    });
}

/// Waits until only daemons are left.
pub fn await_last(thread: &mut Thread) {
    thread.blocking(|| ENDED.wait_while(&mut COUNTS.lock(), |counts| counts.live > counts.daemon));
}

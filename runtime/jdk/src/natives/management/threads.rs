//! Finding threads by their identifiers, and measuring their processor time and allocation.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use tubruk_vm::known::THREAD;
use tubruk_vm::object::allocate;
use tubruk_vm::thread::lock_threads;
use tubruk_vm::thread::safepoint::stop_world;
use tubruk_vm::{Handle, Result, Thread, ThreadData, known};

use crate::threads::{data_of, java_threads};

known! {
    THREAD {
        field THREAD_ID: i64 = "tid";
    }
}

/// The answer about a thread that is not alive.
const UNKNOWN: i64 = -1;
/// Linux keeps what a thread's clock counts in the low bits of its identifier.
const CLOCK_KIND_MASK: libc::clockid_t = 3;
const USER_TIME_KIND: libc::clockid_t = 1;

pub(super) fn array(thread: &mut Thread, objects: &[Handle]) -> Result<Handle> {
    allocate::array_from(thread, THREAD.loaded(), objects, |_, &object| Ok(object))
}

pub fn all(thread: &mut Thread) -> Result<Handle> {
    let objects = java_threads(thread);
    array(thread, &objects)
}

/// The platform thread with each identifier, if it is alive.
pub(super) fn with_ids(thread: &mut Thread, ids: &[i64]) -> Vec<Option<Handle>> {
    let by_id: FxHashMap<_, _> = java_threads(thread).into_iter().map(|it| (THREAD_ID.get(it), it)).collect();
    ids.iter().map(|id| by_id.get(id).copied()).collect()
}

/// The thread is the current one, or is kept from detaching.
type Meter = fn(&ThreadData) -> Option<i64>;

fn read_clock(data: &ThreadData, adjust: fn(libc::clockid_t) -> libc::clockid_t) -> Option<i64> {
    let id = data.native_id.load(Relaxed);
    if id == 0 {
        return Some(0);
    }
    let (mut clock, mut time) = (0, MaybeUninit::uninit());
    // SAFETY: a listed thread has not ended, and the time is read only once it has been written.
    unsafe {
        let is_read = libc::pthread_getcpuclockid(id as libc::pthread_t, &mut clock) == 0
            && libc::clock_gettime(adjust(clock), time.as_mut_ptr()) == 0;
        is_read.then(|| time.assume_init()).map(|time| time.tv_sec * 1_000_000_000 + time.tv_nsec)
    }
}

pub fn cpu_time(data: &ThreadData) -> Option<i64> {
    read_clock(data, |clock| clock)
}

/// The kernel samples this clock, so it could run ahead of the exact total.
pub fn user_time(data: &ThreadData) -> Option<i64> {
    Some(read_clock(data, |clock| clock & !CLOCK_KIND_MASK | USER_TIME_KIND)?.min(cpu_time(data)?))
}

pub fn allocated(data: &ThreadData) -> Option<i64> {
    Some(data.allocated_bytes() as i64)
}

fn measure_ids(thread: &mut Thread, ids: &[i64], meter: Meter) -> Vec<i64> {
    let objects = with_ids(thread, ids);
    let _listed = lock_threads(thread);
    objects.iter().map(|object| object.and_then(data_of).and_then(meter).unwrap_or(UNKNOWN)).collect()
}

/// Zero means the current thread.
pub fn measure(thread: &mut Thread, id: i64, meter: Meter) -> Result<i64> {
    Ok(if id == 0 { meter(thread).unwrap_or(UNKNOWN) } else { measure_ids(thread, &[id], meter)[0] })
}

pub fn measure_each(thread: &mut Thread, ids: Handle, results: Handle, meter: Meter) -> Result<()> {
    let ids = ids.elements(thread).to_vec();
    let measured = measure_ids(thread, &ids, meter);
    results.elements_mut(thread).iter_mut().zip(measured).for_each(|(result, value)| *result = value);
    Ok(())
}

/// Running threads would make the sum waver, and it must never fall.
pub fn allocated_by_all(thread: &mut Thread) -> Result<u64> {
    Ok(stop_world(thread, |_, world| {
        world.retired_bytes() + world.threads().map(ThreadData::allocated_bytes).sum::<u64>()
    }))
}

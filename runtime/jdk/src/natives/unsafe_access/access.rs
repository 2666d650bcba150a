//! Loads, stores and atomic updates at an offset from an object, or at an address when the object is null.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicUsize, fence};

use tubruk_abi::Format;
use tubruk_abi::memory::VOLATILE_STORES_FENCE;
use tubruk_abi::object::{compress, decompress};
use tubruk_vm::{Handle, Result, Thread};

/// Valid until the thread's next safepoint.
#[inline(always)]
pub(super) fn place<T>(base: Option<Handle>, offset: i64) -> *mut T {
    Handle::address_of(base).wrapping_add(offset as usize) as *mut T
}

/// Plain accesses may be at any address.
#[repr(C, packed)]
struct Unaligned<T>(T);

#[inline(always)]
pub fn get<T: Copy>(_: &mut Thread, _: Handle, base: Option<Handle>, offset: i64) -> Result<T> {
    // SAFETY: the Java caller vouches for the place.
    Ok(unsafe { place::<Unaligned<T>>(base, offset).read_volatile() }.0)
}

#[inline(always)]
pub fn put<T: Copy>(_: &mut Thread, _: Handle, base: Option<Handle>, offset: i64, value: T) -> Result<()> {
    // SAFETY: the Java caller vouches for the place.
    unsafe { place::<Unaligned<T>>(base, offset).write_volatile(Unaligned(value)) };
    Ok(())
}

#[inline(always)]
pub fn get_volatile<T: Copy>(thread: &mut Thread, this: Handle, base: Option<Handle>, offset: i64) -> Result<T> {
    // Generated code may leave it to the load to stay behind an earlier volatile store.
    fence(if VOLATILE_STORES_FENCE { Acquire } else { SeqCst });
    let value = get(thread, this, base, offset);
    fence(Acquire);
    value
}

#[inline(always)]
pub fn put_volatile<T: Copy>(
    thread: &mut Thread,
    this: Handle,
    base: Option<Handle>,
    offset: i64,
    value: T,
) -> Result<()> {
    fence(Release);
    put(thread, this, base, offset, value).map(|()| fence(SeqCst))
}

pub fn get_boolean(thread: &mut Thread, this: Handle, base: Option<Handle>, offset: i64) -> Result<bool> {
    get::<u8>(thread, this, base, offset).map(|byte| byte != 0)
}

pub fn get_boolean_volatile(thread: &mut Thread, this: Handle, base: Option<Handle>, offset: i64) -> Result<bool> {
    get_volatile::<u8>(thread, this, base, offset).map(|byte| byte != 0)
}

pub trait Word: Copy + PartialEq {
    /// Returns what the place held.
    ///
    /// # Safety
    /// `place` must be valid and aligned.
    unsafe fn exchange(place: *mut Self, expected: Self, value: Self) -> Self;
}

macro_rules! words {
    ($($type:ty => $atomic:ty),*) => {$(
        impl Word for $type {
            #[inline(always)]
            unsafe fn exchange(place: *mut Self, expected: Self, value: Self) -> Self {
                // SAFETY: the caller's promise.
                let cell = unsafe { <$atomic>::from_ptr(place) };
                cell.compare_exchange(expected, value, SeqCst, SeqCst).unwrap_or_else(|found| found)
            }
        }
    )*};
}

words!(i32 => AtomicI32, i64 => AtomicI64);

#[inline(always)]
pub fn compare_and_exchange<T: Word>(
    _: &mut Thread,
    _: Handle,
    base: Option<Handle>,
    offset: i64,
    expected: T,
    value: T,
) -> Result<T> {
    // SAFETY: the Java caller vouches for the place.
    Ok(unsafe { T::exchange(place(base, offset), expected, value) })
}

#[inline(always)]
pub fn compare_and_set<T: Word>(
    thread: &mut Thread,
    this: Handle,
    base: Option<Handle>,
    offset: i64,
    expected: T,
    value: T,
) -> Result<bool> {
    compare_and_exchange(thread, this, base, offset, expected, value).map(|found| found == expected)
}

/// A reference field or element. It stays put while the thread is borrowed.
enum Slot<'a> {
    Narrow(&'a AtomicU32),
    Wide(&'a AtomicUsize),
}

impl<'a> Slot<'a> {
    #[inline(always)]
    fn new(_: &'a Thread, base: Handle, offset: i64) -> Self {
        // SAFETY: the Java caller vouches that the object has a reference there.
        unsafe {
            match Format::current().wide {
                false => Self::Narrow(AtomicU32::from_ptr(place(Some(base), offset))),
                true => Self::Wide(AtomicUsize::from_ptr(place(Some(base), offset))),
            }
        }
    }

    #[inline(always)]
    fn load(&self) -> usize {
        match self {
            Self::Narrow(slot) => decompress(slot.load(SeqCst)),
            Self::Wide(slot) => slot.load(SeqCst),
        }
    }

    #[inline(always)]
    fn exchange(&self, expected: Option<Handle>, value: Option<Handle>) -> Result<usize, usize> {
        let (expected, value) = (Handle::address_of(expected), Handle::address_of(value));
        let (address, outcome) = match self {
            Self::Narrow(slot) => {
                let outcome = slot.compare_exchange(compress(expected), compress(value), SeqCst, SeqCst);
                (slot.as_ptr() as usize, outcome.map(decompress).map_err(decompress))
            }
            Self::Wide(slot) => (slot.as_ptr() as usize, slot.compare_exchange(expected, value, SeqCst, SeqCst)),
        };
        outcome.inspect(|&overwritten| {
            tubruk_heap::keep_alive(overwritten);
            // SAFETY: the slot is in the heap.
            unsafe { tubruk_heap::dirty_cards(address..address + 1) }
        })
    }
}

// A native's result is an object's bare address in the end, so these skip making a handle for it.

#[inline(always)]
pub fn get_reference(thread: &mut Thread, _: Handle, base: Handle, offset: i64) -> Result<usize> {
    let address = Slot::new(thread, base, offset).load();
    // The field may be a referent.
    tubruk_heap::keep_alive(address);
    Ok(address)
}

#[inline(always)]
pub fn compare_and_exchange_reference(
    thread: &mut Thread,
    _: Handle,
    base: Handle,
    offset: i64,
    expected: Option<Handle>,
    value: Option<Handle>,
) -> Result<usize> {
    Ok(Slot::new(thread, base, offset).exchange(expected, value).unwrap_or_else(|found| found))
}

pub fn get_uncompressed(thread: &mut Thread, this: Handle, address: i64) -> Result<usize> {
    get(thread, this, None, address)
}

#[inline(always)]
pub fn put_reference(_: &mut Thread, _: Handle, base: Handle, offset: i64, value: Option<Handle>) -> Result<()> {
    // SAFETY: the Java caller vouches that the object has a reference there.
    unsafe { base.write_reference(offset as usize, value) };
    Ok(())
}

#[inline(always)]
pub fn put_reference_volatile(
    thread: &mut Thread,
    this: Handle,
    base: Handle,
    offset: i64,
    value: Option<Handle>,
) -> Result<()> {
    fence(Release);
    put_reference(thread, this, base, offset, value).map(|()| fence(SeqCst))
}

#[inline(always)]
pub fn compare_and_set_reference(
    thread: &mut Thread,
    _: Handle,
    base: Handle,
    offset: i64,
    expected: Option<Handle>,
    value: Option<Handle>,
) -> Result<bool> {
    Ok(Slot::new(thread, base, offset).exchange(expected, value).is_ok())
}

//! The stack that a `Throwable` remembers.
//!
//! A backtrace is a `long[]` of methods and positions. If any of its classes can be unloaded, it is an `Object[]` of
//! that array and their mirrors.

use std::fmt;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;
use tubruk_abi::ShapeKind;
use tubruk_classfile::Kind;

pub use crate::exec::Frame;
use crate::known::{THROWABLE_BACKTRACE, THROWABLE_DEPTH};
use crate::object::allocate;
use crate::{Handle, Method, MethodRef, Result, Thread, exec};

pub const MAX_DEPTH: usize = 1024;

/// Set in the first entry if newer frames were hidden. Positions take 16 bits.
const BELOW_HIDDEN: u64 = 1 << 31;

const FIRST_VERSION_WITHOUT_SUBROUTINES: u16 = 51;

/// What a stack walk asks of each method. They are worked out once, for the answers lie in several places.
#[derive(Clone, Copy)]
pub(crate) struct Traits(u8);

impl Traits {
    const KNOWN: u8 = 1;
    const HIDDEN: u8 = 1 << 1;
    const FILLS: u8 = 1 << 2;
    const CONSTRUCTS: u8 = 1 << 3;
    const UNLOADABLE: u8 = 1 << 4;
    pub const MAY_HAVE_SUBROUTINES: u8 = 1 << 5;

    #[inline]
    pub fn of(method: MethodRef) -> Self {
        Self(Some(method.trace_traits.load(Relaxed)).filter(|&bits| bits != 0).unwrap_or_else(|| Self::find(method)))
    }

    #[cold]
    fn find(method: MethodRef) -> u8 {
        let facts = [
            (Self::HIDDEN, method.is_hidden()),
            (Self::FILLS, method.name() == "fillInStackTrace"),
            (Self::CONSTRUCTS, method.is_constructor()),
            (Self::UNLOADABLE, method.holder().head.shape.unloadable),
            (Self::MAY_HAVE_SUBROUTINES, method.holder().file().version().major < FIRST_VERSION_WITHOUT_SUBROUTINES),
        ];
        let bits = facts.iter().filter(|fact| fact.1).fold(Self::KNOWN, |bits, fact| bits | fact.0);
        method.trace_traits.store(bits, Relaxed);
        bits
    }

    #[inline]
    pub fn has(self, any: u8) -> bool {
        self.0 & any != 0
    }
}

/// `Throwable.fillInStackTrace`: records the stack below the exception's own construction.
pub fn fill(thread: &mut Thread, throwable: Handle) -> Result<()> {
    let mut entries = [const { MaybeUninit::uninit() }; MAX_DEPTH];
    // What a frame of the exception's own classes may be, to be left out.
    let mut skipped = Traits::FILLS | Traits::CONSTRUCTS;
    let (mut depth, mut all_traits, mut first_flag) = (0, 0, 0);
    for frame in exec::frames(thread) {
        let traits = Traits::of(frame.method);
        if skipped != 0 {
            if traits.has(skipped) && throwable.is_instance_of(frame.method.holder()) {
                skipped &= traits.0 | Traits::CONSTRUCTS;
                continue;
            }
            (skipped, first_flag) = (0, if traits.has(Traits::HIDDEN) { BELOW_HIDDEN } else { 0 });
        }
        if !traits.has(Traits::HIDDEN) {
            let Some(entry) = entries.get_mut(depth) else { break };
            entry.write(pack(&frame) | std::mem::take(&mut first_flag));
            (depth, all_traits) = (depth + 1, all_traits | traits.0);
        }
    }
    // SAFETY: the loop has written that many.
    let entries = unsafe { std::slice::from_raw_parts(entries.as_ptr().cast(), depth) };
    let backtrace = if Traits(all_traits).has(Traits::UNLOADABLE) {
        wrap(thread, entries)
    } else {
        allocate::primitive_array(thread, Kind::Long, entries)
    };
    THROWABLE_BACKTRACE.set(throwable, backtrace?);
    THROWABLE_DEPTH.set(throwable, depth as i32);
    Ok(())
}

pub(crate) fn set(thread: &mut Thread, throwable: Handle, frames: &[Frame]) -> Result<()> {
    THROWABLE_BACKTRACE.set(throwable, create(thread, frames)?);
    THROWABLE_DEPTH.set(throwable, frames.len() as i32);
    Ok(())
}

pub fn create(thread: &mut Thread, frames: &[Frame]) -> Result<Handle> {
    wrap(thread, &frames.iter().map(pack).collect::<Vec<_>>())
}

/// Makes a backtrace that keeps the classes of its entries loaded.
fn wrap(thread: &mut Thread, entries: &[u64]) -> Result<Handle> {
    let holders = entries.iter().map(|entry| unpack(entry).method.holder());
    let mut kept = SmallVec::<[Option<Handle>; 16]>::from_slice(&[None]);
    let mut latest = None;
    for class in holders.filter(|class| class.head.shape.unloadable) {
        if latest.replace(class.domain) != Some(class.domain) {
            kept.push(Some(thread.local(class.mirror())));
        }
    }
    let array = allocate::primitive_array(thread, Kind::Long, entries)?;
    kept[0] = Some(array);
    if kept.len() == 1 { Ok(array) } else { allocate::object_array(thread, &kept) }
}

#[inline]
fn pack(frame: &Frame) -> u64 {
    u64::from(frame.method.word()) << 32 | u64::from(frame.bci)
}

fn entries(thread: &Thread, backtrace: Handle) -> Option<Handle> {
    let is_wrapped = backtrace.class().head.shape.kind == ShapeKind::ReferenceArray;
    if is_wrapped { backtrace.element(thread, 0) } else { Some(backtrace) }
}

fn unpack(&entry: &u64) -> Frame {
    // SAFETY: the backtrace keeps its methods' classes loaded.
    Frame { method: unsafe { Method::from_word((entry >> 32) as u32) }, bci: (entry & !BELOW_HIDDEN) as u32 }
}

/// The frames of a backtrace that [`create`] made.
pub fn frames(thread: &Thread, backtrace: Handle) -> Vec<Frame> {
    entries(thread, backtrace).map_or_else(Vec::new, |array| array.elements(thread).iter().map(unpack).collect())
}

/// The frame in which the exception arose, unless that frame is hidden.
pub fn origin(thread: &Thread, throwable: Handle) -> Option<Frame> {
    let array = entries(thread, THROWABLE_BACKTRACE.get(thread, throwable)?)?;
    array.elements::<u64>(thread).first().filter(|&entry| entry & BELOW_HIDDEN == 0).map(unpack)
}

/// As a line of a stack trace.
impl fmt::Display for Frame {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (holder, code) = (self.method.holder(), self.method.declaration().code());
        write!(formatter, "{holder}.{}", self.method.name())?;
        match (holder.file().source_file(), code.map(|code| code.line_at(self.bci))) {
            (_, None) => write!(formatter, "(Native Method)"),
            (None, _) => write!(formatter, "(Unknown Source)"),
            (Some(file), Some(None)) => write!(formatter, "({file})"),
            (Some(file), Some(Some(line))) => write!(formatter, "({file}:{line})"),
        }
    }
}

pub fn of_throwable(thread: &Thread, throwable: Handle) -> Vec<Frame> {
    THROWABLE_BACKTRACE.get(thread, throwable).map_or_else(Vec::new, |backtrace| frames(thread, backtrace))
}

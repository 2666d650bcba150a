//! The stack that a `Throwable` remembers.
//!
//! A backtrace is a `long[]` of methods and positions. If any of its classes can be unloaded, it is an `Object[]` of
//! that array and their mirrors.

use std::fmt;

use smallvec::SmallVec;
use tubruk_abi::ShapeKind;
use tubruk_classfile::Kind;

pub use crate::exec::Frame;
use crate::known::{THROWABLE_BACKTRACE, THROWABLE_DEPTH};
use crate::object::allocate;
use crate::{Handle, Method, Result, Thread, exec};

pub const MAX_DEPTH: usize = 1024;

/// Set in the first entry if newer frames were hidden. Positions take 16 bits.
const BELOW_HIDDEN: u64 = 1 << 31;

/// `Throwable.fillInStackTrace`: records the stack below the exception's own construction.
pub fn fill(thread: &mut Thread, throwable: Handle) -> Result<()> {
    let class = throwable.class();
    let is_own = |frame: &Frame, name: &str| class.is_subtype_of(frame.method.holder()) && frame.method.name() == name;
    let frames =
        exec::frames(thread).skip_while(|it| is_own(it, "fillInStackTrace")).skip_while(|it| is_own(it, "<init>"));
    let mut frames = frames.peekable();
    let is_top_hidden = frames.peek().is_some_and(|frame| frame.method.is_hidden());
    let frames: SmallVec<[Frame; 64]> = frames.filter(|frame| !frame.method.is_hidden()).take(MAX_DEPTH).collect();
    set(thread, throwable, &frames)?;
    if is_top_hidden
        && let Some(array) = THROWABLE_BACKTRACE.get(thread, throwable).and_then(|it| entries(thread, it))
        && let Some(first) = array.elements_mut::<u64>(thread).first_mut()
    {
        *first |= BELOW_HIDDEN;
    }
    Ok(())
}

pub(crate) fn set(thread: &mut Thread, throwable: Handle, frames: &[Frame]) -> Result<()> {
    THROWABLE_BACKTRACE.set(throwable, create(thread, frames)?);
    THROWABLE_DEPTH.set(throwable, frames.len() as i32);
    Ok(())
}

pub fn create(thread: &mut Thread, frames: &[Frame]) -> Result<Handle> {
    let holders = frames.iter().map(|frame| frame.method.holder()).filter(|class| class.head.shape.unloadable);
    let mut unloadable: Vec<_> = holders.collect();
    unloadable.dedup_by_key(|class| class.domain);
    let mut kept: Vec<_> = unloadable.iter().map(|class| Some(thread.local(class.mirror()))).collect();
    let packed = frames.iter().map(|frame| u64::from(frame.method.word()) << 32 | u64::from(frame.bci));
    let array = allocate::primitive_array(thread, Kind::Long, &packed.collect::<SmallVec<[u64; 64]>>())?;
    if kept.is_empty() {
        return Ok(array);
    }
    kept.insert(0, Some(array));
    allocate::object_array(thread, &kept)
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

//! The frames of a continuation that has yielded, as two plain arrays that its `StackChunk` holds.
//!
//! - A `long[]` has a [`Header`], the words of the stack, and a bit for each word that is a reference.
//! - An `Object[]` has those references, then the objects that are locked, then what keeps the frames' code and classes.
//!
//! So the collectors know nothing of stacks in the heap. A continuation uses its arrays again for as long as they fit.

use smallvec::SmallVec;
use tubruk_abi::object::{HEADER_SIZE, reference_size};
use tubruk_classfile::Kind;
use tubruk_heap::{load_reference, store_reference};
use tubruk_interpreter::stubs::StackFrame;
use tubruk_interpreter::switching::SWITCH_AREA;

use super::{Entry, Pinned, TAIL};
use crate::exec::Stack;
use crate::exec::frames::{Physical, running};
use crate::monitor::{self, Blocked, Counted};
use crate::object::allocate;
use crate::{Class, Handle, MethodRef, Result, Thread, compiled, known};

known! {
    CHUNK = "jdk/internal/vm/StackChunk" {
        field BOTTOM: u32 = "bottom";
    }
}

const WORD: usize = size_of::<usize>();
const BITS: usize = u64::BITS as usize;
/// An array that is this many times too long, and longer than [`SMALL`], is replaced.
const WASTEFUL: usize = 4;
const SMALL: usize = 256;

#[repr(C)]
struct Header {
    /// The frame of the entry that the words were below.
    entry: usize,
    /// Null, or a box that resuming takes. Without that, the monitors that it names are never released either.
    monitors: *mut Monitors,
    /// Zero while the frames are on a stack.
    words: u32,
    locks: u16,
}

const HEADER_WORDS: usize = size_of::<Header>() / WORD;

/// What few continuations have.
struct Monitors {
    counted: Option<Counted>,
    blocked: Option<Blocked>,
}

/// What a walk has found in the frames that are about to leave. It stays true across collections.
pub(super) struct Survey {
    /// That of the switching call in which they are.
    top: usize,
    entry: usize,
    /// A bit for each word that holds a reference other than null.
    map: SmallVec<[u64; 8]>,
    keepers: SmallVec<[Handle; 16]>,
}

pub(super) fn has_native_frame(stack: Stack) -> bool {
    stack.records().any(|frame| matches!(frame, StackFrame::Entry))
}

/// Whether the method's frame never holds a reference, and its class is never unloaded.
#[inline]
fn is_bare(method: MethodRef) -> bool {
    let is_plain_native = method.is_native() && !method.is_synchronized();
    is_plain_native && method.head.argument_slots == 0 && !method.holder().head.shape.unloadable
}

/// The indices of the set bits, in ascending order.
#[inline(always)]
fn each_bit(map: &[u64], mut action: impl FnMut(usize)) {
    for (index, mut bits) in map.iter().copied().enumerate() {
        while bits != 0 {
            action(index * BITS + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
}

impl Survey {
    pub fn new(top: usize, entry: Entry) -> Self {
        Self { top, entry: entry.frame, map: SmallVec::new(), keepers: SmallVec::new() }
    }

    fn words(&self) -> usize {
        (self.entry - self.top) / WORD
    }

    /// Walks the frames, and gives a chunk with room for them.
    pub fn prepare(&mut self, thread: &mut Thread, entry: Entry) -> Result<Result<Chunk, Pinned>> {
        if let Some(reason) = entry.obstacle(thread) {
            return Ok(Err(reason));
        }
        self.map.resize(self.words().div_ceil(BITS), 0);
        let (start, map, mut references) = (self.top - SWITCH_AREA, &mut self.map[..], 0);
        for frame in entry.stack(thread).records() {
            if matches!(frame, StackFrame::Entry) {
                return Ok(Err(Pinned::Native));
            }
            let Some(frame) = Physical::of(frame) else { continue };
            // `doYield`, above all, has nothing to look up.
            if matches!(frame, Physical::Interpreted(frame) if is_bare(running(frame.method()))) {
                continue;
            }
            frame.visit_references(&mut |slot| {
                // SAFETY: the slot is in the frame.
                let (index, is_present) = ((slot as usize - start) / WORD, unsafe { *slot } != 0);
                map[index / BITS] |= u64::from(is_present) << (index % BITS);
                references += usize::from(is_present);
            });
            let keeper = match frame {
                Physical::Compiled { site, .. } => Some(compiled::keeper(thread, site.code)?),
                Physical::Interpreted(frame) => {
                    let class = Some(running(frame.method()).holder()).filter(|class| class.head.shape.unloadable);
                    class.map(|class| class.mirror()).inspect(|mirror| tubruk_heap::keep_alive(mirror.address()))
                }
            };
            if let Some(keeper) = keeper.filter(|&keeper| self.keepers.last().is_none_or(|last| !last.is(keeper))) {
                self.keepers.push(keeper);
            }
        }
        let words = HEADER_WORDS + self.words() + self.map.len();
        let references = references + thread.lock_stack().len() + self.keepers.len();
        Chunk::with_room(thread, entry.continuation, words, references).map(Ok)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Chunk(Handle);

/// The chunk's hidden fields.
#[derive(Clone, Copy)]
enum Part {
    Words,
    References,
}

impl Part {
    fn offset(self) -> usize {
        HEADER_SIZE + self as usize * reference_size()
    }
}

/// A chunk's arrays, until the next safepoint.
struct Contents {
    header: *mut Header,
    references: Slots,
}

/// The addresses of the elements of the `Object[]` that are yet to be used.
struct Slots {
    next: usize,
    end: usize,
    step: usize,
}

impl Iterator for Slots {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        self.next += self.step;
        (self.next <= self.end).then(|| self.next - self.step)
    }
}

impl Contents {
    fn header(&mut self) -> &mut Header {
        // SAFETY: the `long[]` starts with one, which only the thread that runs the continuation changes.
        unsafe { &mut *self.header }
    }

    fn words(&self) -> *mut u64 {
        self.header.wrapping_add(1).cast()
    }

    #[inline(always)]
    fn next_slot(&mut self) -> usize {
        self.references.next().expect("the array has room for what the survey counted")
    }

    #[inline(always)]
    fn put(&mut self, object: usize) {
        // SAFETY: the slot is an element, and the address is from a root.
        unsafe { store_reference(self.next_slot(), object) }
    }

    /// # Safety
    /// `slot` is the address of an element.
    #[inline(always)]
    unsafe fn take(slot: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            let object = load_reference(slot);
            store_reference(slot, 0);
            object
        }
    }

    /// Rebuilds the frames below `entry`, and gives the frame of the switching call that they end in.
    ///
    /// # Safety
    /// The chunk is not empty, and the memory for that many words below the entry's own is free.
    #[inline(always)]
    unsafe fn unpack(&mut self, entry: usize, read: impl Fn(usize) -> usize) -> usize {
        let (count, shift) = (self.header().words as usize, entry.wrapping_sub(self.header().entry));
        let top = entry - count * WORD;
        let start = (top - SWITCH_AREA) as *mut u64;
        // SAFETY: the caller vouches for the memory. The map follows the words, and each record leads to the next.
        unsafe {
            start.copy_from_nonoverlapping(self.words(), count);
            let map = std::slice::from_raw_parts(self.words().add(count), count.div_ceil(BITS));
            each_bit(map, |index| *start.add(index) = read(self.next_slot()) as u64);
            let mut record = top as *mut usize;
            while shift != 0 && record as usize != entry {
                *record = (*record).wrapping_add(shift);
                record = *record as *mut usize;
            }
        }
        top
    }
}

impl Chunk {
    /// `None` unless the continuation has yielded before.
    #[inline]
    pub fn of(thread: &Thread, continuation: Handle) -> Option<Self> {
        TAIL.get(thread, continuation).map(Self)
    }

    #[inline]
    fn part(self, thread: &Thread, part: Part) -> Option<Handle> {
        // SAFETY: a chunk has the hidden field.
        unsafe { self.0.read_reference(thread, part.offset()) }
    }

    fn with_room(thread: &mut Thread, continuation: Handle, words: usize, references: usize) -> Result<Self> {
        let known = Self::of(thread, continuation);
        let chunk = known.map_or_else(|| CHUNK.allocate(thread).map(Self), Ok)?;
        for (part, length) in [(Part::Words, words), (Part::References, references)] {
            let fitting = length..=(length * WASTEFUL).max(SMALL);
            if chunk.part(thread, part).is_none_or(|array| !fitting.contains(&array.length())) {
                let element = match part {
                    Part::Words => Class::primitive(Kind::Long),
                    Part::References => known::OBJECT.loaded(),
                };
                let array = allocate::array_of(thread, element, length)?;
                // SAFETY: a chunk has the hidden field.
                unsafe { chunk.0.write_reference(part.offset(), Some(array)) };
            }
        }
        if known.is_none() {
            TAIL.set(continuation, chunk.0);
        }
        Ok(chunk)
    }

    #[inline]
    fn contents(self) -> Contents {
        use tubruk_abi::object::{ARRAY_LENGTH, array_base};
        let size = reference_size();
        // SAFETY: a continuation's chunk has both arrays.
        unsafe {
            let [words, references] =
                [Part::Words, Part::References].map(|part| load_reference(self.0.address() + part.offset()));
            let first = references + array_base(size.ilog2() as u8);
            let length = *((references + ARRAY_LENGTH) as *const u32) as usize;
            let header = (words + array_base(WORD.ilog2() as u8)) as *mut Header;
            Contents { header, references: Slots { next: first, end: first + length * size, step: size } }
        }
    }

    /// The bytes that the frames take on a stack.
    #[inline]
    pub fn size(self) -> usize {
        self.contents().header().words as usize * WORD
    }

    pub fn is_empty(self) -> bool {
        self.size() == 0
    }

    /// The monitor that the frames need before they can go on. The result lasts until they do.
    #[inline]
    pub fn blocked<'a>(self) -> Option<&'a Blocked> {
        // SAFETY: `freeze` made the pointer from a box.
        unsafe { self.contents().header().monitors.as_ref() }?.blocked.as_ref()
    }

    /// Copies the surveyed frames, and takes a virtual thread's locks off the carrier. It is no safepoint.
    pub fn freeze(self, thread: &mut Thread, survey: &Survey, takes_locks: bool, blocked: Option<Blocked>) {
        let (mut contents, count) = (self.contents(), survey.words());
        let start = (survey.top - SWITCH_AREA) as *const u64;
        // SAFETY: the words are the thread's own frames, and `prepare` made room for them and their map.
        unsafe {
            contents.words().copy_from_nonoverlapping(start, count);
            contents.words().add(count).copy_from_nonoverlapping(survey.map.as_ptr(), survey.map.len());
            each_bit(&survey.map, |index| contents.put(*start.add(index) as usize));
        }
        let locks = if takes_locks { thread.lock_stack().len() as u16 } else { 0 };
        let counted = takes_locks.then(|| monitor::hand_over(thread, |_, object| contents.put(object))).flatten();
        survey.keepers.iter().for_each(|keeper| contents.put(keeper.address()));
        let monitors = (counted.is_some() || blocked.is_some()).then(|| Box::new(Monitors { counted, blocked }));
        let monitors = monitors.map_or(std::ptr::null_mut(), Box::into_raw);
        *contents.header() = Header { entry: survey.entry, monitors, words: count as u32, locks };
        BOTTOM.set(self.0, count as u32);
    }

    /// Moves the frames back to the stack, and their locks to the thread. It is no safepoint.
    ///
    /// # Safety
    /// [`Chunk::size`] is not zero, and so many bytes below the entry at this frame are free.
    pub unsafe fn thaw(self, thread: &Thread, entry: usize) -> Option<Blocked> {
        let mut contents = self.contents();
        // SAFETY: the caller's promise. The slots are elements, and `freeze` made the pointer from a box.
        let (counted, blocked) = unsafe {
            contents.unpack(entry, |slot| Contents::take(slot));
            let monitors = std::mem::take(&mut contents.header().monitors);
            let monitors = (!monitors.is_null()).then(|| Box::from_raw(monitors));
            monitors.map_or((None, None), |monitors| (monitors.counted, monitors.blocked))
        };
        let locks = usize::from(contents.header().locks);
        // SAFETY: the slots are elements.
        let take = |slot| unsafe { Contents::take(slot) };
        monitor::take_on(thread, contents.references.by_ref().take(locks).map(take), counted);
        while contents.references.next().is_some_and(|keeper| take(keeper) != 0) {}
        contents.header().words = 0;
        BOTTOM.set(self.0, 0);
        blocked
    }

    /// Shows a copy of the frames, which the chunk must have.
    pub fn with_copy<R>(self, _: &Thread, action: impl FnOnce(Stack) -> R) -> R {
        let mut memory = vec![0u64; self.size() / WORD];
        let entry = memory.as_mut_ptr_range().end as usize + SWITCH_AREA;
        // SAFETY: the memory has room for the words, and the slots are elements.
        let top = unsafe { self.contents().unpack(entry, |slot| load_reference(slot)) };
        action(Stack { anchor: top, end: entry })
    }
}

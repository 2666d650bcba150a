//! A translated method, and what it knows about its frames: their positions, references and exception handlers.

use std::cell::UnsafeCell;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use tubruk_abi::call::REGISTER_ARGUMENTS;
use tubruk_classfile::{Body, Handler, InvokeKind, Kind, Method, MethodDescriptor, ReferenceMap};

use crate::format::frame::{AT_LOOP, ENTERING, HIDDEN, HOLDS_OPERANDS, Header, LEAVING, MARKS};
use crate::format::handler::{Arity, Handler as Operation, TypeTest};
use crate::format::operands::{Slot, WORD};
use crate::frame::Frame;
use crate::translate::{self, Location, Observation};

/// A method's operations. Handlers write their profiles without synchronisation.
pub struct Code {
    pub(crate) words: Box<[UnsafeCell<u64>]>,
    /// By increasing offset.
    pub(crate) sites: Box<[Site]>,
    pub(crate) catches: Box<[Catch]>,
    /// The bci of each position. Empty unless the method has subroutines.
    pub(crate) bcis: Box<[u16]>,
    pub(crate) layout: Layout,
    pub(crate) is_synchronized: bool,
    pub(crate) tracks_monitors: bool,
    /// The slots that hold references, for each frame position at which a collection has asked.
    pub(crate) references: Mutex<Vec<(usize, Slots)>>,
    /// For each position at which a frame has been rebuilt. Many parked threads may deoptimise at the same one.
    pub(crate) observations: OnceLock<Box<Mutex<Observations>>>,
}

type Observations = BTreeMap<u32, Arc<Observation>>;

type Slots = Box<[Slot]>;

// SAFETY: the words are read and written only as machine words, and `link` orders the writes that matter.
unsafe impl Sync for Code {}

/// A frame's slots: the locals, the lock object, the operand stack, and one to spare.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub lock: Slot,
    pub spare: Slot,
}

impl Layout {
    #[inline]
    pub fn stack(self, depth: usize) -> Slot {
        (usize::from(self.lock) + 1 + depth) as Slot
    }

    pub fn slot_count(self) -> usize {
        usize::from(self.spare) + 1
    }
}

/// An operation that can be seen from outside: it has a profile, or its frame can be suspended.
pub(crate) struct Site {
    /// In bytes from the first operation.
    pub offset: u32,
    pub position: u32,
    pub kind: SiteKind,
    pub neighbours: Neighbours,
    pub threw: AtomicBool,
}

/// How many words away the operations before and after one start: four bits each, with zero for none or too far.
#[derive(Clone, Copy)]
pub(crate) struct Neighbours(u8);

impl Neighbours {
    #[inline]
    pub fn new(before: usize, after: usize) -> Self {
        let field = |words| if words < 16 { words as u8 } else { 0 };
        Self(field(before) << 4 | field(after))
    }

    /// In bytes.
    pub fn before(self) -> Option<usize> {
        (self.0 >> 4 != 0).then(|| usize::from(self.0 >> 4) * WORD)
    }

    pub fn after(self) -> Option<usize> {
        (self.0 & 15 != 0).then(|| usize::from(self.0 & 15) * WORD)
    }
}

/// A `u16` is the index of the constant to resolve, which is kept here so that resolution need not decode anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SiteKind {
    /// Not an operation, but the point before the first one of a loop.
    LoopHeader,
    /// Locks a synchronized method.
    Prologue,
    /// Part of a return, beyond the reach of the method's exception handlers.
    Epilogue,
    /// Needs no resolution and has no profile.
    Plain,
    Branch,
    Switch,
    Constant(u16),
    GetField(u16),
    PutField(u16),
    GetStatic(u16),
    PutStatic(u16),
    New(u16),
    NewPrimitiveArray(Kind),
    NewReferenceArray(u16),
    NewMultiArray(u16),
    Test(TypeTest, u16),
    Call(Arity, InvokeKind, u16),
    ProfiledCall(Arity, InvokeKind, u16),
    /// The whole of a method without operations of its own.
    Native {
        locked: bool,
    },
}

impl SiteKind {
    /// What an operation starts with until it is resolved. `None` if it needs no resolution.
    #[inline]
    pub fn unresolved_handler(self) -> Option<Operation> {
        match self {
            Self::LoopHeader | Self::Prologue | Self::Epilogue | Self::Plain | Self::Branch | Self::Switch => None,
            Self::Test(TypeTest::ArrayStore, _) | Self::Native { .. } => None,
            Self::Test(test, _) => Some(Operation::UnresolvedTest(test)),
            _ => Some(Operation::Resolve),
        }
    }
}

/// A row of the exception table.
pub struct Catch {
    pub(crate) handler: Handler,
    pub(crate) offset: u32,
    pub(crate) entered: AtomicBool,
}

impl Catch {
    /// The class constant; `None` catches everything.
    pub fn class(&self) -> Option<u16> {
        self.handler.catch_type
    }
}

impl Code {
    /// Translates a method. `boolean_class` is the class word of `boolean`.
    ///
    /// One with more slots than an operand can name is treated as if it had no bytecode.
    pub fn new(method: Method, boolean_class: u32) -> Code {
        translate::translate(method, boolean_class)
    }

    /// One operation that has no [position](Self::position) and is resolved with [`Link::Native`](crate::Link::Native).
    pub fn without_bytecode(method: Method) -> Code {
        translate::without_bytecode(method)
    }

    /// The address of the first operation.
    #[inline]
    pub fn start(&self) -> usize {
        self.words.as_ptr() as usize
    }

    /// In bytes.
    pub fn frame_size(&self) -> u32 {
        let slots = self.layout.slot_count().max(REGISTER_ARGUMENTS);
        (size_of::<Header>() + slots * WORD).next_multiple_of(16) as u32
    }

    /// The bytes that the translation takes.
    pub fn size(&self) -> usize {
        size_of::<Code>() + size_of_val(&*self.words) + size_of_val(&*self.sites) + size_of_val(&*self.catches)
    }

    /// Whether the method's monitor instructions may be unbalanced. Its frames then report each to the VM, and it must
    /// not be compiled.
    pub fn tracks_monitors(&self) -> bool {
        self.tracks_monitors
    }

    /// The operation at `offset`, whose layout is `T`.
    pub(crate) fn operation<T>(&self, offset: u32) -> *mut T {
        let words = &self.words[offset as usize / WORD..][..size_of::<T>().div_ceil(WORD)];
        UnsafeCell::raw_get(words.as_ptr()).cast()
    }

    /// Where a frame of this method is. `None` if it is entering, leaving or hidden.
    #[inline]
    pub(crate) fn site(&self, frame: Frame) -> Option<&Site> {
        let marked = frame.header().operation;
        let offset = (marked & !MARKS).checked_sub(self.start())? as u32;
        let first = self.sites.partition_point(|site| site.offset < offset);
        self.sites[first..].iter().find(|site| (site.kind == SiteKind::LoopHeader) == (marked & AT_LOOP != 0))
    }

    /// The position in the method's [`Body`] at which a frame is suspended. `None` if it is not within the bytecode.
    #[inline]
    pub fn position(&self, frame: Frame) -> Option<u32> {
        let site = self.site(frame).filter(|site| !matches!(site.kind, SiteKind::Prologue | SiteKind::Native { .. }));
        Some(site?.position)
    }

    /// What the translator knew at a position of this method.
    pub(crate) fn observe(&self, body: &Body, position: u32) -> Arc<Observation> {
        let mut known = self.observations.get_or_init(Box::default).lock().expect("nothing panics with the lock held");
        known.entry(position).or_insert_with(|| Arc::new(translate::observe(body, position))).clone()
    }

    /// The bytecode index that a position came from.
    #[inline]
    pub fn bci(&self, position: u32) -> u32 {
        self.bcis.get(position as usize).map_or(position, |&bci| bci.into())
    }

    /// The object that a frame has locked or is locking because the method is synchronized, or zero.
    pub fn lock(&self, frame: Frame) -> usize {
        if !self.is_synchronized || matches!(frame.header().operation, HIDDEN | ENTERING) {
            return 0;
        }
        // SAFETY: every frame has the slot, and the prologue has set it.
        unsafe { *frame.slot(self.layout.lock) as usize }
    }

    /// Records that a frame's operation threw, and lists the rows that cover it, in the order of matching.
    pub fn catches(&self, frame: Frame) -> impl Iterator<Item = &Catch> {
        let site = self.site(frame).inspect(|site| site.threw.store(true, Relaxed));
        let position = site.filter(|site| !matches!(site.kind, SiteKind::Prologue | SiteKind::Epilogue));
        self.catches.iter().filter(move |catch| position.is_some_and(|site| catch.handler.covers(site.position)))
    }

    /// Gives the exception to one of this method's handlers. Yields the operation to go on with.
    pub fn enter_catch(&self, frame: Frame, catch: &Catch, exception: usize) -> usize {
        catch.entered.store(true, Relaxed);
        // SAFETY: a method with a handler has an operand stack.
        unsafe { *frame.slot(self.layout.stack(0)) = exception as u64 };
        self.start() + catch.offset as usize
    }

    /// Shows each reference in a frame of this method, null or not.
    pub fn visit_references(&self, method: Method, frame: Frame, mut visit: impl FnMut(&mut usize)) {
        let mut known = self.references.lock().expect("nothing panics with the lock held");
        let key = frame.header().operation;
        let index = known.binary_search_by_key(&key, |&(key, _)| key).unwrap_or_else(|index| {
            known.insert(index, (key, self.reference_slots(method, frame).into()));
            index
        });
        for &slot in &known[index].1 {
            // SAFETY: the slot is in the frame, which is suspended.
            visit(unsafe { &mut *frame.slot(slot).cast() });
        }
    }

    fn reference_slots(&self, method: Method, frame: Frame) -> Vec<Slot> {
        let marked = frame.header().operation;
        let mut slots = match (marked, self.position(frame)) {
            (HIDDEN, _) => return Vec::new(),
            (ENTERING, _) => return reference_arguments(method),
            (LEAVING, _) => Vec::new(),
            (_, None) => reference_arguments(method),
            (_, Some(position)) => self.references_at(method, position, marked),
        };
        if self.is_synchronized {
            slots.push(self.layout.lock);
        }
        slots
    }

    fn references_at(&self, method: Method, position: u32, marks: usize) -> Vec<Slot> {
        let body = Body::new(method.class(), method.index()).expect("a position is in bytecode");
        let references = ReferenceMap::new(&body).at(&body, position).expect("a frame has reached the position");
        let mut depth = usize::from(references.stack_depth);
        if marks & HOLDS_OPERANDS == 0 {
            depth -= usize::from(body.at(position).0.stack_effect(body.class()).pops);
        }
        let mut stack: Vec<Slot> = Vec::new();
        stack.extend(references.stack.iter().take_while(|&entry| entry < depth).map(|entry| self.layout.stack(entry)));
        if marks & AT_LOOP == 0 && !stack.is_empty() {
            let site = translate::observe(&body, position).site.expect("a frame is suspended at a site");
            stack.retain(|&slot| site.stack[usize::from(slot - self.layout.stack(0))] == Location::Slot(slot));
        }
        references.locals.iter().map(|local| local as Slot).chain(stack).collect()
    }
}

fn reference_arguments(method: Method) -> Vec<Slot> {
    let receiver = (!method.is_static()).then_some(Kind::Reference);
    let parameters = MethodDescriptor::new(method.descriptor()).parameters().map(|parameter| parameter.kind);
    let (mut slots, mut next) = (Vec::new(), 0);
    for kind in receiver.into_iter().chain(parameters) {
        slots.extend((kind == Kind::Reference).then_some(next));
        next += kind.slots();
    }
    slots
}

//! Rewriting an unresolved operation.
//!
//! Threads may race to do so, and then write the same operands. The handler is written last, with release order.

use std::mem::offset_of;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI16, AtomicU32, AtomicUsize};

use tubruk_abi::Completion;
use tubruk_classfile::{Instruction, Kind};

use crate::code::{Code, Neighbours, Site, SiteKind};
use crate::format::handler::{Access, Arity, Dispatch, Handler};
use crate::format::operands::{GUARD_ORIGIN, GUARD_UNIT, Linked, Native, ProfiledCall, Static, Wide};
use crate::frame::Frame;
use crate::handlers;
use crate::translate::storage;

/// What a native method runs: `(thread, the frame's slots, data)`. The slots hold the arguments, and are roots.
pub type NativeFunction<Thread> = unsafe extern "C" fn(&'static Thread, *mut u64, usize) -> Completion;

/// What an instruction resolved to. `initializing` says that this thread is still initialising the class.
#[derive(Clone, Copy, Debug)]
pub enum Link {
    Field {
        offset: u32,
        kind: Kind,
        volatile: bool,
    },
    Static {
        class: u32,
        offset: u32,
        kind: Kind,
        volatile: bool,
        initializing: bool,
    },
    /// The bits of a primitive constant.
    Constant(u64),
    /// The address of the root that holds a constant.
    Root(usize),
    New {
        class: u32,
        initializing: bool,
    },
    /// The class to test against, or the class of a new array.
    Class(u32),
    /// `checked` is an interface that the receiver must implement.
    Call {
        callee: Callee,
        checked: Option<u32>,
    },
    /// The address of a [`NativeFunction`], and its last argument.
    Native {
        function: usize,
        data: usize,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Static {
        method: u32,
        initializing: bool,
    },
    /// An instance method that needs no selection.
    Direct {
        method: u32,
    },
    /// `Object.<init>`.
    ObjectConstructor,
    /// `slot` is an offset from the receiver's class word.
    Virtual {
        slot: u32,
    },
    Interface {
        interface: u32,
        slot: u32,
    },
    /// A static method that takes the reference in the root at `appendix` after the call's arguments.
    Appended {
        method: u32,
        appendix: usize,
        has_receiver: bool,
    },
}

/// An operation that is being rewritten.
struct Rewrite(usize);

impl Rewrite {
    fn field<T>(&self, offset: usize) -> &T {
        // SAFETY: callers name a field of the operation's layout, and `T` is the atomic of its type.
        unsafe { &*((self.0 + offset) as *const T) }
    }

    fn set_u32(&self, offset: usize, value: u32) {
        self.field::<AtomicU32>(offset).store(value, Relaxed);
    }

    fn set_word(&self, offset: usize, value: usize) {
        self.field::<AtomicUsize>(offset).store(value, Relaxed);
    }

    /// Sets the 32-bit operand that fields, allocations, tests and calls all keep in the same place.
    fn set_target(&self, target: u32) {
        self.set_u32(offset_of!(Linked, target), target);
    }

    fn handler(&self) -> &AtomicUsize {
        self.field(0)
    }

    /// Sets the handler, and pairs it with those of its neighbours. A handler that can pair is never replaced by one with
    /// another meaning, so a race can at worst lose a pair.
    fn install(&self, handler: Handler, neighbours: Neighbours) {
        let index = handler.index();
        let index_of = |operation: &Rewrite| handlers::index_at(operation.handler().load(Acquire));
        let after = neighbours.after().filter(|_| handlers::can_lead(index)).map(|bytes| Rewrite(self.0 + bytes));
        let leading = after.and_then(|after| handlers::pair(index, index_of(&after)));
        self.handler().store(leading.unwrap_or(handler.address()), Release);

        let before = neighbours.before().filter(|_| handlers::can_follow(index)).map(|bytes| Rewrite(self.0 - bytes));
        if let Some(before) = before
            && let Some(following) = handlers::pair(index_of(&before), index)
        {
            before.handler().store(following, Release);
        }
    }

    /// Puts `handler` behind `guard`, if it is `needed`.
    fn guard(&self, needed: bool, guard: Handler, handler: Handler) -> Handler {
        if !needed {
            return handler;
        }
        let distance = (handler.address() as isize - guard.address() as isize - GUARD_ORIGIN) / GUARD_UNIT;
        let distance = i16::try_from(distance).expect("the handlers are close together");
        self.field::<AtomicI16>(offset_of!(Linked, guarded)).store(distance, Relaxed);
        guard
    }

    fn call(&self, callee: Callee, arity: Arity, profiled: bool) -> Handler {
        let (dispatch, target) = match callee {
            Callee::ObjectConstructor => return Handler::InitializeObject,
            Callee::Static { method, initializing } => {
                self.set_target(method);
                return self.guard(initializing, Handler::GuardMethod, Handler::Call(Dispatch::Static, arity));
            }
            Callee::Direct { method } => (if profiled { Dispatch::Final } else { Dispatch::Special }, method),
            Callee::Virtual { slot } => (Dispatch::Virtual, slot),
            Callee::Interface { interface, slot } => {
                self.set_u32(offset_of!(ProfiledCall, extra), interface);
                (Dispatch::Interface, slot)
            }
            Callee::Appended { method, appendix, has_receiver } => {
                self.set_u32(offset_of!(ProfiledCall, extra), appendix as u32);
                self.set_u32(offset_of!(ProfiledCall, extra) + size_of::<u32>(), (appendix >> 32) as u32);
                (if has_receiver { Dispatch::Polymorphic } else { Dispatch::Dynamic }, method)
            }
        };
        self.set_target(target);
        Handler::Call(dispatch, arity)
    }
}

fn access(volatile: bool) -> Access {
    if volatile { Access::Volatile } else { Access::Plain }
}

/// An operation that asks to be resolved.
pub struct Unresolved<'a> {
    site: &'a Site,
    rewrite: Rewrite,
}

impl Code {
    /// The operation at which `frame` is suspended.
    #[inline]
    pub fn unresolved(&self, frame: Frame) -> Unresolved<'_> {
        let site = self.site(frame).expect("an unresolved operation has a site");
        Unresolved { site, rewrite: self.rewrite(site) }
    }

    #[inline]
    fn rewrite(&self, site: &Site) -> Rewrite {
        Rewrite(self.start() + site.offset as usize)
    }

    /// The sites that need resolution, with whether they have had it.
    fn linkable(&self) -> impl Iterator<Item = (&Site, bool)> {
        self.sites.iter().filter_map(|site| {
            let unresolved = site.kind.unresolved_handler()?.address();
            Some((site, self.rewrite(site).handler().load(Relaxed) != unresolved))
        })
    }

    /// Appends a bit for each operation that needs resolution, which is set if it has had it.
    pub fn linked_operations(&self, bits: &mut Vec<u8>) {
        let start = bits.len();
        for (index, _) in self.linkable().enumerate().filter(|(_, (_, is_linked))| *is_linked) {
            bits.resize(start + index / 8 + 1, 0);
            bits[start + index / 8] |= 1 << (index % 8);
        }
    }

    /// The unresolved operations whose bits are set, as [`Code::linked_operations`] numbers them.
    pub fn unresolved_among(&self, bits: &[u8]) -> impl Iterator<Item = Unresolved<'_>> {
        let numbered = self.linkable().take(bits.len() * 8).enumerate();
        let wanted = numbered.filter(|&(index, (_, is_linked))| !is_linked && bits[index / 8] & 1 << (index % 8) != 0);
        wanted.map(|(_, (site, _))| Unresolved { site, rewrite: self.rewrite(site) })
    }

    /// Makes the field accesses and calls whose constants are stale unresolved again. All threads are stopped.
    pub fn unlink(&self, is_stale: impl Fn(u16) -> bool) {
        use SiteKind::*;
        for site in &self.sites {
            if let GetField(index)
            | PutField(index)
            | GetStatic(index)
            | PutStatic(index)
            | Call(_, _, index)
            | ProfiledCall(_, _, index) = site.kind
                && is_stale(index)
            {
                let rewrite = self.rewrite(site);
                rewrite.handler().store(Handler::Resolve.address(), Relaxed);
                if let Some(before) = site.neighbours.before().map(|bytes| Rewrite(rewrite.0 - bytes)) {
                    let single = handlers::index_at(before.handler().load(Relaxed));
                    before.handler().store(handlers::address_of(single), Relaxed);
                }
            }
        }
    }
}

impl Unresolved<'_> {
    #[inline]
    pub fn position(&self) -> u32 {
        self.site.position
    }

    /// The instruction, as far as resolving it needs. `None` in a method without bytecode.
    #[inline(always)]
    pub fn instruction(&self) -> Option<Instruction<'static>> {
        Some(match self.site.kind {
            SiteKind::Constant(index) => Instruction::LoadConstant { index, wide: false },
            SiteKind::GetField(index) => Instruction::GetField(index),
            SiteKind::PutField(index) => Instruction::PutField(index),
            SiteKind::GetStatic(index) => Instruction::GetStatic(index),
            SiteKind::PutStatic(index) => Instruction::PutStatic(index),
            SiteKind::New(index) => Instruction::New(index),
            SiteKind::NewPrimitiveArray(kind) => Instruction::NewPrimitiveArray(kind),
            SiteKind::NewReferenceArray(index) => Instruction::NewReferenceArray(index),
            SiteKind::NewMultiArray(index) => Instruction::NewMultiArray { index, dimensions: 0 },
            SiteKind::Test(_, index) => Instruction::CheckCast(index),
            SiteKind::Call(_, kind, index) | SiteKind::ProfiledCall(_, kind, index) => {
                Instruction::Invoke { kind, index }
            }
            SiteKind::Native { .. } => return None,
            _ => Instruction::Illegal,
        })
    }

    /// Rewrites the operation. The link must suit its instruction.
    #[inline]
    pub fn link(self, link: Link) {
        let Unresolved { site, rewrite } = self;
        let handler = match (site.kind, link) {
            (which @ (SiteKind::GetField(_) | SiteKind::PutField(_)), Link::Field { offset, kind, volatile }) => {
                rewrite.set_target(offset);
                let family = if matches!(which, SiteKind::GetField(_)) { Handler::GetField } else { Handler::PutField };
                family(storage(kind), access(volatile))
            }
            (
                which @ (SiteKind::GetStatic(_) | SiteKind::PutStatic(_)),
                Link::Static { class, offset, kind, volatile, initializing },
            ) => {
                rewrite.set_target(class);
                rewrite.set_u32(offset_of!(Static, offset), offset);
                let family =
                    if matches!(which, SiteKind::GetStatic(_)) { Handler::GetStatic } else { Handler::PutStatic };
                rewrite.guard(initializing, Handler::GuardClass, family(storage(kind), access(volatile)))
            }
            (SiteKind::Constant(_), Link::Constant(bits)) => {
                rewrite.set_word(offset_of!(Wide, value), bits as usize);
                Handler::WideConstant
            }
            (SiteKind::Constant(_), Link::Root(root)) => {
                rewrite.set_word(offset_of!(Wide, value), root);
                Handler::Root
            }
            (SiteKind::New(_), Link::New { class, initializing }) => {
                rewrite.set_target(class);
                rewrite.guard(initializing, Handler::GuardClass, Handler::New)
            }
            (
                which @ (SiteKind::NewPrimitiveArray(_)
                | SiteKind::NewReferenceArray(_)
                | SiteKind::NewMultiArray(_)
                | SiteKind::Test(..)),
                Link::Class(class),
            ) => {
                rewrite.set_target(class);
                match which {
                    SiteKind::Test(test, _) => Handler::Test(test),
                    SiteKind::NewPrimitiveArray(_) | SiteKind::NewReferenceArray(_) => Handler::NewArray,
                    _ => Handler::NewMultiArray,
                }
            }
            (
                SiteKind::Call(arity, ..),
                Link::Call {
                    callee: callee @ (Callee::Static { .. } | Callee::Direct { .. } | Callee::ObjectConstructor),
                    checked: None,
                },
            ) => rewrite.call(callee, arity, false),
            (SiteKind::ProfiledCall(arity, ..), Link::Call { callee, checked }) => {
                let handler = rewrite.call(callee, arity, true);
                if let Some(interface) = checked {
                    rewrite.set_u32(offset_of!(ProfiledCall, extra) + size_of::<u32>(), interface);
                }
                rewrite.guard(checked.is_some(), Handler::GuardReceiver, handler)
            }
            (SiteKind::Native { locked }, Link::Native { function, data }) => {
                rewrite.set_word(offset_of!(Native, function), function);
                rewrite.set_word(offset_of!(Native, data), data);
                if locked { Handler::LockedNative } else { Handler::Native }
            }
            (kind, link) => panic!("{link:?} does not suit {kind:?}"),
        };
        rewrite.install(handler, site.neighbours);
    }
}

//! Rewriting an unresolved operation.
//!
//! Threads may race to do so, and then write the same operands. The handler is written last, with release order.

use std::mem::offset_of;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicI16, AtomicU32, AtomicUsize};

use tubruk_abi::Completion;
use tubruk_classfile::Kind;

use crate::code::{Code, SiteKind};
use crate::format::handler::{Access, Arity, Dispatch, Handler};
use crate::format::operands::{GUARD_UNIT, Linked, Native, ProfiledCall, Static, Wide};
use crate::frame::Frame;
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

    /// Puts `handler` behind `guard`, if it is `needed`.
    fn guard(&self, needed: bool, guard: Handler, handler: Handler) -> Handler {
        if !needed {
            return handler;
        }
        let distance = (handler.address() as isize - guard.address() as isize) / GUARD_UNIT;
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

impl Code {
    /// Rewrites the operation at which `frame` is suspended. The link must suit its instruction.
    pub fn link(&self, frame: Frame, link: Link) {
        let site = self.site(frame).expect("an unresolved operation has a site");
        let rewrite = Rewrite(self.start() + site.offset as usize);
        let handler = match (site.kind, link) {
            (which @ (SiteKind::GetField | SiteKind::PutField), Link::Field { offset, kind, volatile }) => {
                rewrite.set_target(offset);
                let family = if which == SiteKind::GetField { Handler::GetField } else { Handler::PutField };
                family(storage(kind), access(volatile))
            }
            (
                which @ (SiteKind::GetStatic | SiteKind::PutStatic),
                Link::Static { class, offset, kind, volatile, initializing },
            ) => {
                rewrite.set_target(class);
                rewrite.set_u32(offset_of!(Static, offset), offset);
                let family = if which == SiteKind::GetStatic { Handler::GetStatic } else { Handler::PutStatic };
                rewrite.guard(initializing, Handler::GuardClass, family(storage(kind), access(volatile)))
            }
            (SiteKind::Constant, Link::Constant(bits)) => {
                rewrite.set_word(offset_of!(Wide, value), bits as usize);
                Handler::WideConstant
            }
            (SiteKind::Constant, Link::Root(root)) => {
                rewrite.set_word(offset_of!(Wide, value), root);
                Handler::Root
            }
            (SiteKind::New, Link::New { class, initializing }) => {
                rewrite.set_target(class);
                rewrite.guard(initializing, Handler::GuardClass, Handler::New)
            }
            (which @ (SiteKind::NewArray | SiteKind::NewMultiArray | SiteKind::Test(_)), Link::Class(class)) => {
                rewrite.set_target(class);
                match which {
                    SiteKind::Test(test) => Handler::Test(test),
                    SiteKind::NewArray => Handler::NewArray,
                    _ => Handler::NewMultiArray,
                }
            }
            (
                SiteKind::Call(arity),
                Link::Call {
                    callee: callee @ (Callee::Static { .. } | Callee::Direct { .. } | Callee::ObjectConstructor),
                    checked: None,
                },
            ) => rewrite.call(callee, arity, false),
            (SiteKind::ProfiledCall(arity), Link::Call { callee, checked }) => {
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
        rewrite.field::<AtomicUsize>(0).store(handler.address(), Release);
    }
}

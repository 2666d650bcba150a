//! The one walker over a thread's stack. It serves stack traces, caller checks and the collector.
//!
//! The thread is the current one, or is stopped.

use tubruk_code::{Code, Site};
use tubruk_interpreter::stubs::{StackFrame, StackFrames};

use super::prepare;
use crate::backtrace::Traits;
use crate::{ClassRef, Method, MethodRef, ThreadData};

/// A running method.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub method: MethodRef,
    /// The class file's own index, and zero in a native method.
    pub bci: u32,
}

/// A frame as the machine has it.
#[derive(Clone, Copy)]
pub(super) enum Physical {
    Interpreted(tubruk_interpreter::Frame),
    Compiled { site: Site<'static>, frame_pointer: usize },
}

impl Physical {
    /// `None` for a stub, and for an interpreter frame that compiled code has taken over.
    #[inline(always)]
    pub fn of(frame: StackFrame) -> Option<Self> {
        match frame {
            StackFrame::Interpreted(frame) => (!frame.is_hidden()).then_some(Self::Interpreted(frame)),
            StackFrame::Entry => None,
            StackFrame::Other { frame_pointer, return_address } => {
                // SAFETY: code is kept while it has a frame.
                let code = unsafe { Code::at(return_address) }?;
                let site = code.site(return_address).expect("compiled code is suspended only at its sites");
                Some(Self::Compiled { site, frame_pointer })
            }
        }
    }

    #[inline]
    pub fn visit_references(self, visit: &mut impl FnMut(*mut usize)) {
        match self {
            Self::Compiled { site, frame_pointer } => site.references(frame_pointer).for_each(visit),
            Self::Interpreted(frame) => {
                let method = running(frame.method());
                prepare::code(method).visit_references(method.declaration(), frame, |slot| visit(slot));
            }
        }
    }
}

/// A run of frames that stay where they are while it is used.
#[derive(Clone, Copy)]
pub struct Stack {
    /// The record that leads to the newest frame.
    pub(super) anchor: usize,
    /// The first record that is left out, or zero.
    pub(super) end: usize,
}

impl Stack {
    #[inline]
    fn whole(thread: &ThreadData) -> Self {
        Self { anchor: thread.head.anchor.get(), end: 0 }
    }

    /// That of the Java thread that is running: a virtual one, if it is mounted.
    #[inline]
    pub fn current(thread: &ThreadData) -> Self {
        Self { end: thread.exec.continuations.virtual_entry(), ..Self::whole(thread) }
    }

    /// That of the platform thread itself.
    pub fn platform(thread: &ThreadData) -> Self {
        match thread.exec.continuations.virtual_entry() {
            0 => Self::whole(thread),
            entry => Self { anchor: entry, end: 0 },
        }
    }

    #[inline]
    pub(super) fn records(self) -> StackFrames {
        // SAFETY: the thread is in the runtime or stopped, so its anchor is current and its frames stay.
        unsafe { StackFrames::new(self.anchor) }.until(self.end)
    }

    /// Newest first.
    #[inline]
    pub(super) fn physical(self) -> impl Iterator<Item = Physical> + use<> {
        self.records().filter_map(Physical::of)
    }

    /// The methods, newest first, with inlined and native ones.
    #[inline]
    pub fn frames(self) -> impl Iterator<Item = Frame> + use<> {
        methods(self.physical())
    }
}

/// Those of a carrier and of its virtual thread alike.
#[inline]
pub(super) fn physical_frames(thread: &ThreadData) -> impl Iterator<Item = Physical> + use<> {
    Stack::whole(thread).physical()
}

/// The method that a frame names.
#[inline]
pub(super) fn running(word: u32) -> MethodRef {
    // SAFETY: a frame keeps its methods' classes loaded.
    unsafe { Method::from_word(word) }
}

/// The frames of [`Stack::current`].
#[inline]
pub fn frames(thread: &ThreadData) -> impl Iterator<Item = Frame> + use<> {
    Stack::current(thread).frames()
}

#[inline]
fn methods(mut physical: impl Iterator<Item = Physical>) -> impl Iterator<Item = Frame> {
    let mut inlined = None;
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let frame = match inlined {
                Some(frame) => frame,
                None => match physical.next()? {
                    Physical::Compiled { site, .. } => site.innermost(),
                    Physical::Interpreted(frame) => {
                        let method = running(frame.method());
                        let code = prepare::code(method);
                        return Some(Frame {
                            method,
                            bci: code.position(frame).map_or(0, |position| code.bci(position)),
                        });
                    }
                },
            };
            inlined = frame.caller();
            let method = running(frame.method());
            // Positions differ from indices only where there may be subroutines.
            let is_old = Traits::of(method).has(Traits::MAY_HAVE_SUBROUTINES);
            Some(Frame { method, bci: if is_old { prepare::code(method).bci(frame.bci()) } else { frame.bci() } })
        },
    )
}

/// The method of each frame that the machine has, newest first, with its code if that is compiled.
pub fn activations(thread: &ThreadData) -> impl Iterator<Item = (MethodRef, Option<&'static Code>)> + use<> {
    physical_frames(thread).map(|frame| match frame {
        Physical::Compiled { site, .. } => (running(site.code.method()), Some(site.code)),
        Physical::Interpreted(frame) => (running(frame.method()), None),
    })
}

/// The compiled code of each compiled frame.
pub fn compiled_code(thread: &ThreadData) -> impl Iterator<Item = &'static Code> + use<> {
    physical_frames(thread).filter_map(|frame| match frame {
        Physical::Compiled { site, .. } => Some(site.code),
        Physical::Interpreted(_) => None,
    })
}

/// The classes whose methods a stopped thread is running.
pub(crate) fn visit_classes(thread: &ThreadData, visit: &mut impl FnMut(ClassRef)) {
    for frame in physical_frames(thread) {
        match frame {
            Physical::Compiled { site, .. } => site.frames().for_each(|frame| visit(running(frame.method()).holder())),
            Physical::Interpreted(frame) => visit(running(frame.method()).holder()),
        }
    }
}

/// The roots in a stopped thread's frames.
pub(crate) fn visit_frames(thread: &ThreadData, visit: &mut impl FnMut(*mut usize)) {
    physical_frames(thread).for_each(|frame| frame.visit_references(visit));
    thread.exec.monitors.visit_roots(visit);
}

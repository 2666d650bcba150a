//! Replacing a compiled frame with interpreter frames.
//!
//! Whatever may collect comes first, while the compiled frame can still be walked. Its values are read after that, and
//! are in the new frames before the thread's next safepoint.

use tubruk_abi::Completion;
use tubruk_classfile::Kind;
use tubruk_code::{Code, Resume, Site, SiteKind, SlotRecord, SlotValue};
use tubruk_interpreter::stubs::{self, FIRST_FLOAT_REGISTER, REGISTERS, StackFrame, StackFrames};
use tubruk_interpreter::{Activation, rebuild};

use super::frames::running;
use super::virtuals::Virtuals;
use super::{locks, prepare};
use crate::{Handle, Thread, compiled, monitor};

/// The compiled frame that called the `deoptimize` stub.
#[derive(Clone, Copy)]
struct Suspended<'c> {
    site: Site<'c>,
    frame_pointer: usize,
}

/// `returned` is what the return registers held. Yields the description of the new frames.
pub(super) fn deoptimize(thread: &mut Thread, returned: Completion, registers: *mut [u64; REGISTERS]) -> usize {
    let suspended = Suspended::find(thread);
    let site = suspended.site;
    let mut completion = match site.kind() {
        SiteKind::Call => returned,
        SiteKind::PreservingCall => {
            Completion { value: thread.head.result[0].get(), thrown: thread.head.result[1].get() }
        }
        SiteKind::Trap => Completion { value: 0, thrown: 0 },
        SiteKind::TrapWithException => Completion { value: 0, thrown: 1 },
    };
    // SAFETY: the call returned a reference.
    let result = (completion.thrown == 0 && suspended.awaits_reference())
        .then(|| unsafe { thread.adopt(completion.value as usize) });
    if let Some(trap) = site.trap() {
        compiled::trapped(thread, site.code, trap);
    }
    // SAFETY: the frame stays until the stub replaces it.
    let mut virtuals = unsafe { Virtuals::new(site, suspended.frame_pointer) };
    if virtuals.make_all(thread).is_err() {
        completion.thrown = 1;
    }
    let slots = site.frames().flat_map(|frame| suspended.slots(frame));
    for (_, value) in slots.filter(|slot| slot.0 == SlotRecord::ELIDED_LOCK) {
        // SAFETY: the address is from a root, and nothing has collected since.
        if let Some(object) = virtuals.bits(value).and_then(|bits| unsafe { thread.adopt(bits as usize) }) {
            monitor::enter(thread, object);
        }
    }
    if let Some(result) = result {
        completion.value = Handle::address_of(result) as u64;
    }

    for saved in site.code.saved_registers() {
        let index = usize::from(saved.encoding) + if saved.is_float { FIRST_FLOAT_REGISTER } else { 0 };
        let place = suspended.frame_pointer.wrapping_add_signed(saved.offset as isize) as *const u64;
        // SAFETY: the prologue stored the register there, and the stub passes room for every register.
        unsafe { (*registers)[index] = *place };
    }
    let mut activations: Vec<Activation> =
        site.frames().map(|frame| suspended.activation(thread, frame, &virtuals)).collect();
    activations.reverse();
    rebuild(&activations, completion)
}

impl Suspended<'_> {
    fn find(thread: &Thread) -> Self {
        let anchor = thread.head.anchor.get();
        // SAFETY: the stub has just set the anchor.
        let Some(StackFrame::Other { frame_pointer, return_address }) = unsafe { StackFrames::new(anchor) }.next()
        else {
            unreachable!("only compiled code deoptimises")
        };
        // SAFETY: the code has a frame.
        let site = unsafe { Code::at(return_address) }.and_then(|code| code.deoptimizing_site(return_address));
        let site = site.expect("compiled code deoptimises only at its sites");
        // SAFETY: the stub never returns there. A patch's return address could be taken for that of the next site.
        unsafe { *stubs::return_address(anchor) = site.return_address() };
        Suspended { site, frame_pointer }
    }

    fn awaits_reference(self) -> bool {
        let frame = self.site.innermost();
        let method = running(frame.method());
        frame.resume() == Resume::AfterCall && {
            let body = method.body().expect("a compiled method has bytecode");
            body.at(frame.bci()).0.stack_effect(body.class()).result == Kind::Reference
        }
    }

    fn slots(self, frame: tubruk_code::Frame) -> impl Iterator<Item = (u16, SlotValue)> {
        // SAFETY: the frame is suspended at the site.
        unsafe { frame.slots(self.frame_pointer) }
    }

    fn activation(self, thread: &Thread, frame: tubruk_code::Frame, virtuals: &Virtuals) -> Activation<'static> {
        let method = running(frame.method());
        let values = || self.slots(frame).filter(|slot| slot.0 != SlotRecord::ELIDED_LOCK);
        let mut activation = Activation {
            address: frame.method(),
            method: method.declaration(),
            code: prepare::code(method),
            position: frame.bci(),
            in_call: frame.resume() == Resume::AfterCall,
            is_lost: false,
            slots: values().filter_map(|(slot, value)| Some((slot, virtuals.bits(value)?))).collect(),
        };
        let missing: Vec<u16> = values().filter(|slot| virtuals.bits(slot.1).is_none()).map(|slot| slot.0).collect();
        activation.is_lost = !missing.is_empty() && activation.handlers_read_any(&missing);
        // No handler of such a frame will run, so its `synchronized` blocks end here.
        for slot in if activation.is_lost { locks::block_slots(method, frame.bci()) } else { Vec::new() } {
            let address = activation.slots.iter().find(|value| value.0 == slot).map_or(0, |value| value.1);
            // SAFETY: the slot holds the block's object.
            unsafe { thread.adopt(address as usize) }.map(|object| monitor::try_exit(thread, object));
        }
        activation
    }
}

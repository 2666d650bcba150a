//! Replacing a compiled frame with interpreter frames.
//!
//! Whatever may collect comes first, while the compiled frame can still be walked. Its values are read after that, and
//! are in the new frames before the thread's next safepoint.

use rustc_hash::FxHashMap;
use tubruk_abi::Completion;
use tubruk_classfile::Kind;
use tubruk_code::{Code, Resume, Site, SiteKind, SlotValue};
use tubruk_interpreter::stubs::{self, FIRST_FLOAT_REGISTER, REGISTERS, StackFrame, StackFrames};
use tubruk_interpreter::{Activation, rebuild};

use super::frames::running;
use super::prepare;
use crate::object::allocate;
use crate::{Class, Handle, Result, Thread, compiled};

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
    let mut objects = Objects { suspended, made: FxHashMap::default() };
    if objects.allocate_all(thread).is_err() {
        completion.thrown = 1;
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
    let mut activations: Vec<Activation> = site.frames().map(|frame| objects.activation(frame)).collect();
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
}

/// The objects that the compiled code had no need to allocate, by their numbers.
struct Objects<'c> {
    suspended: Suspended<'c>,
    made: FxHashMap<u16, Handle>,
}

impl Objects<'_> {
    /// An exception that was pending stays so, unless memory runs out.
    fn allocate_all(&mut self, thread: &mut Thread) -> Result<()> {
        let suspended = self.suspended;
        let mut values = suspended.site.frames().flat_map(|frame| suspended.slots(frame));
        values.try_for_each(|(_, value)| self.allocate(thread, value))
    }

    fn allocate(&mut self, thread: &mut Thread, value: SlotValue) -> Result<()> {
        let (Suspended { site, frame_pointer }, SlotValue::Virtual(number)) = (self.suspended, value) else {
            return Ok(());
        };
        if self.made.contains_key(&number) {
            return Ok(());
        }
        // SAFETY: the frame is suspended at the site.
        let fields = || unsafe { site.virtual_fields(number, frame_pointer) };
        fields().try_for_each(|(_, value)| self.allocate(thread, value))?;
        let (class, length) = site.virtual_object(number);
        // SAFETY: code that has a frame keeps its classes loaded.
        let class = unsafe { Class::from_word(class) };
        let object = match length {
            Some(length) => allocate::array(thread, class, length as usize)?,
            None => allocate::instance(thread, class)?,
        };
        for (field, value) in fields() {
            let (offset, bits) = (usize::from(field.offset), self.bits(value).expect("the fields' objects came first"));
            // SAFETY: the compiler took the field from the object's class.
            unsafe {
                match (value, field.size) {
                    (SlotValue::Bits(_), 1) => object.write(offset, bits as u8),
                    (SlotValue::Bits(_), 2) => object.write(offset, bits as u16),
                    (SlotValue::Bits(_), 4) => object.write(offset, bits as u32),
                    (SlotValue::Bits(_), _) => object.write(offset, bits),
                    _ => object.write_reference(offset, thread.adopt(bits as usize)),
                }
            }
        }
        self.made.insert(number, object);
        Ok(())
    }

    /// `None` for an object for which there was no memory.
    fn bits(&self, value: SlotValue) -> Option<u64> {
        match value {
            SlotValue::Bits(bits) => Some(bits),
            SlotValue::Reference(address) => Some(address as u64),
            SlotValue::Virtual(number) => self.made.get(&number).map(|object| object.address() as u64),
        }
    }

    fn activation(&self, frame: tubruk_code::Frame) -> Activation<'static> {
        let method = running(frame.method());
        let values = || self.suspended.slots(frame).map(|(slot, value)| Some((slot, self.bits(value)?)));
        Activation {
            address: frame.method(),
            method: method.declaration(),
            code: prepare::code(method),
            position: frame.bci(),
            in_call: frame.resume() == Resume::AfterCall,
            is_lost: values().any(|value| value.is_none()),
            slots: values().flatten().collect(),
        }
    }
}

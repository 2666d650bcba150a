//! Resolving the interpreter's operations at their first use, and running native methods.

use std::sync::atomic::AtomicUsize;

use tubruk_abi::Completion;
use tubruk_classfile::{Instruction, InvokeKind};
use tubruk_interpreter::{Callee, Frame, Link, NativeFunction, switching};

use super::frames::running;
use super::{continuation, helpers, prepare};
use crate::native::Implementation;
use crate::resolve::{self, Call, Dispatch, FieldUse};
use crate::{Class, ClassRef, MethodRef, Result, Thread, ThreadData, Value, errors, native};

/// The appendix of a call site that has none. The callee ignores it.
static NO_APPENDIX: AtomicUsize = AtomicUsize::new(0);

pub(super) fn resolve(thread: &mut Thread, frame: Frame) -> Result<()> {
    let method = running(frame.method());
    let operation = prepare::code(method).unresolved(frame);
    let link = match operation.instruction() {
        Some(instruction) => link_instruction(thread, method, operation.position(), instruction)?,
        None if method.has_code() => {
            return errors::INTERNAL.throw(thread, format_args!("'{method}' needs more than 65535 slots"));
        }
        None if let Some(step) = continuation::first_step(method) => {
            Link::Native { function: switching::native_function(), data: step as usize }
        }
        None => match native::bind(method) {
            Implementation::Builtin(builtin) => {
                let function: NativeFunction<ThreadData> = run_native;
                Link::Native { function: function as usize, data: builtin as usize }
            }
            Implementation::Foreign(call, layout) => {
                Link::Native { function: call as usize, data: std::ptr::from_ref(layout) as usize }
            }
        },
    };
    operation.link(link);
    Ok(())
}

unsafe extern "C" fn run_native(thread: &'static ThreadData, slots: *mut u64, function: usize) -> Completion {
    // SAFETY: `resolve` made the operand from such a function, and the handler passes the slots of its frame.
    let (function, method) = unsafe {
        (std::mem::transmute::<usize, native::NativeFunction>(function), running(Frame::at(slots as usize).method()))
    };
    // SAFETY: the first slots are the arguments, and they outlive the call.
    let arguments = unsafe { std::slice::from_raw_parts(slots.cast(), method.head.argument_slots.into()) };
    helpers::enter(thread, |thread| {
        let result = function(thread, method, arguments)?;
        thread.check_access_fault().map(|()| result)
    })
}

#[inline(always)]
pub(super) fn link_instruction(
    thread: &mut Thread,
    method: MethodRef,
    position: u32,
    instruction: Instruction,
) -> Result<Link> {
    let from = method.holder();
    Ok(match instruction {
        Instruction::GetField(index) | Instruction::PutField(index) => {
            let usage = FieldUse { is_static: false, is_write: matches!(instruction, Instruction::PutField(_)) };
            let field = resolve::field(thread, method, index, usage)?;
            let volatile = field.is_volatile() || !usage.is_write && field.needs_read_barrier();
            Link::Field { offset: field.offset, kind: field.kind, volatile }
        }
        Instruction::GetStatic(index) | Instruction::PutStatic(index) => {
            let usage = FieldUse { is_static: true, is_write: matches!(instruction, Instruction::PutStatic(_)) };
            let field = resolve::field(thread, method, index, usage)?;
            let (class, initializing) = (field.holder().word(), initialize(thread, field.holder())?);
            Link::Static { class, offset: field.offset, kind: field.kind, volatile: field.is_volatile(), initializing }
        }
        Instruction::LoadConstant { index, .. } => match resolve::constant(thread, from, index)? {
            Value::Reference(Some(root)) => Link::Root(root.slot().as_ptr() as usize),
            primitive => Link::Constant(primitive.to_slot()),
        },
        Instruction::New(index) => {
            let class = resolve::class_to_instantiate(thread, from, index)?;
            Link::New { class: class.word(), initializing: initialize(thread, class)? }
        }
        Instruction::NewPrimitiveArray(kind) => Link::Class(Class::primitive(kind).array_class(thread)?.word()),
        Instruction::NewReferenceArray(index) => {
            Link::Class(resolve::class(thread, from, index)?.array_class(thread)?.word())
        }
        Instruction::NewMultiArray { index, .. } | Instruction::CheckCast(index) | Instruction::InstanceOf(index) => {
            Link::Class(resolve::class(thread, from, index)?.word())
        }
        Instruction::Invoke { kind: InvokeKind::Dynamic, index } => {
            Link::Call { callee: appended(resolve::call_site(thread, method, position, index)?, false), checked: None }
        }
        Instruction::Invoke { kind, index } => {
            let call = resolve::call(thread, from, index, kind)?;
            link_call(thread, from, kind, call)?
        }
        _ => return errors::VERIFY.throw(thread, format_args!("Bad instruction in '{method}'")),
    })
}

/// Yields whether this thread is still running the class's initialiser.
fn initialize(thread: &mut Thread, class: ClassRef) -> Result<bool> {
    if thread.is_replaying.get() && !class.is_initialized() {
        thread.refuse_if_ahead()?;
    }
    class.initialize(thread).map(|()| !class.is_initialized())
}

fn appended(call: Call, has_receiver: bool) -> Callee {
    let root = call.appendix.map_or(&NO_APPENDIX, |appendix| appendix.slot());
    Callee::Appended { method: call.method.word(), appendix: root.as_ptr() as usize, has_receiver }
}

fn link_call(thread: &mut Thread, from: ClassRef, kind: InvokeKind, call: Call) -> Result<Link> {
    let (method, holder) = (call.method.word(), call.method.holder());
    let constructs = kind == InvokeKind::Special && call.method.is_constructor();
    let callee = match call.dispatch {
        _ if call.appendix.is_some() => appended(call, true),
        _ if kind == InvokeKind::Static => Callee::Static { method, initializing: initialize(thread, holder)? },
        _ if constructs && holder.superclass.is_none() && !from.is_interface() => Callee::ObjectConstructor,
        Dispatch::Direct => Callee::Direct { method },
        Dispatch::Virtual { slot } => Callee::Virtual { slot },
        Dispatch::Interface { slot } => Callee::Interface { interface: holder.word(), slot },
    };
    // The verifier lets any reference pass for an interface.
    let own_interface = (kind == InvokeKind::Special && !constructs && from.is_interface()).then_some(from);
    Ok(Link::Call { callee, checked: call.required_interface.or(own_interface).map(|interface| interface.word()) })
}

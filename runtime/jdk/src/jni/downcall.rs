//! Calls the C function of a native method.
//!
//! Most methods have few enough arguments for one of a few callers that pass them straight from the frame.

use std::mem::transmute;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use tubruk_abi::Completion;
use tubruk_abi::call::MAX_ARGUMENT_SLOTS;
use tubruk_classfile::Kind;
use tubruk_interpreter::stubs::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS, call_c};
use tubruk_vm::native::{ForeignCall, Implementation, Layout, Parameter, QUICK_FLOATS, QUICK_INTEGERS};
use tubruk_vm::{Handle, MethodRef, Thread, ThreadData};

use super::env::{Env, Ref, Register, slot_of};
use super::lookup;

/// C's arguments in order of place: the integer registers, the floating-point ones, then the stack's words.
const REGISTERS: usize = INTEGER_ARGUMENTS + FLOAT_ARGUMENTS;
const FEW_STACK_WORDS: usize = 8;
/// The `JNIEnv*`, and the receiver or the class.
const LEADING: usize = 2;

const THROWN: Completion = Completion { value: 0, thrown: 1 };

#[inline]
pub(super) fn is_float(kind: Kind) -> bool {
    matches!(kind, Kind::Float | Kind::Double)
}

#[inline]
pub(super) fn layout(method: MethodRef) -> &'static Layout {
    method.state().native.layout.get_or_init(|| Box::new(lay_out(method)))
}

/// Each argument that finds no register takes one word of the stack.
fn lay_out(method: MethodRef) -> Layout {
    let (mut integers, mut floats) = (LEADING..INTEGER_ARGUMENTS, INTEGER_ARGUMENTS..REGISTERS);
    let (mut slots, mut stack_words) = (u16::from(!method.is_static()), 0);
    let place = |kind: Kind| {
        let register = if is_float(kind) { floats.next() } else { integers.next() };
        let word = register.unwrap_or(REGISTERS + stack_words) as u16;
        stack_words += usize::from(register.is_none());
        slots += kind.slots();
        Parameter { kind, slot: slots - kind.slots(), word }
    };
    let parameters: Box<[_]> = method.argument_kinds().skip(usize::from(!method.is_static())).map(place).collect();
    // An argument that the function does not take gets the first slot, which every frame has.
    let nth = |index, floating| {
        let unused = Parameter { kind: Kind::Int, slot: 0, word: 0 };
        parameters.iter().copied().filter(|it| is_float(it.kind) == floating).nth(index).unwrap_or(unused)
    };
    Layout {
        method,
        function: &method.state().native.foreign,
        class: method.is_static().then(|| method.holder().mirror()),
        result: method.return_kind(),
        integers: std::array::from_fn(|index| nth(index, false)),
        floats: std::array::from_fn(|index| nth(index, true).slot),
        parameters,
        stack_words,
    }
}

/// What runs a native method that is not built in.
pub fn implementation(method: MethodRef) -> Implementation {
    Implementation::Foreign(caller(layout(method)), layout(method))
}

fn caller(layout: &Layout) -> ForeignCall {
    let keeps_result = matches!(layout.result, Kind::Int | Kind::Long | Kind::Float | Kind::Double | Kind::Void);
    let is_plain = keeps_result && layout.parameters.iter().all(|it| it.kind != Kind::Reference);
    if is_plain { caller_for::<true>(layout) } else { caller_for::<false>(layout) }
}

fn caller_for<const PLAIN: bool>(layout: &Layout) -> ForeignCall {
    let floats = layout.parameters.iter().filter(|it| is_float(it.kind)).count();
    match (layout.parameters.len() - floats, floats, is_float(layout.result)) {
        (0..=1, 0, false) => quick::<1, 0, u64, PLAIN>,
        (2, 0, false) => quick::<2, 0, u64, PLAIN>,
        (3..=4, 0, false) => quick::<4, 0, u64, PLAIN>,
        (..=QUICK_INTEGERS, 0, false) => quick::<QUICK_INTEGERS, 0, u64, PLAIN>,
        (0..=1, ..=QUICK_FLOATS, false) => quick::<1, QUICK_FLOATS, u64, PLAIN>,
        (0..=1, ..=QUICK_FLOATS, true) => quick::<1, QUICK_FLOATS, f64, PLAIN>,
        (..=4, ..=QUICK_FLOATS, false) => quick::<4, QUICK_FLOATS, u64, PLAIN>,
        (..=4, ..=QUICK_FLOATS, true) => quick::<4, QUICK_FLOATS, f64, PLAIN>,
        (..=QUICK_INTEGERS, ..=QUICK_FLOATS, false) => quick::<QUICK_INTEGERS, QUICK_FLOATS, u64, PLAIN>,
        (..=QUICK_INTEGERS, ..=QUICK_FLOATS, true) => quick::<QUICK_INTEGERS, QUICK_FLOATS, f64, PLAIN>,
        _ if layout.stack_words <= FEW_STACK_WORDS => general::<{ REGISTERS + FEW_STACK_WORDS }>,
        _ => general::<{ REGISTERS + MAX_ARGUMENT_SLOTS }>,
    }
}

/// The slots of the native method's frame, which start with its arguments.
#[derive(Clone, Copy)]
struct Slots(*mut u64);

impl Slots {
    #[inline(always)]
    fn slot(self, index: u16) -> &'static AtomicUsize {
        // SAFETY: a layout names only slots of its method's frame, which outlives the call.
        unsafe { AtomicUsize::from_ptr(self.0.add(index.into()).cast()) }
    }

    #[inline(always)]
    fn argument<const PLAIN: bool>(self, parameter: Parameter) -> u64 {
        let slot = self.slot(parameter.slot);
        if !PLAIN && parameter.kind == Kind::Reference {
            Ref::from(Handle::of_root(slot)).bits()
        } else {
            slot.load(Relaxed) as u64
        }
    }

    #[inline(always)]
    fn receiver(self, layout: &Layout) -> u64 {
        layout.class.map_or(self.0 as u64, |class| Ref::from(Some(class)).bits())
    }
}

/// For at most `INTEGERS` and `FLOATS` arguments of each sort, and a result in the register of `R`. If they are all `PLAIN`,
/// Java and C have the same bits for them.
unsafe extern "C" fn quick<const INTEGERS: usize, const FLOATS: usize, R: Register, const PLAIN: bool>(
    data: &'static ThreadData,
    slots: *mut u64,
    layout: &Layout,
) -> Completion {
    let function = layout.function.load(Acquire);
    if function == 0 {
        // SAFETY: the caller's promise.
        return unsafe { link_and_call(data, slots, layout) };
    }
    let (slots, env) = (Slots(slots), Env::of(data));
    let receiver = slots.receiver(layout);
    let [a, b, c, d, e, f, g, h] =
        std::array::from_fn(|at| if at < INTEGERS { slots.argument::<PLAIN>(layout.integers[at]) } else { 0 });
    let float = |at: usize| f64::from_bits(slots.slot(layout.floats[at]).load(Relaxed) as u64);
    // SAFETY: the library promises that the function takes what the descriptor says. C ignores surplus arguments, and
    // looks for a `float` in the low half of its own.
    unsafe {
        run::<PLAIN>(data, layout, || {
            type Few<R> = extern "C" fn(Env, u64, u64, u64, u64, u64) -> R;
            type FewMixed<R> = extern "C" fn(Env, u64, u64, u64, u64, u64, f64, f64, f64) -> R;
            type Many<R> = extern "C" fn(Env, u64, u64, u64, u64, u64, u64, u64, u64, u64, f64, f64, f64) -> R;
            let [x, y, z] = std::array::from_fn(|at| if at < FLOATS { float(at) } else { 0.0 });
            match (INTEGERS, FLOATS) {
                (..=4, 0) => transmute::<usize, Few<R>>(function)(env, receiver, a, b, c, d),
                (..=4, _) => transmute::<usize, FewMixed<R>>(function)(env, receiver, a, b, c, d, x, y, z),
                _ => transmute::<usize, Many<R>>(function)(env, receiver, a, b, c, d, e, f, g, h, x, y, z),
            }
            .bits()
        })
    }
}

/// For any arguments that fit in `WORDS`.
unsafe extern "C" fn general<const WORDS: usize>(
    data: &'static ThreadData,
    slots: *mut u64,
    layout: &Layout,
) -> Completion {
    let function = layout.function.load(Acquire);
    if function == 0 {
        // SAFETY: the caller's promise.
        return unsafe { link_and_call(data, slots, layout) };
    }
    let (slots, mut words) = (Slots(slots), [0; WORDS]);
    (words[0], words[1]) = (Env::of(data).bits(), slots.receiver(layout));
    layout.parameters.iter().for_each(|&it| words[usize::from(it.word)] = slots.argument::<false>(it));
    let (integers, rest) = words.split_first_chunk().expect("the registers come first");
    let (floats, stack) = rest.split_first_chunk().expect("the registers come first");
    // SAFETY: the library promises that the function takes what the descriptor says.
    unsafe {
        run::<false>(data, layout, || {
            let result = call_c(function, integers, floats, &stack[..layout.stack_words]);
            if is_float(layout.result) { result.float_bits } else { result.integer }
        })
    }
}

/// Finds the C function, on first use.
#[cold]
#[inline(never)]
unsafe extern "C" fn link_and_call(data: &'static ThreadData, slots: *mut u64, layout: &Layout) -> Completion {
    let linked = tubruk_vm::exec::enter(data, |thread| lookup::link(thread, layout.method).map(|()| 0));
    // SAFETY: the caller's promise.
    if linked.thrown != 0 { linked } else { unsafe { caller(layout)(data, slots, layout) } }
}

/// Runs `call` outside the VM.
///
/// # Safety
/// Generated code must have passed `data`, and `call` must give a result of the layout's kind.
#[inline(always)]
unsafe fn run<const PLAIN: bool>(data: &'static ThreadData, layout: &Layout, call: impl FnOnce() -> u64) -> Completion {
    // SAFETY: generated code passes the current thread, and was itself called with it borrowed.
    let mut thread = unsafe { Thread::from_data(data) };
    thread.suspend();
    let bits = call();
    // SAFETY: the caller's promise.
    unsafe {
        if thread.try_resume() && !thread.has_exception() && thread.try_drop_locals() {
            Completion { value: if PLAIN { bits } else { slot_of(&thread, layout.result, bits) }, thrown: 0 }
        } else {
            finish_slowly(data, layout.result, bits)
        }
    }
}

/// Brings a thread back from C code, whatever that has left behind.
///
/// # Safety
/// Generated code must have passed `data`, and `bits` must be a result of this kind.
#[cold]
#[inline(never)]
pub unsafe fn finish_slowly(data: &'static ThreadData, result: Kind, bits: u64) -> Completion {
    // SAFETY: as in `run`.
    let mut thread = unsafe { Thread::from_data(data) };
    thread.resume();
    while !thread.try_drop_locals() {
        thread.pop_local_frame();
    }
    if thread.has_exception() {
        return THROWN;
    }
    // SAFETY: the caller's promise. Nothing has reused the slots of the local references.
    Completion { value: unsafe { slot_of(&thread, result, bits) }, thrown: 0 }
}

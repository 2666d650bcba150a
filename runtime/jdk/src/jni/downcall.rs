//! Calls the C function of a native method.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use smallvec::SmallVec;
use tubruk_classfile::Kind;
use tubruk_interpreter::stubs::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS, call_c};
use tubruk_vm::native::Arguments;
use tubruk_vm::{Handle, MethodRef, Result, Thread, Thrown, Value};

use super::env::{Env, Ref, leave_vm, value_of};
use super::lookup;

/// Arguments where C expects them. Each that finds no register takes one word of the stack.
#[derive(Default)]
struct Placed {
    integers: [u64; INTEGER_ARGUMENTS],
    floats: [u64; FLOAT_ARGUMENTS],
    integer_count: usize,
    float_count: usize,
    stack: SmallVec<[u64; 16]>,
}

impl Placed {
    #[inline]
    fn push(&mut self, is_float: bool, bits: u64) {
        let (registers, count) = match is_float {
            true => (&mut self.floats[..], &mut self.float_count),
            false => (&mut self.integers[..], &mut self.integer_count),
        };
        match registers.get_mut(*count) {
            Some(register) => *register = bits,
            None => self.stack.push(bits),
        }
        *count += 1;
    }
}

#[inline]
pub(super) fn is_float(kind: Kind) -> bool {
    matches!(kind, Kind::Float | Kind::Double)
}

/// The kind of a method's result, and those of its arguments, the receiver included.
#[inline]
pub(super) fn kinds(method: MethodRef) -> (Kind, &'static [Kind]) {
    let list = || std::iter::once(method.return_kind()).chain(method.argument_kinds()).collect();
    let kinds = method.state().native.kinds.get_or_init(list);
    (kinds[0], &kinds[1..])
}

/// Runs a native method that is not built in: finds its C function on first use, and calls it.
pub fn call(thread: &mut Thread, method: MethodRef, arguments: Arguments) -> Result<u64> {
    let function = match method.state().native.foreign.load(Acquire) {
        0 => lookup::link(thread, method)?,
        function => function,
    };
    let (result_kind, argument_kinds) = kinds(method);
    let mut placed = Placed::default();
    placed.push(false, Env::of(thread).bits());
    if method.is_static() {
        placed.push(false, Ref::from(Some(method.holder().mirror())).bits());
    }
    let mut index = 0;
    for &kind in argument_kinds {
        let slot = &arguments[index];
        let bits =
            if kind == Kind::Reference { Ref::from(Handle::of_root(slot)).bits() } else { slot.load(Relaxed) as u64 };
        placed.push(is_float(kind), bits);
        index += if matches!(kind, Kind::Long | Kind::Double) { 2 } else { 1 };
    }
    // SAFETY: the library promises that the function takes what the method's descriptor says.
    let result = leave_vm(thread, || unsafe { call_c(function, &placed.integers, &placed.floats, &placed.stack) });
    if thread.has_exception() {
        return Err(Thrown);
    }
    let bits = if is_float(result_kind) { result.float_bits } else { result.integer };
    // SAFETY: and that it returns what the descriptor says.
    Ok(Value::to_slot(unsafe { value_of(thread, result_kind, bits) }))
}

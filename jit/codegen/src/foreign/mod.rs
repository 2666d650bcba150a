//! The stubs of `java.lang.foreign`, which move values between Java's argument slots and C's registers and stack.
//!
//! The class library has already split each struct and chosen a place for each part. A C signature of integers, then
//! doubles, then more integers than there are registers reaches all those places, so nothing here names a register.

mod downcall;
mod upcall;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{AbiParam, Signature, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::FunctionBuilder;
use tubruk_emit::Emitter;

pub use downcall::{Downcall, Transition};
pub use upcall::UpcallTemplate;

use crate::{Backend, Error};

const WORD: usize = size_of::<u64>();

/// Where C has a value. Registers count in the order in which arguments, or results, fill them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Integer(usize),
    Float(usize),
    /// In words.
    Stack(usize),
    /// The register that no ordinary argument uses. It holds the count of a variadic call's floating-point registers
    /// on x86-64, and the address for a large result on aarch64.
    Extra,
    /// These three are addresses for the stub itself: what to call, and where several results and `errno` go.
    Function,
    ResultBuffer,
    Errno,
}

/// How Java has a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Carrier {
    /// An `int` or a `float`.
    Narrow,
    /// A `long` or a `double`.
    Wide,
    /// An object or null, then a `long` to add to its address.
    Based,
}

impl Carrier {
    pub fn slots(self) -> usize {
        match self {
            Carrier::Narrow => 1,
            Carrier::Wide => 2,
            Carrier::Based => 3,
        }
    }
}

/// The values that cross in a call. Several results go through a buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// How many integers C passes in registers.
    pub integer_registers: usize,
    pub arguments: Vec<(Carrier, Place)>,
    pub results: Vec<Place>,
}

impl Shape {
    /// The places of the C signature's parameters, with those that only fill a gap.
    fn parameters(&self) -> Vec<Place> {
        let [mut integers, floats, words] = extents(self.arguments.iter().map(|argument| argument.1));
        if words > 0 {
            integers = self.integer_registers;
        }
        let registers = (0..integers).map(Place::Integer).chain((0..floats).map(Place::Float));
        registers.chain((0..words).map(Place::Stack)).collect()
    }

    /// Each argument with its first slot.
    fn slotted(&self) -> impl Iterator<Item = (usize, Carrier, Place)> {
        self.arguments
            .iter()
            .scan(0, |next, &(carrier, place)| Some((std::mem::replace(next, *next + carrier.slots()), carrier, place)))
    }

    /// The offset of each result in the buffer, which has room for whole vector registers. Then the buffer's size.
    fn result_offsets(&self) -> Vec<i32> {
        let sizes = self.results.iter().map(|place| if matches!(place, Place::Float(_)) { 2 * WORD } else { WORD });
        sizes.chain([0]).scan(0, |end, size| Some(std::mem::replace(end, *end + size as i32))).collect()
    }

    /// The class library hands out the registers for results in order, as Cranelift does.
    fn signature(&self, call_conv: CallConv) -> Signature {
        let typed = |place: &Place| AbiParam::new(if matches!(place, Place::Float(_)) { F64 } else { I64 });
        let (params, returns) =
            (self.parameters().iter().map(typed).collect(), self.results.iter().map(typed).collect());
        Signature { params, returns, call_conv }
    }
}

/// How far the places reach into the integer registers, the floating-point ones and the stack.
fn extents(places: impl Iterator<Item = Place>) -> [usize; 3] {
    places.fold([0; 3], |[integers, floats, words], place| match place {
        Place::Integer(index) => [integers.max(index + 1), floats, words],
        Place::Float(index) => [integers, floats.max(index + 1), words],
        Place::Stack(index) => [integers, floats, words.max(index + 1)],
        _ => [integers, floats, words],
    })
}

/// C looks for a `float` in the low half of a `double`'s register.
fn to_place(emit: &mut Emitter, place: Place, bits: Value) -> Value {
    if matches!(place, Place::Float(_)) { emit.with_bits(F64, bits) } else { bits }
}

impl Backend {
    /// `build` gets the function's parameters.
    fn compile_stub(
        &mut self,
        signature: Signature,
        build: impl FnOnce(&mut Emitter, Vec<Value>),
    ) -> Result<&cranelift_codegen::CompiledCode, Error> {
        self.context.clear();
        self.context.set_disasm(self.wants_listing);
        self.context.func.signature = signature;
        let mut emit = Emitter::new(FunctionBuilder::new(&mut self.context.func, &mut self.builder), &*self.isa);
        let entry = emit.create_block();
        emit.append_block_params_for_function_params(entry);
        emit.switch_to_block(entry);
        let parameters = emit.block_params(entry).to_vec();
        build(&mut emit, parameters);
        emit.finish();
        self.context.compile(&*self.isa, &mut ControlPlane::default()).map_err(|error| Error::new(error.inner))
    }
}

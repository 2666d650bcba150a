//! Reads the class library's plan for a call: a `MethodType`, and a `VMStorage` for each argument and result.

use tubruk_classfile::Kind;
use tubruk_codegen::foreign::{Carrier, Place, Shape};
use tubruk_interpreter::stubs::INTEGER_ARGUMENTS;
use tubruk_vm::known::KnownField;
use tubruk_vm::{Class, Handle, Result, Thread, errors};

use crate::natives::invoke::PARAMETER_TYPES;

tubruk_vm::known! {
    STORAGE = "jdk/internal/foreign/abi/VMStorage" {
        field SORT: u8 = "type";
        field INDEX: i32 = "indexOrOffset";
    }
    CONVENTION = "jdk/internal/foreign/abi/ABIDescriptor" {
        field INPUTS: Handle = "inputStorage";
        field OUTPUTS: Handle = "outputStorage";
        field FUNCTION: Handle = "targetAddrStorage";
    }
}

/// The sorts of storage start with these two. They end with the stack, and then the stub's own addresses.
const INTEGER: u8 = 0;
const VECTOR: u8 = 1;
/// In the order of `StubLocations`.
const STUB_ADDRESSES: [Place; 3] = [Place::Function, Place::ResultBuffer, Place::Errno];

pub fn read(
    thread: &mut Thread,
    convention: Handle,
    types: Handle,
    arguments: Handle,
    results: Handle,
) -> Result<Shape> {
    match try_read(thread, convention, types, arguments, results) {
        Some(shape) => Ok(shape),
        None => errors::INTERNAL.throw(thread, "a native call does not follow this platform's convention"),
    }
}

fn try_read(thread: &Thread, convention: Handle, types: Handle, arguments: Handle, results: Handle) -> Option<Shape> {
    let types = PARAMETER_TYPES.get(thread, types)?.references(thread);
    let mut moves = types.into_iter().zip(arguments.references(thread));
    let mut shape = Shape { integer_registers: INTEGER_ARGUMENTS, arguments: Vec::new(), results: Vec::new() };
    while let Some((mirror, storage)) = moves.next() {
        let carrier = match Class::of_mirror(mirror?).kind {
            // The offset that follows has no storage of its own.
            Kind::Reference => moves.next().map(|_| Carrier::Based)?,
            Kind::Long | Kind::Double => Carrier::Wide,
            _ => Carrier::Narrow,
        };
        shape.arguments.push((carrier, place(thread, convention, &INPUTS, storage?)?));
    }
    for storage in results.references(thread) {
        shape.results.push(place(thread, convention, &OUTPUTS, storage?)?);
    }
    Some(shape)
}

/// `registers` lists, by sort, those that the convention uses for such values.
fn place(thread: &Thread, convention: Handle, registers: &KnownField<Handle>, storage: Handle) -> Option<Place> {
    let (sort, index) = (SORT.get(storage), INDEX.get(storage));
    let position = || {
        let listed = registers.get(thread, convention)?.element(thread, sort.into())?.references(thread);
        listed.into_iter().flatten().position(|register| INDEX.get(register) == index)
    };
    let (own_sort, offset) = (SORT.get(FUNCTION.get(thread, convention)?), usize::try_from(index).ok()?);
    match sort {
        INTEGER => position().map(|at| if at < INTEGER_ARGUMENTS { Place::Integer(at) } else { Place::Extra }),
        VECTOR => position().map(Place::Float),
        _ if sort == own_sort => STUB_ADDRESSES.get(offset).copied(),
        _ if sort + 1 == own_sort && offset.is_multiple_of(size_of::<u64>()) => {
            Some(Place::Stack(offset / size_of::<u64>()))
        }
        _ => None,
    }
}

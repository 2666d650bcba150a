//! String concatenation: the calls of `StringConcatHelper` that `StringConcatFactory` would arrange, as a bridge.

use tubruk_classfile::{Constant, Kind, MethodDescriptor, Mutf8};

use super::{Attempt, Site, Stop, require};
use crate::known::STRING;
use crate::resolve::Call;
use crate::resolve::bridge::{Bridge, Local, declared, op};
use crate::{Result, Thread};

crate::known! {
    HELPER = "java/lang/StringConcatHelper" {
        method COPY = "newStringOf" "(Ljava/lang/Object;)Ljava/lang/String;";
        method JOIN_TWO = "simpleConcat" "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/String;";
        method CODER_OF_CHAR = "stringCoder" "(C)B";
        method NEW_BUFFER = "newArrayWithSuffix" "(Ljava/lang/String;IB)[B";
    }
    STRING {
        method CODER = "coder" "()B";
        method FROM_BUFFER = "<init>" "([BB)V";
    }
}

/// In a recipe, these stand for the next argument of the call and the next static argument.
const VALUE: u8 = 1;
const CONSTANT: u8 = 2;
/// The most that `StringConcatFactory` accepts.
const MAX_SLOTS: u16 = 200;

pub(super) fn link(thread: &mut Thread, site: &Site) -> Attempt<Call> {
    let descriptor = MethodDescriptor::new(site.descriptor);
    let mut texts = site.constants().map(|it| if let Constant::String(text) = it { Some(text) } else { None });
    let mut pieces = vec![Vec::new()];
    for &byte in texts.next().flatten().ok_or(Stop::Declined)?.as_bytes() {
        let last = pieces.len() - 1;
        match byte {
            VALUE => pieces.push(Vec::new()),
            CONSTANT => pieces[last].extend(texts.next().flatten().ok_or(Stop::Declined)?.as_bytes()),
            _ => pieces[last].push(byte),
        }
        require(pieces[last].len() <= u16::MAX.into())?;
    }
    require(texts.next().is_none() && pieces.len() == descriptor.parameters().count() + 1)?;
    require(descriptor.parameter_slots() <= MAX_SLOTS && descriptor.return_type().descriptor == "Ljava/lang/String;")?;
    site.types(thread, site.descriptor)?;

    let erased: String = descriptor.parameters().map(|it| erase(it.kind, "Ljava/lang/Object;")).collect();
    let mut bridge = Bridge::new(STRING.loaded(), Mutf8::new(format!("({erased})Ljava/lang/String;").as_bytes()));
    let values = bridge.parameters.clone();
    write(thread, &mut bridge, &pieces, &values)?;
    Ok(Call::direct(bridge.define(thread, site.host)?))
}

/// The descriptor by which the helpers take a value.
fn erase(kind: Kind, reference: &'static str) -> &'static str {
    match kind {
        Kind::Boolean => "Z",
        Kind::Char => "C",
        Kind::Byte | Kind::Short | Kind::Int => "I",
        Kind::Long => "J",
        Kind::Float => "F",
        Kind::Double => "D",
        _ => reference,
    }
}

fn conversion(kind: Kind) -> String {
    format!("({})Ljava/lang/String;", erase(kind, "Ljava/lang/Object;"))
}

/// Writes code that returns the values with a piece of text before, between and after them.
pub(super) fn write(thread: &mut Thread, bridge: &mut Bridge, pieces: &[Vec<u8>], values: &[Local]) -> Result<()> {
    let pieces: Vec<&Mutf8> = pieces.iter().map(|piece| Mutf8::new(piece)).collect();
    let bytes: Vec<&[u8]> = pieces.iter().map(|piece| piece.as_bytes()).collect();
    let are_objects = values.iter().all(|value| value.kind == Kind::Reference);
    bridge.set_size(values.len());
    // The JDK has these shortcuts, and they show in stack traces and in the identity of `"" + true`.
    match (&bytes[..], values) {
        ([_], _) => bridge.text(pieces[0]).call_known(thread, &COPY)?,
        ([[], []], &[only]) if are_objects => bridge.load(only).call_known(thread, &COPY)?,
        ([[], []], &[only]) => bridge.load(only).call(declared(STRING.loaded(), "valueOf", &conversion(only.kind))),
        ([[], _], &[only]) if are_objects => bridge.load(only).text(pieces[1]).call_known(thread, &JOIN_TWO)?,
        ([_, []], &[only]) if are_objects => bridge.text(pieces[0]).load(only).call_known(thread, &JOIN_TWO)?,
        ([[], [], []], &[one, other]) if are_objects => bridge.load(one).load(other).call_known(thread, &JOIN_TWO)?,
        _ => write_in_full(thread, bridge, &pieces, values)?,
    }
    .op(op::ARETURN);
    Ok(())
}

/// Measures the result, and fills it from its end.
fn write_in_full<'a>(
    thread: &mut Thread,
    bridge: &'a mut Bridge,
    pieces: &[&Mutf8],
    values: &[Local],
) -> Result<&'a mut Bridge> {
    let helper = HELPER.get(thread)?;
    let stringify = |&value: &Local| match value.kind {
        Kind::Reference | Kind::Float | Kind::Double => {
            bridge.load(value).call(declared(helper, "stringOf", &conversion(value.kind))).store(Kind::Reference)
        }
        _ => value,
    };
    let values: Vec<Local> = values.iter().map(stringify).collect();
    let letters = |value: Local| erase(value.kind, "Ljava/lang/String;");
    let units = || pieces.iter().flat_map(|piece| piece.utf16());

    bridge.int(units().any(|unit| unit > u8::MAX.into()).into());
    for &value in &values {
        match value.kind {
            Kind::Char => bridge.load(value).call_known(thread, &CODER_OF_CHAR)?.op(op::IOR),
            Kind::Reference => bridge.load(value).call_known(thread, &CODER)?.op(op::IOR),
            _ => continue,
        };
    }
    let coder = bridge.store(Kind::Byte);

    bridge.int(units().count() as u32);
    for &value in &values {
        bridge.load(value).call(declared(helper, "stringSize", &format!("(I{})I", letters(value))));
    }
    let suffix = pieces[values.len()];
    let end = bridge.int(suffix.utf16().count() as u32).op(op::ISUB).store(Kind::Int);
    let buffer = bridge.text(suffix).load(end).load(coder).call_known(thread, &NEW_BUFFER)?.store(Kind::Reference);

    bridge.load(end);
    for (&value, prefix) in values.iter().zip(pieces).rev() {
        let prepend = declared(helper, "prepend", &format!("(IB[B{}Ljava/lang/String;)I", letters(value)));
        bridge.load(coder).load(buffer).load(value).text(prefix).call(prepend);
    }
    bridge.op(op::POP).with_class(op::NEW, STRING.loaded()).op(op::DUP);
    bridge.load(buffer).load(coder).call_known(thread, &FROM_BUFFER)
}

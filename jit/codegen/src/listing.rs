//! Cranelift's listing of the instructions that it emitted, with the graph's symbols in place of its own.

use cranelift_codegen::Context;
use cranelift_codegen::ir::UserExternalNameRef;
use tubruk_code::Target;

use crate::records::Records;
use crate::routines;

/// Cranelift's name for a relocation's target is this and a number.
const PREFIX: &str = "userextname";

/// `None` unless Cranelift was asked for one.
pub fn listing(context: &Context, records: &Records) -> Option<String> {
    let mut pieces = context.compiled_code()?.vcode.as_ref()?.split(PREFIX);
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let name = UserExternalNameRef::from_u32(piece[..piece.len() - rest.len()].parse().ok()?);
        text += &match records.target(context, name) {
            Target::Class(index) => records.classes.get(index).to_string(),
            Target::Method(index) => records.methods.get(index).to_string(),
            Target::Object(index) => records.objects.get(index).to_string(),
            Target::Routine(index) => routines::name(index).to_owned(),
            other => format!("{other:?}"),
        };
        text += rest;
    }
    Some(text)
}

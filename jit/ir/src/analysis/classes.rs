//! Folding questions about classes that have turned out to be known since the builder asked them.

use crate::oracle::ClassKind;
use crate::{Access, Address, Constant, Graph, Op, Oracle, Value};
use std::mem::offset_of;
use tubruk_abi::ClassHead;
use tubruk_abi::class::DISPLAY_SIZE;

/// The constant that a node gives.
pub fn fold(graph: &mut Graph, oracle: &mut dyn Oracle, op: Op, inputs: &[Value]) -> Option<Value> {
    let display = offset_of!(ClassHead, display)..offset_of!(ClassHead, display) + DISPLAY_SIZE * size_of::<u32>();
    let result = match (op, graph.as_constant(*inputs.first()?)?) {
        (Op::Load(Access::CLASS), Constant::Object(object)) => Constant::Class(oracle.class_of(object)),
        (Op::IsSubtype { .. }, Constant::Class(class)) => {
            let Constant::Class(target) = graph.as_constant(inputs[1])? else { return None };
            Constant::Int(oracle.is_subtype(class, target).into())
        }
        (Op::Load(Access { address: Address::Metadata(offset), .. }), Constant::Class(class))
            if display.contains(&(offset as usize))
                && matches!(oracle.class(class).kind, ClassKind::Instance { .. }) =>
        {
            let mut ancestor = Some(class);
            while let Some(info) = ancestor.map(|it| oracle.class(it)).filter(|it| it.display_offset != Some(offset)) {
                ancestor = info.superclass;
            }
            ancestor.map_or(Constant::Int(0), Constant::Class)
        }
        _ => return None,
    };
    Some(graph.constant(result))
}

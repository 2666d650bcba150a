//! The rules for frame states, and for the virtual objects that they name.

use super::{Check, require, types};
use crate::{Constant, FrameState, Graph, Node, OnThrow, Op, Resume, Ty, Value};

pub fn check(graph: &Graph, node: &Node) -> Check {
    require(node.on_throw == OnThrow::Propagate || node.op.may_throw(), "it cannot throw, but says what then")?;
    let needs_state = node.op.is_safepoint() || matches!(node.op, Op::Guard(..) | Op::Deoptimize(_) | Op::Checkpoint);
    require(needs_state == node.state.is_some() || node.op == Op::Jump, "its state is missing or needless")?;
    for (depth, frame) in node.state.into_iter().flat_map(|state| graph.frames(state)).enumerate() {
        require(depth == 0 || frame.resume == Resume::AfterCall, "a caller's frame would repeat its call")?;
        // Nothing resumes from an unlock, so its state has no callers.
        let is_whole = frame.parent.is_some() || frame.method == graph.method || node.op == Op::MonitorExit;
        require(is_whole, "its outermost frame is another method's")?;
        let numbers = frame.slots.iter().map(|slot| slot.0).filter(|&number| number != FrameState::ELIDED_LOCK);
        require(numbers.is_sorted_by(|a, b| a < b), "the slots of its state are out of order")?;
        for &(number, value) in &frame.slots {
            require(number != FrameState::ELIDED_LOCK || graph[value].ty == Ty::Ref, "it locks what is no object")?;
            check_value(graph, value)?;
        }
    }
    Ok(())
}

fn check_value(graph: &Graph, value: Value) -> Check {
    let node = &graph[value];
    let is_metadata = matches!(node.op, Op::Constant(Constant::Class(_) | Constant::Method(_)));
    require(types::is_scalar(node.ty) && !is_metadata, "its state holds what is no Java value")?;
    let Op::Virtual(layout) = node.op else { return Ok(()) };
    let expected = graph.layouts[layout].fields.iter().map(|field| field.1.ty());
    require(expected.eq(node.inputs.iter().map(|&field| graph[field].ty)), "a virtual object does not fit its layout")?;
    node.inputs.iter().try_for_each(|&field| check_value(graph, field))
}

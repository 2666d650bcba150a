//! Shares work between the indices of a block that differ by constants, such as those of `a[i]` to `a[i + 3]`.

use crate::analysis::fold::Test;
use crate::analysis::linear::{Linear, Terms};
use crate::{Access, Address, Binary, Block, Graph, Op, Reason, Relation, Trap, Ty, Value};
use rustc_hash::FxHashMap;

/// Indices that are further apart are taken to be unrelated.
const NEAR: u64 = 1 << 16;

pub fn split(graph: &Graph, index: Value) -> Linear {
    Linear::wrapping(graph, index, &|_| true)
}

/// The test `index < length` of a bounds check.
fn bounds_check(graph: &Graph, node: Value) -> Option<(Test, Trap)> {
    let Op::Guard(relation @ (Relation::ULt | Relation::UGt), trap) = graph[node].op else { return None };
    let test = Test::new(graph[node].inputs[0], relation, graph[node].inputs[1]);
    let checks_index = matches!(trap.reason, Reason::BoundsCheck | Reason::LoopPredicate);
    checks_index.then_some((if relation == Relation::ULt { test } else { test.swapped() }, trap))
}

/// Lets the first of a block's checks against one length test the least and the greatest index, and drops the others.
pub fn merge_checks(graph: &mut Graph, has_failed: &mut dyn FnMut(Trap) -> bool) -> bool {
    let mut changed = false;
    for block in graph.reverse_postorder() {
        let checks = graph[block].nodes.iter().filter_map(|&node| Some((node, bounds_check(graph, node)?.0)));
        if checks.clone().nth(1).is_none() {
            continue;
        }
        let mut groups: FxHashMap<(Terms, Value), Vec<(Value, i64)>> = FxHashMap::default();
        for (node, test) in checks {
            let Linear { terms, constant } = split(graph, test.left);
            if constant.unsigned_abs() < NEAR && (constant >= 0 || !terms.is_empty()) {
                groups.entry((terms, test.right)).or_default().push((node, constant));
            }
        }
        for ((terms, _), group) in groups {
            // The least of constant indices needs no test.
            let ends = if terms.is_empty() { 1 } else { 2 };
            changed |= group.len() > ends && merge_group(graph, block, &group, ends, has_failed);
        }
    }
    changed
}

fn merge_group(
    graph: &mut Graph,
    block: Block,
    group: &[(Value, i64)],
    ends: usize,
    has_failed: &mut dyn FnMut(Trap) -> bool,
) -> bool {
    let (first, from) = group[0];
    let Some((test, trap)) = bounds_check(graph, first) else { return false };
    // A check from before a loop is a bet already.
    let trap = if trap.reason == Reason::BoundsCheck { Trap { reason: Reason::RangePredicate, ..trap } } else { trap };
    if has_failed(trap) {
        return false;
    }
    let extremes = group.iter().fold([from; 2], |[high, low], check| [high.max(check.1), low.min(check.1)]);
    let mut merged = Vec::new();
    for &end in &extremes[..ends] {
        let index = match graph.as_integer(test.left) {
            _ if end == from => test.left,
            Some(_) => graph.integer(Ty::Int, end),
            None => {
                let distance = graph.integer(Ty::Int, end - from);
                merged.push(graph.add_node(Op::Binary(Binary::Add), Ty::Int, &[test.left, distance], None));
                merged[merged.len() - 1]
            }
        };
        merged.push(graph.add_node(Op::Guard(Relation::ULt, trap), Ty::Void, &[index, test.right], graph[first].state));
    }
    let nodes = &mut graph[block].nodes;
    let at = nodes.iter().position(|&node| node == first).expect("the check is in the block");
    nodes.retain(|&node| !group.iter().any(|check| check.0 == node));
    nodes.splice(at..at, merged);
    true
}

/// An access to an element is at `offset + (index << shift)`.
pub fn shift_and_offset(access: Access) -> Option<(u8, i32)> {
    let shift = access.storage.shift();
    match access.address {
        Address::Element => Some((shift, tubruk_abi::object::array_base(shift) as i32)),
        Address::Indexed { shift, offset } => Some((shift, offset)),
        _ => None,
    }
}

/// Addresses an element by an earlier access's index and a displacement, so that its own index need not be computed.
/// Both are indices of arrays, so their difference has not wrapped.
pub fn fold_offsets(graph: &mut Graph) -> bool {
    let mut changed = false;
    let mut anchors: Vec<(Linear, Value)> = Vec::new();
    let mut previous = graph.entry;
    for block in graph.reverse_postorder() {
        if graph[block].predecessors[..] != [std::mem::replace(&mut previous, block)] {
            anchors.clear();
        }
        for position in 0..graph[block].nodes.len() {
            let node = graph[block].nodes[position];
            let mut op = graph[node].op;
            if op.is_safepoint() {
                anchors.clear();
            }
            let (Op::Load(access) | Op::Store { access, .. }) = &mut op else { continue };
            let Some((shift, offset)) = shift_and_offset(*access) else { continue };
            let index = graph[node].inputs[1];
            let sum = split(graph, index);
            let is_near = |anchor: &Linear| anchor.terms == sum.terms && anchor.constant.abs_diff(sum.constant) < NEAR;
            match anchors.iter().rev().take(16).find(|anchor| is_near(&anchor.0)) {
                Some((anchor, base)) if *base != index => {
                    let offset = offset + ((sum.constant - anchor.constant) << shift) as i32;
                    access.address = Address::Indexed { shift, offset };
                    (graph[node].op, graph[node].inputs[1], changed) = (op, *base, true);
                }
                None if !sum.terms.is_empty() => anchors.push((sum, index)),
                _ => {}
            }
        }
    }
    changed
}

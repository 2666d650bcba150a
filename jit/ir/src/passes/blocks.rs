//! Simplifies control flow: drops unreachable blocks, joins straight runs, and turns a branch into a guard or a
//! selection where one will do.

use crate::probe::Tier;
use crate::{Access, Address, Alias, Binary, Block, Constant, Graph, Op, Order, Relation, Ty, Unary, Value};
use cranelift_entity::EntitySet;
use std::mem::take;

/// A branch whose rarer side has less than this share is predicted well, and beats a selection.
const UNPREDICTABLE: f32 = 0.15;
/// The most nodes on one side of a branch that becomes selections, and the most selections.
const MAX_SIDE: usize = 2;
const MAX_CHOICES: usize = 2;

/// How many blocks above a diamond are searched for a sign that a load in it is safe.
const LOOK_BACK: usize = 3;

/// Gives the reverse postorder of what is left.
pub fn remove_unreachable(graph: &mut Graph) -> Vec<Block> {
    let order = graph.reverse_postorder();
    let mut reachable = EntitySet::with_capacity(graph.blocks.len());
    reachable.extend(order.iter().copied());
    for &block in &order {
        while let Some(&from) = graph[block].predecessors.iter().find(|&&from| !reachable.contains(from)) {
            graph.remove_predecessor(from, block);
        }
    }
    order
}

/// Makes the block jump to the successor at `index` and to no other.
pub fn keep_successor(graph: &mut Graph, block: Block, index: usize) {
    let kept = graph[block].successors.remove(index);
    for other in take(&mut graph[block].successors) {
        graph.remove_predecessor(block, other);
    }
    graph[block].successors.push(kept);
    graph[block].nodes.pop();
    graph.append(block, Op::Jump, Ty::Void, &[], None);
}

/// No block with one predecessor may have phis.
pub fn simplify(graph: &mut Graph, order: &[Block]) {
    for &block in order {
        // A block that was joined to its predecessor is empty.
        while let Some(&end) = graph[block].nodes.last() {
            let changed = match graph[end].op {
                Op::Jump => join(graph, block),
                Op::Branch(relation) => make_guard(graph, block, relation) || make_selection(graph, block, relation),
                _ => false,
            };
            if !changed {
                break;
            }
        }
    }
}

fn join(graph: &mut Graph, block: Block) -> bool {
    let next = graph[block].successors[0];
    if graph[next].predecessors.len() != 1 || !graph[next].phis.is_empty() {
        return false;
    }
    let absorbed = take(&mut graph[next]);
    for &after in &absorbed.successors {
        let index = graph.predecessor_index(next, after);
        graph[after].predecessors[index] = block;
    }
    let data = &mut graph[block];
    data.nodes.pop();
    data.nodes.extend(absorbed.nodes);
    data.successors = absorbed.successors;
    true
}

fn make_guard(graph: &mut Graph, block: Block, relation: Relation) -> bool {
    let branch = graph.terminator(block);
    for side in 0..2 {
        let exit = graph[block].successors[side];
        let first = &graph[graph[exit].nodes[0]];
        if let (Op::Deoptimize(trap), true) = (first.op, first.inputs.is_empty()) {
            let (state, inputs) = (first.state, graph[branch].inputs.clone());
            let holds = if side == 0 { relation.negated(graph[inputs[0]].ty) } else { relation };
            keep_successor(graph, block, 1 - side);
            graph[exit].nodes.clear();
            let guard = graph.add_node(Op::Guard(holds, trap), Ty::Void, &inputs, state);
            insert_before_end(graph, block, guard);
            return true;
        }
    }
    false
}

/// Whether a side of a diamond is cheap and safe enough to run in any case.
fn is_light(graph: &Graph, side: Block) -> bool {
    use Binary::*;
    let is_cheap = |&node: &Value| {
        let is_simple =
            matches!(graph[node].op, Op::Binary(Add | Sub | And | Or | Xor | Shl | Shr | UShr) | Op::Unary(Unary::Neg));
        is_simple && !graph[node].ty.is_float() || is_safe_load(graph, side, node)
    };
    let Some((&end, body)) = graph[side].nodes.split_last() else { return false };
    graph[end].op == Op::Jump && graph[end].state.is_none() && body.len() <= MAX_SIDE && body.iter().all(is_cheap)
}

/// Whether the node loads a field of an object that is known, whichever way the diamond goes, to have that field.
fn is_safe_load(graph: &Graph, side: Block, node: Value) -> bool {
    let owner = |node: Value| match graph[node].op {
        Op::Load(Access {
            alias: Alias::Field(holder, _), address: Address::Field(_), order: Order::Plain, ..
        }) => Some((graph[node].inputs[0], holder)),
        _ => None,
    };
    let Some(wanted) = owner(node).filter(|_| graph.tier == Tier::Peak) else { return false };
    let only_predecessor =
        |&block: &Block| Some(&graph[block].predecessors[..]).filter(|all| all.len() == 1).map(|all| all[0]);
    let above = std::iter::successors(only_predecessor(&side), only_predecessor).take(LOOK_BACK);
    let beside =
        only_predecessor(&side).into_iter().flat_map(|head| &graph[head].successors).filter(|&&other| other != side);
    above.chain(beside.copied()).any(|block| graph[block].nodes.iter().any(|&other| owner(other) == Some(wanted)))
}

/// Replaces a diamond whose sides do little but choose the inputs of phis.
fn make_selection(graph: &mut Graph, block: Block, relation: Relation) -> bool {
    let (yes, no) = (graph[block].successors[0], graph[block].successors[1]);
    let target = |side: Block| is_light(graph, side).then(|| graph[side].successors[0]);
    let Some(merge) = target(yes).filter(|&merge| Some(merge) == target(no)) else { return false };
    let choices = graph.phi_arguments(yes, merge).zip(graph.phi_arguments(no, merge)).enumerate();
    let choices: Vec<_> = choices.filter(|(_, (a, b))| a != b).collect();
    let test = graph[graph.terminator(block)].inputs.clone();
    let as_flag = |graph: &Graph, a, b| match (graph.as_constant(a)?, graph.as_constant(b)?) {
        (Constant::Int(1), Constant::Int(0)) => Some(relation),
        (Constant::Int(0), Constant::Int(1)) => Some(relation.negated(graph[test[0]].ty)),
        _ => None,
    };
    let is_unpredictable = graph[yes].frequency.min(graph[no].frequency) > UNPREDICTABLE * graph[block].frequency;
    // A selection would make a new object escape.
    let is_choice = |value: Value| match graph[value].ty {
        Ty::Ref => matches!(graph[value].op, Op::Load(_)) && graph.tier == Tier::Peak,
        ty => matches!(ty, Ty::Int | Ty::Long),
    };
    let pays = match choices[..] {
        [] => true,
        [(_, (a, b))] if as_flag(graph, a, b).is_some() => true,
        _ => {
            is_unpredictable
                && choices.len() <= MAX_CHOICES
                && choices.iter().all(|&(_, (a, b))| is_choice(a) && is_choice(b))
        }
    };
    if !pays {
        return false;
    }
    for side in [yes, no] {
        let body = ..graph[side].nodes.len() - 1;
        let moved: Vec<Value> = graph[side].nodes.drain(body).collect();
        moved.into_iter().for_each(|node| insert_before_end(graph, block, node));
    }
    for (phi, (a, b)) in choices {
        let chosen = match as_flag(graph, a, b) {
            Some(relation) => graph.add_node(Op::Compare(relation), Ty::Int, &test, None),
            None => graph.add_node(Op::Select(relation), graph[a].ty, &[test[0], test[1], a, b], None),
        };
        insert_before_end(graph, block, chosen);
        let (phi, index) = (graph[merge].phis[phi], graph.predecessor_index(yes, merge));
        graph[phi].inputs[index] = chosen;
    }
    keep_successor(graph, block, 0);
    graph.remove_predecessor(no, merge);
    graph[no].nodes.clear();
    true
}

pub fn insert_before_end(graph: &mut Graph, block: Block, node: Value) {
    let nodes = &mut graph[block].nodes;
    nodes.insert(nodes.len() - 1, node);
}

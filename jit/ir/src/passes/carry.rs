//! Keeps in a register the element that one iteration of a straight loop stores last and the next loads first. A
//! recurrence such as `a[i] += a[i - 1]` then does not wait for memory.

use super::blocks::insert_before_end;
use super::indices::shift_and_offset;
use super::replace::Replacements;
use crate::{Access, Binary, Block, Graph, Op, Order, Ty, Value};

/// An element at `offset + (index << shift)`.
struct Element {
    access: Access,
    array: Value,
    index: Value,
    shift: u8,
    offset: i64,
}

/// Whether any load was replaced.
pub fn carry_elements(graph: &mut Graph) -> bool {
    let (mut replacements, mut changed) = (Replacements::default(), false);
    for body in graph.reverse_postorder() {
        let Some((entry, latch)) = edges_of_straight_loop(graph, body) else { continue };
        // Nothing before these loads can leave the loop or change memory, so each can be made before it as well.
        let is_quiet = |&&node: &&Value| graph[node].op.is_pure() || is_plain_load(graph[node].op);
        let leading: Vec<Value> = graph[body].nodes.iter().take_while(is_quiet).copied().collect();
        for load in leading {
            if let Some(phi) = carry(graph, [entry, body, latch], load) {
                replacements.insert(load, phi);
                changed = true;
            }
        }
    }
    replacements.apply(graph);
    changed
}

fn is_plain_load(op: Op) -> bool {
    matches!(op, Op::Load(Access { order: Order::Plain, .. }))
}

/// The block before a loop whose whole work is in `body`, and the empty one that leads back.
fn edges_of_straight_loop(graph: &Graph, body: Block) -> Option<(Block, Block)> {
    let is_latch = |block: Block| graph[block].predecessors[..] == [body] && graph[block].nodes.len() == 1;
    match graph[body].predecessors[..] {
        [latch, entry] | [entry, latch] if is_latch(latch) && !is_latch(entry) => Some((entry, latch)),
        _ => None,
    }
}

fn element(graph: &Graph, node: Value) -> Option<Element> {
    let (Op::Load(access) | Op::Store { access, .. }) = graph[node].op else { return None };
    let (shift, offset) = shift_and_offset(access).map(|(shift, offset)| (shift, offset.into()))?;
    let inputs = &graph[node].inputs;
    // A narrower element is not the value that was stored, and a vector is several elements.
    let is_whole = access.storage.shift() >= 2 && graph[*inputs.get(2).unwrap_or(&node)].ty == access.storage.ty();
    let is_number = access.storage.ty() != Ty::Ref && access.order == Order::Plain;
    (is_whole && is_number).then(|| Element { access, array: inputs[0], index: inputs[1], shift, offset })
}

/// An `Int` as another plus a constant.
fn as_sum(graph: &Graph, value: Value) -> (Value, i64) {
    let constant = (graph[value].op == Op::Binary(Binary::Add)).then(|| graph.as_integer(graph[value].inputs[1]));
    constant.flatten().map_or((value, 0), |constant| (graph[value].inputs[0], constant))
}

/// The phi that stands for the load, if the last store of the iteration before is to the same element.
fn carry(graph: &mut Graph, [entry, body, latch]: [Block; 3], load: Value) -> Option<Value> {
    let read = element(graph, load)?;
    let may_change = |&&node: &&Value| graph[node].op.writes().is_some_and(|it| it.clobbers(read.access.alias));
    let store = *graph[body].nodes.iter().rfind(may_change)?;
    let written = element(graph, store).filter(|it| (it.array, it.index) == (read.array, read.index))?;
    let (counter, lead) = as_sum(graph, read.index);
    let is_fixed = !graph[body].phis.contains(&read.array) && !graph[body].nodes.contains(&read.array);
    if !is_fixed || !graph[body].phis.contains(&counter) || written.access.storage != read.access.storage {
        return None;
    }
    let [first, next] = [entry, latch].map(|from| graph[counter].inputs[graph.predecessor_index(from, body)]);
    let (stepped, step) = as_sum(graph, next);
    if stepped != counter || written.shift != read.shift || written.offset != read.offset + (step << read.shift) {
        return None;
    }
    let (lead, ty) = (graph.integer(Ty::Int, lead), graph[load].ty);
    let index = graph.add_node(Op::Binary(Binary::Add), Ty::Int, &[first, lead], None);
    let initial = graph.add_node(graph[load].op, ty, &[read.array, index], None);
    [index, initial].into_iter().for_each(|node| insert_before_end(graph, entry, node));
    let inputs =
        graph[body].predecessors.iter().map(|&from| if from == entry { initial } else { graph[store].inputs[2] });
    Some(graph.add_phi(body, ty, &inputs.collect::<Vec<_>>()))
}
